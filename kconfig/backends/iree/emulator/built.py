"""What IREE has made of a program, read through IREE's own bindings."""

import re
import tempfile
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree import compiler
from kconfig.backends.iree.emulator.decode import decode
from kconfig.backends.iree.emulator.dispatch import Dispatch
from kconfig.backends.iree.emulator.memory import Region
from kconfig.backends.iree.emulator.numbers import Numbers, scalar_of
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.emulator.threads import Shape
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.targets.target import Target

_WARP = 32
"""NVIDIA's subgroup, which IREE leaves unstated where no instruction depends on it."""
_USUAL_BANKS = 32


class NotBuiltError(CannotRunError):
    """`iree-compile` refused the kernel, crashed, or ran out of time."""


def parse(text: str) -> Any:
    """The module's op."""
    context = ir.Context()
    try:
        return ir.Module.parse(text, context).operation
    except ir.MLIRError as error:
        first = next(iter(error.error_diagnostics), None)
        raise NotBuiltError(f"IREE cannot read it: {first.message if first else error}") from None


def children(op: Any, name: str) -> list[Any]:
    return [
        each.operation for each in op.regions[0].blocks[0].operations if each.operation.name == name
    ]


def symbol_of(op: Any) -> str:
    return str(op.attributes["sym_name"].value)


@lru_cache(maxsize=1)  # A verdict may need the same kernel on other data.
def _stages(text: str, target: Target, *flags: str) -> dict[str, str]:
    """Compiles as far as machine code, so that LLVM's failures show."""
    with tempfile.TemporaryDirectory(prefix="kconfig-") as folder:
        dumps = "--compile-to=hal", f"--dump-compilation-phases-to={folder}", "-o", f"{folder}/hal"
        try:
            compiler.run_compiler(text, target, [*flags, *dumps])
        except compiler.IreeError as error:
            raise NotBuiltError(f"IREE does not build it: {error}") from None
        return {path.suffixes[-2][1:]: path.read_text() for path in Path(folder).glob("*.mlir")}


class Built:
    def __init__(self, text: str, target: Target, *flags: str) -> None:
        """Raises `NotBuiltError`."""
        self._arch = target.arch
        self.stages = _stages(text, target, *flags)
        """The IR after each of IREE's phases, by its name."""
        self.module = parse(self.stages["executable-targets"])

    @cached_property
    def banks(self) -> int:
        stated = re.search(
            r"workgroup_memory_bank_count = (\d+)", self.stages["executable-targets"]
        )
        return int(stated[1]) if stated else _USUAL_BANKS

    def dispatch(
        self, path: Sequence[str], workload: Sequence[int], arguments: Sequence[Region | int]
    ) -> Dispatch:
        """`path` names the executable, its variant and the export."""
        variant = ir.SymbolTable(ir.SymbolTable(self.module)[path[0]].operation)[path[1]].operation
        exports = {symbol_of(each): each for each in children(variant, "hal.executable.export")}
        export = exports[path[2]]
        while export.regions[1].blocks and not _results(export.regions[1], workload)[0]:
            export = exports[export.attributes["condition_fallback"].value]
        (code,) = children(variant, "builtin.module")
        function, stated = ir.SymbolTable(code)[symbol_of(export)].operation, export.attributes
        shared_bytes = (
            stated["workgroup_local_memory"].value if "workgroup_local_memory" in stated else 0
        )
        shape = Shape(
            grid=_results(export.regions[0], workload),
            workgroup_size=tuple(size.value for size in stated["workgroup_size"]),
            subgroup_size=stated["subgroup_size"].value if "subgroup_size" in stated else _WARP,
        )
        program = decode(function, self._arch, shared_bytes)
        if len(arguments) != len(program.blocks[0].parameters):
            raise UnknownOpError("how this kernel takes its arguments")
        return Dispatch(program, shape, arguments)


def _results(region: Any, workload: Sequence[int]) -> tuple[int, ...]:
    """Of an export's region, which takes the device and then the workload."""

    def argument(value: Any) -> Array:
        if not isinstance(value, ir.BlockArgument):
            raise UnknownOpError(f"{value.owner.name} in a count of workgroups")
        return np.asarray(scalar_of(value).of(workload[value.arg_number - 1]))

    return tuple(Numbers(argument).wholes(list(region.blocks[0].operations)[-1].operands))

"""The constants and the workload of a dispatch in a file, for sizes that the file allows."""

from collections.abc import Callable, Iterator
from typing import Any

from kconfig.backends.iree.emulator.host import entry_point
from kconfig.backends.iree.emulator.numbers import (
    Numbers,
    UnmetAssumptionError,
    maker_of,
    operand_groups,
    scalar_of,
    walk,
)
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.schedule.arrays import Array

_CONSTANT_LOAD = "hal.interface.constant.load"
_ORDINAL = "iree_tensor_ext.dispatch.workload.ordinal"
_OPEN_FLOAT = 0.125
"""For a scalar that the program's caller gives. It suits attention's scale, the usual one."""
_OPEN_FLOAT_BITS = 0x3E003000
"""About the same number, whether it is read as an f32 or by its lower half as an f16."""
_MOST_ADJUSTMENTS = 32
"""One for each dynamic size or offset of a large dispatch."""


class LaunchValues:
    """They come from the first launch in the file's host code. Without one, they are made up."""

    def __init__(
        self,
        module: Any,
        function: Any,
        path: list[str],
        size: int,
        in_memory: Callable[[Any], Array],
    ) -> None:
        """`in_memory` gives the scalars that the function loads from its bindings."""
        self._size, self._in_memory = size, in_memory
        self._ops = list(walk(function))
        hosts = (op.operation for op in module.regions[0].blocks[0].operations)
        commands = (op for host in hosts if host.name != "hal.executable" for op in walk(host))
        launches = (op for op in commands if op.name == "stream.cmd.dispatch")
        self._launch = next((op for op in launches if entry_point(op)[::2] == path[::2]), None)
        self._chosen: dict[Any, int] = {} if self._launch else dict(self._by_role())
        for remaining in reversed(range(_MOST_ADJUSTMENTS)):
            try:
                self._work_out()
                return
            except UnmetAssumptionError as unmet:
                high_words = self._feeding("arith.shli", 0)
                free = [leaf for leaf in self._leaves(unmet.value) if leaf not in high_words]
                if not free or not remaining:
                    raise
                self._chosen[free[0]] = unmet.nearest

    def _work_out(self) -> None:
        self.numbers = numbers = Numbers(self._open_value)
        loads = (op for op in self._ops if op.name == _CONSTANT_LOAD)
        words = {op.attributes["ordinal"].value: op.results[0] for op in loads}
        ordinals = (op for op in self._ops if op.name == _ORDINAL)
        sizes = {op.attributes["ordinal"].value: op.results[0] for op in ordinals}
        if self._launch:
            sizes, words = (dict(enumerate(group)) for group in operand_groups(self._launch)[:2])
        self.constants = {ordinal: int(numbers.value(word)[0]) for ordinal, word in words.items()}
        self.workload = [
            numbers.whole(sizes[n]) if n in sizes else 0 for n in range(max(sizes, default=-1) + 1)
        ]
        for op in self._ops:
            if op.name == "util.assume.int" and not self._reads_memory(op):
                numbers.wholes(op.results)

    def _open_value(self, value: Any) -> Array:
        op, scalar = maker_of(value), scalar_of(value)
        if op and op.name == _CONSTANT_LOAD and self._launch:
            return self.numbers.value(self._passed_for(op))
        if op and op.name in ("tensor.extract", "tensor.dim", "memref.dim"):
            return self._in_memory(value)
        if op and op.name.startswith(("scf.", "util.call")):
            raise UnknownOpError(f"{op.name} in host code")
        return scalar.of(_OPEN_FLOAT if scalar.is_float else self._chosen.get(value, self._size))

    def _passed_for(self, load: Any) -> Any:
        return operand_groups(self._launch)[1][load.attributes["ordinal"].value]

    def _reads_memory(self, op: Any) -> bool:
        makers = (maker_of(leaf) for operand in op.operands for leaf in self._leaves(operand))
        return any(maker and maker.name == "tensor.extract" for maker in makers)

    def _leaves(self, value: Any) -> list[Any]:
        """The open values that this one is computed from."""
        op = maker_of(value)
        if op and op.name == _CONSTANT_LOAD and self._launch:
            return self._leaves(self._passed_for(op))
        if op and op.name in ("util.assume.int", _ORDINAL):
            return self._leaves(op.operands[value.result_number])
        if op and op.name.startswith(("arith.", "affine.", "util.align")):
            return [leaf for operand in op.operands for leaf in self._leaves(operand)]
        return [value]

    def _feeding(self, name: str, position: int) -> set[Any]:
        """The constants behind an operand of the function's ops of this name."""
        operands = (
            op.operands[position]
            for op in self._ops
            if op.name == name and len(op.operands) > position
        )
        return set() if self._launch else {leaf for each in operands for leaf in self._leaves(each)}

    def _by_role(self) -> Iterator[tuple[Any, int]]:
        """Any other constant is taken to be a size."""
        subspans = (op for op in self._ops if op.name == "hal.interface.binding.subspan")
        offsets = (offset for op in subspans for offset in operand_groups(op)[0])
        yield from ((leaf, 0) for offset in offsets for leaf in self._leaves(offset))
        yield from ((leaf, 0) for leaf in self._feeding("arith.shli", 0))
        yield from ((leaf, _OPEN_FLOAT_BITS) for leaf in self._feeding("arith.bitcast", 0))

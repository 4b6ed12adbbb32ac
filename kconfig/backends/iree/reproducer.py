"""One launch with its inputs, as a file that needs only IREE."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from kconfig.backends.iree.harness import RESOURCE, Harness, numbers
from kconfig.backends.iree.running.interface import Interface, is_read, tensor_type
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.schedule.arrays import Array

_ALLOCATION = f"stream.resource.alloc uninitialized : {RESOURCE}"


def reproducer(
    configured: str,
    before: Interface,
    expected: Mapping[int, Array],
    toolchain: Toolchain,
    fault: str,
) -> str:
    """Its function returns each result, and after it the `expected` one, where that is known."""
    launch, regions = before.launch, before.regions
    harness, text = Harness(configured, launch, len(regions)), _Function()
    for number, region in enumerate(regions):
        text.lines += [
            f"%size{number} = arith.constant {int(region.size)} : index",
            f"%resource{number} = {_ALLOCATION}{{%size{number}}}",
        ]
    places = [(int(op.attributes["binding"].value), before.place_of(op)) for op in before.subspans]
    for subspan, (binding, place) in zip(before.subspans, places, strict=True):
        if is_read(subspan):
            data = place.buffer.bytes[place.offset :][: place.size]
            text.load(
                data,
                f"%resource{binding}",
                f"%size{binding}",
                place.offset - int(regions[binding].start),
            )
    command = harness.dispatch(
        [f"%index{size}" for size in launch.workload],
        [f"%word{word}" for word in launch.constants],
        [("%index0", f"%size{number}") for number in range(len(regions))],
    )
    text.lines += harness.executing([command], after=text.loads)
    for number in before.outputs():
        binding, place = places[number]
        kind = _type(before.subspans[number], place)
        text.export(
            f"%done{binding}",
            f"%size{binding}",
            place.offset - int(regions[binding].start),
            place.size,
            kind,
        )
        if number in expected and place.part is None:
            text.constant(expected[number], place, kind)
    flags = " ".join(toolchain.flags.for_kernels)
    header = [
        *fault.splitlines(),
        f"  iree-compile THIS.mlir --compile-from=executable-configurations {flags} -o THIS.vmfb",
        f"  iree-run-module --module=THIS.vmfb --device={toolchain.target.family.device}",
        "Each result is followed by that of IREE's CPU code." if expected else "",
    ]
    module = harness.for_device(
        toolchain.target.family.device, text.whole(launch.workload, launch.constants)
    )
    return "".join(f"// {line}\n" for line in header if line) + module


class _Function:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.loads: list[str] = []
        """The timepoints at which the inputs are there."""
        self._results: list[str] = []
        self._indices = {0}

    def whole(self, workload: Sequence[int], constants: Sequence[int]) -> str:
        types = ", ".join("!hal.buffer_view" for _ in self._results)
        lines = [
            f"util.func public @main() -> ({types}) {{",
            "%start = arith.constant 0 : i64",
            "%now = stream.timepoint.immediate => !stream.timepoint",
            *numbers([*self._indices, *workload], constants),
            *self.lines,
            f"util.return {', '.join(self._results)} : {types}",
        ]
        return "\n  ".join(lines) + "\n}"

    def load(self, data: Array, resource: str, size: str, offset: int) -> None:
        n, length, at = len(self.lines), self._index(len(data)), self._index(offset)
        literal = f'dense<"0x{data.tobytes().hex()}"> : vector<{len(data)}xi8>'
        self.lines += [
            f"%data{n} = util.buffer.constant : !util.buffer = {literal}",
            f"%file{n} = stream.file.constant %data{n}[%index0 for {length}] : "
            f"!util.buffer{{{length}}} -> !stream.file",
            f"%read{n} = stream.file.read await(%now) => %file{n}[%start], "
            f"{resource}[{at}], {length} : !stream.file -> "
            f"{RESOURCE}{{{size}}} => !stream.timepoint",
        ]
        self.loads.append(f"%read{n}")

    def export(self, resource: str, size: str, offset: int, length: int, kind: str) -> None:
        n, part = len(self.lines), f"{RESOURCE}{{{self._index(length)}}}"
        self.lines += [
            f"%part{n} = stream.resource.subview {resource}[{self._index(offset)}] : "
            f"{RESOURCE}{{{size}}} -> {part}",
            f"%result{n} = stream.tensor.export %part{n} : {kind} in {part} -> !hal.buffer_view",
        ]
        self._results.append(f"%result{n}")

    def constant(self, values: Array, like: Place, kind: str) -> None:
        n, size = len(self.lines), self._index(like.size)
        own = like.apart()
        own.write(values)
        self.lines.append(f"%room{n} = {_ALLOCATION}{{{size}}}")
        self.load(np.asarray(own.buffer.bytes), f"%room{n}", size, 0)
        self.lines.append(
            f"%full{n} = stream.timepoint.await {self.loads[-1]} => %room{n} : {RESOURCE}{{{size}}}"
        )
        self.export(f"%full{n}", size, 0, like.size, kind)

    def _index(self, number: int) -> str:
        self._indices.add(number)
        return f"%index{number}"


def _type(subspan: object, place: Place) -> str:
    element = re.sub(r"complex<(.*)>", r"\1", str(tensor_type(subspan).element_type))
    return f"tensor<{''.join(f'{size}x' for size in place.whole)}{element}>"

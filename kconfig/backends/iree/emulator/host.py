"""Follows a function's host code, in IREE's stream dialect, and gathers what it asks of the GPU."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator.built import Built, children
from kconfig.backends.iree.emulator.dispatch import Dispatch
from kconfig.backends.iree.emulator.memory import Buffer, Region
from kconfig.backends.iree.emulator.numbers import Numbers, maker_of, operand_groups, scalar_of
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.emulator.tensors import Place
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

Command = Dispatch | Callable[[], None]
"""A launch, or a fill or copy that the driver does."""
_Resource = tuple[Buffer, int]
"""With an offset in bytes."""
_WRITES = 2
"""The bit in a binding's access."""
_NESTED = "stream.cmd.concurrent", "stream.cmd.serial"
_WITHOUT_EFFECT = "stream.cmd.flush", "stream.cmd.invalidate", "stream.cmd.discard", "stream.yield"


def entry_point(dispatch: Any) -> list[str]:
    """Of a `stream.cmd.dispatch`: the names of its executable, variant and export."""
    return list(dispatch.attributes["entry_points"][0].value)


@dataclass
class Call:
    """One call of a built function."""

    built: Built
    arguments: Sequence[Place | Array]
    """A scalar is an array of one element."""
    grain: int
    commands: list[Command] = field(default_factory=list)
    _resources: dict[Any, _Resource] = field(default_factory=dict)
    _globals: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._numbers = Numbers(self._number)

    def follow(self, name: str) -> list[_Resource]:
        """Fills in the commands, and returns where the results will be."""
        function = ir.SymbolTable(self.built.module)[name].operation
        for each in (*children(self.built.module, "util.initializer"), function):
            if len(each.regions[0].blocks) > 1:
                raise UnknownOpError("host code with branches")
            for op in (inner.operation for inner in each.regions[0].blocks[0].operations):
                if op.name == "util.global.store":
                    self._globals[op.attributes["global"].value] = op.operands[0]
                elif op.name == "stream.cmd.execute":
                    block = op.regions[0].blocks[0]
                    captured = map(self._resource, operand_groups(op)[0])
                    self._resources.update(zip(block.arguments, captured, strict=True))
                    self._record(block)
                elif op.regions:
                    raise UnknownOpError(f"{op.name} in host code")
        return list(map(self._resource, op.operands))

    def _number(self, value: Any) -> Array:
        op = maker_of(value)
        if op is None and isinstance(scalar := self.arguments[value.arg_number], np.ndarray):
            return scalar_of(value).of(scalar.item())
        if op.name == "hal.buffer_view.dim":
            return scalar_of(value).of(self._argument(op).shape[op.attributes["index"].value])
        raise UnknownOpError(f"{op.name} in host code")

    def _argument(self, op: Any) -> Place:
        place = self.arguments[op.operands[0].arg_number]
        assert isinstance(place, Place)
        return place

    def _resource(self, value: Any) -> _Resource:
        if value not in self._resources:
            self._resources[value] = self._find(maker_of(value), value.result_number)
        return self._resources[value]

    def _find(self, op: Any, result: int) -> _Resource:
        if op.name == "stream.tensor.import":
            place = self._argument(op)
            if self._numbers.whole(op.operands[-1]) != place.size:
                raise CannotRunError(
                    f"IREE passes {place.buffer.name} in another type than its own"
                )
            return place.buffer, place.offset
        if op.name in ("stream.resource.alloca", "stream.resource.alloc"):
            return Buffer("a temporary buffer", self._numbers.whole(op.operands[0]), self.grain), 0
        if op.name == "stream.resource.subview":
            buffer, offset = self._resource(op.operands[0])
            return buffer, offset + self._numbers.whole(op.operands[2])
        if op.name in ("stream.timepoint.await", "stream.tensor.export"):
            return self._resource(op.operands[result])
        if op.name == "util.global.load" and op.attributes["global"].value in self._globals:
            return self._resource(self._globals[op.attributes["global"].value])
        raise UnknownOpError(f"{op.name} in host code")

    def _record(self, block: Any) -> None:
        for op in (each.operation for each in block.operations):
            if op.name in _NESTED:
                self._record(op.regions[0].blocks[0])
            elif op.name == "stream.cmd.dispatch":
                self.commands.append(self._dispatch(op))
            elif op.name == "stream.cmd.fill":
                target, _, offset, length, pattern = op.operands
                data = self._numbers.value(pattern).view(np.uint8)
                self.commands.append(partial(_fill, self._region(target, offset, length), data))
            elif op.name == "stream.cmd.copy":
                source, _, start, target, _, offset, length = op.operands
                regions = self._region(source, start, length), self._region(target, offset, length)
                self.commands.append(partial(_copy, *regions))
            elif op.name not in _WITHOUT_EFFECT:
                raise UnknownOpError(f"{op.name} in host code")

    def _dispatch(self, op: Any) -> Dispatch:
        workload, constants, resources, _, offsets, lengths = operand_groups(op)
        writes = (bool(access.value & _WRITES) for access in op.attributes["resource_accesses"])
        bindings = map(self._region, resources, offsets, lengths, writes)
        words = (int(self._numbers.value(each)[0]) for each in constants)
        return self.built.dispatch(
            entry_point(op), self._numbers.wholes(workload), [*bindings, *words]
        )

    def _region(self, resource: Any, offset: Any, length: Any, writable: bool = True) -> Region:
        buffer, start = self._resource(resource)
        skipped, size = self._numbers.wholes([offset, length])
        return Region(Space.GLOBAL, buffer, start + skipped, size, writable)


def _fill(target: Region, pattern: Array) -> None:
    target.buffer.overwrite(int(target.start), np.resize(pattern, target.size))


def _copy(source: Region, target: Region) -> None:
    target.buffer.overwrite(int(target.start), source.buffer.bytes[source.start :][: source.size])

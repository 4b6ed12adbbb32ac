"""One op of a kernel while it is decoded."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kconfig.backends.iree.emulator.arithmetic import Function
from kconfig.backends.iree.emulator.program import Builder, Registers, ValueKind
from kconfig.backends.iree.emulator.scalars import Scalar, to_bytes, unpacked
from kconfig.schedule.arrays import Array


@dataclass(frozen=True)
class Operation:
    source: Any
    """The op in IREE's bindings."""
    name: str
    operands: Sequence[Registers]
    types: Sequence[Scalar]
    """Of each operand's elements."""
    result_types: Sequence[Scalar]
    """Of each of the result's registers."""
    builder: Builder
    arch: str

    def attribute(self, name: str, default: Any = None) -> Any:
        """A number, flag, symbol or type as such, and one of a dialect's choices by its name."""
        attributes = self.source.attributes
        if name not in attributes:
            return default
        found = attributes[name]
        return found.value if hasattr(found, "value") else str(found).partition("<")[2][:-1]

    def reinterpreted(self, position: int, scalar: Scalar) -> Registers:
        """An operand's bits as elements of another type."""
        registers, own = self.operands[position], self.types[position]
        return reinterpret(self.builder, registers, own, scalar)


def reinterpret(builder: Builder, registers: Registers, own: Scalar, scalar: Scalar) -> Registers:
    if own == scalar:
        return registers
    count = len(registers) * own.bits // scalar.bits
    return from_rows(builder, as_rows(builder, registers, own), scalar, count)


def from_rows(builder: Builder, rows: int, scalar: Scalar, count: int) -> Registers:
    """A vector's elements, of a register that holds a row of bytes for each thread."""
    elements = builder.pure(_cut(scalar, count), [rows], count, ValueKind.MOVE)
    if scalar.fills_bytes and builder.constants[rows] is None:
        builder.sources |= {each: (rows, elements, at) for at, each in enumerate(elements)}
    return elements


def as_rows(builder: Builder, elements: Registers, scalar: Scalar) -> int:
    """The reverse. Most vectors are only moved, and are then never taken apart."""
    rows, whole, first = builder.sources.get(elements[0], (0, (), 0))
    if whole[first : first + len(elements)] != elements:
        return builder.pure(_join(scalar), elements, 1, ValueKind.MOVE)[0]
    if whole == elements:
        return rows
    span = (at * scalar.dtype.itemsize for at in (first, first + len(elements)))
    return builder.pure(_columns(*span), [rows], 1, ValueKind.MOVE)[0]


@cache
def _cut(scalar: Scalar, count: int) -> Function:
    def run(rows: Array) -> Array:
        columns = np.ascontiguousarray(unpacked(rows, scalar, count).T)
        return columns if count > 1 else np.asarray(columns[0])

    return run


@cache
def _join(scalar: Scalar) -> Function:
    return lambda *columns: to_bytes(columns, scalar)


@cache
def _columns(start: int, stop: int) -> Function:
    # numpy copies one wide element many times faster than a short row of bytes.
    return lambda rows: rows[:, start:stop].view(f"V{stop - start}").copy().view(np.uint8)

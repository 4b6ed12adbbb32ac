"""Where a tensor's elements lie in a buffer."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from kconfig.backends.data.elements import as_element
from kconfig.backends.iree.emulator.memory import Buffer
from kconfig.backends.iree.emulator.scalars import (
    FLOATS,
    Scalar,
    floating,
    integer,
    packed,
    unpacked,
)
from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Array


def in_memory(element: Element) -> Scalar:
    """IREE gives an i1 a byte, and packs other narrow integers."""
    if element.name in FLOATS:
        return floating(element.name)
    return integer(8 if element.bits == 1 else element.bits)


@dataclass(frozen=True)
class Place:
    buffer: Buffer
    offset: int
    """In bytes."""
    scalar: Scalar
    whole: tuple[int, ...]
    """The shape of the row-major array that lies there."""
    part: Array | None = None
    """Where the tensor is a slice or another shape of that array, each element's number in it."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.whole if self.part is None else self.part.shape

    @property
    def size(self) -> int:
        """Of the whole array, in bytes."""
        return -(-prod(self.whole) * self.scalar.bits // 8)

    @property
    def numbers(self) -> Array:
        return np.arange(prod(self.whole)).reshape(self.whole) if self.part is None else self.part

    def narrowed(self, numbers: Array) -> "Place":
        return replace(self, part=numbers)

    def raw(self) -> Array:
        return self._own(self._elements())

    def read(self, element: Element) -> Array:
        values = self.raw()
        if self.scalar.is_float:
            return (
                as_element(values, element)
                if values.dtype.kind == "f"
                else values.astype(np.float32)
            )
        return as_element(values, element)

    def write(self, array: Array) -> None:
        values = (
            array.astype(self.scalar.dtype) if self.scalar.is_float else self.scalar.wrapped(array)
        )
        if self.part is not None:
            values, own = self._elements().copy(), values
            values[self.part] = own
        self._bytes[:] = packed(np.ascontiguousarray(values).reshape(1, -1), self.scalar)[0]

    def poison(self) -> None:
        self.write(np.broadcast_to(self.scalar.poison()[0], self.shape))

    def per_element(self, per_grain: Array, grain: int) -> Array:
        """Of an array with an entry for each `grain` bytes, that of each element's first byte."""
        own, step = per_grain[self.offset // grain :], self.scalar.bits // (8 * grain)
        if step:
            return self._own(own[::step][: prod(self.whole)])
        return np.asarray(own[self.numbers * self.scalar.bits // (8 * grain)])

    def touched(self, per_byte: Array) -> Array:
        """Which elements have a byte in the mask."""
        own = per_byte[self.offset : self.offset + self.size]
        if not self.scalar.fills_bytes:
            return self.per_element(per_byte, 1)
        return self._own(np.asarray(own.reshape(-1, self.scalar.bits // 8).any(axis=1)))

    @property
    def _bytes(self) -> Array:
        return self.buffer.bytes[self.offset : self.offset + self.size]

    def _elements(self) -> Array:
        return np.asarray(unpacked(self._bytes[None], self.scalar, prod(self.whole))[0])

    def _own(self, flat: Array) -> Array:
        return flat.reshape(self.whole) if self.part is None else np.asarray(flat[self.part])

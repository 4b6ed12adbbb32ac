"""Where a tensor's elements lie in a buffer."""

import json
import re
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.data.elements import as_element
from kconfig.backends.iree.emulator.memory import Buffer
from kconfig.backends.iree.emulator.scalars import (
    Scalar,
    UnknownOpError,
    integer,
    packed,
    scalars_of,
    unpacked,
)
from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Array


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

    def apart(self) -> "Place":
        """The same tensor in a buffer of its own, which holds zeros."""
        return replace(self, buffer=Buffer(self.buffer.name, self.size, poisoned=False), offset=0)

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


def placed(buffer: Buffer, offset: int, kind: Any, shape: tuple[int, ...]) -> Place:
    """A tensor of an MLIR type. A complex number is a last dimension of 2, and an i1 a byte."""
    element = kind.element_type
    if isinstance(element, ir.ComplexType):
        element, shape = element.element_type, (*shape, 2)
    scalar = scalars_of(element)[0]
    scalar = integer(8) if scalar.bits == 1 else scalar
    encoding = kind.encoding if isinstance(kind, ir.RankedTensorType) else None
    if encoding is None or "identity" in str(encoding):
        return Place(buffer, offset, scalar, shape)
    numbers, count = _tiled(shape, str(encoding))
    return Place(buffer, offset, scalar, (count,), numbers)


def element_of(kind: Any) -> Element:
    """Of a scalar type, or of a tensor's elements or their parts."""
    while hasattr(kind, "element_type"):
        kind = kind.element_type
    return Element(str(kind), scalars_of(kind)[0].bits)


def to_bytes(array: Array, kind: Any) -> Array:
    """A tensor as a caller passes it."""
    place = placed(Buffer("", 0), 0, kind, array.shape).apart()
    place.write(np.stack([array.real, array.imag], -1) if array.dtype.kind == "c" else array)
    return place.buffer.bytes


def from_bytes(data: Array, kind: Any, shape: tuple[int, ...]) -> Array:
    place = placed(Buffer("", 0), 0, kind, shape)
    place.buffer.bytes = data
    values = place.read(element_of(kind)).copy()
    return values[..., 0] + 1j * values[..., 1] if place.shape != shape else values


def _tiled(shape: tuple[int, ...], encoding: str) -> tuple[Array, int]:
    """Each element's number under data tiling, and their count with the padding.

    IREE pads and cuts the tensor into tiles, and then splits and permutes each tile's dimensions.
    The bindings show an encoding only as text.
    """

    def listed(key: str) -> Any:
        found = re.search(rf"\b{key} = (\[.*?\])(?=, \w+ =|}})", encoding)
        return json.loads(re.sub(r" : i\d+", "", found[1])) if found else []

    axes, tile = listed("innerDimsPos"), listed("innerTileSizes")
    if not axes:
        raise UnknownOpError(f"the layout {encoding:.60}")
    sizes = [dict(zip(axes, tile, strict=True)).get(axis, 1) for axis in range(len(shape))]
    tiles = [-(-extent // size) for extent, size in zip(shape, sizes, strict=True)]
    order = listed("outerDimsPerm") or range(len(shape))
    split = [part[1] for parts in listed("expandShape") for part in parts] or tile
    turned = listed("permutation") or range(len(split))
    within = np.arange(prod(tile)).reshape([split[n] for n in turned]).transpose(np.argsort(turned))
    starts = np.arange(prod(tiles)).reshape([tiles[n] for n in order]).transpose(np.argsort(order))
    grid = np.ix_(*map(np.arange, shape))
    outer = starts[tuple(at // size for at, size in zip(grid, sizes, strict=True))]
    inner = within.reshape(tile)[tuple(grid[axis] % sizes[axis] for axis in axes)]
    return outer * prod(tile) + inner, prod(tiles) * prod(tile)

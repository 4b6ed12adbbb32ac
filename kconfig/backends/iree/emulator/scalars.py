"""The types of MLIR's LLVM dialect as numpy holds them.

A vector, array or struct is a flat list of scalars, so taking one apart costs nothing at run time.
Integers are unsigned, and each operation says how it reads them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import ml_dtypes
import numpy as np
from iree.compiler import ir
from iree.compiler.dialects import llvm

from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

FLOATS: dict[str, Any] = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
}
POISON_BYTE = 0xFF
"""What nothing has written reads as this, which makes a NaN in f16, bf16, f32 and f64."""


class UnknownOpError(CannotRunError):
    def __init__(self, what: object) -> None:
        super().__init__(f"the emulator does not know {what}")


@dataclass(frozen=True)
class Scalar:
    bits: int
    dtype: np.dtype[Any]
    space: int | None = None
    """A pointer's address space."""

    @property
    def is_float(self) -> bool:
        return self.space is None and self.dtype.kind not in "ub"

    @property
    def fills_bytes(self) -> bool:
        return self.bits == 8 * self.dtype.itemsize

    def of(self, number: float) -> Array:
        """The same number in every thread."""
        exact = number if self.is_float or self.space is not None else int(number) % 2**self.bits
        return (
            np.array([exact]).astype(self.dtype) if self.is_float else np.array([exact], self.dtype)
        )

    def poison(self) -> Array:
        return self.of(np.nan if self.is_float else -1)

    def wrapped(self, values: Array) -> Array:
        """The low bits of any integers."""
        if self.fills_bytes:
            return values.astype(self.dtype, copy=False)
        return np.asarray(values.astype(np.uint64) & np.uint64(2**self.bits - 1), self.dtype)

    def signed(self, values: Array) -> Array:
        if self.fills_bytes:
            return values.view(f"i{self.dtype.itemsize}")
        spare = 64 - self.bits
        return np.asarray(values.astype(np.int64) << spare >> spare)


@cache
def integer(bits: int) -> Scalar:
    if bits > 64:
        raise UnknownOpError(f"integers of {bits} bits")
    held = max(8, 1 << (bits - 1).bit_length())
    return Scalar(bits, np.dtype(bool if bits == 1 else f"uint{held}"))


@cache
def floating(name: str) -> Scalar:
    return Scalar(int(re.findall(r"\d+", name)[0]), np.dtype(FLOATS[name]))


def converted(values: Array, dtype: Any) -> Array:
    """As `astype`. numpy and ml_dtypes widen narrow floats one by one, and a table is quicker."""
    if values.itemsize > 2 or values.dtype.kind in "iub" or np.dtype(dtype).itemsize < 4:
        return values.astype(dtype, copy=False)
    return _every_value(values.dtype, dtype).take(values.view(f"u{values.itemsize}"))


@cache
def _every_value(narrow: np.dtype[Any], wide: Any) -> Array:
    with np.errstate(invalid="ignore"):
        return (
            np.arange(256**narrow.itemsize, dtype=f"u{narrow.itemsize}").view(narrow).astype(wide)
        )


def pointer(space: int) -> Scalar:
    return Scalar(64, np.dtype(np.int64), space)


def parts_of(kind: Any) -> list[Any]:
    """The types one level down; none for a scalar."""
    if isinstance(kind, ir.VectorType):
        return [kind.element_type] * prod(kind.shape)
    if isinstance(kind, llvm.ArrayType):
        return [kind.element_type] * int(kind.num_elements)
    return list(kind.body) if isinstance(kind, llvm.StructType) else []


def scalars_of(kind: Any) -> tuple[Scalar, ...]:
    if isinstance(kind, ir.VectorType | llvm.ArrayType):
        return scalars_of(kind.element_type) * len(parts_of(kind))
    if isinstance(kind, llvm.StructType):
        return tuple(scalar for part in kind.body for scalar in scalars_of(part))
    if isinstance(kind, llvm.PointerType):
        return (pointer(kind.address_space),)
    if isinstance(kind, ir.IntegerType | ir.IndexType):
        return (integer(getattr(kind, "width", 64)),)
    if str(kind) not in FLOATS:
        raise UnknownOpError(f"the type {kind}")
    return (floating(str(kind)),)


def stored_bytes(scalars: Sequence[Scalar]) -> int:
    return -(-sum(scalar.bits for scalar in scalars) // 8)


def stride_of(kind: Any) -> int:
    """Bytes from one such value to the next in an array."""
    if isinstance(kind, llvm.ArrayType):
        return int(kind.num_elements) * stride_of(kind.element_type)
    if isinstance(kind, llvm.StructType):
        if len(set(kind.body)) > 1:  # A complex number's two parts are alike.
            raise UnknownOpError("structs of several types in memory")
        return sum(map(stride_of, kind.body))
    return 1 << (stored_bytes(scalars_of(kind)) - 1).bit_length()


def alignment_of_type(kind: Any) -> int:
    """What an access that states none may assume."""
    is_aggregate = isinstance(kind, llvm.ArrayType | llvm.StructType)
    return alignment_of_type(parts_of(kind)[0]) if is_aggregate else stride_of(kind)


def to_bytes(columns: Sequence[Array], scalar: Scalar) -> Array:
    """A row of bytes for each thread, from a vector's elements."""
    if len(columns) == 1:
        return packed(np.ascontiguousarray(columns[0], scalar.dtype)[:, None], scalar)
    rows = np.empty((max(map(len, columns)), len(columns)), scalar.dtype)
    for place, column in enumerate(columns):
        rows[:, place] = column
    return packed(rows, scalar)


def packed(rows: Array, scalar: Scalar) -> Array:
    """Elements narrower than their dtype lie side by side, the first in the lowest bits."""
    if scalar.fills_bytes:
        return rows.view(np.uint8)
    octets = rows[..., None].view(np.uint8)
    bits = np.unpackbits(octets, axis=-1, count=scalar.bits, bitorder="little")
    return np.packbits(bits.reshape(len(rows), -1), axis=1, bitorder="little")


def unpacked(data: Array, scalar: Scalar, count: int) -> Array:
    """`count` elements from each row of bytes."""
    if scalar.fills_bytes:
        return data.view(scalar.dtype)
    bits = np.unpackbits(data, axis=1, count=count * scalar.bits, bitorder="little")
    weights = np.uint64(1) << np.arange(scalar.bits, dtype=np.uint64)
    numbers = bits.reshape(len(data), count, -1) @ weights
    return np.asarray(numbers, f"u{scalar.dtype.itemsize}").view(scalar.dtype)

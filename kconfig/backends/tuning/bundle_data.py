"""The inputs on which a bundle runs a dispatch, and the ranges that its results must lie in."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.interface import Interface, binding_of, is_read, is_written
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.schedule.arrays import Array
from kconfig.standalone.checking import ordered

_PERIOD_BYTES = 8 * 2039
"""A large input repeats so much, which keeps a bundle small. No tile has this prime factor."""
_MOST_INTEGER_BYTES = 2**20
"""Up to this, integers are kept whole, as they may be indices that must differ."""
_SAMPLES = 4096
_ALIGNMENT_BYTES = 256


@dataclass(frozen=True)
class BundleData:
    bindings: list[tuple[int, bool, int, int]]
    """Of each: its size, whether it holds weights, the bytes in use, and how far those spread."""
    tensors: list[dict[str, Any]]
    arrays: bytes
    """An `.npz` file."""


def bundle_data(code: Code, launch: Launch, toolchain: Toolchain) -> BundleData:
    """Raises `CannotRunError`."""
    runs = KernelRuns(code, toolchain)
    staged = runs.staged(launch)
    arrays: dict[str, Any] = {}
    tensors = []
    for number, subspan in enumerate(staged.subspans):
        place, binding = staged.place_of(subspan), binding_of(subspan)
        data = place.buffer.bytes[place.offset :][: place.size]
        is_kept_whole = (
            not place.scalar.is_float and is_read(subspan) and len(data) <= _MOST_INTEGER_BYTES
        )
        arrays[f"input{number}"] = pattern = (
            data.copy() if is_kept_whole else data[:_PERIOD_BYTES].copy()
        )
        data[:] = np.resize(pattern, len(data))
        offset = place.offset - int(staged.regions[binding].start)
        tensors.append({"binding": binding, "offset": offset, "size": place.size})
    for place, (values, bounds) in runs.expected(staged):
        number = next(
            n
            for n, op in enumerate(staged.subspans)
            if is_written(op) and _is_same(staged.place_of(op), place)
        )
        tensors[number] |= {
            "word": place.scalar.dtype.itemsize,
            "is_float": place.scalar.is_float and place.scalar.fills_bytes,
        }
        arrays |= {f"{name}{number}": each for name, each in _ranges(place, values, bounds).items()}
        arrays[f"finite{number}"] &= not is_read(staged.subspans[number])
    packed = io.BytesIO()
    np.savez(packed, **arrays)
    return BundleData(
        [_binding(staged, n) for n in range(len(staged.regions))], tensors, packed.getvalue()
    )


def _is_same(first: Place, second: Place) -> bool:
    return first.buffer is second.buffer and first.offset == second.offset


def _ranges(place: Place, values: Array, bounds: Array) -> dict[str, Array]:
    """Of a sample of the words whose bound is finite. Each end is a word's rank among all words."""
    is_float, size = place.scalar.is_float and place.scalar.fills_bytes, place.scalar.dtype.itemsize
    is_known = np.isfinite(bounds) & (np.isfinite(values) if place.scalar.is_float else True)
    ends = []
    for sign in (-1, 1):
        own = place.apart()
        with np.errstate(all="ignore"):
            own.write(values + sign * np.where(is_known, bounds, 0) if is_float else values)
        ends.append(ordered(own.buffer.bytes, size, is_float))
    numbers = place.numbers[is_known]
    if not place.scalar.fills_bytes:  # Several lie in a byte, which counts if all are known.
        each = 8 // place.scalar.bits
        numbers = np.flatnonzero(np.bincount(numbers // each) == each)
    chosen = np.random.default_rng(0).choice(numbers, min(_SAMPLES, len(numbers)), replace=False)
    at = np.unique([*chosen, *numbers[:1], *numbers[-1:]]).astype(np.int64)
    is_whole = place.part is None and is_float and np.isfinite(values).all()
    return {"at": at, "least": ends[0][at], "most": ends[1][at], "finite": np.array(is_whole)}


def _binding(staged: Interface, number: int) -> tuple[int, bool, int, int]:
    spans, region = staged.spans(number), staged.regions[number]
    extent = -(-(int(region.size) - region.lowest) // _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES
    return (
        int(region.size),
        staged.holds_weights(number),
        sum(map(len, spans)),
        max(extent, _ALIGNMENT_BYTES),
    )

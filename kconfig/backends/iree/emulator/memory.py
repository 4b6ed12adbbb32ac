"""Buffers, pointers into them, and what the hardware does with an access out of range."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.scalars import POISON_BYTE
from kconfig.schedule.arrays import Array, Ints

_REGION_SHIFT = 48
"""A pointer has its region's number above this many bits of offset."""
_ORIGIN = 1 << (_REGION_SHIFT - 1)
"""Offset 0 lies in the middle, so that a negative offset stays within its region."""
DWORD_BYTES = 4
_Pointers = TypeVar("_Pointers", int, Array)


class Buffer:
    def __init__(self, name: str, size: int, grain: int = 1, *, poisoned: bool = True) -> None:
        """Writers are tracked for each `grain` bytes. Unpoisoned pages cost nothing until used."""
        self.name, self.grain = name, grain
        self.bytes = np.zeros(size, np.uint8)
        if poisoned:
            self.bytes[:] = POISON_BYTE

    @cached_property
    def written(self) -> Array:
        """For each grain, whether a command has written it."""
        return np.zeros(-(-len(self.bytes) // self.grain), bool)


@dataclass(frozen=True)
class Region:
    """What a pointer may reach: a binding, one array in shared or private memory, or a table."""

    space: Space
    buffer: Buffer
    start: Ints
    """In the buffer; an array where it differs from thread to thread."""
    size: Ints
    writable: bool = True
    limit: Ints | None = None
    """A buffer descriptor's size. Past it the hardware loads zeros and drops stores."""
    lowest: int = 0
    """The first offset that is in use."""
    trap_after: int | None = None
    """Of an on-chip array: the size outside which a load traps, and does not just give junk."""

    @cached_property
    def surely_within(self) -> int:
        """The bytes that every thread may reach."""
        return int(np.min(self.size if self.limit is None else np.minimum(self.size, self.limit)))

    def traps(self, offsets: Array, size: int) -> Array:
        if self.trap_after is None:
            return np.zeros(len(offsets), bool)
        return (offsets < 0) | (offsets + size > self.trap_after)


@dataclass(frozen=True)
class Stray:
    """An access outside its region, or a store to one that is read-only."""

    region: Region | None
    """None for a pointer that points nowhere."""
    is_store: bool
    workgroup: int
    thread: int
    offset: int
    size: int


def origin_of(region: int) -> int:
    """The pointer to its offset 0."""
    return (region << _REGION_SHIFT) + _ORIGIN


def region_of(pointers: _Pointers) -> _Pointers:
    return pointers >> _REGION_SHIFT


def alignment_of(addresses: Array, size: int) -> int:
    """The largest power of two that divides them all, and the size."""
    bits = int(np.bitwise_or.reduce(addresses)) | size
    return bits & -bits


def of_threads(values: Ints, threads: Array) -> Ints:
    return values[threads] if isinstance(values, np.ndarray) else values

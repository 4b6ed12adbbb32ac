"""Loads and stores by many threads at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from kconfig.backends.iree.emulator.memory import (
    DWORD_BYTES,
    Region,
    Stray,
    alignment_of,
    of_threads,
    origin_of,
    region_of,
)
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.scalars import POISON_BYTE
from kconfig.schedule.arrays import Array

_MOST_DESCRIPTOR_OFFSET = 2**32 - 1
_MOST_CHUNKS = 4


class MemoryAccess:
    """One instruction's reach into one region, all within bounds."""

    def __init__(
        self, region: Region, threads: Array, addresses: Array, size: int, is_store: bool
    ) -> None:
        """`addresses` are in the region's buffer."""
        self.region, self.threads, self.addresses = region, threads, addresses
        self.size, self.is_store = size, is_store
        self.grain = alignment_of(addresses, size)
        """The largest power of two that divides the size and all addresses."""
        self._indices = addresses >> (self.grain.bit_length() - 1)
        # numpy is quickest with a dense array of chunks. A long, barely aligned access has too many
        # of those, and is one chunk among overlapping ones.
        chunk = self.grain if size <= _MOST_CHUNKS * self.grain else size
        if chunk < size:
            self._indices = np.stack([self._indices + n for n in range(size // chunk)], 1).ravel()
        held = region.buffer.bytes
        count = (len(held) - chunk) // self.grain + 1
        self._chunks: Array = np.ndarray(count, f"V{chunk}", held, strides=(self.grain,))

    def read(self) -> Array:
        """A row of bytes for each thread."""
        is_dense = self._chunks.itemsize == self.grain  # Or `take` would copy the whole buffer.
        chunks = self._chunks.take(self._indices) if is_dense else self._chunks[self._indices]
        return np.asarray(chunks.view(np.uint8).reshape(-1, self.size))

    def write(self, data: Array, last_lane_wins: bool) -> None:
        indices, chunks = self._indices, data.ravel().view(self._chunks.dtype)
        if not last_lane_wins:
            indices, chunks = indices[::-1].copy(), chunks[::-1].copy()
        self._chunks[indices] = chunks

    def of(self, chosen: Array) -> "MemoryAccess":
        threads, addresses = self.threads[chosen], self.addresses[chosen]
        return MemoryAccess(self.region, threads, addresses, self.size, self.is_store)

    @property
    def repeats_an_address(self) -> bool:
        return bool((np.diff(np.sort(self.addresses)) < self.size).any())


@dataclass(frozen=True)
class _Filler:
    """Bytes that come from no buffer, and that go to none."""

    threads: Array
    size: int
    byte: int


_Parts = list[tuple[MemoryAccess | _Filler, int]]
"""Of an instruction's access, each with the number of a thread's bytes that precede it."""


class Observer(Protocol):
    def see(self, access: MemoryAccess, data: Array | None) -> None:
        """Called before the access takes effect, with what a store writes if that is computed."""


class AddressSpace:
    """The memory as some threads see it."""

    def __init__(self, workgroups: Array, thread_ids: Array, strays: list[Stray]) -> None:
        """Both arrays have an entry for each thread."""
        self._workgroups, self._thread_ids, self._strays = workgroups, thread_ids, strays
        self._regions: dict[int, Region] = {}
        self._descriptors: dict[object, int] = {}
        self._count = len(workgroups)
        self._last: dict[object, tuple[Array, Array, _Parts]] = {}
        """By instruction, its threads, pointers and parts, which a loop often leaves the same."""
        self.observers: list[Observer] = []
        self.last_lane_wins = True
        """Which of several lanes that store to one address is heard. No vendor defines it."""
        self.junk_byte = POISON_BYTE
        self.junk_loads: dict[int, Stray] = {}
        """By workgroup, a load past an on-chip array. That is no fault unless its value matters."""

    def add(self, region: Region) -> Array:
        self._regions[len(self._regions) + 1] = region
        return np.array([origin_of(len(self._regions))])

    def describe(self, key: object, pointers: Array, limits: Array) -> Array:
        """A pointer through an AMD buffer descriptor. One `key` has one descriptor at a time."""
        number = self._descriptors.setdefault(key, len(self._regions) + 1)
        own = region_of(int(pointers[0]))
        skipped, limit = (
            int(values[0]) if len(values) == 1 else values
            for values in (pointers - origin_of(own), limits.astype(np.int64))
        )
        base = self._regions[own]
        start, size = base.start + skipped, base.size - skipped
        lowest = max(base.lowest - int(np.max(skipped)), 0)
        self._regions[number] = replace(base, start=start, size=size, limit=limit, lowest=lowest)
        return np.array([origin_of(number)])

    def load(self, threads: Array, pointers: Array, size: int, key: object = None) -> Array:
        """A row of bytes for every thread; poison for those that are not among `threads`."""
        data = None
        for part, skipped in self._remembered(key, threads, pointers, size, is_store=False):
            if isinstance(part, _Filler):
                loaded = np.full((1, part.size), part.byte, np.uint8)
            else:
                for observer in self.observers:
                    observer.see(part, None)
                loaded = part.read()
                if loaded.shape == (self._count, size):
                    return loaded
            data = np.full((self._count, size), POISON_BYTE, np.uint8) if data is None else data
            chunk = f"V{part.size}"
            columns = data[:, skipped : skipped + part.size].view(chunk)[:, 0]
            columns[part.threads] = loaded.view(chunk)[:, 0]
        return np.full((self._count, size), POISON_BYTE, np.uint8) if data is None else data

    def store(
        self, threads: Array, pointers: Array, size: int, data: Array | None, key: object = None
    ) -> None:
        """Without `data`, only the observers learn of it."""
        if data is not None and len(data) != self._count:
            data = data.repeat(self._count, axis=0)
        for part, skipped in self._remembered(key, threads, pointers, size, is_store=True):
            if isinstance(part, _Filler):
                continue
            own = None if data is None else data[:, skipped : skipped + part.size]
            if own is not None and len(part.threads) != self._count:
                own = own.take(part.threads, axis=0)
            for observer in self.observers:
                observer.see(part, own)
            if own is not None:
                part.write(own, self.last_lane_wins)

    def _remembered(
        self, key: object, threads: Array, pointers: Array, size: int, is_store: bool
    ) -> _Parts:
        last = self._last.get(key)
        if last and last[0] is threads and last[1] is pointers:
            return last[2]
        parts = self._parts(threads, pointers, size, is_store) if len(threads) else []
        if key is not None:
            self._last[key] = threads, pointers, parts
        return parts

    def _parts(self, threads: Array, pointers: Array, size: int, is_store: bool) -> _Parts:
        if len(pointers) != self._count:
            pointers = pointers.repeat(len(threads))
        elif len(threads) != self._count:
            pointers = pointers.take(threads)
        first, last = int(pointers.min()), int(pointers.max())
        if region_of(first) != region_of(last):
            numbers, found = region_of(pointers), []
            for own in (numbers == number for number in np.unique(numbers)):
                everyones = np.zeros(self._count, np.int64)
                everyones[threads] = pointers
                found += self._parts(threads[own], everyones, size, is_store)
            return found
        region, origin = self._regions.get(region_of(first)), origin_of(region_of(first))
        if region is None or (is_store and not region.writable):
            self._stray(region, is_store, threads, pointers - origin, size)
            return []
        if first - origin < region.lowest or last - origin + size > region.surely_within:
            return list(self._at_the_edge(region, threads, pointers - origin, size, is_store))
        start = region.start if len(threads) == self._count else of_threads(region.start, threads)
        return [(MemoryAccess(region, threads, pointers + (start - origin), size, is_store), 0)]

    def _at_the_edge(
        self, region: Region, threads: Array, offsets: Array, size: int, is_store: bool
    ) -> Iterator[tuple[MemoryAccess | _Filler, int]]:
        """A descriptor checks each dword by itself, with no wrap-around: an access that starts
        below zero is out of range as a whole. Elsewhere the bytes within bounds are right."""
        step, end = 1, of_threads(region.size, threads)
        if region.limit is not None:
            step, offsets = min(size, DWORD_BYTES), offsets & _MOST_DESCRIPTOR_OFFSET
            end = np.minimum(end, of_threads(region.limit, threads))
        is_inside = (offsets >= region.lowest) & (offsets <= end - size)
        reaches_in = (offsets > region.lowest - size) & (offsets < end)
        is_cut = reaches_in & ~is_inside
        pieces = [(~is_cut, 0, size)]
        if is_cut.any():
            pieces += [(is_cut, at, min(step, size - at)) for at in range(0, size, step)]
        for chosen, skipped, length in pieces:
            at = offsets + skipped
            if region.limit is not None:
                dropped = chosen & (at > of_threads(region.limit, threads) - length)
                chosen = chosen & ~dropped
                yield _Filler(threads[dropped], length, 0), skipped
            inside = chosen & (at >= region.lowest) & (at <= end - length)
            if inside.any():
                who = threads[inside]
                addresses = at[inside] + of_threads(region.start, who)
                yield MemoryAccess(region, who, addresses, length, is_store), skipped
            if (outside := chosen & ~inside).any():
                self._stray(region, is_store, threads[outside], offsets[outside], size)
                yield _Filler(threads[outside], length, self.junk_byte), skipped

    def _stray(
        self, region: Region | None, is_store: bool, threads: Array, offsets: Array, size: int
    ) -> None:
        """One for each buffer and direction is enough to tell."""

        def stray(at: int) -> Stray:
            place = int(self._workgroups[threads[at]]), int(self._thread_ids[threads[at]])
            return Stray(region, is_store, *place, int(offsets[at]), size)

        if region and not is_store and region.space is not Space.GLOBAL:
            if not region.traps(offsets, size).any():
                self.junk_loads |= {each.workgroup: each for each in (stray(0), stray(-1))}
                return
            threads, offsets = (each[region.traps(offsets, size)] for each in (threads, offsets))
        name = region and region.buffer.name
        if all(
            (s.region and s.region.buffer.name, s.is_store) != (name, is_store)
            for s in self._strays
        ):
            self._strays.append(stray(0))

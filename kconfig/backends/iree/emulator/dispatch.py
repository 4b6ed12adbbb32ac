"""Runs the workgroups of one dispatch: all of them, or where that takes long, a sample."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np

from kconfig.backends.iree.emulator.access import MemoryAccess
from kconfig.backends.iree.emulator.conflicts import Conflict, Conflicts, Watch
from kconfig.backends.iree.emulator.counts import AccessCounter, Counts
from kconfig.backends.iree.emulator.memory import Buffer, Region, Stray
from kconfig.backends.iree.emulator.program import Program, Space, ValueKind
from kconfig.backends.iree.emulator.scalars import POISON_BYTE
from kconfig.backends.iree.emulator.threads import Shape, Threads, shared_buffers
from kconfig.backends.reference.work import refuse_if_longer
from kconfig.schedule.arrays import Array

_BATCH_THREADS = 8192
"""Enough to hide numpy's cost for each call, and few enough for registers to stay in the cache."""
_MOST_PRIVATE_BYTES = 2**28
_HEAVY = ValueKind.LOAD, ValueKind.STORE, ValueKind.MATRIX, ValueKind.LANE
_HEAVY_SECONDS, _OTHER_SECONDS = (3e-5, 2e-8), (2e-6, 1e-9)
"""Of an instruction: for each batch, and for each thread. See tools/benchmarks/emulator.py."""
_SECONDS_PER_BATCH, _SECONDS_PER_BLOCK = 3e-4, 1e-5


@dataclass(frozen=True)
class Race:
    conflict: Conflict
    unstable: dict[Buffer, Array]
    """A mask of the bytes whose final value depends on the order."""


@dataclass
class Observations:
    """What the dispatches of one run show besides their results."""

    strays: list[Stray] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)
    counts: Counts | None = None
    """Counting is slow, so it is done only where this is given."""
    banks: int = 32
    """Of shared memory, each four bytes wide."""


@dataclass(frozen=True)
class _Variant:
    """One of the ways in which a GPU may run the same code."""

    in_turns: bool = False
    """Whether each subgroup runs alone up to its next barrier."""
    backward: bool = False
    junk_byte: int = POISON_BYTE


_OTHER_ORDERS = _Variant(backward=True), _Variant(True, backward=True), _Variant(in_turns=True)
"""The cheapest first."""
_OTHER_JUNK = _Variant(junk_byte=0x7B), _Variant(junk_byte=0xFB)
"""Huge floats of either sign, since a maximum or a comparison may pass over poison's NaN."""
_PAGE_BYTES = 2**16
_Pages = dict[tuple[Buffer, int], Array]


class _Snapshot:
    """What global memory held before a launch. A page is copied before the first store to it."""

    def __init__(self) -> None:
        self._saved: _Pages = {}

    def see(self, access: MemoryAccess, data: Array | None) -> None:
        if access.is_store and access.region.space is Space.GLOBAL:
            buffer, addresses = access.region.buffer, access.addresses
            first = int(addresses.min()) // _PAGE_BYTES
            ends = np.concatenate([addresses, addresses + access.size - 1]) // _PAGE_BYTES
            pages = (np.flatnonzero(np.bincount(ends - first)) + first).tolist()
            for key in {(buffer, page) for page in pages} - self._saved.keys():
                self._saved[key] = _page(*key).copy()

    def now(self) -> _Pages:
        return {key: _page(*key).copy() for key in self._saved}

    def restore(self, pages: _Pages) -> None:
        """To a state that `now` gave. Without any pages, that is the start."""
        for key, page in (self._saved | pages).items():
            _page(*key)[:] = page

    def differences(self, pages: _Pages) -> dict[Buffer, Array]:
        """Masks of the bytes that are not as in such a state."""
        masks: dict[Buffer, Array] = {}
        for (buffer, number), page in (self._saved | pages).items():
            if (differs := _page(buffer, number) != page).any():
                if buffer not in masks:
                    masks[buffer] = np.zeros(len(buffer.bytes), bool)
                masks[buffer][number * _PAGE_BYTES :][:_PAGE_BYTES] = differs
        return masks


def _page(buffer: Buffer, number: int) -> Array:
    return buffer.bytes[number * _PAGE_BYTES :][:_PAGE_BYTES]


@dataclass(frozen=True)
class Dispatch:
    program: Program
    shape: Shape
    arguments: Sequence[Region | int]
    """The bindings, then the constants."""

    def timing(self) -> Callable[[int], float]:
        """Estimates the seconds for so many workgroups, however long their loops are. Raises
        `KernelFault`, as all methods do that execute the program."""
        first = replace(self, program=self.program.control_flow)._threads(np.zeros(1, int), [])
        first.skips_trips = True
        _finish(first)
        per_batch, per_workgroup = _SECONDS_PER_BATCH, 0.0
        for block, visits in first.visits.items():
            per_batch += visits * _SECONDS_PER_BLOCK
            for each in self.program.blocks[block].instructions:
                per_call, per_thread = _HEAVY_SECONDS if each.kind in _HEAVY else _OTHER_SECONDS
                per_batch += visits * per_call
                per_workgroup += visits * per_thread * first.count
        return lambda count: -(-count // self._batch) * per_batch + count * per_workgroup

    def trace_stores(self, seen: Observations) -> Conflicts:
        """Fills in who writes each byte, for all workgroups, without computing what they write."""
        tracer = replace(self, program=self.program.store_addresses)
        conflicts = Conflicts(self.shape)
        refuse_if_longer(tracer.timing()(self.shape.workgroups))
        for batch in tracer._batches(np.arange(self.shape.workgroups)):
            threads = tracer._threads(batch, seen.strays)
            threads.memory.observers.append(Watch(threads, conflicts, within_workgroups=False))
            _finish(threads)
        return conflicts

    def run(
        self, workgroups: Array, seen: Observations, conflicts: Conflicts | None = None
    ) -> Conflicts:
        before, conflicts = _Snapshot(), conflicts or Conflicts(self.shape)
        junk_loads: dict[int, Stray] = {}
        for batch in self._batches(workgroups):
            threads = self._threads(batch, seen.strays)
            threads.memory.observers += [before, watch := Watch(threads, conflicts)]
            if seen.counts:
                threads.memory.observers.append(
                    AccessCounter(seen.counts, threads.width, seen.banks)
                )
            with np.errstate(all="ignore"):
                for _ in threads.run():
                    watch.at_barrier()
            watch.settle()
            junk_loads |= threads.memory.junk_loads
            if seen.counts:
                seen.counts.workgroups += len(batch)
                seen.counts.add_instructions(self.program, threads.issues)
        if conflicts.found or junk_loads:
            after = before.now()
            self._try_again(list(conflicts.found), junk_loads, before, seen)
            before.restore(after)
        return conflicts

    def count(self, workgroups: Array, banks: int) -> Counts:
        """Runs them for their counts alone, with no watch on races or stray accesses."""
        counts = Counts(workgroups=len(workgroups))
        for batch in self._batches(workgroups):
            threads = self._threads(batch, [])
            threads.memory.observers.append(AccessCounter(counts, threads.width, banks))
            _finish(threads)
            counts.add_instructions(self.program, threads.issues)
        return counts

    def _try_again(
        self,
        conflicts: list[Conflict],
        junk_loads: dict[int, Stray],
        before: _Snapshot,
        seen: Observations,
    ) -> None:
        """Finds out whether the order of threads, or junk that they load, changes a result."""
        for conflict in _worth_trying(conflicts):
            if unstable := self._unstable(conflict.workgroups, _OTHER_ORDERS, before):
                seen.races.append(Race(conflict, unstable))
                break
        for workgroup in sorted(junk_loads)[:1] + sorted(junk_loads)[1:][-1:]:
            if self._unstable([workgroup], _OTHER_JUNK, before):
                seen.strays.append(junk_loads[workgroup])
                break

    def _unstable(
        self, workgroups: Sequence[int], variants: Sequence[_Variant], before: _Snapshot
    ) -> dict[Buffer, Array]:
        """Runs the workgroups in one variant after another, until a result differs."""
        self._rerun(workgroups, _Variant(), before)
        first = before.now()
        for variant in variants:
            self._rerun(workgroups, variant, before)
            if differences := before.differences(first):
                return differences
        return {}

    def _rerun(self, workgroups: Sequence[int], variant: _Variant, before: _Snapshot) -> None:
        before.restore({})
        step, count = -1 if variant.backward else 1, self.shape.subgroups
        parts, batches = [range(count)], np.array([workgroups[::step]])
        if variant.in_turns:
            parts, batches = [range(n, n + 1) for n in range(count)[::step]], batches.T
        for batch in batches:
            shared, turns = shared_buffers(self.program, len(batch)), []
            for subgroups in parts:
                threads = Threads(
                    self.program, self.shape, self.arguments, batch, subgroups, shared, []
                )
                threads.lands_early = variant.backward
                threads.memory.last_lane_wins = not variant.backward
                threads.memory.junk_byte = variant.junk_byte
                threads.memory.observers.append(before)
                turns.append(threads.run())
            with np.errstate(all="ignore"):
                for _ in zip_longest(*turns):
                    pass

    @property
    def _batch(self) -> int:
        arrays = self.program.allocations.values()
        private = sum(each.size for each in arrays if each.space is Space.PRIVATE)
        threads = min(_BATCH_THREADS, _MOST_PRIVATE_BYTES // max(private, 1))
        return max(threads // (self.shape.subgroups * self.shape.subgroup_size), 1)

    def _batches(self, workgroups: Array) -> Iterator[Array]:
        return (workgroups[at : at + self._batch] for at in range(0, len(workgroups), self._batch))

    def _threads(self, workgroups: Array, strays: list[Stray]) -> Threads:
        program, shape = self.program, self.shape
        shared, subgroups = shared_buffers(program, len(workgroups)), range(shape.subgroups)
        return Threads(program, shape, self.arguments, workgroups, subgroups, shared, strays)


def _finish(threads: Threads) -> None:
    with np.errstate(all="ignore"):
        for _ in threads.run():
            pass


def _worth_trying(conflicts: list[Conflict]) -> list[Conflict]:
    """Workgroups run the same code, so the first and the last of a sort stand for the rest."""
    sorts: dict[object, list[Conflict]] = {}
    for conflict in sorted(conflicts, key=lambda each: each.workgroups):
        sorts.setdefault((conflict.space, len(conflict.workgroups)), []).append(conflict)
    return list(dict.fromkeys(each for alike in sorts.values() for each in (alike[0], alike[-1])))

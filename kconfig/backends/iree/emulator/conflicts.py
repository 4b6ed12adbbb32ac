"""Finds the accesses that nothing puts in order. Whether their order matters is tried later."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kconfig.backends.iree.emulator.access import MemoryAccess
from kconfig.backends.iree.emulator.memory import Buffer, Region
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.threads import Shape, Threads
from kconfig.schedule.arrays import Array

_MOST_PENDING = 2**23
"""Accesses that are kept between two barriers: some 300 MB. The rest are compared in rounds."""
_COARSEST_GRAIN = 64
_REMEMBERED_ROUNDS = 16
"""More than the barriers of a loop's body, times its arrays."""

_Pending = list[tuple[MemoryAccess, Array | None]]


@dataclass(frozen=True)
class Conflict:
    space: Space
    workgroups: tuple[int, ...]
    """One where its own threads collide, else two."""


class _Marks:
    """Who last wrote and read each grain of a part of a buffer. Grains are as large as the accesses
    allow, and only the pages of those that are touched take memory."""

    def __init__(self, buffer: Buffer, start: int, stop: int, most: int) -> None:
        self.buffer, self.start, self.stop = buffer, start - start % _COARSEST_GRAIN, stop
        self._grain, self._dtype = _COARSEST_GRAIN, np.min_scalar_type(most)
        self._arrays: dict[bool, Array] = {}
        """By whether they mark stores."""
        self._low, self._high = stop, self.start

    def mark(self, access: MemoryAccess, own: Array) -> Iterable[Array]:
        """Yields the marks that the access must be held against, which are others' or its own."""
        self._refine(max(access.grain, self.buffer.grain))
        self._low = min(self._low, int(access.addresses.min()))
        self._high = max(self._high, int(access.addresses.max()) + access.size)
        if access.is_store not in self._arrays:
            self._arrays[access.is_store] = self._unmarked(self._grain)
        first, own = (access.addresses - self.start) // self._grain, own.astype(self._dtype)
        for skipped in range(-(-access.size // self._grain)):
            for is_of_stores, marks in self._arrays.items():
                if is_of_stores or access.is_store:
                    yield marks[skipped:].take(first)
            self._arrays[access.is_store][skipped:][first] = own
        for skipped in range(-(-access.size // self._grain) if access.is_store else 0):
            yield self._arrays[True][skipped:].take(first)

    def writers(self) -> tuple[slice, Array, int]:
        """The buffer's grains that were touched, the marks, and how many grains each stands for."""
        touched, times = self._touched(), self._grain // self.buffer.grain
        marks = self._arrays[True][touched] if True in self._arrays else np.zeros(0, self._dtype)
        first = self.start // self.buffer.grain + touched.start * times
        return slice(first, first + len(marks) * times), marks, times

    def _touched(self) -> slice:
        low, high = self._low - self.start, self._high - self.start
        return slice(low // self._grain, -(-high // self._grain))

    def _unmarked(self, grain: int) -> Array:
        return np.zeros((self.stop - self.start + _COARSEST_GRAIN) // grain, self._dtype)

    def _refine(self, grain: int) -> None:
        if grain >= self._grain:
            return
        touched, times = self._touched(), self._grain // grain
        for is_of_stores, coarse in self._arrays.items():
            self._arrays[is_of_stores] = fine = self._unmarked(grain)
            fine[touched.start * times : touched.stop * times] = coarse[touched].repeat(times)
        self._grain = grain


class Conflicts:
    """Those of one launch. A mark is 1 more than a thread's number in the launch."""

    def __init__(self, shape: Shape, written: Iterable[Region]) -> None:
        self.found: dict[Conflict, None] = {}
        self.workgroup_threads = shape.subgroups * shape.subgroup_size
        self._marks: list[_Marks] = []
        most = (shape.workgroups + 1) * self.workgroup_threads
        for region in sorted(written, key=lambda each: int(each.start + each.lowest)):
            start, stop = int(region.start + region.lowest), int(region.start + region.size)
            last = next((m for m in reversed(self._marks) if m.buffer is region.buffer), None)
            if last and start < last.stop + _COARSEST_GRAIN:
                last.stop = max(last.stop, stop)
            else:
                self._marks.append(_Marks(region.buffer, start, stop, most))

    def add(self, space: Space, *workgroups: Array) -> None:
        """The first and the last, since a fault at the edges is often unlike one inside."""
        for place in (0, -1) if len(workgroups[0]) else ():
            involved = tuple(sorted(int(each[place]) for each in workgroups))
            self.found[Conflict(space, involved)] = None

    def writers(self, buffer: Buffer) -> Array:
        """For each grain, 1 more than the last workgroup that wrote it; 0 if none has."""
        found = np.zeros(len(buffer.written), np.int32)
        for grains, marks, times in (m.writers() for m in self._marks if m.buffer is buffer):
            found[grains] = _spread(self._workgroups(marks), times)
        return found

    def note_written(self) -> None:
        for each in self._marks:
            grains, marks, times = each.writers()
            each.buffer.written[grains] |= marks.all() or _spread(marks != 0, times)

    def between_workgroups(self, access: MemoryAccess, own: Array) -> bool:
        """`own` has the marks of the access's threads. Returns whether any meets another thread."""
        buffer, address, meets = access.region.buffer, access.addresses[0], False
        marks = next(m for m in self._marks if m.buffer is buffer and m.start <= address < m.stop)
        for other in marks.mark(access, own):
            if (is_foreign := (other != own) & (other != 0)).any():
                ours, theirs = (self._workgroups(each[is_foreign]) for each in (own, other))
                self.add(Space.GLOBAL, ours[ours != theirs] - 1, theirs[ours != theirs] - 1)
                meets = True
        return meets

    def _workgroups(self, marks: Array) -> Array:
        return np.asarray((marks + (self.workgroup_threads - 1)) // self.workgroup_threads)


def _spread(values: Array, times: int) -> Array:
    return values if times == 1 else values.repeat(times)


class Watch:
    """Compares the accesses of a workgroup's subgroups from one barrier to the next."""

    def __init__(
        self, threads: Threads, conflicts: Conflicts, within_workgroups: bool = True
    ) -> None:
        self._threads, self._conflicts, self._within = threads, conflicts, within_workgroups
        self._in_launch = threads.workgroups * conflicts.workgroup_threads + threads.ids + 1
        self._in_batch = (threads.everyone + 1).astype(np.min_scalar_type(threads.count))
        self._pending: dict[Buffer, _Pending] = {}
        self._suspects: set[Buffer] = set()
        """Those in which threads may have met."""
        self._harmless: dict[tuple[MemoryAccess, ...], None] = {}
        """Accesses that do not meet, whatever their data. A loop makes the same ones again."""
        self._count = 0

    def see(self, access: MemoryAccess, data: Array | None) -> None:
        region = access.region
        if region.space is Space.PRIVATE or not region.writable:
            return
        meets = region.space is Space.SHARED or self._conflicts.between_workgroups(
            access, self._of(self._in_launch, access)
        )
        if not self._within:
            return
        if meets or not access.is_store:  # Of several readers, the marks show only the last.
            self._suspects.add(region.buffer)
        self._pending.setdefault(region.buffer, []).append((access, data))
        self._count += len(access.threads)
        if self._count > _MOST_PENDING:
            self.settle()

    def at_barrier(self) -> None:
        threads = self._threads
        if threads.are_together:
            self.settle()
            return
        arrived, running = (
            mask.reshape(-1, threads.width).any(axis=1)
            for mask in (threads.mask, threads.unfinished)
        )
        slots = threads.slots[:: threads.width]
        at_barrier = np.isin(slots, slots[arrived])
        # The hardware counts arrivals at any barrier, which lockstep does not imitate.
        stragglers = threads.workgroups[:: threads.width][at_barrier & running & ~arrived]
        self._conflicts.add(Space.SHARED, stragglers)
        stays, pending = ~at_barrier.repeat(threads.width), self._pending
        self.settle()
        for buffer, accesses in pending.items():
            for access, data in accesses:
                if (kept := stays[access.threads]).any():
                    rest = access.of(kept), None if data is None else data[kept]
                    self._pending.setdefault(buffer, []).append(rest)
        self._suspects = set(self._pending)

    def settle(self) -> None:
        for buffer, pending in self._pending.items():
            accesses = tuple(access for access, _ in pending)
            is_new = buffer in self._suspects and accesses not in self._harmless
            if is_new and any(each.is_store for each in accesses) and not self._meet(pending):
                if len(self._harmless) == _REMEMBERED_ROUNDS:
                    self._harmless.clear()
                self._harmless[accesses] = None
        self._pending, self._suspects, self._count = {}, set(), 0

    def _of(self, values: Array, access: MemoryAccess) -> Array:
        return values if len(access.threads) == len(values) else values.take(access.threads)

    def _meet(self, pending: _Pending) -> bool:
        """Marks what is stored with its last writer, and holds each access against the marks."""
        accesses, meet = [access for access, _ in pending], False
        grain = min(access.grain for access in accesses)
        first = min(int(access.addresses.min()) for access in accesses)
        last = max(int(access.addresses.max()) + access.size for access in accesses)
        marks = np.zeros((last - first) // grain, self._in_batch.dtype)
        places = [(access.addresses - first) // grain for access in accesses]
        for access, at in zip(accesses, places, strict=True):
            for skipped in range(access.size // grain if access.is_store else 0):
                marks[skipped:][at] = self._of(self._in_batch, access)
        for (access, data), at in zip(pending, places, strict=True):
            writers = np.array([marks[n:].take(at) for n in range(access.size // grain)])
            if (is_other := (writers != 0) & (writers != self._of(self._in_batch, access))).any():
                is_foreign = (writers - 1) // self._threads.width != self._subgroups(access)
                meet |= self._judge(access, data, (is_other & is_foreign).any(axis=0))
        return meet

    def _subgroups(self, access: MemoryAccess) -> Array:
        return np.asarray(access.threads // self._threads.width)

    def _judge(self, access: MemoryAccess, data: Array | None, is_foreign: Array) -> bool:
        """Returns whether threads meet that nothing orders, be it with harm or without."""
        if not is_foreign.any() and not (data is not None and access.repeats_an_address):
            return False
        if data is not None:  # Subgroups often store the same value, which is harmless.
            is_foreign = (access.read() != data).any(axis=1)
        workgroups = self._threads.workgroups[access.threads[is_foreign]]
        self._conflicts.add(access.region.space, workgroups)
        return True

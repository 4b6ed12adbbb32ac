"""Finds the accesses that nothing puts in order. Whether their order matters is tried later."""

from dataclasses import dataclass

import numpy as np

from kconfig.backends.iree.emulator.access import MemoryAccess
from kconfig.backends.iree.emulator.memory import Buffer
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.threads import Shape, Threads
from kconfig.schedule.arrays import Array

_MOST_PENDING = 2**23
"""Accesses that are kept between two barriers: some 300 MB. The rest are compared in rounds."""
_REMEMBERED_ROUNDS = 16
"""More than the barriers of a loop's body, times its arrays."""

_Pending = list[tuple[MemoryAccess, Array | None]]


@dataclass(frozen=True)
class Conflict:
    space: Space
    workgroups: tuple[int, ...]
    """One where its own threads collide, else two."""


class Conflicts:
    """Those of one launch. A mark is 1 more than a thread's number in the launch."""

    def __init__(self, shape: Shape) -> None:
        self.found: dict[Conflict, None] = {}
        self.workgroup_threads = shape.subgroups * shape.subgroup_size
        self.dtype = np.min_scalar_type((shape.workgroups + 1) * self.workgroup_threads)
        self._marks: dict[tuple[Buffer, bool], Array] = {}
        """Who last wrote, or read, each grain. Only the pages that are touched take memory."""

    def add(self, space: Space, *workgroups: Array) -> None:
        """The first and the last, since a fault at the edges is often unlike one inside."""
        for place in (0, -1) if len(workgroups[0]) else ():
            involved = tuple(sorted(int(each[place]) for each in workgroups))
            self.found[Conflict(space, involved)] = None

    def writers(self, buffer: Buffer) -> Array:
        """For each grain, 1 more than the last workgroup that wrote it; 0 if none has."""
        return self._workgroups(self._marks_of(buffer, are_stores=True)).astype(np.int32)

    def between_workgroups(self, access: MemoryAccess, own: Array) -> bool:
        """`own` has the marks of the access's threads. Returns whether any meets another thread."""
        buffer, is_store, meets = access.region.buffer, access.is_store, False
        grains = np.arange(0, access.size, buffer.grain)[:, None] + access.addresses
        grains //= buffer.grain
        writers, own = self._marks_of(buffer, are_stores=True), np.broadcast_to(own, grains.shape)
        others = [writers.take(grains)]
        self._marks_of(buffer, is_store)[grains] = own
        if is_store:
            buffer.written[grains] = True
            others += [writers.take(grains), self._marks_of(buffer, are_stores=False).take(grains)]
        for other in others:
            if (is_foreign := (other != own) & (other != 0)).any():
                ours, theirs = (self._workgroups(each[is_foreign]) for each in (own, other))
                self.add(Space.GLOBAL, ours[ours != theirs] - 1, theirs[ours != theirs] - 1)
                meets = True
        return meets

    def _marks_of(self, buffer: Buffer, are_stores: bool) -> Array:
        if (buffer, are_stores) not in self._marks:
            self._marks[buffer, are_stores] = np.zeros(len(buffer.written), self.dtype)
        return self._marks[buffer, are_stores]

    def _workgroups(self, marks: Array) -> Array:
        return np.asarray((marks + (self.workgroup_threads - 1)) // self.workgroup_threads)


class Watch:
    """Compares the accesses of a workgroup's subgroups from one barrier to the next."""

    def __init__(
        self, threads: Threads, conflicts: Conflicts, within_workgroups: bool = True
    ) -> None:
        self._threads, self._conflicts, self._within = threads, conflicts, within_workgroups
        numbers = threads.workgroups * conflicts.workgroup_threads + threads.ids
        self._in_launch = (numbers + 1).astype(conflicts.dtype)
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
        accesses, width, meet = [access for access, _ in pending], self._threads.width, False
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
                is_foreign = (writers - 1) // width != access.threads // width
                meet |= self._judge(access, data, (is_other & is_foreign).any(axis=0))
        return meet

    def _judge(self, access: MemoryAccess, data: Array | None, is_foreign: Array) -> bool:
        """Returns whether threads meet that nothing orders, be it with harm or without."""
        if not is_foreign.any() and not (data is not None and access.repeats_an_address):
            return False
        if data is not None:  # Subgroups often store the same value, which is harmless.
            is_foreign = (access.read() != data).any(axis=1)
        workgroups = self._threads.workgroups[access.threads[is_foreign]]
        self._conflicts.add(access.region.space, workgroups)
        return True

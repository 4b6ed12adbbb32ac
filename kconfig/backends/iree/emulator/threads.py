"""Some threads of a launch that execute a program together, each with its own registers."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from kconfig.backends.iree.emulator.access import AddressSpace
from kconfig.backends.iree.emulator.memory import Buffer, Region, Stray
from kconfig.backends.iree.emulator.program import Allocation, Block, Program, Space, ValueKind
from kconfig.schedule.arrays import Array

_ENDLESS_TRIPS = 2**32
"""At a nanosecond each that is four seconds, and no tensor that can be run here has such a loop."""
_BANK_ROW_BYTES = 256
"""Each workgroup's shared arrays start on the first bank, of 32 or of 64."""
_TIMED_TRIPS = 4
"""After so many trips of a loop, their pace tells how many are left."""


class KernelFault(Exception):
    """The kernel gives no result on a GPU. The message is a clause about it."""


@dataclass(frozen=True)
class Shape:
    """Of a launch."""

    grid: tuple[int, ...]
    workgroup_size: tuple[int, ...]
    subgroup_size: int

    @property
    def workgroups(self) -> int:
        return prod(self.grid)

    @property
    def subgroups(self) -> int:
        """Of one workgroup."""
        return -(-prod(self.workgroup_size) // self.subgroup_size)


def shared_buffers(program: Program, workgroups: int) -> dict[int, Buffer]:
    """By register, each shared array for so many workgroups."""
    return {
        register: Buffer("shared memory", workgroups * _stride(each))
        for register, each in program.allocations.items()
        if each.space is Space.SHARED
    }


def _stride(allocation: Allocation) -> int:
    row = _BANK_ROW_BYTES if allocation.space is Space.SHARED else 1
    return -(-allocation.size // row) * row


@dataclass
class _Loop:
    """One run of a loop, with what stood at its start."""

    compared: list[Array]
    visits: dict[int, int]
    trips: int = 0


class Threads:
    """The given subgroups of each of the given workgroups, in lockstep."""

    def __init__(
        self,
        program: Program,
        shape: Shape,
        arguments: Sequence[Region | int],
        workgroups: Array,
        subgroups: range,
        shared: Mapping[int, Buffer],
        strays: list[Stray],
    ) -> None:
        self.shape, self._program = shape, program
        self.width = width = shape.subgroup_size
        self.count = len(workgroups) * len(subgroups) * width
        self.everyone = np.arange(self.count)
        self.lanes = np.arange(width)
        self.slots, within = np.divmod(self.everyone, len(subgroups) * width)
        """Each thread's workgroup, by its place among those here."""
        self.ids = within + subgroups.start * width
        self.workgroups = workgroups[self.slots]
        self.unfinished = self.ids < prod(shape.workgroup_size)
        self.mask, self.active = self.unfinished, self.everyone
        """The threads that execute the current block, as a mask and as numbers."""
        self.are_together = True
        """Whether those are all the unfinished ones."""
        self.memory = AddressSpace(self.workgroups, self.ids, strays)
        self.in_flight: list[list[tuple[Array, Array, Array]]] = [[]]
        """Asynchronous stores to shared memory, in groups between marks."""
        self.lands_early = False
        self.skips_trips = False
        """Whether a loop ends early, and its other trips are only counted."""
        self.visits: Counter[int] = Counter()
        """By block, how often it ran."""
        self.issues: Counter[int] = Counter()
        """By block, how many subgroups ran it."""
        self._loops: dict[int, _Loop] = {}
        self._registers: list[Any] = list(program.constants)
        for register, argument in zip(program.blocks[0].parameters, arguments, strict=True):
            is_binding = isinstance(argument, Region)
            self._registers[register] = (
                self.memory.add(argument) if is_binding else np.array([argument], np.uint32)  # type: ignore[arg-type]
            )
        for register, allocation in program.allocations.items():
            self._registers[register] = self.memory.add(
                self._region(allocation, shared.get(register))
            )

    def _region(self, allocation: Allocation, shared: Buffer | None) -> Region:
        space, size = allocation.space, allocation.size
        if allocation.is_too_large:
            raise KernelFault(f"each of its threads needs {size:.2g} bytes of private memory")
        if shared:
            starts = self.slots * _stride(allocation)
            return Region(space, shared, starts, size, trap_after=allocation.trap_after)
        if allocation.contents is None:
            return Region(
                space, Buffer("private memory", self.count * size), self.everyone * size, size
            )
        table = Buffer("a table of constants", size)
        table.bytes[:] = allocation.contents
        return Region(space, table, 0, size, writable=False)

    def spread(self, values: Array) -> Array:
        """A register that is the same in all threads holds its value only once."""
        return values if len(values) == self.count else np.broadcast_to(values, self.count)

    def run(self) -> Iterator[None]:
        """Pauses at each barrier. The threads that are furthest behind go first."""
        program, subgroups = self._program, 0
        waiting = {(0, 0): self.unfinished}
        """By place. A thread that goes round a loop waits after the loop's last block for the
        others. Nested loops may end in one block, and the inner goes on first."""
        while waiting:
            place = min(waiting)
            mask, number = waiting.pop(place), program.block_at(place)
            if mask is not self.mask or not subgroups:
                self.mask = mask
                self.active = self.everyone if mask.all() else np.flatnonzero(mask)
                subgroups = int(np.count_nonzero(mask.reshape(-1, self.width).any(axis=1)))
            self.are_together = not waiting
            block = program.blocks[number]
            yield from self._execute(number)
            leaves = number in program.latches and self._watch_loop(number, is_new=not place[1])
            self.visits[number] += 1
            self.issues[number] += subgroups
            if not block.edges:
                self.unfinished = self.unfinished & ~mask
            for target, taken in self._branch(block, leaves):
                to = program.place_of(target, goes_back=target <= number)
                waiting[to] = waiting[to] | taken if to in waiting else taken

    def _execute(self, number: int) -> Iterator[None]:
        registers = self._registers
        kept = frozenset() if self.are_together else self._program.lasting
        for each, freed in self._program.steps[number]:
            if each.kind is ValueKind.BARRIER:
                yield
                continue
            inputs, outputs = map(registers.__getitem__, each.inputs), each.outputs
            results = each.run(self, *inputs) if each.takes_threads else each.run(*inputs)
            if len(outputs) == 1 and outputs[0] not in kept:
                registers[outputs[0]] = results
            elif outputs:
                values = [results] if len(outputs) == 1 else results
                for register, value in zip(outputs, values, strict=True):
                    is_kept = register in kept
                    registers[register] = self._merged(register, value) if is_kept else value
            for register in freed:
                registers[register] = None

    def _merged(self, register: int, value: Array, mask: Array | None = None) -> Array:
        """Threads outside the mask keep what they had."""
        old, mask = self._registers[register], self.mask if mask is None else mask
        if old is None or old is value:
            return value
        return np.where(mask if value.ndim == 1 else mask[:, None], value, old)

    def _branch(self, block: Block, leaves_loop: bool) -> list[tuple[int, Array]]:
        """Passes values along each edge that some thread takes."""
        taken = [(edge, self.mask) for edge in block.edges]
        if leaves_loop:
            taken = taken[1:]
        elif block.condition is not None:
            condition = self._registers[block.condition]
            if len(condition) > 1 and self.active is not self.everyone:
                condition = condition & self.mask
            if not (count := np.count_nonzero(condition)):
                taken = taken[1:]
            elif len(condition) == 1 or count == len(self.active):
                taken = taken[:1]
            else:
                taken = [(block.edges[0], condition), (block.edges[1], self.mask & ~condition)]
        passed = [[self._registers[register] for register in edge.values] for edge, _ in taken]
        is_whole = self.are_together and len(taken) == 1
        for (edge, mask), values in zip(taken, passed, strict=True):
            parameters = self._program.blocks[edge.target].parameters
            for register, value in zip(parameters, values, strict=True):
                self._registers[register] = (
                    value if is_whole else self._merged(register, value, mask)
                )
        return [(edge.target, mask) for edge, mask in taken]

    def _watch_loop(self, number: int, is_new: bool) -> bool:
        """At a loop's header. Returns whether its other trips are skipped."""
        header, last = self._program.blocks[number], self._program.latches[number]
        compared = [self._registers[register] for register in header.compared]
        if is_new:
            blocks = range(number, last + 1) if self.skips_trips else ()
            self._loops[number] = _Loop(compared, {block: self.visits[block] for block in blocks})
            return False
        loop = self._loops[number]
        loop.trips += 1
        if loop.trips != _TIMED_TRIPS or not compared:
            return False
        gap = self.spread(_gap(*compared))
        progress = np.where(self.mask, _gap(*loop.compared) - gap, 0)
        times = np.divide(gap, progress, out=np.zeros(self.count), where=progress > 0).max()
        if times * _TIMED_TRIPS > _ENDLESS_TRIPS:
            raise KernelFault(
                f"a loop in it runs {times * _TIMED_TRIPS:.2g} times, so it never ends"
            )
        if not (self.skips_trips and times > 1 and header.edges[1].target > last):
            return False
        for block, before in loop.visits.items():
            self.visits[block] += round((self.visits[block] - before) * times)
        return True


def _gap(counter: Array, limit: Array) -> Array:
    signed = f"i{counter.itemsize}"
    return np.asarray(np.abs(limit.view(signed).astype(np.int64) - counter.view(signed)))

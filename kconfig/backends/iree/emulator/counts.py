"""Counts what costs a GPU time."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from kconfig.backends.iree.emulator.access import MemoryAccess
from kconfig.backends.iree.emulator.memory import DWORD_BYTES
from kconfig.backends.iree.emulator.program import Program, Space, ValueKind
from kconfig.schedule.arrays import Array

SECTOR_BYTES = 32
"""The least that NVIDIA's caches move, and AMD's from memory."""
_WIDEST_BYTES = 16
"""LLVM cuts a wider access into several instructions."""
_KEY_BITS = 40
"""Room for any address, below the number of the subgroup that uses it."""


@dataclass
class Counts:
    """Of the workgroups that ran. An instruction counts once for each subgroup that executes it."""

    workgroups: int = 0
    loaded_sectors: int = 0
    """The sectors of global memory that each load touches, summed over the loads."""
    stored_sectors: int = 0
    load_widths: Counter[int] = field(default_factory=Counter)
    """Loads from global memory, by the bytes that a lane takes."""
    shared_accesses: int = 0
    bank_conflicts: int = 0
    """The extra passes that accesses to shared memory need because lanes meet in a bank."""
    private_accesses: int = 0
    barriers: int = 0
    matrix_instructions: int = 0
    lane_instructions: int = 0
    arithmetic_instructions: int = 0

    def add_instructions(self, program: Program, issues: Counter[int]) -> None:
        def executed(kind: ValueKind) -> int:
            return sum(times * program.kinds[block][kind] for block, times in issues.items())

        self.barriers += executed(ValueKind.BARRIER)
        self.matrix_instructions += executed(ValueKind.MATRIX)
        self.lane_instructions += executed(ValueKind.LANE)
        self.arithmetic_instructions += executed(ValueKind.ARITHMETIC)


@dataclass(frozen=True)
class AccessCounter:
    counts: Counts
    subgroup_size: int
    banks: int

    def see(self, access: MemoryAccess, data: Array | None) -> None:
        if access.is_store and data is None:
            return  # An asynchronous store counts when it lands.
        subgroups, counts = access.threads // self.subgroup_size, self.counts
        issues = 1 + int(np.count_nonzero(np.diff(subgroups)))
        for skipped in range(0, access.size, _WIDEST_BYTES):
            size, addresses = min(_WIDEST_BYTES, access.size - skipped), access.addresses + skipped
            if access.region.space is Space.PRIVATE:
                counts.private_accesses += issues
            elif access.region.space is Space.SHARED:
                counts.shared_accesses += issues
                counts.bank_conflicts += self._extra_passes(access.threads, addresses, size)
            elif access.is_store:
                counts.stored_sectors += len(_touched(subgroups, addresses, size, SECTOR_BYTES))
            else:
                counts.loaded_sectors += len(_touched(subgroups, addresses, size, SECTOR_BYTES))
                counts.load_widths[size] += issues

    def _extra_passes(self, threads: Array, addresses: Array, size: int) -> int:
        """One pass serves as many neighbouring lanes as could fill the banks."""
        words = 1 << (-(-size // DWORD_BYTES) - 1).bit_length()
        passes = threads // min(self.subgroup_size, self.banks // words)
        touched = _touched(passes, addresses, size, DWORD_BYTES)
        places = (touched >> _KEY_BITS) * self.banks + touched % self.banks
        depths = np.bincount(places, minlength=(int(passes[-1]) + 1) * self.banks)
        return int(np.maximum(depths.reshape(-1, self.banks).max(axis=1) - 1, 0).sum())


def _touched(owners: Array, addresses: Array, size: int, unit: int) -> Array:
    """Each distinct pair of an owner and a unit of memory that it touches."""
    offsets = np.array([*range(0, size, unit), size - 1])
    keys = np.sort(
        (owners << _KEY_BITS)[:, None] + (addresses[:, None] + offsets) // unit, axis=None
    )
    return np.asarray(keys[np.concatenate([[True], keys[1:] != keys[:-1]])])

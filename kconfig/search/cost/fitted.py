"""The cost models' constants that come from measured times. They serve every device.

They are rounded from `python -m tools.calibration.cost`; docs/cost-model.md has the fits.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class MatrixFit:
    """From IREE's matmuls on three AMD GPUs, and from layers that were tuned on an MI300X."""

    matrix_slowdown: float = 1.2
    """Of the matrix units, beside their peak rate."""
    cache_bytes_per_cycle: float = 93
    """One unit's port to the second cache."""
    store_slowdown: float = 2.6
    """What subgroups wait for a step's stores to shared memory, beside its peak rate."""
    conflict_slowdown: float = 13
    """Of reads from unpadded rows: the rows that one intrinsic reads start in the same bank."""
    prologue_cycles: float = 360
    spill_growth: float = 1.9
    second_file_growth: float = 0.59
    """The same past the general registers, where values move to and from the intrinsics' own."""
    fabric_slowdown: float = 2.8
    """Of a product's memory traffic on a chip of several dies, beside the peak rate."""
    refetch_cost: float = 0.65
    """Of a byte that a further die fetches again, beside a byte from memory at the peak rate."""


@dataclass(frozen=True)
class ThreadFit:
    """From CLBlast's matmuls without intrinsics on two NVIDIA GPUs."""

    least_words_per_load: float = 1.7
    """However narrow a load is, it takes as long as one of this many words a lane."""
    broadcast_word_cost: float = 0.41
    """Of a word that shared memory hands to many lanes at once, beside any other word."""
    conflict_free_columns: float = 4.5
    """A thread with more columns than this loads each of them slower in proportion."""
    spill_slowdown: float = 1.7
    """Of a kernel that is just short of registers; it grows with the shortfall."""


MATRIX_FIT, THREAD_FIT = MatrixFit(), ThreadFit()

"""Lists of values to try, and their combinations."""

from collections.abc import Iterable, Mapping, Sequence
from math import isqrt

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import WIDE, result_matmul, window_loops
from kconfig.schedule.arrays import Array, Ints, Mask, Sizes, round_up, where
from kconfig.schedule.schedule import Schedule, Strategy
from kconfig.targets.target import Target

_LARGEST_DIVISOR_TRIED = 4096
"""Above any thread count or useful tile; it bounds the trial division."""


def combinations(*options: Iterable[int]) -> tuple[Array, ...]:
    """One array for each list of options; together they run through every combination."""
    axes = [np.array(sorted(set(values)), np.int64) for values in options]
    return tuple(axis.ravel() for axis in np.meshgrid(*axes, indexing="ij"))


def keep(mask: Mask, *columns: Array) -> tuple[Array, ...]:
    rows = np.broadcast_to(mask, columns[0].shape)
    return tuple(column[rows] for column in columns)


def cross(first: Sequence[Array], second: Sequence[Array]) -> tuple[Array, ...]:
    """The columns of every pairing of a row of `first` with a row of `second`."""
    return (
        *(np.repeat(column, len(second[0])) for column in first),
        *(np.tile(column, len(first[0])) for column in second),
    )


def threads_and_shares(pairs: Sequence[Array]) -> tuple[list[Array], list[Array]]:
    """Of columns that come in pairs for each loop: its threads, and each thread's share."""
    return list(pairs[::2]), list(pairs[1::2])


def powers_of_two(limit: int) -> list[int]:
    return [1 << exponent for exponent in range(max(limit, 1).bit_length())]


def divisors(number: int) -> list[int]:
    small = [n for n in range(1, min(isqrt(number), _LARGEST_DIVISOR_TRIED) + 1) if number % n == 0]
    return sorted({*small, *(number // n for n in small)})


def is_wide_product(nest: LoopNest) -> bool:
    """Whether the op is best tiled like a matmul, and not like a reduction."""
    matmul = result_matmul(nest)
    sides = (matmul.m, matmul.n, matmul.k) if matmul else ()
    return min(map(nest.planned_count, sides), default=0) >= WIDE


def is_streaming(nest: LoopNest) -> bool:
    """Whether the op uses little of its data twice: a reduction, a matvec or an elementwise op."""
    return nest.form is Form.STRUCTURED and not (window_loops(nest) or is_wide_product(nest))


def per_loop(rank: int, values: Mapping[int, Ints], default: int) -> Sizes:
    return tuple(values.get(loop, default) for loop in range(rank))


def on_loops(loops: Sequence[int], sizes: Sizes) -> Sizes:
    """`sizes` with 0, IREE's "not tiled", on every other loop."""
    return tuple(size if loop in loops else 0 for loop, size in enumerate(sizes))


def in_whole_subgroups(threads: Ints, target: Target) -> Ints:
    """Rounded up to whole subgroups, unless the device's limits forbid that."""
    whole = round_up(threads, target.subgroup_size)
    return where(whole > min(target.max_threads, target.max_workgroup_size[0]), threads, whole)


def flat(kernel: Kernel, threads: Ints, subgroup_size: int | None, strategy: Strategy) -> Schedule:
    """A pinned thread count stands even where it cannot work, so that a rule says why."""
    pinned = kernel.requests.threads
    if pinned:
        threads = np.full_like(threads, pinned) if isinstance(threads, np.ndarray) else pinned
    return Schedule((threads, 1, 1), subgroup_size, strategy)

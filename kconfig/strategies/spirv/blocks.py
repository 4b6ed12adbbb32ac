"""The blocks of results to try for each thread, and the workgroups that they make."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import matmul_of, window_loops
from kconfig.schedule.arrays import Array, Ints, Sizes, product
from kconfig.schedule.registers import hardware_lanes
from kconfig.strategies.common.options import (
    combinations,
    cross,
    divisors,
    keep,
    per_loop,
    powers_of_two,
    threads_and_shares,
)
from kconfig.strategies.spirv.coverage import is_vectorizable
from kconfig.targets.target import Target

_MOST_THREADS = 256
"""More gain nothing where threads share nothing."""
_WIDEST_SIDE = 16
"""Of a product's block. Wider ones take IREE and drivers long to compile."""
_VECTOR_BITS = 128
"""What IREE loads at once (kMaxVectorNumBits)."""
_WIDEST_VECTOR = 8
_MOST_SCALAR_RESULTS = 32
"""Of a block that IREE leaves as loops, for the driver to unroll. With 256, Mesa takes minutes."""
_AXES = 3


@dataclass(frozen=True)
class Blocks:
    """A batch of candidates."""

    size: tuple[Ints, Ints, Ints]
    workgroup: Sizes
    thread: Sizes
    reduction: Sizes


def blocks(kernel: Kernel, target: Target, *, single: bool = False) -> Iterator[Blocks]:
    """One batch for each loop that x can follow. With `single`, a block is one element."""
    nest = kernel.root
    spread = [loop for loop in nest.parallel_loops if nest.extents[loop] != 1][-_AXES:]
    for count in range(len(spread), 0, -1) if nest.reduction_loops else [len(spread)]:
        yield _batch(kernel, target, spread, spread[:count], single)


def _batch(
    kernel: Kernel, target: Target, spread: list[int], shared: list[int], single: bool
) -> Blocks:
    """Threads go on the `shared` loops. Along the rest of `spread`, all have the same elements."""
    nest, pinned, pins = kernel.root, kernel.requests.threads, kernel.requests.tile
    limit = pinned or min(target.max_threads, _MOST_THREADS)
    is_product = matmul_of(nest) is not None
    widest = 1 if single else _WIDEST_SIDE if is_product else _vector_length(nest)
    # Half of the registers, which leaves the others to inputs and addresses.
    most_results = min((target.max_registers or _WIDEST_SIDE**2) // 2, _WIDEST_SIDE**2)
    if not is_vectorizable(nest):
        most_results = min(most_results, _MOST_SCALAR_RESULTS)
    columns: tuple[Array, ...] = (np.ones(1, np.int64),)
    for loop in spread:
        counts = (divisors(limit) if pinned else powers_of_two(limit)) if loop in shared else [1]
        # Rows that a thread holds at once share nothing, unless they are a product's.
        longest = widest if is_product or (loop == spread[-1] and not kernel.row_passes) else 1
        options = _options(nest.extents[loop], counts, longest, pins[loop] if pins else 0, limit)
        columns = cross(columns, options)
        threads, shares = threads_and_shares(columns[1:])
        columns = keep((product(threads) <= limit) & (product(shares) <= most_results), *columns)
    total = np.prod([columns[0], *threads_and_shares(columns[1:])[0]], axis=0)
    # Less than a subgroup is worth trying only for a tiny op.
    enough = min(pinned or hardware_lanes(target.subgroup_size), int(total.max(initial=1)))
    stepped, steps = _steps(kernel)
    one, *columns_kept, step = cross(keep(total >= enough, *columns), combinations(steps))
    threads, shares = threads_and_shares(columns_kept)
    count: dict[int, Ints] = dict(zip(spread, threads, strict=True))
    share: dict[int, Ints] = dict(zip(spread, shares, strict=True))
    tiles: dict[int, Ints] = dict.fromkeys(nest.parallel_loops, 1)
    tiles |= {loop: count[loop] * share[loop] for loop in spread}
    reduction: dict[int, Ints] = {d: step if d == stepped else 1 for d in nest.reduction_loops}
    x, y, z, *_ = *(count[loop] for loop in reversed(shared)), one, one, one
    return Blocks(
        (x, y, z),
        per_loop(nest.rank, tiles, 0),
        per_loop(nest.rank, {loop: share[loop] for loop in shared}, 0),
        per_loop(nest.rank, reduction, 0),
    )


def _options(
    extent: int | None, counts: list[int], longest: int, pinned: int, limit: int
) -> tuple[Array, ...]:
    """Threads and their shares. Only shares of 1 stay static in a tile that overhangs its loop."""
    dividing = divisors(extent or 1)
    # The longest share within each power of two that divides the loop, such as 7 of 56.
    sides = powers_of_two(longest)
    shares = [*sides, *(max(n for n in dividing if n <= side) for side in sides[3:])]
    if len(counts) > 1 and extent and extent <= limit:
        counts = [*counts, extent]
    count, share = combinations(counts, shares)
    tile = count * share
    overhangs = (share == 1) & (extent is None or tile < extent)
    is_static = overhangs | (extent is not None and extent % tile == 0)
    return keep(is_static & ((tile == pinned) | (not pinned)), count, share)


def _vector_length(nest: LoopNest) -> int:
    return min(max(_VECTOR_BITS // max(o.element.bits for o in nest.operands), 1), _WIDEST_VECTOR)


def _steps(kernel: Kernel) -> tuple[int | None, list[int]]:
    """The reduction loop that takes several terms a step, and how many."""
    nest, pins = kernel.root, kernel.requests.tile
    loops = [loop for loop in nest.reduction_loops if loop not in window_loops(nest)]
    loop = max(reversed(loops), key=nest.planned_extents.__getitem__, default=None)
    if loop is not None and pins and pins[loop]:
        return loop, [pins[loop]]
    if loop is None or not is_vectorizable(nest):
        return None, [1]
    extent = nest.extents[loop] or 1
    narrowest = min(operand.element.bits for operand in nest.inputs or nest.outputs)
    longest = min(max(_VECTOR_BITS // narrowest, 1), _WIDEST_VECTOR)
    return loop, [step for step in powers_of_two(longest) if extent % step == 0]

"""Tiles, owners and loop counts of threads that each hold one block of a workgroup's tile."""

from collections.abc import Iterator

import numpy as np

from kconfig.kernel.nest import LoopNest
from kconfig.schedule import rules
from kconfig.schedule.arrays import Floats, Ints, Mask, Sizes, any_of, ceil_div, negate, product
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.ownership import LoopLayout, Ownership, strides
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling, clamped

_VECTOR_SIZES = 3, 4, 8, 16
"""The most elements that IREE loads at once: of 32, 16 and 8 bits, or three."""
_MOST_UNROLLED = 32
"""The trips of a loop that Mesa may unroll (max_unroll_iterations), which then go uncounted."""


def block_tiling(
    nest: LoopNest, stated: Sizes, block: Sizes, staged: tuple[int, ...] = ()
) -> Tiling:
    """A `block` of 0 gives the loop's whole tile to each thread."""
    tile = clamped(nest, stated)
    sizes = zip(tile, block, strict=True)
    workers = tuple(1 if np.all(own == 0) else ceil_div(whole, own) for whole, own in sizes)
    share = tuple(map(ceil_div, tile, workers))
    order = tuple(range(nest.rank))
    return Tiling(nest, stated, tile, workers, share, order, staged, is_llvmgpu=False)


def block_ownership(plan: LaunchPlan) -> tuple[Ownership, ...]:
    """Where an axis is short of threads, they go round again, so every block has an owner."""
    tiling = plan.tiling
    lists = tiling.workers, tiling.share, strides(tiling.workers, tiling.order)
    layouts = tuple(
        LoopLayout(lanes=int(count), element=int(share), lane_stride=stride)
        for count, share, stride in zip(*lists, strict=True)
    )
    threads = np.arange(int(product(tiling.workers))) % int(plan.threads)
    return (Ownership(threads, plan.subgroup_size, (layouts,)),)


def check_alignment(plan: LaunchPlan) -> Iterator[Verdict]:
    """IREE retypes a buffer as vectors if they divide its rows, and rounds each offset down."""
    tiling = plan.tiling
    loops = {operand.loops[-1] for operand in tiling.nest.operands if operand.loops}
    widths = [np.gcd(tiling.share[loop], most) for loop in loops for most in _VECTOR_SIZES]
    for offset, row in sorted(in_iree(plan.kernel).row_offsets):
        is_shifted = any_of((row % width == 0) & (offset % width != 0) for width in widths)
        yield defect_if("vector-offset", is_shifted, offset=offset, row=row or "?")


def check_loop_limit(plan: LaunchPlan, trips: list[Ints]) -> Iterator[Verdict]:
    """`trips` are those of a thread's nested loops, from the outermost."""
    if (limit := plan.target.max_loop_iterations) is None:
        return
    least: Floats = 1.0
    most: Floats = 0.0
    for count in reversed(trips):
        least = least * np.where(count > _MOST_UNROLLED, count, 1)
        most = count * most + np.where(count > 1, count + 1, 0)  # The last test counts too.
    is_cut: Mask = least > limit
    yield rules.LOOP_LIMIT.broken_if(
        is_cut,
        "a thread's loops run {count} times, but the driver ends them in silence after {limit}: "
        "results lack terms",
        count=lambda: int(least),
        limit=limit,
    )
    may_be_cut = np.greater(most, limit) & negate(is_cut)
    yield defect_if("cut-off-loops", may_be_cut, count=lambda: int(most), limit=limit)

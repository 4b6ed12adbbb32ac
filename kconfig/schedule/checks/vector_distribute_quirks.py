"""Kinds of VectorDistribute config that IREE 3.14 often fails on.

`tools/differential.py` finds them, and shows whether they still hold for another release.
"""

from collections.abc import Iterator
from itertools import permutations

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import window_loops
from kconfig.schedule.arrays import Mask, any_of, is_zero, total
from kconfig.schedule.rules import FRAGILE_CONFIG, Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.vector_distribute import VectorDistribute

_OFTEN_FAILS = ": IREE 3.14 often fails to compile that"


def check_quirks(case: Case, strategy: VectorDistribute) -> Iterator[Verdict]:
    nest, tiling = case.kernel.root, case.tiling
    for loop, extent in enumerate(nest.extents):
        if extent is None and is_zero(tiling.stated[loop]):
            message = "loop {loop} is dynamic and not tiled" + _OFTEN_FAILS
            yield FRAGILE_CONFIG.broken_if(True, message, loop=loop)
            return
    windows = window_loops(nest)
    strided = any(step != 1 for o in nest.inputs for i in o.indices for _, step in i.terms)
    yield FRAGILE_CONFIG.broken_if(
        bool(windows) and strided,
        "the convolution is strided or dilated, and VectorDistribute is not made for that; use "
        "TileAndFuse with use_igemm_convolution",
    )
    yield FRAGILE_CONFIG.broken_if(
        any_of(tiling.tile[loop] != 1 for loop in windows),
        "a window loop has a tile other than 1" + _OFTEN_FAILS,
    )
    yield from _check_masks(case, strategy)


def _check_masks(case: Case, strategy: VectorDistribute) -> Iterator[Verdict]:
    nest, tiling = case.kernel.root, case.tiling
    loops = range(nest.rank)
    masked = [tiling.is_ragged(loop) & (tiling.tile[loop] > 1) for loop in loops]
    reduction_masked = any_of(masked[loop] for loop in nest.reduction_loops)
    for loop in nest.reduction_loops:
        yield FRAGILE_CONFIG.broken_if(
            masked[loop] & _cannot_mask(case, strategy, loop),
            "reduction loop {loop} has {extent} elements, which a tile of {tile} may not divide"
            + _OFTEN_FAILS,
            loop=loop,
            extent=nest.extents[loop] or "?",
            tile=tiling.tile[loop],
        )
    yield FRAGILE_CONFIG.broken_if(
        nest.form is Form.ATTENTION
        and strategy.partial
        and any(nest.extents[loop] is None for loop in nest.reduction_loops),
        "attention keeps partial results over a dynamic number of keys" + _OFTEN_FAILS,
    )
    # Masks of different origins get different layouts, which IREE then cannot reconcile.
    oversized = any_of(tiling.tile[d] > extent for d, extent in enumerate(nest.extents) if extent)
    dynamic_masks = total(masked[loop] * 1 for loop in loops if nest.extents[loop] is None)
    attention_keys = reduction_masked & (nest.form is Form.ATTENTION)
    yield FRAGILE_CONFIG.broken_if(
        (total(mask * 1 for mask in masked) > 1)
        & (oversized | (dynamic_masks > 1) | attention_keys),
        "tiles of {tile} leave more than one loop to be masked" + _OFTEN_FAILS,
        tile=list(tiling.tile),
    )


def _cannot_mask(case: Case, strategy: VectorDistribute, loop: int) -> Mask:
    """Whether a mask on this reduction loop is risky even with no other mask."""
    nest, tiling = case.kernel.root, case.tiling
    if nest.form is Form.ATTENTION:
        return loop in nest.inputs[0].loops or strategy.partial or not tiling.intrinsic
    if tiling.intrinsic:
        return True
    # Two inputs that each have rows of their own get two masks for the one loop.
    own_rows = [set(o.loops) - set(other.loops) for o, other in permutations(nest.inputs, 2)]
    return total(any_of(tiling.tile[d] > 1 for d in loops) * 1 for loops in own_rows) > 1

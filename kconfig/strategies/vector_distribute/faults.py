"""VectorDistribute configs that IREE builds without a word, and whose code is wrong."""

from collections.abc import Iterator

from kconfig.kernel.nest import Form
from kconfig.schedule.arrays import Ints, any_of, is_zero, negate, product, round_up_to_power_of_two
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.vector_distribute.strategy import Stage, VectorDistribute


def check_partial_sums(stage: Stage, which: str) -> Verdict:
    """Lanes of one reduction loop fetch the subgroups' partial results, one each.

    Where there are too few, IREE reads only the first (`computeLayoutForReductionFromBuffer`).
    """
    summed = stage.summed_loops
    needed: Ints = product(round_up_to_power_of_two(stage.subgroups[loop]) for loop in summed)
    has_enough = any_of(stage.lanes[loop] >= needed for loop in summed)
    return defect_if(
        "too-few-merging-lanes",
        stage.shares_sums_among_subgroups & negate(has_enough),
        count=product(stage.subgroups[loop] for loop in summed),
        which=which,
        needed=needed,
        lanes=lambda: max(stage.lanes[loop] for loop in summed),
    )


def check_result_tile(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    """A result tile whose size is not known gets a buffer, which IREE makes private.

    See `GPUInferMemorySpace.cpp`. Partial reductions are padded to their full tile, and so need
    that buffer at a static edge too.
    """
    kernel, tiling = plan.kernel, plan.tiling
    nest = kernel.root
    if nest.form is not Form.STRUCTURED:
        return
    is_dynamic = any(nest.extents[loop] is None for loop in nest.parallel_loops)
    is_filled = kernel.starts_from_fill and kernel.stores_root
    if len(nest.inputs) in strategy.promoted:
        promoted = list(strategy.promoted)
        is_early = (product(tiling.workers) > 1) | kernel.starts_from_fill
        if not kernel.stores_root:
            yield defect_if("promoted-result-consumer", is_early, promoted=promoted)
        yield defect_if("promoted-dynamic-result", is_dynamic and is_filled, promoted=promoted)
    for loop in nest.parallel_loops:
        yield defect_if(
            "private-result-tile",
            tiling.varies(loop) & (strategy.partial or (is_dynamic and is_filled)),
            loop=loop,
            extent=nest.extents[loop] or "?",
            tile=tiling.stated[loop],
            partial=" under partial_reduction" if strategy.partial else "",
            consequence="IREE gives each thread a private copy of it, and each writes all of "
            "its copy, computed or not, over the result"
            if kernel.stores_root
            else "IREE cannot compile it",
        )


def check_last_step(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    """IREE pads the steps of a partial reduction only for a generic, or attention with a mask."""
    nest, tiling = plan.kernel.root, plan.tiling
    lacks_mask = nest.form is Form.ATTENTION and len(nest.loaded_inputs) <= 3
    if not (strategy.partial and (in_iree(plan.kernel).stays_named or lacks_mask)):
        return
    for loop in nest.reduction_loops:
        extent, step = nest.extents[loop], tiling.stated[loop]
        yield defect_if(
            "unpadded-partial-step",
            not is_zero(step) and (step != 1 if extent is None else extent % step != 0),
            loop=loop,
            extent=extent or "?",
            step=step,
            what="attention without a mask" if lacks_mask else "this named op",
        )


def check_wrapping_bound(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    """IREE finds the largest size of a tile from the promised bound, which it reads as signed."""
    nest, tiling = plan.kernel.root, plan.tiling
    if not in_iree(plan.kernel).has_wrapping_bound:
        return
    for loop in (loop for loop, extent in enumerate(nest.extents) if extent is None):
        if loop in nest.reduction_loops and strategy.partial:
            yield defect_if("signed-bound-step", tiling.tile[loop] > 1, loop=loop)
        elif loop in nest.parallel_loops and nest.form is Form.ATTENTION:
            yield defect_if("signed-bound-tile", tiling.tile[loop] > 1, loop=loop)

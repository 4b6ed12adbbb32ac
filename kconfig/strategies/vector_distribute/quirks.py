"""Kinds of VectorDistribute config that IREE often fails on."""

from collections.abc import Iterator
from itertools import combinations

from kconfig.kernel.accesses import operands_below_a_byte
from kconfig.kernel.nest import Form, Operand
from kconfig.kernel.roles import (
    attention_matmuls,
    first_product,
    is_twin_product,
    matmul_of,
    window_loops,
)
from kconfig.schedule.arrays import Mask, any_of, is_zero, negate, product, total
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling
from kconfig.strategies.vector_distribute.strategy import VectorDistribute, moves_scores


def check_quirks(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    nest, tiling = plan.kernel.root, plan.tiling
    for loop, extent in enumerate(nest.extents):
        if extent is None and is_zero(tiling.stated[loop]):
            yield defect_if("untiled-dynamic-loop", True, loop=loop)
            return
    yield defect_if("twin-products", is_twin_product(nest) and not strategy.keeps_config_when_split)
    windows, is_masked = window_loops(nest), any_of(map(tiling.needs_mask, nest.parallel_loops))
    strided = any(step != 1 for o in nest.inputs for i in o.indices for _, step in i.terms)
    yield defect_if("strided-window", bool(windows) and strided)
    if windows:
        last = nest.inputs[0].indices[-1].plain_loop
        is_batch_last = tiling.intrinsic is not None and last in nest.parallel_loops
        yield defect_if("masked-channels-first", is_masked & (last is None or is_batch_last))
    has_parallel_steps = not all(is_zero(strategy.reduction[d]) for d in nest.parallel_loops)
    yield defect_if("stepped-parallel-loop", has_parallel_steps and not strategy.partial)
    inputs = (operand for op in (nest, *plan.kernel.fused) for operand in op.inputs)
    is_packed = any(operand.element.is_below_a_byte for operand in inputs)
    yield defect_if("promoted-sub-byte", is_packed and bool(tiling.staged))
    if not nest.parallel_loops:
        yield defect_if("single-lane-scalar", product(tiling.workers) == 1)
    if nest.form is Form.STRUCTURED:
        promotes_result = len(nest.inputs) in strategy.promoted
        yield defect_if("masked-promoted-result", is_masked & promotes_result)
        if nest.reduction_loops and not (matmul_of(nest) or tiling.intrinsic):
            yield defect_if("product-like-reduction", _has_rows_on_both_sides(plan))
    yield from _check_masks(plan, strategy)


def _check_masks(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    nest, tiling = plan.kernel.root, plan.tiling
    loops = range(nest.rank)
    masked = [tiling.needs_mask(loop) for loop in loops]
    if nest.form is Form.ATTENTION:  # Even one key at a time needs a mask if their count is open.
        masked = [
            m | (nest.extents[d] is None and d in nest.reduction_loops)
            for d, m in enumerate(masked)
        ]
    for loop in nest.reduction_loops:
        # Partial results are as wide as the stated step, even where the loop is shorter.
        overhangs = strategy.partial & (tiling.stated[loop] > tiling.tile[loop])
        yield defect_if(
            "masked-reduction",
            (masked[loop] | overhangs) & (tiling.tile[loop] > 1) & _cannot_mask(plan, loop),
            loop=loop,
            extent=nest.extents[loop] or "?",
            tile=tiling.stated[loop] if not is_zero(tiling.stated[loop]) else tiling.tile[loop],
            rounded=lambda d=loop: _describe_rounding(tiling, d),
        )
    if tiling.intrinsic and (matmul := first_product(nest)) and matmul.inner_loops:
        m, n, k = matmul.inner_loops
        is_cube = (tiling.tile[m] == tiling.tile[n]) & (tiling.tile[n] == tiling.tile[k])
        yield defect_if("masked-cube", masked[m] & masked[n] & is_cube)
    if plan.target.family.device == "cuda":
        packed = operands_below_a_byte(plan.kernel)
        yield defect_if("masked-sub-byte", any_of(masked[d] for o in packed for d in o.loops))
    yield defect_if("promoted-pages", plan.kernel.has_paged_inputs and bool(tiling.staged))
    first, *others = strategy.stages(nest)
    yield defect_if(
        "unequal-key-steps",
        any_of(first.tile[d] != second.tile[d] for second in others for d in second.summed_loops),
    )
    # Masks of different origins get different layouts, which IREE then cannot reconcile.
    oversized = any_of(tiling.tile[d] > extent for d, extent in enumerate(nest.extents) if extent)
    dynamic_masks = total(masked[loop] for loop in loops if nest.extents[loop] is None)
    reduction_masked = any_of(masked[d] for d in nest.reduction_loops if not nest.extents[d])
    clashes = (dynamic_masks > 1) | reduction_masked
    if nest.form is Form.ATTENTION:
        clashes = _masks_clash(plan, strategy, masked)
    fails = (total(masked) > 1) & (oversized | clashes)
    yield defect_if("several-masks", fails, tile=list(tiling.tile))


def _masks_clash(plan: LaunchPlan, strategy: VectorDistribute, masked: list[Mask]) -> Mask:
    """Queries and a static number of keys may both be masked, with exceptions.

    It fails with equal tiles, and with as many keys in a step as the result's tile has elements.
    Where the scores go through shared memory their mask does too, which builds only for 16-bit
    inputs and rows without padding.
    """
    nest = plan.kernel.root
    scores, values = attention_matmuls(nest)
    tile, loops = plan.tiling.tile, (*scores.m[-1:], *scores.n[-1:])
    others = any_of(mask for loop, mask in enumerate(masked) if loop not in loops)
    is_dynamic = any(nest.extents[loop] is None for loop in scores.n)
    can_move = not strategy.options.pads_rows and values.rhs.element.bits == 16
    is_stuck = moves_scores(*strategy.stages(nest)) & (not can_move)
    is_square = any_of(tile[a] == tile[b] for a, b in combinations(loops, 2))
    if (intrinsic := plan.tiling.intrinsic) and scores.inner_loops:
        m, n, k = (tile[d] // s for d, s in zip(scores.inner_loops, intrinsic.shape, strict=True))
        is_square = is_square | ((m == n) & (n == k))  # As many intrinsics along all three loops.
    is_long = product(tile[d] for d in scores.n) >= product(tile[d] for d in values.m + values.n)
    return others | is_dynamic | is_stuck | is_square | is_long


def _describe_rounding(tiling: Tiling, loop: int) -> str:
    is_rounded = 0 < tiling.stated[loop] < tiling.tile[loop]
    return f", laid out as {tiling.tile[loop]}," if is_rounded else ""


def _cannot_mask(plan: LaunchPlan, loop: int) -> Mask:
    """Whether a mask on this reduction loop is risky even with no other mask."""
    nest, tiling = plan.kernel.root, plan.tiling
    if nest.form is Form.ATTENTION:
        extent = nest.extents[loop]
        # IREE pads a mask operand for partial results only to a dynamic number of keys.
        pads_mask = tiling.keeps_partial_sums and len(nest.loaded_inputs) > 3
        is_too_long = extent is not None and (pads_mask | (tiling.tile[loop] > extent))
        return (loop in nest.inputs[0].loops) | is_too_long
    if tiling.intrinsic:
        others = (d for d in range(nest.rank) if d != loop)
        is_alone = negate(any_of(tiling.needs_mask(d) for d in others))
        extent = nest.extents[loop]
        return negate(is_alone) | (extent is not None and tiling.tile[loop] > extent)
    gathers = any(step.name == "tensor.extract" for step in nest.body.steps)
    return _has_rows_on_both_sides(plan) | gathers


def _has_rows_on_both_sides(plan: LaunchPlan) -> Mask:
    """Whether two inputs each have a wide loop that the other lacks, as in a matrix product."""
    inputs, tile = plan.kernel.root.inputs, plan.tiling.tile

    def has_own_rows(one: Operand, other: Operand) -> Mask:
        return any_of(tile[loop] > 1 for loop in one.loops if loop not in other.loops)

    return any_of(has_own_rows(a, b) & has_own_rows(b, a) for a, b in combinations(inputs, 2))

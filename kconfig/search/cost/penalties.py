"""The traits for which a kernel on intrinsics ranks lower than its estimated time would put it."""

from math import log2, prod

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.roles import Kind, matmul_of
from kconfig.schedule.arrays import Floats, Ints, Mask, any_of, negate, product, total, where
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import intrinsic_spans, region_elements

_UNTIMED = 1.15
"""A config unlike those that were timed must win by about the model's error."""
_LARGEST_MASKED_TILE = 192 * 64
"""In results, among the configs that AMD's tuner kept."""
_POOR_CODE = 1.25
"""Few such kernels were timed, and their assembly is plainly worse."""
_FAULT = 4.0
"""For scratch memory and narrow loads. A tile without must win, even if it rereads its inputs."""
_FULL_REGISTERS = 0.9
"""Of a thread's budget. Past it, tiles spill if two sides are no powers of two, and at the budget
if one is. The measured tiles that are powers of two run fast up to the budget."""
_FULL_IN_ATTENTION, _FULL_IF_MASKED = 0.75, 0.55
"""The same in attention, where AMD's assembly has 1.35 times the count, or with masks 1.7."""
_MOST_LOADS = 24
"""Of a thread in a step. Gathering 64 elements takes 240 registers, and LLVM ten seconds."""
_RESULTS_AT_ONCE, _MASKED_RESULTS_AT_ONCE = 64, 16
"""Of a lane, in a consumer and in a masked store."""
_UNROLLED_MASKED_RESULTS = 32
"""Up to this many, AMD's assembly shows the loop unrolled."""
_UNROLLED_STEPS = 2
"""Of a consumer. With so few plain ops, such as a bias and a truncation, it is always unrolled."""
_UNROLLED_PIECE = 64, 16
"""The rows and columns of a subgroup up to which PTX shows a masked store unrolled."""
_LARGEST_DEFAULT_PIECE = 64 * 32
"""The results of a subgroup in IREE's default for a large matmul on NVIDIA."""


def matrix_penalties(plan: LaunchPlan) -> dict[str, Floats]:
    tiling, use, nest = plan.tiling, plan.register_use, plan.tiling.nest
    spans = intrinsic_spans(tiling.intrinsic, matmul_of(nest), nest.rank)
    masks = [tiling.needs_mask(loop) for loop in range(nest.rank)]
    even = (d for d, extent in enumerate(nest.extents) if extent and extent % spans[d] == 0)
    is_masked, family = any_of(masks), plan.target.family
    is_new = (is_masked | (plan.kernel.kind is Kind.CONVOLUTION)) & (not tiling.loops_over_edges)
    is_large = region_elements(nest.outputs[0], tiling.tile) > _LARGEST_MASKED_TILE
    odd_sides = total(_is_no_power_of_two(size) * 1 for size in tiling.tile)
    may_be_odd = where(use.expected < use.budget, 1, 0)
    is_full = (use.expected > _FULL_REGISTERS * use.budget) & (odd_sides > may_be_odd)
    loads, rereads = total(each.loads for each in plan.copies), _shared_loads(plan)
    return {
        "a pipeline that was not timed on such ops": _UNTIMED**is_new,
        "a large masked tile": _UNTIMED ** (is_masked & is_large & family.has_assembly),
        "an odd count of subgroups": _UNTIMED ** _is_no_power_of_two(plan.threads),
        "needless masks": _POOR_CODE ** total(masks[loop] * 1 for loop in even),
        "many loads a step": _POOR_CODE ** (loads > _MOST_LOADS),
        "no prefetch": _POOR_CODE ** (negate(plan.prefetches) & family.has_prefetching),
        "nearly full registers": _POOR_CODE**is_full,
        "many shared loads": np.where(rereads > 1, 1 + rereads, 1),
        "narrow loads": _FAULT ** total(negate(each.is_wide) * 1 for each in plan.copies),
        "results in scratch memory": _FAULT ** _stores_through_scratch(plan),
    }


def attention_penalties(plan: LaunchPlan) -> dict[str, Floats]:
    tiling, use = plan.tiling, plan.register_use
    is_masked = any_of(map(tiling.needs_mask, tiling.nest.reduction_loops))
    is_full = use.expected / use.budget > np.where(is_masked, _FULL_IF_MASKED, _FULL_IN_ATTENTION)
    return {"nearly full registers": _FAULT ** (is_full & plan.target.family.has_assembly)}


def _is_no_power_of_two(size: Ints) -> Mask:
    return size & (size - 1) > 0


def _shared_loads(plan: LaunchPlan) -> Floats:
    """On NVIDIA, the loads for each intrinsic over those of IREE's default.

    Without `ldmatrix` each word of a fragment is a load, and across K each element. IREE gives a
    subgroup the largest piece that leaves one for each SIMD, with no more columns than rows.
    """
    tiling, target, nest = plan.tiling, plan.target, plan.tiling.nest
    matmul = matmul_of(nest)
    if not (matmul and tiling.intrinsic and tiling.intrinsic.is_mma_sync):
        return 1.0
    simds, sides = target.planned_compute_units * target.simds_per_unit, (matmul.m, matmul.n)
    results = plan.kernel.parts * nest.planned_count(nest.parallel_loops)
    area = max(min(results // simds, _LARGEST_DEFAULT_PIECE), prod(tiling.intrinsic.shape[:2]))
    area = 2 ** round(log2(area))
    most_rows, most_columns = (2 ** int(log2(nest.planned_count(d))) for d in sides)
    their_columns = min(max(2 ** int(log2(area) / 2), area / most_rows), most_columns)
    a, b = (1 if o.loops[-1] in matmul.k else 4 / o.element.bytes for o in (matmul.lhs, matmul.rhs))
    rows, columns = (product(tiling.share[d] for d in loops) for loops in sides)
    ratio: Floats = (a / columns + b / rows) / (a / their_columns + b * their_columns / area)
    return ratio


def _stores_through_scratch(plan: LaunchPlan) -> Mask:
    """TileAndFuse loops over a lane's results where they are many (TileLargeTensors.cpp).

    Unless LLVM unrolls that loop, they must be in memory to be indexed.
    """
    kernel, tiling, result = plan.kernel, plan.tiling, plan.tiling.nest.outputs[0]
    results = region_elements(result, tiling.share) // plan.subgroup_size
    is_masked = any_of(map(tiling.needs_mask, tiling.nest.parallel_loops))
    if plan.target.family.has_assembly:
        most = where(is_masked, _UNROLLED_MASKED_RESULTS, _RESULTS_AT_ONCE)
        loops = (results > most) & _has_long_consumer(kernel)
        loads = is_masked & (results > _RESULTS_AT_ONCE) & (not kernel.starts_from_fill)
        return (loops | loads) & tiling.loops_over_edges
    loops = is_masked & (results > _MASKED_RESULTS_AT_ONCE)
    is_static_matrix = len(result.loops) == 2 and None not in result.shape
    if is_static_matrix and not kernel.has_consumer and kernel.starts_from_fill:
        sides = zip(result.loops, _UNROLLED_PIECE, strict=True)
        loops = loops & any_of(tiling.share[loop] > most for loop, most in sides)
    return (loops | ((results > _RESULTS_AT_ONCE) & kernel.has_consumer)) & tiling.loops_over_edges


def _has_long_consumer(kernel: Kernel) -> bool:
    """It has more than a few plain ops, or loads another tensor as large as the result."""
    result, rank = kernel.root.outputs[0], len(kernel.root.parallel_loops)
    steps = [step.name for op in kernel.fused for step in op.body.steps]
    whole = {o.tensor for op in kernel.fused for o in op.inputs if len(o.shape) >= rank}
    is_plain = all(name.startswith("arith.") and "div" not in name for name in steps)
    is_short = len(steps) <= _UNROLLED_STEPS and is_plain and whole <= {result.tensor}
    return kernel.has_consumer and (in_iree(kernel).adds_initial_value_last or not is_short)

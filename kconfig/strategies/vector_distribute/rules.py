"""The rules of IREE's VectorDistribute."""

from collections.abc import Iterator

from kconfig.kernel.nest import Form, Operand
from kconfig.kernel.roles import can_share_reduction, sums_float_products
from kconfig.schedule import rules
from kconfig.schedule.arrays import (
    Ints,
    Mask,
    Sizes,
    any_of,
    maximum,
    minimum,
    negate,
    product,
    where,
)
from kconfig.schedule.copies import WIDEST_LOAD_BITS
from kconfig.schedule.launch_rules import surplus_threads, whole_subgroups
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import region
from kconfig.strategies.common.intrinsic_rules import check_intrinsic
from kconfig.strategies.common.product_rules import check_result_order
from kconfig.strategies.vector_distribute import faults
from kconfig.strategies.vector_distribute.coverage import check_coverage
from kconfig.strategies.vector_distribute.quirks import check_quirks
from kconfig.strategies.vector_distribute.strategy import Stage, VectorDistribute


def check_vector_distribute(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    nest = plan.kernel.root
    stages = strategy.stages(nest)
    yield whole_subgroups(plan)
    names = (" in qk_attrs", " in pv_attrs") if nest.form is Form.ATTENTION else ("",)
    for stage, name in zip(stages, names, strict=True):
        if stage.distribution.intrinsic:
            yield from check_intrinsic(plan, stage.distribution.intrinsic, stage.matmul, name)
    # What follows from a thread count that is refused anyway would only distract.
    refused = (plan.threads % plan.subgroup_size != 0) | (plan.threads > plan.target.max_threads)
    for stage, name in zip(stages, names, strict=True):
        for verdict in check_coverage(plan, stage, name):
            refused = refused | verdict.broken
            yield verdict
    yield from _check_row_passes(plan, strategy)
    yield from _check_reduction(plan, strategy, stages)
    for stage, name in zip(stages, names, strict=True):
        if stage.distribution.lanes:
            yield faults.check_partial_sums(stage, name)
    if stages[-1].distribution.lanes and (nest.form is Form.ATTENTION or sums_float_products(nest)):
        loops = stages[-1].operands[-1].loops
        if nest.form is Form.ATTENTION and strategy.partial:  # Its partial results come first.
            loops = (*stages[-1].summed_loops, *loops)
        yield check_result_order(plan.kernel, plan.tiling, loops, plan.tiling.share)
    yield from faults.check_result_tile(plan, strategy)
    yield from faults.check_last_step(plan, strategy)
    yield from faults.check_wrapping_bound(plan, strategy)
    yield from _check_long_steps(plan, strategy)
    # Where a producer makes an input, it is the producer's loads that are dealt to the threads.
    copies = [
        (f"input {position}", source, region(source, tile))
        for position, operand, tile in strategy.copies(nest)
        for source in plan.kernel.sources_of(operand)
    ]
    if len(nest.inputs) in strategy.promoted and nest.form is Form.STRUCTURED:
        copies.append(("the result", nest.outputs[0], region(nest.outputs[0], stages[0].tile)))
    for name, operand, shape in copies:
        yield defect_if(
            "uneven-shared-copy",
            negate(refused | _copy_distributes(operand, shape, plan.threads)),
            shape=lambda shape=shape: "x".join(map(str, shape)),
            name=name,
            threads=plan.threads,
        )
    yield from check_quirks(plan, strategy)
    subgroups: Ints = 1
    for stage in stages:
        subgroups = maximum(subgroups, product(stage.subgroups))
    yield surplus_threads(plan, subgroups * plan.subgroup_size)


def _check_long_steps(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    """IREE pads a producer's result to the step, in each thread's private memory."""
    kernel, nest = plan.kernel, plan.kernel.root
    made = {output.tensor for op in kernel.fused if not op.is_fill for output in op.outputs}
    has_producer = any(operand.tensor in made for operand in nest.inputs)
    for loop in nest.reduction_loops:
        if strategy.partial and has_producer and (extent := nest.extents[loop]):
            yield rules.REGISTER_SPILL.broken_if(
                plan.tiling.stated[loop] > extent,
                "partial_reduction has a step of {step} on loop {loop}, which has only {extent} "
                "elements: with a fused producer IREE keeps the row in scratch memory",
                step=plan.tiling.stated[loop],
                loop=loop,
                extent=extent,
            )


def _check_row_passes(plan: LaunchPlan, strategy: VectorDistribute) -> Iterator[Verdict]:
    kernel, tiling = plan.kernel, plan.tiling
    for position, (op, stage) in zip(
        kernel.row_passes, strategy.row_pass_stages(kernel), strict=True
    ):
        loops = kernel.fused_loops[position]
        what = "another reduction" if op.reduction_loops else "a consumer of whole rows"
        yield defect_if("row-pass-without-config", stage is None, what=what)
        if stage:
            yield from check_coverage(plan, stage, f" in {what}")
            yield faults.check_partial_sums(stage, f" in {what}")
            pairs = [(own, loop) for own, loop in enumerate(loops) if loop is not None]
            differs = any_of(
                (stage.vector[own] != tiling.vector[loop])
                | (stage.subgroups[own] * stage.lanes[own] != tiling.workers[loop])
                for own, loop in pairs
            )
            yield defect_if("row-pass-layout", differs, what=what)


def _check_reduction(
    plan: LaunchPlan, strategy: VectorDistribute, stages: tuple[Stage, ...]
) -> Iterator[Verdict]:
    nest, tiling = plan.kernel.root, plan.tiling
    yield defect_if(
        "partial-intrinsic",
        strategy.partial and bool(tiling.intrinsic) and nest.form is Form.STRUCTURED,
    )
    ops = nest, *(plan.kernel.fused[position] for position in plan.kernel.row_passes)
    reductions = (op for op in ops if op.reduction_loops)
    is_plain = all(can_share_reduction(op) and op.accumulator.bits > 1 for op in reductions)
    yield defect_if("custom-combiner", not is_plain)
    head = stages[0].summed_loops if nest.form is Form.ATTENTION else []
    for loop in head:
        yield rules.SHARED_REDUCTION.broken_if(
            (tiling.stated[loop] > 0) & (tiling.stated[loop] < (nest.extents[loop] or 0)),
            "loop {loop}, the head, is cut into steps, but IREE never adds up their scores: the "
            "softmax is taken of partial scores",
            loop=loop,
        )
    for stage in stages:
        summed = stage.summed_loops
        yield rules.SHARED_REDUCTION.broken_if(
            bool(stage.distribution.intrinsic) & stage.shares_sums_among_subgroups,
            "subgroup_basis shares a reduction loop among subgroups, but IREE never adds up the "
            "partial results of intrinsics: each result lacks part of its sum",
        )
        yield rules.SUBGROUP_SIZE.broken_if(
            (not plan.target.subgroup_operations) & any_of(stage.lanes[d] > 1 for d in summed),
            "lanes share a reduction, but the device has no subgroup operations to add them up",
        )
    yield defect_if(
        "partial-parallel-loop",
        strategy.partial and any_of(strategy.reduction[d] != 0 for d in nest.parallel_loops),
        tiles=list(strategy.reduction),
        loops=list(nest.reduction_loops),
    )


def _copy_distributes(operand: Operand, shape: Sizes, threads: Ints) -> Mask:
    """IREE deals threads from the innermost dimension outwards, and needs even shares."""
    row, elements = shape[-1], product(shape)
    widest = max(WIDEST_LOAD_BITS // operand.element.bits, 1)
    even = maximum(minimum(widest, elements // threads), 1)
    fits = (row % even == 0) | (even % row == 0)
    # Of a tile that the threads do not divide, each takes the widest power of two that fits.
    uneven = where(row < widest, row, minimum(row & -row, widest))
    vector = where(elements % threads == 0, where(fits, minimum(row, even), 1), uneven)
    distributes: Mask = True
    left = threads
    for size in (row // vector, *reversed(shape[:-1])):
        distributes = distributes & ((left % size == 0) | (size % left == 0))
        left = maximum(left // size, 1)
    return distributes

"""TileAndFuse configs whose code from IREE 3.14 is wrong, never ends, or is not built at all.

Each was found by executing what IREE built, and is tested in that way.
"""

from collections.abc import Iterator

from kconfig.kernel.accesses import accesses
from kconfig.kernel.nest import Index
from kconfig.kernel.roles import ignores_zeros_on, matmul_of, sums_float_products, window_loops
from kconfig.schedule import rules
from kconfig.schedule.arrays import (
    Ints,
    Mask,
    Sizes,
    any_of,
    is_zero,
    minimum,
    negate,
    product,
    round_up,
    where,
)
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling
from kconfig.strategies.common.product_rules import check_result_order
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse

_ANY_SIZE = 2**53 - 1
"""What IREE assumes of a size without a promise."""
_MOST_TERMS_THAT_END = 2**32
"""At a term a nanosecond, one workgroup then takes seconds."""
_FILL_BITS = 128
"""What each thread writes of a fill that IREE lays out by itself (DerivedConfigUtils.cpp)."""
_LARGEST_VECTOR = 64
"""Elements of a piece beyond which IREE loops over its rows (TileLargeTensors.cpp)."""


def check_padded_terms(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    """IREE pads each loop to a static size, and with zeros (`GPUPadOperands.cpp`)."""
    nest = plan.tiling.nest
    for loop in nest.reduction_loops if strategy.padding else ():
        extent = nest.extents[loop]
        most = plan.kernel.most_terms or _ANY_SIZE
        ends = most <= _MOST_TERMS_THAT_END
        yield (rules.EXTRA_TRIPS if ends else rules.ENDLESS_LOOP).broken_if(
            extent is None,
            "reduction loop {loop} is dynamic, and `padding` makes IREE 3.14 run it to its largest "
            "possible size, {most}: {consequence}",
            loop=loop,
            most=most if most < _ANY_SIZE else "2^53",
            consequence="shorter ones take as long" if ends else "the kernel never ends",
        )
        if not ignores_zeros_on(nest, loop):
            yield rules.PADDED_TERMS.broken_if(
                extent % strategy.padding[loop] != 0 if extent else ends,
                "`padding` lengthens reduction loop {loop} from {extent} to {padded} with zeros, "
                "which this op does not ignore: they change its result",
                loop=loop,
                extent=extent or "?",
                padded=round_up(extent or most, strategy.padding[loop]),
            )


def check_padded_inputs(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling, nest = plan.tiling, plan.tiling.nest
    windows = window_loops(nest)
    # Pooling with several rows of its window in a step is not vectorised, and needs no buffer.
    is_pooling = len(windows) == 2 and windows == nest.reduction_loops
    is_scalar = is_pooling and plan.kernel.starts_from_zero and tiling.tile[windows[0]] > 1
    for position in nest.loaded_inputs if strategy.padding and not strategy.intrinsic else ():
        operand = nest.inputs[position]
        loops = [loop for loop in operand.loops if loop in nest.parallel_loops]
        # IREE finds no static size for an image whose rows vary, and leaves it as it is.
        rows = (loop for loop in loops if Index.of(loop) not in operand.indices)
        yield rules.PRIVATE_INPUT.broken_if(
            any_of(tiling.is_ragged(d) & (strategy.padding[d] > 1) for d in loops)
            & negate(is_scalar | any_of(tiling.varies(loop) for loop in rows))
            & (position not in tiling.staged),
            "input {position} is padded but not promoted, so IREE 3.14 pads it in a private buffer "
            "of which each thread fills only a part: the rest is read as junk",
            position=position,
        )
    dynamic = [loop for loop in nest.parallel_loops if nest.extents[loop] is None]
    yield rules.PADDED_IMAGE.broken_if(
        strategy.implicit_gemm and bool(strategy.padding and dynamic),
        "loop {loop} of the convolution is dynamic, and IREE 3.14 cannot compile `padding` on such "
        "an implicit GEMM",
        loop=lambda: dynamic[0],
    )


def check_patch_order(plan: LaunchPlan) -> Verdict:
    """Over several loops, IREE gathers patches by channel and then by the window's dimensions."""
    nest, windows = plan.kernel.root, window_loops(plan.kernel.root)
    image, weights = ([d for d in each.loops if d in nest.reduction_loops] for each in nest.inputs)
    gathered = sorted(image, key=windows.__contains__)
    return rules.PATCH_ORDER.broken_if(
        len(plan.tiling.nest.reduction_loops) > 1 and weights != gathered,
        "the filter has the reduction loops in the order {weights}, but IREE 3.14 gathers the "
        "patches of this implicit GEMM in the order {gathered}: weights meet the wrong pixels",
        weights=weights,
        gathered=gathered,
    )


def check_padded_result(plan: LaunchPlan, strategy: TileAndFuse) -> Verdict:
    """An intrinsic's padded result is built up in registers only where it starts from zero."""
    kernel, tiling = strategy.rewritten(plan.kernel), plan.tiling
    assert strategy.intrinsic
    is_copied = strategy.promotes_result(plan.tiling.nest) or (
        strategy.intrinsic.is_mma_sync and not kernel.starts_from_fill
    )
    is_in_place = kernel.stores_root and not (kernel.starts_from_zero or is_copied)
    is_made_apart = kernel.starts_from_producer or (
        kernel.starts_from_fill and not kernel.starts_from_zero
    )
    return rules.FRAGILE_CONFIG.broken_if(
        _is_result_padded(tiling, strategy) & (is_in_place or is_made_apart),
        "the result is padded and starts from {start}: IREE 3.14 often fails on that{remedy}",
        start="a fill that is not 0" if kernel.starts_from_fill else "data",
        remedy=" without convert_acc_gemm"
        * (not (kernel.starts_from_fill or kernel.starts_from_producer)),
    )


def check_transposed_store(plan: LaunchPlan, strategy: TileAndFuse) -> Verdict:
    kernel, matmul = plan.kernel, matmul_of(plan.kernel.root)
    inner = (matmul and matmul.inner_loops) or ()
    stored = (each.operand.loops for each in accesses(kernel) if each.is_store)
    rows = {loops[-1] for loops in stored if loops} - set(kernel.root.outputs[0].loops[-1:])
    return rules.FRAGILE_CONFIG.broken_if(
        _is_result_padded(plan.tiling, strategy) & bool(rows - set(inner)),
        "a consumer stores the padded result along a loop that is not the intrinsic's: IREE 3.14 "
        "often fails on that",
    )


def check_promoted_result(plan: LaunchPlan, strategy: TileAndFuse) -> Verdict:
    kernel = strategy.rewritten(plan.kernel)
    is_promoted = strategy.promotes_result(plan.tiling.nest)
    return rules.PROMOTED_RESULT.broken_if(
        negate(_is_result_padded(plan.tiling, strategy))
        & (is_promoted and kernel.stores_root and not kernel.starts_from_fill),
        "promote_operands {promoted} stages a result that starts from data: IREE 3.14 lets "
        "threads race on it in shared memory; add convert_acc_gemm",
        promoted=list(strategy.promoted),
    )


def check_unfused_copy(plan: LaunchPlan, strategy: TileAndFuse) -> Verdict:
    """An intrinsic's copy of the initial value stays in registers only if all loops are fused."""
    kernel, tiling = strategy.rewritten(plan.kernel), plan.tiling
    nest, is_padded = tiling.nest, bool(strategy.padding)
    has_other_threads = (strategy.threads_needed(plan) != plan.threads) & bool(tiling.staged)
    is_built_apart = any_of(
        bool(tiling.image and tiling.image.tensor == operand.tensor)
        | (any_of(tiling.is_ragged(loop) for loop in operand.loops) & is_padded)
        for position, operand in enumerate(nest.inputs)
        if position not in tiling.staged
    )
    return rules.SHARED_ACCUMULATOR.broken_if(
        (has_other_threads | is_built_apart)
        & any_of(tiling.trips(loop) > 1 for loop in nest.reduction_loops)
        & (not (kernel.starts_from_fill or kernel.stores_root)),
        "the op accumulates onto data for a consumer, and {cause}, so the copy of that data needs "
        "a buffer: IREE 3.14 does not let the threads share it",
        cause=lambda: (
            "a padded or gathered input is not promoted"
            if is_built_apart
            else "the workgroup has not one subgroup for each piece"
        ),
    )


def check_pieces(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling = plan.tiling
    spans = strategy.spans(tiling.nest)
    for loop in tiling.nest.reduction_loops:
        piece = strategy.piece[loop]
        yield rules.SHARED_REDUCTION.broken_if(
            not is_zero(piece) and piece * spans[loop] < tiling.tile[loop],
            "`{key}` cuts reduction loop {loop} into pieces, but IREE never adds up their "
            "results: they overwrite each other",
            key="subgroup" if strategy.intrinsic else "thread",
            loop=loop,
        )


def check_accumulator(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    """Without an intrinsic, each thread builds up its own piece of the result."""
    kernel, tiling = strategy.rewritten(plan.kernel), plan.tiling
    if sums_float_products(tiling.nest):
        loops, widths = tiling.nest.outputs[0].loops, _vector_widths(tiling, strategy)
        yield check_result_order(kernel, tiling, loops, widths, _LARGEST_VECTOR)
    if kernel.starts_from_fill and kernel.stores_root and not tiling.staged:
        for loop in tiling.nest.parallel_loops if tiling.nest.reduction_loops else ():
            step = strategy.reduction[loop]
            yield rules.FILL_RACE.broken_if(
                (step > 0) & (step < tiling.tile[loop]),
                "`reduction` cuts parallel loop {loop} into steps of {step}, so IREE 3.14 fills "
                "the whole tile apart from them, and no barrier follows: a late fill wipes out "
                "sums",
                loop=loop,
                step=step,
            )
        yield rules.FILL_RACE.broken_if(
            _count_of_pieces_varies(tiling)
            & negate(_is_laid_out_as_a_fill(tiling))
            & _is_open_ended(tiling),
            "the reduction is dynamic and tiles of {tile} do not divide the result, so IREE 3.14 "
            "builds it up in global memory; the fill there is laid out unlike `thread` {piece}, "
            "and no barrier follows it: a late fill wipes out sums",
            tile=list(strategy.workgroup),
            piece=list(strategy.piece),
        )
    if tiling.nest.reduction_loops and not (kernel.starts_from_fill or kernel.stores_root):
        yield from _check_copy_of_initial_value(plan, strategy.promotes_result(plan.tiling.nest))


def _vector_widths(tiling: Tiling, strategy: TileAndFuse) -> Sizes:
    """IREE goes through a piece one element at a time along a loop where its size may vary."""

    def width(loop: int) -> Ints:
        piece, step = tiling.vector[loop], strategy.reduction[loop]
        varies = (tiling.varies(loop) & (not strategy.padding)) | (tiling.tile[loop] % piece != 0)
        return where(varies, 1, piece if is_zero(step) else minimum(piece, step))

    return tuple(map(width, range(tiling.nest.rank)))


def _check_copy_of_initial_value(plan: LaunchPlan, promotes_result: bool) -> Iterator[Verdict]:
    """A copy that does not stay in registers gets one buffer for the whole workgroup."""
    tiling, nest = plan.tiling, plan.tiling.nest
    start = "the op accumulates onto data for a consumer"
    sizes = tiling.tile if tiling.staged or window_loops(nest) else tiling.vector
    is_unbounded = any_of(sizes[d] > 1 for d in nest.parallel_loops if nest.extents[d] is None)
    yield rules.TILE_DISTRIBUTION.broken_if(
        is_unbounded, start + ", in a part of dynamic size: IREE 3.14 cannot compile that"
    )
    is_cut = any_of(
        negate(tiling.varies(d)) & (tiling.tile[d] % tiling.vector[d] != 0)
        for d in nest.parallel_loops
    )
    is_cut = is_cut | (_count_of_pieces_varies(tiling) & (not _is_open_ended(tiling)))
    yield rules.FRAGILE_CONFIG.broken_if(
        is_cut & (bool(window_loops(nest)) and None in nest.extents),
        start + ", and a piece of its dynamic image may be cut: IREE 3.14 often fails on that",
    )
    has_steps = any_of(tiling.trips(d) > 1 for d in nest.reduction_loops)
    is_scalar = _is_left_scalar(tiling)
    needs_buffer = (is_cut & (has_steps | promotes_result) & (not tiling.staged)) | is_scalar
    is_alone = (product(tiling.workers) == 1) & negate(_count_of_pieces_varies(tiling))
    yield rules.SHARED_ACCUMULATOR.broken_if(
        needs_buffer & negate(is_unbounded | is_alone),
        start + ", and {cause}, so each thread's copy of its piece needs a buffer: IREE 3.14 "
        "gives all threads the same one",
        cause=lambda: (
            "its window is not vectorised" if is_scalar else "a piece may be cut short at an edge"
        ),
    )
    yield rules.TILE_DISTRIBUTION.broken_if(
        is_scalar & is_alone & (plan.target.family.vendor != "amd" or None in nest.extents),
        start + ", and its window is not vectorised: IREE 3.14 compiles that only for AMD, and "
        "with static sizes",
    )


def _is_left_scalar(tiling: Tiling) -> Mask:
    """IREE is sure to vectorise only pooling and depthwise windows in 1-D or 2-D, channels last."""
    nest, windows = tiling.nest, window_loops(tiling.nest)
    if not windows:
        return False
    image, result = nest.inputs[0].indices, nest.outputs[0].indices
    has_usual_layout = (image[0], image[-1]) == (result[0], result[-1]) and len(image) == len(
        result
    )
    if not has_usual_layout or len(image) != len(windows) + 2 or len(windows) > 2:
        return True
    # One window loop has a vectoriser of its own, and two must be tiled down to it along H.
    spans = (tiling.tile[d] if d in windows else tiling.vector[d] for d in image[1].loops)
    is_tall = any_of(span > 1 for span in spans) & (len(windows) > 1)
    return is_tall | any_of(map(tiling.varies, windows)) | (windows != nest.reduction_loops)


def _is_result_padded(tiling: Tiling, strategy: TileAndFuse) -> Mask:
    loops = tiling.nest.parallel_loops if strategy.padding else ()
    return any_of(tiling.needs_mask(loop) for loop in loops)


def _is_open_ended(tiling: Tiling) -> bool:
    nest = tiling.nest
    return any(
        nest.extents[d] is None and not is_zero(tiling.stated[d]) for d in nest.reduction_loops
    )


def _count_of_pieces_varies(tiling: Tiling) -> Mask:
    return any_of(tiling.varies(d) & (tiling.vector[d] > 1) for d in tiling.nest.parallel_loops)


def _is_laid_out_as_a_fill(tiling: Tiling) -> Mask:
    result = tiling.nest.outputs[0]
    widths = dict.fromkeys(result.loops[-1:], _FILL_BITS // result.element.bits)
    differs = any_of(tiling.vector[loop] != widths.get(loop, 1) for loop in result.loops)
    return negate(differs) & (result.loops == tiling.nest.parallel_loops)

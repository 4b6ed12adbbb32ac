"""TileAndFuse configs whose code from IREE is wrong, never ends, or is not built at all."""

from collections.abc import Iterator

from kconfig.kernel.accesses import accesses
from kconfig.kernel.kernel import Kernel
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
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling
from kconfig.strategies.common.product_rules import check_result_order
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.intrinsics import Intrinsic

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
    nest, most = plan.tiling.nest, plan.kernel.most_terms or _ANY_SIZE
    ends, shown = most <= _MOST_TERMS_THAT_END, most if most < _ANY_SIZE else "2^53"
    for loop in nest.reduction_loops:
        extent = nest.extents[loop]
        yield defect_if("endless-padding", extent is None and not ends, loop=loop, most=shown)
        yield rules.EXTRA_TRIPS.broken_if(
            extent is None and ends,
            "reduction loop {loop} is dynamic, and `padding` makes IREE run it to its largest "
            "possible size, {most}: shorter ones take as long",
            loop=loop,
            most=most,
        )
        if not ignores_zeros_on(nest, loop):
            yield defect_if(
                "zero-padded-terms",
                extent % strategy.padding[loop] != 0 if extent else ends,
                loop=loop,
                extent=extent or "?",
                padded=round_up(extent or most, strategy.padding[loop]),
            )


def check_padded_inputs(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling, nest = plan.tiling, plan.tiling.nest
    if dynamic := [loop for loop in nest.parallel_loops if nest.extents[loop] is None]:
        yield defect_if("padded-dynamic-image", strategy.implicit_gemm, loop=dynamic[0])
    windows = window_loops(nest)
    for loop in windows:
        yield defect_if("ragged-window-step", tiling.needs_mask(loop), loop=loop)
    if strategy.intrinsic:
        return
    # Pooling with several rows of its window in a step is not vectorised, and needs no buffer.
    is_pooling = len(windows) == 2 and windows == nest.reduction_loops
    is_scalar = is_pooling and in_iree(plan.kernel).starts_from_zero and tiling.tile[windows[0]] > 1
    for position in sorted(set(nest.loaded_inputs) - set(tiling.staged)):
        operand = nest.inputs[position]
        loops = [loop for loop in operand.loops if loop in nest.parallel_loops]
        is_padded = any_of(tiling.is_ragged(d) & (strategy.padding[d] > 1) for d in loops)
        # IREE finds no static size for an image whose rows vary, and leaves it as it is.
        rows = (loop for loop in loops if Index.of(loop) not in operand.indices)
        is_spared = is_scalar | any_of(map(tiling.varies, rows))
        yield defect_if("private-padded-input", is_padded & negate(is_spared), position=position)


def check_patch_order(plan: LaunchPlan) -> Verdict:
    """Over several loops, IREE gathers patches by channel and then by the window's dimensions."""
    nest, windows = plan.kernel.root, window_loops(plan.kernel.root)
    image, weights = ([d for d in each.loops if d in nest.reduction_loops] for each in nest.inputs)
    gathered = sorted(image, key=windows.__contains__)
    differs = len(plan.tiling.nest.reduction_loops) > 1 and weights != gathered
    return defect_if("gathered-patch-order", differs, weights=weights, gathered=gathered)


def check_intrinsic_result(
    plan: LaunchPlan, strategy: TileAndFuse, intrinsic: Intrinsic
) -> Iterator[Verdict]:
    """A padded result is built up in registers only where it starts from zero."""
    kernel, tiling = strategy.rewritten(plan.kernel), plan.tiling
    is_filled, is_promoted = kernel.starts_from_fill, strategy.promotes_result(tiling.nest)
    is_padded = any_of(map(tiling.needs_mask, tiling.nest.parallel_loops)) & bool(strategy.padding)
    is_copied = is_promoted or (intrinsic.is_mma_sync and not is_filled)
    is_in_place = kernel.stores_root and not (kernel.starts_from_zero or is_copied)
    is_made_apart = kernel.starts_from_producer or (is_filled and not kernel.starts_from_zero)
    yield defect_if(
        "padded-accumulator",
        is_padded & (is_in_place or is_made_apart),
        start="a fill that is not 0" if is_filled else "data",
        remedy="" if is_filled or kernel.starts_from_producer else " without convert_acc_gemm",
    )
    yield defect_if("padded-transposed-store", is_padded & _stores_along_outer_loop(kernel))
    races = negate(is_padded) & (is_promoted and kernel.stores_root and not is_filled)
    yield defect_if("promoted-accumulator", races, promoted=list(strategy.promoted))
    if not (is_filled or kernel.stores_root):
        yield _check_unfused_copy(plan, strategy)


def _stores_along_outer_loop(kernel: Kernel) -> bool:
    matmul = matmul_of(kernel.root)
    inner = (matmul and matmul.inner_loops) or ()
    stored = (each.operand.loops for each in accesses(kernel) if each.is_store)
    rows = {loops[-1] for loops in stored if loops} - set(kernel.root.outputs[0].loops[-1:])
    return not rows <= set(inner)


def _check_unfused_copy(plan: LaunchPlan, strategy: TileAndFuse) -> Verdict:
    """An intrinsic's copy of the initial value stays in registers only if all loops are fused."""
    tiling, nest, is_padded = plan.tiling, plan.tiling.nest, bool(strategy.padding)
    has_other_threads = (strategy.threads_needed(plan) != plan.threads) & bool(tiling.staged)
    is_built_apart = any_of(
        bool(tiling.image and tiling.image.tensor == operand.tensor)
        | (any_of(tiling.is_ragged(loop) for loop in operand.loops) & is_padded)
        for position, operand in enumerate(nest.inputs)
        if position not in tiling.staged
    )
    return defect_if(
        "unfused-accumulator-copy",
        (has_other_threads | is_built_apart) & tiling.has_steps,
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
    if not tiling.nest.reduction_loops:
        return
    if kernel.starts_from_fill and kernel.stores_root and not tiling.staged:
        for loop in tiling.nest.parallel_loops:
            step = strategy.reduction[loop]
            is_stepped = (step > 0) & (step < tiling.tile[loop])
            yield defect_if("stepped-fill", is_stepped, loop=loop, step=step)
        is_in_memory = _count_of_pieces_varies(tiling) & tiling.has_dynamic_steps
        yield defect_if(
            "dynamic-fill-layout",
            is_in_memory & negate(_is_laid_out_as_a_fill(tiling)),
            tile=list(strategy.workgroup),
            piece=list(strategy.piece),
        )
    if not (kernel.starts_from_fill or kernel.stores_root):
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
    sizes = tiling.tile if tiling.staged or window_loops(nest) else tiling.vector
    is_unbounded = any_of(sizes[d] > 1 for d in nest.parallel_loops if nest.extents[d] is None)
    yield defect_if("dynamic-accumulator-copy", is_unbounded)
    is_cut = any_of(
        negate(tiling.varies(d)) & (tiling.tile[d] % tiling.vector[d] != 0)
        for d in nest.parallel_loops
    )
    is_cut = is_cut | (_count_of_pieces_varies(tiling) & (not tiling.has_dynamic_steps))
    yield defect_if("cut-image-piece", is_cut & (bool(window_loops(nest)) and None in nest.extents))
    is_scalar = _is_left_scalar(tiling)
    needs_buffer = (is_cut & (tiling.has_steps | promotes_result) & (not tiling.staged)) | is_scalar
    is_alone = (product(tiling.workers) == 1) & negate(_count_of_pieces_varies(tiling))
    yield defect_if(
        "shared-accumulator-copy",
        needs_buffer & negate(is_unbounded | is_alone),
        cause=lambda: (
            "its window is not vectorised" if is_scalar else "a piece may be cut short at an edge"
        ),
    )
    yield defect_if(
        "scalar-window-copy",
        is_scalar & is_alone & (plan.target.family.vendor != "amd" or None in nest.extents),
    )


def _is_left_scalar(tiling: Tiling) -> Mask:
    """IREE is sure to vectorise only pooling and depthwise windows in 1-D or 2-D, channels last."""
    nest, windows = tiling.nest, window_loops(tiling.nest)
    if not windows:
        return False
    image, result = nest.inputs[0].indices, nest.outputs[0].indices
    has_usual_ends = (image[0], image[-1]) == (result[0], result[-1])
    if not (has_usual_ends and len(image) == len(result) == len(windows) + 2 <= 4):
        return True
    # One window loop has a vectoriser of its own, and two must be tiled down to it along H.
    spans = (tiling.tile[d] if d in windows else tiling.vector[d] for d in image[1].loops)
    is_tall = any_of(span > 1 for span in spans) & (len(windows) > 1)
    return is_tall | any_of(map(tiling.varies, windows)) | (windows != nest.reduction_loops)


def _count_of_pieces_varies(tiling: Tiling) -> Mask:
    return any_of(tiling.varies(d) & (tiling.vector[d] > 1) for d in tiling.nest.parallel_loops)


def _is_laid_out_as_a_fill(tiling: Tiling) -> Mask:
    result = tiling.nest.outputs[0]
    widths = dict.fromkeys(result.loops[-1:], _FILL_BITS // result.element.bits)
    differs = any_of(tiling.vector[loop] != widths.get(loop, 1) for loop in result.loops)
    return negate(differs) & (result.loops == tiling.nest.parallel_loops)

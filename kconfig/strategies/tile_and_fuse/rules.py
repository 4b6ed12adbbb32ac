"""The rules of IREE's TileAndFuse."""

from collections.abc import Iterator

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import matmul_of, window_loops
from kconfig.schedule import rules
from kconfig.schedule.arrays import any_of, is_zero, negate
from kconfig.schedule.launch_rules import surplus_threads, whole_subgroups
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.common.intrinsic_rules import check_intrinsic
from kconfig.strategies.common.product_rules import check_widened_loads
from kconfig.strategies.tile_and_fuse.faults import (
    check_accumulator,
    check_padded_inputs,
    check_padded_result,
    check_padded_terms,
    check_patch_order,
    check_pieces,
    check_promoted_result,
    check_transposed_store,
    check_unfused_copy,
)
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse

_FRAGILE = rules.FRAGILE_CONFIG


def check_tile_and_fuse(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    nest = strategy.loops(plan.kernel)
    if strategy.intrinsic:
        yield whole_subgroups(plan)
        # With a dynamic size IREE makes no implicit GEMM, and packs the convolution as it is.
        packed = plan.kernel.root if None in nest.extents else nest
        yield from check_intrinsic(plan, strategy.intrinsic, matmul_of(packed))
        yield from _check_intrinsic_tiles(plan, strategy)
        yield from _check_intrinsic_quirks(plan, strategy)
        yield check_padded_result(plan, strategy)
        yield check_transposed_store(plan, strategy)
        yield check_promoted_result(plan, strategy)
        yield check_unfused_copy(plan, strategy)
    else:
        yield from check_accumulator(plan, strategy)
        yield from check_widened_loads(plan)
    if strategy.implicit_gemm:
        yield check_patch_order(plan)
    yield from check_pieces(plan, strategy)
    yield from check_padded_terms(plan, strategy)
    yield from check_padded_inputs(plan, strategy)
    if strategy.options.swizzled:
        plain, padded = strategy.shared_bytes(plan)
        yield rules.SWIZZLE_PADDING.broken_if(
            (plain < padded) & negate(plan.loses_padding),
            "IREE 3.14 cannot compile a swizzle on a buffer whose rows it pads: set "
            "no_reduce_shared_memory_bank_conflicts = true in gpu_pipeline_options",
        )
    needed = strategy.threads_needed(plan)
    yield surplus_threads(plan, needed)
    yield rules.EXTRA_TRIPS.broken_if(
        plan.threads < needed,
        "workgroup_size {size} has {threads} threads, but the tile has work for {needed}: they "
        "make extra trips, and results may leave the registers",
        size=list(plan.schedule.workgroup_size),
        threads=plan.threads,
        needed=needed,
    )
    yield _FRAGILE.broken_if(
        nest.form is not Form.STRUCTURED, "TileAndFuse in IREE 3.14 is not made for this op"
    )
    yield _FRAGILE.broken_if(
        all(is_zero(strategy.piece[loop]) for loop in nest.parallel_loops),
        "no loop is shared out among threads: IREE 3.14 often fails to compile that",
    )
    for loop in window_loops(nest):
        yield _FRAGILE.broken_if(
            plan.tiling.needs_mask(loop),
            "the steps on loop {loop} do not divide the window: IREE 3.14 often fails on that",
            loop=loop,
        )
    for loop, extent in enumerate(nest.extents):
        yield _FRAGILE.broken_if(
            extent is None and is_zero(plan.tiling.stated[loop]) and bool(strategy.promoted),
            "loop {loop} is dynamic and not tiled, so the shared buffers have no size",
            loop=loop,
        )


def _check_intrinsic_tiles(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling, nest = plan.tiling, plan.tiling.nest
    spans = strategy.spans(nest)
    for loop in nest.parallel_loops:
        yield rules.TILE_DISTRIBUTION.broken_if(
            (tiling.tile[loop] % spans[loop] != 0) | (tiling.tile[loop] % tiling.vector[loop] != 0),
            "loop {loop} has a tile of {tile}, which is no multiple of a subgroup's {piece}: it "
            "cannot be compiled",
            loop=loop,
            tile=tiling.tile[loop],
            piece=(strategy.piece[loop] + is_zero(strategy.piece[loop])) * spans[loop],
        )
    for loop, extent in enumerate(nest.extents):
        ragged = tiling.needs_mask(loop)
        if strategy.padding:
            yield _FRAGILE.broken_if(
                ragged & (strategy.padding[loop] != tiling.stated[loop]),
                "loop {loop} is padded to multiples of {padding}, not of its tile of {tile}: IREE "
                "3.14 often fails on that",
                loop=loop,
                padding=strategy.padding[loop],
                tile=tiling.stated[loop],
            )
            continue
        # A dynamic size may be a multiple of the tile, and an odd K is sometimes peeled.
        certain = extent and (loop in nest.parallel_loops or extent % spans[loop] == 0)
        yield (rules.TILE_DISTRIBUTION if certain else _FRAGILE).broken_if(
            ragged,
            "loop {loop} has {extent} elements, a tile of {tile} and no `padding`: {consequence}",
            loop=loop,
            extent=extent or "?",
            tile=tiling.tile[loop],
            consequence="it cannot be compiled" if certain else "IREE 3.14 often fails on that",
        )
    yield rules.MASKED_TILE.broken_if(
        any_of(
            strategy.piece[d] * spans[d] > tiling.stated[d]
            for d in nest.parallel_loops
            if not is_zero(tiling.stated[d])
        ),
        "subgroup {pieces} asks for more than the workgroup's tile {tile}, and is cut down to it",
        pieces=list(strategy.piece),
        tile=list(strategy.workgroup),
    )


def _check_intrinsic_quirks(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    nest = plan.tiling.nest
    assert strategy.intrinsic
    yield _FRAGILE.broken_if(
        strategy.cuts_reduction(nest),
        "subgroup {pieces} tiles a reduction loop, which moves the accumulator to shared memory",
        pieces=list(strategy.piece),
    )
    yield _FRAGILE.broken_if(
        strategy.reads_initial_value(plan.kernel) and strategy.intrinsic.is_mma_sync,
        "the op accumulates onto data, which IREE 3.14 compiles for NVIDIA only with "
        "convert_acc_gemm",
    )
    yield _FRAGILE.broken_if(
        bool(strategy.padding or strategy.implicit_gemm) and len(plan.tiling.staged) < 2,
        "inputs that are padded or gathered from an image are not promoted, so IREE 3.14 makes "
        "shared buffers of its own, which may be larger than reported",
    )
    yield _FRAGILE.broken_if(
        strategy.intrinsic.virtual and any(f.outer != (1, 1) for f in strategy.intrinsic.fragments),
        "IREE 3.14 often fails on {name} under TileAndFuse",
        name=strategy.intrinsic.name,
    )
    yield _FRAGILE.broken_if(
        strategy.implicit_gemm and None in nest.extents and not plan.kernel.starts_from_fill,
        "the convolution is dynamic and accumulates onto data: IREE 3.14 often fails on that",
    )
    yield _FRAGILE.broken_if(
        bool(window_loops(nest)), "an intrinsic on a convolution needs use_igemm_convolution"
    )
    yield _FRAGILE.broken_if(
        not window_loops(nest) and not all(operand.is_plain for operand in nest.inputs),
        "an input is strided, and IREE 3.14 often fails to give it to an intrinsic",
    )
    matmul = matmul_of(nest)
    assert matmul and matmul.inner_loops
    rows, columns, _ = matmul.inner_loops
    yield _FRAGILE.broken_if(
        plan.tiling.is_ragged(columns)
        & (bool(strategy.padding) and nest.extents[rows] == 1 != nest.extents[columns]),
        "a single row is padded, and the columns are too: IREE 3.14 often fails on that",
    )

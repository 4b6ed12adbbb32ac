"""The rules of IREE's TileAndFuse."""

from collections.abc import Iterator

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import matmul_of, window_loops
from kconfig.schedule import rules
from kconfig.schedule.arrays import any_of, is_zero, maximum, negate
from kconfig.schedule.launch_rules import surplus_threads, whole_subgroups
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.common.intrinsic_rules import check_intrinsic
from kconfig.strategies.common.product_rules import check_widened_loads
from kconfig.strategies.tile_and_fuse import faults
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.intrinsics import Intrinsic


def check_tile_and_fuse(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    nest = strategy.loops(plan.kernel)
    if strategy.intrinsic:
        yield whole_subgroups(plan)
        # With a dynamic size IREE makes no implicit GEMM, and packs the convolution as it is.
        packed = plan.kernel.root if None in nest.extents else nest
        yield from check_intrinsic(plan, strategy.intrinsic, matmul_of(packed))
        yield from _check_intrinsic_tiles(plan, strategy)
        yield from _check_intrinsic_quirks(plan, strategy, strategy.intrinsic)
        yield from faults.check_intrinsic_result(plan, strategy, strategy.intrinsic)
    else:
        yield from faults.check_accumulator(plan, strategy)
        yield from check_widened_loads(plan)
    if strategy.implicit_gemm:
        yield faults.check_patch_order(plan)
    yield from faults.check_pieces(plan, strategy)
    if strategy.padding:
        yield from faults.check_padded_terms(plan, strategy)
        yield from faults.check_padded_inputs(plan, strategy)
    if strategy.options.swizzled:
        plain, padded = strategy.shared_bytes(plan)
        yield defect_if("padded-swizzle", (plain < padded) & negate(plan.loses_padding))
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
    yield defect_if("attention-in-tile-and-fuse", nest.form is not Form.STRUCTURED)
    yield defect_if(
        "no-thread-loop", all(is_zero(strategy.piece[loop]) for loop in nest.parallel_loops)
    )
    for loop, extent in enumerate(nest.extents):
        yield defect_if(
            "untiled-promoted-loop",
            extent is None and is_zero(plan.tiling.stated[loop]) and bool(strategy.promoted),
            loop=loop,
        )


def _check_intrinsic_tiles(plan: LaunchPlan, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling, nest = plan.tiling, plan.tiling.nest
    spans = strategy.spans(nest)
    for loop in nest.parallel_loops:
        yield defect_if(
            "uneven-subgroup-tile",
            (tiling.tile[loop] % spans[loop] != 0) | (tiling.tile[loop] % tiling.vector[loop] != 0),
            loop=loop,
            tile=tiling.tile[loop],
            piece=maximum(strategy.piece[loop], 1) * spans[loop],
        )
    for loop, extent in enumerate(nest.extents):
        ragged = tiling.needs_mask(loop)
        if strategy.padding:
            yield defect_if(
                "padding-unlike-tile",
                ragged & (strategy.padding[loop] != tiling.stated[loop]),
                loop=loop,
                padding=strategy.padding[loop],
                tile=tiling.stated[loop],
            )
            continue
        # A dynamic size may be a multiple of the tile, and an odd K is sometimes peeled.
        certain = extent and (loop in nest.parallel_loops or extent % spans[loop] == 0)
        name = "unpadded-edge" if certain else "unpadded-dynamic-edge"
        yield defect_if(name, ragged, loop=loop, extent=extent or "?", tile=tiling.tile[loop])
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


def _check_intrinsic_quirks(
    plan: LaunchPlan, strategy: TileAndFuse, intrinsic: Intrinsic
) -> Iterator[Verdict]:
    nest, is_padded = plan.tiling.nest, bool(strategy.padding)
    reads_initial_value = strategy.reads_initial_value(plan.kernel)
    yield defect_if("mma-sync-accumulator", reads_initial_value and intrinsic.is_mma_sync)
    builds_inputs = is_padded or strategy.implicit_gemm
    yield defect_if("unpromoted-built-input", builds_inputs and len(plan.tiling.staged) < 2)
    has_repeats = any(fragment.outer != (1, 1) for fragment in intrinsic.fragments)
    yield defect_if(
        "virtual-intrinsic-tiles", intrinsic.virtual and has_repeats, name=intrinsic.name
    )
    is_dynamic_gemm = strategy.implicit_gemm and None in nest.extents
    yield defect_if(
        "dynamic-gemm-accumulator", is_dynamic_gemm and not plan.kernel.starts_from_fill
    )
    yield defect_if("intrinsic-on-window", bool(window_loops(nest)))
    matmul = matmul_of(nest)
    assert matmul and matmul.inner_loops
    rows, columns, _ = matmul.inner_loops
    is_one_row = nest.extents[rows] == 1 and nest.extents[columns] != 1
    yield defect_if("padded-single-row", plan.tiling.is_ragged(columns) & is_padded & is_one_row)

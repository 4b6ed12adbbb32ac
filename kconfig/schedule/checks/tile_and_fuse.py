"""The rules of IREE's TileAndFuse."""

from collections.abc import Iterator

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import matmul_of, window_loops
from kconfig.schedule import rules
from kconfig.schedule.arrays import any_of, is_zero
from kconfig.schedule.checks.intrinsic import check_intrinsic
from kconfig.schedule.checks.launch import surplus_threads, whole_subgroups
from kconfig.schedule.checks.products import check_widened_loads
from kconfig.schedule.checks.tile_and_fuse_faults import (
    check_accumulator,
    check_padded_result,
    check_padding,
    check_patch_order,
    check_pieces,
    check_promoted_result,
    check_unfused_copy,
)
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse

_FRAGILE = rules.FRAGILE_CONFIG


def check_tile_and_fuse(case: Case, strategy: TileAndFuse) -> Iterator[Verdict]:
    nest = strategy.loops(case.kernel)
    if strategy.intrinsic:
        yield whole_subgroups(case)
        yield from check_intrinsic(case, strategy.intrinsic, matmul_of(nest))
        yield from _check_intrinsic_tiles(case, strategy)
        yield from _check_intrinsic_quirks(case, strategy)
        yield check_padded_result(case, strategy)
        yield check_promoted_result(case, strategy)
        yield check_unfused_copy(case, strategy)
    else:
        yield from check_accumulator(case, strategy)
        yield from check_widened_loads(case)
    if strategy.implicit_gemm:
        yield check_patch_order(case)
    yield from check_pieces(case, strategy)
    yield from check_padding(case, strategy)
    needed = strategy.threads_needed(case)
    yield surplus_threads(case, needed)
    yield rules.EXTRA_TRIPS.broken_if(
        case.threads < needed,
        "workgroup_size {size} has {threads} threads, but the tile has work for {needed}: they "
        "make extra trips, and results may leave the registers",
        size=list(case.schedule.workgroup_size),
        threads=case.threads,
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
            case.tiling.is_ragged(loop) & (case.tiling.tile[loop] > 1),
            "the steps on loop {loop} do not divide the window: IREE 3.14 often fails on that",
            loop=loop,
        )
    for loop, extent in enumerate(nest.extents):
        yield _FRAGILE.broken_if(
            extent is None and is_zero(case.tiling.stated[loop]) and bool(strategy.promoted),
            "loop {loop} is dynamic and not tiled, so the shared buffers have no size",
            loop=loop,
        )


def _check_intrinsic_tiles(case: Case, strategy: TileAndFuse) -> Iterator[Verdict]:
    tiling, nest = case.tiling, case.tiling.nest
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
        ragged = tiling.is_ragged(loop) & (tiling.tile[loop] > 1)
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


def _check_intrinsic_quirks(case: Case, strategy: TileAndFuse) -> Iterator[Verdict]:
    nest = case.tiling.nest
    assert strategy.intrinsic
    yield _FRAGILE.broken_if(
        strategy.cuts_reduction(nest),
        "subgroup {pieces} tiles a reduction loop, which moves the accumulator to shared memory",
        pieces=list(strategy.piece),
    )
    yield _FRAGILE.broken_if(
        strategy.reads_initial_value(case.kernel) and strategy.intrinsic.name.startswith("NV_"),
        "the op accumulates onto data, which IREE 3.14 compiles for NVIDIA only with "
        "convert_acc_gemm",
    )
    yield _FRAGILE.broken_if(
        bool(strategy.padding or strategy.implicit_gemm) and len(case.tiling.staged) < 2,
        "inputs that are padded or gathered from an image are not promoted, so IREE 3.14 makes "
        "shared buffers of its own, which may be larger than reported",
    )
    yield _FRAGILE.broken_if(
        strategy.intrinsic.virtual and any(f.outer != (1, 1) for f in strategy.intrinsic.fragments),
        "IREE 3.14 often fails on {name} under TileAndFuse",
        name=strategy.intrinsic.name,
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
        case.tiling.is_ragged(columns)
        & (bool(strategy.padding) and nest.extents[rows] == 1 != nest.extents[columns]),
        "a single row is padded, and the columns are too: IREE 3.14 often fails on that",
    )

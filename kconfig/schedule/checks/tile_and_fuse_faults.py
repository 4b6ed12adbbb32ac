"""TileAndFuse configs whose code from IREE 3.14 is wrong, never ends, or is not built at all.

Each was found by executing what IREE built, and is tested in that way.
"""

from collections.abc import Iterator

from kconfig.kernel.roles import ignores_zeros_on, window_loops
from kconfig.schedule import rules
from kconfig.schedule.arrays import Mask, any_of, is_zero, negate, round_up
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse

_FILL_BITS = 128
"""What each thread writes of a fill that IREE lays out by itself (DerivedConfigUtils.cpp)."""


def check_padding(case: Case, strategy: TileAndFuse) -> Iterator[Verdict]:
    """IREE pads each loop to a static size, and with zeros (`GPUPadOperands.cpp`)."""
    nest = case.tiling.nest
    for loop in nest.reduction_loops if strategy.padding else ():
        extent = nest.extents[loop]
        yield rules.ENDLESS_LOOP.broken_if(
            extent is None,
            "reduction loop {loop} is dynamic, and `padding` makes IREE 3.14 run it to its largest "
            "possible size, 2^53: the kernel never ends",
            loop=loop,
        )
        if extent and not ignores_zeros_on(nest, loop):
            yield rules.PADDED_TERMS.broken_if(
                extent % strategy.padding[loop] != 0,
                "`padding` lengthens reduction loop {loop} from {extent} to {padded} with zeros, "
                "which this op does not ignore: they change its result",
                loop=loop,
                extent=extent,
                padded=round_up(extent, strategy.padding[loop]),
            )
    dynamic = [loop for loop in nest.parallel_loops if nest.extents[loop] is None]
    yield rules.PADDED_IMAGE.broken_if(
        strategy.implicit_gemm and bool(strategy.padding and dynamic),
        "loop {loop} of the convolution is dynamic, and IREE 3.14 cannot compile `padding` on such "
        "an implicit GEMM",
        loop=lambda: dynamic[0],
    )


def check_accumulator(case: Case, strategy: TileAndFuse) -> Iterator[Verdict]:
    """Without an intrinsic, each thread builds up its own piece of the result."""
    kernel, tiling = case.kernel, case.tiling
    nest = tiling.nest
    if not nest.reduction_loops:
        return
    parallel, is_staged = nest.parallel_loops, bool(tiling.staged)
    is_open_ended = any(
        nest.extents[d] is None and not is_zero(tiling.stated[d]) for d in nest.reduction_loops
    )
    count_varies = any_of(tiling.varies(d) & (tiling.vector[d] > 1) for d in parallel)
    if kernel.starts_from_fill:
        yield rules.FILL_RACE.broken_if(
            count_varies
            & negate(_is_laid_out_as_a_fill(case))
            & (is_open_ended and kernel.stores_root and not is_staged),
            "the reduction is dynamic and tiles of {tile} do not divide the result, so IREE 3.14 "
            "builds it up in global memory; the fill there is laid out unlike `thread` {piece}, and "
            "no barrier follows it: a late fill wipes out sums",
            tile=list(strategy.workgroup),
            piece=list(strategy.piece),
        )
    elif not kernel.stores_root:
        unknown = (d for d in parallel if nest.extents[d] is None)
        is_unbounded = any_of((tiling.tile if is_staged else tiling.vector)[d] > 1 for d in unknown)
        yield rules.TILE_DISTRIBUTION.broken_if(
            is_unbounded,
            "the op accumulates onto data for a consumer, in a part of dynamic size: IREE 3.14 "
            "cannot compile that",
        )
        is_cut = count_varies | any_of(tiling.tile[d] % tiling.vector[d] != 0 for d in parallel)
        has_steps = any_of(tiling.trips(d) > 1 for d in nest.reduction_loops)
        keeps_window = any_of(tiling.tile[d] > 1 for d in window_loops(nest))
        yield rules.SHARED_ACCUMULATOR.broken_if(
            ((is_cut & has_steps & (not is_open_ended)) | keeps_window)
            & negate(is_unbounded)
            & (not is_staged),
            "the op accumulates onto data for a consumer, and {cause}, so each thread's copy of its "
            "piece needs a buffer: IREE 3.14 gives all threads the same one",
            cause=lambda: (
                "a step covers more than one element of its window"
                if keeps_window
                else f"`thread` {list(strategy.piece)} may be cut short at an edge"
            ),
        )


def _is_laid_out_as_a_fill(case: Case) -> Mask:
    tiling, result = case.tiling, case.tiling.nest.outputs[0]
    widths = {loop: _FILL_BITS // result.element.bits for loop in result.loops[-1:]}
    return negate(any_of(tiling.vector[loop] != widths.get(loop, 1) for loop in result.loops))

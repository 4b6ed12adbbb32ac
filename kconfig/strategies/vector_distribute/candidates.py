"""Candidates for IREE's VectorDistribute."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from itertools import product as pairs

import numpy as np

from kconfig.kernel.accesses import operands_below_a_byte
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Matmul, attention_matmuls, is_twin_product, matmul_of, window_loops
from kconfig.schedule.arrays import Ints, Mask, Sizes, any_of, negate, product, select
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.registers import REGISTER_BYTES
from kconfig.schedule.request_rules import pinned_tiles
from kconfig.schedule.schedule import Schedule
from kconfig.strategies.common.iree_buffers import PREFETCHING, PipelineOptions
from kconfig.strategies.common.matrix_tiles import (
    intrinsics_to_try,
    matrix_tiles,
    shared_tiles,
    step_sizes,
    subgroup_options,
)
from kconfig.strategies.common.options import (
    combinations,
    cross,
    flat,
    is_wide_product,
    on_loops,
    per_loop,
)
from kconfig.strategies.common.thread_tiles import ThreadTiles, thread_tiles
from kconfig.strategies.vector_distribute.strategy import Basis, Distribution, VectorDistribute
from kconfig.targets.intrinsics import Intrinsic
from kconfig.targets.target import Target

_ATTENTION_SUBGROUPS = 1, 2, 3, 4, 5, 6, 8
"""Heads of 96 or 80 can be copied to shared memory only by a multiple of 3 or 5 threads."""
_MOST_UNROLLED = 256
"""A lane's products for one step's scores. At 560 in bf16, LLVM takes over a minute for gfx1100."""
_MOST_KEY_ELEMENTS = 32
"""Of a lane in a step, where they are masked or used once. With 128 a decode step spills."""


def with_intrinsic(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest = kernel.root
    if nest.form is Form.ATTENTION:
        yield from _attention(kernel, target)
    elif (matmul := matmul_of(nest)) and matmul.inner_loops and not kernel.row_passes:
        for intrinsic in intrinsics_to_try(kernel, matmul, target):
            tiles = matrix_tiles(kernel, nest, matmul, intrinsic, any_shape=False)
            basis = Basis(tiles.subgroups, tuple(range(nest.rank)))
            strategy = VectorDistribute(
                on_loops(nest.parallel_loops, tiles.tile),
                on_loops(nest.reduction_loops, tiles.tile),
                (Distribution(basis, intrinsic, promoted=(0, 1)),),
                promoted=(0, 1),
                options=PREFETCHING,
            )
            lanes = intrinsic.subgroup_size
            yield flat(kernel, lanes * product(tiles.subgroups), lanes, strategy)


def _attention(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest = kernel.root
    scores, values = attention_matmuls(nest)
    if not scores.inner_loops or not values.inner_loops or kernel.row_passes:
        return
    m, n, k = values.inner_loops
    pins = pinned_tiles(kernel, nest)
    options = list(_intrinsic_pairs(kernel, scores, values, target))
    # Scores with a mask on both sides can go through shared memory only if no row is padded.
    must_move = not any(a.fragments[2].matches(b.fragments[0]) for a, b in options)
    for first, second in options:
        sides = (nest.extents[m], second.shape[0]), (nest.extents[k], second.shape[2])
        is_ragged = all((extent or 1) % span for extent, span in sides)
        counts = subgroup_options(kernel, second, _ATTENTION_SUBGROUPS)
        rows = shared_tiles(nest.extents[m], second.shape[0], pins.get(m), counts)
        columns = shared_tiles(nest.extents[n], second.shape[1], pins.get(n), [1])[:1]
        span = max(first.shape[1], second.shape[2])
        steps = combinations(step_sizes(nest.extents[k], span, pins.get(k)))
        tile_m, subgroups, tile_n, step = cross(cross(rows, columns), steps)
        tile = per_loop(nest.rank, {**pins, m: tile_m, n: tile_n, k: step}, 1)
        sharing = per_loop(nest.rank, {m: subgroups}, 1)
        strategy = VectorDistribute(
            on_loops(nest.parallel_loops, tile),
            on_loops(values.k, tile),
            (
                Distribution(Basis(sharing, scores.loops), first, promoted=(0, 1)),
                Distribution(Basis(sharing, values.loops), second, promoted=(1,)),
            ),
            promoted=(0, 1, 2),
            options=PipelineOptions(pads_rows=not (must_move and is_ragged)),
        )
        yield flat(kernel, second.subgroup_size * subgroups, second.subgroup_size, strategy)


def _intrinsic_pairs(
    kernel: Kernel, scores: Matmul, values: Matmul, target: Target
) -> Iterator[tuple[Intrinsic, Intrinsic]]:
    """Pairs with one result layout, transposed where that keeps the scores in registers."""
    options = (intrinsics_to_try(kernel, matmul, target) for matmul in (scores, values))
    for first, second in pairs(*options):
        if first.fragments[2] == second.fragments[2]:
            transposed = first.with_column_major_result()
            if transposed.fragments[2].matches(second.fragments[0]):
                yield transposed, second.with_column_major_result()
            else:
                yield first, second


def with_lanes(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    """Reductions, skinny products and attention, spread over lanes by hand."""
    nest, lanes = kernel.root, target.subgroup_size
    if not nest.reduction_loops or window_loops(nest):
        return
    tiles = thread_tiles(kernel, target, shares_reduction=True)
    if nest.form is Form.STRUCTURED and not kernel.requests.pins_anything:
        # IREE masks a parallel loop through scratch memory; TileAndFuse does that better.
        ragged = any_of((nest.extents[d] or 1) % tiles.tile[d] != 0 for d in nest.parallel_loops)
        whole = np.broadcast_to(negate(ragged), np.shape(tiles.thread_count))
        wide = whole & _loads_whole_words(kernel, tiles)
        tiles = select(tiles, np.flatnonzero(wide if wide.any() else whole))
    if nest.form is Form.ATTENTION and not kernel.requests.pins_anything:
        suits = _suits_attention(nest, tiles, target)
        tiles = select(tiles, np.flatnonzero(np.broadcast_to(suits, np.shape(tiles.thread_count))))
    every_loop = tuple(range(nest.rank))
    stages = [m.loops for m in attention_matmuls(nest)] if nest.form is Form.ATTENTION else []
    stepped = attention_matmuls(nest)[1].k if stages else nest.reduction_loops
    spread = _Spread(tiles, lanes)
    strategy = VectorDistribute(
        on_loops(nest.parallel_loops, tiles.tile),
        on_loops(stepped, tiles.tile),
        (spread.over_head(nest).over(stages[0]), spread.over(stages[1]))
        if stages
        else (spread.over(every_loop),),
        partial=bool(stepped),
        keeps_config_when_split=is_twin_product(nest),
        row_passes=tuple(_row_pass(kernel, position, spread) for position in kernel.row_passes),
    )
    schedule = flat(kernel, lanes * product(spread.subgroups), lanes, strategy)
    yield schedule
    # For partial results IREE pads neither attention without a mask nor a named op.
    if stages or in_iree(kernel).stays_named:
        yield replace(schedule, strategy=replace(strategy, partial=False))


def _loads_whole_words(kernel: Kernel, tiles: ThreadTiles) -> Mask:
    """Of elements below a byte. IREE picks single ones out of their bytes in scratch memory."""
    packed = operands_below_a_byte(kernel)
    widths = (tiles.share[o.loops[-1]] * o.element.bits for o in packed if o.loops)
    return negate(any_of(width % (8 * REGISTER_BYTES) != 0 for width in widths))


def _suits_attention(nest: LoopNest, tiles: ThreadTiles, target: Target) -> Mask:
    scores, values = attention_matmuls(nest)
    head_lanes = _Spread(tiles, target.subgroup_size).over_head(nest).lanes
    keys = product(tiles.share[loop] for loop in scores.n + scores.k)
    keys = keys // product(head_lanes[loop] for loop in scores.k)
    rows = scores.m + scores.batch
    unrolled = keys * product(tiles.share[loop] for loop in rows)
    is_masked = any_of((nest.extents[d] or 1) % tiles.tile[d] != 0 for d in scores.n)
    is_light = (keys <= _MOST_KEY_ELEMENTS) | (negate(is_masked) & is_wide_product(nest))
    # One score at a time is the least that a lane can do.
    is_least = product(tiles.share[loop] for loop in values.m + values.k) == 1
    # A decode step has too few queries to fill the device, so no two share a workgroup.
    is_decode = nest.planned_count(rows) <= target.planned_compute_units
    is_spread = (product(tiles.tile[loop] for loop in rows) == 1) | (not is_decode)
    return ((unrolled <= _MOST_UNROLLED) & is_light | is_least) & is_spread


class _Spread:
    """Thread counts as lanes, dealt to the fastest loops first, and subgroups."""

    def __init__(self, tiles: ThreadTiles, subgroup_size: int) -> None:
        self.tiles = tiles
        lanes: dict[int, Ints] = {}
        left: Ints = subgroup_size
        for loop in reversed(tiles.order):
            lanes[loop] = np.gcd(tiles.threads[loop], left)
            left = left // lanes[loop]
        self.lanes = per_loop(len(tiles.order), lanes, 1)
        self.subgroups = tuple(a // b for a, b in zip(tiles.threads, self.lanes, strict=True))
        self.vector: Sizes = tuple(np.gcd(share, tiles.widest_load) for share in tiles.share)

    def over_head(self, nest: LoopNest) -> "_Spread":
        """For attention's scores: lanes that split the result's columns split the head instead."""
        scores, values = attention_matmuls(nest)
        size = nest.extents[scores.k[-1]] if scores.k and values.n else None
        if size is None:
            return self
        head, columns = scores.k[-1], values.n[-1]
        sharing = np.gcd(self.lanes[columns], size // self.vector[head])
        others = [loop for loop in self.tiles.order if loop != head]
        others.insert(others.index(columns) + 1, head)
        twin = copy(self)
        twin.tiles = replace(self.tiles, order=tuple(others))
        lanes = dict(enumerate(self.lanes)) | {
            head: sharing,
            columns: self.lanes[columns] // sharing,
        }
        twin.lanes = per_loop(nest.rank, lanes, 1)
        return twin

    def over(self, loops: tuple[int, ...]) -> Distribution:
        order = self.tiles.order
        mapping = tuple(map(order.index, loops))
        return Distribution(
            subgroups=Basis(tuple(self.subgroups[loop] for loop in order), mapping),
            lanes=Basis(tuple(self.lanes[loop] for loop in order), mapping),
            thread=tuple(self.vector[loop] for loop in loops),
        )


def _row_pass(kernel: Kernel, position: int, spread: _Spread) -> VectorDistribute | None:
    """The root's distribution again, for another op over the same loops."""
    root, op = kernel.root, kernel.fused[position]
    loops = tuple(loop for loop in kernel.fused_loops[position] if loop is not None)
    reduced = tuple(own for own, loop in enumerate(loops) if loop in root.reduction_loops)
    if len(loops) < op.rank or op.reduction_loops not in ((), reduced):
        return None
    steps = on_loops(reduced, tuple(spread.tiles.tile[loop] for loop in loops))
    return VectorDistribute((0,) * op.rank, steps, (spread.over(loops),), bool(op.reduction_loops))

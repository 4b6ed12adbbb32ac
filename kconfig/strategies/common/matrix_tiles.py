"""Tiles made of whole intrinsics, for the strategies that use one."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Extent, LoopNest
from kconfig.kernel.roles import Matmul
from kconfig.schedule.arrays import Array, Ints, Sizes, ceil_div
from kconfig.schedule.request_rules import pinned_tiles
from kconfig.schedule.tiling import intrinsic_spans
from kconfig.strategies.common.intrinsic_rules import fitting_intrinsics
from kconfig.strategies.common.options import (
    combinations,
    cross,
    divisors,
    keep,
    per_loop,
)
from kconfig.targets.intrinsics import Intrinsic, find_intrinsic
from kconfig.targets.target import Target

_INTRINSICS_PER_TILE = 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20
"""Powers of two, and the odd factors of common layer sizes (384, 1280, 224)."""
_INTRINSICS_PER_STEP = 1, 2, 3, 4, 5, 8, 16
_SUBGROUPS_PER_LOOP = 1, 2, 4, 8
_MOST_SUBGROUPS = 8
"""More leave each thread too few registers for a tile worth the barriers."""
_ROWS_PER_TILE = 1, 2, 4, 7, 8
"""On the next loop out, where the innermost one is too short to fill a tile (7x7 images)."""
_MOST_DIVIDING_INTRINSICS, _MOST_DIVIDING_SUBGROUPS, _MOST_RESULTS = 24, 9, 256 * 384
"""Along one loop, in a workgroup, and in a tile: the most in the configs that AMD's tuner kept."""


@dataclass(frozen=True)
class MatrixTiles:
    tile: Sizes
    subgroups: Sizes


def intrinsics_to_try(kernel: Kernel, matmul: Matmul, target: Target) -> list[Intrinsic]:
    if kernel.requests.intrinsic:
        return list(filter(None, [find_intrinsic(kernel.requests.intrinsic)]))
    return [known for known in fitting_intrinsics(matmul, target) if not known.virtual]


def subgroup_options(kernel: Kernel, intrinsic: Intrinsic, usual: Sequence[int]) -> list[int]:
    pinned = kernel.requests.threads
    return divisors(max(pinned // intrinsic.subgroup_size, 1)) if pinned else list(usual)


def shared_tiles(
    extent: Extent, span: int, pinned: int | None, subgroups: Sequence[int]
) -> tuple[Array, ...]:
    """Tile sizes for one parallel loop, each with the subgroup counts that share it evenly."""
    sizes = [pinned] if pinned else [n * span for n in (*_INTRINSICS_PER_TILE, *subgroups)]
    if not pinned:
        sizes += [2 * count * span for count in subgroups]
    tile, count = combinations(sizes, subgroups)
    # A tile may overhang its loop, but not by a whole intrinsic in every subgroup.
    useful = True if pinned or extent is None else tile - count * span < extent
    return keep(((tile % (count * span) == 0) | (count == 1)) & useful, tile, count)


def step_sizes(extent: Extent, span: int, pinned: int | None) -> list[int]:
    sizes = [n * span for n in _INTRINSICS_PER_STEP]
    return [pinned] if pinned else [size for size in sizes if not extent or size - span < extent]


def matrix_tiles(
    kernel: Kernel, nest: LoopNest, matmul: Matmul, intrinsic: Intrinsic, *, any_shape: bool
) -> MatrixTiles:
    """With `any_shape`, tiles also span outer loops, and take every size that divides a loop."""
    assert matmul.inner_loops
    m, n, k = matmul.inner_loops
    pins, spans = pinned_tiles(kernel, nest), intrinsic_spans(intrinsic, matmul, nest.rank)
    counts = subgroup_options(kernel, intrinsic, _SUBGROUPS_PER_LOOP)
    outer = [d for d in (*matmul.m[:-1], *matmul.n[:-1]) if nest.extents[d] != 1 and d not in pins]
    loops = [m, n, *sorted(outer, reverse=True)] if any_shape else [m, n]
    usual = [shared_tiles(nest.extents[d], spans[d], pins.get(d), counts) for d in (m, n)]
    for place, loop in enumerate(loops[2:]):
        rows, sharing = combinations(_ROWS_PER_TILE if place == 0 else [1], counts)
        usual.append(
            keep((rows % sharing == 0) & (rows <= (nest.extents[loop] or 1)), rows, sharing)
        )
    most = max(counts) if kernel.requests.threads else _MOST_SUBGROUPS
    pairs = _crossed(usual, most)
    if any_shape and not (m in pins or n in pins):
        dividing = [_dividing_tiles(nest.extents[loop], spans[loop]) for loop in loops]
        others = _crossed(dividing, max(most, _MOST_DIVIDING_SUBGROUPS), _MOST_RESULTS)
        pairs = np.concatenate([pairs, others], axis=2)
        _, first = np.unique(pairs.reshape(2 * len(loops), -1), axis=1, return_index=True)
        pairs = pairs[:, :, np.sort(first)]
    steps = [pins[k]] if k in pins else _product_steps(nest.extents[k], spans[k])
    which, step = combinations(range(pairs.shape[2]), steps)
    tiles: dict[int, Ints] = {**pins, **dict(zip(loops, pairs[:, 0, which], strict=True)), k: step}
    subgroups: dict[int, Ints] = dict(zip(loops, pairs[:, 1, which], strict=True))
    return MatrixTiles(per_loop(nest.rank, tiles, 1), per_loop(nest.rank, subgroups, 1))


def _crossed(
    options: list[tuple[Array, ...]], most_subgroups: int, most_results: float = inf
) -> Array:
    """Each loop's tiles with every other's. The axes are: loop, tile or subgroups, candidate."""
    columns: tuple[Array, ...] = ()
    for own in options:
        columns = cross(columns, own) if columns else own
        results, subgroups = np.prod(np.reshape(columns, (len(columns) // 2, 2, -1)), axis=0)
        columns = keep((subgroups <= most_subgroups) & (results <= most_results), *columns)
    return np.reshape(columns, (len(options), 2, -1))


def _dividing_sizes(extent: Extent, span: int) -> list[int]:
    """Those that divide the loop once it is padded to whole intrinsics, as in AMD's tuner."""
    whole = ceil_div(extent or 1, span)
    return [count * span for count in range(1, _MOST_DIVIDING_INTRINSICS + 1) if whole % count == 0]


def _dividing_tiles(extent: Extent, span: int) -> tuple[Array, ...]:
    tile, count = combinations(
        _dividing_sizes(extent, span), range(1, _MOST_DIVIDING_SUBGROUPS + 1)
    )
    return keep(tile % (count * span) == 0, tile, count)


def _product_steps(extent: Extent, span: int) -> list[int]:
    """Steps that overhang K are loaded element by element, so they are a last resort."""
    dividing = _dividing_sizes(extent, span)
    if extent and extent % (2 * span) == 0:
        return dividing
    return [*dividing, *step_sizes(extent, span, None)]

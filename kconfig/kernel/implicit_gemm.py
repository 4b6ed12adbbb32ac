"""A convolution as the contraction that IREE makes of it (`getIGEMMGenericConvDetails`)."""

from dataclasses import replace
from functools import lru_cache
from itertools import pairwise, permutations
from math import prod

from kconfig.kernel.nest import Extent, Index, LoopNest, Operand
from kconfig.kernel.roles import matmul_of, window_loops


@lru_cache(maxsize=256)
def implicit_gemm(nest: LoopNest) -> LoopNest | None:
    """Its loops are those of `gemm_loops`."""
    matmul = matmul_of(nest)
    if matmul is None or not window_loops(nest) or not matmul.rhs.is_plain or not matmul.n:
        return None
    if len(nest.reduction_loops) - len(window_loops(nest)) > 1:
        return None  # IREE fails on some orders of several channel loops.
    image, weights, result = matmul.operands
    spatial = [index for index in image.indices if index.plain_loop is None]
    if not matmul.m or not all(_slides(nest, index) for index in spatial):
        return None
    groups = gemm_loops(nest)
    extents = tuple(_merged([nest.extents[loop] for loop in group]) for group in groups)
    merged_into = {loop: new for new, group in enumerate(groups) for loop in group}

    def over(operand: Operand, loops: tuple[int, ...]) -> Operand:
        kept = list(dict.fromkeys(merged_into[loop] for loop in loops))
        shape, indices = tuple(extents[loop] for loop in kept), tuple(map(Index.of, kept))
        return replace(operand, shape=shape, indices=indices)

    patches, filters = over(image, _patch_loops(nest)), over(weights, weights.loops)
    sliding = [loop for index in spatial for loop in index.loops]
    first_row = min(result.loops.index(loop) for loop in sliding if loop in result.loops)
    channels_first = result.loops.index(matmul.n[-1]) < first_row
    return replace(
        nest,
        extents=extents,
        planned=tuple(map(nest.planned_count, groups)) if nest.planned else (),
        reduction_loops=tuple(sorted({merged_into[loop] for loop in nest.reduction_loops})),
        inputs=(filters, patches) if channels_first else (patches, filters),
        outputs=(over(result, result.loops),),
    )


@lru_cache(maxsize=256)
def gemm_loops(nest: LoopNest) -> tuple[tuple[int, ...], ...]:
    """For each loop of the implicit GEMM, the convolution's loops that it stands for.

    The reduction loops take the patches' order, and merge where both inputs have them side by side.
    """
    patches = _patch_loops(nest)
    reduced = iter(loop for loop in patches if loop in nest.reduction_loops)
    neighbours = set(pairwise(patches)) & set(pairwise(nest.inputs[1].loops))
    groups: list[tuple[int, ...]] = []
    for place in range(nest.rank):
        loop = next(reduced) if place in nest.reduction_loops else place
        follows_a_sum = {place - 1, place} <= set(nest.reduction_loops)
        if follows_a_sum and (groups[-1][-1], loop) in neighbours:
            groups[-1] += (loop,)
        else:
            groups.append((loop,))
    return tuple(groups)


def _patch_loops(nest: LoopNest) -> tuple[int, ...]:
    """The image's dimensions, with the window's loops beside its channels."""
    image, windows = nest.inputs[0], window_loops(nest)
    loops = [loop for loop in image.loops if loop not in windows]
    channel = next((loop for loop in loops if loop in nest.reduction_loops), None)
    rows = [d for index in image.indices if _slides(nest, index) for d in index.loops if d in loops]
    pairs = ((a, b) for index in image.indices for a, b in permutations(index.loops, 2))
    for row, window in sorted(pair for pair in pairs if pair[1] in windows):
        if channel is not None and loops.index(channel) > loops.index(row):
            place = loops.index(channel)
        else:
            place = 1 + (max(map(loops.index, rows)) if channel is None else loops.index(channel))
            while place < len(loops) and loops[place] in windows:
                place += 1
        loops.insert(place, window)
    return tuple(loops)


def _slides(nest: LoopNest, index: Index) -> bool:
    """Whether the subscript is one parallel loop, plus at most one loop of the window."""
    reduced = sum(loop in nest.reduction_loops for loop in index.loops)
    return index.plain_loop is None and len(index.loops) - reduced == 1 >= reduced


def _merged(sizes: list[Extent]) -> Extent:
    return None if None in sizes else prod(filter(None, sizes))

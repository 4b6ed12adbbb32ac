"""Candidates for IREE's TileAndFuse."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Kind, Matmul, can_share_reduction, matmul_of, window_loops
from kconfig.schedule.arrays import any_of, maximum, negate, product, select
from kconfig.schedule.registers import REGISTER_BYTES
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.schedule.tiling import intrinsic_spans, region_elements
from kconfig.strategies.common.iree_buffers import PREFETCHING, PipelineOptions
from kconfig.strategies.common.matrix_tiles import intrinsics_to_try, matrix_tiles
from kconfig.strategies.common.options import flat, in_whole_subgroups, is_streaming, on_loops
from kconfig.strategies.common.thread_tiles import ThreadTiles, thread_tiles
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.target import Target

_DIRECT_FRAGMENT = 512
"""The elements of an operand of the intrinsics for which IREE has tuned a swizzle."""
_MOST_JOINED = 8
"""Elements of 16 bits in the widest load."""


def with_intrinsic(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    as_gemm = kernel.kind is Kind.CONVOLUTION
    nest = implicit_gemm(kernel.root) if as_gemm else kernel.root
    matmul = nest and matmul_of(nest)
    if not nest or not matmul or not matmul.inner_loops:
        return
    if as_gemm and matmul.batch and window_loops(kernel.root) == kernel.root.reduction_loops:
        return  # A depthwise convolution sums too few terms for a matrix product.
    steps = {step for index in kernel.root.inputs[0].indices for _, step in index.terms}
    if as_gemm and None in nest.extents and steps != {1}:
        return  # At dynamic sizes IREE makes no implicit GEMM, and cannot pack a strided image.
    if any(op.reduction_loops for op in kernel.fused):
        return
    for intrinsic in intrinsics_to_try(kernel, matmul, target):
        tiles = matrix_tiles(kernel, nest, matmul, intrinsic, any_shape=True)
        spans = intrinsic_spans(intrinsic, matmul, nest.rank)
        counted = tuple(
            maximum(size // (count * span), 1)
            for size, count, span in zip(tiles.tile, tiles.subgroups, spans, strict=True)
        )
        strategy = TileAndFuse(
            workgroup=on_loops(nest.parallel_loops, tiles.tile),
            reduction=on_loops(nest.reduction_loops, counted),
            piece=on_loops(nest.parallel_loops, counted),
            intrinsic=intrinsic,
            promoted=(0, 1),
            implicit_gemm=as_gemm,
            adds_initial_value_last=not kernel.starts_from_fill,
            options=PREFETCHING,
        )
        lanes = intrinsic.subgroup_size
        exact = flat(kernel, lanes * product(tiles.subgroups), lanes, strategy)
        padded = replace(exact, strategy=replace(strategy, padding=tiles.tile))
        ragged = any_of(
            (extent or 1) % size != 0 for extent, size in zip(nest.extents, tiles.tile, strict=True)
        )
        exact = select(exact, np.flatnonzero(negate(ragged)))
        yield exact
        if (
            _suits_direct_loads(kernel, matmul, target)
            and prod(intrinsic.shape[1:]) == _DIRECT_FRAGMENT
        ):
            yield _with_direct_loads(LaunchPlan(kernel, target, exact), nest, matmul)
        yield select(padded, np.flatnonzero(ragged))


def _suits_direct_loads(kernel: Kernel, matmul: Matmul, target: Target) -> bool:
    """Where IREE takes them itself (ConfigUtils.cpp): plain inputs of 16 bits, at fixed sizes."""
    nest, made = kernel.root, {op.outputs[0].tensor for op in kernel.fused}
    along_k = [operand.loops[-1:] == matmul.k[-1:] for operand in nest.inputs]
    return (
        target.direct_loads
        and kernel.kind is Kind.CONTRACTION
        and None not in nest.extents
        and len(matmul.m) == len(matmul.n) == len(matmul.k) == 1
        and along_k[0]
        and all(o.element.bits == 16 and o.is_plain and o.tensor not in made for o in nest.inputs)
    )


def _with_direct_loads(plan: LaunchPlan, nest: LoopNest, matmul: Matmul) -> Schedule:
    """For tiles that whole subgroups move in full loads, and that a swizzle's rows divide."""
    schedule, tile = plan.schedule, plan.tiling.tile
    assert isinstance(schedule.strategy, TileAndFuse)
    swizzled = tuple(n for n, o in enumerate(nest.inputs) if o.loops[-1:] == matmul.k[-1:])
    options = PipelineOptions(2, pads_rows=False, direct_loads=True, swizzled=swizzled)
    is_odd = any_of(size & (size - 1) != 0 for size in tile)
    is_narrow = any_of(negate(each.is_wide) for each in plan.copies)
    suits = np.broadcast_to(plan.prefetches & negate(is_odd | is_narrow), np.shape(plan.threads))
    direct = replace(schedule, strategy=replace(schedule.strategy, options=options))
    return select(direct, np.flatnonzero(suits))


def _with_whole_words(nest: LoopNest, tiles: ThreadTiles) -> ThreadTiles:
    """IREE leaves a reduction such as argmax scalar, with its results in memory.

    LLVM joins the loads of narrow elements only for whole words of results and short steps.
    """
    result = min(nest.outputs, key=lambda output: output.element.bytes)
    held = region_elements(result, tiles.share) * result.element.bytes
    is_cut = any_of((nest.extents[d] or 1) % tiles.tile[d] != 0 for d in nest.parallel_loops)
    is_short = product(tiles.share[d] for d in nest.reduction_loops) <= _MOST_JOINED
    suits = (held >= REGISTER_BYTES) & is_short & negate(is_cut)
    whole = np.broadcast_to(suits, np.shape(tiles.thread_count))
    is_narrow = result.element.bytes < REGISTER_BYTES
    return select(tiles, np.flatnonzero(whole)) if is_narrow and whole.any() else tiles


def with_threads(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest, lanes = kernel.root, target.subgroup_size
    if nest.form is not Form.STRUCTURED:
        return
    tiles = thread_tiles(kernel, target, shares_reduction=False)
    if not (can_share_reduction(nest) or kernel.requests.pins_anything):
        tiles = _with_whole_words(nest, tiles)
    copies_initial_value = not (kernel.starts_from_fill or kernel.stores_root)
    strategy = TileAndFuse(
        workgroup=on_loops(nest.parallel_loops, tiles.tile),
        reduction=on_loops(nest.reduction_loops, tiles.tile),
        piece=on_loops(nest.parallel_loops, tiles.share),
        adds_initial_value_last=copies_initial_value and kernel.kind is Kind.CONTRACTION,
    )
    threads = in_whole_subgroups(tiles.thread_count, target)
    yield flat(kernel, threads, lanes, strategy)
    if (windows := window_loops(nest)) and copies_initial_value:
        # Only so does IREE keep what each thread reads of the initial value in registers.
        steps = tuple(1 if d in windows else n for d, n in enumerate(strategy.reduction))
        yield flat(kernel, threads, lanes, replace(strategy, reduction=steps))
    matmul = matmul_of(nest)
    if kernel.kind is Kind.CONTRACTION and matmul and matmul.inner_loops and not is_streaming(nest):
        yield flat(kernel, threads, lanes, replace(strategy, promoted=(0, 1)))

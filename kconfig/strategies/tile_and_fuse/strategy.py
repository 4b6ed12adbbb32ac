"""The tiles, pieces and shared memory of a TileAndFuse config."""

from dataclasses import dataclass, replace

import numpy as np

from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import matmul_of, window_loops
from kconfig.schedule.arrays import (
    Ints,
    Mask,
    Sizes,
    any_of,
    ceil_div,
    is_zero,
    minimum,
    product,
    round_up,
    where,
)
from kconfig.schedule.iree_kernel import IreeKernel, in_iree
from kconfig.schedule.ownership import LoopLayout, Ownership, strides
from kconfig.schedule.schedule import LaunchPlan, Strategy
from kconfig.schedule.tiling import Tiling, clamped, intrinsic_spans, region, stated_tiles
from kconfig.strategies.common.iree_buffers import (
    PipelineOptions,
    SharedBuffer,
    input_buffer,
    total_bytes,
)
from kconfig.targets.intrinsics import Intrinsic
from kconfig.targets.target import ConfigFormat


@dataclass(frozen=True)
class TileAndFuse(Strategy):
    name, format = "TileAndFuse", ConfigFormat.LLVMGPU

    workgroup: Sizes
    reduction: Sizes
    """Elements per step; on the intrinsic's K loop, intrinsics."""
    piece: Sizes
    """IREE's `thread` list, or with an intrinsic its `subgroup` list, which counts intrinsics."""
    intrinsic: Intrinsic | None = None
    promoted: tuple[int, ...] = ()
    padding: Sizes = ()
    implicit_gemm: bool = False
    adds_initial_value_last: bool = False
    """IREE's `convert_acc_gemm`."""
    options: PipelineOptions = PipelineOptions()

    def loops(self, kernel: Kernel) -> LoopNest:
        return (self.implicit_gemm and implicit_gemm(kernel.root)) or kernel.root

    def rewritten(self, kernel: Kernel) -> IreeKernel:
        """The kernel as `convert_acc_gemm` leaves it."""
        is_product = matmul_of(nest := self.loops(kernel)) and not window_loops(nest)
        applies = self.adds_initial_value_last and is_product and not kernel.starts_from_fill
        kernel = in_iree(kernel)
        return replace(kernel, adds_initial_value_last=True) if applies else kernel

    def spans(self, nest: LoopNest) -> tuple[int, ...]:
        return intrinsic_spans(self.intrinsic, matmul_of(nest), nest.rank)

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = self.loops(kernel)
        spans = self.spans(nest)
        steps = tuple(size * span for size, span in zip(self.reduction, spans, strict=True))
        stated = stated_tiles(nest, self.workgroup, steps)
        tile = clamped(nest, stated)
        if self.padding:
            tile = tuple(map(round_up, tile, self.padding))
        pieces = tuple(
            size if is_zero(piece) or loop in nest.reduction_loops else minimum(piece * span, size)
            for loop, (size, piece, span) in enumerate(zip(tile, self.piece, spans, strict=True))
        )
        return Tiling(
            nest,
            stated,
            tile,
            workers=tuple(map(ceil_div, tile, pieces)),
            vector=pieces,
            order=tuple(range(nest.rank)),
            staged=tuple(position for position in self.promoted if position < len(nest.inputs)),
            intrinsic=self.intrinsic,
            asks_for_prefetch=self.options.prefetch_stages > 1,
            loads_directly=self.options.direct_loads,
            loops_over_edges=True,
            image=None if nest is kernel.root else kernel.root.inputs[0],
        )

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        """Threads or subgroups take the pieces in turn; an intrinsic deals a piece out to lanes."""
        tiling, lanes = plan.tiling, self.intrinsic.subgroup_size if self.intrinsic else 1
        pieces = map(ceil_div, tiling.vector, self.spans(tiling.nest))
        lists = zip(tiling.workers, pieces, strides(tiling.workers, tiling.order), strict=True)
        layouts = [LoopLayout(int(n), int(piece), subgroup_stride=step) for n, piece, step in lists]
        matmul = matmul_of(tiling.nest)
        if self.intrinsic and matmul and matmul.inner_loops:
            for side, loop in enumerate(matmul.inner_loops[:2]):
                layouts[loop] = layouts[loop].with_fragment(self.intrinsic.fragments[2], side)
            k = matmul.inner_loops[2]
            layouts[k] = LoopLayout(batch=int(tiling.tile[k]))
        threads = np.arange(int(plan.threads))
        if whole := len(threads) // lanes * lanes:
            threads = np.arange(int(self.threads_needed(plan))) % whole
        return (Ownership(threads, lanes, (tuple(layouts),)),)

    def promotes_result(self, nest: LoopNest) -> bool:
        return any(position >= len(nest.inputs) for position in self.promoted)

    def threads_needed(self, plan: LaunchPlan) -> Ints:
        lanes = self.intrinsic.subgroup_size if self.intrinsic else 1
        return lanes * product(plan.tiling.workers)

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        tiling, nest = plan.tiling, plan.tiling.nest
        # An input that is padded or gathered from an image gets a buffer, promoted or not.
        built = self.intrinsic and (self.padding or self.implicit_gemm)
        buffers = [
            input_buffer(region(operand, tiling.tile), operand.element, self.options)
            for position, operand in enumerate(nest.inputs)
            if built or position in tiling.staged
        ]
        if len(nest.outputs) > 1 and nest.reduction_loops:  # Spare threads then stage every result.
            spare = where(self.threads_needed(plan) != plan.threads, 1, 0)
            buffers += [
                SharedBuffer(region(o, tiling.tile), o.element, spare) for o in nest.outputs
            ]
        return total_bytes([*buffers, self._result_buffer(plan)], self.options)

    def _result_buffer(self, plan: LaunchPlan) -> SharedBuffer:
        tiling, kernel, nest = plan.tiling, self.rewritten(plan.kernel), plan.tiling.nest
        shape = region(nest.outputs[0], tiling.tile)
        ragged = any_of(tiling.is_ragged(loop) for loop in nest.parallel_loops)
        if self.promotes_result(plan.tiling.nest):
            reused = ragged | kernel.has_consumer | (not nest.reduction_loops)
            return SharedBuffer(shape, nest.accumulator, where(reused, 1, 2))
        mismatched = self.threads_needed(plan) != plan.threads
        if not self.intrinsic:
            staged = (ragged & bool(self.padding)) | ((ragged | mismatched) & kernel.has_consumer)
            staged = (staged & bool(tiling.staged)) | _leaves_consumer_outside(plan, kernel)
            return SharedBuffer(shape, nest.accumulator, where(staged, 1, 0))
        staged = mismatched | self.cuts_reduction(nest)
        if self.reads_initial_value(kernel):
            staged = staged | _stages_initial_value(kernel, ragged & bool(self.padding))
        # The accumulator is stored, and so padded, intrinsic by intrinsic.
        row = self.intrinsic.shape[1]
        rows = ceil_div(product(shape), row)
        return SharedBuffer((rows, row), nest.accumulator, where(staged, 1, 0))

    def reads_initial_value(self, kernel: Kernel) -> bool:
        return not (kernel.starts_from_fill or self.adds_initial_value_last)

    def cuts_reduction(self, nest: LoopNest) -> bool:
        return not all(is_zero(self.piece[loop]) for loop in nest.reduction_loops)


def _stages_initial_value(kernel: IreeKernel, is_padded: Mask) -> Mask:
    """An intrinsic's accumulator starts in registers, unless it updates a tensor in place.

    A producer is computed there too, but one that reads a whole padded tile takes a buffer.
    """
    if not kernel.starts_from_producer:
        return kernel.stores_root or kernel.is_fusion_open
    result = kernel.root.outputs[0]
    makers = (op for op in kernel.fused if op.outputs[0].tensor == result.tensor)
    is_bias = [all(len(each.shape) < op.rank for each in op.inputs) for op in makers]
    return is_padded & (not any(is_bias))


def _leaves_consumer_outside(plan: LaunchPlan, kernel: Kernel) -> Mask:
    """A consumer joins no thread's loop of dynamic length over a piece that may be cut short."""
    tiling, nest = plan.tiling, plan.tiling.nest
    is_cut = any_of(tiling.is_ragged(d) & (tiling.vector[d] > 1) for d in nest.parallel_loops)
    return is_cut & (tiling.has_dynamic_steps and kernel.has_consumer)

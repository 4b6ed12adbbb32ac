"""The tiles, layouts and shared memory of a VectorDistribute config."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest, Operand
from kconfig.kernel.roles import Matmul, attention_matmuls, first_product, window_loops
from kconfig.schedule.arrays import (
    Ints,
    Mask,
    Sizes,
    any_of,
    is_zero,
    maximum,
    product,
    round_up,
    total,
    where,
)
from kconfig.schedule.ownership import LoopLayout, Ownership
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

_VALUE = 2
"""Attention's third input, which belongs to its second product."""


@dataclass(frozen=True)
class Basis:
    """Splits an id into coordinates: a mixed radix, last count fastest."""

    counts: Sizes
    mapping: tuple[int, ...]
    """Each loop's position in `counts`. A position that no loop takes makes copies."""

    def count(self, loop: int) -> Ints:
        return self.counts[self.mapping[loop]]

    def stride(self, loop: int) -> Ints:
        return product(self.counts[self.mapping[loop] + 1 :])

    @cached_property
    def ids_needed(self) -> Ints:
        """How many ids, counted from 0, it takes to reach every coordinate."""
        return 1 + total((self.count(d) - 1) * self.stride(d) for d in range(len(self.mapping)))


@dataclass(frozen=True)
class Distribution:
    """How one op's tile is spread: over subgroups, then by an intrinsic or over lanes."""

    subgroups: Basis
    intrinsic: Intrinsic | None = None
    lanes: Basis | None = None
    thread: Sizes = ()
    """With `lanes`: neighbouring elements per lane, where 0 counts as 1."""
    promoted: tuple[int, ...] = ()


@dataclass(frozen=True)
class Stage:
    """A distribution on its op. Attention has two stages, any other op one."""

    distribution: Distribution
    rank: int
    loops: tuple[int, ...]
    """The nest's loops that this op has; the distribution's lists go by them."""
    operands: tuple[Operand, ...]
    """The inputs, then the result."""
    matmul: Matmul | None
    bounds: Sizes
    """The tile, cut down to the nest's extents."""

    def _per_loop(self, values: Sizes) -> Sizes:
        known = dict(zip(self.loops, values, strict=True))
        return tuple(known.get(loop, 1) for loop in range(self.rank))

    def counts(self, basis: Basis | None) -> Sizes:
        own = range(len(self.loops))
        return self._per_loop(tuple(basis.count(d) if basis else 1 for d in own))

    def strides(self, basis: Basis | None) -> Sizes:
        own = range(len(self.loops))
        return self._per_loop(tuple(basis.stride(d) if basis else 1 for d in own))

    @cached_property
    def subgroups(self) -> Sizes:
        return self.counts(self.distribution.subgroups)

    @cached_property
    def lanes(self) -> Sizes:
        return self.counts(self.distribution.lanes)

    @cached_property
    def vector(self) -> Sizes:
        thread = self.distribution.thread or (1,) * len(self.loops)
        return self._per_loop(tuple(maximum(size, 1) for size in thread))

    @cached_property
    def units(self) -> Sizes:
        """The elements that all subgroups cover at once."""
        intrinsic = self.distribution.intrinsic
        if intrinsic and self.matmul and self.matmul.inner_loops:
            spans = intrinsic_spans(intrinsic, self.matmul, self.rank)
            return tuple(map(product, zip(self.subgroups, spans, strict=True)))
        return tuple(map(product, zip(self.subgroups, self.lanes, self.vector, strict=True)))

    @cached_property
    def tile(self) -> Sizes:
        """The layout's extents: the bounds rounded up to whole units, with the overhang masked."""
        return tuple(map(round_up, self.bounds, self.units))

    def ownership(self, plan: LaunchPlan) -> Ownership:
        owners = Ownership(np.arange(int(plan.threads)), plan.subgroup_size, self.layouts)
        if not (self.matmul and (inner := self.matmul.inner_loops)):
            return owners
        return replace(owners, intrinsic=self.distribution.intrinsic, inner_loops=inner)

    @cached_property
    def layouts(self) -> tuple[tuple[LoopLayout, ...], ...]:
        """As `Ownership` has them."""
        spread = self.distribution
        batches = tuple(size // unit for size, unit in zip(self.tile, self.units, strict=True))
        counts = self.subgroups, batches, (1,) * self.rank, self.lanes, self.vector
        lists = *counts, self.strides(spread.subgroups), self.strides(spread.lanes)
        plain = tuple(LoopLayout(*map(int, each)) for each in zip(*lists, strict=True))
        if not (spread.intrinsic and self.matmul and self.matmul.inner_loops):
            return (plain,)
        m, n, k = self.matmul.inner_loops
        return tuple(
            tuple(
                each.with_fragment(fragment, sides.index(loop)) if loop in sides else each
                for loop, each in enumerate(plain)
            )
            for fragment, sides in zip(
                spread.intrinsic.fragments, ((m, k), (k, n), (m, n)), strict=True
            )
        )

    @property
    def summed_loops(self) -> list[int]:
        return [loop for loop in self.loops if loop not in self.operands[-1].loops]

    @property
    def shares_sums_among_subgroups(self) -> Mask:
        """Not so where all terms are the first subgroup's, and the others have only padding."""
        loops = self.summed_loops
        return any_of(self.bounds[d] > self.tile[d] // self.subgroups[d] for d in loops)


@dataclass(frozen=True)
class VectorDistribute(Strategy):
    name, format, uses_flat_ids = "VectorDistribute", ConfigFormat.LLVMGPU, True

    workgroup: Sizes
    reduction: Sizes
    """Elements per step. On a consumer that writes whole rows this is IREE's `serial`."""
    distributions: tuple[Distribution, ...]
    partial: bool = False
    """Whether threads keep partial results until the last step (`partial_reduction`)."""
    promoted: tuple[int, ...] = ()
    options: PipelineOptions = PipelineOptions()
    row_passes: tuple["VectorDistribute | None", ...] = ()
    """The config of each of `Kernel.row_passes`, over that op's own loops."""
    keeps_config_when_split: bool = False
    """Whether a twin product has the key `promote_operands`, be its list empty."""

    def _stated(self, nest: LoopNest) -> Sizes:
        """Under an intrinsic IREE itself steps through a window one element at a time."""
        windows = window_loops(nest) if self.distributions[0].intrinsic else ()
        steps = tuple(1 if d in windows and is_zero(n) else n for d, n in enumerate(self.reduction))
        return stated_tiles(nest, self.workgroup, steps)

    def _staged(self, nest: LoopNest) -> tuple[int, ...]:
        """Attention's buffers follow the lists of its products, not that of the op."""
        if nest.form is not Form.ATTENTION:
            return tuple(position for position in self.promoted if position < len(nest.inputs))
        first, second = (distribution.promoted for distribution in self.distributions)
        return (*(p for p in first if p in (0, 1)), *(_VALUE for p in second if p == 1))

    @cached_property
    def _known_stages(self) -> dict[LoopNest, tuple[Stage, ...]]:
        """Tiling, footprint and rules all ask for them."""
        return {}

    def stages(self, nest: LoopNest) -> tuple[Stage, ...]:
        if not (stages := self._known_stages.get(nest)):
            stages = self._known_stages[nest] = self._make_stages(nest)
        return stages

    def _make_stages(self, nest: LoopNest) -> tuple[Stage, ...]:
        bounds = clamped(nest, self._stated(nest))
        if nest.form is Form.ATTENTION:
            return tuple(
                Stage(distribution, nest.rank, matmul.loops, matmul.operands, matmul, bounds)
                for distribution, matmul in zip(
                    self.distributions, attention_matmuls(nest), strict=True
                )
            )
        loops, operands = tuple(range(nest.rank)), (*nest.inputs, nest.outputs[0])
        matmul = first_product(nest)
        return (Stage(self.distributions[0], nest.rank, loops, operands, matmul, bounds),)

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = kernel.root
        stages = self.stages(nest)
        last = stages[-1]
        owners = [last if loop in last.loops else stages[0] for loop in range(nest.rank)]
        lanes = last.distribution.lanes
        rank_in_id = dict(zip(last.loops, lanes.mapping, strict=True)) if lanes else {}
        return Tiling(
            nest,
            stated=self._stated(nest),
            tile=tuple(stage.tile[d] for d, stage in enumerate(owners)),
            workers=tuple(stage.subgroups[d] * stage.lanes[d] for d, stage in enumerate(owners)),
            vector=tuple(stage.vector[d] for d, stage in enumerate(owners)),
            order=tuple(sorted(range(nest.rank), key=lambda loop: rank_in_id.get(loop, -1))),
            staged=self._staged(nest),
            intrinsic=last.distribution.intrinsic,
            asks_for_prefetch=self.options.prefetch_stages > 1,
            loads_directly=self.options.direct_loads,
            keeps_partial_sums=self.partial,
        )

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        return tuple(stage.ownership(plan) for stage in self.stages(plan.kernel.root))

    def row_pass_ownership(self, plan: LaunchPlan) -> dict[int, tuple[Sizes, Ownership]]:
        stages = enumerate(stage for _, stage in self.row_pass_stages(plan.kernel))
        return {place: (stage.bounds, stage.ownership(plan)) for place, stage in stages if stage}

    def row_pass_stages(self, kernel: Kernel) -> Iterator[tuple[LoopNest, Stage | None]]:
        """Each row pass with its stage, if it has a config. Its rows are the root's tile."""
        for position, own in zip(kernel.row_passes, self.row_passes, strict=True):
            op, loops = kernel.fused[position], kernel.fused_loops[position]
            if own is None:
                yield op, None
                continue
            tiles = tuple(
                self.workgroup[loop]
                if loop in kernel.root.parallel_loops and loop is not None
                else step
                for loop, step in zip(loops, own.reduction, strict=True)
            )
            yield op, replace(own, workgroup=tiles).stages(op)[0]

    def copies(self, nest: LoopNest) -> list[tuple[int, Operand, Sizes]]:
        """Position, operand and the loops' tile of each input that is copied to shared memory."""
        stages = self.stages(nest)
        return [
            (position, operand, stages[-1 if position == _VALUE else 0].tile)
            for position, operand in enumerate(nest.inputs)
            if position in self._staged(nest) and operand.shape
        ]

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        kernel, nest = plan.kernel, plan.kernel.root
        stages = self.stages(nest)
        buffers = [
            input_buffer(region(operand, tile), operand.element, self.options)
            for _, operand, tile in self.copies(nest)
        ]
        if nest.form is Form.ATTENTION:
            buffers += _score_buffers(*stages)
        elif len(nest.inputs) in self.promoted and not kernel.starts_from_fill:
            buffers.append(SharedBuffer(region(nest.outputs[0], stages[0].tile), nest.accumulator))
        buffers += _scratch(stages[-1], nest)
        for op, stage in self.row_pass_stages(kernel):
            if stage:
                buffers += _scratch(stage, op)
        return total_bytes(buffers, self.options)


def moves_scores(first: Stage, second: Stage) -> Mask:
    """The scores go through shared memory unless both intrinsics lay them out alike."""
    produced, consumed = first.distribution.intrinsic, second.distribution.intrinsic
    if not produced or not consumed:
        return False
    moved = any_of(first.subgroups[d] != second.subgroups[d] for d in second.operands[0].loops)
    moved = moved | (not produced.fragments[2].matches(consumed.fragments[0]))
    return moved | (0 in second.distribution.promoted)


def _score_buffers(first: Stage, second: Stage) -> list[SharedBuffer]:
    produced, consumed = first.distribution.intrinsic, second.distribution.intrinsic
    if not produced or not consumed:
        return []
    scores, result = second.operands[0], second.operands[2]
    rows = [loop for loop in scores.loops if loop in result.loops]
    rows_move = any_of(first.subgroups[loop] != second.subgroups[loop] for loop in rows)
    rows_move = rows_move | (produced.fragments[2] != consumed.fragments[2])
    copies = where(moves_scores(first, second), 1, 0)
    statistic = SharedBuffer(
        tuple(second.tile[loop] for loop in rows), result.element, where(rows_move, 1, 0)
    )
    return [SharedBuffer(region(scores, second.tile), scores.element, copies), statistic, statistic]


def _scratch(stage: Stage, nest: LoopNest) -> list[SharedBuffer]:
    """Subgroups that share a reduction exchange their partial results in shared memory."""
    if stage.distribution.intrinsic:
        return []
    sharing = product(stage.subgroups[loop] for loop in nest.reduction_loops)
    shapes = [(*region(output, stage.tile), sharing) for output in nest.outputs]
    if nest.form is Form.ATTENTION:
        rows = (stage.tile[d] for d in stage.operands[0].loops if d in nest.parallel_loops)
        statistic = (sharing, *rows)  # Each row's maximum, and its sum.
        shapes = [(sharing, *shapes[0][:-1]), statistic, statistic]
    return [SharedBuffer(shape, nest.accumulator, where(sharing > 1, 1, 0)) for shape in shapes]

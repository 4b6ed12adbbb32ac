"""A group of ops as a Kernel on one target, and the way back from its loops to the file's."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import prod

from xdsl.ir import Operation, SSAValue

from kconfig.ir.assemble import Assembly
from kconfig.ir.iree import dispatch_formation as formation
from kconfig.ir.iree.size_facts import (
    SizeFacts,
    loop_facts,
    loop_sizes,
    planned_size,
    workload_ordinal,
)
from kconfig.ir.iree.slices import row_offsets
from kconfig.ir.op_groups import OpGroup
from kconfig.ir.ops import op_name
from kconfig.ir.requests import read_requests
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Body, LoopNest
from kconfig.schedule import rules
from kconfig.schedule.fields import FieldsError
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.launch_only import LaunchOnly
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.structure import StructureError
from kconfig.targets.target import ConfigFormat, Target

NO_OP = Kernel(LoopNest((), (), (), (), Body((), ())))
"""Stands in for a kernel without a model, so that its launch can still be judged."""
_MOST_PLANNED_ITERATIONS = 2**56
"""More would overflow the search's integers."""


class LiftedKernel:
    def __init__(self, group: OpGroup, target: Target, workload: Sequence[int] = ()) -> None:
        self.group, self.root, self.target = group, group.root, target
        self.workload = workload
        """The expected values of the dispatch's workload ordinals, as far as they are known."""
        self.awaits_dispatch = target.is_for_iree and not group.is_dispatch
        """Whether IREE will rewrite the ops before it reads their config."""
        self.obstacle = group.obstacle

    def on(self, target: Target) -> "LiftedKernel":
        return LiftedKernel(self.group, target, self.workload)

    @cached_property
    def assembly(self) -> Assembly:
        return Assembly(self.group)

    @cached_property
    def view(self) -> formation.LoopView:
        root = self._planned_kernel.root
        if self.awaits_dispatch:
            return formation.as_iree_reads_it(self.group, root)
        if self.target.is_for_iree:
            return formation.as_dispatched(self.group, root, self.size_facts)
        return formation.as_written(root)

    @cached_property
    def kernel(self) -> Kernel:
        """Raises `StructureError` for a malformed pin or split attribute."""
        if self.obstacle:
            return NO_OP
        try:
            requests = read_requests(self.root, self.view.written)
        except FieldsError as error:
            raise StructureError(rules.MALFORMED_CONFIG, f"a kconfig attribute: {error}") from None
        group, is_early = self.group, self.awaits_dispatch
        kernel = replace(
            self._planned_kernel,
            root=self.view.nest,
            requests=self.view.translate(requests),
            has_paged_inputs=group.has_paged_inputs,
            parts=(self.batch and planned_size(self.batch, self.workload)) or group.parts,
            most_terms=self._most_terms(),
        )
        if not self.target.is_for_iree:
            return kernel
        is_spirv = self.target.config_format is ConfigFormat.SPIRV
        detaches = is_early and formation.detaches_initial_value(group)
        return replace(
            in_iree(kernel),
            row_offsets=row_offsets(group) if is_spirv else frozenset(),
            is_on_buffers=is_spirv and group.is_dispatch and not self.root.results,
            has_wrapping_bound=any(facts.wraps for facts in self.size_facts.values()),
            stays_named=formation.stays_named(group),
            adds_initial_value_last=detaches,
            starts_from_producer=formation.has_computed_initial_value(group) and not detaches,
            is_fusion_open=is_early and formation.is_fusion_open(group),
        )

    @cached_property
    def size_facts(self) -> dict[int, SizeFacts]:
        """By the written op's loops."""
        nest = self.assembly.kernel.root
        return loop_facts(self.root, nest) if None in nest.extents else {}

    @cached_property
    def workload_ordinals(self) -> dict[int, int]:
        """By the written op's dynamic loops, where a loop's size is plainly one ordinal."""
        ordinals = ((loop, workload_ordinal(size)) for loop, size in reversed(self._loop_sizes))
        return {loop: ordinal for loop, ordinal in ordinals if ordinal is not None}

    @cached_property
    def _loop_sizes(self) -> list[tuple[int, SSAValue]]:
        """A size may stand only at a fused op, such as the fill."""
        if self.obstacle or None not in (kernel := self.assembly.kernel).root.extents:
            return []
        sizes = loop_sizes(self.root, kernel.root)
        fused = zip(self.assembly.fused_ops, kernel.fused, kernel.fused_loops, strict=True)
        for op, nest, loops in fused:
            sizes += [(d, n) for own, n in loop_sizes(op, nest) if (d := loops[own]) is not None]
        return sizes

    @cached_property
    def _planned_kernel(self) -> Kernel:
        kernel = self.assembly.kernel
        traced = ((d, planned_size(size, self.workload)) for d, size in reversed(self._loop_sizes))
        sizes = {loop: max(size, 1) for loop, size in traced if size is not None}

        def planned(nest: LoopNest, loops: Sequence[int | None]) -> LoopNest:
            return replace(nest, planned=tuple(None if d is None else sizes.get(d) for d in loops))

        root = planned(kernel.root, range(kernel.root.rank))
        is_usual = root.planned_extents == kernel.root.planned_extents
        if is_usual or prod(root.planned_extents) > _MOST_PLANNED_ITERATIONS:
            return kernel
        return replace(
            kernel, root=root, fused=tuple(map(planned, kernel.fused, kernel.fused_loops))
        )

    @property
    def batch(self) -> SSAValue | None:
        """The trips of a loop that gives each image of a batch workgroups of its own."""
        loop = self.root.parent_op()
        is_batch = loop and op_name(loop) == "scf.forall" and not loop.results
        return loop.operands[0] if loop and is_batch and len(loop.operands) == 1 else None

    def _most_terms(self) -> int | None:
        nest = self.view.written
        dynamic = [loop for loop in nest.reduction_loops if nest.extents[loop] is None]
        facts = self.size_facts
        limits = [most for loop in dynamic if (most := facts.get(loop, SizeFacts()).most)]
        return prod(limits) if limits and len(limits) == len(dynamic) else None

    def as_written(self, plan: LaunchPlan) -> LaunchPlan:
        """The same tiles on the op's loops as they stand in the file, for naming regions."""
        view = self.view
        if self.obstacle or view.nest == view.written:
            return plan
        pairs = zip(view.nest.parallel_loops, plan.parallel_tiles, strict=True)
        tiles = {view.groups[loop][-1]: tile for loop, tile in pairs if view.groups[loop]}
        workgroup = tuple(tiles.get(loop, 1) or 0 for loop in range(view.written.rank))
        kernel = replace(self.assembly.kernel, requests=read_requests(self.root, view.written))
        strategy = LaunchOnly("its loops are not IREE's", workgroup)
        return LaunchPlan(kernel, plan.target, replace(plan.schedule, strategy=strategy))

    @property
    def row_pass_ops(self) -> list[Operation]:
        return [self.assembly.fused_ops[position] for position in self.kernel.row_passes]

"""The time of a matmul or convolution on intrinsics. Its constants come from measured times.

In each step a workgroup copies its inputs from the second cache to shared memory, and its
subgroups read them from there into the matrix units. The step takes as long as the workgroups of a
unit keep its parts busy, or as one subgroup needs to get through it alone, whichever is more.
"""

from collections.abc import Callable
from functools import cached_property
from math import prod

import numpy as np

from kconfig.schedule.arrays import Floats, minimum, negate, product, total
from kconfig.schedule.tiling import region_elements
from kconfig.search.cost.model import Estimate, matrix_rate
from kconfig.search.cost.penalties import matrix_penalties
from kconfig.search.cost.traffic import line_bytes

_Cycles = Callable[[Floats], Floats]
"""By the number of workgroups that share a unit."""

_LATENCY_CYCLES = 200
"""Of a load that nothing hides, as a fit on the sweeps alone gives it."""
_BARRIER_CYCLES = 60
"""The two of a step. A lone subgroup has none."""
_LANES_PER_CYCLE = 16
"""Whose addresses the first cache takes at once, however narrow their loads are."""
_ISSUE_CYCLES = 4
"""For a subgroup to issue one load of a copy."""
_OVERLAP = 4
"""The norm by which matrix units and shared memory overlap; the maximum would be perfect."""


class MatrixEstimate(Estimate):
    @cached_property
    def score(self) -> Floats:
        """The model is as unsure of memory as of the rest, so penalties count on the whole time."""
        return prod(self.penalties.values(), start=self.seconds)

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        return super().penalties | matrix_penalties(self.plan)

    @property
    def is_calibrated(self) -> bool:
        """AMD has timed static products whose inputs are copied from memory to shared memory."""
        kernel, tiling = self.plan.kernel, self.plan.tiling
        made = {output.tensor for op in kernel.fused for output in op.outputs}
        is_loaded = made.isdisjoint(operand.tensor for operand in kernel.root.inputs)
        is_copied = is_loaded and len(tiling.staged) == 2 and not tiling.loads_directly
        is_rocm = tiling.is_llvmgpu and self.plan.target.family.vendor == "amd"
        return is_rocm and is_copied and None not in kernel.root.extents

    @cached_property
    def on_chip(self) -> Floats:
        return self._seconds(
            self._step_cycles, lambda n: self.fit.prologue_cycles + self._edge_traffic(n)
        )

    @property
    def resources(self) -> dict[str, Floats]:
        return {
            "arithmetic": self._seconds(self._arithmetic),
            "local loads": self._seconds(self._local),
            "cache traffic": self._seconds(lambda n: n * self._cache, self._edge_traffic),
            "latency": self._seconds(lambda _: self._waiting, lambda _: self.fit.prologue_cycles),
        }

    def _seconds(self, step: _Cycles, edge: _Cycles = lambda _: 0) -> Floats:
        """Full rounds of workgroups on the busiest unit, and then the rest."""
        rounds, rest = np.divmod(self.per_unit, self.together)
        full, last = (self.steps * step(n) + edge(n) for n in (self.together, np.maximum(rest, 1)))
        return self.seconds_of(rounds * full + (rest > 0) * last)

    def _step_cycles(self, together: Floats) -> Floats:
        arithmetic, local = self._arithmetic(together), self._local(together)
        busy = (arithmetic**_OVERLAP + local**_OVERLAP) ** (1 / _OVERLAP) + together * self._cache
        cycles: Floats = np.hypot(busy, self._multiplying + self._reading + self._waiting)
        return cycles

    def _edge_traffic(self, together: Floats) -> Floats:
        """The first step's inputs, and the results."""
        results = line_bytes(self.plan, self.plan.tiling.nest.outputs[0])
        return together * (self._cache + results / self.fit.cache_bytes_per_cycle)

    def _arithmetic(self, together: Floats) -> Floats:
        per_simd = np.ceil(together * self.subgroups / self.plan.target.simds_per_unit)
        cycles: Floats = per_simd * self._multiplying * self.fit.matrix_slowdown
        return cycles

    def _local(self, together: Floats) -> Floats:
        return together * (self.subgroups * self._reading + self._writing)

    @cached_property
    def _multiplying(self) -> Floats:
        """One subgroup's cycles in a step, as are the next three."""
        plan = self.plan
        return 1.0 * product(plan.tiling.share) * plan.target.simds_per_unit / matrix_rate(plan)

    @cached_property
    def _reading(self) -> Floats:
        tiling, slowdown = self.plan.tiling, self.fit.conflict_slowdown
        size = total(region_elements(o, tiling.share) * o.element.bytes for o in tiling.nest.inputs)
        conflicts: Floats = np.where(self.plan.loses_padding, slowdown, 1)
        return 1.0 * size * conflicts / self.plan.target.local_bytes_per_clock

    @cached_property
    def _writing(self) -> Floats:
        """The whole workgroup's, since all wait for it."""
        copied = total(each.bytes for each in self.plan.copies)
        return 1.0 * copied / self.plan.target.local_bytes_per_clock

    @cached_property
    def _waiting(self) -> Floats:
        plan = self.plan
        in_turn = total(each.loads * each.is_loop for each in plan.copies)
        latency = _LATENCY_CYCLES * np.maximum(1.0 * in_turn, 1) * negate(plan.prefetches)
        issuing = _ISSUE_CYCLES * total(each.loads for each in plan.copies)
        storing = self.fit.store_slowdown * self._writing * (not plan.tiling.loads_directly)
        barriers = _BARRIER_CYCLES * (self.subgroups > 1)
        waiting: Floats = barriers + latency + issuing + storing
        return waiting

    @cached_property
    def _cache(self) -> Floats:
        """An input that is not staged is loaded by each subgroup that needs it."""
        plan, tiling = self.plan, self.plan.tiling
        inside = tuple(map(minimum, tiling.tile, tiling.nest.planned_extents))
        size = sum(
            line_bytes(plan, operand, inside)
            if position in tiling.staged
            else self.subgroups * line_bytes(plan, operand, tiling.share)
            for position, operand in enumerate(tiling.nest.inputs)
        )
        addresses = 1.0 * plan.threads * total(each.loads for each in plan.copies)
        by_bytes = size / self.fit.cache_bytes_per_cycle
        cycles: Floats = np.maximum(by_bytes, addresses / _LANES_PER_CYCLE)
        return cycles

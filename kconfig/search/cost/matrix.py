"""The time of a matmul or convolution on intrinsics. Its constants come from measured sweeps.

In each step a workgroup copies its inputs from the second cache to shared memory, and its
subgroups read them from there into the matrix units. The step takes as long as the workgroups of a
unit keep its parts busy, or as one subgroup needs to get through it alone, whichever is more.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kconfig.schedule.arrays import (
    Floats,
    Ints,
    Mask,
    any_of,
    ceil_div,
    negate,
    product,
    total,
    where,
)
from kconfig.schedule.tiling import region_elements
from kconfig.search.cost.fitted import MATRIX_FIT, MatrixFit
from kconfig.search.cost.model import LAUNCH_SECONDS, Estimate, matrix_rate
from kconfig.search.cost.traffic import line_bytes, memory_seconds

_Cycles = Callable[[Floats], Floats]
"""By the number of workgroups that share a unit."""

_BARRIER_CYCLES = 60
"""The two of a step. A fit gives 46, and ranks no differently."""
_LANES_PER_CYCLE = 16
"""Whose addresses the first cache takes at once, however narrow their loads are."""
_OFF_PATH_PENALTY = 1.25
"""For each of masks, narrow loads, too many loads, a lost prefetch and full registers. Few such
kernels were timed, and their code is plainly worse, so they must promise this much more."""
_FULL_REGISTERS = 0.9
"""Of a thread's budget. Past it, AMD's assembly shows spills where two sides of the tile are no
powers of two. The measured tiles that are powers of two run fast up to the budget."""
_MOST_LOADS = 24
"""Of a thread in a step. Gathering 64 elements takes 240 registers, and LLVM ten seconds."""
_SCRATCH_PENALTY = 2
"""Strong enough that a smaller tile always wins."""
_RESULTS_AT_ONCE, _MASKED_RESULTS_AT_ONCE = 64, 16
"""Of a lane, in a consumer and in a masked store."""
_UNROLLED_MASKED_RESULTS = 32
"""Up to this many, AMD's assembly shows the loop unrolled."""
_OVERLAP = 4
"""The norm by which matrix units and shared memory overlap; the maximum would be perfect."""


@dataclass(frozen=True)
class MatrixEstimate(Estimate):
    fit: MatrixFit = MATRIX_FIT

    def slowed(self, factor: Floats) -> Floats:
        seconds: Floats = LAUNCH_SECONDS + np.hypot(self._on_chip * factor, self._memory)
        return seconds

    @property
    def is_calibrated(self) -> bool:
        """AMD has timed static products whose inputs are copied from memory to shared memory."""
        kernel, tiling = self.plan.kernel, self.plan.tiling
        made = {output.tensor for op in kernel.fused for output in op.outputs}
        is_copied = len(tiling.staged) == 2 and made.isdisjoint(
            o.tensor for o in kernel.root.inputs
        )
        is_rocm = tiling.is_llvmgpu and self.plan.target.family.vendor == "amd"
        return (
            is_rocm and is_copied and not tiling.loads_directly and None not in kernel.root.extents
        )

    @cached_property
    def spill_risk(self) -> Floats:
        return self.spill_factor(self.fit.spill_growth, self.fit.second_file_growth)

    @cached_property
    def _on_chip(self) -> Floats:
        return self._seconds(self._step_cycles, self._edge_cycles)

    @property
    def parts(self) -> dict[str, float]:
        parts = {
            "arithmetic": self._seconds(self._arithmetic),
            "local loads": self._seconds(self._local),
            "cache traffic": self._seconds(lambda n: n * self._cache, self._edge_traffic),
            "latency": self._seconds(lambda _: self._waiting, lambda _: self.fit.prologue_cycles),
            "spills": self._on_chip * (self.spills - 1),
            "memory traffic": self._memory,
            "launch": LAUNCH_SECONDS,
        }
        return {name: float(seconds) for name, seconds in parts.items()}

    def _seconds(self, step: _Cycles, edge: _Cycles = lambda _: 0) -> Floats:
        """Full rounds of workgroups on the busiest unit, and then the rest."""
        tiling = self.plan.tiling
        steps = 1.0 * product(tiling.planned_trips(loop) for loop in tiling.nest.reduction_loops)
        rounds, rest = np.divmod(self.per_unit, self.together)
        full, last = (steps * step(n) + edge(n) for n in (self.together, np.maximum(rest, 1)))
        seconds: Floats = (rounds * full + (rest > 0) * last) / (self.plan.target.clock_ghz * 1e9)
        return seconds

    def _step_cycles(self, together: Floats) -> Floats:
        arithmetic, local = self._arithmetic(together), self._local(together)
        busy = (arithmetic**_OVERLAP + local**_OVERLAP) ** (1 / _OVERLAP) + together * self._cache
        cycles: Floats = np.hypot(busy, self._multiplying + self._reading + self._waiting)
        return cycles

    def _edge_cycles(self, together: Floats) -> Floats:
        return self.fit.prologue_cycles + self._edge_traffic(together)

    def _edge_traffic(self, together: Floats) -> Floats:
        """The first step's inputs, and the results."""
        results = line_bytes(self.plan, self.plan.tiling.nest.outputs[0])
        return together * (self._cache + results / self.fit.cache_bytes_per_cycle)

    def _arithmetic(self, together: Floats) -> Floats:
        per_simd = np.ceil(together * self._subgroups / self.plan.target.simds_per_unit)
        cycles: Floats = per_simd * self._multiplying * self.fit.matrix_slowdown
        return cycles

    def _local(self, together: Floats) -> Floats:
        return together * (self._subgroups * self._reading + self._writing)

    @cached_property
    def _subgroups(self) -> Ints:
        return ceil_div(self.plan.threads, self.plan.subgroup_size)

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
        plan, fit = self.plan, self.fit
        in_turn = total(each.loads * each.is_loop for each in plan.copies)
        latency = fit.latency_cycles * np.maximum(1.0 * in_turn, 1) * negate(plan.prefetches)
        issuing = fit.cycles_per_load * total(each.loads for each in plan.copies)
        storing = fit.store_slowdown * self._writing * (not plan.tiling.loads_directly)
        waiting: Floats = _BARRIER_CYCLES + latency + issuing + storing
        return waiting

    @cached_property
    def _cache(self) -> Floats:
        """An input that is not staged is loaded by each subgroup that needs it."""
        plan, tiling = self.plan, self.plan.tiling
        size = sum(
            line_bytes(plan, operand)
            if position in tiling.staged
            else self._subgroups * line_bytes(plan, operand, tiling.share)
            for position, operand in enumerate(tiling.nest.inputs)
        )
        addresses = 1.0 * plan.threads * total(each.loads for each in plan.copies)
        cycles: Floats = np.maximum(
            size / self.fit.cache_bytes_per_cycle, addresses / _LANES_PER_CYCLE
        )
        return cycles

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        plan, tiling = self.plan, self.plan.tiling
        faults: dict[str, Mask] = {
            "masks": any_of(map(tiling.needs_mask, range(tiling.nest.rank))),
            "narrow loads": any_of(negate(each.is_wide) for each in plan.copies),
            "many loads a step": total(each.loads for each in plan.copies) > _MOST_LOADS,
            "no prefetch": negate(plan.prefetches) & plan.target.family.has_prefetching,
            "nearly full registers": (
                plan.register_use.expected > _FULL_REGISTERS * plan.register_use.budget
            )
            & (total((size & (size - 1) > 0) * 1 for size in tiling.tile) > 1),
        }
        return {
            **super().penalties,
            **{name: np.where(is_so, _OFF_PATH_PENALTY, 1) for name, is_so in faults.items()},
            "results in scratch memory": np.where(
                self._stores_through_scratch, _SCRATCH_PENALTY, 1
            ),
        }

    @property
    def _stores_through_scratch(self) -> Mask:
        """TileAndFuse loops over a lane's results where they are many (TileLargeTensors.cpp).

        Unless LLVM unrolls that loop, they must be in memory to be indexed.
        """
        plan, tiling = self.plan, self.plan.tiling
        results = region_elements(tiling.nest.outputs[0], tiling.share) // plan.subgroup_size
        is_masked = any_of(map(tiling.needs_mask, tiling.nest.parallel_loops))
        if plan.target.family.has_assembly:
            most = where(is_masked, _UNROLLED_MASKED_RESULTS, _RESULTS_AT_ONCE)
            loops = (results > most) & plan.kernel.has_consumer
            loads = is_masked & (results > _RESULTS_AT_ONCE) & (not plan.kernel.starts_from_fill)
            return (loops | loads) & tiling.loops_over_edges
        loops = (results > _RESULTS_AT_ONCE) & plan.kernel.has_consumer
        return (loops | (is_masked & (results > _MASKED_RESULTS_AT_ONCE))) & tiling.loops_over_edges

    @cached_property
    def _memory(self) -> Floats:
        return memory_seconds(self.plan, self.together)

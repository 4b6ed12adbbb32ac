"""The time of shaders, and of IREE's attention and its products and windows on single threads.

A workgroup alternates between steps of its reduction loops. Each step keeps three parts of its
compute unit busy: the ALUs, the port to shared memory and the first cache, and the port to the
second cache. Workgroups that share a unit hide each other's waiting. The constants are round
figures common to current GPUs; `fitted.py` has those that come from measured times.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls, matmul_of
from kconfig.schedule.arrays import Floats, Ints, ceil_div, product, total
from kconfig.schedule.registers import hardware_lanes
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling, region_elements
from kconfig.search.cost.fitted import MATRIX_FIT, THREAD_FIT, ThreadFit
from kconfig.search.cost.loads import product_cycles, streaming_cycles
from kconfig.search.cost.model import (
    CACHE_BYTES_PER_CYCLE,
    EXCHANGE_CYCLES,
    MEMORY_LATENCY_CYCLES,
    SETUP_INSTRUCTIONS,
    STEP_INSTRUCTIONS,
    Estimate,
    is_thread_tiled_product,
    matrix_rate,
)
from kconfig.search.cost.penalties import attention_penalties
from kconfig.search.cost.traffic import line_bytes

_SOFTMAX_INSTRUCTIONS = 12
"""Per score: scale, maximum, subtraction, a quarter-rate exponential, sum and narrowing."""


@dataclass(frozen=True)
class _Phase:
    """The cycles for which one workgroup keeps each part of its unit busy, and those it waits."""

    math: Floats
    local: Floats
    cache: Floats
    waiting: Floats


@dataclass(frozen=True)
class GpuEstimate(Estimate):
    thread_fit: ThreadFit = THREAD_FIT

    @cached_property
    def on_chip(self) -> Floats:
        busy = self.together * (self._edge.cache + self._edge.local + self._edge.math)
        return self._on_chip_seconds(self._step_cycles(), np.hypot(busy, self._edge.waiting))

    @property
    def resources(self) -> dict[str, Floats]:
        step, edge, together = self._step, self._edge, self.together
        return {
            "arithmetic": self._on_chip_seconds(step.math, edge.math) * together,
            "local loads": self._on_chip_seconds(step.local, edge.local) * together,
            "cache traffic": self._on_chip_seconds(step.cache, edge.cache) * together,
            "latency": self._on_chip_seconds(step.waiting, edge.waiting),
        }

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        own = attention_penalties(self.plan) if self.plan.tiling.intrinsic else {}
        return super().penalties | own

    @cached_property
    def spill_risk(self) -> Floats:
        """The slowdown where spills are certain, and in IREE's code where they are only likely."""
        need = self.registers / self.plan.register_use.budget
        certain: Floats = np.where(need > 1, self.thread_fit.spill_slowdown * need, 1)
        tiling, family = self.plan.tiling, self.plan.target.family
        # Measured times show that NVIDIA's compiler copes with long steps of a wide product.
        if not tiling.is_llvmgpu or (is_thread_tiled_product(tiling) and not family.has_assembly):
            return certain
        return np.maximum(certain, super().spill_risk)

    def _on_chip_seconds(self, step_cycles: Floats, edge_cycles: Floats) -> Floats:
        cycles = (1 + len(self.plan.kernel.row_passes)) * (self.steps * step_cycles + edge_cycles)
        return self.seconds_of(np.ceil(self.per_unit / self.together) * cycles)

    @cached_property
    def _subgroups_per_simd(self) -> Floats:
        return self.together * self.subgroups / self.plan.target.simds_per_unit

    @cached_property
    def _step(self) -> _Phase:
        plan, tiling = self.plan, self.plan.tiling
        stepping = [p for p in tiling.nest.loaded_inputs if _is_stepped(tiling, p)]
        lanes = self.subgroups * hardware_lanes(plan.subgroup_size)
        fetched = sum(line_bytes(plan, tiling.nest.inputs[position]) for position in stepping)
        barriers = 2 * (EXCHANGE_CYCLES + self.subgroups) * bool(tiling.staged)
        return _Phase(
            math=_math_cycles(plan, lanes) / np.minimum(self._subgroups_per_simd, 1),
            local=sum(_local_cycles(plan, position, self.thread_fit) for position in stepping),
            cache=fetched / CACHE_BYTES_PER_CYCLE,
            # A paged row is loaded only once its index has arrived.
            waiting=MEMORY_LATENCY_CYCLES * (1 + plan.kernel.has_paged_inputs) + barriers,
        )

    def _step_cycles(self) -> Floats:
        """One step of each of the workgroups that share a unit."""
        step = self._step
        overlapped = np.hypot(np.hypot(step.math, step.local), step.cache)
        # One subgroup uses the three parts in turn; only other subgroups can overlap them.
        in_turn = step.math + step.local + step.cache
        busy = overlapped + (in_turn - overlapped) / np.maximum(self._subgroups_per_simd, 1)
        barriers = step.waiting - MEMORY_LATENCY_CYCLES
        cycles: Floats = np.hypot(self.together * busy + barriers, step.waiting)
        return cycles

    @cached_property
    def _edge(self) -> _Phase:
        """What comes before the first step and after the last."""
        plan, tiling, nest = self.plan, self.plan.tiling, self.plan.tiling.nest
        once = [nest.inputs[p] for p in nest.loaded_inputs if not _is_stepped(tiling, p)]
        rounds = np.log2(1.0 * product(tiling.workers[loop] for loop in nest.reduction_loops))
        results = product(tiling.share[loop] for loop in nest.parallel_loops)
        instructions = SETUP_INSTRUCTIONS + 2 * rounds * results
        return _Phase(
            math=plan.threads * instructions / plan.target.vector_fma_per_clock,
            local=0 if tiling.intrinsic else streaming_cycles(plan, nest.outputs[0], staged=False),
            cache=sum(line_bytes(plan, o) for o in (*once, *nest.outputs)) / CACHE_BYTES_PER_CYCLE,
            waiting=MEMORY_LATENCY_CYCLES + rounds * EXCHANGE_CYCLES,
        )


def _is_stepped(tiling: Tiling, position: int) -> bool:
    """Whether each step needs a new part of the input. IREE keeps attention's queries."""
    nest = tiling.nest
    if nest.form is Form.ATTENTION:
        return position != 0 or not tiling.is_llvmgpu
    loops = nest.inputs[position].loops
    return not nest.reduction_loops or any(loop in nest.reduction_loops for loop in loops)


def _math_cycles(plan: LaunchPlan, lanes: Ints) -> Floats:
    tiling, nest, target = plan.tiling, plan.tiling.nest, plan.target
    points, scores = product(tiling.share), 0 * lanes
    if nest.form is Form.ATTENTION:
        first, second = attention_matmuls(nest)
        shares = tiling.scoring_share, tiling.share
        points = total(
            product(share[d] for d in matmul.loops)
            for share, matmul in zip(shares, (first, second), strict=True)
        )
        scores = region_elements(first.result, tiling.share)
    elif nest.form is Form.SOFTMAX:
        scores = points
    elif not matmul_of(nest):
        points = points * max(len(nest.body.steps), 1)
    overhead = lanes * STEP_INSTRUCTIONS
    if not tiling.intrinsic:
        instructions = lanes * (points + scores * _SOFTMAX_INSTRUCTIONS)
        return (instructions + overhead) / target.vector_fma_per_clock
    subgroups = lanes // plan.subgroup_size
    instructions = subgroups * scores * _SOFTMAX_INSTRUCTIONS + overhead
    return subgroups * points / matrix_rate(plan) + instructions / target.vector_fma_per_clock


def _local_cycles(plan: LaunchPlan, position: int, fit: ThreadFit) -> Floats:
    tiling, rate = plan.tiling, plan.target.local_bytes_per_clock
    operand, staged = tiling.nest.inputs[position], position in tiling.staged
    filling = staged * region_elements(operand, tiling.tile) * operand.element.bytes
    if tiling.intrinsic:
        subgroups = ceil_div(plan.threads, plan.subgroup_size)
        reading = subgroups * region_elements(operand, tiling.share) * operand.element.bytes
        conflicts: Floats = np.where(plan.loses_padding, MATRIX_FIT.conflict_slowdown, 1)
        return (filling + reading * conflicts) / rate
    if is_thread_tiled_product(tiling):
        return filling / rate + product_cycles(plan, operand, staged, fit)
    return filling / rate + streaming_cycles(plan, operand, staged)

"""The time of a schedule on a CPU that stands in for a GPU.

Its driver runs a subgroup's arithmetic in one vector instruction, but loads and stores one lane's
element at a time. Nothing overlaps, and neither vector loads nor workgroup memory are any faster.
"""

from functools import cached_property

import numpy as np

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls, matmul_of
from kconfig.schedule.arrays import Floats, Ints, Sizes, ceil_div, product, total
from kconfig.schedule.tiling import Tiling, region_elements
from kconfig.search.cost.model import Estimate
from kconfig.strategies.portable.loop_limit import may_be_cut_off

_EXPONENTIAL_INSTRUCTIONS = 20
"""A polynomial, with the maximum, subtraction and sum round it."""
_CONTROL_CYCLES = 100
"""For a subgroup to start, to go round a loop, or to hand over at a barrier."""
_CYCLES_PER_FETCHED_BYTE = 0.4
"""Into a core's own cache. Timed: eight subgroups that share a matmul's input gain some 12%."""
_CUT_OFF_PENALTY = 10_000
"""A kernel that may be cut off is of no use, so it ranks behind the slowest that is not."""


class SoftwareEstimate(Estimate):
    spill_risk = 1.0

    def slowed(self, factor: Floats) -> Floats:
        return factor * self.on_chip

    @property
    def on_chip(self) -> Floats:
        return sum(self.resources.values())

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        # IREE's configs have a rule for this.
        is_cut = not self.plan.target.is_for_iree and may_be_cut_off(self.plan)
        return {"loops that the driver may cut short": np.where(is_cut, _CUT_OFF_PENALTY, 1)}

    @property
    def parts(self) -> dict[str, float]:
        return {name: float(seconds) for name, seconds in self.resources.items()}

    @cached_property
    def resources(self) -> dict[str, Floats]:
        plan, tiling, nest, steps = self.plan, self.plan.tiling, self.plan.tiling.nest, self.steps
        target, lanes = plan.target, plan.subgroup_size
        rounds = np.ceil(np.log2(1.0 * product(tiling.workers[d] for d in nest.reduction_loops)))
        results = product(tiling.share[loop] for loop in nest.parallel_loops)
        copies = total(region_elements(nest.inputs[p], tiling.tile) for p in tiling.staged)
        instructions, in_step = _step_work(tiling)
        in_step = in_step + 2 * ceil_div(copies, plan.threads)
        accesses = steps * in_step + results * (1 + 2 * rounds)
        control = 1 + rounds + steps * (1 + 2 * bool(tiling.staged))
        x, y, z = plan.schedule.workgroup_size  # The lanes of a vector are neighbours on x.
        subgroups = ceil_div(x, lanes) * y * z
        loaded = (nest.inputs[position] for position in nest.loaded_inputs)
        fetched = total(region_elements(each, tiling.tile) * each.element.bytes for each in loaded)
        cycles = {
            "arithmetic": steps * instructions * lanes / target.vector_fma_per_clock,
            "local loads": accesses * lanes * (target.lane_access_cycles or 0),
            "cache traffic": steps * fetched * _CYCLES_PER_FETCHED_BYTE / subgroups,
            "latency": control * _CONTROL_CYCLES,
        }
        return {name: self.seconds_of(n * self.per_unit * subgroups) for name, n in cycles.items()}


def _step_work(tiling: Tiling) -> tuple[Ints, Ints]:
    """One thread's instructions and accesses in a step."""
    nest, share = tiling.nest, tiling.share
    if nest.form is Form.SOFTMAX:
        return 2 * product(share) * _EXPONENTIAL_INSTRUCTIONS, 3 * product(share)
    if nest.form is Form.STRUCTURED:
        work = product(share) * (1 if matmul_of(nest) else max(len(nest.body.steps), 1))
        return work, total(_loads(tiling, share, position) for position in nest.loaded_inputs)
    (first, second), scoring = attention_matmuls(nest), tiling.scoring_share
    scores, scored = (region_elements(first.result, sizes) for sizes in (share, scoring))
    work = product(scoring[d] for d in first.loops) + product(share[d] for d in second.loops)
    loads = total(_loads(tiling, share if p == 2 else scoring, p) for p in nest.loaded_inputs)
    exchanged = (scores + scored) * (product(tiling.workers[loop] for loop in second.n) > 1)
    return work + scores * _EXPONENTIAL_INSTRUCTIONS, loads + exchanged


def _loads(tiling: Tiling, share: Sizes, position: int) -> Ints:
    """Windows overlap, but each term loads its own elements."""
    return product(share[loop] for loop in tiling.nest.inputs[position].loops)

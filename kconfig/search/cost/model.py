"""What every cost model gives, and the figures that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from kconfig.kernel.nest import Form
from kconfig.schedule.arrays import Floats, Ints, minimum, product
from kconfig.schedule.registers import resident_workgroups
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling
from kconfig.strategies.common.options import is_wide_product

LAUNCH_SECONDS = 2e-6
"""About the least that a profiler shows for any kernel."""
MEMORY_LATENCY_CYCLES = 500
EXCHANGE_CYCLES = 30
"""A barrier, or one round of a reduction across threads."""
CACHE_BYTES_PER_CYCLE = 32
"""One unit's port to the second cache."""
STEP_INSTRUCTIONS = 12
"""Each thread's loop counter, addresses and branch."""
SETUP_INSTRUCTIONS = 40
"""Each thread's decoding of its ids."""
_SAFE_SHARE = 0.85
"""Of a thread's registers. Below it, the measured kernels show no sign of spills."""
_GENERAL_REGISTERS = 256
"""All that an ordinary instruction can name. CDNA's other 256 serve only its intrinsics."""
_MOST_GROWTH = 10
"""Keeps the slowdown of an absurd config within floats."""
_MOST_SPILL_SLOWDOWN = 20
"""What spills cost the measured kernels that are shortest of registers, at the median."""


@dataclass(frozen=True)
class Estimate(ABC):
    """The time of one schedule or of a batch, and what it is made of."""

    plan: LaunchPlan

    @cached_property
    def seconds(self) -> Floats:
        return self.slowed(self.spills)

    @cached_property
    def score(self) -> Floats:
        """What the search ranks by: the time with every penalty. Users never see it."""
        return self.slowed(prod(self.penalties.values(), start=self.spills))

    @cached_property
    def penalties(self) -> dict[str, Floats]:
        """Factors against traits that make for poor code, each named as a sentence's object."""
        return {"far too few registers": self.spill_risk / self.spills}

    @property
    def is_calibrated(self) -> bool:
        """Whether the model was checked against GPU times of such kernels."""
        return False

    @abstractmethod
    def slowed(self, factor: Floats) -> Floats:
        """The seconds if all work on the chip took so many times as long as without spills."""

    @cached_property
    def spill_risk(self) -> Floats:
        """The slowdown by spills, without a bound."""
        return 1.0

    @cached_property
    def spills(self) -> Floats:
        return np.minimum(self.spill_risk, _MOST_SPILL_SLOWDOWN)

    @property
    @abstractmethod
    def parts(self) -> dict[str, float]:
        """For one schedule, the seconds that each resource would take alone."""

    @cached_property
    def workgroups(self) -> Ints:
        """With dynamic sizes at their planned extent."""
        tiling = self.plan.tiling
        tiles = product(tiling.planned_trips(loop) for loop in tiling.nest.parallel_loops)
        return tiles * self.plan.kernel.parts

    @cached_property
    def registers(self) -> Ints:
        """A compiler that is short of registers loads a wide product's inputs term by term."""
        use = self.plan.register_use
        return use.least if is_thread_tiled_product(self.plan.tiling) else use.expected

    @cached_property
    def per_unit(self) -> Floats:
        """The workgroups of the busiest compute unit."""
        return np.ceil(1.0 * self.workgroups / self.plan.target.planned_compute_units)

    @cached_property
    def together(self) -> Floats:
        """Workgroups that share a unit. With too many registers one runs, and spills."""
        plan, registers = self.plan, minimum(self.registers, self.plan.register_use.budget)
        resident = resident_workgroups(
            plan.target, plan.threads, plan.subgroup_size, registers, plan.shared_bytes
        )
        return np.clip(resident, 1, self.per_unit)

    def spill_factor(self, growth: float, second_file_growth: float) -> Floats:
        """Of IREE's code. It grows exponentially, at these rates, as registers run out."""
        use = self.plan.register_use
        short, beyond = (
            np.maximum(use.at_risk / limit - _SAFE_SHARE, 0)
            for limit in (use.budget, _GENERAL_REGISTERS)
        )
        exponent = growth * short + second_file_growth * beyond * (use.budget > _GENERAL_REGISTERS)
        factor: Floats = np.exp(np.minimum(exponent, _MOST_GROWTH))
        return factor


def is_thread_tiled_product(tiling: Tiling) -> bool:
    nest = tiling.nest
    return not tiling.intrinsic and nest.form is Form.STRUCTURED and is_wide_product(nest)


def matrix_rate(plan: LaunchPlan) -> float:
    """A unit's multiply-adds a clock. A shallow intrinsic takes as long as the deepest one."""
    target, intrinsic = plan.target, plan.tiling.intrinsic
    assert intrinsic
    bits, kind = plan.tiling.nest.inputs[0].element.bits, (intrinsic.types, intrinsic.shape[0])
    natives = (each for each in target.usable_intrinsics if not each.virtual)
    depths = [each.shape[2] for each in natives if (each.types, each.shape[0]) == kind]
    share = intrinsic.shape[2] / max([intrinsic.shape[2], *depths])
    return target.matrix_fma_per_clock[(bits > 8) + (bits > 16)] * share

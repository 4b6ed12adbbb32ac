"""What every cost model gives, and the figures that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from kconfig.kernel.nest import Form
from kconfig.schedule.arrays import Floats, Ints, ceil_div, minimum, product
from kconfig.schedule.registers import hardware_lanes, resident_workgroups
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling
from kconfig.search.cost.fitted import MATRIX_FIT, MatrixFit
from kconfig.search.cost.traffic import memory_seconds
from kconfig.strategies.common.options import is_wide_product

LAUNCH_SECONDS = 3e-6
"""About what a profiler shows for the smallest of AMD's tuned layers."""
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
    fit: MatrixFit = MATRIX_FIT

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

    @property
    @abstractmethod
    def on_chip(self) -> Floats:
        """The seconds that the compute units take, without spills."""

    @property
    @abstractmethod
    def resources(self) -> dict[str, Floats]:
        """The seconds that each part of a compute unit would take alone."""

    @property
    def parts(self) -> dict[str, float]:
        """For one schedule, its resources and all else that takes time."""
        others = {
            "spills": self.on_chip * (self.spills - 1),
            "memory traffic": self.memory,
            "launch": LAUNCH_SECONDS,
        }
        return {name: float(seconds) for name, seconds in (self.resources | others).items()}

    def seconds_of(self, cycles: Floats) -> Floats:
        return cycles / (self.plan.target.clock_ghz * 1e9)

    def slowed(self, factor: Floats) -> Floats:
        """The seconds if the compute units took so many times as long."""
        seconds: Floats = LAUNCH_SECONDS + np.hypot(self.on_chip * factor, self.memory)
        return seconds

    @cached_property
    def memory(self) -> Floats:
        return memory_seconds(self.plan, self.together, self.fit)

    @cached_property
    def spills(self) -> Floats:
        return np.minimum(self.spill_risk, _MOST_SPILL_SLOWDOWN)

    @cached_property
    def workgroups(self) -> Ints:
        """With dynamic sizes at their planned extent."""
        tiling = self.plan.tiling
        tiles = product(tiling.planned_trips(loop) for loop in tiling.nest.parallel_loops)
        return tiles * self.plan.kernel.parts

    @cached_property
    def subgroups(self) -> Ints:
        return ceil_div(self.plan.threads, hardware_lanes(self.plan.subgroup_size))

    @cached_property
    def steps(self) -> Floats:
        tiling = self.plan.tiling
        return 1.0 * product(tiling.planned_trips(loop) for loop in tiling.nest.reduction_loops)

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

    @cached_property
    def spill_risk(self) -> Floats:
        """The slowdown of IREE's code, without a bound. It is exponential as registers run out."""
        use = self.plan.register_use
        short = np.maximum(use.at_risk / use.budget - _SAFE_SHARE, 0)
        beyond = np.maximum(use.at_risk / _GENERAL_REGISTERS - _SAFE_SHARE, 0)
        beyond = beyond * (use.budget > _GENERAL_REGISTERS)
        exponent = self.fit.spill_growth * short + self.fit.second_file_growth * beyond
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

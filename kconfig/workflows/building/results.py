"""What a build says of each dispatch."""

from dataclasses import dataclass
from enum import StrEnum

from kconfig.backends.iree.fusion_barriers import Cut
from kconfig.backends.iree.stages import Compiled
from kconfig.ir.diagnostics import Diagnostic
from kconfig.schedule.registers import hardware_lanes, resident_workgroups
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import estimate_seconds
from kconfig.targets.target import Target


class Chosen(StrEnum):
    KCONFIG = "kconfig"
    IREE = "iree"
    KEPT = "kept"
    """The user's own config."""


@dataclass(frozen=True)
class Figures:
    """Of one executable with one config. None stands for a figure that is not known."""

    scratch_bytes: int | None = None
    registers: int | None = None
    shared_bytes: int | None = None
    matrix_instructions: int | None = None
    widest_load_bytes: int | None = None
    occupancy: float | None = None
    """The share of a compute unit's subgroup slots that the kernel can fill."""
    estimated_seconds: float | None = None
    """For one launch."""
    failure: str | None = None


def figures_of(compiled: Compiled, plans: list[LaunchPlan], target: Target) -> Figures:
    """Of several entry points, a launch takes one, so the worst figure counts."""
    modelled = (plan for plan in plans if plan.schedule.strategy.is_modelled)
    seconds = max((float(estimate_seconds(plan)) for plan in modelled), default=None)
    if not (kernels := compiled.kernels):
        return Figures(estimated_seconds=seconds, failure=compiled.failure or None)
    registers = max(kernel.registers or 0 for kernel in kernels)
    shared, threads = max(k.shared_bytes for k in kernels), max(k.threads for k in kernels)
    occupancy = None
    if registers:
        lanes = plans[0].subgroup_size if plans else target.subgroup_size
        resident = max(int(resident_workgroups(target, threads, lanes, registers, shared)), 1)
        subgroups = resident * -(-threads // hardware_lanes(lanes))
        occupancy = min(subgroups / target.max_subgroups_per_unit, 1)
    return Figures(
        max(kernel.scratch_bytes for kernel in kernels),
        registers or None,
        shared,
        max(kernel.matrix_instructions for kernel in kernels),
        max((width for kernel in kernels for width in kernel.load_bytes), default=None),
        occupancy,
        seconds,
    )


@dataclass(frozen=True)
class Dispatch:
    name: str
    launches: int
    """The places in the model that launch it. A loop's body counts once."""
    chosen: Chosen
    reason: str
    kconfig: Figures | None
    """With the chosen or kept config; else with the first one that was tried, if any was."""
    iree: Figures | None
    """With IREE's default."""
    executed: str | None = None
    """The verdict of executing it, if that was asked for."""

    @property
    def seconds(self) -> float:
        """Of all launches. Our estimate stands in where IREE's config has none."""
        builds = (self.iree, self.kconfig) if self.chosen is Chosen.IREE else (self.kconfig,)
        known = (each.estimated_seconds for each in builds if each and each.estimated_seconds)
        return self.launches * next(known, 0)


@dataclass(frozen=True)
class BuiltModel:
    target: Target
    module: bytes
    mlir: list[bytes | memoryview]
    """The model at `executable-configurations`, in pieces."""
    dispatches: list[Dispatch]
    """Costliest first."""


class BuildError(Exception):
    """The model cannot be built."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics


class UnsoundFusionError(BuildError):
    """No build of a dispatch is sound, but its ops may have one each."""

    def __init__(self, cuts: set[Cut], *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.cuts = cuts

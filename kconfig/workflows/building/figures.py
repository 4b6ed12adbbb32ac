"""What a build of a dispatch says of its speed."""

from collections.abc import Sequence
from dataclasses import dataclass

from kconfig.backends.iree.toolchain import Compiled
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.kernel.roles import result_matmul
from kconfig.schedule.registers import hardware_lanes, resident_workgroups
from kconfig.schedule.request_rules import NO_INTRINSIC
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import estimate_seconds
from kconfig.strategies.common.intrinsic_rules import fitting_intrinsics
from kconfig.strategies.common.options import is_wide_product
from kconfig.targets.target import Target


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
    measured_seconds: float | None = None
    """For one launch, from a tuning record."""
    failure: str | None = None


def figures_of(compiled: Compiled, plans: list[LaunchPlan], target: Target) -> Figures:
    """Of several entry points, a launch takes one, so the worst figure counts."""
    modelled = (plan for plan in plans if plan.schedule.strategy.is_modelled)
    seconds = max((float(estimate_seconds(plan)) for plan in modelled), default=None)
    if not (kernels := compiled.kernels):
        return Figures(estimated_seconds=seconds)
    registers = max(kernel.registers or 0 for kernel in kernels)
    shared, threads = max(k.shared_bytes for k in kernels), max(k.threads for k in kernels)
    scratch, occupancy = [kernel.scratch_bytes for kernel in kernels], None
    if registers:
        lanes = plans[0].subgroup_size if plans else target.subgroup_size
        resident = max(int(resident_workgroups(target, threads, lanes, registers, shared)), 1)
        subgroups = resident * -(-threads // hardware_lanes(lanes))
        occupancy = min(subgroups / target.max_subgroups_per_unit, 1)
    return Figures(
        None if None in scratch and not any(scratch) else max(each or 0 for each in scratch),
        registers or None,
        shared,
        max(kernel.matrix_instructions for kernel in kernels),
        max((width for kernel in kernels for width in kernel.load_bytes), default=None),
        occupancy,
        seconds,
    )


def suits_matrix_units(lifted: LiftedKernel) -> bool:
    nest, is_wanted = lifted.kernel.root, lifted.kernel.requests.intrinsic != NO_INTRINSIC
    matmul = result_matmul(nest) if is_wanted and is_wide_product(nest) else None
    return bool(matmul and fitting_intrinsics(matmul, lifted.target))


def unused_matrix_units(figures: Figures, kernels: Sequence[LiftedKernel]) -> tuple[str, ...]:
    """A warning, if the code has no matrix instructions for a product that they would suit."""
    if figures.matrix_instructions == 0 and any(map(suits_matrix_units, kernels)):
        return (f"it uses no matrix instructions, though {kernels[0].target.name} has some for it",)
    return ()

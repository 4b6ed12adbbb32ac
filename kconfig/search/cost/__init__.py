"""Estimates of a schedule's run time: on intrinsics, streaming, otherwise on a GPU, or on a CPU."""

from kconfig.kernel.nest import Form
from kconfig.schedule.arrays import Floats
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost.gpu import GpuEstimate
from kconfig.search.cost.matrix import MatrixEstimate
from kconfig.search.cost.model import Estimate
from kconfig.search.cost.software import SoftwareEstimate
from kconfig.search.cost.streaming import StreamingEstimate
from kconfig.strategies.common.options import is_streaming

__all__ = ["Estimate", "estimate_of", "estimate_seconds", "ranking_score"]


def estimate_of(plan: LaunchPlan) -> Estimate:
    if plan.target.lane_access_cycles:
        return SoftwareEstimate(plan)
    if plan.tiling.is_llvmgpu and not plan.tiling.intrinsic and is_streaming(plan.kernel.root):
        return StreamingEstimate(plan)
    is_matrix = plan.tiling.intrinsic and plan.tiling.nest.form is Form.STRUCTURED
    return MatrixEstimate(plan) if is_matrix else GpuEstimate(plan)


def estimate_seconds(plan: LaunchPlan) -> Floats:
    return estimate_of(plan).seconds


def ranking_score(plan: LaunchPlan) -> Floats:
    return estimate_of(plan).score

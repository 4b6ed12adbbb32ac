"""The JSON that `kconfig-opt --report` writes."""

from collections.abc import Iterable
from typing import Any

from kconfig.decide.state import Outcome
from kconfig.report.targets import target_json
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import estimate_seconds
from kconfig.targets.target import Target

_CONFIG_FIELDS = (
    "target",
    "workgroup_size",
    "subgroup_size",
    "workgroup_count",
    "strategy",
    "tile",
    "intrinsic",
    "shared_bytes",
    "registers",
    "estimated_seconds",
    "assumed_sizes",
)


def report_json(target: Target, outcomes: Iterable[Outcome]) -> dict[str, Any]:
    in_order = sorted(outcomes, key=lambda outcome: outcome.line or 0)
    return {"target": target_json(target), "kernels": [_kernel_json(each) for each in in_order]}


def _kernel_json(outcome: Outcome) -> dict[str, Any]:
    entry = {key: getattr(outcome, key) for key in ("function", "op", "line", "kind", "status")}
    if outcome.reason:
        entry["reason"] = outcome.reason
    if outcome.entry:
        entry["spec_entry"] = outcome.entry
    if outcome.has_config:
        entry |= dict.fromkeys(_CONFIG_FIELDS)
        entry |= _config_json(outcome.plan) if outcome.plan else {}
    return entry


def _config_json(plan: LaunchPlan) -> dict[str, Any]:
    strategy, tiling = plan.schedule.strategy, plan.tiling
    launch = {
        "target": plan.target.name,
        "workgroup_size": list(plan.schedule.workgroup_size),
        "subgroup_size": plan.subgroup_size,
        "workgroup_count": list(plan.grid()),
    }
    if not strategy.is_modelled:
        return launch | {"workgroup_count": [None] * 3}
    sizes = zip(tiling.nest.extents, tiling.nest.planned_extents, strict=True)
    return launch | {
        "strategy": strategy.name,
        "tile": [int(size) for size in tiling.stated],
        "intrinsic": tiling.intrinsic and tiling.intrinsic.name,
        "shared_bytes": int(plan.shared_bytes),
        "registers": int(plan.registers),
        "estimated_seconds": float(estimate_seconds(plan)),
        "assumed_sizes": [size if extent is None else None for extent, size in sizes],
    }

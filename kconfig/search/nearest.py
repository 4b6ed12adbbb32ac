"""The legal config that is closest to an illegal one."""

from dataclasses import replace

import numpy as np

from kconfig.schedule.arrays import Floats
from kconfig.schedule.rules import EXTRA_TRIPS, SURPLUS_THREADS
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.search.choose import choose
from kconfig.strategies.judge import findings
from kconfig.targets.target import ConfigFormat

_OTHER_STRATEGY = 8
_OTHER_INTRINSIC = 2
"""Distances, where halving one tile size is 1."""
_LAUNCH_WARNINGS = SURPLUS_THREADS, EXTRA_TRIPS
_MOST_SUBGROUPS_TRIED = 32
"""1024 threads in subgroups of 32."""


def nearest_legal(plan: LaunchPlan) -> Schedule | None:
    """The same config with another launch if that is enough, else the closest candidate."""
    strategy = plan.schedule.strategy
    if not strategy.is_modelled:
        # Without a reason the config is malformed; with one, its pipeline has no model.
        return None if strategy.why_unchecked else choose(plan.kernel, plan.target).schedule
    return _with_other_launch(plan) or _closest_candidate(plan)


def _with_other_launch(plan: LaunchPlan) -> Schedule | None:
    schedule, target = plan.schedule, plan.target
    sizes = sorted(target.subgroup_sizes, key=lambda size: size != plan.subgroup_size)
    is_llvmgpu = schedule.strategy.format is ConfigFormat.LLVMGPU
    stated = [None] if schedule.subgroup_size is None and not is_llvmgpu else []
    whole = (size * count for size in sizes for count in range(1, _MOST_SUBGROUPS_TRIED + 1))
    counts = {int(plan.threads), *whole}
    for threads in sorted(counts, key=lambda count: (abs(count - plan.threads), count)):
        for size in (*stated, *sizes) if 0 < threads <= target.max_threads else ():
            strategy = schedule.strategy.with_workgroup_size((threads, 1, 1))
            other = Schedule((threads, 1, 1), size, strategy)
            found = findings(replace(plan, schedule=other))
            if all(not f.rule.is_error and f.rule not in _LAUNCH_WARNINGS for f in found):
                return other
    return None


def _closest_candidate(plan: LaunchPlan) -> Schedule | None:
    own, name = plan.tiling, plan.schedule.strategy.name

    def distance(other: LaunchPlan) -> Floats:
        tiling, nest = other.tiling, other.tiling.nest
        kept = zip(nest.parallel_loops, own.nest.parallel_loops, strict=True)
        summed = zip(nest.reduction_loops[::-1], own.nest.reduction_loops[::-1], strict=False)
        sizes = [(tiling.tile[theirs], own.tile[ours]) for theirs, ours in (*kept, *summed)]
        sizes.append((other.threads, max(int(plan.threads), 1)))
        steps: Floats = sum(np.abs(np.log2(theirs / ours)) for theirs, ours in sizes)
        steps = steps + _OTHER_STRATEGY * (other.schedule.strategy.name != name)
        return 1 + steps + _OTHER_INTRINSIC * (tiling.intrinsic != own.intrinsic)

    return choose(plan.kernel, plan.target, distance).schedule

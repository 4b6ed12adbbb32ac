"""The legal config that is closest to an illegal one."""

from dataclasses import replace

import numpy as np

from kconfig.schedule.arrays import Floats
from kconfig.schedule.judge import findings
from kconfig.schedule.rules import EXTRA_TRIPS, SURPLUS_THREADS
from kconfig.schedule.schedule import Case, Schedule
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.schedule.strategies.portable import Portable
from kconfig.search.choose import choose

_OTHER_STRATEGY = 8
_OTHER_INTRINSIC = 2
"""Distances, where halving one tile size is 1."""
_LAUNCH_WARNINGS = SURPLUS_THREADS, EXTRA_TRIPS
_MOST_SUBGROUPS_TRIED = 32
"""1024 threads in subgroups of 32."""


def nearest_legal(case: Case) -> Schedule | None:
    """The same config with another launch if that is enough, else the closest candidate."""
    strategy = case.schedule.strategy
    if isinstance(strategy, LaunchOnly):
        # Without a reason the config is malformed; with one, nothing is known about its kin.
        return None if strategy.why else choose(case.kernel, case.target).schedule
    return _with_other_launch(case) or _closest_candidate(case)


def _with_other_launch(case: Case) -> Schedule | None:
    schedule, target = case.schedule, case.target
    sizes = sorted(target.subgroup_sizes, key=lambda size: size != case.subgroup_size)
    stated = (
        [None] if schedule.subgroup_size is None and isinstance(schedule.strategy, Portable) else []
    )
    counts = {int(case.threads)} | {
        size * subgroups for size in sizes for subgroups in range(1, _MOST_SUBGROUPS_TRIED + 1)
    }
    for threads in sorted(counts, key=lambda count: (abs(count - case.threads), count)):
        for size in (*stated, *sizes) if 0 < threads <= target.max_threads else ():
            other = replace(schedule, workgroup_size=(threads, 1, 1), subgroup_size=size)
            found = findings(replace(case, schedule=other))
            if all(not f.rule.is_error and f.rule not in _LAUNCH_WARNINGS for f in found):
                return other
    return None


def _closest_candidate(case: Case) -> Schedule | None:
    own = case.tiling

    def distance(other: Case) -> Floats:
        tiling = other.tiling
        sizes = [
            (tiling.tile[theirs], own.tile[ours])
            for theirs, ours in (
                *zip(tiling.nest.parallel_loops, own.nest.parallel_loops, strict=True),
                *zip(
                    tiling.nest.reduction_loops[::-1], own.nest.reduction_loops[::-1], strict=False
                ),
            )
        ]
        sizes.append((other.threads, max(int(case.threads), 1)))
        steps: Floats = sum(np.abs(np.log2(theirs / ours)) for theirs, ours in sizes)
        strategies = type(other.schedule.strategy), type(case.schedule.strategy)
        steps = steps + _OTHER_STRATEGY * (strategies[0] is not strategies[1])
        return 1 + steps + _OTHER_INTRINSIC * (tiling.intrinsic != own.intrinsic)

    return choose(case.kernel, case.target, distance).schedule

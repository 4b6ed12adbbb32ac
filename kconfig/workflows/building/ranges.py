"""Divides a dispatch's dynamic rows into ranges, where one config cannot serve them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, prod

from kconfig.ir.iree.size_facts import workload_ordinal
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.kernel.nest import ASSUMED_EXTENT
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.search.cost import estimate_seconds
from kconfig.workflows.building.candidates import Candidates

_USUAL_ROWS = 1, 8, 64, ASSUMED_EXTENT
"""Decoding one sequence and a few, a short prompt, and a long one."""
_TOLERANCE = 1.2
"""What a kernel may take beside the best for a size. Each further one costs a compile and a run."""

Workload = tuple[int, ...]


@dataclass(frozen=True)
class Range:
    candidates: Candidates
    """Planned for one size within it."""
    shown: Workload
    """What it is estimated for: the user's first sizes if they lie within, and else its largest."""
    least: int = 1
    most: int | None = None


def row_ordinals(kernels: Sequence[LiftedKernel]) -> tuple[int, ...]:
    """The sizes in the workload that are the root's dynamic parallel loops, if all of these are."""
    if len(kernels) != 1 or kernels[0].obstacle:
        return ()
    if not kernels[0].kernel.root.reduction_loops:  # Any tile serves a few elements quickly.
        return ()
    if (batch := kernels[0].batch) and (ordinal := workload_ordinal(batch)) is not None:
        return (ordinal,)
    nest, ordinals = kernels[0].view.written, kernels[0].workload_ordinals
    dynamic = [loop for loop in nest.parallel_loops if nest.extents[loop] is None]
    return tuple(ordinals[loop] for loop in dynamic) if ordinals.keys() >= set(dynamic) else ()


def rows_of(workload: Workload, ordinals: Sequence[int]) -> int:
    return prod(workload[ordinal] for ordinal in ordinals)


def ranges(
    candidates: Candidates,
    served: Sequence[Workload],
    ordinals: Sequence[int],
    count: int,
    *,
    merges: bool,
) -> list[Range]:
    """`served` are the workloads at the user's sizes, if there are any; each has `count` sizes."""
    if not ordinals:
        workload = served[0] if served else (ASSUMED_EXTENT,) * count
        return [Range(candidates.at(workload), workload)]
    usual = (_with_rows((ASSUMED_EXTENT,) * count, ordinals, rows) for rows in _USUAL_ROWS)
    by_rows = {rows_of(each, ordinals): each for each in reversed(served or list(usual))}
    planned = {rows: candidates.at(by_rows[rows]) for rows in sorted(by_rows)}
    # A declared bound may make several sizes one.
    picks: dict[int, LaunchPlan] = {}
    for rows, each in planned.items():
        plans = each.pick.plans if each.pick else ()
        if len(plans) == 1 and all(plans[0].kernel != other.kernel for other in picks.values()):
            picks[rows] = plans[0]
    if not picks:
        workload = served[0] if served else by_rows[max(by_rows)]
        return [Range(candidates.at(workload), workload)]
    runs = _runs(picks) if merges else [(rows, rows, rows) for rows in picks]
    limits = [
        _limit(planned[last], ordinals, last, first, picks[own].schedule, picks[other].schedule)
        for (_, last, own), (first, _, other) in pairwise(runs)
    ]
    found = []
    for (_, last, own), below, most in zip(runs, [0, *limits], [*limits, None], strict=True):
        inside = (w for w in served if below < (rows := rows_of(w, ordinals)) <= (most or rows))
        found.append(Range(planned[own], next(inside, by_rows[last]), below + 1, most))
    return found


def _runs(picks: dict[int, LaunchPlan]) -> list[tuple[int, int, int]]:
    """The first and last size of each run that one pick serves, and the size of that pick."""
    seconds = {
        (own, rows): _seconds(plan, picks[own].schedule)
        for own in picks
        for rows, plan in picks.items()
    }

    def loss(own: int, sizes: Sequence[int]) -> float:
        return max(seconds[own, rows] / seconds[rows, rows] for rows in sizes)

    runs, left = [], list(picks)
    while left:
        for count in range(len(left), 0, -1):
            best = min(left[:count], key=lambda own: loss(own, left[:count]))
            if loss(best, left[:count]) <= _TOLERANCE:
                break
        runs.append((left[0], left[count - 1], best))
        left = left[count:]
    return runs


def _limit(
    at: Candidates, ordinals: Sequence[int], last: int, first: int, own: Schedule, other: Schedule
) -> int:
    """The most rows between two sizes for which the lower one's pick is estimated to be better."""
    (lifted,), limit = at.kernels, last
    while 2 * limit < first:
        workload = _with_rows(at.workload, ordinals, 2 * limit)
        kernel = LiftedKernel(lifted.group, lifted.target, workload).kernel
        plan = LaunchPlan(kernel, lifted.target, own)
        if _seconds(plan, own) > _seconds(plan, other):
            break
        limit *= 2
    return limit


def _seconds(plan: LaunchPlan, schedule: Schedule) -> float:
    seconds = float(estimate_seconds(LaunchPlan(plan.kernel, plan.target, schedule)))
    return seconds if seconds > 0 else inf


def _with_rows(workload: Workload, ordinals: Sequence[int], rows: int) -> Workload:
    """The innermost loop gets them all: it is the sequence, where there is a batch too."""
    sizes = dict.fromkeys(ordinals, 1) | {
        ordinals[-1]: round(rows ** (1 / ordinals.count(ordinals[-1])))
    }
    return tuple(sizes.get(ordinal, size) for ordinal, size in enumerate(workload))

"""Which candidate to measure next, from the cost model and from what has been measured so far.

A Gaussian process learns how far the cost model is off on this device. Its uncertainty is greatest
far from all measurements, which sends early trials to schedules unlike each other.
"""

from collections.abc import Sequence

import numpy as np

from kconfig.schedule.arrays import Array, product
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import ranking_score

# All spreads are standard deviations of the logarithm of a time.
_NOISE = 0.15
"""Of one measurement on a busy machine."""
_LOCAL_SPREAD = 0.5
"""Of the error that only similar schedules share."""
_REACH = 2.5
"""The distance, in doublings, at which schedules stop being similar."""
_TREND_SPREAD = 0.15
"""Of the error per doubling that holds for all schedules, such as "more threads are better"."""
_TRUST = 0.7
"""The power of the estimate that is expected before anything is measured."""
_MINOR = 0.5
"""The weight of traits that seldom change a time as much as a doubled tile does."""


def traits(plan: LaunchPlan) -> Array:
    """A schedule as a point, in doublings. The first entry is the cost model's estimate."""
    tiling, root = plan.tiling, plan.kernel.root
    parallel, reduced = tiling.nest.parallel_loops, tiling.nest.reduction_loops

    def per_loop(sizes: Sequence[int | Array]) -> list[int | Array]:
        """Reduction loops count as one, since an implicit GEMM merges them."""
        return [*(sizes[d] for d in parallel), product(sizes[d] for d in reduced)]

    results = product(tiling.share[d] for d in parallel)
    major = [ranking_score(plan), plan.threads, results]
    major += [*per_loop(tiling.workers), *per_loop(tiling.share)]
    shape = tiling.intrinsic.shape if tiling.intrinsic else (1, 1, 1)
    minor = [*per_loop(tiling.vector), *shape, plan.subgroup_size]
    fastest = [loop for loop in tiling.order if tiling.workers[loop] > 1][-1:]
    flags = [*(p in tiling.staged for p in root.loaded_inputs), *([d] == fastest for d in parallel)]
    sizes = np.log2(np.array(major, float)), _MINOR * np.log2(np.array(minor, float))
    return np.concatenate([*sizes, np.array(flags, float)])


def most_promising(measured: Array, seconds: Array, untried: Array, exploration: float) -> Array:
    """The rows of `untried`, by the time that is `exploration` spreads below each one's mean.

    `measured` and `untried` hold traits, one schedule a row.
    """
    if not len(measured):
        return np.argsort(untried[:, 0], kind="stable")
    centre = measured.mean(axis=0)
    measured, untried = measured - centre, untried - centre
    expected = _TRUST * np.log(2)
    errors = np.log(seconds) - expected * measured[:, 0]
    across = _covariance(measured, untried)
    weights = np.linalg.solve(
        _covariance(measured, measured) + _NOISE**2 * np.eye(len(measured)), across
    )
    mean = expected * untried[:, 0] + (errors - errors.mean()) @ weights
    own = _LOCAL_SPREAD**2 + _TREND_SPREAD**2 * np.square(untried).sum(axis=1)
    spread = np.sqrt(np.maximum(own - (across * weights).sum(axis=0), 0))
    return np.argsort(mean - exploration * spread, kind="stable")


def _covariance(a: Array, b: Array) -> Array:
    products = a @ b.T
    distances = np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * products
    local = _LOCAL_SPREAD**2 * np.exp(-np.sqrt(np.maximum(distances, 0)) / (2 * _REACH))
    return np.asarray(local + _TREND_SPREAD**2 * products)

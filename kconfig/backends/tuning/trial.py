"""What every back end does to a candidate: run it, check its numbers, and only then time it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from math import prod
from typing import Protocol

from kconfig.backends.data.shapes import resolve_shapes
from kconfig.backends.job import Job
from kconfig.backends.reference.comparison import Expected
from kconfig.kernel.computation import CannotRunError, Computation
from kconfig.kernel.kernel import Kernel
from kconfig.schedule.arrays import Array
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.tuning.loop import Measure, stopwatch
from kconfig.search.tuning.trials import Candidate
from kconfig.targets.target import Target

_SIZES = 1000, 250, 100, 37
"""For dynamic sizes: near what the cost model assumes, and ragged, so that masks are checked."""
_MOST_ITERATIONS = 2**33
"""A smaller size is taken where several dynamic loops would multiply past this."""
_LONG_SECONDS = 30
"""A software driver compiles during the first launch, which can take several seconds."""


class Prepared(Protocol):
    def run(self) -> float:
        """One launch, and its seconds."""

    def outputs(self) -> Mapping[int, Array]: ...


class Device(Protocol):
    def prepare(self, job: Job, plan: LaunchPlan) -> Prepared: ...


def checked(prepared: Prepared, expected: Expected) -> Callable[[], float]:
    """The first launch counts only if it is so long that the driver's own work is lost in it."""
    first = prepared.run()
    if not (comparison := expected.compare(prepared.outputs())).ok:
        raise CannotRunError(str(comparison))
    unused = [first] if first > _LONG_SECONDS else []
    return lambda: unused.pop() if unused else prepared.run()


def checked_stopwatch(device: Device, job: Job, kernel: Kernel, target: Target) -> Measure:
    expected = Expected(replace(job, sums_in_f32=True))  # The candidates are shaders.

    def prepare(candidate: Candidate) -> Callable[[], float]:
        assert candidate is not None
        return checked(device.prepare(job, LaunchPlan(kernel, target, candidate)), expected)

    return stopwatch(prepare)


def default_size(computation: Computation) -> int:
    def iterations(size: int) -> int:
        job = Job(computation, {}, resolve_shapes(computation, {}, size))
        return prod(job.extents(computation.root.nest))

    return next((size for size in _SIZES if iterations(size) <= _MOST_ITERATIONS), _SIZES[-1])

"""Tunes on the adapter that wgpu finds."""

import math
import time
from collections.abc import Sequence
from functools import cache, partial

from kconfig.backends.data.inputs import random_job
from kconfig.backends.tuning.trial import checked_stopwatch
from kconfig.backends.webgpu.device import WgpuBackend
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.running.computation import computation_of
from kconfig.kernel.computation import Computation
from kconfig.kernel.kernel import Kernel
from kconfig.search.choose import choose
from kconfig.search.tuning.loop import Measure, tune
from kconfig.search.tuning.trials import Candidate, Trials
from kconfig.standalone.worker import Worker
from kconfig.targets.target import Target


class WgpuTuner:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._worker: Worker[Candidate, float] = Worker()

    def open(self) -> str:
        """The adapter's name. Raises `CannotRunError`."""
        return self._worker.ask(_adapter, self._target)

    def tune(
        self,
        lifted: LiftedKernel,
        size: int,
        incumbents: Sequence[Candidate],
        trials: Trials,
        budget: float,
    ) -> None:
        end, kernel, target = time.monotonic() + budget, lifted.kernel, lifted.target
        self._worker.load(partial(_stopwatch, computation_of(lifted), size, kernel, target))
        needed = {*incumbents, choose(kernel, target).schedule}

        def measure(candidate: Candidate) -> float:
            """One shader can take a software driver longer than the whole budget."""
            is_new = candidate not in needed and candidate not in trials.seconds
            return self._worker(candidate, end if is_new else math.inf)

        tune(kernel, target, measure, end - time.monotonic(), trials, incumbents=incumbents)

    def close(self) -> None:
        self._worker.close()


# The rest runs in the worker.


@cache
def _device(target: Target) -> WgpuBackend:
    return WgpuBackend(target)


def _adapter(target: Target) -> str:
    return _device(target).name


def _stopwatch(computation: Computation, size: int, kernel: Kernel, target: Target) -> Measure:
    return checked_stopwatch(_device(target), random_job(computation, size=size), kernel, target)

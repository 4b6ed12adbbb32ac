"""Finds a kernel's fastest schedule by measuring, on any back end."""

import math
import time
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import lru_cache
from statistics import median
from typing import TypeVar

from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.kernel import Kernel
from kconfig.search.tuning.pool import Pool
from kconfig.search.tuning.trials import Candidate, Trials
from kconfig.targets.target import Target

Measure = Callable[[Candidate], float]
"""The seconds of one launch. Raises `CannotRunError` for a failure or for wrong numbers, and
may raise `TimeoutError` to give up a new candidate when the budget has run out."""

_LEADERS = 4
_KEPT_BUILT = 2 * _LEADERS
"""Enough for the leaders and the incumbents. Each holds its buffers on the device."""
_MOST_RUNS = 5
_REPEAT_SHARE = 0.02
"""Of the budget: the most that running one candidate again may take."""
_NOISE = 1.7
"""Times vary this much on a busy machine, so what is slower by more cannot be the fastest."""
_FEWEST_ROUNDS = 3
"""Of the last comparison: enough to outvote one disturbed run."""
_MOST_ROUNDS = 31
_SLICE = 0.1
"""Of the budget: the least that is kept for the comparison, and the most that it may overrun."""
_MOST_RESERVE = 0.3
_LEAST_GRACE_SECONDS = 2.0
_MARGIN = 1.02
"""By how much a newcomer must beat an incumbent, so that noise does not rewrite files."""
_EXPLORATION = 1.5
"""In standard deviations, at the start. It falls to none as the budget runs out."""
_HOPELESS = 6
"""After this many failures and no success, the fault is not in the schedules."""
_SHORTEST_SECONDS = 1e-9
"""A coarse timer reads 0 for a tiny kernel."""


_Built = TypeVar("_Built", bound=Hashable)


def stopwatch(prepare: Callable[[_Built], Callable[[], float]]) -> Callable[[_Built], float]:
    """`prepare` builds a candidate, checks its numbers, and returns what times one launch."""
    prepared = lru_cache(_KEPT_BUILT)(prepare)
    return lambda candidate: prepared(candidate)()


def tune(
    kernel: Kernel,
    target: Target,
    measure: Measure,
    budget: float,
    trials: Trials | None = None,
    *,
    incumbents: Sequence[Candidate] = (),
    clock: Callable[[], float] = time.monotonic,
) -> Trials:
    """Goes on from `trials` for about `budget` seconds. The winner is the first of `best_first`.

    The incumbents and the untuned pick are tried whatever the budget, and win a tie in that order.
    """
    search = _Search(measure, trials or Trials(), budget, clock)
    pool = Pool(kernel, target)
    search.incumbents = list(dict.fromkeys([*incumbents, *pool.favourites[:1]]))
    search.try_each([each for each in search.incumbents if each not in search.trials.tried])
    with suppress(TimeoutError):
        search.explore(pool)
    search.compare_finalists()
    return search.trials


class _Search:
    def __init__(
        self,
        measure: Measure,
        trials: Trials,
        budget: float,
        clock: Callable[[], float],
    ) -> None:
        self.trials = trials
        self.incumbents: list[Candidate] = []
        self._measure, self._clock = measure, clock
        self._budget, self._end = budget, clock() + budget
        self._first_runs: list[float] = []
        """What it took to build, check and run each candidate."""

    def explore(self, pool: Pool) -> None:
        trials, failed_before = self.trials, len(self.trials.failures)
        while trials.seconds or len(trials.failures) - failed_before < _HOPELESS:
            # Each finalist may have to be built again.
            usual = median(self._first_runs or [0])
            needed = sum(usual + _FEWEST_ROUNDS * trials.seconds[c] for c in self._finalists())
            reserve = min(max(needed, _SLICE * self._budget), _MOST_RESERVE * self._budget)
            if (left := self._end - reserve - self._clock()) <= usual / 2:
                return
            known = {each: seconds for each, seconds in trials.seconds.items() if each}
            if not (untried := pool.next(known, trials.tried, _EXPLORATION * left / self._budget)):
                return
            self.try_each(untried[:1])

    def try_each(self, candidates: Sequence[Candidate]) -> None:
        for candidate in candidates:
            self.trials.start(candidate)
            try:
                seconds = self._best_time(candidate)
            except CannotRunError as error:
                self.trials.fail(candidate, str(error))
            except KeyboardInterrupt:
                self.trials.interrupt(candidate)
                raise
            else:
                self.trials.time(candidate, max(seconds, _SHORTEST_SECONDS))

    def _best_time(self, candidate: Candidate) -> float:
        """Noise only ever adds time, so the best of a few runs stands."""
        leader, began = min(self.trials.seconds.values(), default=math.inf), self._clock()
        best = self._measure(candidate)
        self._first_runs.append(self._clock() - began)
        for run in range(1, _MOST_RUNS):
            # The closer to the leader, the more runs it is worth.
            if best > leader * _NOISE ** (1 / run) or run * best > _REPEAT_SHARE * self._budget:
                break
            best = min(best, self._measure(candidate))
        return best

    def _finalists(self) -> list[Candidate]:
        """Those that might be the fastest, and the incumbents, to set them beside."""
        seconds, fastest = self.trials.seconds, self.trials.fastest[:_LEADERS]
        close = [each for each in fastest if seconds[each] <= _NOISE * seconds[fastest[0]]]
        entrants = [*self.incumbents, *self.trials.best_first[:1], *close]
        return [each for each in dict.fromkeys(entrants) if each in seconds]

    def compare_finalists(self) -> None:
        finalists, trials = self._finalists(), self.trials
        if any(trials.ranking.get(each) is None for each in finalists):
            times = self._in_turns(finalists) if len(finalists) > 1 else {}
            times = {c: times.get(c, trials.seconds[c]) for c in finalists if c in trials.seconds}
            handicaps = {each: 1 if each in self.incumbents[:1] else _MARGIN for each in times}
            order = sorted(times, key=lambda each: times[each] * handicaps[each])
            trials.rank({each: times[each] for each in order})
            if not times:  # All have failed on their second showing.
                self.compare_finalists()

    def _in_turns(self, finalists: Sequence[Candidate]) -> dict[Candidate, float]:
        """So that a slow spell of the machine hits all alike. Empty if there is no time for it."""
        runs: dict[Candidate, list[float]] = {each: [] for each in finalists}
        lap = sum(self.trials.seconds[each] for each in finalists)
        for done in range(_MOST_ROUNDS):
            grace = max(_SLICE * self._budget, _LEAST_GRACE_SECONDS) * (done < _FEWEST_ROUNDS)
            if self._clock() + lap > self._end + grace and (done or lap > grace):
                break
            for candidate in list(runs)[:: -1 if done % 2 else 1]:
                try:
                    runs[candidate].append(self._measure(candidate))
                except CannotRunError as error:
                    self.trials.fail(candidate, str(error))
                    del runs[candidate]
        return {c: max(median(each), _SHORTEST_SECONDS) for c, each in runs.items() if each}

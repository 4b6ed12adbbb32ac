"""The legal schedules of one kernel that tuning may try. It grows round the fast ones."""

from collections import deque
from collections.abc import Iterable, Mapping, Set
from itertools import chain, zip_longest

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.schedule.arrays import Array, Floats
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.search.choose import shortlist
from kconfig.search.cost import ranking_score
from kconfig.search.tuning.forecast import most_promising, traits
from kconfig.strategies.judge import findings
from kconfig.strategies.table import definition_of
from kconfig.targets.target import Target

_FAVOURITES = 100
_ALWAYS_TRIED = 5
"""On measured GPUs the best of the cost model's first five is close to the fastest."""
_OUTSIDERS = 300
"""Drawn from further down the ranking. More would cost a noticeable part of a short budget."""
_OUTSIDER_SPREAD = 0.7
"""Outsiders are the best by estimates that are each put off at random by about e to this power."""
_CENTRES = 3
"""How many of the fastest schedules have their neighbours taken in."""


class Pool:
    def __init__(self, kernel: Kernel, target: Target) -> None:
        self._kernel, self._target = kernel, target
        self.favourites = shortlist(kernel, target, _FAVOURITES)
        """The cost model's, best first."""
        self._tolerated = {
            finding.rule for pick in self.favourites[:1] for finding in findings(self._plan(pick))
        }
        self._traits: dict[Schedule, Array] = {}
        self._judged: dict[Schedule, bool] = {}
        self._centres: set[Schedule] = set()
        random = np.random.default_rng(0)

        def shaken(plan: LaunchPlan) -> Floats:
            factors = random.lognormal(0, _OUTSIDER_SPREAD, np.size(plan.threads))
            return ranking_score(plan) * factors

        self._add([*self.favourites, *shortlist(kernel, target, _OUTSIDERS, shaken)])

    def next(
        self, seconds: Mapping[Schedule, float], tried: Set[object], exploration: float
    ) -> list[Schedule]:
        """What has not been tried, in turns a bold guess, a favourite and a safe guess."""
        for centre in sorted(seconds, key=seconds.__getitem__)[:_CENTRES]:
            if centre not in self._centres:
                self._centres.add(centre)
                neighbours = definition_of(centre.strategy).neighbours
                self._add(neighbours(self._plan(centre), centre.strategy))
        untried = [each for each, legal in self._judged.items() if legal and each not in tried]
        if not untried:
            return []
        known = self._points(seconds), np.array(list(seconds.values())), self._points(untried)
        bold, safe = ([untried[at] for at in most_promising(*known, d)] for d in (exploration, 0))
        if not seconds:  # The favourites may all fail for what they have in common.
            bold.reverse()
        favourites = [each for each in self.favourites[:_ALWAYS_TRIED] if each not in tried]
        queues = deque(filter(None, (safe, bold, favourites)))
        queues.rotate(-len(tried))
        return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*queues)))))

    def _add(self, schedules: Iterable[Schedule]) -> None:
        """A schedule may draw no warning that the untuned pick does not."""
        for schedule in schedules:
            if schedule not in self._judged:
                found = findings(self._plan(schedule))
                self._judged[schedule] = all(each.rule in self._tolerated for each in found)

    def _points(self, schedules: Iterable[Schedule]) -> Array:
        for schedule in schedules:
            if schedule not in self._traits:
                self._traits[schedule] = traits(self._plan(schedule))
        return np.array([self._traits[schedule] for schedule in schedules])

    def _plan(self, schedule: Schedule) -> LaunchPlan:
        return LaunchPlan(self._kernel, self._target, schedule)

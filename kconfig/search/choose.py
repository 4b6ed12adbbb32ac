"""The choice of one schedule: what the rules leave, ranked by the cost model."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form
from kconfig.kernel.roles import result_matmul
from kconfig.schedule import rules
from kconfig.schedule.arrays import Array, Floats, negate, select
from kconfig.schedule.request_rules import NO_INTRINSIC
from kconfig.schedule.rules import Finding, Ground, Rule
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.search.cost import ranking_score
from kconfig.strategies.common.options import is_wide_product
from kconfig.strategies.definition import Approach
from kconfig.strategies.judge import findings, verdicts
from kconfig.strategies.table import definitions
from kconfig.targets.target import Target

Score = Callable[[LaunchPlan], Floats]

_SCORE_DIGITS = 6
"""Scores equal to this many digits tie, so that rounding cannot sway the choice across machines."""
_SKINNY = 4
"""With more rows than this IREE takes an intrinsic too (`kVerySkinnyDimThreshold`)."""
_REFUSED = 1 << 8
_PIN_MISSED = 1 << 16
"""Penalties: any refusal outweighs all waste, and a missed pin all refusals."""


@dataclass(frozen=True)
class Choice:
    schedule: Schedule | None
    obstacles: tuple[Finding, ...]
    """Without a schedule: what rules out the candidate that came closest."""
    judged: int


@dataclass(frozen=True)
class Tally:
    """What became of a search's candidates. Each counts once, for the first rule that it fails."""

    removed: Counter[Rule]
    """A rule that only warns removes a candidate where others have fewer warnings."""
    ranked: int


@dataclass(frozen=True)
class _Batch:
    plan: LaunchPlan
    penalties: Array
    is_cut_short: bool
    """Whether a rule has left nothing to compute a score with."""

    def ranked(self, which: Array, score: Score, count: int) -> list["_Candidate"]:
        """The best `count` of the candidates at `which`."""
        scores, plan = np.full(which.shape, np.inf), self.plan
        if which.size and not self.is_cut_short:
            raw = score(LaunchPlan(plan.kernel, plan.target, select(plan.schedule, which)))
            scores = np.round(np.log(np.broadcast_to(raw, which.shape)), _SCORE_DIGITS)
        return [
            _Candidate(int(self.penalties[which[at]]), float(scores[at]), self, int(which[at]))
            for at in np.lexsort((scores, self.penalties[which]))[:count]
        ]


@dataclass(frozen=True, order=True)
class _Candidate:
    penalty: int
    score: float
    batch: _Batch = field(compare=False)
    index: int = field(compare=False)

    @property
    def schedule(self) -> Schedule:
        return select(self.batch.plan.schedule, self.index)


def choose(kernel: Kernel, target: Target, score: Score = ranking_score) -> Choice:
    """The legal candidate with the least waste and then the lowest score; the first on a tie."""
    batches, least = _judged(kernel, target)
    judged = sum(each.penalties.size for each in batches)
    if not batches:
        return Choice(None, (), judged)
    finalists = (each.ranked(np.flatnonzero(each.penalties == least), score, 1) for each in batches)
    schedule = min(chain.from_iterable(finalists)).schedule
    if least < _REFUSED:
        return Choice(schedule, (), judged)
    closest = findings(LaunchPlan(kernel, target, schedule))
    return Choice(None, tuple(f for f in closest if f.rule.ground is not Ground.WASTEFUL), judged)


def shortlist(
    kernel: Kernel, target: Target, count: int, score: Score = ranking_score
) -> list[Schedule]:
    """Up to `count` distinct legal candidates, best first. The first is what `choose` gives."""
    return list(islice(best_first(kernel, target, count, score), count))


def best_first(
    kernel: Kernel, target: Target, depth: int, score: Score = ranking_score
) -> Iterator[Schedule]:
    """The best `depth` legal candidates of each batch, taken out of it only when asked for."""
    batches, _ = _judged(kernel, target)
    legal = (
        each.ranked(np.flatnonzero(each.penalties < _REFUSED), score, depth) for each in batches
    )
    seen: set[Schedule] = set()
    for candidate in sorted(chain.from_iterable(legal)):
        if (schedule := candidate.schedule) not in seen:
            seen.add(schedule)
            yield schedule


def tally(kernel: Kernel, target: Target) -> Tally:
    """Goes over the candidates that `choose` judges."""
    batches, least = _judged(kernel, target)
    removed: Counter[Rule] = Counter()
    for batch in batches:
        out = batch.penalties > min(least, _REFUSED - 1)
        for verdict in sorted(verdicts(batch.plan), key=lambda v: v.rule.ground is Ground.WASTEFUL):
            removed[verdict.rule] += int(np.count_nonzero(out & verdict.broken))
            out = out & negate(verdict.broken)
    return Tally(+removed, sum(each.penalties.size for each in batches) - removed.total())


def _judged(kernel: Kernel, target: Target) -> tuple[list[_Batch], int]:
    """The batches up to the first group that has a legal candidate, and the least penalty."""
    offered = definitions(target.config_format).values()
    batches: list[_Batch] = []
    least = _REFUSED
    for group in _approaches(kernel):
        for generate in (d.candidates[a] for a in group for d in offered if a in d.candidates):
            schedules = (each for each in generate(kernel, target) if np.size(each.threads))
            batches += [_judge(LaunchPlan(kernel, target, each)) for each in schedules]
        least = min((int(each.penalties.min()) for each in batches), default=_REFUSED)
        if least < _REFUSED:
            break
    return batches, least


def _judge(plan: LaunchPlan) -> _Batch:
    penalties: Array = np.zeros(np.size(plan.threads), np.int64)
    is_cut_short = False
    for verdict in verdicts(plan):
        is_cut_short = verdict.rule.final and bool(np.all(verdict.broken))
        if verdict.broken is not False:
            wasteful = verdict.rule.ground is Ground.WASTEFUL
            weight = 1 if wasteful else _PIN_MISSED if verdict.rule is rules.PIN else _REFUSED
            penalties += weight * verdict.broken
    return _Batch(plan, penalties, is_cut_short)


def _approaches(kernel: Kernel) -> list[list[Approach]]:
    """A later group is tried only if the earlier ones have nothing legal."""
    intrinsics = [Approach.INTRINSICS] * (kernel.requests.intrinsic != NO_INTRINSIC)
    if is_wide_product(kernel.root):
        return [intrinsics, [Approach.THREADS], [Approach.LANES]]
    if kernel.row_passes:  # With a thread for each row, a second pass over the row would crawl.
        return [[Approach.LANES], [Approach.THREADS]]
    others, side = [Approach.LANES, Approach.THREADS], _shortest_side(kernel)
    if side > _SKINNY and kernel.root.form is Form.STRUCTURED:
        return [intrinsics, others]
    if side == 1 and not kernel.requests.intrinsic:
        return [others, intrinsics]
    return [[*intrinsics, *others]]


def _shortest_side(kernel: Kernel) -> int:
    """Of a product's rows, columns and terms; 0 for any other op."""
    nest = kernel.root
    sides = (matmul.m, matmul.n, matmul.k) if (matmul := result_matmul(nest)) else ()
    return min(map(nest.planned_count, sides), default=0)

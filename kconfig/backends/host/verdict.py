"""Decides whether a kernel is right: on its data, and on random data where that cannot tell."""

from dataclasses import dataclass, field, replace

from kconfig.backends.data.inputs import redrawn
from kconfig.backends.data.random_data import turns_of
from kconfig.backends.job import Execution, Executor, Job
from kconfig.backends.reference.comparison import Comparison, Expected
from kconfig.backends.reference.doubt import Doubt, doubt_of, would_be_blind

_MOST_DRAWS = 8
"""A ReLU hides a lone sum on every other draw, and so on all of these once in 256 runs."""
_SCALES = 2**-2, 2**-4, 2**-6, 2**-8, 2**-12, 2**2, 2**4, 2**8
"""A clamp or a tanh hides a large sum, and a threshold small terms. Powers of two round nothing."""
_MOST_TURNS = 32
"""Enough for a million products in f16, and half a minute on the emulator."""


@dataclass(frozen=True)
class Attempt:
    """One execution, and how it compares."""

    execution: Execution
    comparison: Comparison | None = None
    """None if the kernel never ends."""
    doubt: Doubt = field(default_factory=Doubt)

    @property
    def is_wrong(self) -> bool:
        done = self.execution
        has_gaps = any(mask.any() for mask in (done.unwritten or {}).values())
        return has_gaps or bool(done.hazards) or not (self.comparison and self.comparison.ok)


@dataclass(frozen=True)
class RunVerdict:
    first: Attempt
    """On the data that the kernel has in its function."""
    second: Attempt | None = None
    """On random data."""

    @property
    def decisive(self) -> Attempt:
        first, second = self.first, self.second
        return second if second and (second.is_wrong or second.doubt < first.doubt) else first


def judge(job: Job, executor: Executor, seed: int, is_users: bool) -> RunVerdict:
    """A user's data is never enough: on all ones, a kernel may mix up any two elements."""
    first = _attempt(job, executor)
    if job.is_random:  # Other random data would leave the same doubt, but for these two.
        needs_more = first.doubt.is_blind or first.doubt.has_idle_terms
    else:  # On any data, few terms decide a maximum.
        needs_more = is_users or bool(replace(first.doubt, unseen_terms=(0, 0)))
    if first.is_wrong or not needs_more:
        return RunVerdict(first)
    job = replace(job, sums_in_f32=first.execution.sums_in_f32)
    return RunVerdict(first, _on_random_data(job, executor, seed + 1))


def _on_random_data(job: Job, executor: Executor, first_seed: int) -> Attempt:
    """Where zeros had to make room in a sum, its terms take turns."""
    for seed, scale in enumerate((1,) * _MOST_DRAWS + _SCALES, first_seed):
        if not would_be_blind(drawn := redrawn(job, seed, scale)):
            break
    else:  # The whole result may tell more than its corner.
        drawn = redrawn(job, seed, scale := 1)
    attempts, turns = [_attempt(drawn, executor)], turns_of(job)
    if not attempts[0].doubt.has_idle_terms or not 1 < turns <= _MOST_TURNS:
        return attempts[0]
    for turn in range(1, turns):
        attempts.append(_attempt(redrawn(job, seed + turn, scale), executor))
        if attempts[-1].is_wrong:
            return attempts[-1]
    sharpest = min(attempts, key=lambda each: each.doubt)
    return replace(sharpest, doubt=replace(sharpest.doubt, has_idle_terms=False))


def _attempt(job: Job, executor: Executor) -> Attempt:
    done = executor.execute(job)
    if not done.outputs:
        return Attempt(done)
    job = replace(job, inputs=done.inputs or job.inputs, sums_in_f32=done.sums_in_f32)
    expected = Expected(job, done.sample)
    attempt = Attempt(done, expected.compare(done.outputs))
    return attempt if attempt.is_wrong else replace(attempt, doubt=doubt_of(job, expected))

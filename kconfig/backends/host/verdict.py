"""Decides whether a kernel is right: on its data, and on random data where that cannot tell."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from kconfig.backends.data.inputs import redrawn
from kconfig.backends.job import Execution, Executor, Job
from kconfig.backends.reference.comparison import Comparison, Expected
from kconfig.backends.reference.doubt import Doubt, doubt_of, hidden_terms

_MOST_DRAWS = 8
"""A ReLU hides a lone sum on every other draw, and so on all of these once in 256 runs."""


@dataclass(frozen=True)
class Attempt:
    """One execution, and how it compares."""

    job: Job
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
class Verdict:
    first: Attempt
    """On the data that the kernel has in its function."""
    second: Attempt | None = None
    """On random data."""

    @property
    def decisive(self) -> Attempt:
        first, second = self.first, self.second
        return second if second and (second.is_wrong or second.doubt < first.doubt) else first


def judge(
    job: Job, executor: Executor, again: Callable[[], Executor], seed: int, is_users: bool
) -> Verdict:
    """A user's data is never enough: on all ones, a kernel may mix up any two elements."""
    first = _attempt(job, executor)
    needs_more = first.doubt.is_blind if job.is_random else (is_users or bool(first.doubt))
    if first.is_wrong or not needs_more:
        return Verdict(first)
    for draw in range(1, _MOST_DRAWS + 1):
        other = replace(redrawn(job, seed + draw), sums_in_f32=first.execution.sums_in_f32)
        if hidden_terms(other) is not None:
            break
    return Verdict(first, _attempt(other, again()))


def _attempt(job: Job, executor: Executor) -> Attempt:
    done = executor.execute(job)
    if not done.outputs:
        return Attempt(job, done)
    job = replace(job, inputs=done.inputs or job.inputs, sums_in_f32=done.sums_in_f32)
    expected = Expected(job, done.sample)
    attempt = Attempt(job, done, expected.compare(done.outputs))
    return attempt if attempt.is_wrong else replace(attempt, doubt=doubt_of(job, expected))

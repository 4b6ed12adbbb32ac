"""What executing a kernel has shown, as plain values that can be cached and passed on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from kconfig.backends.host.verdict import Attempt, RunVerdict
from kconfig.backends.job import Execution, Sample, TooSlowError
from kconfig.schedule.arrays import Array
from kconfig.words import counted, duration

if TYPE_CHECKING:  # The emulator needs IREE.
    from kconfig.backends.iree.emulator.counts import Counts

_LISTED_RANGES = 3
"""Enough to show a period; the last range follows them."""


class Result(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    UNDECIDED = "undecided"
    """Nothing is wrong, but no data was found on which a fault would show."""
    NOT_EXECUTED = "not executed"


@dataclass(frozen=True)
class Verdict:
    result: Result
    summary: str
    """For a table, such as "matches numpy"."""
    details: str = ""
    """The same with its error and its doubts."""
    max_error: float = 0
    seconds: float = 0
    backend: str = ""
    """What did the work, as in "on the emulator"."""
    notes: tuple[str, ...] = ()
    counts: str = ""
    reference: str = ""
    is_sharp: bool = False
    """Whether the loss of one term would have shown."""
    is_too_slow: bool = False
    """Whether that is why it was not executed."""
    op: str = ""
    """The name of the kernel's main op, if it is known."""

    @staticmethod
    def not_executed(why: object) -> "Verdict":
        return Verdict(
            Result.NOT_EXECUTED,
            f"not executed: {why}",
            str(why),
            is_too_slow=isinstance(why, TooSlowError),
        )

    @property
    def text(self) -> str:
        return f"{self.details}; {duration(self.seconds)} {self.backend}"


def verdict_of(judged: RunVerdict, names: Mapping[int, str]) -> Verdict:
    """`names` are those of the outputs."""
    first, decisive = judged.first, judged.decisive
    done, details = decisive.execution, _result_text(judged)
    notes: list[str] = []
    if decisive.is_wrong:
        result, summary = Result.WRONG, _fault_text(decisive)
        notes += _fault_notes(done, names, details)
    elif decisive.doubt.is_blind:
        result, summary = (
            Result.UNDECIDED,
            "undecided: no data was found on which a fault would show",
        )
    else:
        result, summary = Result.RIGHT, _agreement(decisive)
        summary += f" {_sample_text(done.sample)}" if done.sample else ""
    if first.comparison and (count := first.comparison.not_finite):
        some = f"{count} of its {first.comparison.elements} results"
        notes.append(f"{some} are NaN or infinite in numpy too, which proves little")
    chunks = f"in {counted(done.chunks, 'chunk')} " if done.chunks else ""
    return Verdict(
        result,
        summary,
        details,
        first.comparison.max_error if first.comparison else 0,
        first.execution.seconds,
        f"{chunks}on {done.backend}",
        tuple(notes),
        counts_text(first.execution.counts) if first.execution.counts else "",
        first.comparison.reference if first.comparison else "",
        result is Result.RIGHT and not decisive.doubt,
    )


def _result_text(judged: RunVerdict) -> str:
    first, decisive = judged.first, judged.decisive
    done = decisive.execution
    if decisive.is_wrong:
        verdict = ("" if decisive is first else "on random data, ") + _fault_text(decisive)
    else:
        verdict = _agreement_text(decisive, is_second=decisive is not first)
        if decisive is not first and first.comparison:  # `--output` saves these results.
            verdict += f"; on its own data the largest error is {first.comparison.max_error:.4g}"
    if done.sample and not done.hazards and not (decisive.is_wrong and _agrees(decisive)):
        verdict += f", {_sample_text(done.sample)}"
    return verdict


def _sample_text(sample: Sample) -> str:
    if not sample.total:
        return "in the corners and the middle of its result"
    return f"in a sample of {sample.workgroups} of its {sample.total} workgroups"


def _agreement(attempt: Attempt) -> str:
    """Only a comparison that leaves no doubt is called a match."""
    assert attempt.comparison
    doubt, reference = attempt.doubt, attempt.comparison.reference
    if not doubt:
        return f"matches {reference}"
    return f"agrees with {reference}" if doubt.unseen_terms[0] else f"is close to {reference}"


def _agrees(attempt: Attempt) -> bool:
    return attempt.comparison is None or attempt.comparison.ok


def _fault_text(attempt: Attempt) -> str:
    if not _agrees(attempt):
        return str(attempt.comparison)
    hazards = attempt.execution.hazards
    return hazards[0].message if hazards else "some of its elements are never written"


def _agreement_text(attempt: Attempt, is_second: bool) -> str:
    assert attempt.comparison
    doubt, data = attempt.doubt, " on random data" if is_second else ""
    if doubt.is_blind:
        return "is undecided: even on random data, a grossly wrong result would pass for numpy's"
    start = f"{_agreement(attempt)}{data}, largest error {attempt.comparison.max_error:.2g}"
    if not doubt:
        return f"{start}, as its own data cannot tell right from wrong" if is_second else start
    unseen, terms = doubt.unseen_terms
    if unseen:
        seen = f"only {terms - unseen} of the {terms} terms of a reduction decided a result"
        return f"{start}, but {seen}, so the loss of another would not show"
    lost = f"{counted(doubt.hidden_terms, 'lost term')} of a sum"
    other = "the loss of some terms" if doubt.has_idle_terms else "a fault in some elements"
    hidden = lost if doubt.hidden_terms else other
    return f"{start}, but {hidden} might not show"


def _fault_notes(done: Execution, names: Mapping[int, str], said: str) -> Iterator[str]:
    for hazard in done.hazards:
        if hazard.message not in said:
            yield hazard.message
        masks = ((number, mask) for number, mask in hazard.elements.items() if mask.any())
        yield from (elements_text(names[n], mask, "depend on the order") for n, mask in masks)
    masks = ((number, mask) for number, mask in (done.unwritten or {}).items() if mask.any())
    if done.sample and not done.sample.is_traced:
        yield from (f"its workgroups write too few elements to fill {names[n]}" for n, _ in masks)
        return
    yield from (elements_text(names[n], mask, "are never written") for n, mask in masks)


def counts_text(counts: "Counts") -> str:
    widths = sorted(counts.load_widths.items(), reverse=True)
    loads = ", ".join(f"{times} of {counted(size, 'byte')}" for size, times in widths)
    rows = {
        "workgroups counted": counts.workgroups,
        "global sectors": f"{counts.loaded_sectors} loaded, {counts.stored_sectors} stored",
        "global loads": loads or 0,
        "shared accesses": f"{counts.shared_accesses}, with {counts.bank_conflicts} bank conflicts",
        "private accesses": counts.private_accesses,
        "barriers": counts.barriers,
        "instructions": f"{counts.matrix_instructions} matrix, {counts.lane_instructions} "
        f"cross-lane, {counts.arithmetic_instructions} arithmetic",
    }
    return "\n".join(f"  {name:20}{value}" for name, value in rows.items())


def elements_text(name: str, mask: Array, predicate: str) -> str:
    axes = range(mask.ndim)
    touched = [np.flatnonzero(mask.any(tuple(a for a in axes if a != axis))) for axis in axes]
    count = int(mask.sum())
    extent = ":" if prod(map(len, touched)) == count else ", all within"
    ranges = " x ".join(f"[{_ranges(indices)}]" for indices in touched) or "[]"
    return f"{count} of the {mask.size} elements of {name} {predicate}{extent} {ranges}"


def _ranges(indices: Array) -> str:
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    shown = [*runs[:_LISTED_RANGES], *runs[_LISTED_RANGES:][-1:]]
    texts = [f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in shown]
    if len(runs) > len(shown):
        texts.insert(-1, "...")
    return ", ".join(texts)

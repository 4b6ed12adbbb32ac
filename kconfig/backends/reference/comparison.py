"""Judges a back end's outputs by the reference, each element within its own bound."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kconfig.backends.data.elements import dtype_of
from kconfig.backends.job import Job, Sample
from kconfig.backends.reference.bounded import Bounded
from kconfig.backends.reference.deciding import Deciders
from kconfig.backends.reference.evaluate import evaluate_bounded
from kconfig.schedule.arrays import Array


@dataclass(frozen=True)
class Mismatch:
    tensor: str
    position: tuple[int, ...]
    actual: float
    expected: float
    allowed: float

    def __str__(self) -> str:
        place = f"{self.tensor}{list(self.position) or ''}"
        allowed = f" within {self.allowed:.2g}" if self.allowed else ""
        actual, expected = (
            f"{n:.8g}" if isinstance(n, float) else n for n in (self.actual, self.expected)
        )
        return f"{place} is {actual}, but should be {expected}{allowed}"


@dataclass(frozen=True)
class Comparison:
    elements: int
    wrong: int
    max_error: float
    """The largest absolute difference; infinite where only one side is NaN."""
    first_wrong: Mismatch | None
    not_finite: int = 0
    """Elements whose expected value is NaN or infinite, and which therefore prove little."""
    reference: str = "numpy"

    @property
    def ok(self) -> bool:
        return self.wrong == 0

    def __str__(self) -> str:
        if self.ok:
            return f"within the bound, largest error {self.max_error:.2g}"
        count = f"{self.wrong} of {self.elements}"
        return f"{count} elements differ from {self.reference}: {self.first_wrong}"


class Expected:
    """The reference's results for one job, computed once."""

    def __init__(self, job: Job, sample: Sample | None = None) -> None:
        self._tensors, self._checked = job.computation.tensors, sample and sample.checked
        self.deciders = deciders = Deciders()
        self.results = (
            _sampled(job, sample, deciders) if sample else evaluate_bounded(job, deciders=deciders)
        )
        """Of a sample, the checked elements in a row."""

    def compare(self, outputs: Mapping[int, Array]) -> Comparison:
        elements = wrong = not_finite = 0
        max_error, first = 0.0, None
        for number, expected in self.results.items():
            mask = self._checked[number] if self._checked else None
            actual = np.reshape(
                outputs[number] if mask is None else outputs[number][mask], expected.value.shape
            )
            error, allowed = _distance(actual, expected.value), expected.error_or_zero
            beyond = error > allowed
            if first is None and beyond.any():
                at = np.unravel_index(beyond.argmax(), beyond.shape)
                numbers = (array[at].item() for array in (actual, expected.value, allowed))
                position = at if mask is None else np.argwhere(mask)[at]
                first = Mismatch(self._tensors[number].name, tuple(map(int, position)), *numbers)
            elements, wrong = elements + beyond.size, wrong + int(beyond.sum())
            not_finite += int((~np.isfinite(expected.value)).sum())
            max_error = max(max_error, float(error.max(initial=0)))
        return Comparison(elements, wrong, max_error, first, not_finite)


def _sampled(job: Job, sample: Sample, deciders: Deciders) -> dict[int, Bounded]:
    tensors = job.computation.tensors
    values = {n: np.zeros(job.shapes[n], dtype_of(tensors[n].element)) for n in sample.checked}
    errors = {number: np.zeros(job.shapes[number]) for number in sample.checked}
    for region in sample.regions:
        results = evaluate_bounded(job, region, deciders=deciders)
        for number, box in region.items():
            at = tuple(slice(steps.start, steps.stop) for steps in box)
            values[number][at] = results[number].value[at]
            errors[number][at] = results[number].error_or_zero[at]
    return {n: Bounded(values[n][mask], errors[n][mask]) for n, mask in sample.checked.items()}


def compare(job: Job, outputs: Mapping[int, Array]) -> Comparison:
    return Expected(job).compare(outputs)


def _distance(actual: Array, expected: Array) -> Array:
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    with np.errstate(all="ignore"):
        distance = np.abs(actual.astype(np.float64) - expected.astype(np.float64))
    # Large integers that differ may be equal as floats.
    least = 0 if expected.dtype.kind == "f" else 1
    return np.where(same, 0, np.where(np.isnan(distance), np.inf, np.maximum(distance, least)))

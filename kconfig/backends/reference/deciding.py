"""Which terms of an exact reduction decide a result, so that the loss of that one would show."""

from collections.abc import Sequence

import numpy as np

from kconfig.backends.reference.bounded import Bounded
from kconfig.kernel.computation import Op
from kconfig.schedule.arrays import Array


class Deciders:
    """Gathers them while the reference runs."""

    def __init__(self) -> None:
        self._masks: dict[tuple[Op, int], Array] = {}

    def lacks_some(self, op: Op, place: int) -> bool:
        return (op, place) not in self._masks or not self._masks[op, place].all()

    def add(self, op: Op, place: int, mask: Array) -> None:
        """`mask` has an axis for each of the reduced loops."""
        self._masks[op, place] = mask | self._masks.get((op, place), False)

    @property
    def counts(self) -> list[tuple[int, int]]:
        """For each reduction, the terms that decide some result, and all its terms."""
        return [(int(mask.sum()), mask.size) for mask in self._masks.values() if mask.size > 1]


def in_any_result(mask: Array, axes: Sequence[int]) -> Array:
    return np.asarray(mask.any(tuple(a for a in range(mask.ndim) if a not in axes)))


def deciding(
    combiner: str, start: Array, terms: Bounded, result: Bounded, axes: Sequence[int]
) -> Array:
    """A mask of the terms without any one of which the result would be another."""
    values = terms.value
    if combiner == "arith.xori":
        return np.asarray(values != 0)
    if combiner == "arith.muli":  # Even factors shift the others' bits out of the result.
        return np.asarray((values != 1) & (result.value % 2 == 1))
    if combiner == "arith.ori":
        return _sets_a_bit_alone(start, values, axes)
    if combiner == "arith.andi":
        return _sets_a_bit_alone(~start, ~values, axes)
    is_best = values == result.value
    if result.error is not None:
        is_best |= np.abs(values.astype(float) - result.value) <= 2 * result.error
    is_alone = is_best.sum(tuple(axes), keepdims=True) == 1
    return np.asarray(is_best & (is_alone & (start != result.value)))


def _sets_a_bit_alone(start: Array, values: Array, axes: Sequence[int]) -> Array:
    once, twice = values, np.zeros_like(values)
    for axis in axes:
        along = np.moveaxis(once, axis, 0)
        so_far = np.bitwise_or.accumulate(along)
        again = np.expand_dims(np.bitwise_or.reduce(along[1:] & so_far[:-1]), axis)
        twice = np.bitwise_or.reduce(twice, axis, keepdims=True) | again
        once = np.expand_dims(so_far[-1], axis)
    return np.asarray(values & ~(twice | start) != 0)

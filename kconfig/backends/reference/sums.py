"""Sums over the axes of arrays, and how much another order of summing may change them."""

from collections.abc import Sequence
from math import prod, sqrt

import numpy as np

from kconfig.backends.data.elements import as_element, format_of
from kconfig.backends.data.random_data import WALK_DEVIATIONS, is_long
from kconfig.backends.reference.bounded import Bounded, rounded
from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Array

_DEVIATIONS = 2
"""Times sqrt(n) of the largest rounding errors. That is 3.5 standard deviations of n independent
ones if every partial sum is as large as it can be, and 6 if they grow steadily."""
_EXACT_IN_FLOAT64 = 2**53


def sum_of_products(x: Array, y: Array, axes: Sequence[int]) -> Array:
    """`(x * y).sum(axes, keepdims=True)` for arrays of one rank, as one matrix product."""
    x = x.sum(tuple(a for a in axes if y.shape[a] == 1 < x.shape[a]), keepdims=True, dtype=x.dtype)
    y = y.sum(tuple(a for a in axes if x.shape[a] == 1 < y.shape[a]), keepdims=True, dtype=y.dtype)
    kept = [a for a in range(x.ndim) if a not in axes]
    batch = [a for a in kept if x.shape[a] == y.shape[a]]
    rows = [a for a in kept if x.shape[a] > y.shape[a]]
    columns = [a for a in kept if x.shape[a] < y.shape[a]]

    def matrices(array: Array, *groups: Sequence[int]) -> Array:
        order = [axis for group in groups for axis in group]
        sizes = [prod(array.shape[axis] for axis in group) for group in groups]
        return array.transpose(order + sorted({*rows, *columns} - {*order})).reshape(sizes)

    result = matrices(x, batch, rows, axes) @ matrices(y, batch, axes, columns)
    order = [*batch, *rows, *columns, *axes]
    sizes = [1 if a in axes else max(x.shape[a], y.shape[a]) for a in order]
    return np.asarray(result.reshape(sizes).transpose(np.argsort(order).tolist()))


def integer_sum(
    start: Array, x: Array, y: Array, axes: Sequence[int], terms: int, element: Element
) -> Array:
    """`start` plus the sum of `x * y`, wrapped around."""
    largest = terms * prod(max(int(array.max()), -int(array.min())) for array in (x, y))
    kind = np.float64 if largest < _EXACT_IN_FLOAT64 else np.int64  # Only floats multiply fast.
    total = sum_of_products(x.astype(kind), y.astype(kind), axes).astype(np.int64)
    return as_element(start.astype(np.int64) + total, element)


def float_sum(
    start: Bounded,
    x: Bounded,
    y: Bounded,
    axes: Sequence[int],
    terms: int,
    element: Element,
    *,
    is_added_to: bool,
    is_shuffled: bool,
) -> Bounded:
    """`start` plus the sum of `x * y`, where the device rounds each step to `element`.

    A compiler may start a short sum from what `is_added_to` it later, and then it is not exact.
    """
    form = format_of(element)
    first, left, right = (each.value.astype(np.float64) for each in (start, x, y))
    total = first + sum_of_products(left, right, axes)
    unit = min(_unit(first), _unit(left) * _unit(right))
    left, right = _finite_size(left), _finite_size(right)
    magnitude = _finite_size(first) + sum_of_products(left, right, axes)
    # In any order, a partial sum lies between the sums of all negative and all positive terms.
    reach = (magnitude + _finite_size(total)) / 2
    if is_shuffled:  # No order knows the data, so partial sums stray like a random walk.
        walk = WALK_DEVIATIONS * np.sqrt(magnitude * left.max() * right.max())
        reach = np.minimum(reach, _finite_size(first) + _finite_size(total - first) + walk)
    # Equal terms may all round the same way, so the drift toward the total counts in full.
    wander = terms * _finite_size(total) / 2 + _DEVIATIONS * sqrt(terms) * reach
    error = form.roundoff * (magnitude + np.minimum(terms * reach, wander))
    if all(each.error is None for each in (start, x, y)) and not (
        is_added_to and not is_long(terms, element)
    ):
        is_exact = (reach <= unit / form.roundoff) & (unit >= form.least_normal)
        return rounded(total, np.where(is_exact, 0, error), element, exact_if_held=True)
    if x.error is not None:
        error = error + sum_of_products(x.error, right + y.error_or_zero, axes)
    if y.error is not None:
        error = error + sum_of_products(left, y.error, axes)
    return rounded(total, error + start.error_or_zero, element)


def _finite_size(values: Array) -> Array:
    return np.where(np.isfinite(values), np.abs(values), 0)


def _unit(values: Array) -> float:
    """The largest power of two that divides them all."""
    fractions, exponents = np.frexp(values[np.isfinite(values) & (values != 0)])
    bits = (fractions * _EXACT_IN_FLOAT64).astype(np.int64)
    return float(np.ldexp((bits & -bits) / _EXACT_IN_FLOAT64, exponents).min(initial=np.inf))

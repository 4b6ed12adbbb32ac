"""Random data for reductions in which a few terms decide the result, such as a maximum."""

from collections.abc import Sequence
from math import ceil, inf, nan, prod

import numpy as np
from numpy.random import Generator

from kconfig.backends.data.elements import as_element
from kconfig.backends.reference.scalar_ops import apply
from kconfig.kernel.computation import CONSTANT, OPERAND, Expression, in_order
from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Array

_Shape = tuple[int, ...]
_SHARE_SET = 3 / 4
"""Most bits are set, so that a lost term shows, but not all, so that the results differ."""
_TRIED_VALUES = 512
"""Enough to try nearly every pair of a dozen values."""


def _places(
    axes: Sequence[int], rows: Array, random: Generator, shape: _Shape
) -> tuple[Array, ...]:
    """A term in each of these rows, and none twice before all have had their turn.

    They come in pairs from both ends, of which one belongs to each half of the threads.
    """
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    terms = prod(shape[axis] for axis in axes)
    lower = random.choice(ceil(terms / 2), ceil(min(terms, len(rows)) / 2), replace=False)
    pairs = np.stack([lower, terms - 1 - lower], 1)
    order = random.permuted(pairs, axis=1).ravel()
    order = order[np.sort(np.unique(order, return_index=True)[1])]
    sizes = [shape[axis] for axis in (*kept, *axes)]
    at = np.unravel_index(rows * terms + np.resize(order, len(rows)), sizes)
    return tuple(at[place] for place in np.argsort([*kept, *axes]))


def _rows(axes: Sequence[int], shape: _Shape) -> int:
    return prod(size for axis, size in enumerate(shape) if axis not in axes)


def winners(axes: Sequence[int], random: Generator, shape: _Shape) -> Array:
    """A mask of one term for each result."""
    mask = np.zeros(shape, bool)
    mask[_places(axes, np.arange(_rows(axes, shape)), random, shape)] = True
    return mask


def lone_bits(axes: Sequence[int], bits: int, random: Generator, shape: _Shape) -> Array:
    """No two terms of a result have a bit in common."""
    slots = _rows(axes, shape) * bits
    rows, bit = np.divmod(random.permutation(slots)[: ceil(slots * _SHARE_SET)], bits)
    values = np.zeros(shape, np.int64)
    np.bitwise_or.at(values, _places(axes, rows, random, shape), 1 << bit)
    return values


def mostly_true(random: Generator, shape: _Shape) -> Array:
    return np.asarray(random.random(shape) < _SHARE_SET)


def examples_of(term: Expression) -> dict[int, tuple[Array, Array]]:
    """By operand, values for which the term is zero, and others for which it is not.

    Values at the same place go together. There are none if the term seems to be constant.
    """
    parts = list(in_order([term]))
    if any(not each.arguments and each.name not in (OPERAND, CONSTANT) for each in parts):
        return {}
    stated = [each.value for each in parts if each.name == CONSTANT]
    near = [c + step * (abs(c) + 1) for c in (0, *stated) for step in (-2, -1, 0, 1, 2)]
    finite = [value for value in near if np.isfinite(value)]
    for pool in finite, [*finite, inf, -inf, nan]:
        known: dict[Expression, Array] = {}
        operands: dict[int, Array] = {}
        for each in parts:
            if each.name == OPERAND:
                known[each] = operands[each.number] = _tried(pool, each.number, each.element)
            elif each.name == CONSTANT:
                known[each] = as_element(each.value, each.element)
            elif each.name.startswith(("arith.", "math.")):
                known[each] = apply(each, [known[argument] for argument in each.arguments])
            else:
                return {}
        holds = known[term] != 0
        if holds.any() and not holds.all():
            return {place: (values[~holds], values[holds]) for place, values in operands.items()}
    return {}


def _tried(pool: Sequence[float], seed: int, element: Element) -> Array:
    return as_element(np.random.default_rng(seed).choice(pool, _TRIED_VALUES), element)

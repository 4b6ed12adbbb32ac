"""Softmax and attention in float64, and how far a device that works in f32 may be from them.

The arrays have one axis for each loop.
"""

from collections.abc import Callable, Sequence
from math import prod, sqrt

import numpy as np

from kconfig.backends.data.elements import format_of
from kconfig.backends.reference.bounded import APPROXIMATION_ULPS, ARGUMENT_ULPS, Bounded, rounded
from kconfig.backends.reference.sums import sum_of_products
from kconfig.kernel.nest import F32, LoopNest, Operand
from kconfig.kernel.roles import attention_matmuls
from kconfig.schedule.arrays import Array

_ROUNDOFF = format_of(F32).roundoff
_DEVIATIONS = 4
"""Times the root of the squared bounds of independent errors: 7 standard deviations."""
_MASK_ROUNDINGS = 2
"""IREE scales the mask for its exp2, and then adds it."""


def softmax(nest: LoopNest, scores: Bounded, in_f32: bool) -> Bounded:
    """Unless it is held to f32, a device may work in the op's own type, as IREE does."""
    axes = nest.reduction_loops
    roundoff = _roundoff(nest.outputs, in_f32)
    values = scores.value.astype(float)
    weights, relative = _weights(values, scores.error_or_zero, axes, np.nan, roundoff)
    relative = relative + (weights * relative).sum(axes, keepdims=True)
    return rounded(weights, np.fmin(weights * relative, weights > 0), nest.outputs[0].element)


def attention(
    nest: LoopNest, inputs: Sequence[Bounded], adjust: Callable[[Bounded], Bounded], in_f32: bool
) -> Bounded:
    """Unless it is held to f32, a device may round queries and weights to the inputs' type."""
    first, second = attention_matmuls(nest)
    narrow = _roundoff(nest.inputs[:3], in_f32)
    adjusted = adjust(_scores(inputs, first.k, narrow))
    scores, error = adjusted.value.astype(float), adjusted.error_or_zero
    for mask in inputs[4:]:
        is_additive = mask.value.dtype.kind == "f"
        scores = scores + (mask.value if is_additive else np.where(mask.value, 0, -np.inf))
        error = error + mask.error_or_zero
        if is_additive:  # A large mask leaves few of the score's digits in the sum.
            sizes = np.where(np.isfinite(scores) & (mask.value != 0), np.abs(scores), 0)
            error = error + _MASK_ROUNDINGS * _ROUNDOFF * sizes
    scores, error = np.broadcast_arrays(scores, error)
    weights, relative = _weights(scores, error, second.k, masked_row=0)
    values = inputs[2].value.astype(float)
    result = sum_of_products(weights, values, second.k)
    # A weight that is off by d moves the result by d * (value - result).
    squares = (weights * (relative + narrow)) ** 2
    moves = sum_of_products(squares, values**2, second.k)
    moves = moves + squares.sum(second.k, keepdims=True) * result**2
    error = _DEVIATIONS * np.sqrt(moves) + narrow * np.abs(result)
    drift = _summing_error(weights, second.k) * np.abs(values) + inputs[2].error_or_zero
    error = error + sum_of_products(weights, drift, second.k)
    # Whatever the weights, the result lies among the values.
    largest = (np.abs(values) + inputs[2].error_or_zero).max(second.k, keepdims=True)
    return rounded(result, np.fmin(error, np.abs(result) + largest), nest.outputs[0].element)


def _roundoff(operands: Sequence[Operand], in_f32: bool) -> float:
    return max([_ROUNDOFF, *(format_of(each.element).roundoff for each in operands if not in_f32)])


def _scores(inputs: Sequence[Bounded], axes: Sequence[int], narrow: float) -> Bounded:
    query, key, _, scale = (each.value.astype(float) for each in inputs[:4])
    products = sum_of_products(query, key, axes)
    # The scale is rounded twice on its way into the queries, and then each of those once.
    error = narrow * (2 * np.abs(products) + np.sqrt(sum_of_products(query**2, key**2, axes)))
    error = error + _summing_error(query, axes) * np.abs(products)
    if inputs[0].error is not None:
        error = error + sum_of_products(inputs[0].error, np.abs(key), axes)
    if inputs[1].error is not None:
        error = error + sum_of_products(np.abs(query), inputs[1].error, axes)
    return rounded(scale * products, np.abs(scale) * error, F32)


def _weights(
    scores: Array,
    error: Array,
    axes: tuple[int, ...],
    masked_row: float,
    roundoff: float = _ROUNDOFF,
) -> tuple[Array, Array]:
    """The softmax of the scores, and the relative error of each exponential."""
    highest = scores.max(axes, keepdims=True)
    shifted = scores - highest
    powers = np.exp(shifted)
    weights = np.where(highest == -np.inf, masked_row, powers / powers.sum(axes, keepdims=True))
    ulps = APPROXIMATION_ULPS + ARGUMENT_ULPS * np.abs(shifted)
    relative = np.expm1(error) + 2 * roundoff * ulps + _summing_error(scores, axes, roundoff) / 2
    return weights, np.where(weights > 0, relative, 0)


def _summing_error(terms: Array, axes: Sequence[int], roundoff: float = _ROUNDOFF) -> float:
    """Relative to the sum of their sizes."""
    return 2 * sqrt(prod(terms.shape[axis] for axis in axes)) * roundoff

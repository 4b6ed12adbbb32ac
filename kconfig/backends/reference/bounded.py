"""Values with a bound on how far a correct device may be from each: a running error analysis."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from kconfig.backends.data.elements import as_element, format_of
from kconfig.backends.reference.scalar_ops import apply, unrounded
from kconfig.kernel.computation import Expression
from kconfig.kernel.nest import F32, Element
from kconfig.schedule.arrays import Array

# These round correctly, so they give the exact result wherever the type can hold it.
_ROUNDED_ONCE = frozenset(
    {"arith.addf", "arith.subf", "arith.mulf", "arith.truncf", "arith.sitofp", "arith.uitofp"}
)
_NEVER_ROUNDED = frozenset(
    "arith.negf arith.maximumf arith.minimumf arith.maxnumf arith.minnumf arith.extf "  # noqa: SIM905
    "arith.select arith.bitcast math.absf math.ceil math.floor math.trunc math.round "
    "math.roundeven math.copysign math.clampf".split()
)
# The other functions are approximated. WGSL, section "Floating Point Accuracy", is the loosest
# promise that we know: 2.5 units in the last place for a division, and 3 + 2|x| for exp(x).
APPROXIMATION_ULPS = 4
ARGUMENT_ULPS = 2
# It bounds others by an absolute error, and erf, tanh and more are built from those or from exp.
_ABSOLUTE_ERRORS = {
    **dict.fromkeys(("sin", "cos", "tan", "asin", "acos", "atan", "atan2"), 2.0**-11),
    **dict.fromkeys(("log", "log2", "log10", "log1p", "expm1", "erf", "erfc", "cbrt"), 2.0**-20),
    **dict.fromkeys(("sinh", "tanh", "asinh", "acosh", "atanh"), 2.0**-16),
}


@dataclass(frozen=True)
class Bounded:
    value: Array
    error: Array | None = None
    """In float64 and of the same shape; None where every element is exact."""

    def map(self, move: Callable[[Array], Array]) -> "Bounded":
        """Takes the same elements of both."""
        return Bounded(move(self.value), None if self.error is None else move(self.error))

    def slice(self, axis: int, start: int, stop: int) -> "Bounded":
        return self.map(lambda array: array[(slice(None),) * axis + (slice(start, stop),)])

    @property
    def error_or_zero(self) -> Array:
        return np.broadcast_to(0.0, self.value.shape) if self.error is None else self.error


def apply_bounded(expression: Expression, arguments: Sequence[Bounded]) -> Bounded:
    name, element = expression.name, expression.element
    rounds = element.is_float and name not in _NEVER_ROUNDED
    if not rounds and all(argument.error is None for argument in arguments):
        return Bounded(apply(expression, [argument.value for argument in arguments]))
    approximates = rounds and name not in _ROUNDED_ONCE
    ranges = [
        _range(argument, given.element, approximates)
        for argument, given in zip(arguments, expression.arguments, strict=True)
    ]
    centre = unrounded(expression, [_widened(argument.value) for argument in arguments])
    error = np.zeros(centre.shape)
    if any(len(ends) > 1 for ends in ranges):
        for corner in product(*ranges):
            distance = unrounded(expression, corner).astype(float) - centre.astype(float)
            error = np.fmax(error, np.abs(distance))
    if name in ("math.powf", "math.fpowi"):
        error = np.fmax(error, _power_error(ranges[0], arguments[1], centre, element))
    if rounds:
        error = np.fmax(error, _flushing_error(expression, arguments, centre))
    if approximates:
        error = error + _ABSOLUTE_ERRORS.get(name.removeprefix("math."), 0.0)
        return rounded(centre, error, element, APPROXIMATION_ULPS)
    if rounds:
        return rounded(centre, error, element, exact_if_held=True)
    return Bounded(as_element(centre, element), error if error.any() else None)


def _power_error(bases: list[Array], exponent: Bounded, centre: Array, element: Element) -> Array:
    """A device takes exp2(y * log2|x|), whatever the sign of x and the type of y."""
    as_float = Bounded(exponent.value.astype(float), exponent.error)
    corners = product(bases, _range(as_float, element, approximated=True))
    distances = [np.abs(np.abs(x) ** y - np.abs(centre)) for x, y in corners]
    return np.asarray(np.fmax.reduce(distances))


def _flushing_error(expression: Expression, arguments: Sequence[Bounded], centre: Array) -> Array:
    """A device may take a subnormal argument as zero. An f16 is none once it is widened."""
    least, choices = format_of(F32).least_normal, []
    for value in (argument.value for argument in arguments):
        is_subnormal = value.dtype == np.float32 and (np.abs(value) < least) & (value != 0)
        choices.append([value, value * ~is_subnormal] if np.any(is_subnormal) else [value])
    error = np.zeros(())
    for choice in list(product(*choices))[1:]:
        other = unrounded(expression, list(map(_widened, choice)))
        is_same = (other == centre) | (np.isnan(other) & np.isnan(centre))
        distance = np.nan_to_num(np.abs(other - centre), nan=np.inf, posinf=np.inf)
        error = np.maximum(error, np.where(is_same, 0, distance))
    return error


def rounded(
    exact: Array, error: Array, element: Element, ulps: int = 1, exact_if_held: bool = False
) -> Bounded:
    """A device may round the other way or not at all, and may flush a subnormal to zero."""
    form, value = format_of(element), as_element(exact, element)
    size = np.abs(np.nan_to_num(exact.astype(float), posinf=0, neginf=0))
    rounding = 2 * ulps * form.roundoff * (size + error)
    if exact_if_held and element.bits < 64:
        rounding = np.where((value == exact) & (error == 0), 0, rounding)
    flushed = (size - error < form.least_normal) & (size + error > 0)
    total = np.nan_to_num(error + rounding + flushed * form.least_normal, posinf=np.inf)
    return Bounded(value, np.asarray(total) if total.any() else None)


def _widened(values: Array) -> Array:
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def _range(argument: Bounded, element: Element, approximated: bool) -> list[Array]:
    """The lowest and the highest value that the device may have, or the only one."""
    value, error = _widened(argument.value), argument.error
    if approximated and element.is_float:
        slack = 2 * ARGUMENT_ULPS * format_of(element).roundoff * np.abs(value)
        error = argument.error_or_zero + np.nan_to_num(slack, posinf=0)
    if error is None:
        return [value]
    if value.dtype == bool:
        return [value & (error == 0), value | (error > 0)]
    reach = error if element.is_float else np.ceil(error).astype(value.dtype)
    return [np.asarray(value - reach), np.asarray(value + reach)]

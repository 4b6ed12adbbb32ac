"""The ops of `arith` and `math` on numpy arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kconfig.backends.data.elements import as_element, dtype_of, signed, unsigned
from kconfig.kernel.computation import CannotRunError, Expression
from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Array

_Function = Callable[..., Any]


def _same(x: Array) -> Array:
    return x


def _remainder(x: Array, y: Array) -> Any:
    """With the sign of x. The divisor -1 is left out because C traps on the least x."""
    return np.fmod(x, np.where(y == -1, 1, y))


def _maximum(x: Array, y: Array) -> Any:
    """numpy takes either of two zeros, but MLIR orders -0 below +0."""
    return np.where(x == y, np.where(np.signbit(x), y, x), np.maximum(x, y))


def _minimum(x: Array, y: Array) -> Any:
    return -_maximum(-x, -y)


def _multiply_add(x: Array, y: Array, z: Array) -> Any:
    """An inexact sum gets an odd last bit, so that rounding it to f32 is like rounding once."""
    product = x.astype(np.float64) * y
    total = np.asarray(product + z)
    part = total - product
    lost = (product - (total - part)) + (z - part)
    moves = np.isfinite(lost) & (lost != 0) & (total.view(np.int64) % 2 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _integer_power(x: Array, n: Array) -> Any:
    """A float would lose the parity of a large exponent."""
    size = np.power(np.abs(x), n.astype(np.float64))
    return np.where(np.signbit(x) & (n % 2 == 1), -size, size)


def _round_half_away(x: Array) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


_ON_FLOATS: dict[str, _Function] = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.remf": np.fmod,
    "arith.negf": np.negative,
    "arith.maximumf": _maximum,
    "arith.minimumf": _minimum,
    "arith.maxnumf": np.fmax,
    "arith.minnumf": np.fmin,
    "arith.extf": _same,
    "arith.truncf": _same,
    "arith.fptosi": lambda x: x.astype(np.int64),
    "arith.fptoui": lambda x: x.astype(np.uint64),
    "arith.select": np.where,
    "math.absf": np.abs,
    "math.atan2": np.arctan2,
    "math.clampf": lambda x, low, high: _maximum(_minimum(x, high), low),
    "math.erf": np.vectorize(math.erf, otypes=[float]),
    "math.erfc": np.vectorize(math.erfc, otypes=[float]),
    "math.fma": _multiply_add,
    "math.fpowi": _integer_power,
    "math.powf": np.power,
    "math.round": _round_half_away,
    "math.roundeven": np.rint,
    "math.rsqrt": lambda x: 1 / np.sqrt(x),
    **{
        f"math.a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    **{
        f"math.{name}": getattr(np, name)
        for names in (
            "ceil floor trunc copysign sqrt cbrt exp exp2 expm1 log log2 log10 log1p",
            "sin cos tan sinh cosh tanh isnan isinf isfinite",
        )
        for name in names.split()
    },
}
_ON_SIGNED: dict[str, _Function] = {
    "arith.addi": np.add,
    "arith.subi": np.subtract,
    "arith.muli": np.multiply,
    "arith.divsi": lambda x, y: (x - _remainder(x, y)) // y,
    "arith.remsi": _remainder,
    "arith.floordivsi": np.floor_divide,
    "arith.ceildivsi": lambda x, y: x // y + (x % y != 0),
    "arith.maxsi": np.maximum,
    "arith.minsi": np.minimum,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "math.absi": np.abs,
    **dict.fromkeys(("arith.extsi", "arith.trunci", "arith.index_cast", "arith.sitofp"), _same),
}
_ON_UNSIGNED: dict[str, _Function] = {
    "arith.divui": np.floor_divide,
    "arith.remui": np.remainder,
    "arith.ceildivui": lambda x, y: x // y + (x % y != 0),
    "arith.maxui": np.maximum,
    "arith.minui": np.minimum,
    "arith.shrui": np.right_shift,
    **dict.fromkeys(("arith.extui", "arith.index_castui", "arith.uitofp"), _same),
}
# Of an array whose first axis holds the bits, lowest first.
_ON_BITS: dict[str, _Function] = {
    "math.ctpop": lambda bits: bits.sum(axis=0),
    "math.cttz": lambda bits: (bits.cumsum(axis=0) == 0).sum(axis=0),
    "math.ctlz": lambda bits: (bits[::-1].cumsum(axis=0) == 0).sum(axis=0),
}
_RELATIONS: dict[str, _Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def apply(expression: Expression, arguments: Sequence[Array]) -> Array:
    """The op's result in its own type. What MLIR leaves undefined, such as x / 0, is any number."""
    return as_element(unrounded(expression, arguments), expression.element)


def unrounded(expression: Expression, arguments: Sequence[Array]) -> Array:
    """Floats keep the precision of the arguments, which may be more than their type has."""
    with np.errstate(all="ignore"):
        return np.asarray(_compute(expression, arguments))


def gather(array: Array, subscripts: Sequence[Array]) -> Array:
    """A subscript out of bounds is undefined in MLIR. Here it takes the nearest element."""
    inside = (np.clip(at, 0, size - 1) for at, size in zip(subscripts, array.shape, strict=True))
    return np.asarray(array[tuple(inside)])


def _compute(expression: Expression, arguments: Sequence[Array]) -> Any:
    name, own = expression.name, expression.arguments[0].element
    if name == "math.fma" and own.bits == 64:  # No later rounding would remove the odd bit.
        return arguments[0] * arguments[1] + arguments[2]
    if name in _ON_FLOATS:
        return _ON_FLOATS[name](*arguments)
    if name in _ON_SIGNED:
        return _ON_SIGNED[name](*(signed(x, own) for x in arguments))
    if name in _ON_UNSIGNED:
        return _ON_UNSIGNED[name](*(unsigned(x, own) for x in arguments))
    if name in _ON_BITS:
        bits = [signed(arguments[0], own) >> place & 1 for place in range(own.bits)]
        return _ON_BITS[name](np.array(bits))
    if name == "arith.cmpf":
        return _compare_floats(str(expression.detail), *arguments)
    if name == "arith.cmpi":
        predicate = str(expression.detail)
        read = unsigned if predicate.startswith("u") else signed
        return _RELATIONS[predicate[-2:]](*(read(x, own) for x in arguments))
    if name == "arith.bitcast":
        return _bitcast(as_element(arguments[0], own), own, expression.element)
    raise CannotRunError(f"kconfig cannot evaluate {name}")


def _compare_floats(predicate: str, x: Array, y: Array) -> Any:
    unordered = np.isnan(x) | np.isnan(y)
    holds = predicate in ("true", "ord")
    related = _RELATIONS[predicate[1:]](x, y) if predicate[1:] in _RELATIONS else holds
    return np.where(unordered, predicate.startswith(("u", "true")), related)


def _bitcast(values: Array, own: Element, to: Element) -> Array:
    if own.name == "bf16":  # It is the upper half of the float32 that holds it.
        values = (values.view(np.int32) >> 16).astype(np.int16)
    if to.name == "bf16":
        return np.asarray(values.view(np.int16).astype(np.int32) << 16).view(np.float32)
    if values.dtype.itemsize != dtype_of(to).itemsize:
        raise CannotRunError(f"kconfig cannot evaluate arith.bitcast of {own.name} to {to.name}")
    return values.view(dtype_of(to))

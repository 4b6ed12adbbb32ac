"""LLVM's scalar instructions and the vendors' math libraries, on one array of threads.

Equal requests get the same function, so that the builder can tell repeated work.
"""

import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from kconfig.backends.iree.emulator.scalars import Scalar, converted, to_bytes, unpacked
from kconfig.schedule.arrays import Array

Function = Callable[..., Any]


def _quotient(x: Array, y: Array) -> Array:
    """Rounds toward zero. numpy's `//` is eight times as fast as its remainders."""
    return np.asarray(x // y if min(x.min(), y.min()) >= 0 else (x - np.fmod(x, y)) // y)


def _round_half_away(x: Array) -> Array:
    return np.asarray(np.trunc(x + np.copysign(np.nextafter(0.5, 0), x)))


_ON_FLOATS: dict[str, Function] = {
    "fadd": np.add,
    "fsub": np.subtract,
    "fmul": np.multiply,
    "fdiv": np.divide,
    "frem": np.fmod,
    "fneg": np.negative,
    "fabs": np.abs,
    "copysign": np.copysign,
    **dict.fromkeys(("maximum", "fmaximum"), np.maximum),
    **dict.fromkeys(("minimum", "fminimum"), np.minimum),
    **dict.fromkeys(("maxnum", "maximumnum", "fmax"), np.fmax),
    **dict.fromkeys(("minnum", "minimumnum", "fmin"), np.fmin),
}
_IN_DOUBLE: dict[str, Function] = {
    **dict.fromkeys(("fma", "fmuladd"), lambda x, y, z: x * y + z),
    **dict.fromkeys(("rsqrt", "rsq"), lambda x: 1 / np.sqrt(x)),
    **dict.fromkeys(("rint", "roundeven", "nearbyint"), np.rint),
    "rcp": np.reciprocal,
    "round": _round_half_away,
    "pow": np.power,
    "fmod": np.fmod,
    "fmed3": lambda x, y, z: np.fmax(np.fmin(x, y), np.fmin(np.fmax(x, y), z)),
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
    **{
        f"a{n}": getattr(np, f"arc{n}")
        for n in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **{
        n: getattr(np, n)
        for n in ("floor", "ceil", "trunc", "sqrt", "cbrt", "exp", "exp2", "expm1")
    },
    **{n: getattr(np, n) for n in ("log", "log2", "log10", "log1p")},
    **{n: getattr(np, n) for n in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
_POWERS_BY_INTEGERS = "powi", "pown"
_ON_UNSIGNED: dict[str, Function] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "udiv": np.floor_divide,
    "urem": lambda x, y: x - x // y * y,
    "shl": np.left_shift,
    "lshr": np.right_shift,
    "umax": np.maximum,
    "umin": np.minimum,
}
_ON_BITS: dict[str, Function] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_ON_SIGNED: dict[str, Function] = {
    "sdiv": _quotient,
    "srem": lambda x, y: x - _quotient(x, y) * y,
    "ashr": np.right_shift,
    "smax": np.maximum,
    "smin": np.minimum,
    "abs": np.abs,
}
_RELATIONS: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
INTEGER_PREDICATES = "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"
FLOAT_PREDICATES = (
    *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
    *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
)
"""Both in the order of their numbers."""
CASTS = frozenset(
    ("zext", "sext", "trunc", "fpext", "fptrunc", "fptosi", "fptoui", "sitofp", "uitofp")
)
CLASSES = {"isnan": 0x003, "isinf": 0x204, "isfinite": 0x1F8}
"""As masks for `llvm.is.fpclass`."""
_LIBRARY_CALL = re.compile(r"__ocml_(\w+)_f(?:16|32|64)|__nv_(?:fast_)?(\w+)")


def library_function(symbol: str) -> str | None:
    """The operation behind a function of AMD's OCML or NVIDIA's libdevice."""
    if not (match := _LIBRARY_CALL.fullmatch(symbol)):
        return None
    name = match[1] or match[2]
    name = {"llabs": "abs", "finitef": "isfinite", "isfinited": "isfinite"}.get(name, name)
    known = (*_ON_FLOATS, *_IN_DOUBLE, *_POWERS_BY_INTEGERS, *CLASSES, "abs")
    # libdevice names the f32 form of a function with a final f, and some of f64 with a d.
    spellings = name, name.removesuffix("f"), name.removesuffix("d")
    return next((each for each in spellings if each in known), None)


@cache
def operation(name: str, scalar: Scalar) -> Function | None:
    """For an operation whose result has the type of its first operand."""
    if not scalar.is_float:
        return _on_integers(name, scalar)
    if name in _POWERS_BY_INTEGERS:
        return lambda x, n: np.power(x.astype(float), n.view(f"i{n.itemsize}")).astype(x.dtype)
    if precise := _IN_DOUBLE.get(name):
        return lambda *xs: precise(*(converted(x, float) for x in xs)).astype(scalar.dtype)
    return _ON_FLOATS.get(name)


def _on_integers(name: str, scalar: Scalar) -> Function | None:
    if on_signed := _ON_SIGNED.get(name):
        return lambda *xs: scalar.wrapped(on_signed(*map(scalar.signed, xs)))
    if name in ("ctpop", "ctlz", "cttz"):
        return lambda x: _count_bits(name, x, scalar)
    on_unsigned = _ON_UNSIGNED.get(name)
    if on_unsigned and not scalar.fills_bytes:
        return lambda *xs: scalar.wrapped(on_unsigned(*(x.astype(np.uint64) for x in xs)))
    return on_unsigned or _ON_BITS.get(name)


def _count_bits(name: str, values: Array, scalar: Scalar) -> Array:
    bits = values.astype(np.uint64) >> np.arange(scalar.bits, dtype=np.uint64)[:, None] & np.uint64(
        1
    )
    if name != "ctpop":
        bits = (bits[::-1] if name == "ctlz" else bits).cumsum(axis=0) == 0
    return scalar.wrapped(bits.sum(axis=0))


@cache
def comparison(predicate: str, scalar: Scalar) -> Function:
    relation = _RELATIONS.get(predicate[-2:])
    if not scalar.is_float:
        assert relation
        is_signed = predicate.startswith("s")
        return (
            (lambda x, y: relation(scalar.signed(x), scalar.signed(y))) if is_signed else relation
        )

    def compare(x: Array, y: Array) -> Array:
        related = relation(x, y) if relation else predicate in ("ord", "true")
        return np.where(np.isnan(x) | np.isnan(y), predicate.startswith(("u", "true")), related)

    return compare


@cache
def class_test(mask: int, result: Scalar) -> Function:
    """Bits 0 and 1 are the NaNs. From 2 to 9 the classes run from -inf to +inf."""

    def test(x: Array) -> Array:
        least = float(ml_dtypes.finfo(x.dtype).smallest_normal)  # type: ignore[no-untyped-call]
        size = np.abs(converted(x, float))
        rank = (size > 0).astype(int) + (size >= least) + (size == np.inf)
        bit = np.where(np.isnan(size), 1, np.where(np.signbit(x), 5 - rank, 6 + rank))
        return result.wrapped(mask >> bit & 1)

    return test


@cache
def cast(name: str, source: Scalar, result: Scalar) -> Function:
    def convert(values: Array) -> Array:
        if name in ("sext", "sitofp"):
            values = source.signed(values)
        elif name in ("fptosi", "fptoui"):
            values = values.astype(float).astype(np.int64 if name == "fptosi" else np.uint64)
        return converted(values, result.dtype) if result.is_float else result.wrapped(values)

    return convert


@cache
def bitcast(source: Scalar, result: Scalar, count: int) -> Function:
    """From any number of one scalar to `count` of another."""

    def reinterpret(*columns: Array) -> Array:
        elements = unpacked(to_bytes(columns, source), result, count).T
        return elements if count > 1 else np.asarray(elements[0])

    return reinterpret

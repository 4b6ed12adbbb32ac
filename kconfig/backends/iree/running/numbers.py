"""Works out the sizes, offsets and constants of IREE's host code, each when it is asked for."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator import arithmetic
from kconfig.backends.iree.emulator.scalars import Scalar, UnknownOpError, scalars_of
from kconfig.backends.iree.mlir import maker_of
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

_LLVM_NAMES = {
    **{f"{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "trunc")},
    **{f"{name}f": f"f{name}" for name in ("add", "sub", "mul", "div", "neg")},
    **{f"{name}{sign}i": sign + name for name in ("div", "rem", "max", "min") for sign in "su"},
    **{"maximumf": "maximum", "minimumf": "minimum", "absf": "fabs"},
    **{"shrui": "lshr", "shrsi": "ashr", "extf": "fpext", "truncf": "fptrunc"},
    **{"extui": "zext", "index_castui": "zext", "extsi": "sext", "index_cast": "sext"},
}
_ON_WHOLE_NUMBERS: dict[str, Callable[[int, int], int]] = {
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "arith.ceildivui": lambda a, b: -(-a // b),
    "arith.floordivsi": lambda a, b: a // b,
    "util.align": lambda a, b: -(-a // b) * b,
}
_AFFINE_TERMS: dict[type, Callable[[int, int], int]] = {
    ir.AffineAddExpr: lambda a, b: a + b,
    ir.AffineMulExpr: lambda a, b: a * b,
    ir.AffineModExpr: lambda a, b: a % b,
    ir.AffineFloorDivExpr: lambda a, b: a // b,
    ir.AffineCeilDivExpr: lambda a, b: -(-a // b),
}
_PASS_THROUGH = "util.optimization_barrier", "iree_tensor_ext.dispatch.workload.ordinal"
_DYNAMIC = -(2**63)
"""In a list of static sizes, it stands for the next operand."""


class UnmetAssumptionError(CannotRunError):
    def __init__(self, value: Any, actual: int, nearest: int) -> None:
        super().__init__(f"the model assumes a size such as {nearest} where it is {actual}")
        self.value, self.actual, self.nearest = value, actual, nearest


def scalar_of(value: Any) -> Scalar:
    return scalars_of(value.type)[0]


def is_number(value: Any) -> bool:
    return isinstance(value.type, ir.IntegerType | ir.IndexType | ir.FloatType)


def is_arithmetic(op: Any) -> bool:
    return op.name.startswith(("arith.", "math.", "affine.")) or op.name in _ON_WHOLE_NUMBERS


class Numbers:
    def __init__(self, other: Callable[[Any], Array]) -> None:
        """`other` gives a block's arguments, and the results of ops that are not arithmetic."""
        self._other = other
        self.known: dict[Any, Any] = {}

    def value(self, value: Any) -> Array:
        if value not in self.known:
            with np.errstate(all="ignore"):
                self.known[value] = self._compute(value)
        return np.asarray(self.known[value])

    def whole(self, value: Any) -> int:
        return int(scalar_of(value).signed(self.value(value))[0])

    def wholes(self, values: Sequence[Any]) -> list[int]:
        return list(map(self.whole, values))

    def mixed(self, static: Sequence[int], dynamic: Sequence[Any]) -> list[int]:
        """A list of sizes, some of which are operands."""
        others = iter(dynamic)
        return [self.whole(next(others)) if size == _DYNAMIC else size for size in static]

    def _compute(self, value: Any) -> Array:
        op = maker_of(value)
        name = op.name if op else ""
        if name in _PASS_THROUGH:
            return self.value(op.operands[value.result_number])
        if name == "util.assume.int":
            return self._assumed(op, value.result_number)
        if name in _ON_WHOLE_NUMBERS:
            left, right = self.wholes(op.operands)
            return scalar_of(value).of(_ON_WHOLE_NUMBERS[name](left, right or 1))
        if name in ("affine.apply", "affine.min", "affine.max"):
            stated, inputs = op.attributes["map"].value, self.wholes(op.operands)
            results = (_affine(term, inputs, stated.n_dims) for term in stated.results)
            return scalar_of(value).of(reduce(max if name == "affine.max" else min, results))
        if name.startswith(("arith.", "math.")):
            return self._arithmetic(op, scalar_of(value))
        return self._other(value)

    def _arithmetic(self, op: Any, result: Scalar) -> Array:
        name = op.name.partition(".")[2]
        if name == "constant":
            return result.of(op.attributes["value"].value)
        name, source = _LLVM_NAMES.get(name, name), scalar_of(op.operands[0])
        run: arithmetic.Function | None
        if name in arithmetic.CASTS:
            run = arithmetic.cast(name, source, result)
        elif name == "bitcast":
            run = arithmetic.bitcast(source, result, 1)
        elif name == "cmpi":
            predicate = arithmetic.INTEGER_PREDICATES[op.attributes["predicate"].value]
            run = arithmetic.comparison(predicate, source)
        elif name == "cmpf":
            predicate = arithmetic.FLOAT_PREDICATES[op.attributes["predicate"].value]
            run = arithmetic.comparison(predicate, source)
        else:
            run = np.where if name == "select" else arithmetic.operation(name, result)
        if run is None:
            raise UnknownOpError(f"{op.name} outside a kernel")
        return np.asarray(run(*map(self.value, op.operands)))

    def _assumed(self, op: Any, position: int) -> Array:
        """IREE builds code that is wrong for other values, so these must not be run."""
        operand = op.operands[position]
        actual = int(self.value(operand)[0])
        fits = [_nearest(actual, each) for each in _bounds(op.attributes["assumptions"][position])]
        if fits and actual not in fits:
            raise UnmetAssumptionError(operand, actual, fits[0])
        return self.value(operand)


@lru_cache(maxsize=256)  # A layer's dispatch has one for each layer, and is launched as often.
def _bounds(assumptions: Any) -> list[dict[str, int]]:
    """The bindings show `#util.int.assumption<umin = 32, udiv = 32>` only as text."""
    stated = (re.findall(r"(\w+) = (\d+)", str(each)) for each in assumptions)
    return [{key: int(bound) for key, bound in each} for each in stated]


def _nearest(number: int, stated: Mapping[str, int]) -> int:
    step = stated.get("udiv") or 1
    above = -(-max(number, stated.get("umin", 0)) // step) * step
    return min(above, stated.get("umax", above) // step * step)


def _affine(term: Any, inputs: Sequence[int], dimensions: int) -> int:
    if isinstance(term, ir.AffineConstantExpr):
        return int(term.value)
    if isinstance(term, ir.AffineDimExpr | ir.AffineSymbolExpr):
        return inputs[int(term.position) + dimensions * isinstance(term, ir.AffineSymbolExpr)]
    return _AFFINE_TERMS[type(term)](
        *(_affine(t, inputs, dimensions) for t in (term.lhs, term.rhs))
    )

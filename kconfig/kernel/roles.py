"""What kind of op a loop nest is, and what part each loop plays, from its maps and body alone."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from math import prod

from kconfig.kernel.nest import Form, Index, LoopNest, Operand

WIDENING_CASTS = frozenset({"arith.extf", "arith.extsi"})
"""Casts that a matrix intrinsic does itself. It has none for `extui`: its integers are signed."""
_CASTS = WIDENING_CASTS | {"arith.extui", "arith.truncf", "arith.sitofp", "arith.uitofp"}

_IGNORE_ZERO = frozenset({"arith.addf", "arith.addi", "arith.ori", "arith.xori", "arith.maxui"})
_ZERO_IF_ANY = frozenset({"arith.mulf", "arith.muli", "arith.andi"})
_ZERO_IF_ALL = _CASTS | _IGNORE_ZERO | {"arith.subf", "arith.subi", "arith.negf", "math.absf"}

WIDE = 16
"""The rows and columns of most intrinsics."""
COMBINER = re.compile(r"arith\.(add|mul|max|min|and|or|xor)[a-z]*|pooling_.*")
"""The ops that may take their terms in any order."""


class Kind(StrEnum):
    CONTRACTION = "contraction"
    CONVOLUTION = "convolution"
    """Any op with a sliding window, pooling included."""
    ATTENTION = "attention"
    REDUCTION = "reduction"
    ELEMENTWISE = "elementwise"


@dataclass(frozen=True)
class Matmul:
    """A product of two operands, with the loops sorted by which operands they index."""

    lhs: Operand
    rhs: Operand
    result: Operand
    batch: tuple[int, ...]
    m: tuple[int, ...]
    n: tuple[int, ...]
    k: tuple[int, ...]

    @staticmethod
    def of(lhs: Operand, rhs: Operand, result: Operand) -> "Matmul":
        left, right, out = set(lhs.loops), set(rhs.loops), set(result.loops)
        groups = left & right & out, left & out - right, right & out - left, left & right - out
        batch, m, n, k = (tuple(sorted(group)) for group in groups)
        # A convolution's intrinsic spans its channels, wherever the window loops stand.
        plain = {index.plain_loop for index in lhs.indices}
        return Matmul(lhs, rhs, result, batch, m, n, tuple(sorted(k, key=plain.__contains__)))

    @property
    def operands(self) -> tuple[Operand, Operand, Operand]:
        return self.lhs, self.rhs, self.result

    @property
    def loops(self) -> tuple[int, ...]:
        return tuple(sorted(self.batch + self.m + self.n + self.k))

    @property
    def inner_loops(self) -> tuple[int, int, int] | None:
        """The innermost M, N and K loops, which an intrinsic spans; None if one is missing."""
        return (self.m[-1], self.n[-1], self.k[-1]) if self.m and self.n and self.k else None


def kind_of(nest: LoopNest) -> Kind:
    if nest.form is Form.ATTENTION:
        return Kind.ATTENTION
    if not nest.reduction_loops:
        return Kind.ELEMENTWISE
    if window_loops(nest):
        return Kind.CONVOLUTION
    return Kind.CONTRACTION if _is_multiply_add(nest, _CASTS) else Kind.REDUCTION


def window_loops(nest: LoopNest) -> tuple[int, ...]:
    """The reduction loops that slide over an input together with a parallel loop."""
    sliding = {
        loop
        for operand in nest.inputs
        for index in operand.indices
        if not set(index.loops) <= set(nest.reduction_loops)
        for loop in index.loops
    }
    return tuple(loop for loop in nest.reduction_loops if loop in sliding)


@lru_cache(maxsize=256)
def matmul_of(nest: LoopNest) -> Matmul | None:
    """The op as a product that an intrinsic could compute: a contraction or a convolution."""
    if nest.form is not Form.STRUCTURED or not _is_multiply_add(nest, WIDENING_CASTS):
        return None
    matmul = Matmul.of(*nest.operands)
    return matmul if len(matmul.loops) == nest.rank else None


@lru_cache(maxsize=256)
def attention_matmuls(nest: LoopNest) -> tuple[Matmul, Matmul]:
    """Attention's two products: scores = Q K^T, and result = probabilities V."""
    query, key, value = nest.inputs[:3]
    result = replace(nest.outputs[0], element=nest.accumulator)
    head = set(query.loops) & set(key.loops) - set(value.loops) - set(result.loops)
    loops = sorted(set(query.loops + key.loops) - head)
    scores = Operand(
        nest.accumulator, tuple(nest.extents[d] for d in loops), tuple(map(Index.of, loops))
    )
    probabilities = replace(scores, element=value.element)
    return Matmul.of(query, key, scores), Matmul.of(probabilities, value, result)


def result_matmul(nest: LoopNest) -> Matmul | None:
    """The product that gives the op's result: of attention's two, the second."""
    return attention_matmuls(nest)[1] if nest.form is Form.ATTENTION else matmul_of(nest)


def is_wide(matmul: Matmul, nest: LoopNest) -> bool:
    """Whether rows, columns and terms each fill an intrinsic. A dynamic size is taken to."""
    sides = matmul.m, matmul.n, matmul.k
    return all(prod(nest.extents[loop] or WIDE for loop in side) >= WIDE for side in sides)


def can_share_reduction(nest: LoopNest) -> bool:
    """Whether partial results can be merged: each is one associative op on its own accumulator."""
    if nest.form is not Form.STRUCTURED or not nest.reduction_loops:
        return True
    steps = dict(enumerate(nest.body.steps, len(nest.operands)))
    for accumulator, result in enumerate(nest.body.results, len(nest.inputs)):
        readers = [number for number, step in steps.items() if accumulator in step.arguments]
        if readers != [result] or not COMBINER.fullmatch(steps[readers[0]].name):
            return False
    return True


def sums_float_products(nest: LoopNest) -> bool:
    """Whether some result adds up products of floats, of whatever factors."""
    steps = dict(enumerate(nest.body.steps, len(nest.operands)))
    sums = (steps[result] for result in nest.body.results if result in steps)
    terms = (term for step in sums if step.name == "arith.addf" for term in step.arguments)
    is_plain = all(operand.is_plain for operand in nest.operands) and bool(nest.reduction_loops)
    return is_plain and any(term in steps and steps[term].name == "arith.mulf" for term in terms)


def is_twin_product(nest: LoopNest) -> bool:
    """Whether it is several products with one left factor, which IREE takes apart late."""
    products = sum(step.name in ("arith.mulf", "arith.muli") for step in nest.body.steps)
    return bool(nest.reduction_loops) and 1 < len(nest.outputs) == len(nest.inputs) - 1 == products


@lru_cache(maxsize=256)
def first_product(nest: LoopNest) -> Matmul | None:
    """As `matmul_of`, or the first of twin products that one intrinsic and one tile serve alike."""
    if not is_twin_product(nest):
        return matmul_of(nest)
    left, *rights = nest.inputs
    products = [Matmul.of(left, *pair) for pair in zip(rights, nest.outputs, strict=True)]
    kinds = {(p.batch, p.m, p.n, p.k, p.rhs.element, p.result.element) for p in products}
    are_sums = all(_sums_product(nest, WIDENING_CASTS, place) for place in range(len(products)))
    is_whole = len(products[0].loops) == nest.rank
    return products[0] if are_sums and is_whole and len(kinds) == 1 else None


def ignores_zeros_on(nest: LoopNest, loop: int) -> bool:
    """Whether further steps of a reduction loop leave the results alone, if they read zeros."""
    zeros: set[int | None] = {n for n, operand in enumerate(nest.inputs) if loop in operand.loops}
    steps = dict(enumerate(nest.body.steps, len(nest.operands)))
    for number, step in steps.items():
        are_zero = [argument in zeros for argument in step.arguments]
        if (step.name in _ZERO_IF_ANY and any(are_zero)) or (
            step.name in _ZERO_IF_ALL and all(are_zero)
        ):
            zeros.add(number)
    return all(
        result in steps
        and steps[result].name in _IGNORE_ZERO
        and set(steps[result].arguments) - zeros == {accumulator}
        for accumulator, result in enumerate(nest.body.results, len(nest.inputs))
    )


def _is_multiply_add(nest: LoopNest, casts: frozenset[str]) -> bool:
    """Whether the body is `out + in0 * in1`, with any of `casts` on the way."""
    return len(nest.inputs) == 2 and len(nest.outputs) == 1 and _sums_product(nest, casts, 0)


def _sums_product(nest: LoopNest, casts: frozenset[str], place: int) -> bool:
    """Whether the result at `place` adds up the first input times the input after `place`."""
    if len(nest.body.results) != len(nest.outputs):
        return False
    first_step = len(nest.operands)

    def uncast(value: int | None) -> int | None:
        while value is not None and value >= first_step:
            step = nest.body.steps[value - first_step]
            if step.name not in casts or not step.arguments:
                break
            value = step.arguments[0]
        return value

    def arguments(value: int | None, *names: str) -> set[int | None]:
        if value is None or value < first_step:
            return set()
        step = nest.body.steps[value - first_step]
        return set(map(uncast, step.arguments)) if step.name in names else set()

    addends = arguments(nest.body.results[place], "arith.addf", "arith.addi")
    return len(nest.inputs) + place in addends and any(
        arguments(addend, "arith.mulf", "arith.muli") == {0, place + 1} for addend in addends
    )

"""Random values for a computation's inputs that keep its results finite and the check sharp."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil, log2, prod, sqrt

import numpy as np
from numpy.random import Generator

from kconfig.backends.data import planted
from kconfig.backends.data.elements import as_element, format_of
from kconfig.backends.job import Job
from kconfig.backends.wide_sums import with_plain_sums
from kconfig.kernel.accumulation import Accumulation, accumulations
from kconfig.kernel.computation import CONSTANT, EXTRACT, OPERAND, Expression, Op, in_order
from kconfig.kernel.nest import Element, Form
from kconfig.kernel.roles import attention_matmuls
from kconfig.schedule.arrays import Array

_Shape = tuple[int, ...]
_Draw = Callable[[Generator, _Shape], Array]

_NEED_POSITIVE = frozenset(
    f"math.{name}" for name in ("sqrt", "rsqrt", "log", "log2", "log10", "log1p", "powf")
) | {"arith.fptoui"}
_SHIFTS = "arith.shli", "arith.shrsi", "arith.shrui"
_LARGEST_INTEGER = 100
"""Fits an i8, and a million products of two still fit an i32, as they have mixed signs."""
_LOST_TERM = 1 / 8
"""The share of a term past which a sum's rounding errors might hide its loss."""
_FINEST_STEPS = 64
"""A bf16 holds every multiple of 1/64 up to 1."""
WALK_DEVIATIONS = 4
"""Times the root of the squared terms. Given their total, a partial sum of terms in random order
passes that with a chance of exp(-32)."""
_SPARE_TURNS = 1.25
"""The terms of one turn are a random number, whose spread is 6% for the 256 that a bf16 holds."""
_CASTS = "arith.extf", "arith.truncf", "arith.negf"
_PARTIAL = frozenset(
    f"arith.{name}"
    for name in "divsi divui remsi remui ceildivsi ceildivui floordivsi fptosi fptoui".split()  # noqa: SIM905
)
"""Undefined for some values of their last argument."""
_SOFTMAX_SPREAD = 3
"""A few terms then make up most of a row's sum, so that their loss shows even in f16."""
_PEAK = 2
"""Added to the size of an ordinary float, it passes any other."""
_TESTS = "arith.cmpf", "arith.cmpi", "math.isnan", "math.isinf", "math.isfinite"


def random_inputs(
    job: Job, numbers: Sequence[int], seed: int, scale: float = 1
) -> dict[int, Array]:
    """Values for these tensors of a job that has only its shapes yet. Floats are scaled."""
    needs = _Needs(job)
    arrays = {}
    for number in numbers:
        element, shape = job.computation.tensors[number].element, job.shapes[number]
        random = np.random.default_rng([seed, needs.twins.get(number, number)])
        draw = needs.draws.get((number, element.is_float), partial(ordinary, element))
        values = draw(random, shape)
        if element.is_float and scale != 1:
            values = values * scale
        if (turns := needs.turns.get(number, 1)) > 1 and element.is_float:
            # Each element has the same turn under every seed, so that successive seeds reach all.
            values = values * (np.random.default_rng(0).integers(0, turns, shape) == seed % turns)
        arrays[number] = as_element(np.abs(values) if number in needs.positive else values, element)
    return arrays


def steering_inputs(job: Job) -> set[int]:
    """Those on whose values it depends whether the kernel is defined at all."""
    return _Needs(job).steering


def turns_of(job: Job) -> int:
    """How many successive seeds it takes until each random element has been other than zero."""
    return max(_Needs(job).turns.values(), default=1)


def is_long(terms: int, element: Element) -> bool:
    """Whether a sum's rounding errors might hide the loss of a term."""
    return terms**2 * format_of(element).roundoff > _LOST_TERM


def ordinary(element: Element, random: Generator, shape: _Shape) -> Array:
    """No value is near zero, so that every term counts. Long products of the floats stay near 1."""
    if element.bits == 1:
        return np.asarray(random.random(shape) < 0.75)
    if element.is_float:
        sizes = np.exp2(random.random(shape, np.float32 if element.bits < 64 else float) - 0.5)
    else:
        sizes = random.integers(1, min(_LARGEST_INTEGER + 1, 2 ** (element.bits - 1)), shape)
    return np.asarray(sizes * _signs(random, shape))


def _signs(random: Generator, shape: _Shape) -> Array:
    return np.asarray(random.integers(0, 2, shape, np.int8) * 2 - 1)


def _summable(room: float, random: Generator, shape: _Shape) -> Array:
    """Values so coarse that their products, with `room` units for each, add up without rounding."""
    steps = min(_FINEST_STEPS, 2 ** int(log2(max(room, 1)) / 2))
    sizes = random.integers(steps // 2 or 1, steps + 1, shape, np.int8) / np.float32(steps)
    return np.asarray(sizes * _signs(random, shape))


def _below(limit: int, random: Generator, shape: _Shape) -> Array:
    return np.asarray(random.integers(0, limit, shape))


def _sparse(rare: bool, terms: int, random: Generator, shape: _Shape) -> Array:
    """About half of the reductions over `terms` elements then meet the rare value."""
    return np.asarray((random.random(shape) < 0.7 / terms) == rare)


def _odd(element: Element, random: Generator, shape: _Shape) -> Array:
    """A product of these never wraps around to zero, and none is 1."""
    values = ordinary(element, random, shape) | 1
    return np.where(values == 1, -1, values)


def _with_peaks(
    each: Accumulation, element: Element, axes: Sequence[int], random: Generator, shape: _Shape
) -> Array:
    """One term of each maximum or minimum is beyond all others."""
    name, wins = each.combiner.name, planted.winners(axes, random, shape)
    is_maximum = name.startswith("arith.max")
    if element.is_float:
        values = ordinary(element, random, shape)
        values[wins] = (np.abs(values[wins]) + _PEAK) * (1 if is_maximum else -1)
        return values
    half = min(2 ** (element.bits - 2), _LARGEST_INTEGER)
    is_signed = not any(part.name.endswith("ui") for part in in_order([each.combiner]))
    return np.asarray(
        random.integers(0, half, shape) + half * (wins == is_maximum) - half * is_signed
    )


def _with_lone_bits(
    is_or: bool, bits: int, axes: Sequence[int], random: Generator, shape: _Shape
) -> Array:
    values = planted.lone_bits(axes, bits, random, shape)
    return values if is_or else ~values


def _examples(
    truth: _Draw, examples: tuple[Array, Array], random: Generator, shape: _Shape
) -> Array:
    """Values for which a term is other than zero just where `truth` is odd."""
    holds = truth(random, shape) % 2 == 1
    return np.where(holds, random.choice(examples[1], shape), random.choice(examples[0], shape))


def _mask(keys: Sequence[int], random: Generator, shape: _Shape) -> Array:
    """Every query keeps its last key, since softmax over no keys has no defined value."""
    mask = random.random(shape) < 0.75
    mask[tuple(-1 if axis in keys else slice(None) for axis in range(len(shape)))] = True
    return np.asarray(mask)


class _Needs:
    """What the ops ask of the inputs that their values come from."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._sources = {number: {number} for number in job.computation.inputs}
        self.positive: set[int] = set()
        self.steering: set[int] = set()
        self.turns: dict[int, int] = {}
        """By tensor: one in so many elements is not zero."""
        self.twins: dict[int, int] = {}
        """By tensor, one whose random numbers it shares, because their values go together."""
        self.draws: dict[tuple[int, bool], _Draw] = {}
        """By tensor, and by whether the draw is meant for floats."""
        for op in job.computation.ops:
            used = [o.tensor for o in op.nest.inputs] + [n for n in op.initial if n is not None]
            sources = self._feeding(op, op.results).union(*(self._sources.get(n, ()) for n in used))
            self._sources |= {output.tensor: sources for output in op.nest.outputs}
        for op in job.computation.ops:
            of_body = list(self._of_body(op))  # It finds what must be positive.
            for tensors, for_floats, draw in (*self._of_form(op), *of_body):
                self.draws |= {(number, for_floats): draw for number in tensors}

    def _feeding(self, op: Op, expressions: Sequence[Expression]) -> set[int]:
        tensors = [
            op.tensor_read_at(leaf.number) if leaf.name == OPERAND else leaf.number
            for leaf in in_order(expressions)
            if leaf.name in (OPERAND, EXTRACT)
        ]
        return {source for n in tensors if n is not None for source in self._sources.get(n, ())}

    def _is_huge(self, op: Op, factor: Expression) -> bool:
        number = op.tensor_read_at(factor.number) if factor.name == OPERAND else None
        stated = None if number is None else self._job.computation.tensors[number].constant
        value = factor.value if factor.name == CONSTANT else stated or 0
        return abs(value) > format_of(factor.element).largest / 2

    def _of_form(self, op: Op) -> Iterator[tuple[set[int], bool, _Draw]]:
        nest, extents = op.nest, self._job.extents(op.nest)
        terms = prod(extents[loop] for loop in nest.reduction_loops)
        if nest.form is Form.SOFTMAX and is_long(terms, nest.outputs[0].element):
            yield {nest.inputs[0].tensor}, True, lambda r, s: r.normal(0, _SOFTMAX_SPREAD, s)
        if nest.form is Form.ATTENTION:
            head = prod(extents[loop] for loop in attention_matmuls(nest)[0].k)
            yield {nest.inputs[3].tensor}, True, lambda _, shape: np.full(shape, 1 / sqrt(head))
            for mask in nest.inputs[4:]:
                keys = [
                    axis
                    for axis, i in enumerate(mask.indices)
                    if i.plain_loop in nest.reduction_loops
                ]
                yield {mask.tensor}, False, partial(_mask, keys)
        found = (terms > 1 and accumulations(with_plain_sums(op))) or ()
        # Where both read one tensor, a long sum's draw comes last and wins.
        for each in sorted(found, key=lambda each: each.combiner.name == "arith.addf"):
            name, element = each.combiner.name, each.combiner.element
            sources = self._feeding(op, [each.combiner])
            if name == "arith.addf" and is_long(terms, element):
                yield sources, True, self._for_a_sum(op, each, terms)
            elif name not in ("arith.addf", "arith.mulf"):
                for number, draw in self._for_exact(op, each, terms):
                    yield {number}, self._element(number).is_float, draw

    def _element(self, number: int) -> Element:
        return self._job.computation.tensors[number].element

    def _for_exact(self, op: Op, each: Accumulation, terms: int) -> Iterator[tuple[int, _Draw]]:
        """On ordinary data a maximum has ties, an `or` has all its bits, and a product is zero."""
        name, parts = each.combiner.name, list(in_order([each.term]))
        is_bitwise, is_or = name in ("arith.ori", "arith.andi"), name == "arith.ori"
        for number in self._feeding(op, [each.term]):
            element = self._element(number)
            if is_bitwise and element.bits == 1:
                yield number, partial(_sparse, is_or, terms)
            elif name == "arith.muli" and not element.is_float and element.bits > 1:
                yield number, partial(_odd, element)
        operands = {
            leaf.number: op.nest.inputs[leaf.number] for leaf in parts if leaf.name == OPERAND
        }
        reduced = op.nest.reduction_loops
        whole = [o for o in operands.values() if o.is_plain and {*reduced} <= {*o.loops}]
        if not whole:
            return
        first, shapes = whole[0], self._job.shapes
        axes = [axis for axis, index in enumerate(first.indices) if index.plain_loop in reduced]
        is_test = any(part.name in _TESTS for part in parts) and all(
            o.indices == first.indices and o.tensor in self._job.computation.inputs
            for o in operands.values()
        )
        if is_test and (name in ("arith.addi", "arith.xori") or each.term.element.bits == 1):
            truth = partial(_with_lone_bits, is_or, 1, axes) if is_bitwise else planted.mostly_true
            for place, examples in planted.examples_of(each.term).items():
                self.twins[operands[place].tensor] = first.tensor
                yield operands[place].tensor, partial(_examples, truth, examples)
            return
        for number in self._sources.get(first.tensor, ()):
            element = self._element(number)
            if shapes[number] != shapes[first.tensor]:
                continue
            if name.startswith(("arith.max", "arith.min")) and element.bits > 1:
                yield number, partial(_with_peaks, each, element, axes)
            elif is_bitwise and not element.is_float:
                yield number, partial(_with_lone_bits, is_or, element.bits, axes)

    def _for_a_sum(self, op: Op, summed: Accumulation, terms: int) -> _Draw:
        """Zeros make room for a sum that is too long even for terms of 1."""
        exact_units, factors = 1 / format_of(summed.combiner.element).roundoff, summed.factors
        feeding = [self._feeding(op, [factor]) for factor in factors]
        is_square = len(factors) > 1 and bool(feeding[0] & feeding[1])
        if is_square or not any(self._has_random_signs(op, factor) for factor in factors):
            room = density = exact_units / terms
        else:  # The total may stray from zero as far as a partial sum strays from the total.
            room = exact_units / (2 * WALK_DEVIATIONS * sqrt(terms))
            density = room**2
        if density < 1:
            self.turns |= dict.fromkeys(feeding[0] or feeding[-1], ceil(_SPARE_TURNS / density))
        return partial(_summable, room)

    def _has_random_signs(self, op: Op, factor: Expression) -> bool:
        while factor.name in _CASTS:
            factor = factor.arguments[0]
        if factor.name != OPERAND or not {*op.nest.reduction_loops} <= {*op.loops_of(factor)}:
            return False
        number, computation = op.tensor_read_at(factor.number), self._job.computation
        if number in computation.producers:
            producer, place = computation.producers[number]
            is_copy = producer.nest.form is Form.STRUCTURED and producer.nest.rank == len(
                producer.loops_of(producer.results[place])
            )
            return is_copy and self._has_random_signs(producer, producer.results[place])
        return number in computation.inputs and number not in self.positive

    def _of_body(self, op: Op) -> Iterator[tuple[set[int], bool, _Draw]]:
        for each in in_order(op.results):
            if each.name in (*_PARTIAL, *_SHIFTS, EXTRACT):
                critical = each.arguments if each.name == EXTRACT else each.arguments[-1:]
                self.steering |= self._feeding(op, critical)
            if each.name in _NEED_POSITIVE:
                self.positive |= self._feeding(op, each.arguments[:1])
            elif each.name in _SHIFTS:
                amounts = self._feeding(op, each.arguments[1:])
                yield amounts, False, partial(_below, each.element.bits)
            elif each.name == "arith.mulf" and any(self._is_huge(op, a) for a in each.arguments):
                yield self._feeding(op, [each]), False, partial(_below, 2)  # It is a mask.
            elif each.name == EXTRACT:
                for at, size in zip(each.arguments, self._job.shapes[each.number], strict=True):
                    yield self._feeding(op, [at]), False, partial(_below, size)

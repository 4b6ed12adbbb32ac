"""Evaluates a computation op by op with plain numpy. It knows nothing of schedules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod

import numpy as np

from kconfig.backends.data.elements import as_element, dtype_of
from kconfig.backends.job import Job
from kconfig.backends.reference import normalised
from kconfig.backends.reference.bounded import Bounded, apply_bounded, rounded
from kconfig.backends.reference.deciding import Deciders, deciding, in_any_result
from kconfig.backends.reference.losses import Loss, feeds_a_sum, is_sum
from kconfig.backends.reference.needs import blocks_needed, free_loops
from kconfig.backends.reference.scalar_ops import gather
from kconfig.backends.reference.sums import float_sum, integer_sum
from kconfig.backends.reference.views import Block, blocks, given_tensors, view
from kconfig.backends.reference.work import refuse_if_slow, spans_of
from kconfig.backends.wide_sums import with_plain_sums, with_wide_sums
from kconfig.kernel.accumulation import Accumulation, accumulations
from kconfig.kernel.computation import (
    CONSTANT,
    EXTRACT,
    INDEX,
    OPERAND,
    CannotRunError,
    Expression,
    Op,
    in_order,
)
from kconfig.kernel.coverage import reaches_all_of
from kconfig.kernel.nest import Form
from kconfig.schedule.arrays import Array

_BLOCK_POINTS = 2**22
"""32 MiB for each array of float64, and a 2048 x 2048 matrix in one piece."""


def evaluate(job: Job) -> dict[int, Array]:
    """By tensor, for each of the computation's outputs. Raises `CannotRunError`."""
    return {number: result.value for number, result in evaluate_bounded(job).items()}


class StrayError(CannotRunError):
    """The data makes a kernel read outside a tensor, which MLIR leaves undefined."""


def refuse_strays(job: Job) -> None:
    """Raises `StrayError`. Elsewhere such a subscript takes the nearest element."""
    wanted = {
        output.tensor: tuple(map(range, job.shapes[output.tensor]))
        for op in job.computation.ops
        if any(each.name == EXTRACT and each.arguments for each in in_order(op.results))
        for output in op.nest.outputs
    }
    if wanted:
        _evaluate(_Task(job, is_strict=True), wanted)


def evaluate_bounded(
    job: Job,
    wanted: Mapping[int, Block] | None = None,
    loss: Loss | None = None,
    deciders: Deciders | None = None,
) -> dict[int, Bounded]:
    """With `wanted`, only these boxes of these outputs are sure to be computed."""
    return _evaluate(_Task(job, loss, deciders), wanted)


@dataclass(frozen=True)
class _Task:
    job: Job
    loss: Loss | None = None
    deciders: Deciders | None = None
    is_strict: bool = False


def _evaluate(task: _Task, wanted: Mapping[int, Block] | None) -> dict[int, Bounded]:
    job = task.job
    needed = blocks_needed(job, wanted)
    refuse_if_slow(job, needed)
    tensors = {number: Bounded(array) for number, array in given_tensors(job).items()}
    with np.errstate(all="ignore"):
        for op, block in zip(job.computation.ops, needed, strict=True):
            numbers = [output.tensor for output in op.nest.outputs]
            tensors.update(zip(numbers, _evaluate_op(task, op, block, tensors), strict=True))
    return {number: tensors[number] for number in job.computation.outputs}


def _evaluate_op(
    task: _Task, op: Op, needed: Block | None, tensors: Mapping[int, Bounded]
) -> list[Bounded]:
    job, nest = task.job, op.nest
    if nest.form is Form.STRUCTURED and nest.reduction_loops:
        op = with_wide_sums(op) if job.sums_in_f32 else with_plain_sums(op)
    if any(len(index.terms) > 1 for output in nest.outputs for index in output.indices):
        raise CannotRunError("an op writes one element from several points of its parallel loops")
    values, errors = [], []
    for output, initial in zip(nest.outputs, op.initial, strict=True):
        values.append(np.zeros(job.shapes[output.tensor], dtype_of(output.element)))
        errors.append(np.zeros(job.shapes[output.tensor]))
        if initial is not None and not reaches_all_of(nest, output):
            values[-1][...], errors[-1][...] = (
                tensors[initial].value,
                tensors[initial].error_or_zero,
            )
    pieces = () if needed is None else blocks(needed, free_loops(nest), spans_of(op), _BLOCK_POINTS)
    for block in pieces:
        results = _Piece(task, op, tensors, block).results()
        for output, result, value, error in zip(nest.outputs, results, values, errors, strict=True):
            view(value, output, block)[...] = result.value
            view(error, output, block)[...] = result.error_or_zero
    return [Bounded(v, e if e.any() else None) for v, e in zip(values, errors, strict=True)]


def _is_added_to(job: Job, op: Op) -> bool:
    """Whether a later op adds something to one of its results."""
    results = {output.tensor for output in op.nest.outputs}
    return any(
        term.name == OPERAND and other.tensor_read_at(term.number) in results
        for other in job.computation.ops
        for each in in_order(other.results)
        if each.name == "arith.addf"
        for term in each.arguments
    )


class _Piece:
    """One op on one block of its loops."""

    def __init__(self, task: _Task, op: Op, tensors: Mapping[int, Bounded], block: Block) -> None:
        self._task, self._op, self._tensors, self._block = task, op, tensors, block

    def results(self) -> list[Bounded]:
        task, op = self._task, self._op
        if not task.loss or not (cut := task.loss.cut(task.job, op)):
            return self._results()
        loop, left = cut
        if op.nest.form is Form.SOFTMAX:  # The terms that its total lacks are results all the same.
            (whole,) = self._results()
            total = whole.slice(loop, 0, left).value.sum(loop, float, keepdims=True)
            return [replace(whole, value=whole.value / total)]
        block = (*self._block[:loop], range(left), *self._block[loop + 1 :])
        return _Piece(task, op, self._tensors, block)._results()

    def _results(self) -> list[Bounded]:
        op, nest, in_f32 = self._op, self._op.nest, self._task.job.sums_in_f32
        if nest.form is Form.SOFTMAX:
            return [normalised.softmax(nest, self._operand(0), in_f32)]
        if nest.form is Form.ATTENTION:
            inputs = [self._operand(place) for place in range(len(nest.inputs))]
            return [
                normalised.attention(
                    nest, inputs, lambda s: self._at(op.results, {0: s})[0], in_f32
                )
            ]
        reduced = [d for d in range(nest.rank) if any(d not in o.loops for o in nest.outputs)]
        if not reduced:
            return self._at(op.results, {})
        if (found := accumulations(op)) is None:
            sums = self._in_sequence(reduced)
        else:
            sums = [self._reduce(each, place) for place, each in enumerate(found)]
        return [
            each
            if result.element == output.element
            else rounded(each.value, each.error_or_zero, output.element, exact_if_held=True)
            for each, result, output in zip(sums, op.results, nest.outputs, strict=True)
        ]

    def _operand(self, place: int) -> Bounded:
        operand, number = self._op.nest.operands[place], self._op.tensor_read_at(place)
        assert number is not None
        return self._tensors[number].map(lambda array: view(array, operand, self._block))

    def _at(self, results: Sequence[Expression], operands: Mapping[int, Bounded]) -> list[Bounded]:
        """At every point of the block, with `operands` in place of some of the op's own."""
        known: dict[Expression, Bounded] = {}
        for each in in_order(results):
            arguments = [known[argument] for argument in each.arguments]
            if each.name == OPERAND:
                known[each] = operands.get(each.number) or self._operand(each.number)
            elif each.name in (CONSTANT, INDEX, EXTRACT):
                known[each] = self._leaf(each, [argument.value for argument in arguments])
            else:
                known[each] = apply_bounded(each, arguments)
        return [known[result] for result in results]

    def _leaf(self, leaf: Expression, subscripts: list[Array]) -> Bounded:
        shape = [1] * len(self._block)
        if leaf.name == INDEX:
            shape[leaf.number] = -1
            steps = self._block[leaf.number]
            return Bounded(np.arange(steps.start, steps.stop).reshape(shape))
        if leaf.name == CONSTANT:
            return Bounded(as_element(leaf.value, leaf.element).reshape(shape))
        if self._task.is_strict:
            _check_subscripts(self._task.job, leaf.number, subscripts)
        return self._tensors[leaf.number].map(
            lambda array: gather(array, subscripts) if subscripts else array.reshape(shape)
        )

    def _reduce(self, accumulation: Accumulation, place: int) -> Bounded:
        nest, combiner = self._op.nest, accumulation.combiner
        axes = [d for d in range(nest.rank) if d not in nest.outputs[place].loops]
        terms = prod(len(self._block[axis]) for axis in axes)
        start, factors = self._operand(len(nest.inputs) + place), self._at(accumulation.factors, {})

        def spread(array: Array) -> Array:
            sizes = (len(self._block[d]) if d in axes else n for d, n in enumerate(array.shape))
            return np.broadcast_to(array, tuple(sizes))

        x = factors[0].map(spread)
        y = factors[1] if len(factors) > 1 else Bounded(np.ones([1] * nest.rank, x.value.dtype))
        if combiner.name == "arith.addf":
            job, element = self._task.job, combiner.element
            return float_sum(
                start,
                x,
                y,
                axes,
                terms,
                element,
                is_added_to=_is_added_to(job, self._op),
                is_shuffled=job.is_random,
            )
        deciders = self._deciders(place)
        if combiner.name == "arith.addi":
            if deciders:
                left, right = (in_any_result(each.value != 0, axes) for each in (x, y))
                deciders.add(self._op, place, left & right)
            if all(each.error is None for each in (start, x, y)):
                arrays = start.value, x.value, y.value
                return Bounded(integer_sum(*arrays, axes, terms, combiner.element))
        term = self._at([accumulation.term], {})[0].map(spread)
        result = _combined(combiner, start, term, axes)
        if combiner.name in ("arith.addi", "arith.mulf"):
            return result
        decides = partial(deciding, combiner.name, start.value, term, result, axes)
        if deciders:
            deciders.add(self._op, place, in_any_result(decides(), axes))
        if self._task.loss and self._task.loss.of_deciders and not is_sum(combiner):
            rest = np.where(decides(), start.value, term.value)
            return _combined(combiner, start, Bounded(rest), axes)
        return result

    def _deciders(self, place: int) -> Deciders | None:
        """If there is more to learn of this result's terms."""
        job, op, deciders = self._task.job, self._op, self._task.deciders
        is_open = deciders and deciders.lacks_some(op, place) and not feeds_a_sum(job, op, place)
        return deciders if is_open else None

    def _in_sequence(self, reduced: Sequence[int]) -> list[Bounded]:
        nest, block = self._op.nest, list(self._block)
        if any(loop in output.loops for output in nest.outputs for loop in reduced):
            raise CannotRunError("kconfig cannot evaluate an op that reduces only some results")
        so_far: list[Bounded] = []
        deciders = None if any(map(is_sum, self._op.results)) else self._deciders(0)
        last_change = np.array(-1)  # In an argmax, that is the term which decides.
        for turn, point in enumerate(product(*(self._block[loop] for loop in reduced))):
            for loop, value in zip(reduced, point, strict=True):
                block[loop] = range(value, value + 1)
            step = _Piece(self._task, self._op, self._tensors, tuple(block))
            before = so_far
            so_far = step._at(self._op.results, dict(enumerate(so_far, len(nest.inputs))))
            for place, new in enumerate(so_far) if deciders else ():
                is_same = new.value == before[place].value if before else False
                last_change = np.where(is_same, last_change, turn)
        if deciders:
            deciders.add(self._op, 0, np.isin(np.arange(turn + 1), last_change))
        return so_far


def _check_subscripts(job: Job, number: int, subscripts: Sequence[Array]) -> None:
    for axis, (at, size) in enumerate(zip(subscripts, job.shapes[number], strict=True)):
        if (outside := at[(at < 0) | (at >= size)]).size:
            where = f"dimension {axis} of {job.computation.tensors[number].name}"
            raise StrayError(f"it reads element {outside[0]} in {where}, of size {size}")


def _combined(combiner: Expression, start: Bounded, terms: Bounded, axes: Sequence[int]) -> Bounded:
    for axis in axes:
        terms = _fold(combiner, terms, axis)
    return apply_bounded(combiner, [start, terms])


def _fold(combiner: Expression, terms: Bounded, axis: int) -> Bounded:
    """Combines the halves of the axis until one element is left."""
    left_over = []
    while (count := terms.value.shape[axis]) > 1:
        half = count // 2
        left_over += [terms.slice(axis, count - 1, count)] * (count % 2)
        halves = terms.slice(axis, 0, half), terms.slice(axis, half, 2 * half)
        terms = apply_bounded(combiner, halves)
    for odd in left_over:
        terms = apply_bounded(combiner, [terms, odd])
    return terms

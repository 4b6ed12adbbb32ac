"""A fault that the reference can be given on purpose: its reductions lack some terms."""

from dataclasses import dataclass
from math import prod

from kconfig.backends.job import Job
from kconfig.backends.reference.views import view
from kconfig.kernel.computation import OPERAND, Expression, Op, in_order
from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls

_ROUNDING_COMBINERS = "arith.addf", "arith.subf", "arith.mulf", "math.fma"
_SUMMING = *_ROUNDING_COMBINERS, "arith.addi", "arith.subi", "arith.muli", "arith.xori"
"""Every term may change the result, which is not so for a maximum or an `or`."""


@dataclass(frozen=True)
class Loss:
    terms: int
    """The last ones of each sum."""
    of_deciders: bool = False
    """Whether each maximum and the like lacks the terms that decide it."""

    def cut(self, job: Job, op: Op) -> tuple[int, int] | None:
        """The op's longest summed loop, and how many of its steps are left."""
        if not self.terms or (terms := summed_terms(job, op)) < 2:
            return None
        extents = job.extents(op.nest)
        loop = max(_summed_loops(op), key=extents.__getitem__)
        lost_steps = -(-self.terms * extents[loop] // terms)
        return loop, max(extents[loop] - lost_steps, 1)

    def excess(self, job: Job, op: Op) -> float:
        """How many times too large the cut is, since a step of that loop may hold many terms."""
        if (cut := self.cut(job, op)) is None:
            return 1
        share = 1 - cut[1] / job.extents(op.nest)[cut[0]]
        return max(share * summed_terms(job, op) / self.terms, 1)


def summed_terms(job: Job, op: Op) -> int:
    """In each result, if every one may change it. Otherwise 1."""
    extents = job.extents(op.nest)
    return prod(extents[loop] for loop in _summed_loops(op))


def has_idle_terms(job: Job, op: Op) -> bool:
    """Whether at some place in a sum of floats an input is zero for all results."""
    is_float = any(_is_one_of(_ROUNDING_COMBINERS, result) for result in op.results)
    if op.nest.form is not Form.STRUCTURED or not is_float or not (loops := _summed_loops(op)):
        return False
    whole = tuple(map(range, job.extents(op.nest)))
    read = {each.number for each in in_order(op.results) if each.name == OPERAND}
    return any(
        not view(array, operand, whole).any(op.nest.parallel_loops).all()
        for place, operand in enumerate(op.nest.inputs)
        if place in read and {*loops} <= {*operand.loops}
        if (array := job.inputs.get(operand.tensor)) is not None and not array.all()
    )


def is_sum(result: Expression) -> bool:
    return _is_one_of(_SUMMING, result)


def feeds_a_sum(job: Job, op: Op, place: int) -> bool:
    """Such a maximum only keeps a softmax's sum in range, and any of its terms might do."""
    reached = {op.nest.outputs[place].tensor}
    if reached <= {*job.computation.outputs}:
        return False
    for other in job.computation.ops:
        if reached & {operand.tensor for operand in other.nest.inputs}:
            if _summed_loops(other):
                return True
            reached |= {output.tensor for output in other.nest.outputs}
    return False


def _summed_loops(op: Op) -> tuple[int, ...]:
    if op.nest.form is Form.ATTENTION:
        return attention_matmuls(op.nest)[1].k
    is_summed = op.nest.form is Form.SOFTMAX or any(map(is_sum, op.results))
    return op.nest.reduction_loops if is_summed else ()


def _is_one_of(combiners: tuple[str, ...], result: Expression) -> bool:
    """A masked sum chooses between the new sum and the old."""
    choices = result.arguments[1:] if result.name == "arith.select" else (result,)
    return any(each.name in combiners for each in choices)

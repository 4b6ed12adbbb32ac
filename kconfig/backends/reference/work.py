"""How much numpy has to do for a job, so that one that would take very long is refused at once."""

from collections.abc import Sequence
from math import prod

from kconfig.backends.job import Job
from kconfig.backends.reference.needs import blocks_needed
from kconfig.backends.reference.views import Block
from kconfig.backends.wide_sums import with_plain_sums
from kconfig.kernel.accumulation import accumulations
from kconfig.kernel.computation import CannotRunError, Op, in_order
from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls

MOST_SECONDS = 600
# Round figures for one core, from the reference on matmul, pairwise distances and argmax.
_SECONDS_PER_PRODUCT = 2e-10
_SECONDS_PER_ELEMENT = 2e-8
_SECONDS_PER_CALL = 2e-5


def spans_of(op: Op) -> list[tuple[int, ...]]:
    """The loops of each array that evaluating the op holds. A product has none over all loops."""
    spans = [operand.loops for operand in op.nest.operands]
    if op.nest.form is Form.ATTENTION:
        return [*spans, attention_matmuls(op.nest)[0].result.loops]
    factors = [factor for each in accumulations(op) or () for factor in each.factors]
    return [*spans, *map(op.loops_of, factors)]


def refuse_if_slow(job: Job, blocks: Sequence[Block | None] | None = None) -> None:
    refuse_if_longer(seconds_for(job, blocks))


def seconds_for(job: Job, blocks: Sequence[Block | None] | None = None) -> float:
    """`blocks` has the part of each op that is computed, where that is not all."""
    parts = zip(job.computation.ops, blocks or blocks_needed(job, None), strict=True)
    return sum(_seconds(op, tuple(map(len, b))) for op, b in parts if b is not None)


def refuse_if_many(loads: int) -> None:
    """Small tiles make the simulator load each element many times."""
    refuse_if_longer(loads * _SECONDS_PER_ELEMENT)


def refuse_if_longer(seconds: float) -> None:
    if seconds > MOST_SECONDS:
        estimate = f"numpy would need about {seconds / 60:.3g} minutes for it"
        raise CannotRunError(f"{estimate}, but the limit is {MOST_SECONDS // 60}")


def _seconds(op: Op, extents: tuple[int, ...]) -> float:
    op = with_plain_sums(op) if op.nest.reduction_loops else op
    nest, scalar_ops = op.nest, len(list(in_order(op.results)))
    if nest.form is Form.STRUCTURED and accumulations(op) is None:
        calls = prod(extents[loop] for loop in nest.reduction_loops)
        return scalar_ops * (calls * _SECONDS_PER_CALL + prod(extents) * _SECONDS_PER_ELEMENT)
    largest = max(prod(extents[loop] for loop in span) for span in spans_of(op))
    nests = attention_matmuls(nest) if nest.form is Form.ATTENTION else ()
    products = sum(prod(extents[loop] for loop in each.loops) for each in nests) or prod(extents)
    return products * _SECONDS_PER_PRODUCT + max(scalar_ops, 4) * largest * _SECONDS_PER_ELEMENT

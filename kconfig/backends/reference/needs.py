"""Which part of each op it takes to compute some boxes of a job's outputs."""

from collections.abc import Mapping

from kconfig.backends.job import Job
from kconfig.backends.reference.views import Block
from kconfig.kernel.computation import EXTRACT, in_order
from kconfig.kernel.nest import LoopNest, Operand


def free_loops(nest: LoopNest) -> list[int]:
    """The loops whose steps can be computed apart from each other."""
    return [d for d in nest.parallel_loops if all(d in output.loops for output in nest.outputs)]


def blocks_needed(job: Job, wanted: Mapping[int, Block] | None) -> list[Block | None]:
    """For each op the steps of its loops, if any. Without `wanted`, that is all of them."""
    ops = job.computation.ops
    if wanted is None:
        return [tuple(map(range, job.extents(op.nest))) for op in ops]
    boxes, found = dict(wanted), []

    def need(tensor: int, box: Block) -> None:
        boxes[tensor] = _hull(box, boxes.get(tensor, box))

    for op in reversed(ops):
        nest, block = op.nest, None
        for output in (each for each in nest.outputs if each.tensor in boxes):
            own = _steps_for(job, nest, output, boxes[output.tensor])
            block = _hull(own, block or own)
        found.append(block)
        if block is None:
            continue
        for position, operand in enumerate(nest.operands):
            if (tensor := op.tensor_read_at(position)) is not None:
                is_whole = position >= len(nest.inputs) and not operand.is_plain
                need(
                    tensor,
                    tuple(map(range, job.shapes[tensor])) if is_whole else _box(operand, block),
                )
        for leaf in (each for each in in_order(op.results) if each.name == EXTRACT):
            need(leaf.number, tuple(map(range, job.shapes[leaf.number])))
    return found[::-1]


def _steps_for(job: Job, nest: LoopNest, output: Operand, box: Block) -> Block:
    known = {index.plain_loop: steps for index, steps in zip(output.indices, box, strict=True)}
    free = free_loops(nest)
    return tuple(
        known[loop] if loop in known and loop in free else range(extent)
        for loop, extent in enumerate(job.extents(nest))
    )


def _box(operand: Operand, block: Block) -> Block:
    first, count = [steps.start for steps in block], list(map(len, block))
    return tuple(
        range(low, high + 1) for low, high in (i.bounds(first, count) for i in operand.indices)
    )


def _hull(one: Block, other: Block) -> Block:
    pairs = zip(one, other, strict=True)
    return tuple(range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in pairs)

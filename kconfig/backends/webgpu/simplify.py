"""Rids a computation of what needs no code, and often has a type that WGSL lacks."""

from dataclasses import replace

from kconfig.backends.data.elements import as_element
from kconfig.backends.reference.scalar_ops import apply
from kconfig.backends.webgpu.indices import with_narrow_indices
from kconfig.kernel.accumulation import accumulations
from kconfig.kernel.computation import (
    CONSTANT,
    EXTRACT,
    OPERAND,
    Computation,
    Expression,
    Op,
    in_order,
)


def simplified(computation: Computation) -> Computation:
    ops = (_pruned(op, _live_results(op, computation)) for op in computation.ops)
    return with_narrow_indices(replace(computation, ops=tuple(map(_folded, ops))))


def _folded(op: Op) -> Op:
    """PyTorch's epsilon is an f64 that the body truncates."""
    new: dict[Expression, Expression] = {}
    for each in in_order(op.results):
        arguments = tuple(new[argument] for argument in each.arguments)
        if arguments and each.name != EXTRACT and all(a.name == CONSTANT for a in arguments):
            value = apply(each, [as_element(a.value, a.element) for a in arguments])
            new[each] = Expression(CONSTANT, each.element, detail=value.item())
        else:
            new[each] = replace(each, arguments=arguments)
    return replace(op, results=tuple(new[result] for result in op.results))


def _live_results(op: Op, computation: Computation) -> list[int]:
    """PyTorch's maximum comes with an i64 index, which is mostly unused."""
    every = list(range(len(op.nest.outputs)))
    if len(every) == 1 or accumulations(op):  # Each sum has its place in workgroup memory.
        return every
    used: set[int | None] = {*computation.outputs}
    for other in computation.ops:
        used.update(map(other.tensor_read_at, range(len(other.nest.operands))))
        used.update(leaf.number for leaf in in_order(other.results) if leaf.name == EXTRACT)
    live = {place for place in every if op.nest.outputs[place].tensor in used}
    for _ in every:  # One result may be built from another's value so far.
        read = (e for e in in_order([op.results[place] for place in live]) if e.name == OPERAND)
        live |= {place for e in read if (place := e.number - len(op.nest.inputs)) >= 0}
    return sorted(live) or every


def _pruned(op: Op, kept: list[int]) -> Op:
    if len(kept) == len(op.nest.outputs):
        return op
    inputs, results = len(op.nest.inputs), [op.results[place] for place in kept]
    new: dict[Expression, Expression] = {}
    for each in in_order(results):
        new[each] = replace(each, arguments=tuple(new[argument] for argument in each.arguments))
        if each.name == OPERAND and each.number >= inputs:
            new[each] = replace(each, detail=inputs + kept.index(each.number - inputs))
    return Op(
        replace(op.nest, outputs=tuple(op.nest.outputs[place] for place in kept)),
        tuple(new[result] for result in results),
        tuple(op.initial[place] for place in kept),
    )

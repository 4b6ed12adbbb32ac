"""Keeps IREE from fusing a reduction with its consumers. None of its flags does that."""

import re
from collections.abc import Iterable, Iterator, Set
from math import prod

from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import SourceOp
from kconfig.ir.syntax.edits import Edit, apply_edits
from kconfig.ir.syntax.terms import print_attribute
from kconfig.kernel.nest import LoopNest

Size = tuple[int, int]
"""A reduction's results and terms, along its static loops. They outlast IREE's reshaping."""
_RESULTS = re.compile(r" *(%([\w$.-]+)(:\d+)? = )")
"""The start of an op's line, as IREE prints it."""


def fused_reductions(kernels: Iterable[LiftedKernel]) -> set[Size]:
    """Those whose result another op of the dispatch reads."""
    return {
        _size(nest)
        for group in (each.group for each in kernels)
        for op, nest in group.nests.items()
        if nest.reduction_loops
        and any(use.operation in group.nests for result in op.results for use in result.uses)
    }


def with_barriers(text: str, kernels: Iterable[LiftedKernel], sizes: Set[Size]) -> str:
    """`text` is the model before dispatches are formed, and `kernels` were read from it."""
    reductions = {
        op
        for group in (each.group for each in kernels)
        for op in group.ops
        if (nest := group.nests.get(op)) and nest.reduction_loops and _size(nest) in sizes
    }
    edits = (e for op in reductions if isinstance(op, SourceOp) for e in _barrier(text, op))
    return apply_edits(text, 0, len(text), edits)


def _barrier(text: str, op: SourceOp) -> Iterator[Edit]:
    """The barrier takes over the names of the op's results, so that no use changes."""
    start, end = op.layout.start, op.layout.end
    if results := _RESULTS.fullmatch(text, text.rfind("\n", 0, start) + 1, start):
        name, count = f"%unfused.{results[2]}", results[3] or ""
        values = ", ".join(f"{name}#{n}" for n in range(len(op.results)))
        types = ", ".join(print_attribute(result.type) for result in op.results)
        yield Edit(results.start(1), start, f"{name}{count} = ")
        yield Edit(end, end, f"\n{results[1]}util.optimization_barrier {values} : {types}")


def _size(nest: LoopNest) -> Size:
    kinds = nest.parallel_loops, nest.reduction_loops
    results, terms = (prod(nest.extents[loop] or 1 for loop in loops) for loops in kinds)
    return results, terms

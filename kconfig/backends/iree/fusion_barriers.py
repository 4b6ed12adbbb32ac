"""Keeps IREE from fusing a reduction with its neighbours. None of its flags does that."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from math import prod
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import inputs_of
from kconfig.ir.ops import SourceOp
from kconfig.ir.syntax.edits import Edit, apply_edits
from kconfig.ir.syntax.terms import print_attribute
from kconfig.kernel.nest import LoopNest

_RESULTS = re.compile(r" *(%([\w$.-]+)(:\d+)? = )")
"""The start of an op's line, as IREE prints it."""


class Cut(NamedTuple):
    """Names a reduction by the sizes of its static loops, which outlast IREE's reshaping."""

    results: int
    terms: int
    side: Literal["producers", "consumers"]


def cuts_in(kernels: Iterable[LiftedKernel]) -> set[Cut]:
    """Those that would take the kernels of a dispatch apart."""
    cuts = set()
    for nests in (each.group.nests for each in kernels):
        for op in (op for op, nest in nests.items() if nest.reduction_loops):
            if any(use.operation in nests for result in op.results for use in result.uses):
                cuts.add(Cut(*_size(nests[op]), "consumers"))
            if _producers(op, nests):
                cuts.add(Cut(*_size(nests[op]), "producers"))
    return cuts


def with_barriers(text: str, kernels: Iterable[LiftedKernel], cuts: Set[Cut]) -> str:
    """`text` is the model before dispatches are formed, and `kernels` were read from it."""
    ended: set[Operation] = set()
    for group in (each.group for each in kernels if not each.group.is_dispatch):
        nests = group.nests
        for op in (op for op in group.ops if op in nests and nests[op].reduction_loops):
            if Cut(*_size(nests[op]), "consumers") in cuts:
                ended.add(op)
            if Cut(*_size(nests[op]), "producers") in cuts:
                ended.update(_producers(op, nests))
    edits = (edit for op in ended if isinstance(op, SourceOp) for edit in _barrier(text, op))
    return apply_edits(text, 0, len(text), edits)


def _producers(op: Operation, nests: Mapping[Operation, LoopNest]) -> list[Operation]:
    makers = (value.owner for value in inputs_of(op))
    return [m for m in makers if isinstance(m, Operation) and m in nests and not nests[m].is_fill]


def _barrier(text: str, op: SourceOp) -> Iterator[Edit]:
    """The barrier takes over the names of the op's results, so that no use changes."""
    start, end = op.layout.start, op.layout.end
    if results := _RESULTS.fullmatch(text, text.rfind("\n", 0, start) + 1, start):
        name, count = f"%unfused.{results[2]}", results[3] or ""
        values = ", ".join(f"{name}#{n}" for n in range(len(op.results)))
        types = ", ".join(print_attribute(result.type) for result in op.results)
        yield Edit(results.start(1), start, f"{name}{count} = ")
        yield Edit(end, end, f"\n{results[1]}util.optimization_barrier {values} : {types}")


def _size(nest: LoopNest) -> tuple[int, int]:
    kinds = nest.parallel_loops, nest.reduction_loops
    results, terms = (prod(nest.extents[loop] or 1 for loop in loops) for loops in kinds)
    return results, terms

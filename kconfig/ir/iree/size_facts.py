"""The dynamic sizes of an op's loops: what `util.assume.int` promises, and what to expect."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import gcd, prod

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from kconfig.ir.diagnostics import InputError
from kconfig.ir.ops import op_name, op_text
from kconfig.ir.syntax.terms import parse_attribute
from kconfig.kernel.nest import ASSUMED_EXTENT, LoopNest, Operand

_STATE_THEIR_SIZES = (
    "tensor.empty",
    "tensor.expand_shape",
    "memref.expand_shape",
    "flow.tensor.tie_shape",
    "hal.tensor.import",
    "hal.interface.binding.subspan",
    "iree_tensor_ext.dispatch.tensor.load",
)
"""Their last operands are the dynamic sizes of their result."""
_KEEP_THEIR_SHAPE = "iree_codegen.load_from_buffer", "amdgpu.fat_raw_buffer_cast"
_ARITHMETIC: dict[str, Callable[[list[int]], int]] = {"arith.addi": sum, "arith.muli": prod}
_MOST_TRACED_OPS = 4
"""In a row, between a size and its source. IREE folds longer chains into one `affine.apply`."""


@dataclass(frozen=True)
class SizeFacts:
    divisor: int = 1
    most: int | None = None
    least: int = 1

    def nearest(self, size: int) -> int:
        """The size, or the next that the promises allow."""
        size = -(-max(size, self.least) // self.divisor) * self.divisor
        return min(size, self.most - self.most % self.divisor) if self.most else size

    @property
    def wraps(self) -> bool:
        """Whether IREE, which reads the bound as signed, takes it for negative."""
        return self.most is not None and self.most >= 2**63


def loop_facts(op: Operation, nest: LoopNest) -> dict[int, SizeFacts]:
    """By dynamic loop, where the size can be traced to a promise."""
    found: dict[int, SizeFacts] = {}
    for loop, size in loop_sizes(op, nest):
        if facts := size_facts(size):
            found.setdefault(loop, facts)
    return found


def loop_sizes(op: Operation, nest: LoopNest) -> list[tuple[int, SSAValue]]:
    """Dynamic loops, with each value that an operand gives as their size."""
    return [
        (loop, size)
        for value, operand in zip(op.operands, nest.operands, strict=True)
        for loop, size in _dynamic_sizes(value, operand)
        if loop is not None and nest.extents[loop] is None
    ]


def workload_ordinal(size: SSAValue) -> int | None:
    if not isinstance(size, OpResult) or not op_name(size.op).endswith("workload.ordinal"):
        return None
    number = re.search(r"(?:,|ordinal\s*=)\s*(\d{1,9})", op_text(size.op))
    return int(number[1]) if number else None


def planned_size(size: SSAValue, workload: Sequence[int], depth: int = 0) -> int | None:
    """From the dispatch's workload, or else from the promises. None if it comes from neither."""
    ordinal, facts = workload_ordinal(size), size_facts(size)
    if ordinal is not None or facts:
        given = workload[ordinal] if ordinal is not None and ordinal < len(workload) else None
        return (facts or SizeFacts()).nearest(ASSUMED_EXTENT if given is None else given)
    if not isinstance(size, OpResult) or depth == _MOST_TRACED_OPS:
        return None
    name, text = op_name(size.op), op_text(size.op)
    if name == "arith.constant":
        number = re.search(r"\s(\d{1,18})\s*:\s*index", text)
        return int(number[1]) if number else None
    if name not in (*_ARITHMETIC, "affine.apply"):
        return None
    traced = (planned_size(each, workload, depth + 1) for each in size.op.operands)
    arguments = [each for each in traced if each is not None]
    if len(arguments) < len(size.op.operands):
        return None
    return _ARITHMETIC[name](arguments) if name in _ARITHMETIC else _applied(text, arguments)


def _applied(text: str, arguments: list[int]) -> int | None:
    """The result of the affine map in an op's text, if xDSL can read and evaluate it."""
    written = re.search(r"affine_map\s*<[^<>]*->[^<>]*>", text)
    try:
        parsed = parse_attribute(written[0], 0, "map") if written else None
        if not isinstance(parsed, AffineMapAttr):
            return None
        dimensions = parsed.data.num_dims
        return parsed.data.eval(arguments[:dimensions], arguments[dimensions:])[0]
    except (InputError, AssertionError, IndexError, ZeroDivisionError):
        return None


def size_facts(size: SSAValue) -> SizeFacts | None:
    if isinstance(size, OpResult) and op_name(size.op).endswith("workload.ordinal"):
        size = next(iter(size.op.operands), size)
    if not isinstance(size, OpResult) or op_name(size.op) != "util.assume.int":
        return None
    own = "".join(op_text(size.op).split("%")[size.index + 1 : size.index + 2])
    # A dispatch has one promise for each place that launches it.
    promises = [
        {key: int(number) for key, number in re.findall(r"(\w+)\s*=\s*(\d{1,20})", promise)}
        for promise in re.findall(r"<([^<>]*)>", own)
    ]
    limits = [promise["umax"] for promise in promises if "umax" in promise]
    most = max(limits) if limits and len(limits) == len(promises) else None
    if most is None and isinstance(next(iter(size.op.operands[size.index :]), None), BlockArgument):
        most = 2**64 - 1  # IREE writes that into the dispatches, unless the size is a tensor's.
    least = min((promise.get("umin", 1) for promise in promises), default=1)
    return SizeFacts(gcd(*(promise.get("udiv", 1) for promise in promises)) or 1, most, least)


def _dynamic_sizes(value: SSAValue, operand: Operand) -> list[tuple[int | None, SSAValue]]:
    while isinstance(value, OpResult) and op_name(value.op) in _KEEP_THEIR_SHAPE:
        if not value.op.operands:
            return []
        value = value.op.operands[0]
    if not isinstance(value, OpResult) or op_name(value.op) not in _STATE_THEIR_SIZES:
        return []
    dimensions = zip(operand.indices, operand.shape, strict=True)
    loops = [index.plain_loop for index, size in dimensions if size is None]
    return list(zip(reversed(loops), reversed(value.op.operands), strict=False))

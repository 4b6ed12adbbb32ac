"""All that it takes to run a kernel: its ops with typed scalar bodies, and the tensors they touch.

A `Kernel` holds only what bears on the choice of a schedule. This adds constants, types and names.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from kconfig.kernel.nest import Element, Extent, LoopNest
from kconfig.standalone.errors import CannotRunError as CannotRunError

OPERAND = "operand"
"""The current element of the operand at position `detail`; of an output, its value so far."""
CONSTANT = "arith.constant"
"""The number `detail`."""
INDEX = "linalg.index"
"""The current value of the loop `detail`."""
EXTRACT = "tensor.extract"
"""The tensor `detail` at the arguments. With none, a scalar from outside the body."""


@dataclass(frozen=True, eq=False)
class Expression:
    """A scalar op of `arith` or `math` by its MLIR name, or one of the four leaves above."""

    name: str
    element: Element
    arguments: tuple["Expression", ...] = ()
    detail: int | float | str | None = None
    """What a leaf refers to, or a comparison's predicate."""

    @property
    def number(self) -> int:
        """The position, loop or tensor that a leaf refers to."""
        assert isinstance(self.detail, int)
        return self.detail

    @property
    def value(self) -> float:
        """Of a constant."""
        assert isinstance(self.detail, int | float)
        return self.detail


def in_order(results: Sequence[Expression]) -> Iterator[Expression]:
    """Each expression that the results need, once, and after its arguments."""
    done: set[Expression] = set()
    pending = list(reversed(results))
    while pending:
        waiting = [argument for argument in pending[-1].arguments if argument not in done]
        pending += reversed(waiting)
        if not waiting and (expression := pending.pop()) not in done:
            done.add(expression)
            yield expression


@dataclass(frozen=True)
class Tensor:
    """One value of the program. A scalar has the shape ()."""

    name: str
    element: Element
    shape: tuple[Extent, ...]
    constant: int | float | None = None
    """The value of every element, if the file states one. Such a tensor needs no buffer."""


@dataclass(frozen=True)
class Op:
    """Each `Operand.tensor` is a place in `Computation.tensors`, and no two outputs share one."""

    nest: LoopNest
    results: tuple[Expression, ...]
    """One for each output. Softmax has none; attention has the score, from OPERAND 0."""
    initial: tuple[int | None, ...]
    """For each output the tensor that it starts from; None if no element of that is used."""

    def tensor_read_at(self, position: int) -> int | None:
        """An input's tensor, or the one that an output starts from."""
        return (*(operand.tensor for operand in self.nest.inputs), *self.initial)[position]

    def loops_of(self, expression: Expression) -> tuple[int, ...]:
        """The loops that a part of the body varies with."""
        loops = {leaf.number for leaf in in_order([expression]) if leaf.name == INDEX}
        for leaf in in_order([expression]):
            loops.update(self.nest.operands[leaf.number].loops if leaf.name == OPERAND else ())
        return tuple(sorted(loops))


@dataclass(frozen=True)
class Computation:
    name: str
    tensors: tuple[Tensor, ...]
    ops: tuple[Op, ...]
    """In program order."""
    root_position: int
    inputs: tuple[int, ...]
    """The tensors whose values are used, but that neither an op nor a constant gives."""
    outputs: tuple[int, ...]
    """The tensors that leave the kernel."""
    scheduled_loops: tuple[tuple[int, ...], ...] = ()
    """For each loop of `Kernel.root`, the root's loops that it stands for, where they differ."""
    row_passes: tuple[int, ...] = ()
    """The place in `ops` of each of `Kernel.row_passes`."""

    @property
    def root(self) -> Op:
        return self.ops[self.root_position]

    @cached_property
    def producers(self) -> dict[int, tuple[Op, int]]:
        """For each computed tensor, its op and its place among that op's outputs."""
        return {
            output.tensor: (op, place)
            for op in self.ops
            for place, output in enumerate(op.nest.outputs)
        }

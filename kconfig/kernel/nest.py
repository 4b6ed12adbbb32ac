"""One op as a nest of loops over its operands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from math import prod

Extent = int | None
"""A loop's or dimension's size; None where it is known only at launch."""
ASSUMED_EXTENT = 1024
"""What a dynamic size is planned as where nothing tells: a typical count of tokens or rows."""


@dataclass(frozen=True)
class Element:
    """A scalar type, by its MLIR name."""

    name: str
    bits: int

    @property
    def is_float(self) -> bool:
        return self.name.startswith(("f", "bf", "tf"))

    @property
    def is_below_a_byte(self) -> bool:
        """An i1 is not: it takes a whole byte."""
        return 1 < self.bits < 8

    @property
    def bytes(self) -> int:
        """Bytes that one element takes in an unpacked buffer."""
        return -(-self.bits // 8)


F32 = Element("f32", 32)


def shape_text(shape: Iterable[object]) -> str:
    return "x".join("?" if size is None else str(size) for size in shape) or "1"


def type_text(shape: Sequence[Extent], element: str) -> str:
    """As between the brackets of `tensor<...>`."""
    return f"{shape_text(shape)}x{element}" if shape else element


@dataclass(frozen=True)
class Index:
    """A subscript: the sum of some loops, each times a coefficient, plus an offset."""

    terms: tuple[tuple[int, int], ...]
    """Pairs of loop and coefficient."""
    offset: int = 0

    @staticmethod
    def of(loop: int) -> "Index":
        return Index(((loop, 1),))

    @cached_property
    def loops(self) -> tuple[int, ...]:
        return tuple(loop for loop, _ in self.terms)

    @cached_property
    def plain_loop(self) -> int | None:
        """The loop, if the subscript is nothing but one loop."""
        if len(self.terms) == 1 and self.terms[0][1] == 1 and self.offset == 0:
            return self.terms[0][0]
        return None

    def bounds(self, first: Sequence[int], count: Sequence[int]) -> tuple[int, int]:
        """The lowest and highest value while each loop runs `count` steps from `first`."""
        ends = [(c * first[d], c * (first[d] + count[d] - 1)) for d, c in self.terms]
        return self.offset + sum(map(min, ends)), self.offset + sum(map(max, ends))


@dataclass(frozen=True)
class Operand:
    """A tensor, buffer or scalar, and where each iteration touches it."""

    element: Element
    shape: tuple[Extent, ...]
    indices: tuple[Index, ...]
    tensor: int = 0
    """Names the value within its kernel: ops that share a value share this number."""

    @cached_property
    def loops(self) -> tuple[int, ...]:
        """The loops that the subscripts depend on, outermost dimension first."""
        return tuple(dict.fromkeys(loop for index in self.indices for loop in index.loops))

    @cached_property
    def is_plain(self) -> bool:
        """Whether each dimension is one loop of its own."""
        plain = all(index.plain_loop is not None for index in self.indices)
        return plain and len(self.loops) == len(self.indices)


@dataclass(frozen=True)
class Step:
    """One scalar op. Values are numbered: the nest's operands, then each step's result."""

    name: str
    arguments: tuple[int | None, ...]
    """None stands for a value from outside the body."""


@dataclass(frozen=True)
class Body:
    """What one iteration computes."""

    steps: tuple[Step, ...]
    results: tuple[int | None, ...]

    def reads(self, value: int) -> bool:
        return value in self.results or any(value in step.arguments for step in self.steps)


class Form(Enum):
    """How loops and body combine into the result."""

    STRUCTURED = auto()
    """The body runs once for each point of the loops, as in `linalg.generic`."""
    ATTENTION = auto()
    """Inputs are Q, K, V, a scale and maybe a mask; the body adjusts each score."""
    SOFTMAX = auto()
    """The one reduction loop is normalised over, and indexes the result too."""


@dataclass(frozen=True)
class LoopNest:
    """One op's loops, operands and scalar body, whatever its spelling."""

    extents: tuple[Extent, ...]
    reduction_loops: tuple[int, ...]
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    body: Body
    form: Form = Form.STRUCTURED
    planned: tuple[Extent, ...] = ()
    """By loop, the size to expect of a dynamic one. It steers the choice, and no rule reads it."""

    @cached_property
    def planned_extents(self) -> tuple[int, ...]:
        pairs = zip(self.extents, self.planned or self.extents, strict=True)
        return tuple((size or ASSUMED_EXTENT) if own is None else own for own, size in pairs)

    def planned_count(self, loops: Iterable[int]) -> int:
        """The iterations of some loops together."""
        return prod(self.planned_extents[loop] for loop in loops)

    def planned_shape(self, operand: Operand) -> tuple[int, ...]:
        first = [0] * self.rank
        return tuple(
            index.bounds(first, self.planned_extents)[1] + 1 if size is None else size
            for size, index in zip(operand.shape, operand.indices, strict=True)
        )

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.inputs + self.outputs

    @cached_property
    def parallel_loops(self) -> tuple[int, ...]:
        return tuple(d for d in range(self.rank) if d not in self.reduction_loops)

    @cached_property
    def loaded_inputs(self) -> tuple[int, ...]:
        """Positions of the inputs read from memory: no scalars, and no pooling window."""
        structured = self.form is Form.STRUCTURED
        return tuple(
            position
            for position, operand in enumerate(self.inputs)
            if operand.shape and (not structured or self.body.reads(position))
        )

    @property
    def is_fill(self) -> bool:
        """Whether the op only writes one scalar everywhere."""
        return not (self.body.steps or self.reduction_loops or self.loaded_inputs)

    @property
    def accumulator(self) -> Element:
        """The type in which the first result is built up."""
        return self.outputs[0].element if self.form is Form.STRUCTURED else F32

    def with_loops(self, order: Sequence[int]) -> "LoopNest":
        """The same op with its loops in `order`. Loops left out must have extent 1."""
        position = {loop: new for new, loop in enumerate(order)}

        def renumber(operand: Operand) -> Operand:
            kept = [
                (size, Index(terms, index.offset))
                for size, index in zip(operand.shape, operand.indices, strict=True)
                for terms in [tuple((position[d], c) for d, c in index.terms if d in position)]
                if terms or size != 1
            ]
            shape, indices = tuple(size for size, _ in kept), tuple(index for _, index in kept)
            return replace(operand, shape=shape, indices=indices)

        return replace(
            self,
            extents=tuple(self.extents[loop] for loop in order),
            planned=tuple(self.planned[loop] for loop in order) if self.planned else (),
            reduction_loops=tuple(position[d] for d in order if d in self.reduction_loops),
            inputs=tuple(map(renumber, self.inputs)),
            outputs=tuple(map(renumber, self.outputs)),
        )

    def with_blocks(self, loop: int, size: int) -> "LoopNest":
        """A dynamic parallel loop as two: over blocks, and within one. Operands must be plain."""

        def split(operand: Operand) -> Operand:
            shape: list[Extent] = []
            loops: list[int] = []
            for extent, own in zip(operand.shape, operand.loops, strict=True):
                shape += [None, size] if own == loop else [extent]
                loops += [loop, loop + 1] if own == loop else [own + (own > loop)]
            return replace(operand, shape=tuple(shape), indices=tuple(map(Index.of, loops)))

        planned = self.planned_extents
        return replace(
            self,
            extents=(*self.extents[: loop + 1], size, *self.extents[loop + 1 :]),
            planned=(*planned[:loop], -(-planned[loop] // size), size, *planned[loop + 1 :]),
            reduction_loops=tuple(own + (own > loop) for own in self.reduction_loops),
            inputs=tuple(map(split, self.inputs)),
            outputs=tuple(map(split, self.outputs)),
        )

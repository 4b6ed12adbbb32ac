"""What a matcher asks of an op. Each condition says how an op differs, or None if it holds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from kconfig.ir.iree.spec.families import ONLINE_ATTENTION, OpFamily, operand_of, sizes
from kconfig.ir.iree.spec.payload import Payload, steps_in
from kconfig.kernel.nest import Body, Extent, Form, Index, LoopNest, type_text

ANY_SIZE = -1
DYNAMIC_SIZE = -(2**63)
"""MLIR's `ShapedType::kDynamic`, which is what a matcher gives for a `?`."""

Maps = tuple[tuple[Index, ...], ...]


class Condition(ABC):
    @abstractmethod
    def difference(self, op: Payload) -> str | None: ...

    def is_decidable(self, op: Payload) -> bool:
        return True


@dataclass(frozen=True)
class Unconfigured(Condition):
    def difference(self, op: Payload) -> str | None:
        return "it already has a config" if op.is_configured else None


@dataclass(frozen=True)
class Named(Condition):
    names: tuple[str, ...]

    def difference(self, op: Payload) -> str | None:
        wanted = " or ".join(self.names)
        return None if op.name in self.names else f"by then it is {op.name}, not {wanted}"


@dataclass(frozen=True)
class Marked(Condition):
    marks: frozenset[str]

    def difference(self, op: Payload) -> str | None:
        odd = ", ".join(sorted(self.marks ^ op.marks))
        return f"only one of the two has the attribute {odd}" if odd else None


@dataclass(frozen=True)
class ProducedBy(Condition):
    operand: int
    names: tuple[str, ...]

    def difference(self, op: Payload) -> str | None:
        if self.operand < len(op.producers) and op.producers[self.operand] in self.names:
            return None
        return f"operand {self.operand} is not the result of {' or '.join(self.names)}"


@dataclass(frozen=True)
class InFamily(Condition):
    family: OpFamily

    def difference(self, op: Payload) -> str | None:
        if op.family is self.family:
            return None
        if self.family is ONLINE_ATTENTION and op.nest.form is Form.ATTENTION:
            return "it has a mask, and this matcher takes none"
        actual = f"by then it is {op.family.name}, not" if op.family else "it is no"
        return f"{actual} {self.family.name}"


@dataclass(frozen=True)
class HasTypes(Condition):
    family: OpFamily
    types: tuple[tuple[str, str], ...]
    """Pairs of the matcher's key and an element type."""

    def difference(self, op: Payload) -> str | None:
        for key, wanted in self.types if op.family is self.family else ():
            actual = op.nest.operands[operand_of(key, op.nest)].element.name
            if actual != wanted:
                return f"its {key} type is {actual}, not {wanted}"
        return None


@dataclass(frozen=True)
class HasSizes(Condition):
    family: OpFamily
    role: str
    sizes: tuple[int, ...]

    def difference(self, op: Payload) -> str | None:
        if op.family is not self.family:
            return None  # InFamily says it.
        actual = tuple(n or DYNAMIC_SIZE for n in sizes(self.family, op.nest)[self.role])
        pairs = zip(self.sizes, actual, strict=False)
        if len(actual) == len(self.sizes) and all(n in (own, ANY_SIZE) for n, own in pairs):
            return None
        return f"{self.role} is {_listed(actual)}, not {_listed(self.sizes)}"


@dataclass(frozen=True)
class HasMaps(Condition):
    maps: Maps

    def difference(self, op: Payload) -> str | None:
        actual = maps_of(op.nest)
        if len(actual) != len(self.maps):
            return f"it has {len(actual)} indexing maps, not {len(self.maps)}"
        for position, (own, wanted) in enumerate(zip(actual, self.maps, strict=True)):
            if own != wanted:
                return f"operand {position} has the map {map_text(own)}, not {map_text(wanted)}"
        return None


@dataclass(frozen=True)
class HasBody(Condition):
    body: Body

    def difference(self, op: Payload) -> str | None:
        return None if op.nest.body == self.body else "its body is another"


@dataclass(frozen=True)
class HasSteps(Condition):
    """For attention, whose body is no part of its loop nest."""

    steps: tuple[str, ...]

    def difference(self, op: Payload) -> str | None:
        return None if steps_in(op.origin) == self.steps else "its body is another"


@dataclass(frozen=True)
class OperandIs(Condition):
    operand: int
    element: str
    shape: tuple[Extent, ...]
    """None takes any size."""

    def difference(self, op: Payload) -> str | None:
        if self.operand >= len(op.nest.operands):
            return f"it has no operand {self.operand}"
        own = op.nest.operands[self.operand]
        fits = all(n in (None, size) for n, size in zip(self.shape, own.shape, strict=False))
        if fits and (own.element.name, len(own.shape)) == (self.element, len(self.shape)):
            return None
        actual, wanted = type_text(own.shape, own.element.name), type_text(self.shape, self.element)
        return f"operand {self.operand} is {actual}, not {wanted}"


@dataclass(frozen=True)
class DimensionIs(Condition):
    operand: int
    dimension: int
    multiple: int = 1
    least: int | None = None
    most: int | None = None

    def difference(self, op: Payload) -> str | None:
        place = f"dimension {self.dimension} of operand {self.operand}"
        if not (found := self._size(op)):
            return f"it has no {place}"
        if (size := found[0]) is None:
            return f"{place} is dynamic" if self.multiple > 1 else None
        if size % self.multiple:
            return f"{place} is {size}, which is no multiple of {self.multiple}"
        inside = (self.least or 0) <= size and (self.most is None or size <= self.most)
        return None if inside else f"{place} is {size}, which is out of bounds"

    def is_decidable(self, op: Payload) -> bool:
        """IREE may know the range of a dynamic size."""
        return self._size(op) != (None,) or (self.least is None and self.most is None)

    def _size(self, op: Payload) -> tuple[Extent, ...]:
        shape = next((o.shape for o in op.nest.operands[self.operand : self.operand + 1]), ())
        return shape[self.dimension : self.dimension + 1]


def differences(conditions: Iterable[Condition], op: Payload) -> list[str]:
    return list(dict.fromkeys(filter(None, (each.difference(op) for each in conditions))))


def matches(conditions: Iterable[Condition], op: Payload) -> bool:
    return not any(each.difference(op) for each in conditions)


def maps_of(nest: LoopNest) -> Maps:
    return canonical(operand.indices for operand in nest.operands)


def canonical(maps: Iterable[Iterable[Index]]) -> Maps:
    """MLIR puts a sum of plain loops in order, and leaves other sums as written."""

    def ordered(index: Index) -> Index:
        is_plain = all(factor == 1 for _, factor in index.terms)
        return Index(tuple(sorted(index.terms)), index.offset) if is_plain else index

    return tuple(tuple(map(ordered, indices)) for indices in maps)


def map_text(indices: Iterable[Index]) -> str:
    def text(index: Index) -> str:
        terms = [f"d{loop}" if n == 1 else f"d{loop} * {n}" for loop, n in index.terms]
        return " + ".join([*terms, str(index.offset)] if index.offset or not terms else terms)

    return f"({', '.join(map(text, indices))})"


def _listed(numbers: Iterable[int]) -> str:
    return f"[{', '.join('?' if n == DYNAMIC_SIZE else str(n) for n in numbers)}]"

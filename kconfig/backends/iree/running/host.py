"""Follows a model's host code, in IREE's stream dialect, and hands each launch to its caller."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.mlir import (
    body_of,
    children,
    maker_of,
    operand_groups,
    ops_in,
    symbol_of,
)
from kconfig.backends.iree.running.numbers import Numbers, is_arithmetic, is_number, scalar_of
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

_MOST_CALLS = 64
"""Deep, as in a recursion without an end. Python's stack takes a few frames for each."""
_KEEP_THEIR_OPERANDS = (
    "util.optimization_barrier",
    "util.assume.int",
    "stream.timepoint.await",
    "stream.timepoint.barrier",
)


@dataclass(frozen=True)
class Launch:
    export: str
    workload: tuple[int, ...]
    constants: tuple[int, ...]


@dataclass(frozen=True)
class Argument:
    """A tensor that the caller passes, by its place among the function's inputs."""

    number: int


class HostCode(ABC):
    """Control flow, calls, globals and scalars. What has to do with memory is left open."""

    def __init__(self, module: Any) -> None:
        self._module, self._symbols = module, ir.SymbolTable(module)
        self.numbers = Numbers(self._unknown_number)
        self.values = self.numbers.known
        """Of every kind."""
        self._globals: dict[str, Any] = {}
        self._depth = 0
        self._handlers: dict[str, Callable[[Any], Iterable[Any]]] = {
            "util.call": lambda op: self._call(op.attributes["callee"].value, self.operands(op)),
            "util.global.load": self._load_global,
            "util.global.store": self._store_global,
            "scf.if": self.choose,
            "scf.index_switch": self.choose,
            "scf.for": self._count,
            "scf.while": self._repeat,
            "stream.cmd.execute": self._execute,
            "stream.cmd.concurrent": lambda op: self.run(op.regions[0]),
            "stream.cmd.serial": lambda op: self.run(op.regions[0]),
            "stream.cmd.dispatch": self._dispatch,
            "hal.buffer_view.dim": self._dimension,
            **dict.fromkeys(_KEEP_THEIR_OPERANDS, self.operands),
        }

    @abstractmethod
    def size(self, tensor: Any, axis: int) -> int: ...

    @abstractmethod
    def launch(self, executable: str, launch: Launch, op: Any) -> None: ...

    @abstractmethod
    def other(self, op: Any) -> Iterable[Any]:
        """The results of any other op. Those that are left out are None."""

    def goes_round(self, trips: int) -> bool:
        """Whether a loop whose condition holds takes another trip."""
        return True

    def initialise(self) -> None:
        for each in children(self._module, "util.initializer"):
            self.run(each.regions[0])

    def call(self, function: Any, scalar: Callable[[int, Any], Array]) -> list[Any]:
        """`scalar` takes an input's number and its value in the IR."""
        inputs = {value: number for number, value in enumerate(inputs_of(function))}
        given: list[Any] = []
        for value in body_of(function).arguments:
            if value not in inputs:
                given.append(None)
            else:
                number = inputs[value]
                given.append(scalar(number, value) if is_number(value) else Argument(number))
        return self.run(function.regions[0], given)

    def operands(self, op: Any) -> list[Any]:
        return [self.values[each] for each in op.operands]

    def run(self, region: Any, arguments: Sequence[Any] = ()) -> list[Any]:
        """Returns what its last op passes on."""
        block = region.blocks[0] if region.blocks else None
        while block:
            end = self.run_block(block, arguments)
            if not end.name.startswith("cf."):
                return self.operands(end)
            block, passed = self.edges(end)[0]
            arguments = [self.values[each] for each in passed]
        return []

    def run_block(self, block: Any, arguments: Sequence[Any]) -> Any:
        """Returns its terminator."""
        self.values.update(zip(block.arguments, arguments, strict=False))
        *ops, end = ops_in(block)
        for op in ops:
            results = list(self._handlers.get(op.name, self._compute)(op))
            for place, value in enumerate(op.results):
                self.values[value] = results[place] if place < len(results) else None
        if end.name == "util.unreachable":
            self.other(end)
        return end

    def edges(self, end: Any) -> list[tuple[Any, list[Any]]]:
        """The blocks that may follow, the one that does first, with the values for each."""
        if end.name == "cf.br":
            return [(end.successors[0], list(end.operands))]
        if end.name != "cf.cond_br":
            raise UnknownOpError(f"{end.name} in host code")
        (condition,), *passed = operand_groups(end)
        edges = list(zip(end.successors, passed, strict=True))
        return edges if self.numbers.whole(condition) else edges[::-1]

    def choose(self, op: Any) -> list[Any]:
        selector = self.numbers.whole(op.operands[0])
        if op.name == "scf.if":
            return self.run(op.regions[0 if selector else 1])
        cases = list(op.attributes["cases"])
        return self.run(op.regions[cases.index(selector) + 1 if selector in cases else 0])

    def _count(self, op: Any) -> list[Any]:
        (start, stop, step), carried = self.numbers.wholes(op.operands[:3]), self.operands(op)[3:]
        for trips, index in enumerate(range(start, stop, max(step, 1))):
            if not self.goes_round(trips):
                break
            carried = self.run(op.regions[0], [scalar_of(op.operands[0]).of(index), *carried])
        return carried

    def _repeat(self, op: Any) -> list[Any]:
        carried, trips = self.operands(op), 0
        while True:
            holds, *carried = self.run(op.regions[0], carried)
            if not (holds[0] and self.goes_round(trips)):
                return carried
            carried, trips = self.run(op.regions[1], carried), trips + 1

    def _call(self, name: str, arguments: Sequence[Any]) -> list[Any]:
        body = self._symbols[name].operation.regions[0]
        if not body.blocks:
            raise CannotRunError(f"the model calls @{name}, which another module has to provide")
        if self._depth > _MOST_CALLS:
            raise CannotRunError(f"calls of @{name} nest more than {_MOST_CALLS} deep")
        # A function that calls itself would overwrite its own values.
        outer, self._depth = dict(self.values) if self._depth > 1 else {}, self._depth + 1
        try:
            return self.run(body, arguments)
        finally:
            self.values.update(outer)
            self._depth -= 1

    def _load_global(self, op: Any) -> list[Any]:
        name, (result,) = op.attributes["global"].value, op.results
        if name not in self._globals and is_number(result):
            stated = self._symbols[name].operation.attributes
            initial = stated["initial_value"].value if "initial_value" in stated else 0
            return [scalar_of(result).of(initial)]
        return [self._globals.get(name)]

    def _store_global(self, op: Any) -> list[Any]:
        self._globals[op.attributes["global"].value] = self.values[op.operands[0]]
        return []

    def _execute(self, op: Any) -> list[Any]:
        return self.run(op.regions[0], [self.values[each] for each in operand_groups(op)[0]])

    def _dispatch(self, op: Any) -> list[Any]:
        workload, constants = operand_groups(op)[:2]
        path = list(op.attributes["entry_points"][0].value)
        words = tuple(int(self.numbers.value(each)[0]) for each in constants)
        self.launch(path[0], Launch(path[-1], tuple(self.numbers.wholes(workload)), words), op)
        return []

    def _dimension(self, op: Any) -> list[Any]:
        size = self.size(self.values[op.operands[0]], op.attributes["index"].value)
        return [scalar_of(op.results[0]).of(size)]

    def _compute(self, op: Any) -> Iterable[Any]:
        if not is_arithmetic(op):
            return self.other(op)
        if op.name == "arith.select":  # It may choose between buffers.
            condition, first, second = self.operands(op)
            return [first if condition[0] else second]
        for value in op.results:
            self.values.pop(value, None)
        return [self.numbers.value(value) for value in op.results]

    def _unknown_number(self, value: Any) -> Array:
        raise UnknownOpError(f"{maker_of(value).name} in host code")


def public_functions(module: Any) -> dict[str, Any]:
    """Without the asynchronous twin that IREE gives each of PyTorch's."""
    found = {
        symbol_of(op): op
        for op in children(module, "util.func")
        if op.regions[0].blocks
        and (
            "sym_visibility" not in op.attributes
            or op.attributes["sym_visibility"].value == "public"
        )
    }
    twins = {f"{name}$async" for name in found}
    return {name: op for name, op in found.items() if name not in twins}


def inputs_of(function: Any) -> list[Any]:
    """Its arguments but for fences and the like."""
    arguments = body_of(function).arguments
    return [each for each in arguments if is_number(each) or str(each.type) == "!hal.buffer_view"]

"""Finds the launches of a model for given sizes, by following its host code without any data.

Each branch and each loop's body is taken once, so that every launch is met.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from kconfig.backends.iree.mlir import all_named, maker_of, operand_groups, symbol_of
from kconfig.backends.iree.running.equal_sizes import equal_sizes
from kconfig.backends.iree.running.host import Argument, HostCode, Launch, public_functions
from kconfig.backends.iree.running.interface import CONSTANT_LOAD, ORDINAL, SUBSPAN, Interface
from kconfig.backends.iree.running.numbers import (
    Numbers,
    UnmetAssumptionError,
    is_arithmetic,
    is_number,
    scalar_of,
)
from kconfig.backends.iree.sizes import Sizes
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

OPEN_FLOAT = 0.125
"""For a scalar that the model's caller gives. It suits attention's scale, the usual one."""
_OPEN_FLOAT_BITS = 0x3E003000
"""About the same number, whether it is read as an f32 or by its lower half as an f16."""
_ROUNDS_BY_AXIS, _ROUNDS = 4, 12
"""Sizes are first moved for all arguments alike, which keeps equal ones equal."""

_Open = tuple[int, int | None]
"""An input and one of its axes, or None for a scalar."""


@dataclass
class Survey:
    sizes: Sizes
    launches: dict[str, list[Launch]] = field(default_factory=dict)
    """By executable, one for each place that launches it."""
    inputs: dict[tuple[str, int], Any] = field(default_factory=dict)
    """By function and number, the type of each tensor that is passed."""
    results: dict[str, list[Any]] = field(default_factory=dict)
    """By function, each returned tensor's type and shape; None for any other result."""
    constant_bytes: int = 0
    """Of the weights that its commands bind."""
    dynamic_axes: set[int] = field(default_factory=set)
    """Those of any argument."""
    misfit: str | None = None
    """How the sizes break what the model assumes, if they do."""


def survey(module: Any, sizes: Sizes, function: str | None = None) -> Survey:
    """Sizes that the user has not stated move to the nearest that the model allows."""
    kernels = {symbol_of(op): op for op in all_named(module, "func.func")}
    for done in range(_ROUNDS):
        host = _Surveyor(module, sizes, kernels)
        host.visit(function)
        moved = sizes
        is_by_axis = done < _ROUNDS_BY_AXIS and not host.has_unequal_sizes
        for (number, axis), size in host.wishes.items():
            moved = moved.moving(None if is_by_axis else number, axis, size)
        if moved == sizes:
            break
        sizes = moved
    return host.found


class _Surveyor(HostCode):
    def __init__(self, module: Any, sizes: Sizes, kernels: Mapping[str, Any]) -> None:
        super().__init__(module)
        self._sizes, self._kernels, self._function = sizes, kernels, ""
        self.found = Survey(sizes)
        self.wishes: dict[_Open, int] = {}
        self.has_unequal_sizes = False
        self._scalars: dict[Any, int] = {}
        self._is_off_path = False
        """Whether a real call would not get to the ops in hand."""
        self._unmet: dict[Launch, UnmetAssumptionError | None] = {}

    def visit(self, only: str | None) -> None:
        self.initialise()
        for name, function in public_functions(self._module).items():
            if only in (None, name):
                self._function = name
                returned = self.call(function, self._scalar)
                self.found.results[self._function] = [
                    each if isinstance(each, tuple) else None for each in returned
                ]

    def size(self, tensor: Any, axis: int) -> int:
        self.found.dynamic_axes.add(axis)
        return self._sizes.of(tensor.number if isinstance(tensor, Argument) else None, axis)

    def launch(self, executable: str, launch: Launch, op: Any) -> None:
        if launch not in self._unmet:
            self._unmet[launch] = _unmet_by(self._kernels.get(launch.export), launch)
        if not (unmet := self._unmet[launch]):
            self.found.launches.setdefault(executable, []).append(launch)
            return
        self.has_unequal_sizes |= isinstance(unmet, _UnequalSizesError)
        passed = operand_groups(op)[1]
        loads = (maker_of(leaf) for leaf in _leaves(unmet.value))
        words = (passed[each.attributes["ordinal"].value] for each in loads)
        self._wish(words, unmet.actual, unmet.nearest, str(unmet))

    def other(self, op: Any) -> Iterable[Any]:
        if op.name == "stream.tensor.import" and (tensor := self.values[op.operands[0]]):
            if isinstance(tensor, Argument):
                kind = op.attributes["result_encoding"].value
                self.found.inputs[self._function, tensor.number] = kind
        elif op.name == "stream.tensor.export":
            kind = op.attributes["source_encoding"].value
            return [(kind, tuple(self.numbers.mixed(kind.shape, op.operands[1:-1])))]
        elif op.name == "cf.assert" and not self.numbers.whole(op.operands[0]):
            self._mend_assertion(op)
        return [self._made_up(value, None) if is_number(value) else None for value in op.results]

    def goes_round(self, trips: int) -> bool:
        return not trips

    def choose(self, op: Any) -> list[Any]:
        was_off_path, self._is_off_path = self._is_off_path, True
        for region in op.regions:
            self.run(region)
        self._is_off_path = was_off_path
        known, self.found.launches = self.found.launches, {}
        try:
            return super().choose(op)
        finally:
            self.found.launches = known

    def run(self, region: Any, arguments: Sequence[Any] = ()) -> list[Any]:
        pending, seen = [(block, list(arguments)) for block in region.blocks][:1], []
        results, was_off_path = None, self._is_off_path
        while pending:
            block, passed = pending.pop()
            if block in seen:
                continue
            seen.append(block)
            end = self.run_block(block, passed)
            if end.name.startswith("cf."):
                edges = reversed(self.edges(end))
                pending += [(to, [self.values[each] for each in values]) for to, values in edges]
            elif results is None:
                results, self._is_off_path = self.operands(end), True
        self._is_off_path = was_off_path
        return results or []

    def _execute(self, op: Any) -> list[Any]:
        resources, sizes = operand_groups(op)[:2]
        pairs = zip(resources, sizes, strict=True)
        held = sum(
            self.numbers.whole(size) for each, size in pairs if "<constant>" in str(each.type)
        )
        self.found.constant_bytes = max(self.found.constant_bytes, held)
        return super()._execute(op)

    def _count(self, op: Any) -> list[Any]:
        start, _, _, *carried = self.operands(op)
        return self.run(op.regions[0], [start, *carried])

    def _repeat(self, op: Any) -> list[Any]:
        _, *carried = self.run(op.regions[0], self.operands(op))
        self.run(op.regions[1], carried)
        return carried

    def _scalar(self, number: int, value: Any) -> Array:
        self._scalars[value] = number
        return self._made_up(value, number)

    def _made_up(self, value: Any, number: int | None) -> Array:
        scalar = scalar_of(value)
        return scalar.of(OPEN_FLOAT if scalar.is_float else self._sizes.of(number, None))

    def _mend_assertion(self, op: Any) -> None:
        test, message = maker_of(op.operands[0]), f"the model asserts: {op.attributes['msg'].value}"
        if test and test.name == "arith.cmpi" and self._depends_on_sizes(test):
            left, right = sorted(test.operands, key=self.numbers.whole)
            low, high = self.numbers.wholes([left, right])
            if not self._wish([left], low, high, message):
                self._wish([right], high, low, message)

    def _depends_on_sizes(self, op: Any) -> bool:
        return all(self._open(leaf) for value in op.operands for leaf in _leaves(value))

    def _open(self, value: Any) -> _Open | None:
        op = maker_of(value)
        if value in self._scalars:
            return self._scalars[value], None
        if op and op.name == "hal.buffer_view.dim":
            tensor = self.values[op.operands[0]]
            if isinstance(tensor, Argument):
                return tensor.number, op.attributes["index"].value
        return None

    def _wish(self, values: Iterable[Any], actual: int, wanted: int, why: str) -> bool:
        """Scales a size that the values are computed from. False if there is none to move."""
        leaves = (leaf for value in values for leaf in _leaves(value))
        found = list(map(self._open, leaves))
        behind = list(filter(None, found))
        if behind and all(found) and not self._is_off_path:
            self.found.misfit = self.found.misfit or why
        for each in (each for each in behind if not self._sizes.is_stated(*each)):
            own = self._sizes.of(*each)
            scaled = (
                own + wanted - actual if abs(actual - own) < own else own * wanted / (actual or 1)
            )
            self.wishes[each] = max(-int(-scaled // 1) if wanted > actual else int(scaled), 1)
            return True
        return False


def made_up_launch(function: Any, size: int) -> Launch:
    """For a kernel that no host code launches. Raises `CannotRunError`."""
    loads = {
        op.attributes["ordinal"].value: op.results[0] for op in all_named(function, CONSTANT_LOAD)
    }
    offsets = [value for op in all_named(function, SUBSPAN) for value in operand_groups(op)[0]]
    high_words = [op.operands[0] for op in all_named(function, "arith.shli")]
    floats = [op.operands[0] for op in all_named(function, "arith.bitcast")]
    chosen = dict.fromkeys(loads.values(), size)
    for values, word in ((offsets, 0), (high_words, 0), (floats, _OPEN_FLOAT_BITS)):
        chosen |= {leaf: word for value in values for leaf in _leaves(value)}
    fixed = {leaf for value in high_words for leaf in _leaves(value)}
    for _ in range(len(loads) + 1):  # Each round meets one assumption.
        words = (chosen.get(loads.get(n), 0) for n in range(max(loads, default=-1) + 1))
        launch = Launch(symbol_of(function), (), tuple(words))
        if not (unmet := _unmet_by(function, launch)):
            return replace(
                launch, workload=_workload(function, Interface(function, launch).numbers)
            )
        chosen |= {leaf: unmet.nearest for leaf in _leaves(unmet.value) if leaf not in fixed}
    raise CannotRunError("kconfig finds no sizes that meet its assumptions")


def workload_words(function: Any) -> dict[int, int]:
    """For each constant that is the low word of a size in the workload, that size's place."""
    found = {}
    for op in all_named(function, ORDINAL):
        low = next((maker for leaf in _leaves(op.results[0]) if (maker := maker_of(leaf))), None)
        if low and low.name == CONSTANT_LOAD:
            found[low.attributes["ordinal"].value] = op.attributes["ordinal"].value
    return found


def _workload(function: Any, numbers: Numbers) -> tuple[int, ...]:
    sizes = {op.attributes["ordinal"].value: op.results[0] for op in all_named(function, ORDINAL)}
    count = max(sizes, default=-1) + 1
    return tuple(numbers.whole(sizes[n]) if n in sizes else 0 for n in range(count))


class _UnequalSizesError(UnmetAssumptionError):
    def __str__(self) -> str:
        return f"one loop would have both {self.actual} and {self.nearest} iterations"


def _unmet_by(function: Any, launch: Launch) -> UnmetAssumptionError | None:
    if function is None or not launch.constants:
        return None
    numbers, (assumed, pairs) = Interface(function, launch).numbers, _conditions(function)
    try:
        numbers.wholes(assumed)
    except UnmetAssumptionError as unmet:
        return unmet
    for pair in pairs:
        less, more = sorted(pair, key=numbers.whole)
        if numbers.whole(less) != numbers.whole(more):
            return _UnequalSizesError(less, *numbers.wholes([less, more]))
    return None


@lru_cache(maxsize=256)  # More than a model has kernels.
def _conditions(function: Any) -> tuple[list[Any], list[tuple[Any, Any]]]:
    """The assumed values and the equal sizes that follow from a launch's constants alone."""

    def is_known(value: Any) -> bool:
        return all(op and op.name == CONSTANT_LOAD for op in map(maker_of, _leaves(value)))

    assumed = (value for op in all_named(function, "util.assume.int") for value in op.results)
    pairs = [pair for pair in equal_sizes(function) if all(map(is_known, pair))]
    return list(filter(is_known, assumed)), pairs


def _leaves(value: Any) -> Iterator[Any]:
    """What the value is computed from, besides constants. Each comes once."""
    pending, seen = [value], set()
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        op = maker_of(value)
        if op and op.name in ("util.assume.int", ORDINAL):
            pending.append(op.operands[value.result_number])
        elif op and is_arithmetic(op):
            pending += reversed(list(op.operands))
        else:
            yield value

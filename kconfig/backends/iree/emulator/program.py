"""A kernel as blocks of instructions on scalar registers, and the means to build and slice one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

from kconfig.schedule.arrays import Array

Registers = tuple[int, ...]


class ValueKind(Enum):
    ARITHMETIC = auto()
    MOVE = auto()
    """It only rearranges bits, which costs a GPU nothing."""
    LANE = auto()
    MATRIX = auto()
    LOAD = auto()
    STORE = auto()
    """One to global memory takes a pointer, a condition and the data, which may be left out."""
    BARRIER = auto()
    WAIT = auto()
    """It orders the direct loads to shared memory."""


class Space(Enum):
    GLOBAL = "global"
    SHARED = "shared"
    PRIVATE = "private"


@dataclass(frozen=True, slots=True)
class Instruction:
    kind: ValueKind
    run: Callable[..., Any]
    """Gives an array, or a sequence of them where `outputs` has other than one."""
    inputs: Registers
    outputs: Registers
    takes_threads: bool = False
    """Whether `run` gets the threads before its inputs."""
    space: Space | None = None

    @property
    def writes_results(self) -> bool:
        return self.kind is ValueKind.STORE and self.space is Space.GLOBAL


@dataclass(frozen=True)
class Edge:
    target: int
    values: Registers
    """For the target's parameters."""


@dataclass
class Block:
    parameters: Registers = ()
    instructions: list[Instruction] = field(default_factory=list)
    edges: tuple[Edge, ...] = ()
    """None to return; of two, the first is taken where `condition` holds."""
    condition: int | None = None
    compared: Registers = ()
    """The two integers that `condition` compares, if it does: a loop's counter and its limit."""

    @property
    def used_at_end(self) -> Registers:
        condition = () if self.condition is None else (self.condition,)
        return *condition, *self.compared, *(r for edge in self.edges for r in edge.values)


@dataclass(frozen=True)
class Allocation:
    """An array in shared or private memory, or a table of constants."""

    space: Space
    size: int
    contents: Array | None = None
    trap_after: int | None = None
    """As in a `Region`."""
    is_too_large: bool = False
    """Whether the kernel cannot be launched with it."""


@dataclass(frozen=True)
class Program:
    blocks: Sequence[Block]
    """In an order in which each loop's blocks stand together, its header first."""
    constants: Sequence[Array | None]
    """By register."""
    allocations: dict[int, Allocation]
    """By the register that holds the address."""

    @cached_property
    def lasting(self) -> frozenset[int]:
        """The registers that outlive the block that sets them."""
        found: set[int] = set()
        for block in self.blocks:
            own = {register for each in block.instructions for register in each.outputs}
            found.update(r for each in block.instructions for r in each.inputs if r not in own)
            found.update(block.used_at_end)
        return frozenset(found)

    @cached_property
    def steps(self) -> list[list[tuple[Instruction, Registers]]]:
        """By block, each instruction with the registers that are free after it."""
        found = []
        for block in self.blocks:
            needed, steps = set[int](), []
            for each in reversed(block.instructions):
                freed = {*each.inputs, *each.outputs} - needed - self.lasting
                needed |= freed
                steps.append((each, tuple(freed)))
            found.append(steps[::-1])
        return found

    @cached_property
    def latches(self) -> dict[int, int]:
        """For each loop's header, the last block that leads back to it."""
        edges = ((at, edge) for at, block in enumerate(self.blocks) for edge in block.edges)
        return {edge.target: at for at, edge in edges if edge.target <= at}

    def place_of(self, block: int, goes_back: bool) -> tuple[int, int]:
        """Where threads wait that go to the block. Places sort in the order in which they run."""
        return (self.latches[block], len(self.blocks) - block) if goes_back else (block, 0)

    def block_at(self, place: tuple[int, int]) -> int:
        return len(self.blocks) - place[1] if place[1] else place[0]

    @cached_property
    def kinds(self) -> list[Counter[ValueKind]]:
        return [Counter(each.kind for each in block.instructions) for block in self.blocks]

    def without_dead_code(self) -> "Program":
        return self._slice(
            lambda each: each.kind in (ValueKind.STORE, ValueKind.BARRIER, ValueKind.WAIT)
        )

    @cached_property
    def control_flow(self) -> "Program":
        """Takes the same branches, and computes nothing else."""
        return self._slice(lambda _: False)

    @cached_property
    def store_addresses(self) -> "Program":
        """Finds where each thread writes to global memory, but not what."""

        def hollow(each: Instruction) -> Instruction:
            return replace(each, inputs=each.inputs[:2]) if each.writes_results else each

        blocks = [replace(b, instructions=list(map(hollow, b.instructions))) for b in self.blocks]
        return replace(self, blocks=blocks)._slice(lambda each: each.writes_results)

    def needs_memory_for(self, array: int) -> bool:
        """Whether a private array is left when LLVM is done. It removes one that yields only what
        was just stored, and one whose offsets are all constants once loops are unrolled."""
        sources = self._sources()
        for at, block in enumerate(self.blocks):
            for edge in block.edges:  # A counter depends on what ends its loop.
                ends = self.blocks[edge.target if edge.target <= at else at].condition
                if ends is not None:
                    for parameter in self.blocks[edge.target].parameters:
                        sources[parameter] = *sources[parameter], ends
        every = [each for block in self.blocks for each in block.instructions]
        unknown = {r for each in every if each.takes_threads for r in each.outputs}
        unknown.update(self.blocks[0].parameters)
        is_read = is_indexed = False
        for block in self.blocks:
            stored = None
            for each in (each for each in block.instructions if each.space is Space.PRIVATE):
                if array in (used := _reached(sources, each.inputs[:1], set())):
                    is_indexed |= not used.isdisjoint(unknown)
                    is_read |= each.kind is ValueKind.LOAD and each.inputs[0] != stored
                    stored = each.inputs[0] if each.kind is ValueKind.STORE else stored
        return is_read and is_indexed

    def _sources(self) -> dict[int, Registers]:
        """By register, those from which it is set."""
        sources = {r: e.inputs for b in self.blocks for e in b.instructions for r in e.outputs}
        for edge in (edge for block in self.blocks for edge in block.edges):
            parameters = self.blocks[edge.target].parameters
            for parameter, value in zip(parameters, edge.values, strict=True):
                sources[parameter] = *sources.get(parameter, ()), value
        return sources

    def _slice(self, is_wanted: Callable[[Instruction], bool]) -> "Program":
        """Keeps the branches, the wanted instructions, and all that these depend on."""
        effects = [e for b in self.blocks for e in b.instructions if e.space or not e.outputs]
        sources, live, loaded = self._sources(), set[int](), set[Space | None]()

        def is_kept(each: Instruction) -> bool:
            if each.outputs:
                return not live.isdisjoint(each.outputs)
            # Barriers and waits have no space, and order the accesses to shared memory.
            return is_wanted(each) or (each.space or Space.SHARED) in loaded

        _reached(sources, (b.condition for b in self.blocks if b.condition is not None), live)
        known = -1
        while known < len(live):
            known = len(live)
            loaded = {e.space for e in effects if e.outputs and is_kept(e)} - {Space.GLOBAL}
            _reached(sources, [r for each in effects if is_kept(each) for r in each.inputs], live)
        live.update(self.blocks[0].parameters)

        def needed(edge: Edge) -> Edge:
            pairs = zip(self.blocks[edge.target].parameters, edge.values, strict=True)
            return Edge(
                edge.target, tuple(value for parameter, value in pairs if parameter in live)
            )

        blocks = [
            replace(
                block,
                parameters=tuple(register for register in block.parameters if register in live),
                instructions=list(filter(is_kept, block.instructions)),
                edges=tuple(map(needed, block.edges)),
            )
            for block in self.blocks
        ]
        allocations = {
            r: each for r, each in self.allocations.items() if r in live or each.is_too_large
        }
        return Program(blocks, self.constants, allocations)


def _reached(sources: dict[int, Registers], starts: Iterable[int], found: set[int]) -> set[int]:
    """Adds the registers to `found`, with all that they depend on."""
    pending = list(starts)
    while pending:
        if (register := pending.pop()) not in found:
            found.add(register)
            pending += sources.get(register, ())
    return found


class Builder:
    """Folds constants, shares repeated work and hoists it out of loops. So will LLVM, and thus
    counts come near a GPU's."""

    def __init__(self) -> None:
        self.constants: list[Array | None] = []
        self.allocations: dict[int, Allocation] = {}
        self._blocks: list[tuple[Block, int]] = []
        """Those that were started, each with the number of loops around it."""
        self._homes: dict[int, int] = {}
        """By register, the block that sets it, unless that is the first."""
        self._numbered: dict[object, int] = {}
        self._known: dict[object, tuple[int, Registers]] = {}
        """With the block that computes them."""
        self.sources: dict[int, tuple[int, Registers, int]] = {}
        """For an element that was cut from a row of bytes: the row, its elements, and the place."""

    def start(self, block: Block, depth: int) -> None:
        """Each block comes after those that all paths to it pass."""
        self._homes |= dict.fromkeys(block.parameters, len(self._blocks))
        self._blocks.append((block, depth))

    def fresh(self, count: int) -> Registers:
        self.constants += [None] * count
        return tuple(range(len(self.constants) - count, len(self.constants)))

    def constant(self, value: Array) -> int:
        key = value.dtype, value.shape, value.tobytes()
        if key not in self._numbered:
            self._numbered[key] = len(self.constants)
            self.constants.append(value)
        return self._numbered[key]

    def number(self, register: int) -> int | None:
        """The value of an integer constant."""
        value = self.constants[register]
        return None if value is None else int(value[0])

    def allocate(self, allocation: Allocation) -> int:
        (register,) = self.fresh(1)
        self.allocations[register] = allocation
        return register

    def pure(
        self,
        run: Callable[..., Any],
        inputs: Iterable[int],
        count: int = 1,
        kind: ValueKind = ValueKind.ARITHMETIC,
    ) -> Registers:
        """For what each thread computes from its own registers."""
        inputs = tuple(inputs)
        values = [self.constants[register] for register in inputs]
        if all(value is not None for value in values):
            results = run(*values)
            return tuple(map(self.constant, [results] if count == 1 else results))
        return self._once(kind, run, inputs, count, takes_threads=False)

    def one(self, run: Callable[..., Any], *inputs: int) -> int:
        return self.pure(run, inputs)[0]

    def across_lanes(
        self,
        run: Callable[..., Any],
        inputs: Iterable[int],
        count: int = 1,
        kind: ValueKind = ValueKind.LANE,
    ) -> Registers:
        """For what depends on the thread's place, or on the registers of other lanes."""
        return self._once(kind, run, tuple(inputs), count, takes_threads=True)

    def effect(
        self,
        kind: ValueKind,
        run: Callable[..., Any],
        inputs: Iterable[int] = (),
        count: int = 0,
        space: Space | None = None,
    ) -> Registers:
        instruction = Instruction(kind, run, tuple(inputs), self.fresh(count), True, space)
        return self._append(instruction, len(self._blocks) - 1)

    def _once(
        self,
        kind: ValueKind,
        run: Callable[..., Any],
        inputs: Registers,
        count: int,
        takes_threads: bool,
    ) -> Registers:
        """What a loop does not change is computed before it, where its last input is set."""
        here = earliest = len(self._blocks) - 1
        if not (takes_threads and inputs):  # Which other lanes take part depends on the block.
            earliest = max([0, *(self._homes.get(register, 0) for register in inputs)])
        block, outputs = self._known.get((run, inputs), (None, ()))
        if block not in (here, earliest):
            block = earliest if self._blocks[earliest][1] < self._blocks[here][1] else here
            instruction = Instruction(kind, run, inputs, self.fresh(count), takes_threads)
            outputs = self._append(instruction, block)
            self._known[run, inputs] = block, outputs
        return outputs

    def _append(self, instruction: Instruction, block: int) -> Registers:
        self._blocks[block][0].instructions.append(instruction)
        self._homes |= dict.fromkeys(instruction.outputs, block)
        return instruction.outputs

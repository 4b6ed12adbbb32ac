"""From a function in MLIR's LLVM dialect, as IREE's bindings show it, to a `Program`."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import repeat
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator import arithmetic, transfers
from kconfig.backends.iree.emulator.operation import Operation
from kconfig.backends.iree.emulator.program import (
    Allocation,
    Block,
    Builder,
    Edge,
    Program,
    Registers,
    Space,
)
from kconfig.backends.iree.emulator.scalars import (
    Scalar,
    UnknownOpError,
    integer,
    parts_of,
    scalars_of,
    stride_of,
    to_bytes,
)
from kconfig.backends.iree.emulator.vendor_ops import decode_vendor_op
from kconfig.schedule.arrays import Array

_NO_EFFECT = frozenset(
    ("llvm.intr.assume", "llvm.fence", "llvm.intr.lifetime.start", "llvm.intr.lifetime.end")
)
_SAME_BITS = frozenset(("llvm.freeze", "llvm.addrspacecast"))
_RESOURCE = re.compile(r': "0x[0-9A-F]{8}([0-9A-F]*)"')
"""Its first four bytes state its alignment."""
_MOST_PRIVATE_BYTES = {"nvidia": 2**19, "amd": 2**21}
"""Of a thread. From CUDA's table of compute capabilities, and LLVM's limit for RDNA 4."""
_REMOVED_ARRAY_BYTES = 1024
"""For an array that LLVM turns into a few registers. A store beyond that shows as a stray."""
_SHARED_GRANULE_BYTES = 128
"""NVIDIA grants shared memory in such steps (cuda_occupancy.h), and traps outside it. IREE puts
all arrays there into one of dynamic size. AMD gives zero or a neighbour's data."""
_DYNAMIC_INDEX = -(2**31)
"""In a `getelementptr`'s list of constants, it stands for the next operand."""
_NEUTRAL = {
    **dict.fromkeys(("add", "or", "xor", "sub", "shl", "lshr"), 0),
    **dict.fromkeys(("mul", "sdiv", "udiv"), 1),
}


def decode(function: Any, arch: str, dynamic_shared_bytes: int) -> Program:
    """Raises `UnknownOpError`."""
    with np.errstate(all="ignore"):
        program = _Decoder(function, arch, dynamic_shared_bytes).program().without_dead_code()
    # IREE sizes an array by the upper bound of a dynamic size, which may be 2^53. For AMD, LLVM
    # refuses a kernel in which one is left; for NVIDIA nothing does before the launch.
    is_nvidia = transfers.is_nvidia(arch)
    most = _MOST_PRIVATE_BYTES["nvidia" if is_nvidia else "amd"]
    for register, array in program.allocations.items():
        if array.space is Space.PRIVATE and array.size > most:
            if is_nvidia and program.needs_memory_for(register):
                program.allocations[register] = replace(array, is_too_large=True)
            else:
                program.allocations[register] = replace(array, size=_REMOVED_ARRAY_BYTES)
    return program


class _Decoder:
    def __init__(self, function: Any, arch: str, dynamic_shared_bytes: int) -> None:
        self._function, self._arch = function, arch
        self._dynamic_shared_bytes = dynamic_shared_bytes
        self._builder = Builder()
        self._values: dict[Any, Registers] = {}
        self._globals: dict[str, int] = {}
        self._scalars = cache(scalars_of)
        self._compared: dict[int, Registers] = {}
        self._handlers: dict[str, Callable[[Operation], Sequence[int]]] = {
            "llvm.mlir.constant": self._constant,
            "llvm.mlir.zero": lambda op: [self._builder.constant(s.of(0)) for s in op.result_types],
            "llvm.mlir.poison": self._poison,
            "llvm.mlir.undef": self._poison,
            "llvm.mlir.addressof": self._address,
            "llvm.alloca": self._alloca,
            "llvm.getelementptr": self._element_pointer,
            "llvm.extractvalue": lambda op: op.operands[0][self._member(op)],
            "llvm.insertvalue": self._insert_value,
            "llvm.extractelement": self._extract_element,
            "llvm.insertelement": self._insert_element,
            "llvm.shufflevector": self._shuffle,
            "llvm.bitcast": lambda op: op.reinterpreted(0, op.result_types[0]),
            "llvm.ptrtoint": self._convert_pointer,
            "llvm.inttoptr": self._convert_pointer,
            "llvm.select": lambda op: self._each(np.where, op.operands),
            "llvm.icmp": self._compare,
            "llvm.fcmp": self._compare,
            "llvm.intr.uadd.with.overflow": self._add_with_carry,
            "llvm.intr.stepvector": self._steps,
            **transfers.HANDLERS,
        }

    def program(self) -> Program:
        sources = list(self._function.regions[0].blocks)
        numbers = {source: number for number, source in enumerate(sources)}
        blocks = [Block(self._parameters(source)) for source in sources]
        bodies = [[each.operation for each in source.operations] for source in sources]
        targets = [[numbers[target] for target in body[-1].successors] for body in bodies]
        latches = {to: at for at, each in enumerate(targets) for to in each if to <= at}
        for at, (block, (*body, last)) in enumerate(zip(blocks, bodies, strict=True)):
            self._builder.start(block, sum(first <= at <= end for first, end in latches.items()))
            for op in body:
                if op.name not in _NO_EFFECT:
                    self._decode(op)
            self._end(block, last, targets[at])
        return Program(blocks, self._builder.constants, self._builder.allocations)

    def _parameters(self, block: Any) -> Registers:
        for argument in block.arguments:
            self._values[argument] = self._builder.fresh(len(self._scalars(argument.type)))
        return tuple(
            register for argument in block.arguments for register in self._values[argument]
        )

    def _end(self, block: Block, op: Any, targets: list[int]) -> None:
        if op.name not in ("llvm.br", "llvm.cond_br", "llvm.return", "llvm.unreachable"):
            raise UnknownOpError(op.name)
        operands = [self._values[value] for value in op.operands]
        groups = [operands]
        if op.name == "llvm.cond_br":
            split = 1 + op.attributes["operandSegmentSizes"][1]
            groups, (block.condition,) = [operands[1:split], operands[split:]], operands[0]
            block.compared = self._compared.get(block.condition, ())
        block.edges = tuple(
            Edge(target, sum(group, ())) for target, group in zip(targets, groups, strict=False)
        )

    def _decode(self, source: Any) -> None:
        values, results = list(source.operands), list(source.results)
        op = Operation(
            source,
            source.name,
            [self._values[value] for value in values],
            [self._scalars(value.type)[0] for value in values],
            self._scalars(results[0].type) if results else (),
            self._builder,
            self._arch,
        )
        registers = self._handlers.get(op.name, self._compute)(op)
        if results:
            self._values[results[0]] = tuple(registers)

    def _compute(self, op: Operation) -> Sequence[int]:
        name = op.name.rpartition(".")[2]
        if op.name in _SAME_BITS:
            return op.operands[0]
        if op.name.startswith("llvm.intr.vector.reduce."):
            terms = [register for operand in op.operands for register in operand]
            return [reduce(lambda x, y: self._apply(op, name, [(x,), (y,)])[0], terms)]
        if name in arithmetic.CASTS:
            return self._each(arithmetic.cast(name, op.types[0], op.result_types[0]), op.operands)
        if op.name == "llvm.call":
            name = arithmetic.library_function(op.attribute("callee")) or ""
        if mask := op.attribute("bit") if name == "fpclass" else arithmetic.CLASSES.get(name):
            return self._each(arithmetic.class_test(mask, op.result_types[0]), op.operands)
        if op.operands and op.result_types and arithmetic.operation(name, op.result_types[0]):
            return self._apply(op, name, op.operands)
        return decode_vendor_op(op)

    def _apply(self, op: Operation, name: str, operands: Sequence[Registers]) -> Sequence[int]:
        scalar = op.result_types[0]
        if not (function := arithmetic.operation(name, scalar)):
            raise UnknownOpError(op.name)
        if name in _NEUTRAL and all(self._builder.number(r) == _NEUTRAL[name] for r in operands[1]):
            return operands[0]
        return self._each(function, operands)

    def _each(self, function: arithmetic.Function, operands: Sequence[Registers]) -> list[int]:
        return [self._builder.one(function, *inputs) for inputs in _side_by_side(operands)]

    def _add_with_carry(self, op: Operation) -> Sequence[int]:
        sums = tuple(self._apply(op, "add", op.operands))
        return *sums, *self._each(np.less, [sums, op.operands[0]])

    def _compare(self, op: Operation) -> Sequence[int]:
        scalar = op.types[0]
        names = arithmetic.FLOAT_PREDICATES if scalar.is_float else arithmetic.INTEGER_PREDICATES
        results = self._each(
            arithmetic.comparison(names[op.attribute("predicate")], scalar), op.operands
        )
        if not scalar.is_float and scalar.bits > 1:
            self._compared[results[0]] = op.operands[0][0], op.operands[1][0]
        return results

    def _constant(self, op: Operation) -> Sequence[int]:
        numbers = _numbers(op.source.attributes["value"], op.result_types[0], len(op.result_types))
        return list(map(self._builder.constant, numbers))

    def _poison(self, op: Operation) -> Sequence[int]:
        registers = {
            scalar: self._builder.constant(scalar.poison()) for scalar in set(op.result_types)
        }
        return [registers[scalar] for scalar in op.result_types]

    def _steps(self, op: Operation) -> Sequence[int]:
        return [self._builder.constant(scalar.of(n)) for n, scalar in enumerate(op.result_types)]

    def _address(self, op: Operation) -> Sequence[int]:
        name = op.attribute("global_name")
        if name not in self._globals:
            symbol = ir.SymbolTable(self._function.parent)[name].operation
            attributes = symbol.attributes
            kind = attributes["global_type"].value
            if transfers.space_of(op.result_types[0]) is Space.SHARED:
                size = stride_of(kind) or self._dynamic_shared_bytes
                granted = -(-size // _SHARED_GRANULE_BYTES) * _SHARED_GRANULE_BYTES
                traps = transfers.is_nvidia(self._arch) and not stride_of(kind)
                array = Allocation(Space.SHARED, size, trap_after=granted if traps else None)
            elif "value" in attributes:
                table = _table(symbol)
                array = Allocation(Space.GLOBAL, table.size, table)
            else:
                raise UnknownOpError(f"the contents of {name}")
            self._globals[name] = self._builder.allocate(array)
        return [self._globals[name]]

    def _alloca(self, op: Operation) -> Sequence[int]:
        if (count := self._builder.number(op.operands[0][0])) is None:
            raise UnknownOpError("private arrays of dynamic size")
        size = count * stride_of(op.attribute("elem_type"))
        return [self._builder.allocate(Allocation(Space.PRIVATE, size))]

    def _element_pointer(self, op: Operation) -> Sequence[int]:
        kind, pointers = op.attribute("elem_type"), op.operands[0]
        indices = iter(zip(op.operands[1:], op.types[1:], strict=True))
        for depth, stated in enumerate(op.source.attributes["rawConstantIndices"]):
            kind = kind.element_type if depth else kind
            scalar = integer(64)
            index: Registers = (self._builder.constant(scalar.of(stated)),)
            if stated == _DYNAMIC_INDEX:
                index, scalar = next(indices)
            if len(index) > len(pointers) or any(self._builder.number(r) != 0 for r in index):
                step = transfers.advance(stride_of(kind), scalar, op.types[0])
                pointers = tuple(self._each(step, [pointers, index]))
        return pointers

    def _convert_pointer(self, op: Operation) -> Sequence[int]:
        """IREE does this only to constants: for a type's size, and for a pointer never used."""
        if any(self._builder.number(register) is None for register in op.operands[0]):
            raise UnknownOpError(f"{op.name} of an address")
        return self._each(arithmetic.cast("zext", op.types[0], op.result_types[0]), op.operands)

    def _member(self, op: Operation) -> slice:
        kind, start = op.source.operands[0].type, 0
        for position in op.source.attributes["position"]:
            parts = parts_of(kind)
            start += sum(len(self._scalars(part)) for part in parts[:position])
            kind = parts[position]
        return slice(start, start + len(self._scalars(kind)))

    def _insert_value(self, op: Operation) -> Sequence[int]:
        registers = list(op.operands[0])
        registers[self._member(op)] = op.operands[1]
        return registers

    def _extract_element(self, op: Operation) -> Sequence[int]:
        vector, (index,) = op.operands
        if (place := self._builder.number(index)) is not None:
            return vector[place : place + 1] or self._poison(op)
        (result,) = self._poison(op)
        for chosen, element in zip(self._places(op, len(vector)), vector, strict=True):
            result = self._builder.one(np.where, chosen, element, result)
        return [result]

    def _insert_element(self, op: Operation) -> Sequence[int]:
        vector, (element,), (index,) = op.operands
        if (place := self._builder.number(index)) is not None:
            return [element if at == place else old for at, old in enumerate(vector)]
        return self._each(np.where, [self._places(op, len(vector)), (element,), vector])

    def _places(self, op: Operation, count: int) -> Registers:
        """For each place in a vector, whether the op's last operand names it."""
        numbers = tuple(self._builder.constant(op.types[-1].of(n)) for n in range(count))
        return tuple(self._each(np.equal, [op.operands[-1], numbers]))

    def _shuffle(self, op: Operation) -> Sequence[int]:
        # A place of -1 stands for poison.
        choices = *op.operands[0], *op.operands[1], self._builder.constant(op.types[0].poison())
        return [choices[place] for place in op.source.attributes["mask"]]


def _side_by_side(operands: Sequence[Registers]) -> Iterator[Registers]:
    """A scalar goes with each element of a vector."""
    count = max(map(len, operands))
    return zip(
        *(each if len(each) == count else repeat(each[0], count) for each in operands), strict=True
    )


def _table(symbol: Any) -> Array:
    """The bytes of a constant. The bindings show those of a resource only in the op's text."""
    if blob := _RESOURCE.search(str(symbol.clone(ip=False))):
        return np.frombuffer(bytes.fromhex(blob[1]), np.uint8)
    scalars = scalars_of(symbol.attributes["global_type"].value)
    numbers = _numbers(symbol.attributes["value"], scalars[0], len(scalars))
    return np.asarray(to_bytes(numbers, scalars[0])[0])


def _numbers(attribute: Any, scalar: Scalar, count: int) -> list[Array]:
    if isinstance(attribute, ir.IntegerAttr | ir.FloatAttr | ir.BoolAttr):
        return [scalar.of(attribute.value)]
    if not isinstance(attribute, ir.DenseElementsAttr):
        raise UnknownOpError("a constant whose value is not in the file")
    if attribute.is_splat:
        return [scalar.of(attribute.get_splat_value().value)] * count
    if scalar.dtype.kind in "fb" or (scalar.fills_bytes and not scalar.is_float):
        return list(np.asarray(attribute).astype(scalar.dtype).reshape(count, 1))
    # The bindings give no elements of a type that numpy lacks, but do parse each by itself.
    listed = re.findall(r"[^\[\], ]+", str(attribute).removeprefix("dense<").partition(">")[0])
    if len(listed) != count:
        raise UnknownOpError(f"a constant of type {attribute.type}")
    texts = (f"{number} : {attribute.type.element_type}" for number in listed)
    return [scalar.of(ir.Attribute.parse(text, attribute.context).value) for text in texts]

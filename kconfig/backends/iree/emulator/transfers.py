"""The ops that move data between registers and memory, or from global to shared memory."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from kconfig.backends.iree.emulator import lanes
from kconfig.backends.iree.emulator.arithmetic import Function
from kconfig.backends.iree.emulator.memory import DWORD_BYTES, alignment_of
from kconfig.backends.iree.emulator.operation import Operation, as_rows, from_rows, reinterpret
from kconfig.backends.iree.emulator.program import Registers, Space, ValueKind
from kconfig.backends.iree.emulator.scalars import (
    Scalar,
    UnknownOpError,
    alignment_of_type,
    integer,
    stored_bytes,
)
from kconfig.backends.iree.emulator.threads import KernelFault, Threads
from kconfig.schedule.arrays import Array

_SPACES = {
    **dict.fromkeys((1, 4, 7), Space.GLOBAL),
    **dict.fromkeys((0, 5), Space.PRIVATE),
    3: Space.SHARED,
}
"""By LLVM's numbers. IREE uses generic pointers, 0, only for NVIDIA's private arrays."""
_SHORT_POINTERS = 3, 5, 7
"""Their offsets have 32 bits."""
_WIDEST_BYTES = 16
"""Of one load or store."""


def space_of(pointer: Scalar) -> Space:
    if pointer.space not in _SPACES:
        raise UnknownOpError(f"the address space {pointer.space}")
    return _SPACES[pointer.space]


@cache
def advance(stride: int, index: Scalar, pointer: Scalar) -> Function:
    """Moves a pointer on by an index times `stride` bytes."""
    width: Any = np.int32 if pointer.space in _SHORT_POINTERS else np.int64
    return lambda start, steps: (
        start + index.signed(steps).astype(width, copy=False) * width(stride)
    )


def is_nvidia(arch: str) -> bool:
    return arch.startswith("sm_")


def _chosen(threads: Threads, condition: Array) -> Array:
    if np.count_nonzero(condition) == len(condition):
        return threads.active
    return np.flatnonzero(threads.mask & condition)


def _always(op: Operation) -> int:
    return op.builder.constant(integer(1).of(1))


def _needed_alignment(op: Operation, space: Space, size: int) -> int:
    """LLVM cuts an access into instructions as wide as its stated alignment, and NVIDIA's trap on
    an address that is no multiple of their width. AMD's take any, but for the transposing ones."""
    if op.name.startswith("rocdl.ds.read.tr"):
        return size
    if not is_nvidia(op.arch) or space is Space.PRIVATE:
        return 1
    widest = min(1 << (size.bit_length() - 1), _WIDEST_BYTES)
    value = op.source.results[0] if op.result_types else op.source.operands[0]
    return min(int(op.attribute("alignment", alignment_of_type(value.type))), widest)


def _check(threads: Threads, chosen: Array, pointers: Array, space: Space, needed: int) -> None:
    is_suspect = needed > 1 and alignment_of(pointers, needed) < needed
    if is_suspect and alignment_of(threads.spread(pointers)[chosen], needed) < needed:
        where = f"{space.value} memory at an address that is no multiple of {needed}"
        raise KernelFault(f"it reaches {where}, which its instruction needs")


def _load(op: Operation, scalars: Sequence[Scalar], pointer: int, condition: int) -> Registers:
    size, space = stored_bytes(scalars), space_of(op.types[0])
    needed, key = _needed_alignment(op, space, size), _key(space)

    def run(threads: Threads, pointers: Array, wanted: Array) -> Array:
        chosen = _chosen(threads, wanted)
        _check(threads, chosen, pointers, space, needed)
        return threads.memory.load(chosen, pointers, size, key)

    (rows,) = op.builder.effect(ValueKind.LOAD, run, (pointer, condition), 1, space)
    return from_rows(op.builder, rows, scalars[0], len(scalars))


def _store(op: Operation, values: Registers, pointer: int, condition: int) -> None:
    scalar, space = op.types[0], space_of(op.types[1])
    size = stored_bytes([scalar] * len(values))
    needed, key = _needed_alignment(op, space, size), _key(space)

    def run(threads: Threads, pointers: Array, wanted: Array, rows: Array | None = None) -> None:
        chosen = _chosen(threads, wanted)
        _check(threads, chosen, pointers, space, needed)
        threads.memory.store(chosen, pointers, size, rows, key)

    inputs = pointer, condition, as_rows(op.builder, values, scalar)
    op.builder.effect(ValueKind.STORE, run, inputs, 0, space)


def _key(space: Space) -> object:
    """For an access that is worth remembering: a loop seldom comes back to the same global data."""
    return None if space is Space.GLOBAL else object()


def _plain_load(op: Operation) -> Registers:
    return _load(op, op.result_types, op.operands[0][0], _always(op))


def _plain_store(op: Operation) -> Registers:
    _store(op, op.operands[0], op.operands[1][0], _always(op))
    return ()


def _element_pointers(op: Operation, position: int, element: Scalar, count: int) -> Registers:
    """Neither vendor has masked vector accesses, so LLVM makes one access of each element."""
    if len(op.operands[position]) == count:
        return op.operands[position]
    step = advance(stored_bytes([element]), integer(32), op.types[position])
    places = (op.builder.constant(integer(32).of(place)) for place in range(count))
    return tuple(op.builder.one(step, op.operands[position][0], place) for place in places)


def _masked_load(op: Operation) -> Registers:
    element, mask = op.result_types[0], op.operands[1]
    others = (
        op.operands[2] if op.operands[2:] else [op.builder.constant(element.poison())] * len(mask)
    )
    return tuple(
        op.builder.one(np.where, wanted, *_load(op, [element], pointer, wanted), other)
        for pointer, wanted, other in zip(
            _element_pointers(op, 0, element, len(mask)), mask, others, strict=True
        )
    )


def _masked_store(op: Operation) -> Registers:
    values, _, mask = op.operands
    for value, pointer, wanted in zip(
        values, _element_pointers(op, 1, op.types[0], len(mask)), mask, strict=True
    ):
        _store(op, (value,), pointer, wanted)
    return ()


def _descriptor(op: Operation) -> Registers:
    key = object()

    def run(threads: Threads, pointers: Array, limits: Array) -> Array:
        return threads.memory.describe(key, pointers, limits)

    return op.builder.across_lanes(run, (*op.operands[0], *op.operands[2]), kind=ValueKind.MOVE)


def _transposing_load(bits: int, op: Operation) -> Registers:
    result = op.result_types[0]
    element = result if result.bits == bits else integer(bits)
    count = len(op.result_types) * result.bits // bits
    rows = _load(op, [element] * count, op.operands[0][0], _always(op))
    columns = op.builder.across_lanes(lanes.transpose_rows, rows, count, ValueKind.MOVE)
    return reinterpret(op.builder, columns, element, result)


def _direct_load(is_asynchronous: bool, op: Operation) -> Registers:
    """Each lane's bytes go to shared memory side by side, from the address in the first lane."""
    size, offset = op.attribute("size"), op.attribute("offset")
    pitch = 1 << (max(size, DWORD_BYTES) - 1).bit_length()

    def load(threads: Threads, sources: Array) -> Array:
        return threads.memory.load(threads.active, sources + offset, size)

    def store(threads: Threads, targets: Array, data: Array) -> None:
        first = lanes.read_first_lane(threads, targets).reshape(-1, threads.width)
        pointers = (first + offset + threads.lanes * pitch).ravel()
        if is_asynchronous:
            threads.in_flight[-1].append((threads.active, pointers, data))
        # The data may land at any time from here to the wait, so both ends count as a store.
        lands = threads.lands_early or not is_asynchronous
        threads.memory.store(threads.active, pointers, size, data if lands else None)

    loaded = op.builder.effect(ValueKind.LOAD, load, op.operands[0], 1, space_of(op.types[0]))
    return op.builder.effect(ValueKind.STORE, store, (*op.operands[1], *loaded), 0, Space.SHARED)


def _mark(threads: Threads) -> None:
    threads.in_flight.append([])


def _wait(left: int, threads: Threads) -> None:
    """Until at most `left` of the marked groups are in flight."""
    while len(threads.in_flight) > left + 1:
        for who, pointers, data in threads.in_flight.pop(0):
            if not threads.lands_early:
                threads.memory.store(who, pointers, data.shape[1], data)


HANDLERS: dict[str, Callable[[Operation], Registers]] = {
    "llvm.load": _plain_load,
    "llvm.store": _plain_store,
    "llvm.intr.masked.load": _masked_load,
    "llvm.intr.masked.gather": _masked_load,
    "llvm.intr.masked.store": _masked_store,
    "llvm.intr.masked.scatter": _masked_store,
    "rocdl.make.buffer.rsrc": _descriptor,
    "rocdl.ds.read.tr16.b64": partial(_transposing_load, 16),
    "rocdl.ds.read.tr8.b64": partial(_transposing_load, 8),
    "rocdl.load.to.lds": partial(_direct_load, False),
    "rocdl.load.async.to.lds": partial(_direct_load, True),
    "rocdl.asyncmark": lambda op: op.builder.effect(ValueKind.WAIT, _mark),
    "rocdl.wait.asyncmark": lambda op: op.builder.effect(
        ValueKind.WAIT, partial(_wait, op.attribute("count"))
    ),
}

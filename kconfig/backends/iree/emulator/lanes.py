"""Instructions that tell a thread its place, or read the registers of other lanes.

Sources: AMD's CDNA 3, CDNA 4 and RDNA 3 instruction set references, and NVIDIA's PTX ISA.
"""

from functools import cache
from math import prod

import numpy as np

from kconfig.backends.iree.emulator.arithmetic import Function
from kconfig.backends.iree.emulator.scalars import POISON_BYTE, UnknownOpError
from kconfig.backends.iree.emulator.threads import Threads
from kconfig.schedule.arrays import Array

_ROW = 16
"""Lanes in a row, to which most of AMD's permutations are confined."""
_QUAD = 4


def _coordinate(flat: Array, sizes: tuple[int, ...], axis: int) -> Array:
    steps = flat // prod(sizes[:axis])
    if sizes[axis] == 1:
        return np.zeros(1, np.uint32)
    return np.asarray(steps - steps // sizes[axis] * sizes[axis], np.uint32)


@cache
def special_register(name: str, axis: int) -> Function:
    readers: dict[str, Function] = {
        "thread": lambda t: _coordinate(t.ids, t.shape.workgroup_size, axis),
        "workgroup": lambda t: _coordinate(t.workgroups, t.shape.grid, axis),
        "threads": lambda t: np.array([t.shape.workgroup_size[axis]], np.uint32),
        "workgroups": lambda t: np.array([t.shape.grid[axis]], np.uint32),
        "lane": lambda t: (t.ids % t.width).astype(np.uint32),
        "subgroup": lambda t: (t.ids // t.width).astype(np.uint32),
    }
    return readers[name]


@cache
def count_lower_lanes(first_lane: int) -> Function:
    """`mbcnt`: adds how many of the mask's 32 bits stand for lanes below this one."""

    def run(threads: Threads, bits: Array, start: Array) -> Array:
        below = (1 << np.clip(threads.lanes - first_lane, 0, 32)) - 1
        octets = (_by_subgroup(threads, bits) & below).astype(np.uint32)[..., None].view(np.uint8)
        counts = np.unpackbits(octets, axis=-1).sum(axis=-1, dtype=np.uint32)
        return np.asarray(_by_subgroup(threads, threads.spread(start)) + counts).ravel()

    return run


def _by_subgroup(threads: Threads, values: Array) -> Array:
    """With a row for each subgroup, so that it goes with `threads.lanes`."""
    return values.reshape(-1, threads.width) if values.size > 1 else values


def from_lanes(threads: Threads, values: Array, lanes: Array, idle: Array | None = None) -> Array:
    """`lanes` is one row for all subgroups, or has one for each. `idle` stands in for the value of
    a lane that does not execute the instruction."""
    lanes = lanes & (threads.width - 1)
    if lanes.shape != threads.lanes.shape:
        lanes = (_by_subgroup(threads, threads.everyone) - threads.lanes + lanes).ravel()

    def fetched(own: Array) -> Array:
        rows = own.reshape(-1, len(lanes))
        return np.asarray(rows.take(lanes, axis=1).ravel())

    if idle is None or threads.active is threads.everyone:
        return fetched(threads.spread(values))
    return np.where(fetched(threads.mask), fetched(threads.spread(values)), idle)


def _where(threads: Threads, of_lanes: Array | bool, chosen: Array, other: Array) -> Array:
    """`of_lanes` is one row for all subgroups, or has one for each."""
    if np.all(of_lanes):
        return chosen
    rows = (_by_subgroup(threads, threads.spread(each)) for each in (chosen, other))
    return np.where(of_lanes, *rows).ravel()


def ballot(threads: Threads, votes: Array) -> Array:
    """A bit for each lane that executes the instruction and votes yes."""
    bits = _by_subgroup(threads, votes & threads.mask).astype(np.uint64) << threads.lanes.view("u8")
    return np.asarray(bits.sum(axis=1).repeat(threads.width))


def read_lane(threads: Threads, values: Array, lane: Array) -> Array:
    return from_lanes(threads, values, _by_subgroup(threads, lane.astype(np.int64)))


def read_first_lane(threads: Threads, values: Array) -> Array:
    first = threads.mask.reshape(-1, threads.width).argmax(axis=1)
    return from_lanes(threads, values, first[:, None])


def permute(threads: Threads, address: Array, values: Array) -> Array:
    """`ds_bpermute`, whose address counts bytes."""
    sources = _by_subgroup(threads, address.astype(np.int64) >> 2)
    return from_lanes(threads, values, sources, np.zeros(1, values.dtype))


def swizzle(threads: Threads, values: Array, pattern: Array) -> Array:
    code, lanes = int(pattern[0]), threads.lanes
    if code >> 14 == 0b11:
        raise UnknownOpError("ds_swizzle's rotate and FFT modes")
    if code >> 15:
        sources = _within_quads(lanes, code)
    else:
        kept, added, flipped = (code >> shift & 31 for shift in (0, 5, 10))
        sources = (lanes & (kept | 32) | added) ^ flipped
    return from_lanes(threads, values, sources, np.zeros(1, values.dtype))


def _within_quads(lanes: Array, selectors: int) -> Array:
    place = lanes % _QUAD
    return np.asarray(lanes - place + (selectors >> 2 * place) % _QUAD)


def _dpp_sources(control: int, lanes: Array) -> tuple[Array, Array | bool]:
    """Each lane's source under a `dpp_ctrl` value, and whether it has one."""
    place, amount = lanes % _ROW, control % _ROW
    row = lanes - place
    if control <= 0xFF:
        return _within_quads(lanes, control), True
    by_amount: dict[int, tuple[Array, Array | bool]] = {
        0x100: (lanes + amount, place + amount < _ROW),  # row_shl
        0x110: (lanes - amount, place >= amount),  # row_shr
        0x120: (row + (place - amount) % _ROW, True),  # row_ror
        0x150: (row + amount, True),  # row_share
        0x160: (lanes ^ amount, True),  # row_xmask
    }
    fixed: dict[int, tuple[Array, Array | bool]] = {
        0x140: (row + _ROW - 1 - place, True),  # row_mirror
        0x141: (lanes ^ 7, True),  # row_half_mirror
        0x142: (row - 1, row > 0),  # row_bcast:15
        0x143: (np.full_like(lanes, 31), lanes > 31),  # row_bcast:31
    }
    if not (found := fixed.get(control) or by_amount.get(control - amount)):
        raise UnknownOpError(f"the DPP control {control:#x}")
    return found


@cache
def data_parallel_move(control: int, rows: int, banks: int, zeroes_missing: bool) -> Function:
    def run(threads: Threads, old: Array, values: Array) -> Array:
        lanes = threads.lanes
        sources, exists = _dpp_sources(control, lanes)
        missing = np.zeros_like(old) if zeroes_missing else old
        moved = _where(threads, exists, from_lanes(threads, values, sources, missing), missing)
        is_enabled = (rows >> lanes // _ROW) & (banks >> lanes % _ROW // _QUAD) & 1
        return _where(threads, is_enabled != 0, moved, old)

    return run


@cache
def from_other_row(reads_idle: bool, zeroes_idle: bool) -> Function:
    """`permlanex16`: two words hold, for each lane of a row, its source in the neighbouring row."""

    def run(threads: Threads, old: Array, values: Array, low: Array, high: Array) -> Array:
        place = threads.lanes % _ROW
        low, high = _by_subgroup(threads, low), _by_subgroup(threads, high)
        selected = np.where(place < 8, low, high).astype(np.int64) >> 4 * (place % 8) & 15
        idle = None if reads_idle else np.zeros_like(old) if zeroes_idle else old
        return from_lanes(threads, values, (threads.lanes - place ^ _ROW) + selected, idle)

    return run


@cache
def swap_blocks(size: int) -> Function:
    """`permlane16_swap` and `32`: the first's odd blocks of lanes for the second's even ones."""

    def run(threads: Threads, first: Array, second: Array) -> tuple[Array, Array]:
        is_odd, partners = threads.lanes & size != 0, threads.lanes ^ size
        return (
            _where(threads, is_odd, from_lanes(threads, second, partners), first),
            _where(threads, is_odd, second, from_lanes(threads, first, partners)),
        )

    return run


@cache
def shuffle(mode: str) -> Function:
    """`shfl.sync`. Gives the value, and whether its source was in range."""

    def run(threads: Threads, values: Array, operand: Array, packed: Array) -> tuple[Array, Array]:
        operand, packed = _by_subgroup(threads, operand), _by_subgroup(threads, packed)
        lanes, offset = threads.lanes, operand.astype(np.int64) & 31
        clamp, segment = (packed.astype(np.int64) >> shift & 31 for shift in (0, 8))
        first = lanes & segment
        bound = first | clamp & ~segment
        sources = {
            "up": lanes - offset,
            "down": lanes + offset,
            "bfly": lanes ^ offset,
            "idx": first | offset & ~segment,
        }[mode]
        in_range = sources >= bound if mode == "up" else sources <= bound
        poison = np.full(values.itemsize, POISON_BYTE, np.uint8).view(values.dtype)
        moved = from_lanes(threads, values, np.where(in_range, sources, lanes), poison)
        return moved, (_by_subgroup(threads, np.zeros(threads.count, bool)) | in_range).ravel()

    return run


def transpose_rows(threads: Threads, *columns: Array) -> Array:
    """After `ds_read_tr`: a row's lanes have read a matrix 16 wide, and each keeps a column."""
    read = np.stack([threads.spread(column) for column in columns], axis=1)
    return read.reshape(-1, len(columns), _ROW).transpose(1, 0, 2).reshape(len(columns), -1)

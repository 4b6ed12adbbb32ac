"""Instructions that tell a thread its place, or read the registers of other lanes.

Sources: AMD's CDNA 3, CDNA 4 and RDNA 3 instruction set references, and NVIDIA's PTX ISA.
"""

from functools import cache

import numpy as np

from kconfig.backends.iree.emulator.arithmetic import Function
from kconfig.backends.iree.emulator.scalars import POISON_BYTE, UnknownOpError
from kconfig.backends.iree.emulator.threads import Threads
from kconfig.schedule.arrays import Array

_ROW = 16
"""Lanes in a row, to which most of AMD's permutations are confined."""
_QUAD = 4


def _coordinate(flat: Array, sizes: tuple[int, ...], axis: int) -> Array:
    inner = int(np.prod(sizes[:axis]))
    return np.asarray(flat // inner % sizes[axis] if sizes[axis] > 1 else [0], np.uint32)


@cache
def special_register(name: str, axis: int) -> Function:
    readers: dict[str, Function] = {
        "thread": lambda t: _coordinate(t.ids, t.shape.workgroup_size, axis),
        "workgroup": lambda t: _coordinate(t.workgroups, t.shape.grid, axis),
        "threads": lambda t: np.array([t.shape.workgroup_size[axis]], np.uint32),
        "workgroups": lambda t: np.array([t.shape.grid[axis]], np.uint32),
        "lane": lambda t: t.lanes.astype(np.uint32),
        "subgroup": lambda t: (t.ids // t.width).astype(np.uint32),
    }
    return readers[name]


@cache
def count_lower_lanes(first_lane: int) -> Function:
    """`mbcnt`: adds how many of the mask's 32 bits stand for lanes below this one."""

    def run(threads: Threads, bits: Array, start: Array) -> Array:
        below = (1 << np.clip(threads.lanes - first_lane, 0, 32)) - 1
        octets = (bits & below).astype(np.uint32)[:, None].view(np.uint8)
        return np.asarray(start + np.unpackbits(octets, axis=1).sum(axis=1), np.uint32)

    return run


def _sources(threads: Threads, lanes: Array) -> Array:
    return np.asarray(threads.everyone - threads.lanes + lanes % threads.width)


def from_lanes(threads: Threads, values: Array, lanes: Array, idle: Array | None = None) -> Array:
    """`idle` stands in for the value of a lane that does not execute the instruction."""
    sources = _sources(threads, lanes)
    fetched = threads.spread(values)[sources]
    if idle is None or threads.active is threads.everyone:
        return np.asarray(fetched)
    return np.where(threads.mask[sources], fetched, idle)


def read_lane(threads: Threads, values: Array, lane: Array) -> Array:
    return from_lanes(threads, values, lane.astype(np.int64))


def read_first_lane(threads: Threads, values: Array) -> Array:
    first = threads.mask.reshape(-1, threads.width).argmax(axis=1)
    return from_lanes(threads, values, first.repeat(threads.width))


def permute(threads: Threads, address: Array, values: Array) -> Array:
    """`ds_bpermute`, whose address counts bytes."""
    return from_lanes(threads, values, address.astype(np.int64) // 4, np.zeros(1, values.dtype))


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
        moved = np.where(exists, from_lanes(threads, values, sources, missing), missing)
        is_enabled = (rows >> lanes // _ROW) & (banks >> lanes % _ROW // _QUAD) & 1
        return np.where(is_enabled, moved, old)

    return run


@cache
def from_other_row(reads_idle: bool, zeroes_idle: bool) -> Function:
    """`permlanex16`: two words hold, for each lane of a row, its source in the neighbouring row."""

    def run(threads: Threads, old: Array, values: Array, low: Array, high: Array) -> Array:
        place = threads.lanes % _ROW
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
            np.where(is_odd, from_lanes(threads, second, partners), first),
            np.where(is_odd, second, from_lanes(threads, first, partners)),
        )

    return run


@cache
def shuffle(mode: str) -> Function:
    """`shfl.sync`. Gives the value, and whether its source was in range."""

    def run(threads: Threads, values: Array, operand: Array, packed: Array) -> tuple[Array, Array]:
        lanes, offset = threads.lanes, operand.astype(np.int64) % 32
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
        return from_lanes(threads, values, np.where(in_range, sources, lanes), poison), in_range

    return run


def transpose_rows(threads: Threads, *columns: Array) -> Array:
    """After `ds_read_tr`: a row's lanes have read a matrix 16 wide, and each keeps a column."""
    read = np.stack([threads.spread(column) for column in columns], axis=1)
    return read.reshape(-1, len(columns), _ROW).transpose(1, 0, 2).reshape(len(columns), -1)

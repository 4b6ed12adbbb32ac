"""Matrix instructions. The lane layouts are the vendors', and owe nothing to kconfig's table.

Sources: the matrix chapters of AMD's CDNA 3, RDNA 3 and RDNA 4 instruction set references, and the
fragment tables for `mma.m16n8k16` and `mma.m16n8k32` in NVIDIA's PTX ISA. For CDNA 5, AMD's
own emulator, rocjitsu.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from kconfig.backends.iree.emulator.operation import as_rows
from kconfig.backends.iree.emulator.program import Builder, Registers, ValueKind
from kconfig.backends.iree.emulator.scalars import Scalar, UnknownOpError, converted, unpacked
from kconfig.backends.iree.emulator.threads import Threads
from kconfig.schedule.arrays import Array

Factor = tuple[Registers, Scalar]
"""A lane's part of A or B, as floats."""
_Rule = Callable[[Array, Array, Array], tuple[Array, Array]]
"""From an element's block, row and column to the item of a lane's vector, and that lane."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Where each element of A, B and C is: its item times the subgroup's size, plus its lane."""

    lanes: int
    a: Array
    b: Array
    c: Array
    repeats_inputs: bool = False
    """Whether the upper 16 lanes must hold the same inputs as the lower."""


def _layout(
    lanes: int,
    shape: tuple[int, int, int, int],
    a: _Rule,
    b: _Rule,
    c: _Rule,
    repeats: bool = False,
) -> Layout:
    blocks, m, n, k = shape

    def places(rule: _Rule, rows: int, columns: int) -> Array:
        item, lane = rule(*np.indices((blocks, rows, columns)))
        return np.asarray(item * lanes + lane)

    return Layout(lanes, places(a, m, k), places(b, k, n), places(c, m, n), repeats)


@cache
def mfma(size: int, depth: int, results: int, result_bits: int) -> Layout:
    """`results` is how many each lane holds. Small shapes compute several blocks at once."""
    blocks = results * 64 // size**2
    if result_bits == 64 and blocks > 1:
        raise UnknownOpError("the layout of MFMA on blocks of f64")
    terms = depth * size * blocks // 64
    height = 1 if result_bits == 64 else 4
    blocks_per_item = -(-64 * height // size**2)
    bands = 64 // blocks_per_item // size
    groups = size // (height * bands)

    def a(block: Array, i: Array, k: Array) -> tuple[Array, Array]:
        return k % terms, i + size * (block + blocks * (k // terms))

    def c(block: Array, i: Array, j: Array) -> tuple[Array, Array]:
        item = i % height + height * (i // (height * bands) + groups * (block // blocks_per_item))
        return item, j + size * (i // height % bands + bands * (block % blocks_per_item))

    return _layout(64, (blocks, size, size, depth), a, lambda block, k, j: a(block, j, k), c)


@cache
def wmma_rdna3(result_stride: int, first_item: int) -> Layout:
    """A result of 16 bits takes one half of each register."""
    return _layout(
        32,
        (1, 16, 16, 16),
        lambda _, i, k: (k, i),
        lambda _, k, j: (k, j),
        lambda _, i, j: (i // 2 * result_stride + first_item, j + 16 * (i % 2)),
        repeats=True,
    )


@cache
def wmma_in_halves(depth: int, input_bits: int) -> Layout:
    """The two halves of the subgroup take turns along K: two registers at a time on RDNA 4, whose
    depth is 16, and up to four on CDNA 5."""
    run = min((64 if depth == 16 else 128) // input_bits, depth // 2)

    def a(_: Array, i: Array, k: Array) -> tuple[Array, Array]:
        return k % run + run * (k // (2 * run)), i + 16 * (k // run % 2)

    return _layout(
        32,
        (1, 16, 16, depth),
        a,
        lambda block, k, j: a(block, j, k),
        lambda _, i, j: (i % 8, j + 16 * (i // 8)),
    )


@cache
def mma_sync(depth: int, input_bits: int) -> Layout:
    run = 32 // input_bits
    span = 4 * run  # What the four lanes of a group hold of one row.
    return _layout(
        32,
        (1, 16, 8, depth),
        lambda _, i, k: (k % run + run * (i // 8 + 2 * (k // span)), 4 * (i % 8) + k % span // run),
        lambda _, k, j: (k % run + run * (k // span), 4 * j + k % span // run),
        lambda _, i, j: (j % 2 + 2 * (i // 8), 4 * (i % 8) + j // 2),
    )


def multiply(
    builder: Builder, layout: Layout, a: Factor, b: Factor, c: Registers, result: Scalar
) -> Registers:
    """C + A B."""
    is_narrow = result.is_float and result.bits < 64
    working = np.dtype(np.float32 if is_narrow else np.float64)

    def gathered(side: str, factor: Factor) -> Registers:
        """It is an instruction of its own, since each fragment serves several products."""
        registers, scalar = factor
        rows = as_rows(builder, registers, scalar)
        run = _gather(layout, side, scalar, len(registers), working)
        return builder.across_lanes(run, [rows], kind=ValueKind.MOVE)

    inputs = *gathered("a", a), *gathered("b", b), *c
    return builder.across_lanes(_accumulate(layout, result), inputs, len(c), ValueKind.MATRIX)


@cache
def _gather(
    layout: Layout, side: str, scalar: Scalar, items: int, working: np.dtype[Any]
) -> Callable[..., Array]:
    item, lane = np.divmod(getattr(layout, side), layout.lanes)
    places = lane * items + item

    def run(threads: Threads, rows: Array) -> Array:
        if threads.width != layout.lanes:
            raise UnknownOpError(f"this matrix instruction on subgroups of {threads.width}")
        held = converted(unpacked(rows, scalar, items), working)
        held = np.broadcast_to(held, (threads.count, items)).reshape(-1, layout.lanes * items)
        found: Array = held.take(places, axis=1)
        if layout.repeats_inputs:
            found[found != held.take(places + 16 * items, axis=1)] = np.nan
        return found

    return run


@cache
def _accumulate(layout: Layout, result: Scalar) -> Callable[..., list[Array]]:
    order = np.argsort(layout.c, axis=None)
    items = (layout.c.ravel()[order][:: layout.lanes] // layout.lanes).tolist()

    def run(threads: Threads, left: Array, right: Array, *initial: Array) -> list[Array]:
        product = np.matmul(left, right).reshape(len(left), -1).take(order, axis=1)
        terms = (
            product.reshape(len(left), len(items), -1).transpose(1, 0, 2).reshape(len(items), -1)
        )
        if not result.is_float:
            terms = result.wrapped(terms.astype(np.int64))
        sums = list(initial)
        for item, term in zip(items, terms, strict=True):
            sums[item] = (term + initial[item]).astype(result.dtype, copy=False)
        return sums

    return run

"""Tiles shared among single threads, for the strategies that use no intrinsic."""

from dataclasses import dataclass
from math import isqrt, prod

import numpy as np

from kconfig.kernel.accesses import accesses
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest, Operand
from kconfig.kernel.roles import attention_matmuls, window_loops
from kconfig.schedule.arrays import Array, Ints, Sizes, product
from kconfig.schedule.registers import REGISTER_BYTES, hardware_lanes
from kconfig.schedule.request_rules import pinned_tiles
from kconfig.schedule.tiling import assumed
from kconfig.strategies.common.options import (
    combinations,
    cross,
    divisors,
    is_streaming,
    is_wide_product,
    keep,
    per_loop,
    powers_of_two,
    threads_and_shares,
)
from kconfig.targets.target import Target

_SHARES = 1, 2, 4, 8
"""Elements per thread along one loop. 8x8 results are what 128 registers hold with their inputs."""
_STEP_SHARES = 1, 4, 8, 16
_ODD_FACTORS = 3, 5, 7, 9
"""Those of common layer sizes: 768, 1280, 896 and 576."""
_EVEN_ROW = 64
"""A multiple of this has dividing steps for any subgroup, so it needs no mask."""
_KEY_SHARES = 32, 64
"""Threads with the same queries split a step's keys, so attention takes longer steps."""
_MOST_THREADS = 256
"""More gain nothing, unless they share one long reduction."""
_MOST_STREAMED = 32
"""Elements of a thread in one step. More only take registers, since none is used twice."""
_UNROLLED_WINDOW = 3
"""Windows up to this size run in one step."""
_SPREAD_LOOPS = 3


@dataclass(frozen=True)
class ThreadTiles:
    threads: Sizes
    share: Sizes
    """Elements per thread."""
    order: tuple[int, ...]
    """The loops, from slowest to fastest in the thread id."""
    widest_load: int
    """Elements of the largest input that a thread can load at once."""

    @property
    def tile(self) -> Sizes:
        return tuple(count * size for count, size in zip(self.threads, self.share, strict=True))

    @property
    def thread_count(self) -> Ints:
        return product(self.threads)


def thread_tiles(
    kernel: Kernel, target: Target, *, shares_reduction: bool, for_shader: bool = False
) -> ThreadTiles:
    """Threads go on up to three parallel loops and, if asked, on one reduction loop.

    Our own shaders take register tiles of any size, so `for_shader` tries more of them.
    """
    nest, pinned_threads = kernel.root, kernel.requests.threads
    pins = pinned_tiles(kernel, nest)
    spread, stepped = _spread_loops(nest, pins), _stepped_loop(nest)
    limit = pinned_threads or min(target.max_threads, target.max_workgroup_size[0])
    is_decode = not (for_shader or is_wide_product(nest))
    if nest.form is Form.ATTENTION and not (pinned_threads or is_decode):
        limit = min(limit, _MOST_THREADS)
    counts = divisors(limit) if pinned_threads else powers_of_two(limit)
    streams = not for_shader and is_streaming(nest)
    outer = _outer_reduction_loop(nest, stepped, target) if streams and shares_reduction else []
    loops = [*spread, *([] if stepped is None else [stepped]), *outer]
    columns: tuple[Array, ...] = (np.ones(1, np.int64),)
    for place, loop in enumerate(loops):
        shares: tuple[int, ...] = _SHARES if place < 2 else (1,)
        if for_shader:
            shares = (*shares, *_further_shares(nest, loop, place, target))
        if place == 0:
            shares = (*shares, _share_that_fits_the_grid(nest, target))
        if loop == stepped:
            shares = (*_STEP_SHARES, _even_step(nest.extents[loop] or 1))
            if for_shader and nest.form is Form.ATTENTION:
                shares += _KEY_SHARES
        threads = counts if loop != stepped or shares_reduction else [1]
        options = _loop_options(nest, loop, threads, shares, pins.get(loop))
        extent = nest.extents[loop]
        if streams and loop in nest.reduction_loops and extent and not pins.get(loop):
            shares = (1,) if loop in outer else shares
            options = _steps_within(extent, threads, shares, keeps_counts=bool(pinned_threads))
        columns = cross(columns, options)
        most = limit if pinned_threads or loop not in spread else min(limit, _MOST_THREADS)
        workers, held = threads_and_shares(columns[1:])
        fits, results = np.prod(workers, axis=0) <= most, np.prod(held, axis=0)
        if for_shader and loop != stepped and place and not pins:
            # A single long share may be what fits the grid.
            fits &= (results <= max(_most_results(target), max(_SHARES) ** 2)) | (columns[-1] == 1)
        if streams and place and not pins:
            # A single long share may be what fits the grid.
            fits &= (results <= _MOST_STREAMED) | (columns[-1] == 1)
        columns = keep(fits, *columns)
    total = np.prod([columns[0], *threads_and_shares(columns[1:])[0]], axis=0)
    # Less than a subgroup is worth trying for a tiny op or chunk, and one thread as a last resort.
    enough = min(pinned_threads or hardware_lanes(target.subgroup_size), int(total.max()))
    if streams and shares_reduction and not pinned_threads:  # An odd count may not suit lanes.
        enough = max(powers_of_two(enough))
    _, *kept = keep((total >= enough) | (total == 1) | kernel.requests.splits, *columns)
    workers, held = threads_and_shares(kept)
    threads_by_loop: dict[int, Ints] = dict(zip(loops, workers, strict=True))
    share_by_loop: dict[int, Ints] = {**_whole_loops(nest), **pins}
    share_by_loop |= zip(loops, held, strict=True)
    largest = [*_inputs_by_size(nest), *nest.outputs][0].element
    return ThreadTiles(
        per_loop(nest.rank, threads_by_loop, 1),
        per_loop(nest.rank, share_by_loop, 1),
        _thread_order(nest, spread, [] if stepped is None else [stepped, *outer]),
        max(target.vector_bytes // (_widest_bytes(kernel) if streams else largest.bytes), 1),
    )


def _widest_bytes(kernel: Kernel) -> int:
    """Of the elements along the largest tensor's rows. A longer vector splits their sectors."""
    operands = [each.operand for each in accesses(kernel) if each.operand.loops]
    operands.sort(key=lambda operand: -prod(kernel.root.planned_shape(operand)))
    alike = (each for each in operands if each.loops[-1] == operands[0].loops[-1])
    rows = (each for each in alike if set(each.loops) & set(kernel.root.reduction_loops))
    return max((each.element.bytes for each in rows), default=REGISTER_BYTES)


def _steps_within(
    extent: int, threads: list[int], shares: tuple[int, ...], *, keeps_counts: bool
) -> tuple[Array, ...]:
    """Steps of a reduction loop that are no longer than it. Rows of 576 or 768 need odd factors."""
    odd = [n for n in _ODD_FACTORS if extent % n == 0]
    counts = [n * count for n in odd for count in threads if len(threads) > 1 and not keeps_counts]
    longer = [n * size for n in odd for size in _SHARES if n * size <= max(shares)]
    count, share = combinations([*threads, *counts], [*shares, 2 * (max(shares) > 1) or 1, *longer])
    step = count * share
    is_usual = (step & (step - 1) == 0) | (keeps_counts & (share & (share - 1) == 0))
    # A pinned thread count may leave no other choice.
    fits = (step <= extent) | (keeps_counts & (share == 1) & (step < 2 * extent))
    may_mask = keeps_counts or extent % _EVEN_ROW != 0
    return keep((extent % step == 0) | (is_usual & fits & may_mask), count, share)


def _outer_reduction_loop(nest: LoopNest, stepped: int | None, target: Target) -> list[int]:
    """The next one, if the stepped loop alone is too short for a workgroup."""
    others = [d for d in nest.reduction_loops if d != stepped and (nest.extents[d] or 1) > 1]
    is_short = stepped is not None and nest.planned_extents[stepped] < target.max_threads
    return others[-1:] if is_short else []


def _most_results(target: Target) -> int:
    """Half of a thread's registers, which leaves the others to inputs and addresses."""
    return (target.max_registers or 0) // 2


def _further_shares(nest: LoopNest, loop: int, place: int, target: Target) -> tuple[int, ...]:
    """Larger ones where registers abound, and those that divide an extent such as 7 or 56."""
    widest = max(isqrt(2 * _most_results(target)), *_SHARES)
    if not is_wide_product(nest) or (place >= 2 and widest < 2 * max(_SHARES)):
        return ()
    sides = powers_of_two(widest)
    dividing = divisors(nest.extents[loop] or 1)
    return (*sides, *(max(n for n in dividing if n <= side) for side in sides[3:]))


def _loop_options(
    nest: LoopNest, loop: int, threads: list[int], shares: tuple[int, ...], pinned: int | None
) -> tuple[Array, ...]:
    if pinned:
        (count,) = combinations(n for n in threads if pinned % n == 0)
        return count, pinned // count
    count, share = combinations(threads, shares)
    return keep(count * share < 2 * nest.planned_extents[loop], count, share)


def _share_that_fits_the_grid(nest: LoopNest, target: Target) -> int:
    results = prod(nest.extents[loop] or 1 for loop in nest.parallel_loops)
    threads = prod(target.max_workgroup_count) * min(target.max_threads, _MOST_THREADS)
    return 1 << (-(-results // threads) - 1).bit_length()


def _even_step(extent: int) -> int:
    """A step that divides a loop of odd size, such as 49."""
    odd_part = extent if extent % _STEP_SHARES[1] else 1
    return max(size for size in range(1, max(_STEP_SHARES)) if odd_part % size == 0)


def _contiguous_loop(nest: LoopNest, operand: Operand) -> int | None:
    return next((d for d in reversed(operand.loops) if nest.extents[d] != 1), None)


def _inputs_by_size(nest: LoopNest) -> list[Operand]:
    loaded = [nest.inputs[position] for position in nest.loaded_inputs]
    return sorted(loaded, key=lambda operand: -prod(nest.planned_shape(operand)))


def _spread_loops(nest: LoopNest, pins: dict[int, int]) -> list[int]:
    """The parallel loops that get threads: those along which memory is contiguous come first."""
    operands = [nest.outputs[0], *_inputs_by_size(nest)]
    wanted = [_contiguous_loop(nest, operand) for operand in operands]
    # Along a loop that one input lacks, a thread reuses what it has loaded of that input.
    for operand in reversed(operands[1:]):
        lacking = [d for d in nest.outputs[0].loops if d not in operand.loops]
        wanted += [loop for loop in lacking if nest.extents[loop] != 1][-1:]
    wanted += reversed(nest.outputs[0].loops)
    usable = [d for d in wanted if d is not None and d in nest.parallel_loops]
    loops = [loop for loop in dict.fromkeys(usable) if nest.extents[loop] != 1]
    return loops[:_SPREAD_LOOPS] + [d for d in loops[_SPREAD_LOOPS:] if pins.get(d, 1) > 1]


def _stepped_loop(nest: LoopNest) -> int | None:
    """The reduction loop whose step is searched."""
    if nest.form is Form.ATTENTION:
        return next(iter(reversed(attention_matmuls(nest)[1].k)), None)
    loops = [loop for loop in nest.reduction_loops if loop not in _whole_loops(nest)]
    contiguous = [_contiguous_loop(nest, operand) for operand in _inputs_by_size(nest)]
    windows = window_loops(nest)

    def preference(loop: int) -> tuple[bool, bool, int]:
        return loop not in windows, loop in contiguous, nest.planned_extents[loop]

    return max(loops, key=preference, default=None)


def _whole_loops(nest: LoopNest) -> dict[int, int]:
    """Reduction loops that one step covers: attention's head size, and small windows."""
    if nest.form is Form.ATTENTION:
        return {loop: assumed(nest.extents[loop]) for loop in attention_matmuls(nest)[0].k}
    sizes = {loop: assumed(nest.extents[loop]) for loop in window_loops(nest)}
    return {loop: size for loop, size in sizes.items() if size <= _UNROLLED_WINDOW}


def _thread_order(nest: LoopNest, spread: list[int], stepped: list[int]) -> tuple[int, ...]:
    """Neighbouring threads follow the largest input if it is reduced, and else the result."""
    largest = next((_contiguous_loop(nest, operand) for operand in _inputs_by_size(nest)), None)
    fast = [*stepped, *spread] if largest in stepped[:1] else [*spread, *stepped]
    return (*(loop for loop in range(nest.rank) if loop not in fast), *reversed(fast))

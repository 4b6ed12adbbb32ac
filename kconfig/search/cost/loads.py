"""The cycles that a workgroup's threads take to load or store their own shares of an operand."""

import numpy as np

from kconfig.kernel.nest import Operand
from kconfig.schedule.arrays import Floats, Ints, Sizes, ceil_div, maximum, minimum, product, total
from kconfig.schedule.registers import hardware_lanes
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling, region, region_elements
from kconfig.search.cost.fitted import ThreadFit

_TAG_CYCLES = 2
"""For each cache line that a load touches; shared memory needs no such look-up."""
_WORD_BYTES = 4


def streaming_cycles(plan: LaunchPlan, operand: Operand, staged: bool) -> Floats:
    """Where little is used twice, what counts is the cache lines that each access touches."""
    tiling, target = plan.tiling, plan.target
    lanes = hardware_lanes(plan.subgroup_size)
    spread = _lanes_by_loop(tiling, lanes)
    size = operand.element.bytes
    last = operand.indices[-1].terms if operand.indices else ()
    width = _access_width(plan, operand, tiling.vector)
    accesses = ceil_div(region_elements(operand, tiling.share), width)
    if staged:
        distinct = product(spread[loop] for loop in operand.loops) * width * size
        cycles = ceil_div(distinct, target.local_bytes_per_clock)
    else:
        span = width + total((spread[d] - 1) * tiling.vector[d] * abs(c) for d, c in last)
        lines = _rows_touched(operand, spread) * ceil_div(span * size, target.cache_line_bytes)
        cycles = _TAG_CYCLES * lines
    return 1.0 * ceil_div(plan.threads, lanes) * accesses * cycles


def product_cycles(plan: LaunchPlan, operand: Operand, staged: bool, fit: ThreadFit) -> Floats:
    """In a wide product lanes read the same lines, so what counts is the words that each gets.

    A thread is taken to use the widest loads that its share allows, whatever its `vector` is.
    """
    tiling, nest, target = plan.tiling, plan.tiling.nest, plan.target
    lanes, size = hardware_lanes(plan.subgroup_size), operand.element.bytes
    shape = region(operand, tiling.share)
    elements = product(shape)
    words: Floats = elements * size / _WORD_BYTES
    if across := [loop for loop in nest.outputs[0].loops[-1:] if loop in operand.loops]:
        words = words * np.maximum(tiling.share[across[0]] / fit.conflict_free_columns, 1)
    elif staged:
        words = words * fit.broadcast_word_cost
    loads = ceil_div(elements, _access_width(plan, operand, tiling.share))
    words = np.maximum(words, loads * fit.least_words_per_load)
    cycles: Floats = words * (lanes * _WORD_BYTES / target.local_bytes_per_clock)
    if not staged:  # Each line that the subgroup reads is looked up at least once.
        runs = _rows_touched(operand, _lanes_by_loop(tiling, lanes)) * product(shape[:-1])
        cycles = np.maximum(cycles, runs * ceil_div(shape[-1] * size, target.cache_line_bytes))
    return ceil_div(plan.threads, lanes) * cycles


def _access_width(plan: LaunchPlan, operand: Operand, runs: Sizes) -> Ints:
    """Elements per access, for a thread that holds `runs` neighbours along each loop."""
    last = operand.indices[-1].terms if operand.indices else ()
    neighbours = 1 + total((runs[loop] - 1) * (step == 1) for loop, step in last)
    return minimum(neighbours, max(plan.target.vector_bytes // operand.element.bytes, 1))


def _rows_touched(operand: Operand, spread: Sizes) -> Ints:
    inner = operand.indices[-1].loops if operand.indices else ()
    return product(spread[loop] for loop in operand.loops if loop not in inner)


def _lanes_by_loop(tiling: Tiling, lanes: Ints) -> Sizes:
    spread: dict[int, Ints] = {}
    for loop in reversed(tiling.order):
        spread[loop] = minimum(tiling.workers[loop], lanes)
        lanes = maximum(lanes // spread[loop], 1)
    return tuple(spread[loop] for loop in range(tiling.nest.rank))

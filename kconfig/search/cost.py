"""An estimate of a schedule's run time, from one model of a GPU with each device's figures.

A workgroup alternates between steps of its reduction loops. Each step keeps three parts of its
compute unit busy: the ALUs, the port to shared memory and the first cache, and the port to the
second cache. Workgroups that share a unit hide each other's waiting. The constants are round
figures common to current GPUs, not fitted ones.
"""

from math import prod

import numpy as np

from kconfig.kernel.nest import Form, Operand
from kconfig.kernel.roles import attention_matmuls, matmul_of
from kconfig.schedule.arrays import (
    Floats,
    Ints,
    Sizes,
    ceil_div,
    maximum,
    minimum,
    product,
    round_up,
    total,
    where,
)
from kconfig.schedule.registers import hardware_lanes, register_budget, resident_workgroups
from kconfig.schedule.schedule import Case
from kconfig.schedule.tiling import Tiling, assumed, region, region_elements

_LAUNCH_SECONDS = 3e-6
_MEMORY_LATENCY_CYCLES = 500
_EXCHANGE_CYCLES = 30
"""A barrier, or one round of a reduction across threads."""
_LOCAL_BYTES_PER_CYCLE = 128
"""Shared memory's 32 banks of 4 bytes."""
_CONFLICT_SLOWDOWN = 8
"""Of reads from unpadded rows: the rows that one intrinsic reads start in the same bank."""
_TAG_CYCLES = 2
"""For each cache line that a load touches; shared memory needs no such look-up."""
_CACHE_BYTES_PER_CYCLE = 32
"""One unit's port to the second cache."""
_STEP_INSTRUCTIONS = 12
"""Each thread's loop counter, addresses and branch."""
_SETUP_INSTRUCTIONS = 40
"""Each thread's decoding of its ids."""
_SOFTMAX_INSTRUCTIONS = 12
"""Per score: scale, maximum, subtraction, a quarter-rate exponential, sum and narrowing."""
_SPILL_SLOWDOWN = 2
"""Of a kernel that is just short of registers; it grows with the shortfall."""


def estimate_seconds(case: Case) -> Floats:
    target, tiling = case.target, case.tiling
    workgroups = product(tiling.trips(loop) for loop in tiling.nest.parallel_loops)
    per_unit = np.ceil(workgroups / target.planned_compute_units)
    resident = resident_workgroups(
        target, case.threads, case.subgroup_size, case.registers, case.shared_bytes
    )
    together = np.clip(resident, 1, per_unit)  # With too many registers one runs, and spills.
    steps = product(tiling.trips(loop) for loop in tiling.nest.reduction_loops)
    passes = 1 + len(case.kernel.row_passes)
    cycles = passes * (steps * _step_cycles(case, together) + _edge_cycles(case, together))
    budget = register_budget(target, case.threads, case.subgroup_size)
    cycles = cycles * np.where(
        case.registers > budget, _SPILL_SLOWDOWN * case.registers / budget, 1
    )
    on_chip = np.ceil(per_unit / together) * cycles / (target.clock_ghz * 1e9)
    from_memory = _unique_bytes(case) / (target.memory_gb_per_second * 1e9)
    seconds: Floats = _LAUNCH_SECONDS + np.hypot(on_chip, from_memory)
    return seconds


def _step_cycles(case: Case, together: Floats) -> Floats:
    """One step of each of the `together` workgroups that share a unit."""
    tiling, target = case.tiling, case.target
    lanes = hardware_lanes(case.subgroup_size)
    subgroups = ceil_div(case.threads, lanes)
    per_simd = together * subgroups / target.simds_per_unit
    stepping = [p for p in tiling.nest.loaded_inputs if _is_stepped(tiling, p)]
    math = _math_cycles(case, subgroups * lanes) / np.minimum(per_simd, 1)
    local = sum(_local_cycles(case, position) for position in stepping)
    cache = sum(_cache_cycles(case, tiling.nest.inputs[position]) for position in stepping)
    slowest = np.maximum(np.maximum(math, local), cache)
    # One subgroup uses the three parts in turn; only other subgroups can overlap them.
    busy = slowest + (math + local + cache - slowest) / np.maximum(per_simd, 1)
    barriers = 2 * (_EXCHANGE_CYCLES + subgroups) * bool(tiling.staged)
    cycles: Floats = np.hypot(together * busy + barriers, _MEMORY_LATENCY_CYCLES + barriers)
    return cycles


def _edge_cycles(case: Case, together: Floats) -> Floats:
    """What comes before the first step and after the last."""
    tiling, nest = case.tiling, case.tiling.nest
    once = [nest.inputs[p] for p in nest.loaded_inputs if not _is_stepped(tiling, p)]
    traffic = sum(_cache_cycles(case, operand) for operand in (*once, *nest.outputs))
    stores = 0 if tiling.intrinsic else _thread_access_cycles(case, nest.outputs[0], staged=False)
    rounds = np.log2(1.0 * product(tiling.workers[loop] for loop in nest.reduction_loops))
    results = product(tiling.share[loop] for loop in nest.parallel_loops)
    instructions = _SETUP_INSTRUCTIONS + 2 * rounds * results
    math = case.threads * instructions / case.target.vector_fma_per_clock
    waiting = _MEMORY_LATENCY_CYCLES + rounds * _EXCHANGE_CYCLES
    cycles: Floats = np.hypot(together * (traffic + stores + math), waiting)
    return cycles


def _is_stepped(tiling: Tiling, position: int) -> bool:
    """Whether each step needs a new part of the input. Attention's queries stay the same."""
    nest = tiling.nest
    if nest.form is Form.ATTENTION:
        return position != 0
    loops = nest.inputs[position].loops
    return not nest.reduction_loops or any(loop in nest.reduction_loops for loop in loops)


def _math_cycles(case: Case, lanes: Ints) -> Floats:
    tiling, nest, target = case.tiling, case.tiling.nest, case.target
    points, scores = product(tiling.share), 0 * lanes
    if nest.form is Form.ATTENTION:
        first, second = attention_matmuls(nest)
        points = total(product(tiling.share[d] for d in m.loops) for m in (first, second))
        scores = region_elements(first.result, tiling.share)
    elif nest.form is Form.SOFTMAX:
        scores = points
    elif not matmul_of(nest):
        points = points * max(len(nest.body.steps), 1)
    overhead = lanes * _STEP_INSTRUCTIONS
    if not tiling.intrinsic:
        instructions = lanes * (points + scores * _SOFTMAX_INSTRUCTIONS)
        return (instructions + overhead) / target.vector_fma_per_clock
    subgroups = lanes // case.subgroup_size
    bits = nest.inputs[0].element.bits
    rate = target.matrix_fma_per_clock[(bits > 8) + (bits > 16)]
    # The table has the rate of the deepest intrinsic; older, shallower ones take as long.
    rate_share = tiling.intrinsic.shape[2] / max(
        other.shape[2]
        for other in (tiling.intrinsic, *target.usable_intrinsics)
        if (other.types, other.shape[0]) == (tiling.intrinsic.types, tiling.intrinsic.shape[0])
        and (other is tiling.intrinsic or not other.virtual)
    )
    instructions = subgroups * scores * _SOFTMAX_INSTRUCTIONS + overhead
    return subgroups * points / (rate * rate_share) + instructions / target.vector_fma_per_clock


def _local_cycles(case: Case, position: int) -> Floats:
    tiling = case.tiling
    operand, staged = tiling.nest.inputs[position], position in tiling.staged
    filling = staged * region_elements(operand, tiling.tile) * operand.element.bytes
    if not tiling.intrinsic:
        return filling / _LOCAL_BYTES_PER_CYCLE + _thread_access_cycles(case, operand, staged)
    subgroups = ceil_div(case.threads, case.subgroup_size)
    reading = subgroups * region_elements(operand, tiling.share) * operand.element.bytes
    return (
        filling + reading * where(case.loses_padding, _CONFLICT_SLOWDOWN, 1)
    ) / _LOCAL_BYTES_PER_CYCLE


def _thread_access_cycles(case: Case, operand: Operand, staged: bool) -> Floats:
    """Each thread loads or stores its own share: a cycle for each cache line that lanes touch."""
    tiling, target = case.tiling, case.target
    lanes = hardware_lanes(case.subgroup_size)
    spread = _lanes_by_loop(tiling, lanes)
    size = operand.element.bytes
    last = operand.indices[-1].terms if operand.indices else ()
    neighbours = 1 + total((tiling.vector[loop] - 1) * (step == 1) for loop, step in last)
    width = minimum(neighbours, max(target.vector_bytes // size, 1))
    accesses = ceil_div(region_elements(operand, tiling.share), width)
    if staged:
        distinct = product(spread[loop] for loop in operand.loops) * width * size
        cycles = ceil_div(distinct, _LOCAL_BYTES_PER_CYCLE)
    else:
        inner = dict(last)
        rows = product(spread[loop] for loop in operand.loops if loop not in inner)
        span = width + total((spread[d] - 1) * tiling.vector[d] * abs(c) for d, c in last)
        cycles = _TAG_CYCLES * rows * ceil_div(span * size, target.cache_line_bytes)
    return 1.0 * ceil_div(case.threads, lanes) * accesses * cycles


def _lanes_by_loop(tiling: Tiling, lanes: Ints) -> Sizes:
    spread: dict[int, Ints] = {}
    for loop in reversed(tiling.order):
        spread[loop] = minimum(tiling.workers[loop], lanes)
        lanes = maximum(lanes // spread[loop], 1)
    return tuple(spread[loop] for loop in range(tiling.nest.rank))


def _cache_cycles(case: Case, operand: Operand) -> Floats:
    """A tile's bytes, with each contiguous run rounded up to whole cache lines."""
    shape = region(operand, case.tiling.tile)
    run: Ints = operand.element.bytes
    contiguous: Ints = 1
    for size, extent in zip(reversed(shape), reversed(operand.shape), strict=True):
        run = run * where(contiguous == 1, size, 1)
        contiguous = contiguous * (size >= assumed(extent))
    runs = product(shape) * operand.element.bytes / run
    return runs * round_up(run, case.target.cache_line_bytes) / _CACHE_BYTES_PER_CYCLE


def _unique_bytes(case: Case) -> int:
    root = case.kernel.root
    operands = [*(root.inputs[position] for position in root.loaded_inputs), *root.outputs]
    return sum(prod(map(assumed, operand.shape)) * operand.element.bytes for operand in operands)

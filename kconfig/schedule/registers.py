"""An estimate of the registers that a tiling takes, and of the workgroups that then fit a unit."""

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls
from kconfig.schedule.arrays import Ints, ceil_div, maximum, minimum, round_up, total
from kconfig.schedule.tiling import Tiling, region_elements
from kconfig.targets.target import Target

_REGISTER_BYTES = 4
_BOOKKEEPING_REGISTERS = 24
"""Ids, addresses and loop counters: about what the smallest kernels take in AMD assembly."""
_UNSTATED_REGISTERS = 64
"""Where private memory is unchecked, it is still slow past this: what Mali has a thread."""
_UNSTATED_LANES = 32
"""Where an API reports subgroups of 1 the hardware still has SIMD lanes, most often this many."""


def hardware_lanes(subgroup_size: int) -> int:
    return subgroup_size if subgroup_size > 1 else _UNSTATED_LANES


def estimate_registers(
    tiling: Tiling, threads: Ints, subgroup_size: int, *, least: bool = False
) -> Ints:
    """Accumulators, one step's inputs, and the data on its way to shared memory.

    For the `least` figure, a compiler that is short of registers loads inputs as it needs them.
    """
    nest, intrinsic = tiling.nest, tiling.intrinsic
    lanes = subgroup_size if intrinsic else 1
    accumulator_bytes = max(nest.accumulator.bytes, _REGISTER_BYTES)
    results = total(region_elements(output, tiling.share) for output in nest.outputs[:1])
    held = ceil_div(results * accumulator_bytes, lanes)
    if nest.form is Form.ATTENTION:
        scores = attention_matmuls(nest)[0].result
        # Scores and their exponentials are alive together.
        held = held + ceil_div(2 * region_elements(scores, tiling.share) * accumulator_bytes, lanes)
    # Some intrinsics want each input in more than one lane.
    distinct = intrinsic.fragments[0].lanes[0] * intrinsic.fragments[0].lanes[1] if intrinsic else 1
    at_once = intrinsic.shape[2] if intrinsic else 1
    loaded = list(tiling.share)
    for loop in nest.reduction_loops:
        if least:
            loaded[loop] = minimum(loaded[loop], at_once)
        elif not tiling.unrolls_steps:
            loaded[loop] = tiling.vector[loop]
    for position in nest.loaded_inputs:
        operand = nest.inputs[position]
        size = operand.element.bytes if intrinsic else max(operand.element.bytes, _REGISTER_BYTES)
        held = held + ceil_div(region_elements(operand, loaded) * size, distinct)
        if position in tiling.staged:
            in_flight = region_elements(operand, tiling.tile) * operand.element.bytes
            held = held + ceil_div(in_flight, threads)
    return _BOOKKEEPING_REGISTERS + ceil_div(held, _REGISTER_BYTES)


def register_budget(target: Target, threads: Ints, subgroup_size: int) -> Ints:
    """Registers per thread beyond which the compiler must spill for the workgroup to fit."""
    lanes = hardware_lanes(subgroup_size)
    subgroups = round_up(ceil_div(threads, lanes), target.simds_per_unit)
    fitting = maximum(target.registers_per_unit // (subgroups * lanes), 1)
    return minimum(target.max_registers or _UNSTATED_REGISTERS, fitting)


def resident_workgroups(
    target: Target, threads: Ints, subgroup_size: int, registers: Ints, shared_bytes: Ints
) -> Ints:
    """Workgroups that one compute unit holds at a time, by the vendors' occupancy formulas."""
    lanes = hardware_lanes(subgroup_size)
    subgroups = ceil_div(threads, lanes)
    simd_registers = target.registers_per_unit // (target.simds_per_unit * lanes)
    per_simd = simd_registers // round_up(registers, target.register_granule)
    slots = minimum(per_simd * target.simds_per_unit, target.max_subgroups_per_unit)
    shared = round_up(shared_bytes + target.shared_reserved_bytes, target.shared_granule_bytes)
    by_memory = target.shared_bytes_per_unit // maximum(shared, 1)
    return minimum(minimum(slots // subgroups, by_memory), target.max_workgroups_per_unit)

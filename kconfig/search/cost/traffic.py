"""The bytes that a kernel moves from the caches and from memory."""

from math import gcd, prod

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest, Operand
from kconfig.kernel.roles import matmul_of
from kconfig.schedule.arrays import Floats, Ints, Sizes, ceil_div, product, where
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import region
from kconfig.search.cost.fitted import MatrixFit

_KEPT_SHARE = 0.5
"""Of the last cache, what one input can keep while the others stream through."""


def line_bytes(plan: LaunchPlan, operand: Operand, tile: Sizes = ()) -> Floats:
    """A tile's bytes in whole cache lines. A run that may start inside a line touches more."""
    shape, line = region(operand, tile or plan.tiling.tile), plan.target.cache_line_bytes
    run: Ints = operand.element.bytes
    stride: Ints = operand.element.bytes
    contiguous: Ints = 1
    whole = plan.tiling.nest.planned_shape(operand)
    for size, extent in zip(reversed(shape), reversed(whole), strict=True):
        run = run * where(contiguous == 1, size, 1)
        stride = stride * where(contiguous == 1, gcd(extent, line), 1)
        contiguous = contiguous * (size >= extent)
    alignment = np.gcd(np.gcd(run % line, stride % line), line)
    lines: Floats = product(shape) * operand.element.bytes / run * (run + line - alignment)
    return lines


def memory_seconds(plan: LaunchPlan, together: Floats, fit: MatrixFit) -> Floats:
    """Tiles that run at once share their loads. Later ones find only what the cache has kept."""
    tiling, target, nest = plan.tiling, plan.target, plan.tiling.nest
    rounds: dict[int, Floats] = {}
    running = together * (units := target.planned_compute_units)
    for loop in reversed(nest.parallel_loops):  # The last varies fastest with a workgroup's id.
        trips = 1.0 * tiling.planned_trips(loop)
        rounds[loop] = np.maximum(trips / running, 1)
        running = np.maximum(running / trips, 1)
    moved: Floats = unique_bytes(plan.kernel)
    for operand in (nest.inputs[position] for position in nest.loaded_inputs):
        for loop in (d for d in rounds if d not in operand.loops):
            # Between two rounds along this loop, all of the input's later loops are gone through.
            between = [d for d in operand.loops if d > loop or d in nest.reduction_loops]
            swept = nest.planned_count(between) * operand.element.bytes
            if swept > _KEPT_SHARE * target.cache_bytes:
                moved = moved + (rounds[loop] - 1) * _stored_bytes(plan, operand)
    if (dies := ceil_div(units, target.units_per_die or units)) > 1 and matmul_of(nest):
        moved = fit.fabric_slowdown * moved + fit.refetch_cost * _refetched_bytes(plan, dies)
    return plan.kernel.parts * moved / (target.memory_gb_per_second * 1e9)


def _refetched_bytes(plan: LaunchPlan, dies: Ints) -> Floats:
    """Workgroups go to the dies in turn, so those that share an input each fetch it for theirs."""
    tiling, nest = plan.tiling, plan.tiling.nest
    again: Floats = 0.0
    for operand in nest.inputs if tiling.intrinsic else ():
        size = _stored_bytes(plan, operand)
        overlap = max(_size_bytes(nest, operand) / size, 1)  # Of an image's patches.
        tiles = product(map(tiling.planned_trips, set(nest.parallel_loops) - set(operand.loops)))
        again = again + size * (np.minimum(tiles * overlap, dies) - 1)
    return again


def unique_bytes(kernel: Kernel) -> float:
    """Of the tensors that enter or leave the kernel, those of its fused ops included."""
    ops = kernel.root, *kernel.fused
    made = {output.tensor for op in ops for output in op.outputs}
    moved: dict[int, float] = {}
    for op in ops:
        inputs = (op.inputs[position] for position in op.loaded_inputs)
        moved |= {o.tensor: _size_bytes(op, o) for o in inputs if o.tensor not in made}
        moved |= {o.tensor: _size_bytes(op, o) for o in op.outputs if o.tensor in kernel.stored}
    return sum(moved.values())


def _stored_bytes(plan: LaunchPlan, operand: Operand) -> float:
    """Of an input, or of the image that its patches are gathered from."""
    if (image := plan.tiling.image) and image.tensor == operand.tensor:
        return _size_bytes(plan.kernel.root, image)
    return _size_bytes(plan.tiling.nest, operand)


def _size_bytes(nest: LoopNest, operand: Operand) -> float:
    return prod(nest.planned_shape(operand)) * operand.element.bits / 8

"""The bytes that a kernel moves from the caches and from memory."""

from math import prod

import numpy as np

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest, Operand
from kconfig.schedule.arrays import Floats, Ints, Sizes, product, round_up, where
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import region

_KEPT_SHARE = 0.5
"""Of the last cache, what one input can keep while the others stream through."""


def line_bytes(plan: LaunchPlan, operand: Operand, tile: Sizes = ()) -> Floats:
    """A tile's bytes, with each contiguous run rounded up to whole cache lines."""
    shape = region(operand, tile or plan.tiling.tile)
    run: Ints = operand.element.bytes
    contiguous: Ints = 1
    whole = plan.tiling.nest.planned_shape(operand)
    for size, extent in zip(reversed(shape), reversed(whole), strict=True):
        run = run * where(contiguous == 1, size, 1)
        contiguous = contiguous * (size >= extent)
    return (
        product(shape) * operand.element.bytes / run * round_up(run, plan.target.cache_line_bytes)
    )


def memory_seconds(plan: LaunchPlan, together: Floats) -> Floats:
    """Tiles that run at once share their loads. Later ones find only what the cache has kept."""
    tiling, target, nest = plan.tiling, plan.target, plan.tiling.nest
    rounds: dict[int, Floats] = {}
    running = together * target.planned_compute_units
    for loop in reversed(nest.parallel_loops):  # The last varies fastest with a workgroup's id.
        trips = 1.0 * tiling.planned_trips(loop)
        rounds[loop] = np.maximum(trips / running, 1)
        running = np.maximum(running / trips, 1)
    moved: Floats = unique_bytes(plan.kernel)
    for operand in (nest.inputs[position] for position in nest.loaded_inputs):
        size = _size_bytes(nest, operand)
        if tiling.image and tiling.image.tensor == operand.tensor:
            size = _size_bytes(plan.kernel.root, tiling.image)
        for loop in (d for d in rounds if d not in operand.loops):
            # Between two rounds along this loop, all of the input's later loops are gone through.
            between = [d for d in operand.loops if d > loop or d in nest.reduction_loops]
            swept = nest.planned_count(between) * operand.element.bytes
            if swept > _KEPT_SHARE * target.cache_bytes:
                moved = moved + (rounds[loop] - 1) * size
    return plan.kernel.parts * moved / (target.memory_gb_per_second * 1e9)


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


def _size_bytes(nest: LoopNest, operand: Operand) -> float:
    return prod(nest.planned_shape(operand)) * operand.element.bits / 8

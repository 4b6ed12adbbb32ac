"""BaseVectorize and BaseDistribute: each thread computes a block of whole results.

The last three loops with a thread tile go on x, y and z, from the last. BaseVectorize tiles the
kernel's last op and computes the others inside it, in registers where IREE can vectorise them.
BaseDistribute tiles each op by itself, on memory, and puts no barrier between them.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

from kconfig.kernel.kernel import Kernel
from kconfig.schedule import rules, structure
from kconfig.schedule.arrays import (
    Ints,
    Mask,
    Sizes,
    any_of,
    ceil_div,
    is_zero,
    negate,
    product,
    total,
    where,
)
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.launch_rules import surplus_threads
from kconfig.schedule.ownership import Ownership
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan, Schedule, Strategy
from kconfig.schedule.structure import StructureError
from kconfig.schedule.tiling import Tiling, region_elements, stated_tiles
from kconfig.strategies.common.config import ConfigRecords, UncheckableError
from kconfig.strategies.common.options import on_loops
from kconfig.strategies.spirv import coverage
from kconfig.strategies.spirv.blocks import blocks
from kconfig.strategies.spirv.layout import block_ownership, block_tiling, check_loop_limit
from kconfig.strategies.spirv.levels import lowering_config, read_levels, translation_info
from kconfig.targets.target import ConfigFormat, Target

_LEVELS = "workgroup", "thread", "reduction", "window"
_BYTES_IN_A_WORD = 4
_MOST_UNROLLED = 1024
"""Points of a thread's step. IREE takes 2 s for 16x16x4, and over 10 s for half as many again."""


@dataclass(frozen=True)
class _ByThreads(Strategy):
    format = ConfigFormat.SPIRV

    workgroup: Sizes
    thread: Sizes
    """0 gives the loop no axis, and each thread all of its tile."""
    reduction: Sizes
    window: Sizes = ()
    """For a convolution that IREE can take apart into rows."""

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = kernel.root
        stated = stated_tiles(nest, self.workgroup, self.reduction)
        return block_tiling(nest, stated, on_loops(nest.parallel_loops, self.thread))

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        return 0, 0

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        return block_ownership(plan)


@dataclass(frozen=True)
class BaseVectorize(_ByThreads):
    name = "BaseVectorize"


@dataclass(frozen=True)
class BaseDistribute(_ByThreads):
    name = "BaseDistribute"

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        """A result that is not stored needs a buffer, unless a stored one lends it its own."""
        kernel, result = plan.kernel, plan.kernel.root.outputs[0]
        stored = (o for op in kernel.fused for o in op.outputs if o.tensor in kernel.stored)
        if kernel.stores_root or any(
            (o.element, o.shape) == (result.element, result.shape) for o in stored
        ):
            return 0, 0
        size = region_elements(result, plan.tiling.tile) * result.element.bytes
        return size, size


def encode(schedule: Schedule, strategy: _ByThreads) -> ConfigRecords:
    levels = strategy.workgroup, strategy.thread, strategy.reduction, strategy.window
    return ConfigRecords(translation_info(schedule), lowering_config(*levels))


def decode_vectorized(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    if coverage.strays(kernel):
        raise UncheckableError("its ops order their loops differently")
    if any(other and other != config.lowering for other in config.row_passes):
        message = "BaseVectorize takes one lowering_config, but the ops have different ones"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    return BaseVectorize(*_levels(config, kernel))


def decode_distributed(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    strategy = BaseDistribute(*_levels(config, kernel))
    threads = prod(structure.workgroup_size(config.launch) or ())
    races = threads > min(target.subgroup_sizes) and _moves_producer(kernel, strategy)
    if coverage.has_producer(kernel) and not races:
        raise UncheckableError("kconfig has no model of BaseDistribute on a fused producer")
    return strategy


def _moves_producer(kernel: Kernel, strategy: BaseDistribute) -> bool:
    """Whether the thread tiles, which go by position, fall on other loops in a producer."""
    tiled = [loop for loop, size in enumerate(strategy.thread) if not is_zero(size)]
    read = {operand.tensor for operand in kernel.root.inputs}
    return any(
        [loops[place] for place in tiled if place < op.rank] != tiled
        for op, loops in zip(kernel.fused, kernel.fused_loops, strict=True)
        if not op.is_fill and any(output.tensor in read for output in op.outputs)
    )


def _levels(config: ConfigRecords, kernel: Kernel) -> list[tuple[int, ...]]:
    if why := coverage.why_unmodelled(kernel):
        raise UncheckableError(why)
    nest = kernel.root
    levels = read_levels(config.lowering, nest, _LEVELS, config.described_loops)
    if kernel.row_passes and any(levels[1][loop] for loop in nest.reduction_loops):
        raise UncheckableError("its threads share the rows of a consumer")
    return levels if any(levels[-1]) else levels[:-1]


def check_vectorized(plan: LaunchPlan, strategy: BaseVectorize) -> Iterator[Verdict]:
    kernel, tiling, nest = plan.kernel, plan.tiling, plan.kernel.root
    # With a consumer, the thread tile goes by the consumer's loops.
    shared = [d for d in nest.reduction_loops if not is_zero(strategy.thread[d])]
    yield rules.SHARED_REDUCTION.broken_if(
        bool(shared) and kernel.stores_root,
        "the thread tile cuts reduction loop {loop}, but BaseVectorize never adds up the threads' "
        "partial results: each result lacks part of its sum",
        loop=lambda: shared[0],
    )
    is_uneven = any_of(_is_uneven(tiling, strategy, loop) for loop in range(nest.rank))
    is_scalar = is_uneven | (not coverage.is_vectorizable(nest))
    in_memory = coverage.updates_data(kernel) | (
        is_scalar & (bool(nest.reduction_loops) and kernel.stores_root)
    )
    yield from _check_axes(plan, strategy, in_memory)
    if coverage.stores_earlier_result(kernel) and kernel.stores_root:
        yield defect_if("stored-intermediate", in_memory & (plan.threads > 1))
    is_long = negate(is_scalar) & (product(tiling.share) > _MOST_UNROLLED)
    yield defect_if("long-unrolling", is_long, share=list(tiling.share), limit=_MOST_UNROLLED)
    ops = nest, *kernel.fused
    widens = any(step.name == "arith.extsi" for op in ops for step in op.body.steps)
    bytewise = (o for o in nest.inputs if widens and o.element.bits == 8 and o.loops)
    is_wide = any_of(tiling.share[operand.loops[-1]] > _BYTES_IN_A_WORD for operand in bytewise)
    yield defect_if("lost-i8-signs", is_wide, limit=_BYTES_IN_A_WORD)
    points = [where(is_scalar, size, 1) for size in tiling.share]
    yield from check_loop_limit(plan, [*_outer_trips(plan, strategy), *points])


def check_distributed(plan: LaunchPlan, strategy: BaseDistribute) -> Iterator[Verdict]:
    kernel, tiling = plan.kernel, plan.tiling
    # The lanes of one subgroup start from the fill together, and so store the same values.
    is_out_of_step = bool(kernel.root.reduction_loops or kernel.fused) & (
        plan.threads > plan.subgroup_size
    )
    yield from _check_axes(plan, strategy, is_out_of_step | coverage.updates_data(kernel))
    shared = total(axis >= 0 for axis in _axes(plan, strategy).values())
    yield defect_if("four-thread-loops", shared > len(plan.schedule.workgroup_size), count=shared)
    if coverage.updates_data(kernel) and not kernel.stores_root:
        block = product(tiling.share[loop] for loop in kernel.root.parallel_loops)
        yield defect_if("distributed-accumulator-copy", block > 1)
    # Only llvmpipe's lanes are known to pass values on without a barrier.
    in_step = min(plan.target.subgroup_sizes) if plan.target.lane_access_cycles else 1
    can_race = plan.threads > in_step
    if _moves_producer(kernel, strategy):
        yield defect_if("fused-dequantisation", can_race)
    else:
        strays = [*coverage.strays(kernel, fills=True), *coverage.strays(kernel)]
        is_tiled = any(not is_zero(strategy.thread[loop]) for loop in strays)
        yield defect_if("distributed-loop-orders", can_race & is_tiled)
    yield from check_loop_limit(plan, [*_outer_trips(plan, strategy), *tiling.share])


def _is_uneven(tiling: Tiling, strategy: _ByThreads, loop: int) -> Mask:
    """Whether the compiler cannot tell how many of the loop's elements a thread has at a time."""
    own = strategy.thread[loop]
    if loop in tiling.nest.reduction_loops or is_zero(own):
        return tiling.varies(loop)
    tile = tiling.tile[loop]
    return (own > 1) & (tiling.varies(loop) | ((own < tile) & (tile % own != 0)))


def _axes(plan: LaunchPlan, strategy: _ByThreads) -> dict[int, Ints]:
    """The axis of each loop with a thread tile, or -1 where IREE folds its one block away.

    In BaseVectorize such a loop takes its axis with it. In BaseDistribute the next loop gets it.
    """
    tiling, axes, hands_on = plan.tiling, {}, isinstance(strategy, BaseDistribute)
    following: Ints = 0
    tiled = [d for d in tiling.nest.parallel_loops if not is_zero(strategy.thread[d])]
    for loop in reversed(tiled):
        is_folded = tiling.workers[loop] == 1
        if hands_on:
            is_folded = is_folded & negate(tiling.varies(loop))
        axes[loop] = where(is_folded, -1, following)
        following = following + where(is_folded & hands_on, 0, 1)
    return axes


def _threads_on(plan: LaunchPlan, axis: Ints) -> Ints:
    sizes = enumerate(plan.schedule.workgroup_size)
    return product(where(axis == place, size, 1) for place, size in sizes)


def _outer_trips(plan: LaunchPlan, strategy: _ByThreads) -> list[Ints]:
    tiling, nest, axes = plan.tiling, plan.kernel.root, _axes(plan, strategy)
    threads = {loop: _threads_on(plan, axis) for loop, axis in axes.items()}
    rounds = [ceil_div(tiling.workers[d], threads.get(d, 1)) for d in nest.parallel_loops]
    passes = 1 + len(plan.kernel.row_passes)
    return [*rounds, passes, *map(tiling.trips, nest.reduction_loops)]


def _check_axes(plan: LaunchPlan, strategy: _ByThreads, in_memory: Mask) -> Iterator[Verdict]:
    tiling, size, axes = plan.tiling, list(plan.schedule.workgroup_size), _axes(plan, strategy)
    for place, (axis, threads) in enumerate(zip("xyz", size, strict=True)):
        is_loose = negate(any_of(each == place for each in axes.values()))
        yield defect_if(
            "idle-axis", is_loose & (threads > 1) & in_memory, size=size, threads=threads, axis=axis
        )
        for loop, own in axes.items():
            yield rules.EXTRA_TRIPS.broken_if(
                (own == place) & (tiling.workers[loop] > threads),
                "loop {loop} has {count} thread tiles, but workgroup_size {size} has {threads} "
                "threads on {axis}: they take them in turns",
                loop=loop,
                count=tiling.workers[loop],
                size=size,
                threads=threads,
                axis=axis,
            )
    yield surplus_threads(plan, product(tiling.workers))


def vectorized_candidates(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    if not coverage.why_no_candidates(kernel) and not _suits_plain_loops(kernel):
        yield from _candidates(BaseVectorize, kernel, target, single=False)


def distributed_candidates(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    if not coverage.why_no_candidates(kernel) and _suits_plain_loops(kernel):
        # A large copy needs several elements a thread to stay within the grid.
        single = not in_iree(kernel).is_on_buffers
        yield from _candidates(BaseDistribute, kernel, target, single=single)


def _suits_plain_loops(kernel: Kernel) -> bool:
    """An op on buffers, or one that BaseVectorize would leave as loops over memory."""
    nest = kernel.root
    if coverage.slides_onto_data(kernel) or in_iree(kernel).is_on_buffers:
        return True
    return not (nest.reduction_loops or kernel.fused or coverage.is_vectorizable(nest))


def _candidates(
    kind: type[_ByThreads], kernel: Kernel, target: Target, *, single: bool
) -> Iterator[Schedule]:
    for each in blocks(kernel, target, single=single):
        yield Schedule(each.size, None, kind(each.workgroup, each.thread, each.reduction))

"""SubgroupReduce: a workgroup reduces one row, and its lanes merge their parts by shuffles."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import can_share_reduction
from kconfig.schedule import rules, structure
from kconfig.schedule.arrays import Ints, Sizes, any_of, ceil_div, maximum, minimum, negate, where
from kconfig.schedule.launch_rules import whole_subgroups
from kconfig.schedule.ownership import Ownership
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan, Schedule, Strategy
from kconfig.schedule.tiling import Tiling, stated_tiles
from kconfig.strategies.common.config import ConfigRecords, UncheckableError
from kconfig.strategies.common.options import combinations, keep, per_loop, powers_of_two
from kconfig.strategies.spirv import coverage
from kconfig.strategies.spirv.layout import block_ownership, block_tiling, check_loop_limit
from kconfig.strategies.spirv.levels import lowering_config, read_levels, translation_info
from kconfig.targets.target import ConfigFormat, Target

_LEVELS = "workgroup", "reduction"
_VECTOR_BITS = 128
_LONGEST_NATIVE_VECTOR = 4
"""SPIR-V's. IREE packs narrow elements into words, and so gets up to 128 bits of them."""
_WORD_BITS = 32
_SHUFFLED_BITS = 8, 16, _WORD_BITS


@dataclass(frozen=True)
class SubgroupReduce(Strategy):
    name, format = "SubgroupReduce", ConfigFormat.SPIRV

    workgroup: Sizes
    reduction: Sizes
    lanes: Ints
    """The threads on x. They are no part of the lists, but decide each thread's vector."""
    row_passes: tuple[Sizes, ...] = ()
    """The steps of each of `Kernel.row_passes`."""

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = kernel.root
        stated = stated_tiles(nest, self.workgroup, self.reduction)
        vector = ceil_div(maximum(self.reduction[-1], 1), maximum(self.lanes, 1))
        return block_tiling(nest, stated, per_loop(nest.rank, {nest.rank - 1: vector}, 0))

    def shared_bytes(self, plan: LaunchPlan) -> tuple[Ints, Ints]:
        """For each reduction, one partial result of each subgroup."""
        ops = (op for op in (plan.kernel.root, *plan.kernel.fused) if op.reduction_loops)
        subgroups = ceil_div(plan.threads, plan.subgroup_size)
        size = where(subgroups > 1, subgroups * sum(op.accumulator.bytes for op in ops), 0)
        return size, size

    def ownership(self, plan: LaunchPlan) -> tuple[Ownership, ...]:
        return block_ownership(plan)

    def with_workgroup_size(self, size: Sizes) -> Strategy:
        return replace(self, lanes=size[0])


def encode(schedule: Schedule, strategy: SubgroupReduce) -> ConfigRecords:
    return ConfigRecords(
        translation_info(schedule),
        lowering_config(strategy.workgroup, strategy.reduction),
        row_passes=tuple(lowering_config((), steps) for steps in strategy.row_passes),
    )


def decode(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    nest = kernel.root
    if why := coverage.why_unmodelled(kernel):
        raise UncheckableError(why)
    if not _reduces_rows(nest):
        raise UncheckableError("kconfig models SubgroupReduce only on an op's last loop")
    workgroup, reduction = read_levels(config.lowering, nest, _LEVELS, config.described_loops)
    passes = zip(config.row_passes, kernel.row_passes, strict=False)
    steps = (read_levels(c, kernel.fused[n], _LEVELS)[1] if c else () for c, n in passes)
    lanes = (structure.workgroup_size(config.launch) or (1,))[0]
    return SubgroupReduce(workgroup, reduction, lanes, tuple(steps))


def check(plan: LaunchPlan, strategy: SubgroupReduce) -> Iterator[Verdict]:
    nest, tiling, lanes = plan.kernel.root, plan.tiling, plan.subgroup_size
    size, step, threads = list(plan.schedule.workgroup_size), tiling.tile[-1], strategy.lanes
    yield rules.TILE_DISTRIBUTION.broken_if(
        not plan.target.subgroup_operations,
        "SubgroupReduce shuffles values between lanes, which the device cannot do",
    )
    yield rules.SHARED_REDUCTION.broken_if(
        not can_share_reduction(nest) or len(nest.outputs) > 1,
        "threads share a reduction that is no single sum, product, minimum or maximum: their "
        "partial results cannot be merged",
    )
    yield defect_if(
        "transposed-row-store", coverage.stores_across_rows(plan.kernel) & (step > threads)
    )
    yield whole_subgroups(plan)
    count = ceil_div(threads, lanes)
    yield defect_if("too-many-subgroups", count > lanes, size=size, count=count, lanes=lanes)
    has_rows = any_of(tiling.tile[d] > 1 for d in nest.parallel_loops) | (plan.threads != threads)
    yield defect_if("several-rows", has_rows, tile=list(tiling.tile), size=size)
    yield defect_if("uneven-row-step", step % threads != 0, step=step, threads=threads)
    yield defect_if(
        "overlong-row-step", strategy.reduction[-1] > step, stated=strategy.reduction[-1], row=step
    )
    vector, longest = step // threads, _longest_vector(nest)
    is_packed = (vector <= longest) & (vector % _LONGEST_NATIVE_VECTOR == 0)
    yield defect_if(
        "overlong-vector",
        (step % threads == 0) & (vector > _LONGEST_NATIVE_VECTOR) & negate(is_packed),
        step=step,
        threads=threads,
        vector=vector,
        element=nest.accumulator.name,
        longest=longest,
    )
    is_packed_data = nest.accumulator.bits < _WORD_BITS and coverage.updates_data(plan.kernel)
    yield defect_if(
        "packed-accumulator",
        is_packed_data & (vector > 1) & (tiling.trips(nest.rank - 1) > 1),
        element=nest.accumulator.name,
    )
    differs = any_of(not own or own[-1] != strategy.reduction[-1] for own in strategy.row_passes)
    yield defect_if("row-pass-step", differs, step=step)
    yield from check_loop_limit(plan, [1 + len(strategy.row_passes), tiling.trips(nest.rank - 1)])


def candidates(kernel: Kernel, target: Target) -> Iterator[Schedule]:
    nest, lanes = kernel.root, target.subgroup_size
    passes = [kernel.fused[position] for position in kernel.row_passes]
    if (
        coverage.why_no_candidates(kernel)
        or not (target.subgroup_operations and _reduces_rows(nest) and (row := nest.extents[-1]))
        or not all(map(coverage.is_vectorizable, (nest, *kernel.fused)))
        or any(op.extents != nest.extents for op in passes)
        or any(op.accumulator.bits not in _SHUFFLED_BITS for op in (nest, *passes))
    ):
        return
    most = int(minimum(lanes * lanes, target.max_threads))
    longest = min(_LONGEST_NATIVE_VECTOR, *map(_longest_vector, (nest, *passes)))
    threads, vector = combinations(range(lanes, most + 1, lanes), powers_of_two(longest))
    threads, vector = keep(row % (threads * vector) == 0, threads, vector)
    steps = per_loop(nest.rank, {nest.rank - 1: threads * vector}, 0)
    rows = per_loop(nest.rank, {nest.rank - 1: 0}, 1)
    strategy = SubgroupReduce(rows, steps, threads, (steps,) * len(passes))
    # A device with several subgroup sizes must be told which the shuffles are for.
    yield Schedule((threads, 1, 1), lanes if len(target.subgroup_sizes) > 1 else None, strategy)


def _reduces_rows(nest: LoopNest) -> bool:
    return nest.reduction_loops == (nest.rank - 1,)


def _longest_vector(nest: LoopNest) -> int:
    return max(_VECTOR_BITS // nest.accumulator.bits, _LONGEST_NATIVE_VECTOR)

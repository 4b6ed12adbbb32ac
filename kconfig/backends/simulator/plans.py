"""How each op of a kernel is laid over workgroups and threads, whatever the strategy."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np

from kconfig.backends.job import Job
from kconfig.backends.simulator import ownership
from kconfig.backends.simulator.ownership import Ownership
from kconfig.backends.simulator.points import Space
from kconfig.kernel.accumulation import accumulations
from kconfig.kernel.computation import CannotRunError, Op
from kconfig.kernel.implicit_gemm import gemm_loops
from kconfig.kernel.nest import Form, LoopNest
from kconfig.schedule.arrays import Array, Sizes
from kconfig.schedule.layout import thread_ids
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.portable import Portable
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse
from kconfig.schedule.strategies.vector_distribute import Stage, VectorDistribute

_MOST_THREADS = 2**16
"""64 times what any device allows."""
_MOST_TILE = 2**26
"""Along one loop. The places of so many registers take half a GiB."""
_PLAIN_TILE = 2**16
"""Elements at a time for an op without a layout: enough to hide the cost of calling numpy."""


@dataclass(frozen=True)
class Plan:
    space: Space
    stages: tuple[Ownership, ...]
    """Attention has one for each of its products, any other op one."""


def plans_of(job: Job, case: Case) -> list[Plan]:
    """One for each op. A fused op without a config of its own runs wherever its inputs are."""
    computation, strategy = job.computation, case.schedule.strategy
    sizes = [*case.tiling.tile, *case.tiling.workers, *case.tiling.vector]
    if case.threads > _MOST_THREADS or max(map(int, sizes), default=1) > _MOST_TILE:
        raise CannotRunError("its workgroup or its tile is too large to simulate")
    x, y, z = map(int, case.schedule.workgroup_size)
    ids = thread_ids((x, y, z)).reshape(-1)
    plans = [_plain_plan(job, op.nest) for op in computation.ops]
    plans[computation.root_position] = _root_plan(job, case, ids)
    if isinstance(strategy, VectorDistribute):
        passes = zip(computation.row_passes, strategy.row_pass_stages(case.kernel), strict=True)
        for place, (_, stage) in passes:
            if stage:
                op = computation.ops[place]
                space = replace(plans[place].space, tile=_numbers(stage.bounds))
                plans[place] = Plan(space, (_distributed(op, stage, ids, case),))
    return [Plan(p.space, tuple(_trimmed(each, p.space) for each in p.stages)) for p in plans]


def _numbers(sizes: Sizes) -> tuple[int, ...]:
    return tuple(map(int, sizes))


def _plain_plan(job: Job, nest: LoopNest) -> Plan:
    extents = job.extents(nest)
    tile = [1] * nest.rank
    for loop in reversed(range(nest.rank)):
        tile[loop] = max(min(extents[loop], _PLAIN_TILE // prod(tile)), 1)
    space = Space(tuple((d,) for d in range(nest.rank)), extents, tuple(tile), nest.reduction_loops)
    return Plan(space, (ownership.of_one_thread(tile),) * 2)


def _root_plan(job: Job, case: Case, ids: Array) -> Plan:
    root, strategy, tiling = job.computation.root, case.schedule.strategy, case.tiling
    groups = job.computation.scheduled_loops or tuple((d,) for d in range(root.nest.rank))
    if tiling.image:
        merged = gemm_loops(case.kernel.root)
        groups = tuple(tuple(own for loop in group for own in groups[loop]) for group in merged)
    tile = [own or whole for own, whole in zip(tiling.stated, tiling.tile, strict=True)]
    space = Space(
        groups, job.extents(root.nest), _numbers(tuple(tile)), tiling.nest.reduction_loops
    )
    if isinstance(strategy, VectorDistribute):
        stages = strategy.stages(case.kernel.root)
        return Plan(space, tuple(_distributed(root, stage, ids, case) for stage in stages))
    if isinstance(strategy, Portable):
        owners = ownership.of_portable(strategy, ids)
        if root.nest.form is Form.ATTENTION:  # A score must be complete in one thread.
            return Plan(space, (replace(owners, merges=False), owners))
        return Plan(space, (owners,))
    if isinstance(strategy, TileAndFuse):
        lanes = strategy.intrinsic.subgroup_size if strategy.intrinsic else 1
        return Plan(space, (ownership.of_pieces(tiling, len(ids) // lanes),) * 2)
    raise CannotRunError("kconfig knows the launch of its config, but not the layouts")


def _distributed(op: Op, stage: Stage, ids: Array, case: Case) -> Ownership:
    shared = any(stage.subgroups[d] * stage.lanes[d] > 1 for d in stage.summed_loops)
    if shared and op.nest.form is Form.STRUCTURED and accumulations(op) is None:
        raise CannotRunError("kconfig has no model of how IREE merges this reduction's results")
    return ownership.of_stage(stage, ids, case.subgroup_size)


def _trimmed(owners: Ownership, space: Space) -> Ownership:
    """Without the registers that lie past the end of their loop in every worker."""
    needed = [
        (places < extent).any(axis=0)
        for places, extent in zip(owners.places, space.extents, strict=True)
    ]

    def trim(each: Ownership) -> Ownership:
        pairs = zip(each.places, needed, strict=True)
        return replace(each, places=tuple(np.compress(keep, places, 1) for places, keep in pairs))

    return replace(trim(owners), operands={p: trim(each) for p, each in owners.operands.items()})

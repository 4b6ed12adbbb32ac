"""Launches a job by its schedule, whole or in the chunks that its op asks for."""

from dataclasses import dataclass, replace
from math import prod

from kconfig.backends.job import Backend, Execution, Job
from kconfig.backends.reference.work import refuse_if_slow
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.split import Box, split_nest
from kconfig.targets.target import ConfigFormat


@dataclass(frozen=True)
class Scheduled:
    backend: Backend
    plan: LaunchPlan

    def execute(self, job: Job) -> Execution:
        refuse_if_slow(job)  # The reference could not check it.
        requests, chunks = self.plan.kernel.requests, []
        if requests.chunks:
            chunks = chunks_of(job, self.plan, requests.chunks, requests.split_in_2d)
        done = self.backend.execute(job, self.plan, chunks)
        name = self.backend.name
        is_portable = self.plan.schedule.strategy.format is ConfigFormat.PORTABLE
        if not is_portable:
            name += ", which checks only kconfig's model of the config and not IREE's code"
        return replace(done, backend=name, chunks=len(chunks), sums_in_f32=is_portable)


def chunks_of(job: Job, plan: LaunchPlan, count: int, in_2d: bool = False) -> list[Box]:
    """At most `count` chunks of the parallel loops, dynamic ones too. Raises `SplitError`."""
    computation, kernel = job.computation, plan.kernel
    own = job.extents(computation.root.nest)
    groups = computation.scheduled_loops or [(loop,) for loop in range(len(own))]
    nest = replace(kernel.root, extents=tuple(prod(own[d] for d in group) for group in groups))
    constraint = kernel.requests.split_constraint
    return split_nest(nest, plan.parallel_tiles, count, constraint=constraint, in_2d=in_2d)

"""The configs to try on one executable, each chosen with the last failure in mind."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from math import prod

from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.other_configs import other_configs
from kconfig.decide.configure import Configure
from kconfig.decide.state import Action, Status
from kconfig.decide.winners import Winners, planned_size
from kconfig.ir.diagnostics import IreeStage, Level
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.source import Source
from kconfig.ir.stored_config import stored_text
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.search.choose import shortlist
from kconfig.search.tuning.keys import kernel_key, text_key
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed, process

_LOOKED_AT = 200
"""Most of the best candidates differ only in how they deal out the same tile."""
_LIGHTER = 0.8
"""The register estimate is off by some 20%, so a smaller saving may be none."""
_PICK = Configure(overwrite=True)
_XDSL = threading.Lock()
"""Dispatches are built side by side, and xDSL is not made for threads."""


@lru_cache(maxsize=256)  # The ranges of a dispatch ask for much the same.
def processed(
    text: str, action: Action, target: Target | None, workload: tuple[int, ...]
) -> Processed:
    with _XDSL:
        return process(Source("dispatch", text), [action], target, workload=workload)


def verified(text: str, target: Target | None, workload: Sequence[int] = ()) -> Processed:
    return processed(text, VerifyKernelConfig(), target, tuple(workload))


def plans_of(result: Processed) -> list[LaunchPlan]:
    return [each.plan for each in result.outcomes if each.plan]


@dataclass(frozen=True)
class Candidate:
    stage: IreeStage
    text: str
    """The executable at that stage, with the config."""
    plans: Sequence[LaunchPlan] = ()
    """Empty for an op that kconfig has no model of."""
    is_recorded: bool = False
    """Whether it is a tuning record's winner."""

    @property
    def config(self) -> str:
        """As a tuning record has it."""
        return "; ".join(stored_text(plan.schedule) for plan in self.plans) or "kconfig's own"


@dataclass(frozen=True)
class Candidates:
    text: str
    stage: IreeStage
    target: Target | None
    """With None, the executable's own counts."""
    workload: tuple[int, ...] = ()
    """The dynamic sizes to plan for."""

    def at(self, workload: Sequence[int]) -> "Candidates":
        return self if tuple(workload) == self.workload else replace(self, workload=tuple(workload))

    def plans_of(self, candidate: Candidate) -> Sequence[LaunchPlan]:
        """At these sizes, whichever it was planned for."""
        if not self.workload:
            return candidate.plans
        return plans_of(verified(candidate.text, self.target, self.workload))

    @cached_property
    def picked(self) -> Processed:
        return processed(self.text, _PICK, self.target, self.workload)

    @cached_property
    def pick(self) -> Candidate | None:
        return self._candidate(self.picked)

    @property
    def kernels(self) -> list[LiftedKernel]:
        return [each.lifted for each in self.picked.outcomes if each.lifted]

    @property
    def why_none(self) -> str:
        said, outcomes = self.picked.diagnostics, self.picked.outcomes
        errors = (each.message for each in said if each.level is Level.ERROR)
        reasons = (each.reason for each in outcomes if each.reason)
        # An op that keeps IREE's config at the later stage has only a remark.
        remarks = (each.message for each in said if each.level is Level.REMARK)
        return next(chain(errors, reasons, remarks), "it has no op that kconfig has a model of")

    def record_key(self, executable: Executable) -> tuple[str, int | None]:
        """A record's `kernel` and `size`. Without a model of it, its text tells it from others."""
        kernels = [each.kernel for each in self.kernels if not each.obstacle]
        if len(kernels) == 1:
            return kernel_key(kernels[0]), planned_size(kernels[0])
        return text_key(executable.anonymous(executable.text)), prod(
            self.workload
        ) if self.workload else None

    def winners(self, record: Winners) -> Winners:
        configured = (each for each in self.picked.outcomes if each.status is Status.CONFIGURED)
        kernels = (each.lifted for each in configured if each.lifted)
        with _XDSL:
            return Winners(
                {(k.kernel, k.target): won for k in kernels for won in record.look_up(k)}
            )

    def written(self, winners: Winners) -> Candidate | None:
        configure = Configure(overwrite=True, winners=winners)
        return self._candidate(processed(self.text, configure, self.target, self.workload))

    def after(self, tried: Sequence[Candidate], *, lighter: bool) -> Candidate | None:
        """With `lighter`, it needs clearly fewer registers than the last, if any candidate does."""
        if not self.pick:
            texts = other_configs(self.text, self.picked.target)[len(tried) :]
            return Candidate(self.stage, texts[0]) if texts else None
        plans = [plan for each in tried for plan in each.plans]
        if any(plan not in plans for plan in self.pick.plans):
            return self.pick
        following = Winners()
        for plan in tried[-1].plans:
            fresh = list(unlike(plan, plans))
            light = (each for each in fresh if each.registers <= _LIGHTER * plan.registers)
            if fresh:
                best = next(light, fresh[0]) if lighter else fresh[0]
                following.known[plan.kernel, plan.target] = best.schedule
        return self.written(following) if following.known else None

    def varied(self, tried: Sequence[Candidate]) -> Iterator[Candidate]:
        """For tuning: in turns the next best, and the best of a kind that has not come up yet."""
        if not self.pick or len(self.pick.plans) != 1:
            return
        (pick,), done = self.pick.plans, [plan for each in tried for plan in each.plans]
        left, kinds = list(unlike(pick, done)), set(map(_kind, done))
        for turn in range(len(left)):
            others = (each for each in left if turn % 2 and _kind(each) not in kinds)
            left.remove(plan := next(others, left[0]))
            kinds.add(_kind(plan))
            if candidate := self.written(Winners({(plan.kernel, plan.target): plan.schedule})):
                yield candidate

    def _candidate(self, result: Processed) -> Candidate | None:
        plans = [o.plan for o in result.outcomes if o.plan and o.status is Status.CONFIGURED]
        return Candidate(self.stage, result.text, plans) if plans and not result.failed else None


def unlike(plan: LaunchPlan, tried: Sequence[LaunchPlan]) -> Iterator[LaunchPlan]:
    """The best for the plan's kernel, each with another tile or thread count than all before."""
    kernel, target = plan.kernel, plan.target
    seen = {_outline(each) for each in tried if each.kernel == kernel}
    schedules: list[Schedule] = shortlist(kernel, target, _LOOKED_AT)
    for each in (LaunchPlan(kernel, target, schedule) for schedule in schedules):
        if _outline(each) not in seen:
            seen.add(_outline(each))
            yield each


def _kind(plan: LaunchPlan) -> object:
    return plan.schedule.strategy.name, plan.tiling.intrinsic, plan.threads


def _outline(plan: LaunchPlan) -> object:
    return plan.schedule.strategy.name, plan.tiling.tile, plan.threads

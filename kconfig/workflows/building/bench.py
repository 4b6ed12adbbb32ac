"""Compiles one config of a dispatch, reads its figures and faults, and executes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod

from kconfig.backends.iree import bank_conflicts, read_back
from kconfig.backends.iree.effort import Effort
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.toolchain import Compiled, Toolchain
from kconfig.backends.verdict import Result, Verdict
from kconfig.decide.winners import Winners
from kconfig.ir.diagnostics import IreeStage
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.schedule.rules import UNSAFE_DEFAULT
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import estimate_of
from kconfig.targets.target import Target
from kconfig.workflows.building import faults, reasons
from kconfig.workflows.building.candidates import Candidate, plans_of, verified
from kconfig.workflows.building.choice import Cause, Origin, Reason, Trial
from kconfig.workflows.building.executing import Workers, execute
from kconfig.workflows.building.figures import Figures, figures_of
from kconfig.workflows.building.ranges import Range
from kconfig.workflows.building.results import (
    Rival,
)
from kconfig.workflows.configure import Processed


@dataclass(frozen=True)
class Setting:
    """What the dispatches of one build share."""

    toolchain: Toolchain
    requested: Target | None
    """The target to configure for. With None, the executables' own counts."""
    record: Winners
    seconds: float
    effort: Effort | None
    """None executes nothing."""
    picks: bool = True
    """Whether a dispatch without a config may get ours."""
    keeps_faults: bool = False
    """Whether the user's config, or without `picks` IREE's, is kept if it compiles at all."""
    rivals: int = 0
    """How many of our configs to build for tuning, at each of the user's sizes."""
    workers: Workers = field(default_factory=Workers)


@dataclass
class Build:
    trial: Trial
    compiled: Compiled
    candidate: Candidate | None = None
    verdict: Verdict | None = None

    def figures_with(self, times: Mapping[str, float]) -> Figures:
        """`times` go by config, and the empty one is IREE's."""
        return replace(self.trial.figures, measured_seconds=times.get(self.rival.config))

    @property
    def rival(self) -> Rival:
        config = self.candidate.config if self.candidate else ""
        return Rival(config, self.compiled, self.trial.figures.estimated_seconds)


class Bench:
    def __init__(self, executable: Executable, setting: Setting) -> None:
        self._executable, self._setting = executable, setting
        self._toolchain, self._target = setting.toolchain, setting.toolchain.target
        self.default_is_unsafe = False
        self.is_settled = True
        """False once the machine may have had a say, as in a time-out."""

    def default(self, own: Range, launches: Sequence[Launch], patience: int = 1) -> Build:
        compiled = self.translate(self._executable.text, IreeStage.SOURCES, patience)
        build = self.judged(
            Origin.DEFAULT,
            compiled,
            own.shown,
            launches,
            patience,
            own.candidates.at(own.shown).kernels,
        )
        if self.default_is_unsafe and not build.trial.fault:
            unsafe = Reason(Cause.KNOWN_WRONG, detail=UNSAFE_DEFAULT.name)
            build.trial = replace(build.trial, fault=unsafe)
        return build

    def ours(self, candidate: Candidate, own: Range, launches: Sequence[Launch]) -> Build:
        compiled = self.translate(candidate.text, candidate.stage)
        shown = own.candidates.at(own.shown)
        origin = Origin.RECORD if candidate.is_recorded else Origin.SEARCH
        plans = shown.plans_of(candidate)
        build = self.judged(origin, compiled, own.shown, launches, 1, shown.kernels, plans)
        build.candidate = candidate
        written = candidate.text + self._executable.resources
        if compiled.configured and not read_back.keeps_config(
            written, compiled.configured, is_ours=True
        ):
            build.trial = replace(build.trial, fault=Reason(Cause.DROPPED))
        return build if build.trial.fault else self._padded(build, plans, launches)

    def _padded(
        self, build: Build, plans: Sequence[LaunchPlan], launches: Sequence[Launch]
    ) -> Build:
        executable, target, seconds = self._executable, self._target, self._setting.seconds
        padded = bank_conflicts.padded(executable, build.compiled, self._toolchain, seconds)
        if not padded or faults.code_fault(executable, padded, launches, target):
            return build
        trial = replace(build.trial, figures=figures_of(padded, list(plans), target))
        return replace(build, trial=trial, compiled=padded)

    def judged(
        self,
        origin: Origin,
        compiled: Compiled,
        workload: Sequence[int],
        launches: Sequence[Launch],
        patience: int = 1,
        formed: Sequence[LiftedKernel] = (),
        plans: Sequence[LaunchPlan] = (),
    ) -> Build:
        """Without `plans`, they are read from what IREE has made."""
        made = self.verified(compiled.configured, workload)
        plans = plans or plans_of(made)
        modelled = [plan for plan in plans if plan.schedule.strategy.is_modelled]
        if workload and _work(formed) != _work(plans):
            modelled = []  # Where IREE has made or regrouped dynamic loops, their sizes are lost.
        failure = faults.compile_fault(compiled, self._setting.seconds * patience)
        figures = figures_of(compiled, [] if failure else modelled, self._target)
        trial = Trial(
            origin,
            replace(figures, failure=reasons.predicate(failure) if failure else None),
            faults.rule_fault(made)
            or failure
            or faults.code_fault(self._executable, compiled, launches, self._target),
            has_intrinsic=any(plan.tiling.intrinsic for plan in modelled),
            is_calibrated=bool(modelled) and all(estimate_of(p).is_calibrated for p in modelled),
        )
        return Build(trial, compiled)

    def execute(self, build: Build, launches: Sequence[Launch]) -> bool:
        """False if it is wrong."""
        if not (effort := self._setting.effort):
            return True
        build.verdict = verdict = execute(
            self._executable,
            build.compiled.translated,
            launches,
            self._toolchain,
            self._setting.workers,
            effort,
        )
        self.is_settled &= verdict.result is not Result.NOT_EXECUTED
        if verdict.result is Result.WRONG:
            build.trial = replace(build.trial, fault=Reason(Cause.WRONG, detail=verdict.summary))
        return verdict.result is not Result.WRONG

    def translate(self, text: str, stage: IreeStage, patience: int = 1) -> Compiled:
        seconds = self._setting.seconds * patience
        compiled = self._toolchain.translate(self._executable, text, stage, seconds)
        self.is_settled &= compiled.is_settled
        return compiled

    def verified(self, text: str, workload: Sequence[int] = ()) -> Processed:
        return verified(text, self._setting.requested, workload)


def _work(kernels: Sequence[LaunchPlan | LiftedKernel]) -> set[int]:
    return {prod(each.kernel.root.planned_extents) for each in kernels}

"""Builds one dispatch: compiles and executes whatever the choice asks for, for each of its ranges."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from math import prod

from kconfig.backends.iree import bank_conflicts, read_back, row_ranges, vulkan_guards
from kconfig.backends.iree.effort import Effort
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.plain_form import plain_form
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.split_reductions import is_unsafe_part
from kconfig.backends.iree.toolchain import Compiled, Toolchain
from kconfig.backends.verdict import Result, Verdict
from kconfig.decide.winners import RecordedWinners, Winners
from kconfig.ir.diagnostics import Diagnostic, IreeStage, Level
from kconfig.ir.iree.policy import unsafe_default
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.stated import has_schedule
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.roles import Kind
from kconfig.schedule.rules import UNSAFE_DEFAULT
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import estimate_of
from kconfig.targets.target import Target
from kconfig.workflows.building import choice, faults, reasons, serial
from kconfig.workflows.building.candidates import Candidate, Candidates, plans_of, verified
from kconfig.workflows.building.choice import Cause, Origin, Reason, Terms, Trial
from kconfig.workflows.building.executing import Workers, execute, own_code
from kconfig.workflows.building.figures import Figures, figures_of, unused_matrix_units
from kconfig.workflows.building.ranges import Range, ranges, row_ordinals, rows_of
from kconfig.workflows.building.results import (
    BuildError,
    BuiltExecutable,
    Chosen,
    Dispatch,
    Rival,
    Served,
    UnsoundError,
)
from kconfig.workflows.configure import Processed

_PATIENCE = 20
"""The time limit is this many times as long for a config that has no alternative."""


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


@dataclass(frozen=True)
class Launches:
    """Of one executable."""

    places: int
    served: Sequence[Launch]
    """At the user's sizes."""
    made_up: Sequence[Launch]
    """At an unaligned size, and at the least."""

    @property
    def all(self) -> list[Launch]:
        return list({each.workload: each for each in (*self.served, *self.made_up)}.values())


@dataclass
class _Build:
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


class DispatchBuild:
    def __init__(self, executable: Executable, launches: Launches, setting: Setting) -> None:
        self._executable, self._launches, self._setting = executable, launches, setting
        self._toolchain, self._target = setting.toolchain, setting.toolchain.target
        self._served = [each.workload for each in launches.served]
        self._is_settled = True
        """False once the machine may have had a say, as in a time-out."""

    def run(self) -> BuiltExecutable:
        """Raises `BuildError` where no build is right."""
        executable, setting, cache = self._executable, self._setting, self._toolchain.cache
        if isinstance(setting.record, RecordedWinners):  # It notes which entries were used.
            return self._decided()
        terms = self._target, setting.requested, setting.effort, setting.picks, setting.keeps_faults
        asked = repr((*terms, setting.rivals, self._launches))
        key = self._toolchain.key(
            "choice", own_code(), executable.text, executable.resources, asked
        )
        if built := cache.get(key, BuiltExecutable):
            return replace(built, executable=executable)
        built = self._decided()
        if self._is_settled:
            cache.put(key, built)
        return built

    def _decided(self) -> BuiltExecutable:
        text, setting = self._executable.text, self._setting
        if self._has_own_config:
            return self._kept(text, "the config is written in the model")
        default = self._translate(text, IreeStage.SOURCES)
        if is_set_by_spec(self._executable, self._toolchain, setting.seconds):
            return self._kept(default.configured, "the tuning spec sets it")
        if not setting.picks:
            return self._kept(default.configured, "", Origin.DEFAULT)
        early = Candidates(text, IreeStage.SOURCES, setting.requested)
        self._is_pinned = any("kconfig.pin" in each.root.attributes for each in early.kernels)
        self._is_unsafe = any(unsafe_default(k) or is_unsafe_part(k, text) for k in early.kernels)
        candidates = self._where_config_lasts(early, default)
        if self._target.is_spirv and not candidates.pick and not self._is_pinned:
            with suppress(CannotRunError):
                folded = replace(early, text=plain_form(text))
                if folded.pick:
                    candidates = early = folded
        if self._is_pinned:
            self._refuse_errors(candidates.picked)
        can_join = row_ranges.has_one_kernel(default.configured or text)
        self._ordinals = ordinals = row_ordinals(early.kernels) if can_join else ()
        count = max((len(each.workload) for each in self._launches.all), default=0)
        # Measured times may tell apart what estimates cannot.
        is_tuned = bool(setting.rivals) or any(map(setting.record.has, candidates.kernels))
        planned = ranges(candidates, self._served, ordinals, count, merges=not is_tuned)
        return self._joined(planned, [self._choose(each, len(planned) > 1) for each in planned])

    @property
    def _has_own_config(self) -> bool:
        text = self._executable.text
        if "translation_info" not in text:  # IREE overwrites a lone `lowering_config`.
            return False
        kernels = [each.lifted for each in self._verified(text).outcomes if each.lifted]
        return not kernels or any(k.group.is_configured and not has_schedule(k) for k in kernels)

    def _kept(self, text: str, reason: str, origin: Origin = Origin.OWN) -> BuiltExecutable:
        executable, keeps_faults = self._executable, self._setting.keeps_faults
        workload = self._served[0] if self._served else ()
        if not keeps_faults:
            self._refuse_errors(self._verified(text))
        # Configuring it again would run a listed pipeline, which then runs twice.
        stage = IreeStage.CONFIGURATIONS if "pass_pipeline<" in text else IreeStage.SOURCES
        compiled = self._translate(executable.text, stage, _PATIENCE)
        # IREE may have dropped the config, or applied it to other loops.
        formed = [each.lifted for each in self._verified(text, workload).outcomes if each.lifted]
        build = self._judged(origin, compiled, workload, self._launches.all, _PATIENCE, formed)
        if compiled.translated and (keeps_faults or not build.trial.fault):
            self._execute(build, self._launches.all)
        if build.trial.fault and not (keeps_faults and compiled.translated):
            raise BuildError(self._failure(list(reasons.history(build.trial, [], Terms(), None))))
        is_own = origin is Origin.OWN
        is_kept = is_own and read_back.keeps_config(
            text + executable.resources, compiled.configured, is_ours=False
        )
        dispatch = Dispatch(
            executable.name,
            self._launches.places,
            Chosen.KEPT if is_kept else Chosen.IREE,
            "IREE drops or changes the one in the model" if is_own and not is_kept else reason,
            build.trial.figures if is_kept else None,
            None if is_kept else build.trial.figures,
            build.verdict,
            workload,
            is_dropped=is_own and not is_kept,
        )
        key = Candidates(
            executable.text, IreeStage.SOURCES, self._setting.requested, workload
        ).record_key(executable)
        return self._joined([], [Served(dispatch, compiled, text, key, [build.rival])])

    def _where_config_lasts(self, early: Candidates, default: Compiled) -> Candidates:
        picked, later = early.picked, default.configured
        # Later, attention carries a state of IREE's own, which kconfig cannot check.
        if not later or any(each.kind == Kind.ATTENTION for each in picked.outcomes):
            return early
        is_advised = any(each.stage is IreeStage.CONFIGURATIONS for each in picked.diagnostics)
        # A copy has no op until IREE gives it a config.
        if is_advised or (not picked.outcomes and faults.rule_fault(self._verified(later))):
            return Candidates(later, IreeStage.CONFIGURATIONS, early.target)
        return early

    def _choose(self, own: Range, is_one_of_several: bool) -> Served:
        candidates, launches = own.candidates, self._launches_in(own)
        default = self._default(own, launches)
        record = self._setting.record
        is_far = is_one_of_several and any(map(record.is_far, candidates.kernels))
        winners = Winners() if is_far else candidates.winners(record)
        default_has_won = bool(winners.known) and not any(winners.known.values())
        terms = Terms(is_pinned=self._is_pinned, default_has_won=default_has_won)
        ours: list[_Build] = []
        while True:
            match choice.next_step(default.trial, [each.trial for each in ours], terms):
                case choice.Try(lighter):
                    tried = [each.candidate for each in ours if each.candidate]
                    if (
                        not tried
                        and any(winners.known.values())
                        and (won := candidates.written(winners))
                    ):
                        ours.append(self._ours(replace(won, is_recorded=True), own, launches))
                    elif candidate := candidates.after(tried, lighter=lighter):
                        ours.append(self._ours(candidate, own, launches))
                    else:
                        terms = replace(terms, has_more=False)
                case choice.Wait():
                    default = self._default(own, launches, _PATIENCE)
                    terms = replace(terms, was_patient=True)
                case choice.Keep(place) as kept:
                    build = default if place is None else ours[place]
                    if self._execute(build, launches):
                        served = self._served_by(build, kept, default, ours, terms, own)
                        others = self._rivals(default, ours, own, launches)
                        rivals = {each.config: each for each in (build.rival, *others)}
                        return replace(served, rivals=list(rivals.values()))
                case choice.GiveUp():
                    said = self._history(default, ours, terms, None, candidates)
                    kind = [] if self._is_pinned else [self._executable]
                    raise UnsoundError(kind, self._failure(said))

    def _rivals(
        self, default: _Build, ours: Sequence[_Build], own: Range, launches: Sequence[Launch]
    ) -> Iterator[Rival]:
        if not self._setting.rivals:
            return
        tried = [each.candidate for each in ours if each.candidate]
        further = islice(own.candidates.varied(tried), max(self._setting.rivals - len(ours), 0))
        builds = [*ours, *(self._ours(each, own, launches) for each in further)]
        if not self._is_pinned:
            builds.insert(0, default)
        yield from (each.rival for each in builds if not each.trial.fault)

    def _launches_in(self, own: Range) -> list[Launch]:
        """A kernel is right at any size, so it also runs at the unaligned one if that is not its."""
        launches = self._launches
        inside = (
            each
            for each in launches.all
            if own.least <= (rows := rows_of(each.workload, self._ordinals)) <= (own.most or rows)
        )
        return list({each.workload: each for each in (*inside, *launches.made_up[:1])}.values())

    def _default(self, own: Range, launches: Sequence[Launch], patience: int = 1) -> _Build:
        compiled = self._translate(self._executable.text, IreeStage.SOURCES, patience)
        build = self._judged(
            Origin.DEFAULT,
            compiled,
            own.shown,
            launches,
            patience,
            own.candidates.at(own.shown).kernels,
        )
        if self._is_unsafe and not build.trial.fault:
            unsafe = Reason(Cause.KNOWN_WRONG, detail=UNSAFE_DEFAULT.name)
            build.trial = replace(build.trial, fault=unsafe)
        return build

    def _ours(self, candidate: Candidate, own: Range, launches: Sequence[Launch]) -> _Build:
        compiled = self._translate(candidate.text, candidate.stage)
        shown = own.candidates.at(own.shown)
        origin = Origin.RECORD if candidate.is_recorded else Origin.SEARCH
        plans = shown.plans_of(candidate)
        build = self._judged(origin, compiled, own.shown, launches, 1, shown.kernels, plans)
        build.candidate = candidate
        written = candidate.text + self._executable.resources
        if compiled.configured and not read_back.keeps_config(
            written, compiled.configured, is_ours=True
        ):
            build.trial = replace(build.trial, fault=Reason(Cause.DROPPED))
        return build if build.trial.fault else self._padded(build, plans, launches)

    def _padded(
        self, build: _Build, plans: Sequence[LaunchPlan], launches: Sequence[Launch]
    ) -> _Build:
        executable, target, seconds = self._executable, self._target, self._setting.seconds
        padded = bank_conflicts.padded(executable, build.compiled, self._toolchain, seconds)
        if not padded or faults.code_fault(executable, padded, launches, target):
            return build
        trial = replace(build.trial, figures=figures_of(padded, list(plans), target))
        return replace(build, trial=trial, compiled=padded)

    def _judged(
        self,
        origin: Origin,
        compiled: Compiled,
        workload: Sequence[int],
        launches: Sequence[Launch],
        patience: int = 1,
        formed: Sequence[LiftedKernel] = (),
        plans: Sequence[LaunchPlan] = (),
    ) -> _Build:
        """Without `plans`, they are read from what IREE has made."""
        made = self._verified(compiled.configured, workload)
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
        return _Build(trial, compiled)

    def _execute(self, build: _Build, launches: Sequence[Launch]) -> bool:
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
        self._is_settled &= verdict.result is not Result.NOT_EXECUTED
        if verdict.result is Result.WRONG:
            build.trial = replace(build.trial, fault=Reason(Cause.WRONG, detail=verdict.summary))
        return verdict.result is not Result.WRONG

    def _served_by(
        self,
        build: _Build,
        kept: choice.Keep,
        default: _Build,
        ours: Sequence[_Build],
        terms: Terms,
        own: Range,
    ) -> Served:
        candidates = own.candidates.at(own.shown)
        shown = next(iter(ours), None) if build is default else build
        kernel, size = candidates.record_key(self._executable)
        times = self._setting.record.seconds(kernel, self._target, size)
        dispatch = Dispatch(
            self._executable.name,
            self._launches.places,
            Chosen.IREE if build is default else Chosen.KCONFIG,
            "; ".join(self._history(default, ours, terms, kept, candidates)),
            shown.figures_with(times) if shown else None,
            default.figures_with(times),
            build.verdict,
            candidates.workload,
            warnings=unused_matrix_units(build.trial.figures, candidates.kernels),
        )
        written = build.candidate.text if build.candidate else build.compiled.configured
        return Served(dispatch, build.compiled, written, (kernel, size))

    def _history(
        self,
        default: _Build,
        ours: Sequence[_Build],
        terms: Terms,
        kept: choice.Keep | None,
        candidates: Candidates,
    ) -> list[str]:
        said = list(reasons.history(default.trial, [each.trial for each in ours], terms, kept))
        has_none = not ours and not terms.default_has_won
        return [f"we have no config: {candidates.why_none}", *said] if has_none else said

    def _joined(self, planned: Sequence[Range], kernels: list[Served]) -> BuiltExecutable:
        """Neighbouring ranges that have come to the same kernel are one."""
        kernels = [
            serial.noted(
                each, self._executable, self._launches.all, self._setting.requested, self._target
            )
            for each in kernels
        ]
        executable, limits, distinct = self._executable, [], kernels[:1]
        for own, kernel in zip(planned[1:], kernels[1:], strict=True):
            is_same = kernel.compiled.translated == distinct[-1].compiled.translated
            if is_same and not self._setting.rivals:
                distinct[-1] = kernel
            else:
                limits.append(own.least - 1)
                distinct.append(kernel)
        configured = [each.compiled.configured for each in distinct]
        translated = [self._guarded(each.compiled.translated) for each in distinct]
        if not limits:
            return BuiltExecutable(executable, configured[0], translated[0], distinct)
        first = rows_of(
            self._served[0] if self._served else distinct[-1].dispatch.workload, self._ordinals
        )
        for place, (below, most) in enumerate(zip([0, *limits], [*limits, None], strict=True)):
            counts = below < first <= (most or first)
            dispatch = replace(
                distinct[place].dispatch, rows=(below + 1, most), counts_in_total=counts
            )
            distinct[place] = replace(distinct[place], dispatch=dispatch)
        texts = (
            row_ranges.joined(t, executable.name, limits, self._ordinals)
            for t in (configured, translated)
        )
        return BuiltExecutable(executable, next(texts), next(texts), distinct, self._ordinals)

    def _guarded(self, translated: str) -> str:
        limit, executable = self._target.max_loop_iterations, self._executable
        if not limit or not any(each.workload for each in self._launches.all):
            return translated
        code, source = (each + executable.resources for each in (translated, executable.text))
        return vulkan_guards.with_loop_guards(code, source, limit) or translated

    def _translate(self, text: str, stage: IreeStage, patience: int = 1) -> Compiled:
        seconds = self._setting.seconds * patience
        compiled = self._toolchain.translate(self._executable, text, stage, seconds)
        self._is_settled &= compiled.is_settled
        return compiled

    def _verified(self, text: str, workload: Sequence[int] = ()) -> Processed:
        return verified(text, self._setting.requested, workload)

    def _refuse_errors(self, result: Processed) -> None:
        """Their positions are in a text that the user has not seen, so they name the dispatch."""
        name = self._executable.name
        if errors := [each for each in result.diagnostics if each.level is Level.ERROR]:
            raise BuildError(
                *(replace(e, message=f"in {name}: {e.message}", offset=None) for e in errors)
            )

    def _failure(self, notes: Sequence[str]) -> Diagnostic:
        message = f"{self._executable.name} has no sound build"
        return Diagnostic(Level.ERROR, message, notes=tuple(notes), line=self._executable.line)


def is_set_by_spec(executable: Executable, toolchain: Toolchain, seconds: float) -> bool:
    """Whether a tuning spec among the flags changes the executable's config."""
    if not toolchain.flags.has_spec:
        return False
    first, second = (
        each.translate(executable, executable.text, IreeStage.SOURCES, seconds).configured
        for each in (toolchain, toolchain.with_flags(toolchain.flags.without_spec()))
    )
    return first != second


def _work(kernels: Sequence[LaunchPlan | LiftedKernel]) -> set[int]:
    return {prod(each.kernel.root.planned_extents) for each in kernels}

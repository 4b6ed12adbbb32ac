"""Builds one dispatch: makes the trials that the choice asks for, in each range of its rows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from kconfig.backends.iree import read_back, row_ranges, vulkan_guards
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.plain_form import plain_form
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.split_reductions import is_unsafe_part
from kconfig.backends.iree.toolchain import Compiled, Toolchain
from kconfig.decide.winners import RecordedWinners, Winners
from kconfig.ir.diagnostics import Diagnostic, IreeStage, Level
from kconfig.ir.iree.policy import unsafe_default
from kconfig.ir.stated import has_schedule
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.roles import Kind
from kconfig.workflows.building import choice, faults, reasons, serial
from kconfig.workflows.building.bench import Bench, Build, Setting
from kconfig.workflows.building.candidates import Candidates
from kconfig.workflows.building.choice import Origin, Terms
from kconfig.workflows.building.executing import own_code
from kconfig.workflows.building.figures import suits_matrix_units, unused_matrix_units
from kconfig.workflows.building.launches import Launches
from kconfig.workflows.building.ranges import Range, ranges, row_ordinals, rows_of
from kconfig.workflows.building.results import (
    BuildError,
    BuiltExecutable,
    Chosen,
    Dispatch,
    NoKernelError,
    Rival,
    Served,
)
from kconfig.workflows.configure import Processed

_PATIENCE = 20
"""The time limit is this many times as long for a config that has no alternative."""


class DispatchBuild:
    def __init__(self, executable: Executable, launches: Launches, setting: Setting) -> None:
        self._executable, self._launches, self._setting = executable, launches, setting
        self._toolchain, self._target = setting.toolchain, setting.toolchain.target
        self._served = [each.workload for each in launches.served]
        self._bench = Bench(executable, setting)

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
        if self._bench.is_settled:
            cache.put(key, built)
        return built

    def _decided(self) -> BuiltExecutable:
        text, setting = self._executable.text, self._setting
        if self._has_own_config:
            return self._kept(text, "the config is written in the model")
        default = self._bench.translate(text, IreeStage.SOURCES)
        if is_set_by_spec(self._executable, self._toolchain, setting.seconds):
            return self._kept(default.configured, "the tuning spec sets it")
        if not setting.picks:
            return self._kept(default.configured, "", Origin.DEFAULT)
        early = Candidates(text, IreeStage.SOURCES, setting.requested)
        self._is_pinned = any("kconfig.pin" in each.root.attributes for each in early.kernels)
        self._bench.default_is_unsafe = any(
            unsafe_default(k) or is_unsafe_part(k, text) for k in early.kernels
        )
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
        kernels = [each.lifted for each in self._bench.verified(text).outcomes if each.lifted]
        return not kernels or any(k.group.is_configured and not has_schedule(k) for k in kernels)

    def _kept(self, text: str, reason: str, origin: Origin = Origin.OWN) -> BuiltExecutable:
        executable, keeps_faults = self._executable, self._setting.keeps_faults
        workload = self._served[0] if self._served else ()
        if not keeps_faults:
            self._refuse_errors(self._bench.verified(text))
        # Configuring it again would run a listed pipeline, which then runs twice.
        stage = IreeStage.CONFIGURATIONS if "pass_pipeline<" in text else IreeStage.SOURCES
        compiled = self._bench.translate(executable.text, stage, _PATIENCE)
        # IREE may have dropped the config, or applied it to other loops.
        formed = [
            each.lifted for each in self._bench.verified(text, workload).outcomes if each.lifted
        ]
        build = self._bench.judged(
            origin, compiled, workload, self._launches.all, _PATIENCE, formed
        )
        if compiled.translated and (keeps_faults or not build.trial.fault):
            self._bench.execute(build, self._launches.all)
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
        if is_advised or (not picked.outcomes and faults.rule_fault(self._bench.verified(later))):
            return Candidates(later, IreeStage.CONFIGURATIONS, early.target)
        return early

    def _choose(self, own: Range, is_one_of_several: bool) -> Served:
        candidates, launches = own.candidates, self._launches_in(own)
        default = self._bench.default(own, launches)
        record = self._setting.record
        is_far = is_one_of_several and any(map(record.is_far, candidates.kernels))
        winners = Winners() if is_far else candidates.winners(record)
        default_has_won = bool(winners.known) and not any(winners.known.values())
        terms = Terms(
            is_pinned=self._is_pinned,
            suits_matrix_units=any(map(suits_matrix_units, candidates.kernels)),
            default_has_won=default_has_won,
        )
        ours: list[Build] = []
        while True:
            match choice.next_step(default.trial, [each.trial for each in ours], terms):
                case choice.Try(lighter):
                    tried = [each.candidate for each in ours if each.candidate]
                    has_winner = not tried and any(winners.known.values())
                    if has_winner and (won := candidates.written(winners)):
                        ours.append(self._bench.ours(replace(won, is_recorded=True), own, launches))
                    elif candidate := candidates.after(tried, lighter=lighter):
                        ours.append(self._bench.ours(candidate, own, launches))
                    else:
                        terms = replace(terms, has_more=False)
                case choice.Wait():
                    default = self._bench.default(own, launches, _PATIENCE)
                    terms = replace(terms, was_patient=True)
                case choice.Keep(place) as kept:
                    build = default if place is None else ours[place]
                    if self._bench.execute(build, launches):
                        served = self._served_by(build, kept, default, ours, terms, own)
                        others = self._rivals(default, ours, own, launches)
                        rivals = {each.config: each for each in (build.rival, *others)}
                        return replace(served, rivals=list(rivals.values()))
                case choice.GiveUp():
                    said = self._history(default, ours, terms, None, candidates)
                    kind = [] if self._is_pinned else [self._executable]
                    raise NoKernelError(kind, self._failure(said))

    def _rivals(
        self, default: Build, ours: Sequence[Build], own: Range, launches: Sequence[Launch]
    ) -> Iterator[Rival]:
        if not self._setting.rivals:
            return
        tried = [each.candidate for each in ours if each.candidate]
        further = islice(own.candidates.varied(tried), max(self._setting.rivals - len(ours), 0))
        builds = [*ours, *(self._bench.ours(each, own, launches) for each in further)]
        if not self._is_pinned:
            builds.insert(0, default)
        yield from (each.rival for each in builds if not each.trial.fault)

    def _launches_in(self, own: Range) -> list[Launch]:
        """A kernel is right at any size, so each also runs at the unaligned one."""
        launches = self._launches
        inside = (
            each
            for each in launches.all
            if own.least <= (rows := rows_of(each.workload, self._ordinals)) <= (own.most or rows)
        )
        return list({each.workload: each for each in (*inside, *launches.made_up[:1])}.values())

    def _served_by(
        self,
        build: Build,
        kept: choice.Keep,
        default: Build,
        ours: Sequence[Build],
        terms: Terms,
        own: Range,
    ) -> Served:
        candidates = own.candidates.at(own.shown)
        shown = next(iter(ours), None) if build is default else build
        kernel, size = candidates.record_key(self._executable)
        times = self._setting.record.seconds(kernel, self._target, size)
        warnings = unused_matrix_units(build.trial.figures, candidates.kernels)
        if failure := self._setting.record.failure(kernel, self._target, build.rival.config):
            warnings = (failure, *warnings)
        dispatch = Dispatch(
            self._executable.name,
            self._launches.places,
            Chosen.IREE if build is default else Chosen.KCONFIG,
            "; ".join(self._history(default, ours, terms, kept, candidates)),
            shown.figures_with(times) if shown else None,
            default.figures_with(times),
            build.verdict,
            candidates.workload,
            warnings=warnings,
        )
        written = build.candidate.text if build.candidate else build.compiled.configured
        return Served(dispatch, build.compiled, written, (kernel, size))

    def _history(
        self,
        default: Build,
        ours: Sequence[Build],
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

    def _refuse_errors(self, result: Processed) -> None:
        """Their positions are in a text that the user has not seen, so they name the dispatch."""
        name = self._executable.name
        if errors := [each for each in result.diagnostics if each.level is Level.ERROR]:
            raise BuildError(
                *(replace(e, message=f"in {name}: {e.message}", offset=None) for e in errors)
            )

    def _failure(self, notes: Sequence[str]) -> Diagnostic:
        message = f"{self._executable.name} has no correct build"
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

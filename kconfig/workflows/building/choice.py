"""Decides one dispatch: compiles IREE's default and our candidates, and compares what was built."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from math import prod

from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.fusion_barriers import cuts_in
from kconfig.backends.iree.split_reductions import is_unsafe_part
from kconfig.backends.iree.stages import Compiled, Stages
from kconfig.decide.winners import Winners
from kconfig.ir.diagnostics import Diagnostic, IreeStage, Level
from kconfig.ir.iree.policy import unsafe_default
from kconfig.ir.source import Source
from kconfig.ir.stated import has_schedule
from kconfig.kernel.roles import Kind
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import UNSAFE_DEFAULT, Ground, Rule
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.words import counted
from kconfig.workflows.building.candidates import Candidate, Candidates
from kconfig.workflows.building.results import (
    BuildError,
    Chosen,
    Dispatch,
    Figures,
    UnsoundFusionError,
    figures_of,
)
from kconfig.workflows.configure import Processed, process
from kconfig.workflows.execute import execute_text

_MOST_CANDIDATES = 4
"""Each costs a compile. Where four unlike configs fail, the cause is seldom the config."""
_PATIENCE = 20
"""The time limit is this many times as long for a config that has no alternative."""
_NARROWER = 4
"""Small tiles rightly load half as much a lane. A quarter means that vectorisation has failed."""
_CLEARLY_SLOWER = 1.25
"""The cost model cannot tell smaller differences."""
_WRONG = "is known to be wrong"
_FAULTS = {
    Ground.MISCOMPILED: _WRONG,
    Ground.OWNERSHIP: _WRONG,
    Ground.DEVICE: "exceeds the device",
}
"""Whether a config compiles is seen by compiling it."""


@dataclass(frozen=True)
class Setting:
    """What the dispatches of one build share."""

    stages: Stages
    target: Target
    requested: Target | None
    """The target to configure for. With None, the executables' own counts."""
    record: Winners
    seconds: float
    executes: bool
    turn: threading.Lock = field(default_factory=threading.Lock)
    """Only compilers run side by side: xDSL and the emulator are not made for threads."""


@dataclass(frozen=True)
class _Trial:
    text: str
    compiled: Compiled
    figures: Figures
    title: str
    plans: list[LaunchPlan]
    executed: str | None = None


class DispatchChoice:
    def __init__(self, executable: Executable, launches: int, setting: Setting) -> None:
        self._executable, self._launches, self._setting = executable, launches, setting
        self._history: list[str] = []
        """Why each build that was passed over lost."""
        self._first: _Trial | None = None

    def decide(self) -> tuple[Dispatch, Compiled]:
        """Raises `BuildError` where no build is sound."""
        with self._setting.turn:
            early = Candidates(self._executable.text, IreeStage.SOURCES, self._setting.requested)
            kernels = [each.lifted for each in early.pick.written.outcomes if each.lifted]
            if self._has_own_config:
                return self._keep(self._executable.text, "the config is written in the model")
            self._default = self._with_default(1)
            if self._is_from_spec():
                return self._keep(self._default.compiled.configured, "the tuning spec sets it")
            text = self._executable.text
            is_unsafe = any(unsafe_default(k) or is_unsafe_part(k, text) for k in kernels)
            self._unsafe = _fault(UNSAFE_DEFAULT) if is_unsafe else None
            self._is_pinned = any("kconfig.pin" in each.root.attributes for each in kernels)
            candidates = self._where_config_lasts(early)
            if self._is_pinned:
                self._refuse_errors(candidates.pick.written)
            try:
                return self._compare(candidates)
            except BuildError as error:
                if self._is_pinned or not (cuts := cuts_in(kernels)):
                    raise
                raise UnsoundFusionError(cuts, *error.diagnostics) from None

    @property
    def _has_own_config(self) -> bool:
        text = self._executable.text
        if "translation_info" not in text:  # IREE overwrites a lone `lowering_config`.
            return False
        kernels = [each.lifted for each in self._verified(text).outcomes if each.lifted]
        return not kernels or any(k.group.is_configured and not has_schedule(k) for k in kernels)

    def _is_from_spec(self) -> bool:
        with self._out_of_turn():
            return self._setting.stages.is_set_by_spec(self._executable, self._setting.seconds)

    def _keep(self, text: str, reason: str) -> tuple[Dispatch, Compiled]:
        self._refuse_errors(verified := self._verified(text))
        compiled = self._compile(self._executable.text, IreeStage.SOURCES, patience=_PATIENCE)
        trial = self._trial(text, compiled, _plans(verified), "its own config")
        if compiled.failure:
            self._history.append(f"{trial.title} {compiled.failure}")
        elif fault := _fault_in(self._verified(compiled.configured)):
            # IREE may have dropped the config, or applied it to other loops.
            self._history.append(f"what IREE makes of {trial.title} {fault}")
        elif sound := self._executed(trial):
            kept = Dispatch(self._name, self._launches, Chosen.KEPT, reason, sound.figures, None)
            return replace(kept, executed=sound.executed), compiled
        raise self._failure()

    def _where_config_lasts(self, early: Candidates) -> Candidates:
        written = early.pick.written
        # Later, attention carries a state of IREE's own, which kconfig cannot check.
        has_attention = any(each.kind == Kind.ATTENTION for each in written.outcomes)
        later = self._default.compiled.configured
        # A copy has no op until IREE gives it a config.
        is_unsound_copy = self._verifier_fault and not written.outcomes
        if (_advises_later(written) or is_unsound_copy) and not has_attention and later:
            return Candidates(later, IreeStage.CONFIGURATIONS, self._setting.requested)
        return early

    def _compare(self, candidates: Candidates) -> tuple[Dispatch, Compiled]:
        if candidates.pick.plans and _work(candidates.pick.plans) != _work(self._default.plans):
            # IREE has regrouped dynamic loops, for which the estimate then assumes other sizes.
            figures = replace(self._default.figures, estimated_seconds=None)
            self._default = replace(self._default, figures=figures)
        recorded = candidates.recorded(self._setting.record)
        if recorded and not recorded.plans and (sound := self._sound_default()):
            return self._result(sound, Chosen.IREE, "it has won in the tuning record")
        candidate: Candidate | None = recorded if recorded and recorded.plans else candidates.pick
        reserves: list[tuple[_Trial, bool]] = []
        flaws: set[str | None] = set()
        for place in range(1, _MOST_CANDIDATES + 1):
            if not candidate or not candidate.plans or candidate.written.failed:
                break
            trial = self._built(candidate, place)
            self._first = self._first or trial
            flaw = trial.compiled.failure or self._flaw(trial, candidate)
            if not flaw and (slowdown := self._slowdown(trial, candidate)):
                # The candidates come in the order of their estimates, so none is faster.
                self._history.append(
                    f"{trial.title} is estimated to take {slowdown:.1f} times as long"
                )
                reserves.append((trial, True))
                break
            scratch = trial.figures.scratch_bytes
            if flaw or scratch:
                self._history.append(f"{trial.title} {flaw or f'has {scratch} bytes of scratch'}")
                reserves += [] if trial.compiled.failure else [(trial, bool(flaw))]
            elif sound := self._executed(trial):
                return self._result(sound, Chosen.KCONFIG, self._merit(sound))
            if flaw and flaw in flaws and not self._default_fault and not self._is_pinned:
                break  # The same flaw in unlike configs comes from the op.
            flaws.add(flaw)
            candidate = candidates.after(candidate, lighter=bool(scratch or trial.compiled.failure))
        if not self._first:
            self._history.append(_why_none(candidates.pick.written))
        return self._fall_back(reserves)

    def _fall_back(self, reserves: list[tuple[_Trial, bool]]) -> tuple[Dispatch, Compiled]:
        """`reserves` compile, but have scratch. The flag tells if they are worse than IREE's."""
        reserves.sort(key=lambda each: (each[1], each[0].figures.scratch_bytes or 0))
        for trial in (trial for trial, is_worse in reserves if not is_worse):
            if sound := self._executed(trial):
                return self._result(sound, Chosen.KCONFIG, self._merit(sound))
        if self._default.compiled.has_timed_out and not reserves:
            self._default = self._with_default(_PATIENCE)
        if not self._is_pinned and (sound := self._sound_default()):
            return self._result(sound, Chosen.IREE, "")
        for trial in (trial for trial, is_worse in reserves if is_worse):
            if sound := self._executed(trial):
                return self._result(sound, Chosen.KCONFIG, f"{trial.title} is the best one left")
        raise self._failure()

    def _built(self, candidate: Candidate, place: int) -> _Trial:
        title = "our pick" if place == 1 else f"candidate {place}"
        title = "the tuning record's winner" if candidate.is_recorded else title
        text = candidate.written.text
        compiled = self._compile(text, candidate.stage)
        may_be_lost = candidate.stage is IreeStage.SOURCES and _advises_later(candidate.written)
        if may_be_lost and compiled.configured == self._default.compiled.configured:
            compiled = replace(compiled, failure="is dropped by IREE")
        return self._trial(text, compiled, candidate.plans, title)

    def _flaw(self, trial: _Trial, candidate: Candidate) -> str | None:
        """What makes a build worse than IREE's, or than it was meant to be."""
        ours, theirs = trial.figures, Figures() if self._default_fault else self._default.figures
        has_intrinsic = any(plan.tiling.intrinsic for plan in candidate.plans)
        if theirs.scratch_bytes is not None and (ours.scratch_bytes or 0) > theirs.scratch_bytes:
            return f"has {ours.scratch_bytes} bytes of scratch"
        if ours.matrix_instructions == 0 and (has_intrinsic or theirs.matrix_instructions):
            return "has no matrix instructions"
        if candidate.is_recorded or self._is_pinned or theirs.scratch_bytes:
            return None
        width, other = ours.widest_load_bytes, theirs.widest_load_bytes
        if theirs.matrix_instructions and width and other and width * _NARROWER <= other:
            return f"loads {counted(width, 'byte')} at a time, and IREE's {other}"
        return None

    def _slowdown(self, trial: _Trial, candidate: Candidate) -> float | None:
        """Beside a sound default without scratch, where the estimates clearly favour that."""
        theirs = self._default.figures
        if candidate.is_recorded or self._is_pinned or self._default_fault or theirs.scratch_bytes:
            return None
        own, rival = trial.figures.estimated_seconds, theirs.estimated_seconds
        return own / rival if own and rival and own > _CLEARLY_SLOWER * rival else None

    def _merit(self, trial: _Trial) -> str:
        ours, theirs = trial.figures, self._default.figures
        own, rival = ours.estimated_seconds, theirs.estimated_seconds
        if self._default_fault:
            return f"{trial.title}, as IREE's default {self._default_fault}"
        if (theirs.scratch_bytes or 0) > (ours.scratch_bytes or 0):
            return f"{trial.title} has less scratch"
        if ours.matrix_instructions and theirs.matrix_instructions == 0:
            return f"{trial.title} has matrix instructions"
        if own and rival and rival > _CLEARLY_SLOWER * own:
            return f"{trial.title} is estimated {rival / own:.1f} times as fast"
        return f"{trial.title} {'is no worse' if trial.compiled.kernels else 'compiles'}"

    def _with_default(self, patience: int) -> _Trial:
        text = self._executable.text
        compiled = self._compile(text, IreeStage.SOURCES, patience=patience)
        verified = self._verified(compiled.configured)
        self._verifier_fault = _fault_in(verified)
        return self._trial(text, compiled, _plans(verified), "IREE's default")

    @property
    def _default_fault(self) -> str:
        return self._verifier_fault or self._unsafe or self._default.compiled.failure

    def _sound_default(self) -> _Trial | None:
        if self._default_fault:
            self._history.append(f"{self._default.title} {self._default_fault}")
            return None
        return self._executed(self._default)

    def _executed(self, trial: _Trial) -> _Trial | None:
        """None if kernels are to be executed, and this one is wrong."""
        if not self._setting.executes:
            return trial
        text = trial.text + self._executable.resources
        verdicts = execute_text(text, self._setting.requested)
        if wrong := next((each for each in verdicts if each.is_wrong), None):
            self._history.append(f"{trial.title} is wrong when executed ({wrong.text})")
            return None
        said = "; ".join(each.text for each in verdicts)
        return replace(trial, executed=said or "not executed: kconfig has no model of it")

    def _result(self, trial: _Trial, chosen: Chosen, merit: str) -> tuple[Dispatch, Compiled]:
        ours = trial if chosen is Chosen.KCONFIG else self._first
        reason = "; ".join(filter(None, [*self._history, merit]))
        figures = ours.figures if ours else None, self._default.figures
        dispatch = Dispatch(self._name, self._launches, chosen, reason, *figures, trial.executed)
        return dispatch, trial.compiled

    def _trial(self, text: str, compiled: Compiled, plans: list[LaunchPlan], title: str) -> _Trial:
        return _Trial(
            text, compiled, figures_of(compiled, plans, self._setting.target), title, plans
        )

    def _compile(self, text: str, stage: IreeStage, patience: int = 1) -> Compiled:
        stages, seconds = self._setting.stages, self._setting.seconds * patience
        with self._out_of_turn():
            return stages.compile(self._executable, text, stage, seconds, stages.flags)

    @contextmanager
    def _out_of_turn(self) -> Iterator[None]:
        self._setting.turn.release()
        try:
            yield
        finally:
            self._setting.turn.acquire()

    def _verified(self, text: str) -> Processed:
        return process(Source("dispatch", text), [VerifyKernelConfig()], self._setting.requested)

    def _refuse_errors(self, result: Processed) -> None:
        """Their positions are in a text that the user has not seen, so they name the dispatch."""
        errors = [each for each in result.diagnostics if each.level is Level.ERROR]
        if errors:
            named = (replace(e, message=f"in {self._name}: {e.message}") for e in errors)
            raise BuildError(*(replace(each, offset=None) for each in named))

    def _failure(self) -> BuildError:
        message = f"{self._name} has no sound build"
        return BuildError(Diagnostic(Level.ERROR, message, notes=tuple(self._history)))

    @property
    def _name(self) -> str:
        return self._executable.name


def _advises_later(written: Processed) -> bool:
    return any(each.stage is IreeStage.CONFIGURATIONS for each in written.diagnostics)


def _fault_in(verified: Processed) -> str | None:
    broken = (each.rule for each in verified.diagnostics if each.rule)
    return next((_fault(rule) for rule in broken if rule.ground in _FAULTS), None)


def _fault(rule: Rule) -> str:
    return f"{_FAULTS[rule.ground]} ({rule.name})"


def _plans(result: Processed) -> list[LaunchPlan]:
    return [each.plan for each in result.outcomes if each.plan]


def _work(plans: list[LaunchPlan]) -> set[tuple[int, int]]:
    """Of each root, how many loops are dynamic and the product of the others."""
    roots = (plan.kernel.root.extents for plan in plans)
    return {(extents.count(None), prod(filter(None, extents))) for extents in roots}


def _why_none(written: Processed) -> str:
    errors = (each.message for each in written.diagnostics if each.level is Level.ERROR)
    reasons = (each.reason for each in written.outcomes if each.reason)
    # An op that keeps IREE's config at the later stage has only a remark.
    remarks = (each.message for each in written.diagnostics if each.level is Level.REMARK)
    why = next(chain(errors, reasons, remarks), "it has no op that kconfig has a model of")
    return f"we have no config: {why}"

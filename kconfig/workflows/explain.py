"""Configures a file to explain it. Launches that would be explained alike are one subject."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from kconfig.backends.iree.executables import launch_counts
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.iree.toolchain import has_iree
from kconfig.decide.configure import Configure
from kconfig.decide.state import Outcome, Status
from kconfig.ir.diagnostics import Diagnostic, Level, has_error
from kconfig.ir.iree.policy import why_left_alone
from kconfig.ir.ops import op_offset
from kconfig.ir.source import Source
from kconfig.ir.stated import config_of
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import Estimate, estimate_of
from kconfig.targets.table import on_older_architecture
from kconfig.targets.target import Target
from kconfig.workflows.building.inputs import Model, require_iree, route_of
from kconfig.workflows.configure import Answer, Processed, process
from kconfig.workflows.defaults import IreeDefaults
from kconfig.workflows.limits import Progress

_WHOSE = {
    "kconfig": "The build keeps ours",
    "iree": "The build keeps IREE's",
    "kept": "The build keeps it",
}


@dataclass(frozen=True)
class ExplainRequest:
    record: str | None = None
    beside_iree: bool = False
    sizes: Sequence[Sizes] = ()
    flags: Sequence[str] = ()


@dataclass(frozen=True)
class Subject:
    status: Status
    plan: LaunchPlan | None
    """None where not even the launch is known."""
    findings: tuple[Finding, ...]
    reason: str | None
    """Why kconfig has no pick of its own."""
    notes: tuple[str, ...] = ()
    """The verifier's advice on an illegal config."""
    choice: str = field(default="", compare=False)
    """Why a build has kept this config."""
    launches: list[Outcome] = field(default_factory=list, compare=False)

    @property
    def is_legal(self) -> bool:
        return not any(finding.rule.is_error for finding in self.findings)

    @property
    def tiled_plan(self) -> LaunchPlan | None:
        """The plan, if its tiles and footprint mean something."""
        if not self.plan or not self.plan.schedule.strategy.is_modelled:
            return None
        return None if any(finding.rule.final for finding in self.findings) else self.plan

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate_of(self.tiled_plan) if self.tiled_plan and self.is_legal else None

    @property
    def seconds(self) -> float:
        return float(self.estimate.seconds) if self.estimate else 0


@dataclass(frozen=True)
class Explained:
    target: Target
    subjects: list[Subject]
    headlines: list[Diagnostic]
    """The errors and warnings that belong to no subject."""
    launches: Counter[str]
    """By function, the places in the host code that launch it."""
    defaults: IreeDefaults | None = None
    """IREE's own configs, if they were asked for."""

    def times_launched(self, outcome: Outcome) -> int:
        return self.launches[outcome.function] or 1

    def total_seconds(self, subject: Subject) -> float:
        return subject.seconds * sum(map(self.times_launched, subject.launches))


def explain(
    model: Model,
    target: Target | None,
    request: ExplainRequest,
    progress: Progress = lambda *_: None,
) -> Answer[Explained | None]:
    """The kernels that `build` ships. A file with configs of its own is explained as it stands."""
    route, said = route_of(model, target), []
    as_it_stands = (
        route.has_configs
        or route.has_splits
        or has_error(route.diagnostics)
        or not route.has_kernels
    )
    if not model.is_linalg or (route.is_built and has_iree() and not as_it_stands):
        require_iree()
        answer = _as_built(model, route.target, request, progress)
        if answer.value or not model.is_linalg:
            return answer
        why = next(each.message for each in answer.diagnostics if each.level is Level.ERROR)
        said.append(
            Diagnostic(Level.WARNING, f"these are picks for a file that does not build: {why}")
        )
    answer = _as_written(model.source, target and on_older_architecture(target), request)
    return Answer(answer.value, [*said, *answer.diagnostics])


def _as_built(
    model: Model, target: Target, request: ExplainRequest, progress: Progress
) -> Answer[Explained | None]:
    from kconfig.workflows.building.candidates import verified  # These need IREE.
    from kconfig.workflows.building.model import BuildRequest, build
    from kconfig.workflows.building.results import Chosen

    asked = BuildRequest(
        flags=request.flags, record=request.record, sizes=request.sizes, links=False
    )
    built, said = build(model, target, asked, progress)
    if built is None:
        return Answer(None, said)
    subjects: dict[Subject, Subject] = {}
    for executable, kernel in built.kernels:
        dispatch, line = kernel.dispatch, executable.line if model.source.text else None
        outcomes = verified(kernel.written, built.requested, dispatch.workload).outcomes
        for outcome in (o for o in outcomes if o.status is not Status.FUSED):
            status = Status.CONFIGURED if dispatch.chosen is Chosen.KCONFIG else outcome.status
            own = replace(outcome, status=status, line=line, function=dispatch.title)
            subject = replace(
                _subject(own, {}), choice=f"{_WHOSE[dispatch.chosen]}: {dispatch.reason}"
            )
            subjects.setdefault(subject, subject).launches.append(own)
    launches = Counter({each.title: each.launches for each in built.dispatches})
    defaults = IreeDefaults(built.formed, target, request.flags) if request.beside_iree else None
    explained = Explained(target, list(subjects), [], launches, defaults)
    explained.subjects.sort(key=lambda subject: -explained.total_seconds(subject))
    return Answer(explained, said)


def _as_written(
    source: Source, target: Target | None, request: ExplainRequest
) -> Answer[Explained | None]:
    """Remarks and warnings stand in the explanation alone. None if an error leaves no subject."""
    result = process(source, [Configure(record=request.record)], target)
    subjects = _subjects(result)
    shown = {str(finding) for subject in subjects for finding in subject.findings}
    faults = (d for d in result.diagnostics if d.level in (Level.ERROR, Level.WARNING))
    headlines = [d for d in faults if d.message not in shown]
    defaults = (
        IreeDefaults(source, result.target, request.flags)
        if request.beside_iree and subjects
        else None
    )
    explained = Explained(result.target, subjects, headlines, launch_counts(source.text), defaults)
    subjects.sort(key=lambda subject: -explained.total_seconds(subject))
    said = [d for d in result.diagnostics if d.level in (Level.ERROR, Level.NOTE)]
    return Answer(None if result.failed and not subjects else explained, said)


def _subjects(result: Processed) -> list[Subject]:
    """In the file's order."""
    subjects: dict[Subject, Subject] = {}
    notes = {each.offset: each.notes for each in result.diagnostics if each.notes}
    for outcome in sorted(result.outcomes, key=lambda outcome: outcome.line or 0):
        if outcome.status is not Status.FUSED:
            subject = _subject(outcome, notes)
            subjects.setdefault(subject, subject).launches.append(outcome)
    return list(subjects)


def _subject(outcome: Outcome, notes: Mapping[int | None, tuple[str, ...]]) -> Subject:
    if outcome.lifted is None or not outcome.has_config:
        return Subject(outcome.status, None, (), outcome.reason)
    stated = config_of(outcome.lifted)
    found = stated.findings()
    errors = [finding for finding in found if finding.rule.is_error]
    reason = outcome.lifted.obstacle
    if outcome.status is Status.KEPT and stated.plan:
        reason = skip.text if (skip := why_left_alone(outcome.lifted)) else None
    advice = notes.get(op_offset(outcome.lifted.root), ())
    return Subject(outcome.status, stated.plan, tuple(errors or found), reason, advice)

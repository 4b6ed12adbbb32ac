"""Tunes a file's portable schedules as shaders, and writes the winners into it."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field

from kconfig.backends.tuning.trial import default_size
from kconfig.backends.tuning.wgpu_tuner import WgpuTuner
from kconfig.decide.configure import Configure
from kconfig.decide.state import Outcome, Status
from kconfig.decide.winners import Winners, candidate_text, restore
from kconfig.ir.diagnostics import InputError, Level
from kconfig.ir.iree.policy import why_left_alone
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.running.computation import computation_of
from kconfig.ir.source import Source
from kconfig.ir.stored_config import stored_schedule, stored_text
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import shape_text
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.structure import StructureError
from kconfig.search.choose import choose
from kconfig.search.cost import estimate_seconds
from kconfig.search.tuning.keys import device_key, kernel_key
from kconfig.search.tuning.trials import Candidate, Trials
from kconfig.standalone.records import History, Key, RecordError, append, read_record
from kconfig.targets.target import Target
from kconfig.words import counted, duration
from kconfig.workflows.configure import Answer, Processed, process
from kconfig.workflows.tune_request import Tell, TuneRequest

_LEAST_SHARE_SECONDS = 5.0
"""Less would all go to setting up, and to the untuned pick."""


@dataclass
class Task:
    """All the launches of one kernel."""

    lifted: LiftedKernel
    title: str
    launches: int = 0
    cost: float = 0
    """Their estimated seconds together."""
    stated: list[Candidate] = field(default_factory=list)
    """The configs that they have in the file."""


class RecordedTrials(Trials):
    """One kernel's. Each event goes into the record, and is told."""

    def __init__(
        self, path: str, key: Key, lifted: LiftedKernel, history: History, tell: Tell
    ) -> None:
        super().__init__()
        self._path, self.key, self._tell = path, key, tell
        self._kernel, self._target = lifted.kernel, lifted.target
        restore(self, history, lifted.kernel, lifted.target)
        untuned = choose(lifted.kernel, lifted.target).schedule
        self.labels: dict[Candidate, str] = {untuned: "the untuned pick"} if untuned else {}

    def start(self, candidate: Candidate) -> None:
        self._append("started", config=candidate_text(candidate))

    def interrupt(self, candidate: Candidate) -> None:
        self._append("interrupted", config=candidate_text(candidate))

    def time(self, candidate: Candidate, seconds: float) -> None:
        leads = all(seconds < other for other in self.seconds.values())
        super().time(candidate, seconds)
        self._append("timed", config=candidate_text(candidate), seconds=seconds)
        figures = f"{len(self.tried):5} {duration(seconds):>10} {' *'[leads]}"
        self._tell(f"{figures} {self._line(candidate)}")

    def fail(self, candidate: Candidate, why: str) -> None:
        super().fail(candidate, why)
        self._append("failed", config=candidate_text(candidate), why=why)
        self._tell(f"{len(self.tried):5} {'dropped':>10}   {self._line(candidate)}: {why}")

    def rank(self, ranking: Mapping[Candidate, float | None]) -> None:
        super().rank(ranking)
        self._append("ranked", ranking=[[candidate_text(c), s] for c, s in ranking.items()])

    def verdict(self) -> str:
        """Speed-ups come from the last comparison alone: other times were taken apart."""
        if not self.best_first:
            return f"  not tuned: no candidate has passed, of {len(self.failures)} tried"
        winner = self.best_first[0]
        if not (seconds := self.ranking.get(winner) or self.seconds.get(winner)):
            return f"  kept, not timed: {self._line(winner)}"
        gains = [
            f"{time / seconds:.2f}x as fast as {self.labels[other]}"
            for other, time in self.ranking.items()
            if time and other != winner and other in self.labels
        ]
        return "; ".join([f"  winner: {duration(seconds)}  {self._line(winner)}", *gains])

    def _line(self, candidate: Candidate) -> str:
        label = f"  ({self.labels[candidate]})" if candidate in self.labels else ""
        return candidate_line(candidate, self._kernel, self._target) + label

    def _append(self, event: str, **details: object) -> None:
        append(self._path, self.key, self._target.name, event, **details)


class Session:
    """Shares the budget among the kernels, and gives each to its back end."""

    def __init__(self, request: TuneRequest, tell: Tell) -> None:
        """Raises `RecordError`."""
        self._record = request.record
        self._size = request.sizes[0].others if request.sizes else None
        self._histories = read_record(self._record) if os.path.lexists(self._record) else {}
        self._tell = tell
        self._tuners: dict[Target, WgpuTuner] = {}
        self._adapters: dict[Target, str] = {}

    def run(self, tasks: Sequence[Task], end: float | None) -> Winners:
        """Measures until `end`; with None, not at all. Raises `CannotRunError` if nothing runs."""
        for target in dict.fromkeys(task.lifted.target for task in tasks):
            self._open(target)
        self._tell(f"kconfig: the record is {self._record}")
        queue = [(task, trials) for task in tasks if (trials := self._trials(task))]
        # What earlier runs had no time for comes first, and then what costs most.
        queue.sort(key=lambda entry: (bool(entry[1].tried or entry[1].ranking), -entry[0].cost))
        winners, waiting = Winners(), 0
        for place, (task, trials) in enumerate(queue):
            if end is not None and ((left := end - time.monotonic()) > 0 or place == 0):
                share = left * task.cost / sum(other.cost for other, _ in queue[place:])
                share = max(share, min(left, _LEAST_SHARE_SECONDS))
                self._tune(task, trials, share, f"[{place + 1}/{len(queue)}]")
            elif not trials.best_first:
                waiting += 1
            # A config in the file gives way only to one that has been set beside it.
            if trials.best_first and {*task.stated} <= {*trials.tried, *trials.ranking}:
                winners.known[task.lifted.kernel, task.lifted.target] = trials.best_first[0]
        if not winners.known and not waiting and end is not None:
            raise CannotRunError("no kernel could be tuned")
        rest = f"; no time was left for {waiting}, which the next run starts with" * bool(waiting)
        kernels = counted(len(tasks), "distinct kernel")
        self._tell(f"kconfig: tuned {len(winners.known)} of {kernels}{rest}")
        return winners

    def close(self) -> None:
        for tuner in self._tuners.values():
            tuner.close()

    def _open(self, target: Target) -> None:
        self._tuners[target] = tuner = WgpuTuner(target)
        self._adapters[target] = tuner.open()
        self._tell(f"kconfig: measuring for {target.name} on {self._adapters[target]}")

    def _trials(self, task: Task) -> RecordedTrials | None:
        lifted, size = task.lifted, None
        try:
            computation = computation_of(lifted)
            if any(None in tensor.shape for tensor in computation.tensors):
                size = self._size or default_size(computation)
        except CannotRunError as error:
            self._tell(f"{task.title} is not tuned: {error}")
            return None
        adapter = self._adapters[lifted.target]
        key = Key(kernel_key(lifted.kernel), device_key(lifted.target), adapter, size)
        history = self._histories.get(key, History())
        trials = RecordedTrials(self._record, key, lifted, history, self._tell)
        for schedule in task.stated:
            trials.labels.setdefault(schedule, "the file's config")
        return trials

    def _tune(self, task: Task, trials: RecordedTrials, budget: float, place: str) -> None:
        size = trials.key.size
        facts = [f"{task.launches} launches"] * (task.launches > 1)
        facts += [f"each ? taken as {size}"] * bool(size)
        facts += [f"{len(trials.tried)} candidates in the record"] * bool(trials.tried)
        facts.append(f"for about {max(budget, 0):.0f} s")
        self._tell(", ".join([f"{place} {task.title}", *facts]))
        tuner = self._tuners[task.lifted.target]
        try:
            tuner.tune(task.lifted, size or 1, task.stated, trials, budget)
        except CannotRunError as error:
            self._tell(f"  not tuned: {error}")
        else:
            self._tell(trials.verdict())


def tune_shaders(
    source: Source, target: Target | None, request: TuneRequest, tell: Tell
) -> Answer[str | None]:
    """The text with the winners. Messages on the untuned file are told with the progress."""
    end = time.monotonic() + request.budget_seconds

    def tell_of(result: Processed, *levels: Level) -> None:
        for diagnostic in (each for each in result.diagnostics if each.level in levels):
            tell(source.render(diagnostic))

    try:
        with closing(Session(request, tell)) as session:
            untuned = process(source, [Configure(for_shaders=True)], target)
            tell_of(untuned, Level.NOTE)
            if untuned.failed:
                return Answer(None, [d for d in untuned.diagnostics if d.level is Level.ERROR])
            if not (tasks := _tasks(source, untuned.outcomes, tell)):
                tell_of(untuned, Level.REMARK)
                raise CannotRunError(f"{source.name} has no kernel to tune")
            winners = session.run(tasks, end if request.budget_seconds else None)
    except InputError as error:
        return Answer(None, [error.diagnostic])
    except RecordError as error:
        raise CannotRunError(str(error)) from None
    tuned = process(source, [Configure(winners=winners, for_shaders=True)], target)
    said = [each for each in tuned.diagnostics if each.level is not Level.NOTE]
    return Answer(None if tuned.failed else tuned.text, said)


def _tasks(source: Source, outcomes: Sequence[Outcome], tell: Tell) -> list[Task]:
    tasks: dict[tuple[Kernel, Target], Task] = {}
    for outcome in outcomes:
        if (lifted := outcome.lifted) is None or not outcome.has_config:
            continue
        plan, place = outcome.plan, f"{source.name}:{outcome.line}"
        if (skip := why_left_alone(lifted)) or plan is None or not _can_compete(plan):
            why = "kconfig has no full model of its config; remove that to tune the op"
            tell(f"{place}: note: {outcome.op} is not tuned: {skip.text if skip else why}")
            continue
        title = f"{place}: {outcome.op} {shape_text(lifted.kernel.root.extents)}"
        task = tasks.setdefault((lifted.kernel, lifted.target), Task(lifted, title))
        task.launches += 1
        task.cost += float(estimate_seconds(plan))
        if outcome.status is Status.KEPT and plan.schedule not in task.stated:
            task.stated.append(plan.schedule)
    return list(tasks.values())


def _can_compete(plan: LaunchPlan) -> bool:
    """Whether the config can be written out again as it is, to be measured beside the others."""
    if not plan.schedule.strategy.is_modelled:
        return False
    try:
        text = stored_text(plan.schedule)
        return stored_schedule(text, plan.kernel, plan.target) == plan.schedule
    except StructureError:
        return False


def candidate_line(candidate: Candidate, kernel: Kernel, target: Target) -> str:
    assert candidate is not None
    tiling = LaunchPlan(kernel, target, candidate).tiling
    parts = [f"tile {shape_text(tiling.tile)}", f"threads {shape_text(tiling.workers)}"]
    parts.append(f"vector {shape_text(tiling.vector)}")
    if len(spread := [loop for loop in tiling.order if tiling.workers[loop] > 1]) > 1:
        parts.append(f"order {_list(spread)}")
    if tiling.staged:
        parts.append(f"staged {_list(tiling.staged)}")
    return "  ".join(parts)


def _list(positions: Sequence[int]) -> str:
    return ",".join(map(str, positions))

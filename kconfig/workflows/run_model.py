"""Runs a built model whole, and judges each launch on the inputs that it really gets."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.emulator.memory import Region
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.reproducer import reproducer
from kconfig.backends.iree.running.constants import Parameters
from kconfig.backends.iree.running.host import Launch, public_functions
from kconfig.backends.iree.running.interface import Interface, is_read, is_written
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.iree.running.module import call_module
from kconfig.backends.iree.running.survey import survey
from kconfig.backends.iree.running.whole_model import WholeModel
from kconfig.backends.verdict import Result, Verdict
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.words import counted
from kconfig.workflows.building.arguments import Arguments
from kconfig.workflows.building.executing import Workers
from kconfig.workflows.building.results import BuiltExecutable, BuiltModel
from kconfig.workflows.limits import Progress
from kconfig.workflows.run_request import Event, Ran

_MINUS_INFINITY = re.compile(r"arith\.constant (?:dense<)?0x(?:FF800000|FC00|FF80)\b")
"""A dispatch that has this constant may well store it, as into a mask."""


@dataclass
class _Tally:
    """Of one executable's launches."""

    built: BuiltExecutable
    runs: KernelRuns
    verdicts: list[Verdict] = field(default_factory=list)
    wrong_launch: int | None = None


class ModelRun:
    def __init__(
        self,
        built: BuiltModel,
        parameters: Parameters,
        *,
        counts: bool = False,
        saves: bool = False,
    ) -> None:
        """With `saves`, the first launch that is at fault becomes `saved`."""
        self._built, self._parameters, self._saves = built, parameters, saves
        self._effort, self._workers = Effort(Depth.WHOLE, counts=counts), Workers()
        self._by_symbol = {each.executable.bare_symbol: each for each in built.executables}
        self._tallies: dict[str, _Tally] = {}
        self._done = 0
        self._overflow: Diagnostic | None = None
        self.results: list[Array] = []
        self.saved: str | None = None
        self.first_wrong: str | None = None
        """The dispatch's name."""

    def run(self, arguments: Arguments, progress: Progress = lambda *_: None) -> Iterator[Event]:
        model = Parsed(self._built.formed)
        function = public_functions(model.module)[arguments.function]
        found = survey(model.module, arguments.sizes, arguments.function)
        total = sum(map(len, found.launches.values()))

        def launcher(symbol: str, launch: Launch, regions: Sequence[Region]) -> None:
            progress("executing launches", self._done, max(total, self._done + 1))
            self._launch(symbol, launch, regions)

        failure = None
        try:
            self.results = WholeModel(model, self._parameters, launcher).results(
                function, arguments.arrays
            )
            is_on_device = self._built.toolchain.target.is_spirv
            if self._built.module and is_on_device and not self.first_wrong:
                progress("running the module", 0, None)
                target, files = self._built.toolchain.target, self._parameters.files
                whole = call_module(
                    self._built.module[:],
                    function,
                    arguments.arrays,
                    found,
                    target,
                    files,
                    self._workers.call,
                )
                failure = self._take(whole)
        except CannotRunError as error:
            failure = Diagnostic(Level.ERROR, str(error))
        tallies = (each for each in self._tallies.values() if each.verdicts)
        yield from map(self._event, sorted(tallies, key=lambda each: each.wrong_launch or 0))
        yield from filter(None, (self._overflow, failure))

    def _take(self, whole: Sequence[Array | None]) -> Diagnostic | None:
        """The module's own results count. The same kernels have made both, so they must agree."""
        for place, array in enumerate(whole):
            if array is None:
                continue
            own, self.results[place] = self.results[place], array
            if not np.array_equal(own, array, equal_nan=array.dtype.kind in "fc"):
                why = "than its dispatches give one by one, so something has a race"
                return Diagnostic(Level.ERROR, f"the module gives another result {place} {why}")
        return None

    def _launch(self, symbol: str, launch: Launch, regions: Sequence[Region]) -> None:
        tally, self._done = self._tally(symbol), self._done + 1
        name = _title(tally.built.executable)
        interface = Interface(tally.runs.functions[launch.export], launch, regions)
        is_watched = not self._overflow and not self.first_wrong
        try:
            before = interface.copy() if is_watched else None
            verdict = tally.runs.run(launch, regions, self._effort)
        except CannotRunError as error:
            raise CannotRunError(f"cannot run {name}, launch {self._done}: {error}") from None
        tally.verdicts.append(verdict)
        fault = None
        if verdict.result is Result.WRONG:
            tally.wrong_launch = tally.wrong_launch or self._done
            if not self.first_wrong:
                self.first_wrong, fault = name, f"{name} is wrong: {verdict.details}"
        elif (
            before
            and not self._overflow
            and not self.first_wrong
            and _overflows(before, interface, tally)
        ):
            fault = f"{name} is the first to make a NaN or an infinity from finite inputs"
            fault += f", in launch {self._done}"
            self._overflow = Diagnostic(Level.WARNING, fault, line=tally.built.executable.line)
        if fault and before and self._saves and not self.saved:
            self._save(tally, before, fault)

    def _save(self, tally: _Tally, before: Interface, fault: str) -> None:
        expected: dict[int, Array] = {}
        with suppress(CannotRunError):
            expected = tally.runs.reference.results(before)
        text = tally.built.configured + tally.built.executable.resources
        self.saved = reproducer(text, before, expected, self._built.toolchain, fault)

    def _tally(self, symbol: str) -> _Tally:
        if symbol not in self._tallies:
            built = self._by_symbol[symbol]
            texts = (
                each + built.executable.resources
                for each in (built.executable.text, built.translated)
            )
            self._tallies[symbol] = _Tally(
                built, KernelRuns(Code(*texts), self._built.toolchain, self._workers.call)
            )
        return self._tallies[symbol]

    def _event(self, tally: _Tally) -> Ran:
        executable, verdicts = tally.built.executable, tally.verdicts
        seconds = sum(each.seconds for each in verdicts)
        if wrong := next((each for each in verdicts if each.result is Result.WRONG), None):
            rank = (
                "the first wrong launch" if _title(executable) == self.first_wrong else "also wrong"
            )
            note = f"this is launch {tally.wrong_launch} of the run, and {rank}"
            return Ran(
                replace(wrong, notes=(note, *wrong.notes)), executable.line, _title(executable)
            )
        worst = max(verdicts, key=lambda each: each.max_error)
        # The model's data may hide a fault, so the words are those that random data has earned.
        on_random = (each.dispatch.verdict for each in tally.built.kernels)
        is_sharp = all(each and each.is_sharp for each in on_random)
        agreement = f"{'matches' if is_sharp else 'is close to'} {worst.reference}"
        launches = f" in {counted(len(verdicts), 'launch')}" if len(verdicts) > 1 else ""
        details = f"{agreement}{launches}, largest error {worst.max_error:.2g}"
        return Ran(
            replace(worst, details=details, seconds=seconds), executable.line, _title(executable)
        )


def _title(executable: Executable) -> str:
    return f"{executable.name} from {executable.origin}" if executable.origin else executable.name


def _overflows(before: Interface, after: Interface, tally: _Tally) -> bool:
    is_meant = bool(_MINUS_INFINITY.search(tally.built.executable.text))
    has_new_ones = False
    for number, place in after.outputs().items():
        if not place.scalar.is_float or not (is_odd := ~np.isfinite(values := place.raw())).any():
            continue
        if is_read(subspan := before.subspans[number]):  # It may update only a part.
            is_odd &= np.isfinite(before.place_of(subspan).raw())
        has_new_ones |= bool((is_odd & ~(values < 0) if is_meant else is_odd).any())
    inputs = (before.place_of(op) for op in before.subspans if not is_written(op))
    return has_new_ones and all(np.isfinite(p.raw()).all() for p in inputs if p.scalar.is_float)

"""Builds a model as `kconfig build` does, and tells what executing its kernels shows."""

from collections.abc import Iterator
from dataclasses import replace

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.running.constants import Parameters
from kconfig.backends.iree.running.survey import survey
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.workflows.building.arguments import Arguments, arguments_for, function_named
from kconfig.workflows.building.inputs import Model, Route
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel, Chosen
from kconfig.workflows.limits import Progress
from kconfig.workflows.run_model import ModelRun
from kconfig.workflows.run_request import Event, Ran, RunRequest

_THOROUGH = Effort(Depth.THOROUGH, most_seconds=600)
"""Where the verdicts on random data are all that the user has asked for."""


class BuiltRun:
    def __init__(self, model: Model, route: Route, request: RunRequest, progress: Progress) -> None:
        self._model, self._route, self._request, self._progress = model, route, request, progress
        self._is_whole = bool(request.inputs or request.wants_results or request.saves_dispatch)
        self._arguments: Arguments | None = None
        self.failed = False
        self.results: list[Array] = []
        self.saved: str | None = None
        self.text = ""
        """Of the model with its dispatches."""

    def __iter__(self) -> Iterator[Event]:
        for event in self._events():
            is_error = isinstance(event, Diagnostic) and event.level is Level.ERROR
            self.failed |= is_error or (
                isinstance(event, Ran) and event.verdict.result is not Result.RIGHT
            )
            yield event

    def _events(self) -> Iterator[Event]:
        request, route = self._request, self._route
        self._refuse_unsuited()
        self._parameters = Parameters(request.parameters)
        errors = [each for each in route.diagnostics if each.level is Level.ERROR]
        yield from errors
        if errors and not (request.allow_illegal or request.iree_default):
            if all(each.rule for each in errors):
                yield Diagnostic(Level.NOTE, "--allow-illegal runs the config all the same")
            return
        for model, line in route.excerpts() or [(self._model, None)]:
            answer = build(model, route.target, self._build_request(), self._progress)
            said = (
                each for each in answer.diagnostics if not each.rule or each.level is Level.ERROR
            )
            yield from (replace(each, offset=None, line=line) if line else each for each in said)
            if built := answer.value:
                self.text = built.formed.text
                events = (
                    self._whole(built, self._arguments) if self._arguments else self._kernels(built)
                )
                yield from (
                    replace(e, line=line) if line and isinstance(e, Ran) else e for e in events
                )

    def _refuse_unsuited(self) -> None:
        target, backend = self._route.target, self._request.backend
        if not self._route.is_built and self._route.has_schedules:
            raise CannotRunError(
                "IREE does not read kconfig.schedule; take --backend simulator or wgpu"
            )
        if self._request.split.chunks or self._route.has_splits:
            raise CannotRunError(
                "IREE's code cannot be launched in chunks; take --backend simulator"
            )
        if target.family.device == "metal":
            raise CannotRunError("kconfig cannot run code for metal; take --backend simulator")
        if target.is_spirv and backend == "emulator":
            raise CannotRunError("the emulator reads no SPIR-V; take --backend vulkan")

    def _build_request(self) -> BuildRequest:
        request = self._request
        effort = Effort() if self._is_whole else _THOROUGH
        if request.whole and not self._is_whole:
            effort = replace(effort, depth=Depth.WHOLE)
        on_vulkan = request.backend == "vulkan" or self._route.target.is_spirv
        return BuildRequest(
            flags=request.flags,
            record=request.record,
            vulkan=on_vulkan,
            sizes=request.sizes,
            effort=replace(effort, seed=request.seed, counts=request.counts and not self._is_whole),
            picks=not request.iree_default,
            keeps_faults=True,
            links=self._is_whole and on_vulkan,
            inspect=self._inspect,
        )

    def _inspect(self, formed: Source) -> list[Sizes]:
        """Refuses what does not fit the model before anything is built."""
        request = self._request
        if not self._is_whole:
            if request.function:
                function_named(Parsed(formed).module, request.function)
            return []
        sizes = request.sizes[0] if request.sizes else Sizes(request.size)
        self._arguments = found = arguments_for(
            formed, request.function, request.inputs, sizes, request.seed
        )
        request.check_result_count(found.function, found.result_count)
        self._parameters.refuse_missing(Parsed(formed))
        return [found.sizes] if request.inputs else []

    def _kernels(self, built: BuiltModel) -> Iterator[Event]:
        """Each on random data of its own."""
        executables, name = built.executables, self._request.function
        if name:
            launched = survey(
                Parsed(built.formed).module, Sizes(1), name.removeprefix("@")
            ).launches
            executables = [each for each in executables if each.executable.bare_symbol in launched]
        if not executables:
            yield Diagnostic(Level.ERROR, "the file has no kernel that kconfig can run")
        for each in executables:
            for dispatch in (kernel.dispatch for kernel in each.kernels):
                assert dispatch.verdict
                verdict = dispatch.verdict
                if dispatch.chosen is Chosen.IREE and verdict.backend:
                    why = f", as {dispatch.reason}" if dispatch.is_dropped else ""
                    verdict = replace(
                        verdict, backend=f"{verdict.backend} with IREE's own config{why}"
                    )
                yield Ran(verdict, each.executable.line, dispatch.title)

    def _whole(self, built: BuiltModel, arguments: Arguments) -> Iterator[Event]:
        for name, array in arguments.invented.items():
            yield Diagnostic(Level.NOTE, f"{name} is not given, and is taken to be {array}")
        on_random = [
            e
            for e in self._kernels(built)
            if isinstance(e, Ran) and e.verdict.result is not Result.RIGHT
        ]
        if left_out := [each for each in on_random if each.verdict.is_too_slow]:
            yield from left_out
            return
        run = ModelRun(
            built, self._parameters, counts=self._request.counts, saves=self._request.saves_dispatch
        )
        yield from run.run(arguments, self._progress)
        self.results, self.saved = run.results, run.saved
        if not run.first_wrong:  # The model's own data may hide a fault.
            for each in (each for each in on_random if each.verdict.result is Result.WRONG):
                yield replace(
                    each,
                    verdict=replace(
                        each.verdict, details=f"on random data, {each.verdict.details}"
                    ),
                )

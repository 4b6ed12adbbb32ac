"""Runs a model: the kernels that `build` would ship, or else its portable schedules."""

from collections.abc import Iterator

from kconfig.backends.iree.toolchain import has_iree
from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.schedule.arrays import Array
from kconfig.targets.target import Target
from kconfig.workflows.building.inputs import Model, Route, require_iree, route_of
from kconfig.workflows.errors import UsageError
from kconfig.workflows.expected import compared, usual_tolerance
from kconfig.workflows.limits import Progress
from kconfig.workflows.run_data import read_array
from kconfig.workflows.run_request import Event, Ran, RunRequest
from kconfig.workflows.run_schedules import ScheduleRun


class Run:
    """Iterating it runs the model, and gives each message and each verdict."""

    def __init__(
        self,
        model: Model,
        target: Target | None,
        request: RunRequest,
        progress: Progress = lambda *_: None,
    ) -> None:
        self._model, self._target, self._request, self._progress = model, target, request, progress
        self.failed = False
        self.results: list[Array] = []
        """One for each of the function's, if they were asked for and could be had."""
        self.saved_dispatch: str | None = None

    def __iter__(self) -> Iterator[Event]:
        request = self._request
        expected = {n: (path, read_array(path)) for n, path in enumerate(request.expected)}
        route = route_of(self._model, self._target)
        if self._runs_built_code(route):
            from kconfig.workflows.run_built import BuiltRun  # It needs IREE.

            built = BuiltRun(self._model, route, request, self._progress)
            yield from built
            self.failed, self.results, self.saved_dispatch = (
                built.failed,
                built.results,
                built.saved,
            )
            text = built.text
        else:
            if route.is_built and request.backend is None:
                why = "the simulator checks kconfig's model of a config, not the built code"
                yield Diagnostic(Level.NOTE, why)
            source = self._model.with_weights()
            schedules = ScheduleRun(source, self._target, request)
            yield from schedules
            self.failed, self.results, text = schedules.failed, schedules.results, source.text
        rtol = usual_tolerance(text) if request.rtol is None else request.rtol
        for each in compared(self.results, expected, rtol, request.atol) if self.results else ():
            self.failed |= not each.is_close
            yield each

    def _runs_built_code(self, route: Route) -> bool:
        request, backend = self._request, self._request.backend
        needs_iree = backend in ("emulator", "vulkan") or not self._model.is_linalg
        needs_iree |= request.iree_default and not route.has_schedules
        if backend in ("simulator", "wgpu") and (
            request.flags or request.parameters or request.saves_dispatch
        ):
            raise UsageError(
                f"--backend {backend} runs no code of IREE's, which these flags are for"
            )
        if backend in ("simulator", "wgpu"):
            return False
        if needs_iree or request.flags or request.parameters or request.saves_dispatch:
            require_iree()
            return True
        is_split = bool(request.split.chunks) or route.has_splits
        return (
            route.is_built and has_iree() and route.target.family.device != "metal" and not is_split
        )


def verdicts_of(
    name: str, text: bytes, target: Target | None
) -> Iterator[tuple[int | None, Level, str]]:
    """For a file's own configs, and IREE's where it has none. A note is a kernel that is right."""
    request = RunRequest(iree_default=True, allow_illegal=True)
    model = Model.of(name, text)
    route = route_of(model, target)
    if not route.has_kernels:
        yield None, Level.REMARK, "not executed: it has no op that can run"
        return
    for event in Run(model, target, request):
        if isinstance(event, Ran):
            level = Level.NOTE if event.verdict.result is Result.RIGHT else Level.ERROR
            yield event.line, level, event.verdict.summary
        elif isinstance(event, Diagnostic) and event.level is Level.ERROR:
            yield (
                event.line,
                Level.ERROR,
                "; ".join([f"not executed: {event.message}", *event.notes]),
            )

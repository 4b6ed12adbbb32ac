"""Configures a file and runs its schedules: on the simulator, or as shaders on wgpu."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from xdsl.ir import Operation, SSAValue

from kconfig.backends.chunks import Scheduled
from kconfig.backends.host.function_run import FROM_STAND_INS, RunStep, run_function
from kconfig.backends.host.values import Host, UnknownValueError
from kconfig.backends.job import Backend, Executor
from kconfig.backends.simulator.backend import Simulator
from kconfig.backends.verdict import Result, verdict_of
from kconfig.decide.configure import Configure
from kconfig.decide.state import Outcome
from kconfig.ir.diagnostics import Diagnostic, InputError, Level
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import function_name, op_name, op_offset
from kconfig.ir.reader import Document
from kconfig.ir.running.functions import functions_with_kernels
from kconfig.ir.source import Source
from kconfig.ir.stated import config_of
from kconfig.kernel.computation import CannotRunError
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.arrays import Array
from kconfig.targets.target import Target
from kconfig.words import some_of
from kconfig.workflows.configure import process_in_memory
from kconfig.workflows.errors import UsageError
from kconfig.workflows.run_data import output_values, read_inputs
from kconfig.workflows.run_request import Event, Ran, RunRequest


class _FileRun:
    """Says how each kernel of a configured file is executed."""

    def __init__(
        self, document: Document, outcomes: Sequence[Outcome], request: RunRequest
    ) -> None:
        """Configs that the verifier refuses are run like any other. Raises `CannotRunError`."""
        self._document, self._request = document, request
        backend_for = cache(partial(_backend, request.backend))
        self.kernels: dict[LiftedKernel, Executor] = {}
        self._taken: set[Operation] = set()
        for outcome in (each for each in outcomes if each.has_config):
            if (lifted := outcome.lifted) and not lifted.obstacle:
                self._taken.update(lifted.group.ops)
                if plan := outcome.plan or config_of(lifted).plan:
                    self.kernels[lifted] = Scheduled(backend_for(plan.target), plan)
        self.functions = functions_with_kernels(document.module)

    def host(
        self, function: Operation, given: Mapping[SSAValue, Array], results: tuple[SSAValue, ...]
    ) -> Host:
        """`results` will be computed whole, and from the file's own data."""
        text, request = self._document.source.text, self._request
        return Host(function, text, given, request.seed, request.size, results)

    def runs(self, lifted: LiftedKernel) -> bool:
        return lifted.root in self._taken and not lifted.obstacle


def _backend(name: str | None, target: Target) -> Backend:
    if name != "wgpu":
        return Simulator()
    from kconfig.backends.webgpu.device import WgpuBackend

    return WgpuBackend(target)


class ScheduleRun:
    """Iterating it runs the file, and gives each message and each verdict at once."""

    def __init__(self, source: Source, target: Target | None, request: RunRequest) -> None:
        self._source, self._request = source, request
        configure = Configure(
            record=request.record,
            in_memory=request.backend is not None,
            for_shaders=request.backend == "wgpu",
        )
        action = VerifyKernelConfig() if request.iree_default else configure
        self._processed = process_in_memory(source, target, request.split, action)
        self.failed = self._processed.failed
        self.results: list[Array] = []
        """One for each of the request's outputs, unless the run has failed."""
        self._has_tried = False
        self._causes_said = {FROM_STAND_INS}

    def __iter__(self) -> Iterator[Event]:
        request, outcomes = self._request, self._processed.outcomes
        yield from self._processed.diagnostics
        if not (document := self._processed.document):
            return
        refused = (each.lifted for each in outcomes if each.has_config and not each.plan)
        could_run = any(lifted and config_of(lifted).plan for lifted in refused)
        if self.failed and not (request.allow_illegal and could_run):
            if could_run:
                yield Diagnostic(Level.NOTE, "--allow-illegal runs the config all the same")
            return
        try:
            self._run = _FileRun(document, outcomes, request)
            for function in self._functions():
                yield from self._run_function(function)
        except InputError as error:
            raise CannotRunError(str(error)) from None
        yield from self._fail_if_nothing_ran()

    def _line_of(self, op: Operation | None) -> int | None:
        offset = op_offset(op) if op else None
        return None if offset is None else self._source.line(offset)

    def _fail_if_nothing_ran(self) -> Iterator[Diagnostic]:
        if self._has_tried:
            return
        self._has_tried = True
        outcomes = self._processed.outcomes
        if not (kernels := [o.lifted for o in outcomes if o.lifted and not o.lifted.obstacle]):
            yield self._message(None, Level.ERROR, "the file has no kernel that kconfig can run")
            return
        if any(lifted.target.is_for_iree for lifted in kernels):
            own = "vulkan" if kernels[0].target.is_spirv else "emulator"
            remedy = f"--backend {own} checks IREE's own code, and --target webgpu"
        else:
            remedy = "--backend simulator or --backend wgpu"
        remedy += " checks kconfig's portable schedules"
        yield self._message(None, Level.ERROR, f"no kernel was checked; {remedy}")

    def _functions(self) -> list[Operation]:
        request, functions = self._request, self._run.functions
        listed = some_of([f"@{function_name(each)}" for each in functions])
        if request.function is not None and functions:
            name = request.function.removeprefix("@")
            if not (functions := [each for each in functions if function_name(each) == name]):
                raise UsageError(f"no function @{name} has a kernel, but these do: {listed}")
        if len(functions) > 1 and (request.inputs or request.wants_results):
            raise UsageError(f"--input and --output need one --function of {listed}")
        return functions

    def _run_function(self, function: Operation) -> Iterator[Event]:
        results = output_values(function, self._request)
        host = self._run.host(function, read_inputs(function, self._request.inputs), results)
        yield from self._unchecked_ops(function)
        for step in run_function(function, self._run.kernels, host):
            self._has_tried |= bool(step.verdict or step.failure)
            yield from self._events(step)
            if step.failure and results:
                return
        if results:
            yield from self._fail_if_nothing_ran()
        try:
            self.results = [] if self.failed else [host.value(result) for result in results]
        except UnknownValueError as reason:
            raise CannotRunError(f"--output needs the function's results, but {reason}") from None

    def _unchecked_ops(self, function: Operation) -> Iterator[Diagnostic]:
        by_reason: dict[str | None, list[Outcome]] = {}
        lines = {self._source.line(op_offset(op) or 0) for op in function.walk()}
        for each in self._processed.outcomes:
            is_own = each.function == function_name(function) and each.line in lines
            reason = each.lifted.obstacle if each.lifted and each.has_config else each.reason
            if is_own and reason and not (each.lifted and self._run.runs(each.lifted)):
                by_reason.setdefault(reason, []).append(each)
        for reason, (first, *others) in by_reason.items():
            ops = f"{first.op} and {len(others)} more ops are" if others else f"{first.op} is"
            message = f"{ops} not checked{', and left to numpy' * bool(first.kind)}: {reason}"
            yield Diagnostic(Level.NOTE, message, line=first.line)

    def _events(self, step: RunStep) -> Iterator[Event]:
        op = step.op
        for cause, names in step.stand_ins.items():
            if cause not in self._causes_said:
                self._causes_said.add(cause)
                values = f"{some_of(names)}, for all values alike and for what follows from them"
                yield self._message(op, Level.NOTE, f"random data stands in for {values}: {cause}")
        for name, array in step.invented.items() if self._request.inputs else ():
            yield self._message(op, Level.NOTE, f"{name} is not given, and is taken to be {array}")
        if step.failure:
            yield self._message(op, Level.ERROR, f"cannot run {op_name(op)}: {step.failure}")
        if step.verdict:
            verdict = verdict_of(step.verdict, step.output_names)
            self.failed |= verdict.result is not Result.RIGHT
            yield Ran(replace(verdict, op=op_name(op)), self._line_of(op))

    def _message(self, op: Operation | None, level: Level, text: str) -> Diagnostic:
        self.failed |= level is Level.ERROR
        return Diagnostic(level, text, line=self._line_of(op))

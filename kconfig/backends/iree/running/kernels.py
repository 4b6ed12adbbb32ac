"""Executes one built kernel, on made-up data or on a model's own, and judges its results."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from xdsl.ir import Operation, OpResult

from kconfig.backends.data.elements import as_element
from kconfig.backends.data.inputs import job_of
from kconfig.backends.data.shapes import resolve_shapes
from kconfig.backends.host.verdict import Attempt, RunVerdict, judge
from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.emulator.memory import Region
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.mlir import Parsed, all_named, body_of, maker_of, symbol_of, walk
from kconfig.backends.iree.running import made_up_data
from kconfig.backends.iree.running.constants import constant_bytes
from kconfig.backends.iree.running.cpu_reference import CpuReference
from kconfig.backends.iree.running.emulated import Emulated
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.interface import STORES, Interface
from kconfig.backends.iree.running.on_device import Caller, OnVulkan, directly
from kconfig.backends.iree.running.sample import corners
from kconfig.backends.iree.running.tensors import Place, from_bytes
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.backends.job import Execution, Job, Sample, TooSlowError
from kconfig.backends.reference.comparison import Expected
from kconfig.backends.reference.evaluate import StrayError, refuse_strays
from kconfig.backends.reference.work import seconds_for
from kconfig.backends.verdict import Result, Verdict, verdict_of
from kconfig.decide.state import ModuleState
from kconfig.ir.diagnostics import InputError
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import function_name, op_name
from kconfig.ir.reader import read
from kconfig.ir.running.computation import Binding, bind
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError, Computation
from kconfig.kernel.coverage import reaches_all_of
from kconfig.schedule.arrays import Array
from kconfig.schedule.structure import StructureError

_REFERENCE_SECONDS = {Depth.BRIEF: 1, Depth.THOROUGH: 20}
"""Past this, numpy computes only parts of what a device has computed whole."""


class Runner(Protocol):
    def run(self, interface: Interface, outputs: Mapping[int, Place], effort: Effort) -> Execution:
        """Its outputs are the places' raw elements. Raises `CannotRunError`."""


@dataclass(frozen=True)
class Code:
    """One executable, each text with the resources that it uses."""

    source: str
    """As IREE has formed it, which says what it must compute."""
    translated: str


class KernelRuns:
    def __init__(self, code: Code, toolchain: Toolchain, call: Caller = directly) -> None:
        self._code, self._toolchain, self._call = code, toolchain, call
        self._source = Parsed(Source("", code.source))
        self.functions = {symbol_of(op): op for op in all_named(self._source.module, "func.func")}
        self.reference = CpuReference(code.source, toolchain, call)
        self._models: dict[str, _Model | None] = {}

    @cached_property
    def _runner(self) -> Runner:
        target, translated = self._toolchain.target, self._code.translated
        if not target.is_spirv:
            return Emulated(translated, target.arch)
        if target.family.device != "vulkan":
            raise CannotRunError("kconfig cannot execute code for Metal")
        return OnVulkan(translated, self._toolchain, self._call)

    def check(self, launch: Launch, effort: Effort) -> Verdict:
        """On random data. Raises `CannotRunError`."""
        interface, runner = Interface(self.functions[launch.export], launch), self._runner
        if model := self._model(interface):
            with self._unless_numpy_fails(launch):
                job = model.random_job(interface, effort.seed)
                executor = _Executor(model, interface, runner, effort)
                return model.verdict(judge(job, executor, effort.seed, is_users=False))
        interface = interface.allocate()
        made_up_data.fill(interface, effort.seed)
        attempt = self._beside_cpu(interface, effort)
        if attempt.execution.hazards and made_up_data.has_made_up_subscripts(interface.function):
            raise CannotRunError("kconfig finds no indices that are sure to be valid for it")
        return self._cpu_verdict(attempt, interface)

    def run(self, launch: Launch, regions: Sequence[Region], effort: Effort) -> Verdict:
        """On the data in the regions, where it leaves its results. Raises `CannotRunError`."""
        interface = Interface(self.functions[launch.export], launch, regions)
        if model := self._model(interface):
            job = expected = None
            with self._unless_numpy_fails(launch):
                job = model.job_on(interface)
                expected = job and Expected(job)
            if job and expected:
                done = model.executed(job, interface, self._runner, effort)
                comparison = expected.compare(done.outputs) if done.outputs else None
                return model.verdict(RunVerdict(Attempt(done, comparison)))
        verdict = self._cpu_verdict(self._beside_cpu(interface, effort), interface)
        if verdict.result is Result.WRONG:
            with suppress(UnknownOpError):  # The indices are computed in the dispatch.
                made_up_data.refuse_repeated_indices(interface)
        return verdict

    def staged(self, launch: Launch) -> Interface:
        """Buffers with random inputs."""
        interface = Interface(self.functions[launch.export], launch)
        if model := self._model(interface):
            return model.stage(model.random_job(interface, 0), interface)
        made_up_data.fill(staged := interface.allocate(), 0)
        return staged

    def expected(self, staged: Interface) -> list[tuple[Place, tuple[Array, Array]]]:
        """Each result's values and bounds. Where it is not computed, the bound is infinite."""
        with self._unless_numpy_fails(staged.launch):
            if (model := self._model(staged)) and (job := model.job_on(staged)):
                return list(model.expected(job, staged))
        values = self.reference.results(staged)
        bounds = self.reference.bounds(staged, values)
        return [(place, (values[n], bounds[n])) for n, place in staged.outputs().items()]

    @contextmanager
    def _unless_numpy_fails(self, launch: Launch) -> Iterator[None]:
        """Some gaps in numpy's model show only once it is evaluated. The CPU's code then serves."""
        try:
            yield
        except (TooSlowError, StrayError):
            raise
        except CannotRunError:
            self._models[launch.export] = None

    def _model(self, interface: Interface) -> "_Model | None":
        """numpy's, where it covers all that the function does."""
        name = interface.launch.export
        if name not in self._models:
            own = [each for each in self._lifted if function_name(each.group.function) == name]
            try:
                self._models[name] = (
                    _Model(own[0], interface, self._source) if len(own) == 1 else None
                )
            except CannotRunError:
                self._models[name] = None
        return self._models[name]

    @cached_property
    def _lifted(self) -> list[LiftedKernel]:
        try:
            return list(ModuleState(None).kernels(read(Source("", self._code.source)).module))
        except (InputError, StructureError):
            return []

    def _beside_cpu(self, interface: Interface, effort: Effort) -> Attempt:
        before, outputs = interface.copy(), interface.outputs()
        done = self._runner.run(interface, outputs, effort)
        if done.hazards:  # A stray index would crash the CPU.
            return Attempt(replace(done, unwritten=None))
        expected, earlier = self.reference.results(before), before.outputs()
        unwritten = {
            number: mask & _differ(expected[number], earlier[number].raw())
            for number, mask in (done.unwritten or {}).items()
            # A copy may fill only a part of its tensor, which a count of a sample cannot tell.
            if not done.sample or done.sample.is_traced
        }
        checked = done.sample.checked if done.sample else None
        comparison = self.reference.compare(before, expected, outputs, checked)
        return Attempt(replace(done, unwritten=unwritten), comparison)

    def _cpu_verdict(self, attempt: Attempt, interface: Interface) -> Verdict:
        names = {number: place.buffer.name for number, place in interface.outputs().items()}
        ops = (op.name for op in walk(interface.function) if not op.name.endswith(_INNER_OPS))
        computing = [name for name in ops if name.startswith(("linalg.", "iree_linalg_ext."))]
        main = next((name for name in computing if name not in _MINOR_OPS), None)
        op = main or next(reversed(computing), "a copy")
        return replace(verdict_of(RunVerdict(attempt), names), op=op)


_INNER_OPS = ".yield", ".index"
_MINOR_OPS = "linalg.fill", "linalg.generic"


def _differ(first: Array, second: Array) -> Array:
    return np.asarray((first != second) & ~((first != first) & (second != second)))


class _Model:
    """A function's Computation, and the value in IREE's reading behind each of its tensors."""

    def __init__(self, lifted: LiftedKernel, interface: Interface, source: Parsed) -> None:
        """Raises `CannotRunError`."""
        self._op, binding = op_name(lifted.root), bind(lifted)
        self.computation = computation = _named_by_role(binding.computation)
        numbers = *computation.inputs, *computation.outputs
        self._values = {n: _twin(binding, n, lifted, interface.function) for n in numbers}
        self._in_memory = [n for n in computation.inputs if interface.is_in_memory(self._values[n])]
        if len(all_named(interface.function, *STORES)) != len(computation.outputs):
            raise CannotRunError("it stores more than its ops' results")
        self._tables: dict[int, Array] = {}
        """Small weights, which IREE puts into the code."""
        for number in set(computation.inputs).difference(self._in_memory):
            value = self._values[number]
            if computation.tensors[number].shape:
                data = constant_bytes(maker_of(value).attributes["value"], source)
                self._tables[number] = from_bytes(data, value.type, tuple(value.type.shape))
            else:
                interface.numbers.value(value)
        self.shapes(interface)

    def inputs(self, interface: Interface) -> dict[int, Place]:
        return {number: interface.source(self._values[number]) for number in self._in_memory}

    def outputs(self, interface: Interface) -> dict[int, Place]:
        return {n: interface.destination(self._values[n]) for n in self.computation.outputs}

    def shapes(self, interface: Interface) -> dict[int, tuple[int, ...]]:
        places, tensors = self.inputs(interface) | self.outputs(interface), self.computation.tensors
        return {n: place.shape for n, place in places.items() if None in tensors[n].shape}

    def random_job(self, interface: Interface, seed: int) -> Job:
        """Raises `CannotRunError` if the launch's sizes do not fit the ops."""
        return job_of(self.computation, {}, self.shapes(interface), seed)

    def expected(self, job: Job, staged: Interface) -> Iterator[tuple[Place, tuple[Array, Array]]]:
        sample = _sample_if_slow(job, _REFERENCE_SECONDS[Depth.BRIEF])
        results = Expected(job, sample).results
        for number, place in self.outputs(staged).items():
            mask = sample.checked[number] if sample else np.ones(job.shapes[number], bool)
            values, bounds = (
                np.zeros(mask.shape, results[number].value.dtype),
                np.full(mask.shape, np.inf),
            )
            values[mask], bounds[mask] = (
                results[number].value.ravel(),
                results[number].error_or_zero.ravel(),
            )
            yield place, (values.reshape(place.shape), bounds.reshape(place.shape))

    def stage(self, job: Job, interface: Interface) -> Interface:
        """New buffers with the job's inputs, and poison where results go."""
        ops = self.computation.ops
        staged = interface.allocate(min(o.element.bytes for op in ops for o in op.nest.outputs))
        inputs, outputs = self.inputs(staged), self.outputs(staged)
        for number, place in (*inputs.items(), *outputs.items()):
            place.buffer.name = self.computation.tensors[number].name
        for place in outputs.values():
            place.poison()
        for number, place in inputs.items():
            place.write(job.inputs[number].reshape(place.shape))
        return staged

    def found(self, interface: Interface, shapes: Sequence[tuple[int, ...]]) -> dict[int, Array]:
        """The inputs as the kernel finds them: the host sets its scalars, and loads may overlap."""
        tensors, found = self.computation.tensors, {}
        for number, place in self.inputs(interface).items():
            values = place.read(tensors[number].element).reshape(shapes[number])
            may_change = any(r.writable and r.buffer is place.buffer for r in interface.regions)
            found[number] = values.copy() if may_change else values
        for number, table in self._tables.items():
            found[number] = as_element(table, tensors[number].element).reshape(shapes[number])
        for number in set(self.computation.inputs).difference(found):
            scalar = interface.numbers.value(self._values[number])
            found[number] = as_element(scalar, tensors[number].element).reshape(())
        return found

    def job_on(self, interface: Interface) -> Job | None:
        """None where a tensor is empty. Raises `StrayError` for an index out of range."""
        known = self.shapes(interface)
        if any(0 in shape for shape in known.values()):
            return None
        shapes = resolve_shapes(self.computation, known, 1)
        job = Job(self.computation, self.found(interface, shapes), shapes)
        refuse_strays(job)
        return job

    def executed(self, job: Job, interface: Interface, runner: Runner, effort: Effort) -> Execution:
        places, tensors = self.outputs(interface), self.computation.tensors
        done = runner.run(interface, places, effort)
        if not done.outputs:
            return done
        outputs = {n: p.read(tensors[n].element).reshape(job.shapes[n]) for n, p in places.items()}
        unwritten = {
            number: mask.reshape(job.shapes[number])
            for number, mask in (done.unwritten or {}).items()
            if self._is_written_whole(number)
        }
        return replace(done, outputs=outputs, unwritten=unwritten)

    def verdict(self, judged: RunVerdict) -> Verdict:
        names = {n: self.computation.tensors[n].name for n in self.computation.outputs}
        return replace(verdict_of(judged, names), op=self._op)

    def _is_written_whole(self, number: int) -> bool:
        op, position = self.computation.producers[number]
        return reaches_all_of(op.nest, op.nest.outputs[position])


@dataclass(frozen=True)
class _Executor:
    model: _Model
    interface: Interface
    runner: Runner
    effort: Effort

    def execute(self, job: Job) -> Execution:
        staged = self.model.stage(job, self.interface)
        inputs = self.model.found(staged, job.shapes)
        done = self.model.executed(job, staged, self.runner, self.effort)
        if isinstance(self.runner, OnVulkan) and (
            limit := _REFERENCE_SECONDS.get(self.effort.depth)
        ):
            done = replace(done, sample=_sample_if_slow(job, limit))
        return replace(done, inputs=inputs)


def _named_by_role(computation: Computation) -> Computation:
    """IREE's own names for a dispatch's values tell the user nothing."""
    tensors = list(computation.tensors)
    for role, numbers in (("input", computation.inputs), ("output", computation.outputs)):
        for place, number in enumerate(numbers):
            tensors[number] = replace(tensors[number], name=f"{role}{place}")
    return replace(computation, tensors=tuple(tensors))


def _sample_if_slow(job: Job, seconds: float) -> Sample | None:
    shapes = {number: job.shapes[number] for number in job.computation.outputs}
    return corners(shapes) if seconds_for(job) > seconds else None


def _twin(binding: Binding, number: int, lifted: LiftedKernel, function: Any) -> Any:
    """A tensor's value in IREE's reading."""
    value, twin = binding.values[number], function
    assert isinstance(value, OpResult)
    for position in reversed(list(_positions(value.op, lifted.group.function))):
        twin = body_of(twin).operations[position].operation
    return twin.results[value.index]


def _positions(op: Operation, function: Operation | None) -> Iterator[int]:
    """The op's place in its block, and that of each op around it within the function."""
    while op is not function and op.parent and (outer := op.parent_op()):
        yield op.parent.get_operation_index(op)
        op = outer

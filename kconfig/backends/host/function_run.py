"""Runs a function's kernels in order, each on the results of those before it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from xdsl.ir import Operation, SSAValue

from kconfig.backends.data.inputs import job_of
from kconfig.backends.data.random_data import random_inputs, steering_inputs
from kconfig.backends.host.values import Host, UnknownValueError
from kconfig.backends.host.verdict import RunVerdict, judge
from kconfig.backends.job import Execution, Executor, Job
from kconfig.backends.reference.evaluate import StrayError, evaluate, refuse_strays
from kconfig.ir.lift import UnsupportedError, is_tensor_op, lift
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import OpGroup, results_of
from kconfig.ir.ops import op_name
from kconfig.ir.running.computation import Binding, bind
from kconfig.ir.running.functions import returned_by
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.schedule.split import SplitError

FROM_STAND_INS = "it is computed from random data itself"


@dataclass
class RunStep:
    """What became of one kernel, or of one op that has no config."""

    op: Operation
    stand_ins: dict[str, list[str]] = field(default_factory=dict)
    """By cause, the inputs that could not be computed and are random."""
    invented: dict[str, Array] = field(default_factory=dict)
    """The function's arguments that were not given, and that this step chose."""
    failure: CannotRunError | SplitError | None = None
    verdict: RunVerdict | None = None
    output_names: dict[int, str] = field(default_factory=dict)

    @property
    def execution(self) -> Execution | None:
        return self.verdict.first.execution if self.verdict else None

    @property
    def is_wrong(self) -> bool:
        return self.verdict is not None and self.verdict.decisive.is_wrong

    @property
    def is_undecided(self) -> bool:
        """Nothing is wrong, but no data was found on which a fault would show."""
        return self.verdict is not None and self.verdict.decisive.doubt.is_blind


def run_function(
    function: Operation, kernels: Mapping[LiftedKernel, Executor], host: Host
) -> Iterator[RunStep]:
    """A kernel runs in the place of its last op, where all of its inputs are there."""
    own = [lifted for lifted in kernels if function.is_ancestor(lifted.root)]
    at_last_op = {lifted.group.ops[-1]: lifted for lifted in own}
    groups = [lifted.group for lifted in own]
    # A fill may be repeated in one kernel and read from memory by another.
    fused = {op for each in groups for op in each.ops if not _is_tensor_fill(op, each)}
    done: set[Operation] = set()
    kept = set(returned_by(function))
    for op in function.walk():
        if lifted := at_last_op.get(op):
            yield _step(lifted.group, host, lifted, kernels[lifted])
            done.update(lifted.group.ops)
            _release(host, lifted.group.ops, done, kept)
        elif not is_tensor_op(op):
            host.pass_over(op)
        elif op not in fused and not _only_serves(op, groups) and (group := _alone(op, host)):
            yield _step(group, host)
            done.add(op)
            _release(host, [op], done, kept)


def _is_tensor_fill(op: Operation, group: OpGroup) -> bool:
    return op is not group.root and group.nests[op].is_fill and bool(op.results)


def _only_serves(op: Operation, groups: Sequence[OpGroup]) -> bool:
    """Whether all that use the op's values have it in their own kernel."""
    inside = {other for group in groups if op in group.ops for other in group.ops}
    users = {use.operation for result in op.results for use in result.uses}
    return bool(inside) and all(user in inside or op_name(user) == "tensor.dim" for user in users)


def _alone(op: Operation, host: Host) -> OpGroup | None:
    try:
        return OpGroup(None, op, [op], {op: lift(op)})
    except UnsupportedError:
        host.pass_over(op)
        return None


def _release(
    host: Host, ops: Sequence[Operation], done: set[Operation], kept: set[SSAValue]
) -> None:
    """A whole model's tensors need not all be in memory at once."""
    for value in {value for op in ops for value in op.operands} - kept:
        if all(use.operation in done for use in value.uses):
            host.values.pop(value, None)


def _step(
    group: OpGroup, host: Host, lifted: LiftedKernel | None = None, executor: Executor | None = None
) -> RunStep:
    step = RunStep(group.root)
    try:
        binding = bind(lifted) if lifted else Binding(group)
        job = _job(binding, host, step)
        step.output_names = {n: job.computation.tensors[n].name for n in job.computation.outputs}
        if executor:
            step.verdict = judge(job, executor, host.seed, host.has_users_data)
        outputs = step.execution.outputs if step.execution else evaluate(job)
    except (CannotRunError, SplitError) as error:
        step.failure = error
        for value in (value for op in group.ops for value in results_of(op)):
            host.lose(value, f"the {op_name(group.root)} that computes it did not run")
        return step
    for number in binding.computation.outputs:
        value = binding.values[number]
        if step.stand_ins:  # Layers of random weights would soon overflow, and then prove nothing.
            host.lose(value, FROM_STAND_INS)
        else:
            host.values[value] = outputs[number]
    return step


def _job(binding: Binding, host: Host, step: RunStep) -> Job:
    computation, values = binding.computation, binding.values
    # A kernel knows best which random values suit it, so it chooses the arguments that it reads.
    chosen = {a: n for n in computation.inputs if (a := host.open_argument_behind(values[n]))}
    given = {}
    needed = (n for n in computation.inputs if n not in chosen.values())
    for number in needed:
        try:
            given[number] = host.value(values[number])
        except UnknownValueError as reason:
            name = computation.tensors[number].name
            if values[number] in host.must_be_real:
                raise CannotRunError(f"--output depends on {name}, but {reason}") from None
            step.stand_ins.setdefault(str(reason), []).append(name)
    given |= {n: host.value(values[n]) for a, n in chosen.items() if a in host.values}
    dynamic = [n for n, tensor in enumerate(computation.tensors) if None in tensor.shape]
    shapes = {n: shape for n in dynamic if n not in given and (shape := host.shape(values[n]))}
    job = job_of(computation, given, shapes, host.seed, host.size)
    for argument, number in chosen.items():
        if number in given:
            continue
        host.choose(argument, job.inputs[number])
        step.invented[computation.tensors[number].name] = job.inputs[number]
    for number in dynamic:
        host.derive_sizes(values[number], job.shapes[number])
    return _within_bounds(job, given.keys(), host, step)


def _within_bounds(job: Job, given: Collection[int], host: Host, step: RunStep) -> Job:
    """Subscripts that come from random arguments through other ops may be any numbers."""
    if not (steering := sorted(steering_inputs(job).intersection(given))):
        return job
    try:
        refuse_strays(job)
    except StrayError as error:
        if host.has_users_data or host.must_be_real:
            raise
        step.stand_ins[str(error)] = [job.computation.tensors[n].name for n in steering]
        return replace(job, inputs={**job.inputs, **random_inputs(job, steering, host.seed)})
    return job

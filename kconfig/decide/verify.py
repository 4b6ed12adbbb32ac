"""Judges the configs that stand in a module, and puts each verdict into words."""

from collections.abc import Iterator, Sequence
from itertools import islice

from xdsl.ir import Operation

from kconfig.decide.state import NO_CONFIG, ModuleState, Status
from kconfig.ir import placement
from kconfig.ir.annotate import config_text
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.iree.policy import unsafe_default
from kconfig.ir.lifted_kernel import NO_OP, LiftedKernel
from kconfig.ir.mentions import holds_config
from kconfig.ir.op_groups import is_formed
from kconfig.ir.ops import all_ops, function_name, is_function, op_name, op_text
from kconfig.ir.stated import LONE_LOWERING, config_of, has_schedule, has_spirv_config, stated_on
from kconfig.schedule.rules import UNREAD_CONFIG, Finding
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.structure import StructureError
from kconfig.search.nearest import nearest_legal
from kconfig.targets.target import Target


def verify(state: ModuleState, lifted: LiftedKernel, is_new: bool = False) -> None:
    if has_schedule(lifted):  # Its lists go by the loops as written, not as IREE would have them.
        lifted = lifted.on(lifted.target.for_shaders())
    elif has_spirv_config(lifted) and not state.targets.backend_of(lifted.root):
        lifted = lifted.on(lifted.target.through_spirv())
    stated = config_of(lifted)
    found = stated.findings()
    for each in messages(stated.plan, found, suggests=not lifted.obstacle):
        state.add(lifted.root, each)
    is_legal = not any(finding.rule.is_error for finding in found)
    state.record(lifted, stated.plan if is_legal else None, is_new)


def verify_default(state: ModuleState, lifted: LiftedKernel) -> None:
    """For a kernel without a config, which gets IREE's own."""
    state.skip(lifted, NO_CONFIG)
    try:
        if any(key.startswith("kconfig.") for key in lifted.root.attributes):
            _ = lifted.kernel  # Reads the pins, which may be malformed.
        unsafe = unsafe_default(lifted, "the op has no config", "give it one with --kernel-config")
    except StructureError as error:
        unsafe = error.finding
    if unsafe:
        state.report(lifted.root, unsafe)


def messages(
    plan: LaunchPlan | None, found: Sequence[Finding], suggests: bool
) -> Iterator[Diagnostic]:
    """What there is to say of a config, as yet without a position."""
    errors = [finding for finding in found if finding.rule.is_error]
    for finding in errors or found:
        is_last_error = errors and finding is errors[-1]
        notes = _nearest(plan) if suggests and is_last_error else ()
        yield Diagnostic.of(finding, None, *notes)
    strategy = plan and plan.schedule.strategy
    if not found and not plan:
        yield Diagnostic(Level.REMARK, "nothing was checked: the config states no workgroup_size")
    elif strategy and strategy.why_unchecked:
        unchecked = "tiles, ownership or shared memory"
        unchecked = unchecked if strategy.has_known_tile else f"the grid, {unchecked}"
        message = f"only the launch limits were checked, not {unchecked}: {strategy.why_unchecked}"
        yield Diagnostic(Level.REMARK, message)


def _nearest(plan: LaunchPlan | None) -> list[str]:
    nearest = plan and nearest_legal(plan)
    if not plan or not nearest:
        return []
    if nearest.strategy != plan.schedule.strategy.with_workgroup_size(nearest.workgroup_size):
        return [f"the nearest legal config is {config_text(nearest)}"]
    changes = []
    if nearest.workgroup_size != plan.schedule.workgroup_size:
        changes.append(f"workgroup_size = {list(nearest.workgroup_size)}")
    if nearest.subgroup_size != plan.schedule.subgroup_size:
        changes.append(f"subgroup_size = {nearest.subgroup_size}")
    return [f"the nearest legal config has {' and '.join(changes)}"] if changes else []


def report_stray_configs(
    state: ModuleState, module: Operation, kernels: Sequence[LiftedKernel]
) -> None:
    """Accounts for the configs that no kernel's verdict covers, so that none passes in silence."""
    lifted_of = {op: lifted for lifted in kernels for op in lifted.group.ops}
    judged = {lifted.group.function for lifted in kernels if lifted.group.is_configured}
    for op in all_ops(module):
        if op_name(op).startswith("transform."):
            _check_constant(state, op)
        elif (found := placement.mentions_on(op)) or op in lifted_of:
            # The ops inside a function share its target; its own would be the module's.
            inner = next(islice(op.walk(), 1, None), op) if is_function(op) else op
            target = state.targets.of(inner)
            if not isinstance(target, Target):
                continue
            keys = found + placement.without_prefix(op) if op in lifted_of else found
            strays = list(placement.unread(op, found, lifted_of.get(op)))
            for finding in (*placement.misnamed(keys), *strays):
                state.report(op, finding)
            if not strays:
                _check_back_end(state, op, inner)
            if op not in lifted_of and op not in judged and not strays:
                _judge_without_kernel(state, op, target)
    for lifted in kernels:
        _check_reader(state, lifted)
    _check_aliases(state)


def _check_reader(state: ModuleState, lifted: LiftedKernel) -> None:
    root = lifted.root
    backend = state.targets.backend_of(root)
    is_for_iree = lifted.target.is_for_iree or backend is not None
    if not (outcome := state.outcomes.get(root)):
        return
    # As any other warning, it waits until the schedule has no errors.
    is_due = outcome.status is Status.KEPT and (outcome.plan or not has_schedule(lifted))
    if is_due and (ignored := placement.ignored_schedule(lifted, is_for_iree)):
        state.report(root, ignored)
    function = lifted.group.function_with_translation
    if function and outcome.plan and not is_formed(function):
        message = (
            f"@{function_name(function)} is judged as a dispatch, since it has a translation_info; "
            "if iree-compile is to form its dispatches, only a compilation_info on the op counts"
        )
        state.say(Level.NOTE, function, message)


def _check_back_end(state: ModuleState, op: Operation, inner: Operation) -> None:
    target, backend = state.targets.of(inner), state.targets.backend_of(inner)
    if isinstance(target, Target) and (fault := placement.foreign_pipeline(op, target, backend)):
        state.report(op, fault)


def _judge_without_kernel(state: ModuleState, op: Operation, target: Target) -> None:
    """A function without tensor ops, or an op that IREE tiles and kconfig does not know."""
    if is_function(op) and "translation_info" in op.attributes:
        why = f"@{function_name(op)} has no op that kconfig has a model of"
    elif "compilation_info" in op.attributes:
        why = f"kconfig has no model of {op_name(op)}"
    else:
        holder: Operation | None = op
        while holder and "translation_info" not in holder.attributes:
            holder = holder.parent_op()
        if "lowering_config" in op.attributes and holder is None:
            state.report(op, LONE_LOWERING)
        return
    state.judged_without_kernel.add(op)
    stated = stated_on(op.attributes, NO_OP, target, why)
    for each in messages(stated.plan, stated.findings(), suggests=False):
        state.add(op, each)


def _check_constant(state: ModuleState, op: Operation) -> None:
    if op_name(op) != placement.SPEC_CONSTANT or not holds_config(op_text(op)):
        return
    if any(result.uses for result in op.results):
        _check_back_end(state, op, op)
    else:
        state.report(op, Finding(UNREAD_CONFIG, "nothing reads this config: its value has no use"))


def _check_aliases(state: ModuleState) -> None:
    for name, offset, text in state.aliases.unused() if state.aliases else ():
        if holds_config(text):
            finding = Finding(UNREAD_CONFIG, f"nothing reads the config in {name}: it is on no op")
            diagnostic = Diagnostic.of(finding, offset)
            if diagnostic not in state.diagnostics:
                state.diagnostics.append(diagnostic)

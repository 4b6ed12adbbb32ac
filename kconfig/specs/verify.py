"""Judges a tuning spec on its own: each config against the op that its matcher describes."""

from collections.abc import Iterator
from dataclasses import replace
from math import lcm

from xdsl.ir import Operation

from kconfig.decide.state import NO_CONFIG, ModuleState, Outcome, Status
from kconfig.decide.verify import messages
from kconfig.ir.diagnostics import Level
from kconfig.ir.iree.spec import conditions as asks
from kconfig.ir.iree.spec.demands import shape_conditions
from kconfig.ir.iree.spec.described import ContradictionError, Described, describe
from kconfig.ir.iree.spec.entries import Entry, Spec, read_spec
from kconfig.ir.iree.spec.entry_points import DEFAULT_NAME, ENTRY_POINT
from kconfig.ir.iree.spec.families import ATTENTION
from kconfig.ir.iree.spec.payload import ATTENTION_OP, RENAMED, Payload
from kconfig.ir.iree.spec.refusals import refusals
from kconfig.ir.iree.spec.symbols import name_of
from kconfig.ir.iree.spec.trace import CONFIG_NAMES
from kconfig.ir.lift import UnsupportedError
from kconfig.ir.lifted_kernel import NO_OP
from kconfig.ir.mentions import mentions
from kconfig.ir.ops import op_name
from kconfig.ir.placement import misnamed
from kconfig.ir.stated import Stated, stated_on
from kconfig.kernel.roles import kind_of
from kconfig.schedule.rules import MALFORMED_CONFIG, UNUSED_ENTRY, Finding, Ground
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.judge import verdicts
from kconfig.targets.target import Target

_UNTILED_SIZE = 64
"""Stands in for an open size that is not tiled. Every intrinsic's sides divide it."""
_SIZE_FREE = Ground.MALFORMED, Ground.OWNERSHIP
"""Rules whose verdict no size changes, though their message may name one."""
_WHAT_RUNS = (
    f"IREE runs the outermost module's sequences that have {ENTRY_POINT}, "
    f"or else only the first @{DEFAULT_NAME}"
)


def verify_spec(state: ModuleState, module: Operation) -> None:
    spec = read_spec(module)
    check_form(state, module, spec)
    for entries in spec.rounds:
        for place, entry in enumerate(entries):
            if why := why_never_matched(entry) or _why_shadowed(entry, entries[:place]):
                report_unused(state, entry, why)
    for entry in (*spec.listed, *spec.unlisted):
        target = state.targets.of(entry.matcher)
        if isinstance(target, Target):
            outcome = judge_alone(state, entry, target)
            state.outcomes[entry.matcher] = replace(outcome, line=state.line_of(entry.matcher))


def check_form(state: ModuleState, module: Operation, spec: Spec) -> None:
    """What neither a target nor a model has a part in."""
    for op, why in refusals(module):
        state.report(op, Finding(MALFORMED_CONFIG, f"IREE cannot load this spec: {why}"))
    for entry in spec.unlisted:
        if entry.matcher in spec.passed_over:
            report_unused(
                state, entry, "IREE does not run the entry point that lists it", _WHAT_RUNS
            )
        else:
            report_unused(state, entry, "no entry point lists it in a foreach_match")
    for entry in (each for each in spec.listed if each.drops_config):
        report_unused(state, entry, "its action does not annotate the op with the config")
    for op in spec.unread:
        message = f"kconfig does not follow {op_name(op)} in an entry point"
        state.say(Level.REMARK, op, f"{message}, so what it does is not checked")
    for entry in (*spec.listed, *spec.unlisted):
        for op in entry.trace.unread[:1]:
            message = f"kconfig does not understand this {op_name(op)}"
            state.say(Level.REMARK, op, f"{message}, so it cannot tell all that {entry.name} does")
        for key, value in entry.trace.annotations.items():
            for finding in misnamed(list(mentions(f"{key} = {value}"))):
                state.report(entry.matcher, finding)


def report_unused(state: ModuleState, entry: Entry, why: str, *notes: str) -> None:
    finding = Finding(UNUSED_ENTRY, f"{entry.name} is never applied: {why}")
    state.report(entry.matcher, finding, *notes)


def why_never_matched(entry: Entry) -> str | None:
    for condition in entry.trace.conditions:
        names = condition.names if isinstance(condition, asks.Named) else ()
        if condition == asks.InFamily(ATTENTION):
            names = (ATTENTION_OP,)
        if names and all(name in RENAMED for name in names):
            return f"IREE turns {names[0]} into {RENAMED[names[0]]} before it runs a spec"
    try:
        describe(entry.trace)
    except ContradictionError as error:
        return str(error)
    except UnsupportedError:
        pass
    return None


def _why_shadowed(entry: Entry, earlier: list[Entry]) -> str | None:
    try:
        described = describe(entry.trace)
    except UnsupportedError:
        described = None
    # Where all sizes are fixed, a wider demand on them is met as well as the same one.
    fixed = described and not described.open_loops and Payload("", described.nest)
    implied = entry.conditions.union(shape_conditions(fixed) if fixed and fixed.family else ())
    for other in (each for each in earlier if each.is_exact):
        further = other.conditions - implied
        if not further or (fixed and all(map(_is_wide, further)) and asks.matches(further, fixed)):
            return f"{other.name} comes first, and matches every op that it does"
    return None


def _is_wide(asked: asks.Condition) -> bool:
    """Whether it is a demand on sizes that ops of several shapes can meet."""
    if isinstance(asked, asks.HasSizes):
        return asks.ANY_SIZE in asked.sizes or not asked.sizes
    if isinstance(asked, asks.OperandIs):
        return None in asked.shape
    return isinstance(asked, asks.DimensionIs)


def judge_alone(state: ModuleState, entry: Entry, target: Target) -> Outcome:
    op, annotations = entry.matcher, entry.trace.annotations
    outcome = Outcome(name_of(op), op_name(op), None, None, Status.KEPT, entry=name_of(op))
    if not annotations.keys() & CONFIG_NAMES:
        if not entry.drops_config:
            message = f"nothing was checked: kconfig sees no config in {entry.name}"
            state.say(Level.REMARK, op, message)
        return replace(outcome, status=Status.SKIPPED, skip=NO_CONFIG)
    try:
        described = describe(entry.trace)
        stated = stated_on(annotations, described.kernel(), target)
        outcome = replace(outcome, kind=str(kind_of(described.nest)))
    except (UnsupportedError, ContradictionError) as reason:
        described, stated = None, stated_on(annotations, NO_OP, target, str(reason))
    if described and described.open_loops and stated.is_decoded:
        found = _judge_open(state, entry, described, stated)
    else:
        found = stated.findings()
        has_all_sizes = bool(described and not described.open_loops)
        for each in messages(stated.plan, found, suggests=has_all_sizes):
            state.add(op, each)
    is_legal = not any(finding.rule.is_error for finding in found)
    return replace(outcome, plan=stated.plan if is_legal else None)


def _judge_open(
    state: ModuleState, entry: Entry, described: Described, stated: Stated
) -> list[Finding]:
    """Tries two sets of sizes that the tiles divide, and keeps what is true of both."""
    assert stated.plan
    plan, tiles = stated.plan, _tiles(stated.plan)
    small, large = (replace(plan, kernel=described.kernel(tiles, times)) for times in (1, 3))
    lasting = set(_breaches(large))
    found = [f for f in _breaches(small) if f in lasting or f.rule.ground in _SIZE_FREE]
    found = list(dict.fromkeys([*stated.faults, *found]))
    for each in messages(small, found, suggests=False):
        state.add(entry.matcher, each)
    loops = sorted(described.open_loops)
    message = (
        f"{entry.name} leaves the sizes of loops {loops} open, so what depends on them was not "
        "checked: that takes a --model with ops that it matches"
    )
    state.say(Level.REMARK, entry.matcher, message)
    return found


def _breaches(plan: LaunchPlan) -> Iterator[Finding]:
    return (each.finding() for each in verdicts(plan) if each.broken)


def _tiles(plan: LaunchPlan) -> dict[int, int]:
    """For each of the root's loops, a size that leaves no ragged edge."""
    root, tiling = plan.kernel.root, plan.tiling
    sizes = [int(size) or _UNTILED_SIZE for size in tiling.stated]
    if tiling.nest.rank == root.rank:
        return dict(enumerate(sizes))
    # An implicit GEMM has the same parallel loops, and one for all the reduction loops.
    step = lcm(*(sizes[loop] for loop in tiling.nest.reduction_loops))
    parallel = (sizes[loop] for loop in tiling.nest.parallel_loops)
    return dict.fromkeys(root.reduction_loops, step) | dict(
        zip(root.parallel_loops, parallel, strict=True)
    )

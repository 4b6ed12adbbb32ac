"""Gathers a configured file's kernels into the entries of a tuning spec."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from xdsl.ir import Attribute, Operation

from kconfig.decide.state import ModuleState, Outcome, Status
from kconfig.ir.annotate import attributes_of, carried_attributes
from kconfig.ir.diagnostics import InputError, IreeStage, Level
from kconfig.ir.iree.spec import conditions as asks
from kconfig.ir.iree.spec.demands import finer_conditions, shape_conditions
from kconfig.ir.iree.spec.payload import PRODUCTS, Payload, payloads
from kconfig.ir.iree.spec.symbols import name_of, symbol
from kconfig.ir.iree.spec.write import NewEntry
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import op_name
from kconfig.ir.stated import stated_on
from kconfig.kernel.roles import kind_of
from kconfig.schedule.arrays import Floats
from kconfig.schedule.rules import Ground
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import shortlist
from kconfig.search.cost import ranking_score
from kconfig.strategies.configs import encode

_Config = dict[str, Attribute]
_TRIED = 16
"""Further candidates of each kernel, where none of their own configs suits all."""
_LAST_RESORT = 1e6
"""A factor on the estimate that puts a candidate behind all others."""


@dataclass(frozen=True)
class _Member:
    """An op that an entry would match."""

    op: Operation
    lifted: LiftedKernel
    seen: Payload
    outcome: Outcome

    @property
    def config(self) -> _Config:
        return carried_attributes(self.lifted) if self.outcome.has_config else {}

    @property
    def place(self) -> str:
        return symbol(self.outcome.function)


@dataclass
class SpecPlan:
    entries: list[NewEntry] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """Kernels without an entry, by kind."""

    def fill(self, state: ModuleState, module: Operation) -> None:
        """For a module that has just been configured."""
        kernels = list(state.kernels(module))
        for lifted in (each for each in kernels if not each.target.is_for_iree):
            device = state.targets.describe(lifted.root, lifted.target)
            raise InputError(f"kconfig cannot write the configs of a tuning spec for {device}")
        _warn_of_other_back_ends(state)
        served: set[Operation] = set()
        for members in _by_shape(state, kernels):
            served.update(self._add_entries(state, members))
        for lifted in (each for each in kernels if each.root not in served):
            self._leave_out(state, lifted)

    def _add_entries(self, state: ModuleState, members: list[_Member]) -> Iterator[Operation]:
        """Narrow matchers come first. An op that gets no entry may still meet a wider one."""
        by_demand = {finer_conditions(each.seen): each for each in reversed(members)}
        for demands in sorted(by_demand, key=len, reverse=True):
            matched = [each for each in members if asks.matches(demands, each.seen)]
            if not any(finer_conditions(each.seen) == demands for each in matched):
                continue
            if config := _common_config(state, matched):
                functions = tuple(dict.fromkeys(each.outcome.function for each in matched))
                self.entries.append(NewEntry(by_demand[demands].seen, functions, config))
                members = [each for each in members if each not in matched]
                yield from (each.op for each in matched)

    def _leave_out(self, state: ModuleState, lifted: LiftedKernel) -> None:
        root = lifted.root
        outcome, seen = state.outcomes[root], payloads(lifted).get(root)
        self.left_out[outcome.kind or "other"] += 1
        if outcome.kind not in PRODUCTS:
            if outcome.status is Status.KEPT and not lifted.group.function_with_translation:
                why = "specs are written for contractions, convolutions and attention"
                _warn(state, lifted, why)
        elif seen and not shape_conditions(seen):
            _warn(state, lifted, "none of IREE's matchers takes it")


def _warn_of_other_back_ends(state: ModuleState) -> None:
    products = (op for op, outcome in state.outcomes.items() if outcome.kind in PRODUCTS)
    others = {name: op for op in products if isinstance(name := state.targets.of(op), str)}
    for name, op in others.items():
        message = f"IREE runs a spec for every device, and these configs do not suit {name}"
        state.say(
            Level.WARNING, op, f"{message}: write them into the file with kconfig-opt instead"
        )


def _by_shape(state: ModuleState, kernels: list[LiftedKernel]) -> list[list[_Member]]:
    groups: dict[object, list[_Member]] = {}
    for lifted in kernels:
        for op, seen in payloads(lifted).items():
            if shape := shape_conditions(seen):
                member = _Member(op, lifted, seen, state.outcomes[op])
                groups.setdefault(shape, []).append(member)
    return [g for g in groups.values() if any(kind_of(each.seen.nest) in PRODUCTS for each in g)]


def _common_config(state: ModuleState, members: list[_Member]) -> _Config | None:
    """The one config for ops that no matcher can tell apart."""
    unfit = next(((each, why) for each in members if (why := _why_unfit(each))), None)
    kept = [each for each in members if each.outcome.status is Status.KEPT]
    config = None if unfit else next(filter(lambda c: _suits(c, members), _configs(members)), None)
    for member in members:
        if unfit:
            other = f"its entry would also match the op in {unfit[0].place}, and "
            _warn(state, member.lifted, unfit[1] if member is unfit[0] else other + unfit[1])
        elif not config:
            _warn(state, member.lifted, "no config on the root op alone suits each op of its shape")
        elif member in kept and member.config != config:
            owner = next((each for each in members if each.config == config), member)
            cause = f"no matcher can tell it from the op in {owner.place}, whose config both get"
            if owner is member:
                cause = "on the root op alone it does not suit each op of this shape"
            state.say(Level.WARNING, member.op, f"the spec lacks this op's config: {cause}")
    return config


def _why_unfit(member: _Member) -> str | None:
    if member.op is not member.lifted.root:
        return "it runs inside another op's kernel"
    if member.seen.rewrite:
        later = f"; {IreeStage.CONFIGURATIONS.advice}, and make the spec from that"
        advice = "" if member.lifted.awaits_dispatch else later
        return f"IREE {member.seen.rewrite} before it runs a spec{advice}"
    return member.lifted.obstacle or member.outcome.reason


def _configs(members: list[_Member]) -> Iterator[_Config]:
    """The user's first, then the chosen ones, then those that need nothing on other ops."""
    for member in sorted(members, key=lambda each: each.outcome.status is not Status.KEPT):
        yield member.config
    for kernel, target in dict.fromkeys(
        (each.lifted.kernel, each.lifted.target) for each in members
    ):
        yield from map(attributes_of, shortlist(kernel, target, _TRIED, _tile_and_fuse_first))


def _tile_and_fuse_first(plan: LaunchPlan) -> Floats:
    is_wanted = not encode(plan.schedule).row_passes
    return ranking_score(plan) * (1 if is_wanted else _LAST_RESORT)


def _suits(config: _Config, members: list[_Member]) -> bool:
    """Legal for all, and fragile for none but an op that has it already."""
    for member in members:
        stated = stated_on(config, member.lifted.kernel, member.lifted.target)
        is_own = config == member.config
        for rule in (finding.rule for finding in stated.findings()):
            if rule.is_error or (rule.ground is Ground.FRAGILE and not is_own):
                return False
        if not (stated.is_decoded or is_own):
            return False
    return bool(config)


def _warn(state: ModuleState, lifted: LiftedKernel, why: str) -> None:
    root, function = lifted.root, lifted.group.function
    place = f" in {symbol(name_of(function))}" if function else ""
    state.say(Level.WARNING, root, f"the spec leaves out {op_name(root)}{place}: {why}")

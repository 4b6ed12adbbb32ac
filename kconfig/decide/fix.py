"""Replaces each illegal config by the nearest legal one."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field, replace
from functools import partial

from xdsl.ir import Operation

from kconfig.decide.state import ModuleState
from kconfig.ir.annotate import write_schedule, write_workgroup_size
from kconfig.ir.iree.policy import unsafe_default, why_left_alone
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import op_offset
from kconfig.ir.stated import config_of, has_schedule
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import LaunchPlan, Schedule
from kconfig.schedule.structure import StructureError
from kconfig.search.choose import choose
from kconfig.search.nearest import nearest_legal

_NO_DEVICE = "the config may be right for another device; name the device with --target"


@dataclass(frozen=True)
class Repair:
    place: int
    """The op's, among the roots of the file's kernels in their order."""
    is_done: bool
    text: str
    """What has changed, or why nothing could."""


@dataclass(eq=False)
class Fix:
    """An action that reports no error, so that one hopeless config does not hold up the others."""

    ignored: Set[str] = frozenset()
    """Names of rules whose breach is no reason for a change."""
    repairs: list[Repair] = field(default_factory=list)
    _kernels_seen: int = 0

    def __call__(self, state: ModuleState, module: Operation) -> None:
        for lifted in sorted(state.kernels(module), key=lambda each: op_offset(each.root) or 0):
            self._kernels_seen += 1
            if has_schedule(lifted):
                lifted = lifted.on(lifted.target.for_shaders())
            try:
                if not (errors := self._errors(lifted)):
                    continue
                is_assumed = state.targets.is_assumed
                is_done, text = (False, _NO_DEVICE) if is_assumed else self._repair(lifted)
            except StructureError as error:
                errors, is_done, text = [], False, f"only its author can mend this: {error.finding}"
            rules = ", ".join(dict.fromkeys(each.rule.name for each in errors))
            text = f"fixed {rules}: {text}" if is_done else f"not fixed: {text}"
            self.repairs.append(Repair(self._kernels_seen - 1, is_done, text))

    def _errors(self, lifted: LiftedKernel) -> list[Finding]:
        is_configured = lifted.group.is_configured
        found = config_of(lifted).findings() if is_configured else [unsafe_default(lifted)]
        return [f for f in found if f and f.rule.is_error and f.rule.name not in self.ignored]

    def _repair(self, lifted: LiftedKernel) -> tuple[bool, str]:
        plan = config_of(lifted).plan if lifted.group.is_configured else None
        holders = filter(None, (*lifted.group.ops, lifted.group.function))
        before = [(op, dict(op.attributes), dict(op.properties)) for op in holders]
        why = "kconfig knows no legal config for the op on this device"
        for write, text in _remedies(lifted, plan):
            write()
            if not (left := self._errors(lifted)):
                return True, text
            why = f"the nearest config has an error too: {left[0]}"
            for op, attributes, properties in before:
                op.attributes, op.properties = dict(attributes), dict(properties)
        skip = why_left_alone(lifted)
        return False, f"kconfig cannot configure the op: {skip.text}" if skip else why


def _remedies(lifted: LiftedKernel, plan: LaunchPlan | None) -> Iterator[tuple[partial[None], str]]:
    """From the smallest change to the largest."""
    if lifted.obstacle:
        return
    nearest = nearest_legal(plan) if plan else None
    if plan and nearest and nearest.strategy is plan.schedule.strategy:
        x, y, z = map(int, nearest.workgroup_size)
        if nearest == replace(plan.schedule, workgroup_size=nearest.workgroup_size):
            resize = partial(write_workgroup_size, lifted, (x, y, z))
            yield resize, f"workgroup_size is now {[x, y, z]}"
        yield partial(write_schedule, lifted, nearest), _change(lifted, plan, nearest)
    elif not why_left_alone(lifted) and (
        schedule := nearest or choose(lifted.kernel, lifted.target).schedule
    ):
        yield partial(write_schedule, lifted, schedule), _change(lifted, plan, schedule)


def _change(lifted: LiftedKernel, old: LaunchPlan | None, schedule: Schedule) -> str:
    tile = [int(size) for size in LaunchPlan(lifted.kernel, lifted.target, schedule).tiling.stated]
    is_same = old and old.schedule.strategy.is_modelled and list(old.tiling.stated) == tile
    how = f"{schedule.strategy.name} on {schedule.threads} threads"
    return f"the tile {'stays' if is_same else 'is now'} {tile}, with {how}"

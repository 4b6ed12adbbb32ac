"""Gives each kernel the best config that the rules allow."""

from dataclasses import dataclass, field
from functools import lru_cache

from xdsl.ir import Operation

from kconfig.decide.state import ModuleState
from kconfig.decide.verify import report_stray_configs, verify
from kconfig.decide.winners import RecordedWinners, Winners
from kconfig.ir.annotate import remove_schedule, write_schedule
from kconfig.ir.diagnostics import Diagnostic, Level, Skip, SkipCause
from kconfig.ir.iree.policy import unsafe_default, why_left_alone
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import op_name
from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls, matmul_of
from kconfig.schedule.request_rules import NO_INTRINSIC
from kconfig.schedule.rules import BUFFER_LIMIT, INTRINSIC_TARGET, Finding, Ground
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.structure import StructureError
from kconfig.search.choose import choose
from kconfig.strategies.common.config import SCHEDULE
from kconfig.strategies.common.intrinsic_rules import describe_missing
from kconfig.strategies.judge import findings

_IREE_WINS = "tuning found nothing better than IREE's own config"

_choose_once = lru_cache(maxsize=4096)(choose)


@dataclass(eq=False)
class Configure:
    """The work of the `kernel-config` pass, whose options are the first three fields."""

    flat: bool = True
    overwrite: bool = False
    record: str | None = None
    winners: Winners = field(default_factory=Winners)
    """Winners that are at hand, and not in a record."""
    in_memory: bool = False
    """For a caller that makes shaders or chunks of the schedules, and gives IREE none of them."""
    for_shaders: bool = False
    """With `in_memory`: picks a `kconfig.schedule` even for a GPU that IREE compiles for."""
    unread_note: str = ""
    """With `in_memory`: what to say of each kernel whose schedule IREE would not read."""

    def __call__(self, state: ModuleState, module: Operation) -> None:
        state.targets.for_shaders = self.for_shaders
        winners = self.winners if self.record is None else RecordedWinners(self.record)
        unfused: dict[tuple[object, Skip], list[Operation]] = {}
        kernels = list(state.kernels(module))
        for lifted in kernels:
            try:
                skip = self._visit(state, lifted, winners)
            except StructureError as error:
                state.report(lifted.root, error.finding)
                continue
            if skip and skip.cause is SkipCause.AWAITS_FUSION:
                unfused.setdefault((lifted.group.function, skip), []).append(lifted.root)
            elif skip:
                _remark(state, [lifted.root], skip)
        # A model has hundreds of these, so one remark speaks for all of a function.
        for (_, skip), roots in unfused.items():
            _remark(state, roots, skip)
        report_stray_configs(state, module, kernels)
        if isinstance(winners, RecordedWinners):
            state.say(Level.NOTE, module, winners.summary())

    def _visit(self, state: ModuleState, lifted: LiftedKernel, winners: Winners) -> Skip | None:
        """Returns why the kernel is left to the compiler, if it is."""
        if lifted.group.is_configured and not self.overwrite and not winners.displace(lifted):
            verify(state, lifted)
            return None
        skip = why_left_alone(lifted) or self._why_unread(state, lifted)
        if not (skip := skip or self._configure(state, lifted, winners)):
            return None
        if "kconfig.pin" in lifted.root.attributes:
            state.add(lifted.root, skip.diagnostic(Level.ERROR, "no config meets the op's pins"))
            return None
        if lifted.group.is_configured:
            verify(state, lifted)
        else:
            if unsafe := unsafe_default(lifted, "the op is left to the compiler", skip.text):
                state.report(lifted.root, unsafe)
            state.skip(lifted, skip)
        return skip

    def _why_unread(self, state: ModuleState, lifted: LiftedKernel) -> Skip | None:
        backend = state.targets.backend_of(lifted.root)
        if lifted.target.is_for_iree or not (backend or lifted.group.is_dispatch):
            return None
        device = state.targets.describe(lifted.root, lifted.target)
        why = f"IREE reads no {SCHEDULE}, and kconfig cannot write IREE's configs for {device}"
        if self.for_shaders:
            why = f"IREE reads no {SCHEDULE}, which is what shaders take: leave out --backend wgpu"
        if self.unread_note:
            state.say(Level.NOTE, lifted.root, f"{self.unread_note}: {why}")
        return None if self.in_memory else Skip(SkipCause.UNREAD, why)

    def _configure(self, state: ModuleState, lifted: LiftedKernel, winners: Winners) -> Skip | None:
        """Returns why the kernel is skipped, if it is."""
        kernel, target = lifted.kernel, lifted.target
        pinned, root = kernel.requests.intrinsic, kernel.root
        if pinned and pinned not in (NO_INTRINSIC, *target.intrinsics):
            matmul = attention_matmuls(root)[0] if root.form is Form.ATTENTION else matmul_of(root)
            missing = Finding(INTRINSIC_TARGET, describe_missing(pinned, matmul, target))
            return _explain_failure(state, lifted, (missing,))
        measured = winners.look_up(lifted)
        if measured and (measured[0] or not unsafe_default(lifted)):
            if (schedule := measured[0]) is None:
                # With `translation_info`, the file may be past the stage where IREE chooses.
                if lifted.group.function_with_translation:
                    return Skip(SkipCause.IREE_WINS, f"{_IREE_WINS}; the config in the file stays")
                remove_schedule(lifted)
                return Skip(SkipCause.IREE_WINS, _IREE_WINS)
        else:
            choice = _choose_once(kernel, target)
            if (schedule := choice.schedule) is None:
                return _explain_failure(state, lifted, choice.obstacles)
        if not self.flat:
            split = LaunchPlan(kernel, target, schedule).split_form()
            if not any(f.rule.is_error for f in findings(LaunchPlan(kernel, target, split))):
                schedule = split
        write_schedule(lifted, schedule)
        verify(state, lifted, is_new=True)
        return None


def _remark(state: ModuleState, ops: list[Operation], skip: Skip) -> None:
    others = f", like {len(ops) - 1} more ops of its function" if len(ops) > 1 else ""
    headline = f"{op_name(ops[0])} is left to the compiler{others}"
    state.add(ops[0], skip.diagnostic(Level.REMARK, headline))


def _explain_failure(
    state: ModuleState, lifted: LiftedKernel, obstacles: tuple[Finding, ...]
) -> Skip | None:
    """An error where user or device forbids every config; else the compiler may know one."""
    requests, target = lifted.kernel.requests, lifted.target
    # IREE has pipelines of its own for what ours cannot fit, but none with fewer buffers.
    binding = any(
        f.rule is BUFFER_LIMIT or (f.rule.ground is Ground.DEVICE and not target.is_for_iree)
        for f in obstacles
    )
    named = obstacles[:2]
    causes = "; ".join(map(str, named)) or "no strategy fits this op"
    rule = named[-1].rule if named else None
    if requests.pins_anything or requests.splits:
        headline = f"no config meets the op's {'pins' if requests.pins_anything else 'split'}"
    elif binding:
        headline = f"no config found that fits {target.name}"
    else:
        why = f"kconfig has no legal config for it: {causes}"
        return Skip(SkipCause.NO_LEGAL_CONFIG, why, rule=rule)
    state.add(lifted.root, Diagnostic(Level.ERROR, f"{headline}: {causes}", rule=rule))
    return None

"""What the passes share while they work on one module: its targets, messages and outcomes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from kconfig.decide.target_choice import TargetChoice
from kconfig.ir.assemble import Assembly
from kconfig.ir.diagnostics import Diagnostic, InputError, Level, Skip, SkipCause, has_error
from kconfig.ir.iree.dispatch_formation import with_row_consumers
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import OpGroup, find_groups
from kconfig.ir.ops import all_ops, function_name, op_name, op_offset
from kconfig.ir.syntax.aliases import Aliases
from kconfig.kernel.roles import kind_of
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target, TargetError

_MOST_COUNTED_OPS = 64
"""Buffers are counted anew for each op that joins a launch. Real chains have up to thirty ops."""
_TO_LINALG = "`iree-compile --compile-to=input`"
_LOWERED_BY = {
    "torch": f"{_TO_LINALG}, or torch-mlir's linalg-on-tensors output",
    "onnx": f"`iree-import-onnx` on the model and then {_TO_LINALG}",
    **dict.fromkeys(("stablehlo", "vhlo", "mhlo", "tosa"), _TO_LINALG),
}
NO_CONFIG = Skip(SkipCause.NO_CONFIG, "it has no config")

Action = Callable[["ModuleState", ModuleOp], None]
"""A pass, or any other work on a whole module."""


class Status(StrEnum):
    CONFIGURED = "configured"
    KEPT = "kept"
    FUSED = "fused"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Outcome:
    """What became of one op."""

    function: str
    op: str
    line: int | None
    kind: str | None
    status: Status
    skip: Skip | None = None
    plan: LaunchPlan | None = None
    lifted: LiftedKernel | None = None
    entry: str | None = None
    """The entry of a tuning spec that the config comes from."""

    @property
    def has_config(self) -> bool:
        return self.status in (Status.CONFIGURED, Status.KEPT)

    @property
    def reason(self) -> str | None:
        return self.skip.text if self.skip else None


class ModuleState:
    def __init__(
        self,
        target: Target | None,
        line_of: Callable[[int], int] | None = None,
        workload: Sequence[int] = (),
    ) -> None:
        self.workload = workload
        self.diagnostics: list[Diagnostic] = []
        self.outcomes: dict[Operation, Outcome] = {}
        self.judged_without_kernel: set[Operation] = set()
        """The ops whose config has no outcome, since they belong to no kernel."""
        self.targets = TargetChoice(target, self.diagnostics.append)
        self.aliases: Aliases | None = None
        """Those of the text, where the module was read from one."""
        self._line_of = line_of
        self._said: set[tuple[Operation, Diagnostic]] = set()

    def apply(self, actions: Iterable[Action], module: ModuleOp) -> bool:
        """Stops at the first action that finds an error, and says whether there was none."""
        for action in actions:
            try:
                action(self, module)
            except TargetError as error:
                self.diagnostics.append(Diagnostic(Level.ERROR, str(error)))
            except InputError as error:
                self.diagnostics.append(error.diagnostic)
            if has_error(self.diagnostics):
                return False
        return True

    def kernels(self, module: Operation) -> Iterator[LiftedKernel]:
        """Each launch of the module that is meant for a GPU."""
        groups = list(find_groups(module, self._fits))
        self._refuse_frontend_dialects(module, fatal=not groups)
        self.targets.check(module)
        for group in with_row_consumers(groups, self._is_for_iree):
            target = self.targets.of(group.root)
            if isinstance(target, Target):
                yield LiftedKernel(group, target, self.workload)
            else:
                why = f"it is compiled for {target}, not for a GPU"
                self._record(group, Status.SKIPPED, Skip(SkipCause.NOT_FOR_A_GPU, why))
                message = f"the kernels that are compiled for {target} are left alone"
                self.say(Level.NOTE, module, message)

    def configured_kernels(self, module: Operation) -> Iterator[LiftedKernel]:
        """The kernels that have a config. The others are recorded as skipped."""
        for lifted in self.kernels(module):
            if lifted.group.is_configured:
                yield lifted
            elif lifted.root not in self.outcomes:
                self.skip(lifted, NO_CONFIG)

    def add(self, op: Operation, diagnostic: Diagnostic) -> None:
        """Each message stands once, however many passes come upon its cause."""
        diagnostic = replace(diagnostic, offset=op_offset(op))
        if (op, diagnostic) not in self._said:
            self._said.add((op, diagnostic))
            self.diagnostics.append(diagnostic)

    def say(self, level: Level, op: Operation, message: str) -> None:
        self.add(op, Diagnostic(level, message))

    def report(self, op: Operation, finding: Finding, *notes: str) -> None:
        self.add(op, Diagnostic.of(finding, None, *notes))

    def skip(self, lifted: LiftedKernel, why: Skip) -> None:
        self._record(lifted.group, Status.SKIPPED, why, lifted=lifted)

    def record(self, lifted: LiftedKernel, plan: LaunchPlan | None, is_new: bool = False) -> None:
        """Of a kernel with a config, which counts as kept unless some pass has just written it."""
        earlier = self.outcomes.get(lifted.root)
        is_new |= earlier is not None and earlier.status is Status.CONFIGURED
        self._record(lifted.group, Status.CONFIGURED if is_new else Status.KEPT, None, plan, lifted)

    def _record(
        self,
        group: OpGroup,
        status: Status,
        skip: Skip | None,
        plan: LaunchPlan | None = None,
        lifted: LiftedKernel | None = None,
    ) -> None:
        function = function_name(group.function)
        for op in group.ops:
            nest = group.nests.get(op)
            named = function, op_name(op), self.line_of(op), str(kind_of(nest)) if nest else None
            if op is group.root:
                self.outcomes[op] = Outcome(*named, status, skip, plan, lifted)
            else:
                self.outcomes[op] = Outcome(*named, Status.FUSED)

    def line_of(self, op: Operation) -> int | None:
        offset = op_offset(op)
        return self._line_of(offset) if self._line_of and offset is not None else None

    def _is_for_iree(self, group: OpGroup) -> bool:
        target = self.targets.of(group.root)
        return isinstance(target, Target) and target.is_for_iree

    def _fits(self, group: OpGroup) -> bool:
        target = self.targets.of(group.root)
        limit = target.max_buffers if isinstance(target, Target) else None
        return limit is None or (
            len(group.ops) <= _MOST_COUNTED_OPS and Assembly(group).kernel.buffers <= limit
        )

    def _refuse_frontend_dialects(self, module: Operation, fatal: bool) -> None:
        for op in all_ops(module):
            dialect = op_name(op).partition(".")[0]
            if dialect in _LOWERED_BY:
                message = (
                    f"{op_name(op)} is in the {dialect} dialect, but kconfig configures linalg: "
                    f"lower the file with {_LOWERED_BY[dialect]}"
                )
                if fatal:
                    raise InputError(message, op_offset(op))
                self.say(Level.WARNING, op, message)
                return

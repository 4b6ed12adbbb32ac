"""Which device each op is judged for: the user's, else the file's, else a default."""

from collections.abc import Callable

from xdsl.ir import Operation

from kconfig.ir.diagnostics import Diagnostic, InputError, Level
from kconfig.ir.file_target import other_backend, refined, stated_targets
from kconfig.ir.ops import op_name, op_offset, op_text
from kconfig.targets.table import named_target
from kconfig.targets.target import Target

DEFAULT_TARGET = "gfx942"
_HOLDERS = "module", "builtin.module", "hal.executable.variant", "func.func", "util.func"


class TargetChoice:
    def __init__(self, requested: Target | None, say: Callable[[Diagnostic], None]) -> None:
        self.requested = requested
        self.used: list[Target] = []
        """In the order of first use."""
        self._say = say
        self._stated: dict[Operation, dict[Target, Operation]] = {}
        self._chosen: dict[Operation, Target | str] = {}

    def check(self, module: Operation) -> None:
        """Raises `InputError` if the file is only for other architectures than the user's."""
        stated = self._in_file(module)
        if self.requested and stated and all(t.arch != self.requested.arch for t in stated):
            own = " and ".join(dict.fromkeys(target.arch for target in stated))
            message = f"the file is for {own}, but the target {self.requested.name} is"
            raise InputError(
                f"{message} {self.requested.arch}", op_offset(next(iter(stated.values())))
            )

    def of(self, op: Operation) -> Target | str:
        """The op's GPU, or the name of the other back end that it is compiled for."""
        parent = op.parent_op() or op
        if parent not in self._chosen:
            chosen = self._chosen[parent] = self._choose(parent)
            if isinstance(chosen, Target) and chosen not in self.used:
                self.used.append(chosen)
        return self._chosen[parent]

    def main(self) -> Target:
        """The one target that a report names at its top."""
        stated = (target for targets in self._stated.values() for target in targets)
        return next(iter(self.used), self.requested) or next(stated, named_target(DEFAULT_TARGET))

    def _choose(self, op: Operation) -> Target | str:
        while True:
            if backend := other_backend(op):
                return backend
            if op_name(op) in _HOLDERS and (stated := stated_targets(op)):
                return self._among(dict.fromkeys(stated, op))
            if (parent := op.parent_op()) is None:
                return self._among(self._in_file(op))
            op = parent

    def _among(self, stated: dict[Target, Operation]) -> Target:
        requested = self.requested
        if requested and (same := next((t for t in stated if t.arch == requested.arch), None)):
            return refined(requested, same)
        if len(archs := list(dict.fromkeys(target.arch for target in stated))) > 1:
            message = f"the file is for {' and '.join(archs)}: choose one with --target"
            raise InputError(message, op_offset(next(iter(stated.values()))))
        if not stated and not requested and not self.used:
            self._say(
                Diagnostic(Level.NOTE, f"no target given or in the file; using {DEFAULT_TARGET}")
            )
        return next(iter(stated), requested) or named_target(DEFAULT_TARGET)

    def _in_file(self, module: Operation) -> dict[Target, Operation]:
        if module not in self._stated:
            holders = (
                op
                for op in module.walk()
                if op_name(op) in _HOLDERS
                or (op_name(op) == "util.global" and "hal.device" in op_text(op))
            )
            found = [(target, op) for op in holders for target in stated_targets(op)]
            self._stated[module] = dict(reversed(found))
        return self._stated[module]

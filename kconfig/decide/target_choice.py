"""Which device each op is judged for: the user's, else the file's, else a default."""

from collections.abc import Callable

from xdsl.ir import Operation

from kconfig.ir.diagnostics import Diagnostic, InputError, IreeStage, Level
from kconfig.ir.file_target import (
    backends,
    is_spirv,
    other_backends,
    refined,
    stated_targets,
    unlisted_names,
)
from kconfig.ir.ops import all_ops, op_name, op_offset
from kconfig.targets.table import find_target, named_target, on_older_architecture
from kconfig.targets.target import Target

DEFAULT_TARGET = "gfx942"
_HOLDERS = "module", "builtin.module", "hal.executable.variant", "func.func", "util.func"


class TargetChoice:
    def __init__(self, requested: Target | None, say: Callable[[Diagnostic], None]) -> None:
        self.requested = requested
        self.used: list[Target] = []
        """In the order of first use."""
        self.for_shaders = False
        """Whether kconfig's own shaders, and not IREE, will take the configs."""
        self.is_assumed = False
        """Whether some op was given the default, since neither user nor file names a device."""
        self._say = say
        self._known_holders: dict[Operation, list[Operation]] = {}
        self._chosen: dict[Operation, Target | str] = {}
        self._backends: dict[Operation, str | None] = {}

    def check(self, module: Operation) -> None:
        """Raises `InputError` if the file is only for other architectures than the user's."""
        stated = {t: op for op in reversed(self._holders(module)) for t in stated_targets(op)}
        if self.requested and stated and all(t.arch != self.requested.arch for t in stated):
            own = " and ".join(dict.fromkeys(target.arch for target in stated))
            asked = f"the target {self.requested.name} is {self.requested.arch}"
            if on_older_architecture(self.requested).arch == own:
                asked += f"; give --target {own}, or plan for the card with `kconfig build`"
            holder = next(iter(stated.values()))
            raise InputError(f"the file is for {own}, but {asked}", op_offset(holder))

    def of(self, op: Operation) -> Target | str:
        """The op's GPU, or the name of the other back end that it is compiled for."""
        parent = op.parent_op() or op
        if parent not in self._chosen:
            holders = self._deciding(parent)
            self._backends[parent] = next((n for each in holders for n in backends(each)), None)
            chosen = self._among(holders)
            if self.for_shaders and isinstance(chosen, Target):
                chosen = chosen.for_shaders()
            self._chosen[parent] = chosen
            if isinstance(chosen, Target) and chosen not in self.used:
                self.used.append(chosen)
        return self._chosen[parent]

    def backend_of(self, op: Operation) -> str | None:
        """IREE's back end for the op, where the file names one."""
        self.of(op)
        return self._backends[op.parent_op() or op]

    def describe(self, op: Operation, target: Target) -> str:
        """One GPU may be driven by several back ends."""
        return target.name + (f" under {backend}" if (backend := self.backend_of(op)) else "")

    def main(self) -> Target:
        """The one target that a report names at its top."""
        stated = (
            t for ops in self._known_holders.values() for op in ops for t in stated_targets(op)
        )
        return next(iter(self.used), self.requested) or next(stated, named_target(DEFAULT_TARGET))

    def _deciding(self, op: Operation) -> list[Operation]:
        """The ops whose devices apply inside `op`."""
        while True:
            if op_name(op) in _HOLDERS and _names_device(op):
                return [op]
            if (parent := op.parent_op()) is None:
                # An op outside any variant is compiled for every device that the file declares.
                holders = self._holders(op)
                devices = [holder for holder in holders if op_name(holder) == "util.global"]
                return devices or [holder for holder in holders if stated_targets(holder)]
            op = parent

    def _among(self, holders: list[Operation]) -> Target | str:
        stated = [target for op in holders for target in stated_targets(op)]
        others = [name for op in holders for name in other_backends(op)]
        if len(names := list(dict.fromkeys([*(target.arch for target in stated), *others]))) > 1:
            problem = f"the file is for {' and '.join(names)}, and one config cannot serve them all"
            stage = IreeStage.SOURCES
            raise InputError(f"{problem}: {stage.advice}", op_offset(holders[0]), stage)
        if others:
            return others[0]
        if not stated:
            return self._undescribed(holders)
        if self.requested and self.requested.arch == stated[0].arch:
            return refined(self.requested, stated[0])
        if find_target(stated[0].arch) is None and stated[0] not in self.used:
            message = (
                f"{stated[0].arch} is not in kconfig's table: its limits are the file's, and its "
                "occupancy and speed are cautious guesses"
            )
            self._say(Diagnostic(Level.NOTE, message))
        return stated[0]

    def _undescribed(self, holders: list[Operation]) -> Target:
        """The file names a back end or a GPU at most."""
        named = [name for op in holders for name in backends(op)]
        if any(map(is_spirv, named)):
            api = find_target(named[0].removesuffix("-spirv")) or named_target("vulkan")
            return (self.requested or api).through_spirv()
        if self.requested:
            return self.requested
        unknown = [name for op in holders for name in unlisted_names(op)]
        if unknown or "cuda" in named:
            raise InputError(
                f"the file is for {(unknown or named)[0]}, whose limits neither the file nor "
                "kconfig's table has: describe the GPU with --target",
                op_offset(holders[0]),
            )
        self.is_assumed = True
        if not self.used:
            message = f"no target given or in the file; using {DEFAULT_TARGET}"
            self._say(Diagnostic(Level.NOTE, message))
        return named_target(DEFAULT_TARGET)

    def _holders(self, module: Operation) -> list[Operation]:
        """The ops that name a device."""
        if module not in self._known_holders:
            self._known_holders[module] = [
                op
                for op in all_ops(module)
                if op_name(op) in (*_HOLDERS, "util.global") and _names_device(op)
            ]
        return self._known_holders[module]


def _names_device(op: Operation) -> bool:
    return bool(stated_targets(op) or backends(op) or unlisted_names(op))

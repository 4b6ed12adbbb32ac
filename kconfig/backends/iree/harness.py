"""Host code round one executable, so that it can be launched apart from its model."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from kconfig.backends.iree.running.host import Launch
from kconfig.standalone.checking import LAUNCH, REPEATED

RESOURCE = "!stream.resource<external>"
_EXECUTABLE = re.compile(r"hal\.executable public (\S+) ")
_VARIANT = re.compile(r"hal\.executable\.variant \w+ (\S+) target\((.*)\) .*\{$", re.M)


@dataclass(frozen=True)
class Binding:
    """Of a repeated launch."""

    size: int
    copies: int = 1
    stride: int = 0
    """Successive launches take copies that lie this far apart."""

    @property
    def buffer_size(self) -> int:
        return self.size + (self.copies - 1) * self.stride


class Harness:
    def __init__(self, executable: str, launch: Launch, bindings: int) -> None:
        """`executable` is at any stage. Of `launch`, only the export and the counts are used."""
        self._executable, self._launch, self._bindings = executable, launch, range(bindings)
        symbol, variant = _EXECUTABLE.match(executable), _VARIANT.search(executable)
        assert symbol and variant, "IREE has printed it"
        self._variant = variant
        self.entry_point = f'{symbol[1]}::{variant[1]}::@"{launch.export}"'

    def for_device(self, driver: str, *functions: str) -> str:
        target = f'#hal.device.target<"{driver}", [#hal.executable.target{self._variant[2]}]>'
        executable, _, resources = self._executable.partition("\n{-#")
        lines = [
            "module attributes {stream.affinity.default = #hal.device.affinity<@device>} {",
            f"util.global private @device = {target} : !hal.device",
            executable.replace("public", "private", 1),
            *functions,
            "}",
        ]
        return "\n".join(lines) + (f"\n{{-#{resources}" if resources else "\n")

    def for_cpu(self) -> str:
        """IREE gives a source without a variant the one of its target."""
        executable, opening, resources = self._executable.partition("\n{-#")
        inside = executable[self._variant.end() :].rstrip().removesuffix("}")
        function = self.launcher(f'@kernel::@"{self._launch.export}"')
        return f"hal.executable.source private @kernel {{{inside}\n{function}{opening}{resources}"

    def launcher(self, entry_point: str = "") -> str:
        launch, bindings = self._launch, self._bindings
        workload = [f"%w{n}" for n in range(len(launch.workload))]
        constants = [f"%k{n}" for n in range(len(launch.constants))]
        numbers = [f"{name}: index" for name in (*(f"%size{n}" for n in bindings), *workload)]
        numbers += [f"{name}: i32" for name in constants]
        ranges = [("%zero", f"%size{n}") for n in bindings]
        command = self.dispatch(workload, constants, ranges, entry_point)
        return self._function(LAUNCH, numbers, [], [command])

    def repeater(self, bindings: Sequence[Binding], repeats: int) -> str:
        """Everything in it is a constant, so that IREE records its commands only once."""
        launch = self._launch
        sizes = [
            f"%size{n} = arith.constant {b.buffer_size} : index" for n, b in enumerate(bindings)
        ]
        offsets = {turn * each.stride for each in bindings for turn in range(each.copies)}
        indices = {*launch.workload, *offsets, *(each.size for each in bindings)}
        commands = [
            self.dispatch(
                [f"%index{size}" for size in launch.workload],
                [f"%word{word}" for word in launch.constants],
                [(f"%index{turn % b.copies * b.stride}", f"%index{b.size}") for b in bindings],
            )
            for turn in range(repeats)
        ]
        return self._function(REPEATED, [], [*sizes, *numbers(indices, launch.constants)], commands)

    def dispatch(
        self,
        workload: Sequence[str],
        constants: Sequence[str],
        ranges: Sequence[tuple[str, str]],
        entry_point: str = "",
    ) -> str:
        sizes = f"[{', '.join(workload)}]" if workload else ""
        types = ", ".join("i32" for _ in constants)
        words = f"({', '.join(constants)} : {types})" if constants else ""
        bound = ", ".join(
            f"rw %bound{n}[{offset} for {length}] : {RESOURCE}{{%size{n}}}"
            for n, (offset, length) in enumerate(ranges)
        )
        return f"stream.cmd.dispatch {entry_point or self.entry_point}{sizes}{words} {{ {bound} }}"

    def executing(self, commands: Sequence[str], after: Sequence[str] = ()) -> list[str]:
        """Takes %resourceN of %sizeN, and gives %doneN."""
        bindings = self._bindings
        captured = ", ".join(f"%resource{n} as %bound{n}: {RESOURCE}{{%size{n}}}" for n in bindings)
        results = ", ".join(f"%done{n}" for n in bindings)
        resources = ", ".join(f"%resource{n}" for n in bindings)
        types = ", ".join(f"{RESOURCE}{{%size{n}}}" for n in bindings)
        joined = f"%ready = stream.timepoint.join max({', '.join(after)}) => !stream.timepoint"
        return [
            *([joined] if after else []),
            f"%end = stream.cmd.execute {'await(%ready) => ' if after else ''}with({captured}) {{",
            *commands,
            "} => !stream.timepoint",
            f"{results} = stream.timepoint.await sync %end => {resources} : {types}",
        ]

    def _function(
        self, name: str, arguments: Sequence[str], ahead: Sequence[str], commands: Sequence[str]
    ) -> str:
        buffers = [f"%buffer{n}: !hal.buffer" for n in self._bindings]
        imports = [
            f"%resource{n} = stream.tensor.import %buffer{n} : !hal.buffer -> "
            f"tensor<?xi8>{{%size{n}}} in {RESOURCE}{{%size{n}}}"
            for n in self._bindings
        ]
        lines = [
            f"util.func public @{name}({', '.join([*buffers, *arguments])}) {{",
            "%zero = arith.constant 0 : index",
            *ahead,
            *imports,
            *self.executing(commands),
            f"util.optimization_barrier %done0 : {RESOURCE}",
            "util.return\n}",
        ]
        return "\n".join(lines)


def numbers(indices: Iterable[int], words: Iterable[int] = ()) -> list[str]:
    """Defines %indexN and %wordN for each number N."""
    return [
        *(f"%index{n} = arith.constant {n} : index" for n in sorted(set(indices))),
        *(f"%word{n} = arith.constant {n} : i32" for n in sorted(set(words))),
    ]

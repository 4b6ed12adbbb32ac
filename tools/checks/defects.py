"""Builds and executes each defect's reproducer on the installed IREE, and says which are gone.

    python -m tools.checks.defects [NAME ...]
    python -m tools.checks.defects --page > docs/defects.md

Exits with 1 where the catalogue says otherwise of this release.
"""

import argparse
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from pathlib import Path

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.executables import cut_out
from kconfig.backends.iree.flags import Flags
from kconfig.backends.iree.read_back import keeps_config
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.iree.toolchain import RefusedError, Toolchain, find_tool
from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import IreeStage
from kconfig.schedule.defects import Defect, Effect, catalogue
from kconfig.schedule.releases import RELEASES
from kconfig.targets.parse import parse_target
from kconfig.targets.table import built_through_spirv, for_iree
from kconfig.targets.target import Target
from kconfig.workflows.building.executing import Workers, execute
from kconfig.workflows.building.launches import launches_of, surveys_of

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "test" / "defects"
_SECONDS = 20
"""Such small kernels compile in about one, so a compile that takes longer counts as endless."""
_INTRODUCTION = Path(__file__).with_name("defects-introduction.md")


class Seen(StrEnum):
    RIGHT = "right"
    WRONG = "wrong"
    """Wrong numbers, a race, a stray access or a hang."""
    NOT_COMPILED = "not compiled"
    DROPPED = "dropped"
    UNKNOWN = "unknown"
    """IREE refuses the file before it generates code, or this machine cannot execute it."""


_SIGNS = {
    Effect.WRONG_NUMBERS: Seen.WRONG,
    Effect.HANG: Seen.WRONG,
    Effect.DOES_NOT_COMPILE: Seen.NOT_COMPILED,
    Effect.DROPPED: Seen.DROPPED,
}


@dataclass(frozen=True)
class Reproducer:
    """A file that starts with a comment: what is wrong, and then fields such as `Build:`."""

    text: str

    @staticmethod
    def of(name: str) -> "Reproducer":
        return Reproducer((FOLDER / f"{name}.mlir").read_text(encoding="utf-8"))

    @property
    def summary(self) -> str:
        return " ".join(self.text.partition("// Build:")[0].replace("// ", "").split())

    def field(self, name: str) -> str:
        found = re.search(rf"^// {name}: (.*)", self.text, re.M)
        return found[1] if found else ""

    @property
    def flags(self) -> tuple[str, ...]:
        return tuple(word for word in shlex.split(self.field("Build")) if word.startswith("--"))

    @property
    def target(self) -> Target:
        found = re.search(r"--iree-(rocm|cuda|vulkan)-target=(\S+)", self.field("Build"))
        assert found, "the Build line names no GPU"
        named = parse_target(found[2])
        return built_through_spirv(named) if found[1] == "vulkan" else for_iree(named)


def observe(reproducer: Reproducer) -> tuple[Seen, str]:
    """What the installed IREE makes of it, with the compiler's or the execution's words."""
    if reproducer.field("Run"):
        return _run_as_written(reproducer)
    toolchain = Toolchain(reproducer.target, Flags(reproducer.flags))
    text = _with_old_attention(reproducer.text) if toolchain.release == "3.12" else reproducer.text
    try:
        located = toolchain.lower([text.encode()], IreeStage.SOURCES)
    except RefusedError as error:
        return Seen.UNKNOWN, str(error)
    formed, executables = cut_out(located)
    built = [toolchain.translate(e, e.text, IreeStage.SOURCES, _SECONDS) for e in executables]
    for compiled in built:
        if compiled.has_timed_out:
            return Seen.NOT_COMPILED, f"still compiling after {_SECONDS} s"
        if compiled.error:
            return Seen.NOT_COMPILED, compiled.error
    configured = "builtin.module".join(each.configured for each in built)
    is_dropped = not keeps_config(text, configured, is_ours=False)
    surveys = surveys_of(formed, [Sizes(int(size)) for size in reproducer.field("Size").split()])
    verdicts = []
    for executable, compiled in zip(executables, built, strict=True):
        launches = launches_of(executable, surveys, 1).all
        effort = Effort(Depth.THOROUGH)
        verdicts.append(
            execute(executable, compiled.translated, launches, toolchain, Workers(), effort)
        )
    if wrong := [each for each in verdicts if each.result is Result.WRONG]:
        return Seen.WRONG, wrong[0].summary
    if is_dropped:
        return Seen.DROPPED, "the configured executable has another config"
    if unknown := [each for each in verdicts if each.result is not Result.RIGHT]:
        return Seen.UNKNOWN, unknown[0].summary
    return Seen.RIGHT, ""


def _with_old_attention(text: str) -> str:
    """That release has attention's properties among its attributes."""
    attention = r"(?s)(?<=\.attention )<(.*?)>\s*(?:\{(compilation_info = #config)\}\s*)?(?=ins\()"
    return re.sub(attention, lambda op: f"{{{', '.join(filter(None, op.groups()))}}} ", text)


def _run_as_written(reproducer: Reproducer) -> tuple[Seen, str]:
    """For a fault that shows only in a whole module. The Run line has the right results."""
    with tempfile.TemporaryDirectory() as folder:

        def start(*command: str) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=_SECONDS
            )

        _, file, *flags = shlex.split(reproducer.field("Build"))
        (Path(folder) / file).write_text(reproducer.text, encoding="utf-8")
        if (built := start(find_tool(), file, *flags)).returncode:
            return Seen.NOT_COMPILED, built.stderr.partition("\n")[0]
        runner = Path(import_module("iree._runtime_libs").__path__[0]) / "iree-run-module"
        ran = start(str(runner), *shlex.split(reproducer.field("Run"))[1:])
    if mismatch := re.search(r"\[FAILED\] (.*)", ran.stdout):
        return Seen.WRONG, mismatch[1]
    return (Seen.UNKNOWN, ran.stderr.strip()) if ran.returncode else (Seen.RIGHT, "")


def state_of(defect: Defect, seen: Seen) -> str:
    if seen is _SIGNS[defect.effect]:
        return "present"
    return {Seen.RIGHT: "gone", Seen.UNKNOWN: "unknown"}.get(seen, f"changed to {seen}")


def page() -> str:
    """docs/defects.md."""
    lines = [_INTRODUCTION.read_text(encoding="utf-8").rstrip()]
    for effect in Effect:
        lines += ["", f"## {effect.capitalize()}", "", "| Defect | What happens |", "|---|---|"]
        for defect in (each for each in catalogue().values() if each.effect is effect):
            summary = Reproducer.of(defect.name).summary
            if defect.releases != RELEASES:
                summary += f" Only in {' and '.join(defect.releases)}."
            lines.append(f"| [{defect.name}](../test/defects/{defect.name}.mlir) | {summary} |")
    return "\n".join(lines) + "\n"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="all defects by default")
    parser.add_argument("--page", action="store_true", help="print the catalogue, and run nothing")
    arguments = parser.parse_args(argv)
    if unknown := set(arguments.names) - set(catalogue()):
        parser.error(f"there is no defect {min(unknown)}")
    if arguments.page:
        print(page(), end="")
        return 0
    release = Toolchain(parse_target("gfx942")).release
    states: Counter[str] = Counter()
    surprises = []
    for name in arguments.names or catalogue():
        defect = catalogue()[name]
        seen, detail = observe(Reproducer.of(name))
        states[state := state_of(defect, seen)] += 1
        print(f"{name}: {state}", f"({detail})" if detail else "", flush=True)
        is_assumed = release in defect.releases or release not in RELEASES
        if (state == "present") != is_assumed:
            surprises.append(name)
    print(f"IREE {release}: {', '.join(f'{count} {state}' for state, count in states.items())}")
    if surprises:
        print(f"the catalogue says otherwise of: {' '.join(surprises)}")
    return 1 if surprises else 0


if __name__ == "__main__":
    sys.exit(main())

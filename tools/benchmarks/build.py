"""Sets `kconfig build` beside plain iree-compile, and `kconfig check` beside kconfig-opt.

python -m tools.benchmarks.build models MODEL.mlir ... [--targets mi300x ...]
python -m tools.benchmarks.build check LEGALITY.jsonl [--files 200]

Each time is given by the clock and by the processors, which a busy machine sways less.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice, product
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from kconfig.backends.iree.cache import FOLDER_VARIABLE
from kconfig.targets.parse import parse_target
from tools.checks import compiler

_BIN = Path(sys.executable).parent
_MOST_FIRST, _MOST_SECOND, _MOST_CHECK, _LEAST_SHARE = 6, 1.5, 10, 0.8
"""The project's goals."""
_SINGLE_RUNS = 3


class Took(NamedTuple):
    wall: float
    cpu: float

    def beside(self, base: "Took") -> str:
        return f"{self.wall / base.wall:.2f}x wall, {self.cpu / base.cpu:.2f}x CPU"

    def __str__(self) -> str:
        return f"{self.wall:.1f} s wall, {self.cpu:.1f} s CPU"


def timed(*command: object, may_fail: bool = False) -> Took:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode and (not may_fail or "Traceback" in done.stderr):
        raise SystemExit(done.stderr)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Took(time.perf_counter() - start, cpu)


def is_worse(dispatch: dict[str, Any]) -> bool:
    ours, theirs = dispatch["kconfig"], dispatch["iree"]
    if dispatch["chosen"] != "kconfig" or theirs["scratch_bytes"] is None:
        return False
    lost = theirs["matrix_instructions"] > 0 == ours["matrix_instructions"]
    return bool(lost or ours["scratch_bytes"] > theirs["scratch_bytes"])


def seconds_of(dispatch: dict[str, Any]) -> float:
    builds = ("iree", "kconfig") if dispatch["chosen"] == "iree" else ("kconfig",)
    known = filter(None, (dispatch[each]["estimated_seconds"] for each in builds))
    return float(dispatch["launches"] * next(known, 0))


def measure_model(model: Path, target: str, folder: Path) -> bool:
    os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(dir=folder)
    report, output = folder / "report.json", ("-o", folder / "model.vmfb")
    plain = timed(compiler.find_tool(), model, *parse_target(target).iree_flags, *output)
    command = _BIN / "kconfig", "build", model, "--target", target, "--report", report, *output
    first, second = timed(*command), timed(*command)
    dispatches = json.loads(report.read_text())["dispatches"]
    ours = [each for each in dispatches if each["chosen"] == "kconfig"]
    share = sum(map(seconds_of, ours)) / (sum(map(seconds_of, dispatches)) or 1)
    worse = sum(map(is_worse, dispatches))
    print(
        f"{model.name} {target}: {len(ours)} of {len(dispatches)} dispatches and {share:.0%} of "
        f"the time ours, {worse} worse; plain {plain}; first {first.beside(plain)}; "
        f"second {second.beside(plain)}"
    )
    for each in (each for each in dispatches if each["chosen"] != "kconfig"):
        print(f"  {each['name']}: {each['reason']}")
    sys.stdout.flush()
    is_quick = first.wall <= _MOST_FIRST * plain.wall and second.wall <= _MOST_SECOND * plain.wall
    return is_quick and not worse and share >= _LEAST_SHARE


def measure_check(cases_file: Path, count: int, folder: Path) -> bool:
    cases = map(json.loads, cases_file.read_text().splitlines())
    own = [case["mlir"] for case in cases if case["target"] == "gfx942"]
    for number, text in enumerate(islice(cycle(own), count)):
        (folder / f"{number}.mlir").write_text(text)
    verify = _BIN / "kconfig-opt", "--verify-kernel-config", "--target", "gfx942"
    singles = [timed(*verify, folder / f"{n}.mlir", may_fail=True) for n in range(_SINGLE_RUNS)]
    one = Took(*map(median, zip(*singles, strict=True)))
    many = timed(_BIN / "kconfig", "check", folder, "--target", "gfx942", may_fail=True)
    print(f"kconfig-opt on one file: {one}; check on {count}: {many}, {many.beside(one)}")
    return many.wall <= _MOST_CHECK * one.wall


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["models", "check"])
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--targets", nargs="+", default=["mi300x", "gfx1100", "a100"])
    parser.add_argument("--files", type=int, default=200)
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as name:
        if arguments.what == "check":
            return int(not measure_check(arguments.inputs[0], arguments.files, Path(name)))
        pairs = product(arguments.targets, arguments.inputs)
        met = [measure_model(model, target, Path(name)) for target, model in pairs]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())

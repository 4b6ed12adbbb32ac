"""Times whole `kconfig-opt` processes beside IREE's, and fails where a bound is missed.

python -m tools.benchmarks.speed [MODEL.dispatches.mlir] [--runs 9] [--only PART ...]
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import kconfig
from kconfig.search.choose import choose
from kconfig.targets.table import named_target
from tools.checks import compare
from tools.generators import large_inputs, programs

_LEAST_CANDIDATES_PER_SECOND = 200_000
_MOST_DISPATCHES_RATIO, _MOST_DISPATCHES_MEGABYTES = 2.5, 150
_GROWTH = 10
_MOST_WEIGHTS_RATIO = 3
"""Of time to iree-opt's, and of memory to the file's size."""
_WEIGHTS_RUNS = 3
"""At most, since one takes many seconds."""
_HALF = "f16", "f32"
_PROGRAMS = (
    programs.matmul(4096, 4096, 4096, _HALF),
    programs.matmul(197, 2304, 768, _HALF, transposed=True),
    programs.matmul(1, 14336, 4096, _HALF, transposed=True),
    programs.convolution(8, 56, 64, 64, 3, 1, _HALF),
    programs.attention(32, 2048, 2048, 128, "f16"),
    programs.row_sum(512, 4096, "f32"),
)


def candidates_per_second(runs: int) -> tuple[int, float]:
    """Generating, judging and ranking, over every kind of kernel and strategy."""
    plans = [
        plan
        for name in ("gfx942", "sm_80", "webgpu")
        for program in _PROGRAMS
        for result in [compare.configure(programs.with_config(program), named_target(name))]
        for plan in compare.configured_plans(result).values()
    ]
    rates = []
    for _ in range(runs):
        start = time.perf_counter()
        judged = sum(choose(plan.kernel, plan.target).judged for plan in plans)
        rates.append(judged / (time.perf_counter() - start))
    return judged, statistics.median(rates)


class Cost(NamedTuple):
    seconds: float
    """Wall-clock."""
    megabytes: float
    """Peak resident memory."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run_process(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, peak_bytes / 1e6)


def side_by_side(runs: int, *commands: list[str]) -> list[Cost]:
    """Median times and highest peaks. Interleaved, so that a slow spell of the machine hits all."""
    rounds = [list(map(run_process, commands)) for _ in range(runs)]
    return [
        Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def _command(name: str) -> str:
    """As users run it. IREE's commands start Python too, before its own program."""
    return str(Path(sys.executable).with_name(name))


def _configure(path: Path) -> list[str]:
    return [_command("kconfig-opt"), "--kernel-config", str(path)]


def _judged(what: str, figure: float, most: float) -> bool:
    print(f"  {what} {figure:.2f}, at most {most}{'' if figure <= most else ': MISSED'}")
    return figure <= most


def dispatches(path: Path, runs: int) -> bool:
    stage = [compare.FROM_DISPATCHES, "--compile-to=executable-configurations"]
    ours, theirs = side_by_side(
        runs, _configure(path), [_command("iree-compile"), *stage, str(path)]
    )
    print(f"{path.name}: kconfig-opt {ours}; iree-compile {theirs}")
    fast = _judged("time ratio", ours.seconds / theirs.seconds, _MOST_DISPATCHES_RATIO)
    return _judged("megabytes", ours.megabytes, _MOST_DISPATCHES_MEGABYTES) and fast


def growth(folder: Path, kernels: int, runs: int) -> bool:
    met = True
    for generate in large_inputs.functions, large_inputs.chain:
        paths = {count: folder / f"{count}.mlir" for count in (kernels // _GROWTH, kernels)}
        for count, path in paths.items():
            path.write_text(generate(count))
        tenth, whole = side_by_side(runs, *map(_configure, paths.values()))
        print(f"{generate.__name__} of {kernels} distinct kernels: {whole}; a tenth: {tenth}")
        met &= _judged("time ratio", whole.seconds / tenth.seconds, _GROWTH)
    return met


def weights(folder: Path, megabytes: int, runs: int) -> bool:
    """With CRLF and a character outside ASCII, as the worst case for decoding."""
    met, path = True, folder / "model.mlir"
    for form in large_inputs.WEIGHT_FORMS:
        with path.open("w", encoding="utf-8", newline="\r\n") as file:
            file.writelines(large_inputs.model(megabytes, form))
        size = path.stat().st_size / 1e6
        peer = [_command("iree-opt"), str(path)]
        ours, theirs = side_by_side(min(runs, _WEIGHTS_RUNS), _configure(path), peer)
        print(f"{size:.0f} MB of {form} weights: kconfig-opt {ours}; iree-opt {theirs}")
        met &= _judged("time ratio", ours.seconds / theirs.seconds, _MOST_WEIGHTS_RATIO)
        met &= _judged("memory over file size", ours.megabytes / size, _MOST_WEIGHTS_RATIO)
    return met


def search(runs: int) -> bool:
    judged, rate = candidates_per_second(runs)
    print(f"search: {rate:,.0f} candidates a second ({judged:,} in a round)")
    return rate >= _LEAST_CANDIDATES_PER_SECOND


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("dispatches", nargs="?", type=Path, help="a file at IREE's executable-sources stage")
    add("--runs", type=int, default=9)
    add("--kernels", type=int, default=500, help="in the larger file of the growth part")
    add("--megabytes", type=int, default=200, help="of the model with weights")
    add("--only", nargs="+", choices=("dispatches", "growth", "weights", "search"))
    arguments = parser.parse_args(argv)
    compileall.compile_dir(Path(kconfig.__file__).parent, quiet=1)  # As pip does on install.
    runs, model = arguments.runs, arguments.dispatches
    with tempfile.TemporaryDirectory() as folder:
        parts: dict[str, Callable[[], bool]] = {
            **({"dispatches": lambda: dispatches(model, runs)} if model else {}),
            "growth": lambda: growth(Path(folder), arguments.kernels, runs),
            "weights": lambda: weights(Path(folder), arguments.megabytes, runs),
            "search": lambda: search(runs),
        }
        met = [measure() for name, measure in parts.items() if name in (arguments.only or parts)]
    return 0 if met and all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Times the search, and a whole `kconfig-opt` process beside IREE's configuration stage.

python -m tools.benchmark MODEL.dispatches.mlir [--runs 9]
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import kconfig
from kconfig.backends.iree import find_tool
from kconfig.search.choose import choose
from kconfig.targets.table import named_target
from tools import compare, programs

_LEAST_CANDIDATES_PER_SECOND, _MOST_TIME_RATIO, _MOST_MEGABYTES = 200_000, 3, 150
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
    cases = [
        case
        for name in ("gfx942", "sm_80", "webgpu")
        for program in _PROGRAMS
        for result in [compare.configure(programs.with_config(program), named_target(name))]
        for case in compare.configured_cases(result).values()
    ]
    rates = []
    for _ in range(runs):
        start = time.perf_counter()
        judged = sum(choose(case.kernel, case.target).judged for case in cases)
        rates.append(judged / (time.perf_counter() - start))
    return judged, statistics.median(rates)


def run_process(command: list[str]) -> tuple[float, float]:
    """Wall-clock seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return time.perf_counter() - start, kilobytes / 1024


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dispatches", help="a file at IREE's executable-sources stage")
    parser.add_argument("--runs", type=int, default=9)
    arguments = parser.parse_args(argv)
    compileall.compile_dir(Path(kconfig.__file__).parent, quiet=1)  # As pip does on install.
    stage = [compare.FROM_DISPATCHES, "--compile-to=executable-configurations"]
    commands = {
        "kconfig-opt": [find_tool("kconfig-opt"), "--kernel-config", arguments.dispatches],
        "iree-compile": [find_tool(), *stage, arguments.dispatches],
    }
    # Interleaved, so that a slow spell of the machine hits both.
    rounds = [list(map(run_process, commands.values())) for _ in range(arguments.runs)]
    ours, theirs = (
        (statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs))
        for runs in zip(*rounds, strict=True)
    )
    for name, (seconds, megabytes) in zip(commands, (ours, theirs), strict=True):
        print(f"{name:13} {seconds:.2f} s, {megabytes:.0f} MB")
    ratio = ours[0] / theirs[0]
    print(f"time ratio    {ratio:.2f} (medians of {arguments.runs})")
    judged, rate = candidates_per_second(arguments.runs)
    print(f"search        {rate:,.0f} candidates a second ({judged:,} in a round)")
    met = rate >= _LEAST_CANDIDATES_PER_SECOND and ratio <= _MOST_TIME_RATIO
    return 0 if met and ours[1] < _MOST_MEGABYTES else 1


if __name__ == "__main__":
    sys.exit(main())

"""Builds aligned f16 matmuls for NVIDIA, executes them whole, and counts their bank conflicts.

    python -m tools.checks.bank_conflicts --seeds 100 --first 1000

It exits with 1 if one is wrong.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import numpy as np

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.emulator.counts import Counts
from kconfig.backends.iree.emulator.dispatch import Observations
from kconfig.backends.iree.running.emulated import Emulated
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.verdict import Result
from kconfig.targets.table import named_target
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel
from tools.generators import programs


def built_model(text: str, target: str, depth: Depth = Depth.WHOLE) -> BuiltModel:
    request = BuildRequest(effort=Effort(depth), links=False, jobs=1)
    built, said = build(Model.of("input", text.encode()), named_target(target), request)
    if not built:
        raise SystemExit(said[-1].message)
    return built


def counts_of(built: BuiltModel) -> Counts:
    """Of the first workgroup of its only kernel."""
    (each,) = built.executables
    runs = KernelRuns(Code(each.executable.text, each.translated), built.toolchain)
    staged = runs.staged(built.surveys[0].launches[each.executable.bare_symbol][0])
    dispatch = Emulated(each.translated, built.toolchain.target.arch).dispatch(staged)
    dispatch.run(np.zeros(1, int), Observations(counts=(counts := Counts())))
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--step", type=int, default=64, help="sizes are 1 to 6 times this")
    parser.add_argument("--keep", type=Path, help="a folder for each model and its configured form")
    arguments, tally = parser.parse_args(), Counter[tuple[str, str]]()
    for seed in range(arguments.first, arguments.first + arguments.seeds):
        draw = random.Random(seed)
        m, n, k = (arguments.step * draw.randint(1, 6) for _ in "mnk")
        target, layout = draw.choice(["a100", "rtx4090"]), draw.choice(["NxK", "NxK", "KxN"])
        program = programs.matmul(m, n, k, ("f16", "f32"), transposed=layout == "NxK")
        text = programs.with_config(program)
        built = built_model(text, target, Depth.WHOLE if m * n * k < 2**27 else Depth.BRIEF)
        (dispatch,), counts = built.dispatches, counts_of(built)
        is_right = dispatch.verdict and dispatch.verdict.result is Result.RIGHT
        # A build replaces a wrong config, and says so.
        outcome = "conflicts" if counts.bank_conflicts else "no conflicts"
        tally[layout, outcome if is_right and "wrong" not in dispatch.reason else "wrong"] += 1
        conflicts = f"{counts.bank_conflicts} conflicts in {counts.shared_accesses} accesses"
        print(f"{seed} {target} {m}x{n}x{k}, B is {layout}: {dispatch.chosen}, {conflicts}")
        if arguments.keep:
            (arguments.keep / f"{seed}.mlir").write_text(text)
            (arguments.keep / f"{seed}.configured.mlir").write_text(built.configured.text)
    for (layout, outcome), count in sorted(tally.items()):
        print(f"B is {layout}, {outcome}: {count}")
    return int(any(outcome == "wrong" for _, outcome in tally))


if __name__ == "__main__":
    raise SystemExit(main())

"""Times the execution of each distinct kernel of a model, in CPU seconds of this process.

    python -m tools.benchmarks.emulator MODEL --target mi300x --size 32

`brief` is what a build does to a kernel. `whole` is one launch of `kconfig run` with its reference,
`emulator` is the emulator's part of that by the clock, and `estimate` is what it expects of itself.
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.running.emulated import Emulated
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.verdict import Result
from kconfig.targets.table import named_target
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltExecutable, BuiltModel

_COLUMNS = "launches", "brief", "whole", "emulator", "estimate"


def figures(each: BuiltExecutable, built: BuiltModel) -> Iterator[float]:
    executable, toolchain = each.executable, built.toolchain
    launches = built.surveys[0].launches[executable.bare_symbol]
    code = Code(executable.text + executable.resources, each.translated + executable.resources)
    start = time.process_time()
    runs = KernelRuns(code, toolchain)
    brief = runs.check(launches[0], Effort())
    yield from (len(launches), time.process_time() - start)
    staged, start = runs.staged(launches[0]), time.process_time()
    whole = runs.run(staged.launch, staged.regions, Effort(Depth.WHOLE))
    yield from (time.process_time() - start, whole.seconds)
    dispatch = Emulated(code.translated, toolchain.target.arch).dispatch(staged)
    yield dispatch.timing()(dispatch.shape.workgroups)
    if Result.WRONG in (brief.result, whole.result):
        raise SystemExit(f"{executable.name} is wrong: {brief.details}; {whole.details}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model")
    parser.add_argument("--target", type=named_target, required=True)
    parser.add_argument("--size", type=int, default=32, help="for each dynamic size")
    parser.add_argument("--only", default="", help="a part of the kernels' names")
    arguments = parser.parse_args()
    request = BuildRequest(execute=False, links=False, jobs=1, sizes=[Sizes(arguments.size)])
    answer = build(Model.load(arguments.model), arguments.target, request)
    if not (built := answer.value):
        raise SystemExit(answer.diagnostics[-1].message)
    rows = []
    print(" " * 60 + "".join(f"{name:>9}" for name in _COLUMNS))
    for each in built.executables:
        if arguments.only in (name := each.executable.name):
            rows.append(list(figures(each, built)))
            print(f"{name[-60:]:60}" + "".join(f"{n:9.3g}" for n in rows[-1]), flush=True)
    counts, brief, whole, *_ = np.array(rows).T
    print(f"a build's samples: {brief.sum():.1f} s; a whole run: {counts @ whole:.1f} s")


if __name__ == "__main__":
    main()

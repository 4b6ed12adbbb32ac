"""Builds random programs of several dispatches by default, and compares whole results with numpy.

    python -m tools.checks.whole_models --first 0 --count 150 --targets llvmpipe
    python -m tools.checks.whole_models --first 150 --count 150

For llvmpipe the module runs on the device; for other targets its code runs on the emulator.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.running.constants import Parameters
from kconfig.backends.iree.running.host import public_functions
from kconfig.backends.iree.running.module import call_module
from kconfig.backends.iree.running.survey import survey
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.targets.parse import parse_target
from kconfig.workflows.building.arguments import Arguments
from kconfig.workflows.building.executing import Workers
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel
from kconfig.workflows.run_model import ModelRun
from kconfig.workflows.run_request import Ran
from tools.checks.execution import Status
from tools.generators.chains import Chain

_TARGETS = "mi300x", "a100", "gfx1100", "h100", "mi355x", "rtx4090", "gfx1201"
_TOLERANCE, _WITH_HALVES = 1e-3, 1e-2
"""Of a result's own size and its array's usual one. An f16 may round either way."""


def result_of(built: BuiltModel, inputs: list[Array]) -> Array:
    """Raises `CannotRunError`."""
    sizes, target = Sizes.of_inputs([each.shape for each in inputs], 1), built.toolchain.target
    if target.is_spirv:
        assert built.module
        host = Parsed(built.formed).module
        given = public_functions(host)["main"], inputs, survey(host, sizes)
        return np.asarray(call_module(built.module[:], *given, target, (), Workers().call)[0])
    run = ModelRun(built, Parameters(()))
    for event in run.run(Arguments("main", inputs, sizes, 1, {})):
        if isinstance(event, Diagnostic) and event.level is Level.ERROR:
            raise CannotRunError(event.message)
        if isinstance(event, Ran) and event.verdict.result is Result.WRONG:
            print(f"  {event.dispatch} is called wrong: {event.verdict.details}")
            return np.full_like(run.results[0], np.nan)
    return run.results[0]


def judged(chain: Chain, target: str) -> tuple[Status, str]:
    model = Model.of("chain", chain.text.encode())
    built, said = build(model, parse_target(target), BuildRequest(jobs=1))
    if built is None:
        return Status.NOT_BUILT, "; ".join(text for d in said for text in (d.message, *d.notes))
    tolerance = _WITH_HALVES if chain.has_halves else _TOLERANCE
    for n in chain.sizes:
        expected = chain.expected(inputs := chain.inputs(n))
        try:
            actual = result_of(built, inputs)
        except CannotRunError as error:
            return Status.NOT_RUN, f"at {n}: {error}"
        usual = np.sqrt(np.square(expected).mean())
        if not np.allclose(actual, expected, tolerance, tolerance * usual):
            return Status.WRONG, f"at {n}: off by {np.abs(actual - expected).max():.3g}"
    verdicts = (each.verdict for each in built.dispatches if each.verdict)
    return Status.RIGHT, "; ".join(v.summary for v in verdicts if v.result is not Result.RIGHT)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--targets", nargs="+", default=_TARGETS, help="taken in turns")
    parser.add_argument("--keep", type=Path, help="a folder for the programs that are not right")
    arguments, tally, say = parser.parse_args(), Counter[str](), partial(print, flush=True)
    for seed in range(arguments.first, arguments.first + arguments.count):
        chain, target = Chain(seed), arguments.targets[seed % len(arguments.targets)]
        status, detail = judged(chain, target)
        tally[status] += 1
        say(f"{seed} {target} {status}: {', '.join(chain.words)}{detail and '; '}{detail}")
        if arguments.keep and status is not Status.RIGHT:
            arguments.keep.mkdir(exist_ok=True)
            (arguments.keep / f"{seed}.mlir").write_text(chain.text)
    say(", ".join(f"{count} {status}" for status, count in tally.most_common()))
    return int(bool(tally[Status.WRONG]))


if __name__ == "__main__":
    sys.exit(main())

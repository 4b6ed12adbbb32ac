"""Puts faults into single kernels of a built model, and sees whether a run names their dispatch.

    python -m tools.checks.injected_faults MODEL --target mi300x --input A.npy ... [--count 50]

A change counts as a fault once it alters a bit of the model's results, or the run objects to it.
"""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from random import Random

import numpy as np

from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.running.constants import Parameters
from kconfig.backends.iree.sizes import Sizes
from kconfig.schedule.arrays import Array
from kconfig.targets.parse import parse_target
from kconfig.workflows.building.arguments import Arguments, function_named
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel
from kconfig.workflows.run_model import ModelRun

_Change = Callable[[re.Match[str]], str]
_KINDS: dict[str, tuple[str, _Change]] = {
    "lost threads": (
        r"(?<=workgroup_size = \[)\d+(?= : index)",
        lambda threads: str(max(int(threads[0]) // 2, 1)),
    ),
    "a lost term": (  # A sum or a multiply-add gives back what it was to add to.
        r"(?:llvm\.fadd |(?:llvm\.intr\.fm(?:a|uladd)\(|rocdl\.mfma\S* )%\w+, )"
        r"%\w+, (%\w+).* (\S+)$",
        lambda op: f"llvm.bitcast {op[1]} : {op[2]} to {op[2]}",
    ),
    "a wrong offset": (  # By 64 elements, which keeps an access aligned.
        r"(%\w+) = (llvm\.getelementptr [^%]*%\w+)\[(%\w+)\] : \(([^,]*), (i\d+)\)",
        lambda op: (
            f"%step = llvm.mlir.constant(64 : {op[5]}) : {op[5]}\n"
            f"%moved = llvm.add {op[3]}, %step : {op[5]}\n"
            f"{op[1]} = {op[2]}[%moved] : ({op[4]}, {op[5]})"
        ),
    ),
}
KINDS = tuple(_KINDS)


class Subject:
    def __init__(self, model: bytes, target: str, inputs: Sequence[Array]) -> None:
        sizes = Sizes.of_inputs([each.shape for each in inputs], 1)
        request = BuildRequest(sizes=[sizes], links=False)
        built, said = build(Model.of("model", model), parse_target(target), request)
        assert built, said
        name = function_named(Parsed(built.formed).module, None)
        self._built, self._arguments = built, Arguments(name, list(inputs), sizes, 0, {})
        self._right = self._run(built)
        assert not self._right.first_wrong, f"{self._right.first_wrong} is called wrong as it is"

    def trial(self, kind: str, seed: int) -> tuple[str, str | None] | None:
        """The faulty dispatch and the one that is blamed. None if the change has no effect."""
        random, (pattern, change) = Random(seed), _KINDS[kind]
        executables = list(self._built.executables)
        place = random.randrange(len(executables))
        text, name = executables[place].translated, executables[place].executable.name
        if not (found := list(re.finditer(pattern, text, re.M))):
            return None
        at = random.choice(found)
        changed = text[: at.start()] + change(at) + text[at.end() :]
        executables[place] = replace(executables[place], translated=changed)
        run = self._run(replace(self._built, executables=executables))
        is_same = all(map(np.array_equal, run.results, self._right.results)) and run.results
        blamed = run.first_wrong and run.first_wrong.partition(" ")[0]
        return None if is_same and not blamed else (name, blamed)

    def _run(self, built: BuiltModel) -> ModelRun:
        run = ModelRun(built, Parameters(()))
        list(run.run(self._arguments))
        return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--input", nargs="+", type=np.load, required=True)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--count", type=int, default=50)
    arguments, named = parser.parse_args(), 0
    subject = Subject(arguments.model.read_bytes(), arguments.target, arguments.input)
    kinds = ((seed, KINDS[seed % len(KINDS)]) for seed in count(arguments.first))
    trials = ((seed, kind, subject.trial(kind, seed)) for seed, kind in kinds)
    faults = ((seed, kind, *outcome) for seed, kind, outcome in trials if outcome)
    for seed, kind, faulty, blamed in islice(faults, arguments.count):
        named += blamed == faulty
        verdict = "named" if blamed == faulty else f"MISSED, and {blamed or 'nothing'} is blamed"
        print(f"{seed}: {kind} in {faulty}: {verdict}", flush=True)
    print(f"{named} of {arguments.count} faults are blamed on the right dispatch")
    return int(named < arguments.count)


if __name__ == "__main__":
    sys.exit(main())

"""Gives every kernel of a model a shader, and compares each distinct one with numpy on wgpu.

Each runs alone, on random data. The exit status is 1 unless all have a shader that matches.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from kconfig.backends.chunks import Scheduled
from kconfig.backends.data.inputs import random_job
from kconfig.backends.host.verdict import judge
from kconfig.backends.webgpu.device import WgpuBackend
from kconfig.decide.configure import Configure
from kconfig.decide.state import Outcome, Status
from kconfig.ir.running.computation import computation_of
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError, Computation, in_order
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.workflows.configure import process_in_memory
from kconfig.workflows.targets import named_or_local


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tools.checks.model_shaders", description=__doc__
    )
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--target", default="local", help="what kconfig plans for")
    parser.add_argument("--lines", type=int, nargs="+", help="only the kernels at these lines")
    arguments = parser.parse_args()
    target = named_or_local(arguments.target)
    passed = [_check(model, target, arguments.lines) for model in arguments.models]
    sys.exit(not all(passed))


def _check(model: Path, target: Target, lines: list[int] | None) -> bool:
    source = Source(str(model), model.read_text())
    result = process_in_memory(source, target, Configure(in_memory=True, for_shaders=True))
    roots = [each for each in result.outcomes if each.status is not Status.FUSED]
    roots = [each for each in roots if not lines or each.line in lines]
    alike: dict[Hashable, list[tuple[Outcome, Computation, LaunchPlan]]] = defaultdict(list)
    for outcome in roots:
        try:
            if not (outcome.lifted and outcome.plan):
                raise CannotRunError(outcome.reason)
            computation = computation_of(outcome.lifted)
            key = _without_names(computation), outcome.plan.schedule
            alike[key].append((outcome, computation, outcome.plan))
        except CannotRunError as error:
            print(f"{model.name}:{outcome.line}: {outcome.op} FAILS: {error}")
    matching = 0
    for kernels in alike.values():
        outcome, computation, plan = kernels[0]
        matches, words = _verdict(computation, plan)
        matching += len(kernels) * matches
        print(f"{model.name}:{outcome.line}: {len(kernels)} x {outcome.op} {words}", flush=True)
    print(f"{model.name}: {matching} of {len(roots)} kernels match; {len(alike)} are distinct")
    return matching == len(roots) > 0 and not result.failed


def _verdict(computation: Computation, plan: LaunchPlan) -> tuple[bool, str]:
    executor = Scheduled(WgpuBackend(plan.target), plan)
    try:
        attempt = judge(random_job(computation), executor, 0, is_users=False).decisive
    except CannotRunError as error:
        return False, f"FAILS: {error}"
    if attempt.is_wrong:
        return False, f"FAILS: {attempt.comparison}"
    if attempt.doubt.is_blind:
        return False, "FAILS: no data could show a fault"
    return True, f"is {attempt.comparison}"


def _without_names(computation: Computation) -> Hashable:
    """Expressions compare by identity, so they are listed by their places."""
    ops = []
    for op in computation.ops:
        places = {each: place for place, each in enumerate(in_order(op.results))}
        steps = tuple(
            (each.name, each.element, repr(each.detail), tuple(map(places.get, each.arguments)))
            for each in places
        )
        ops.append((op.nest, op.initial, steps, tuple(map(places.get, op.results))))
    tensors = tuple(replace(tensor, name="") for tensor in computation.tensors)
    return replace(computation, name="", ops=(), tensors=tensors), tuple(ops)


if __name__ == "__main__":
    main()

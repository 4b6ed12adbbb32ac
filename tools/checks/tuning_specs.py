"""Writes tuning specs, and has IREE apply them and build the result.

python -m tools.checks.tuning_specs model DISPATCHES.mlir INPUT.mlir
python -m tools.checks.tuning_specs workloads TABLE.csv [--targets gfx942 sm_80] [--every 4]
"""

import argparse
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import prod
from pathlib import Path

from kconfig.decide.state import Status
from kconfig.ir.diagnostics import Level
from kconfig.ir.iree.spec.payload import PRODUCTS
from kconfig.ir.source import Source
from kconfig.specs.on_model import verify_on_model
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed, process
from kconfig.workflows.spec import tuning_spec
from tools.checks import compare, compiler
from tools.generators import workload_table

_MODEL_SECONDS = 1800
"""For the build of a whole model."""


@contextmanager
def spec_flag(spec: str, target: Target) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spec.mlir")
        path.write_text(spec)
        yield f"{target.family.spec_flag}={path}"


def configured_by_iree(spec: str, model: str, target: Target) -> str:
    with spec_flag(spec, target) as flag:
        flags = "--compile-to=executable-configurations", "--mlir-print-local-scope", flag
        return compiler.run_compiler(model, target, flags, _MODEL_SECONDS).stdout


def marked_functions(configured: str, mark: str = "__tuning_spec_applied__") -> set[str]:
    functions = re.findall(r"func\.func @([^(]+)(.*?)\n *return\b", configured, re.DOTALL)
    return {name.strip('"') for name, body in functions if mark in body}


def foreseen(spec: str, dispatches: str, target: Target) -> Processed:
    """What kconfig's verifier expects the spec to do."""
    verify = partial(verify_on_model, Source("model", dispatches), True)
    return process(Source("spec", spec), [verify], target)


def check(given: str, compiled: str, target: Target) -> tuple[str, list[str]]:
    """A line of figures, and the faults of a spec that is made from one text for another."""
    spec, said = tuning_spec(Source("given", given), target)
    faults = [each.message for each in said if each.level is Level.ERROR]
    if spec is None:
        return "no spec", faults
    configured = configured_by_iree(spec, compiled, target)
    used = {
        o.function: o
        for o in compare.verify(configured, target).outcomes
        if o.status is Status.KEPT
    }
    products = {name for name, outcome in used.items() if outcome.kind in PRODUCTS}
    is_formed = "hal.executable " in given
    dispatches = given if is_formed else compiler.compile_to("executable-sources", compiled, target)
    result = foreseen(spec, dispatches, target)
    faults += [each.message for each in result.diagnostics if each.level is not Level.NOTE]
    wanted = {o.function: o.plan for o in result.outcomes if o.entry and o.plan}
    applied = marked_functions(configured)
    faults += [f"{name}: IREE applies no entry" for name in sorted(products - applied)]
    faults += [f"{name}: the verifier disagrees" for name in sorted(applied ^ wanted.keys())]
    with spec_flag(spec, target) as flag:
        built = {
            each.name: each
            for each in compiler.build(compiled, target, flag, timeout=_MODEL_SECONDS)
        }
    for name, plan in wanted.items():
        theirs = used[name].plan if name in used else None
        if not theirs or theirs.schedule != plan.schedule:
            faults.append(f"{name}: IREE has another schedule")
        if built and built[name].threads != prod(plan.schedule.workgroup_size):
            faults.append(f"{name}: built with {built[name].threads} threads")
    direct = compare.configured_plans(compare.configure(dispatches, target))
    same = sum(name in direct and direct[name].schedule == c.schedule for name, c in wanted.items())
    entries = spec.count("transform.named_sequence @match_")
    line = f"{entries} entries, applied to {len(applied & products)} of {len(products)} kernels"
    return f"{line}, {same} with the schedule that --kernel-config writes", faults


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["model", "workloads"])
    parser.add_argument("inputs", nargs="+", type=Path)
    parser.add_argument("--targets", nargs="+", type=parse_target, default=[parse_target("gfx942")])
    parser.add_argument("--every", type=int, default=1, help="take only every Nth workload")
    arguments = parser.parse_args(argv)
    first, last = arguments.inputs[0], arguments.inputs[-1]
    if arguments.what == "model":
        jobs = [(first.name, first.read_text(), last.read_text())]
    else:
        rows = workload_table.workloads(first)[:: arguments.every]
        jobs = [(row["name"], text, text) for row, text in rows]
    failed = 0
    for target in arguments.targets:
        for name, given, compiled in jobs:
            try:
                line, faults = check(given, compiled, target)
            except compiler.IreeError as error:
                line, faults = "", [f"IREE fails: {error}"]
            listed = (f"\n    FAULT {fault}" for fault in faults)
            print(f"{name:24} {target.name:8} {line}", *listed, flush=True)
            failed += bool(faults)
    print(f"{len(jobs) * len(arguments.targets) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

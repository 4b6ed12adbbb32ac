"""Configures layer shapes and whole models, and executes what IREE builds of them.

python -m tools.checks.conformance workloads TABLE.csv [--targets gfx942 sm_80] [--split-form]
python -m tools.checks.conformance files MODEL.mlir ...
python -m tools.checks.conformance random FIRST_SEED COUNT
"""

import argparse
import operator
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from kconfig.ir.diagnostics import IreeStage, Level
from kconfig.kernel.roles import Kind
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed
from tools.checks import compare, compiler
from tools.checks.execution import (
    Executed,
    Status,
    dynamic_size,
    execute,
    execute_each,
    in_parallel,
)
from tools.generators import random_programs, workload_table

Line = tuple[str, list[str]]
"""What to print, and the faults."""


def check_workload(row: dict[str, str], text: str, target: Target, flat: bool) -> Line:
    result = compare.configure(text, target, flat=flat)
    label = f"{row['name']:24} {target.name:8}"
    plans = list(compare.configured_plans(result).values())
    if not plans:
        return label, ["not configured", *(each.message for each in result.diagnostics)]
    plan, check = plans[0], compare.check_with_iree(result, target)
    tiling = plan.tiling
    faults = check.faults + _false_alarms(text, target) + _second_run(result, target)
    faults += _faults([execute(result.text, target)])
    if flat and plan.schedule != plan.schedule.flattened():
        faults.append("not flat")
    if _wants_intrinsic(row) and not tiling.intrinsic:
        faults.append("no intrinsic")
    line = (
        f"{label} {type(plan.schedule.strategy).__name__:16} {list(plan.schedule.workgroup_size)} "
        f"tile {list(tiling.stated)} {tiling.intrinsic.name if tiling.intrinsic else '-'} "
        f"shared {plan.shared_bytes} registers ~{plan.registers}"
    )
    for kernel in check.built:
        line += (
            f" | built: {kernel.shared_bytes}, {kernel.registers}, {kernel.scratch_bytes} scratch"
        )
    return line, faults


def check_file(path: Path, target: Target) -> Line:
    text = path.read_text()
    flags = [compare.FROM_DISPATCHES] if "hal.executable " in text else []
    result = compare.configure(text, target)
    line = f"{path.name}: {dict(Counter(str(outcome.status) for outcome in result.outcomes))}"
    if result.failed:
        return line, compare.rules_in(result, Level.ERROR)
    faults = _second_run(result, target)
    if flags:
        check = compare.check_with_iree(result, target, *flags)
        spilling = sum(bool(kernel.scratch_bytes) for kernel in check.built)
        line += f", {len(check.built)} kernels built, {spilling} spill"
        executed = list(execute_each(result.text, target))
        line += f", executed {dict(Counter(str(each.status) for each in executed))}"
        return line, faults + _faults(executed) + check.faults + _false_alarms(text, target, *flags)
    ours = _failure(result.text, target)
    if ours and (theirs := _failure(text, target)):
        return f"{line}; IREE fails without us too: {theirs}", faults
    return line, faults + [f"IREE fails: {ours}"] * bool(ours)


def configure_as_advised(text: str, target: Target, as_dispatches: bool = False) -> Processed:
    """As written, or at the later stage that kconfig's diagnostics name."""
    result = compare.configure(text, target, overwrite=True)
    if as_dispatches or _advises(result, IreeStage.SOURCES):
        dispatches = compiler.compile_to("executable-sources", text, target)
        result = compare.configure(dispatches, target, overwrite=True)
    # Later, attention carries a state of IREE's own, which kconfig cannot check.
    has_attention = any(each.kind == Kind.ATTENTION for each in result.outcomes)
    if _advises(result, IreeStage.CONFIGURATIONS) and not has_attention:
        later = compiler.compile_to("executable-configurations", text, target)
        result = compare.configure(later, target, overwrite=True)
    return result


def _advises(result: Processed, stage: IreeStage) -> bool:
    return any(each.stage is stage for each in result.diagnostics)


def check_random(seed: int) -> Line:
    title, text, target = random_programs.draw(seed)
    line, size = f"{seed} {target.name} {title}", dynamic_size(seed)
    try:
        result = configure_as_advised(text, target, as_dispatches=seed % 2 == 1)
    except compiler.IreeError as error:
        return f"{line} (skipped: IREE forms no dispatch of it: {error})", []
    if result.failed:
        return line, compare.rules_in(result, Level.ERROR)
    skipped = [each for each in result.outcomes if each.skip]
    main_ops = [each for each in skipped if each.kind not in (None, Kind.ELEMENTWISE)]
    if main_ops or not compare.configured_plans(result):
        reason = next((each.reason for each in (*main_ops, *skipped)), "no kernel")
        return f"{line} (skipped: {reason})", []
    executed = execute(result.text, target, size)
    if executed.status is Status.NOT_RUN:
        return f"{line} (built, but not executed: {executed.detail})", []
    if executed.status is not Status.RIGHT:
        line += f" (with IREE's own config: {execute(text, target, size).status})"
    return line, _faults([executed])


def _faults(executed: list[Executed]) -> list[str]:
    failed = (each for each in executed if each.status in (Status.WRONG, Status.NOT_BUILT))
    return [f"{each.status}: {each.detail}" for each in failed]


def _failure(text: str, target: Target) -> str:
    try:
        compiler.build(text, target, timeout=600)
    except compiler.IreeError as error:
        return str(error)
    return ""


def _wants_intrinsic(row: dict[str, str]) -> bool:
    if row["type"] != "f16" or row["op"] == "row_sum":
        return False
    if row["op"] == "attention":
        return int(row["m"]) % 16 == 0
    return row["op"] == "conv" or all(int(row[key]) >= 16 for key in "mnk")


def _second_run(result: Processed, target: Target) -> list[str]:
    again = compare.configure(result.text, target)
    return ["a second run fails or changes the file"] * (again.failed or again.text != result.text)


def _false_alarms(text: str, target: Target, *flags: str) -> list[str]:
    """The verifier's errors on the configs that IREE itself picks."""
    theirs = compare.verify(
        compiler.compile_to("executable-configurations", text, target, *flags), target
    )
    errors = (each for each in theirs.diagnostics if each.level is Level.ERROR)
    return [f"on IREE's own config: {each.message}" for each in errors]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["workloads", "files", "random"])
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--targets", nargs="+", type=parse_target)
    parser.add_argument("--split-form", action="store_true", help="configure with flat=false")
    arguments = parser.parse_args(argv)
    jobs: list[Callable[[], Line]]
    if arguments.what == "workloads":
        jobs = [
            partial(check_workload, row, text, target, not arguments.split_form)
            for target in arguments.targets or map(parse_target, ("gfx942", "gfx1100", "sm_80"))
            for path in arguments.inputs
            for row, text in workload_table.workloads(Path(path))
        ]
    elif arguments.what == "random":
        first, count = map(int, arguments.inputs)
        jobs = [partial(check_random, seed) for seed in range(first, first + count)]
    else:
        targets = arguments.targets or [parse_target("gfx942")]
        jobs = [
            partial(check_file, Path(path), target)
            for path in arguments.inputs
            for target in targets
        ]
    counts: Counter[str] = Counter()
    for line, faults in in_parallel(operator.call, jobs):
        print(line, *(f"\n    FAULT {fault}" for fault in faults), flush=True)
        remark = next((word for word in ("skipped", "not executed") if f"{word}: " in line), None)
        counts["failed" if faults else remark or "passed"] += 1
    print(", ".join(f"{count} {word}" for word, count in counts.most_common()))
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())

"""Draws random configs, and compares the verifier's verdict on each with IREE's executed code.

python -m tools.checks.differential [--first 0] [--count 1000] [--show SEED]
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kconfig.ir.diagnostics import Level
from kconfig.schedule.rules import ALL_RULES, Ground
from kconfig.targets.table import named_target
from kconfig.targets.target import Target
from tools.checks import compare, compiler
from tools.checks.execution import Executed, Status, dynamic_size, execute, in_parallel
from tools.generators.random_configs import Sample, draw

_LEAST_CLEAN_SHARE, _LEAST_BUILT_SHARE, _LEAST_EXACT_SHARE = 0.30, 0.99, 0.95
_LEAST_WRONG_SHARE = 0.90
"""Of the configs that are refused for their results, and that IREE builds."""
_RAGGED_SIZE = 301
"""Longer than any drawn tile of rows, and a multiple of none."""
_TILE = r"\bworkgroup = \[.*?\]"
_GROUNDS = {rule.name: rule.ground for rule in ALL_RULES}
_ABOUT_RESULTS = {Ground.OWNERSHIP, Ground.MISCOMPILED}


@dataclass(frozen=True)
class Row:
    sample: Sample
    errors: list[str]
    warnings: list[str]
    executed: Executed | None
    """None for a config that is malformed, or that the device could not launch."""
    has_exact_shared_bytes: bool | None
    """Against the assembly, where kconfig claims to be exact."""

    @property
    def status(self) -> Status | None:
        return self.executed.status if self.executed else None

    @property
    def grounds(self) -> set[Ground]:
        return {_GROUNDS[name] for name in self.errors}


def judge(seed: int) -> Row:
    sample = draw(seed)
    target = named_target(sample.target)
    result = compare.verify(sample.text, target)
    errors, warnings = (compare.rules_in(result, level) for level in (Level.ERROR, Level.WARNING))
    executed = is_exact = None
    if not {_GROUNDS[name] for name in errors} & {Ground.DEVICE, Ground.MALFORMED}:
        executed = execute(sample.text, target, dynamic_size(seed))
        if executed.status is Status.RIGHT and {_GROUNDS[n] for n in errors} & _ABOUT_RESULTS:
            executed = _looked_at_again(sample, target) or executed
        plan = next((outcome.plan for outcome in result.outcomes if outcome.plan), None)
        is_claimed = (
            target.family.has_assembly
            and sample.uses_intrinsic
            and sample.pipeline == "VectorDistribute"
        )
        if plan and is_claimed and executed.status is Status.RIGHT and not warnings:
            built = compiler.build(sample.text, target)
            is_exact = built[0].shared_bytes == plan.shared_bytes if len(built) == 1 else None
    return Row(sample, errors, warnings, executed, is_exact)


def _looked_at_again(sample: Sample, target: Target) -> Executed | None:
    """A refused config seems right if IREE has dropped it, or if a size hides its fault."""
    used = compiler.compile_to("executable-configurations", sample.text, target)
    if re.findall(_TILE, sample.text)[0] not in re.findall(_TILE, used):
        return Executed(Status.NOT_RUN, "IREE drops the config")
    return execute(sample.text, target, _RAGGED_SIZE) if "?" in sample.text else None


def summarise(rows: list[Row]) -> bool:
    """Prints the figures and each disagreement; returns whether the aims are met."""
    passed = [row for row in rows if not row.errors]
    clean = [row for row in passed if not row.warnings]
    wrong = [row for row in passed if row.status is Status.WRONG]
    unbuilt = [row for row in clean if row.status is Status.NOT_BUILT]
    for_results = [row for row in rows if row.executed and row.grounds & _ABOUT_RESULTS]
    ran = [row for row in for_results if row.status in (Status.WRONG, Status.RIGHT)]
    harmless = [row for row in ran if row.status is Status.RIGHT]
    unfounded = [r for r in rows if r.grounds == {Ground.COMPILER} and r.status is Status.RIGHT]
    measured = [row for row in rows if row.has_exact_shared_bytes is not None]
    inexact = [row for row in measured if not row.has_exact_shared_bytes]
    for title, listed in (
        ("passed, but wrong", wrong),
        ("no diagnostic, but not built", unbuilt),
        ("refused for its results, but right", harmless),
        ("refused as not compilable, but right", unfounded),
        ("other shared bytes", inexact),
    ):
        for row in listed:
            sample, detail = row.sample, row.executed.detail[:200] if row.executed else ""
            place = f"seed {sample.seed} {sample.kind} {sample.pipeline} {sample.target}"
            print(f"{title}: {place}", row.errors or [*row.warnings, detail])
    print(f"{len(rows)} configs, {sum(row.sample.irregular for row in rows)} unaligned or dynamic")
    print(f"passed: {_tally(passed)}\n  with no diagnostic: {_tally(clean)}")
    print(f"refused for their results: {_tally(for_results)}")
    for rule in sorted({name for row in rows for name in (*row.errors, *row.warnings)}):
        print(f"  {rule}: {_tally([r for r in rows if rule in (*r.errors, *r.warnings)])}")
    print(
        f"shared bytes equal to the assembly's: {len(measured) - len(inexact)} of {len(measured)}"
    )
    return (
        not wrong
        and len(clean) >= _LEAST_CLEAN_SHARE * len(rows)
        and len(unbuilt) <= (1 - _LEAST_BUILT_SHARE) * len(clean)
        and len(harmless) <= (1 - _LEAST_WRONG_SHARE) * len(ran)
        and len(unfounded) <= (1 - _LEAST_BUILT_SHARE) * len(rows)
        and len(inexact) <= (1 - _LEAST_EXACT_SHARE) * len(measured)
    )


def _tally(rows: list[Row]) -> str:
    counts = Counter(row.status or "not tried" for row in rows).most_common()
    return f"{len(rows)} ({', '.join(f'{count} {status}' for status, count in counts)})"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program and stop")
    arguments = parser.parse_args(argv)
    if arguments.show is not None:
        sample = draw(arguments.show)
        print(f"// --target {sample.target}\n{sample.text}")
        return 0
    seeds = range(arguments.first, arguments.first + arguments.count)
    rows = list(in_parallel(judge, seeds))
    return 0 if summarise(rows) else 1


if __name__ == "__main__":
    sys.exit(main())

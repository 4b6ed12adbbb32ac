"""Draws random configs, and compares the verifier's verdict on each with `iree-compile`'s.

python -m tools.differential [--first 0] [--count 1000] [--cache answers.jsonl] [--show SEED]
"""

import argparse
import hashlib
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from kconfig.backends.iree import compiler
from kconfig.ir.diagnostics import Level
from kconfig.schedule.rules import ALL_RULES, Ground
from kconfig.schedule.schedule import Case
from kconfig.targets.table import named_target
from tools import compare
from tools.random_configs import Sample, draw

_TIMEOUT_SECONDS = 30
"""Twenty times a usual build. Running out counts as a failure to compile."""
_LEAST_CLEAN_SHARE, _LEAST_COMPILED_SHARE, _LEAST_EXACT_SHARE = 0.30, 0.99, 0.95
_SILENT_IN_IREE = {
    rule.name
    for rule in ALL_RULES
    if rule.ground in (Ground.DEVICE, Ground.OWNERSHIP, Ground.MALFORMED)
}
"""The rules for which a config is refused even though IREE builds it."""


@dataclass(frozen=True)
class Row:
    sample: Sample
    errors: list[str]
    warnings: list[str]
    case: Case | None
    failure: str
    """IREE's first error; empty if it built the program."""
    built: dict[str, Any] | None


def ask_iree(sample: Sample) -> dict[str, Any]:
    try:
        built = compiler.build(sample.text, named_target(sample.target), timeout=_TIMEOUT_SECONDS)
    except compiler.IreeError as error:
        return {"failure": str(error)[:200], "built": None}
    return {"failure": "", "built": asdict(built[0]) if built else None}


def run(seeds: range, cache: Path | None) -> list[Row]:
    lines = cache.read_text().splitlines() if cache and cache.exists() else []
    answers = dict(map(json.loads, lines))

    def judge(sample: Sample) -> Row:
        key = hashlib.sha256((sample.target + sample.text).encode()).hexdigest()
        if key not in answers:
            answers[key] = ask_iree(sample)
            if cache:
                with cache.open("a") as file:
                    file.write(json.dumps([key, answers[key]]) + "\n")
        result = compare.verify(sample.text, named_target(sample.target))
        errors, warnings = (
            compare.rules_in(result, level) for level in (Level.ERROR, Level.WARNING)
        )
        case = next((outcome.case for outcome in result.outcomes if outcome.case), None)
        return Row(sample, errors, warnings, case, **answers[key])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(judge, map(draw, seeds)))


def summarise(rows: list[Row]) -> bool:
    """Prints the figures and each disagreement; returns whether the aims are met."""
    clean = [row for row in rows if not row.errors and not row.warnings]
    missed = [row for row in clean if row.failure]
    refused = [row for row in rows if row.errors]
    unfounded = [r for r in refused if not r.failure and not _SILENT_IN_IREE & set(r.errors)]
    measured = [
        (row, row.built["shared_bytes"] == row.case.shared_bytes)
        for row in rows
        if row.built and row.case and row.sample.uses_intrinsic
        if row.sample.pipeline == "VectorDistribute"
    ]
    exact = sum(equal for _, equal in measured)
    for title, listed in (
        ("passed, but IREE fails", missed),
        ("refused without ground", unfounded),
        ("other shared bytes", [row for row, equal in measured if not equal]),
    ):
        for row in listed:
            sample = row.sample
            print(
                f"{title}: seed {sample.seed} {sample.kind} {sample.pipeline} {sample.target}",
                row.errors or row.failure,
            )
    print(f"{len(rows)} configs, {sum(row.sample.irregular for row in rows)} unaligned or dynamic")
    print(f"no diagnostic: {len(clean)}, of which IREE builds {len(clean) - len(missed)}")
    for rule, count in Counter(w for row in rows for w in set(row.warnings)).most_common():
        failing = sum(bool(row.failure) for row in rows if rule in row.warnings)
        print(f"warning {rule}: {count}, of which IREE fails on {failing}")
    silent = sum(not row.failure for row in refused)
    print(
        f"refused: {len(refused)}, of which IREE builds {silent}, {len(unfounded)} without ground"
    )
    print(f"shared bytes equal to the assembly's: {exact} of {len(measured)}")
    return (
        len(clean) >= _LEAST_CLEAN_SHARE * len(rows)
        and len(clean) - len(missed) >= _LEAST_COMPILED_SHARE * len(clean)
        and not unfounded
        and exact >= _LEAST_EXACT_SHARE * len(measured)
    )


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--cache", type=Path, help="keeps IREE's answers from run to run")
    parser.add_argument("--show", type=int, metavar="SEED", help="print one program and stop")
    arguments = parser.parse_args(argv)
    if arguments.show is not None:
        sample = draw(arguments.show)
        print(f"// --target {sample.target}\n{sample.text}")
        return 0
    seeds = range(arguments.first, arguments.first + arguments.count)
    return 0 if summarise(run(seeds, arguments.cache)) else 1


if __name__ == "__main__":
    sys.exit(main())

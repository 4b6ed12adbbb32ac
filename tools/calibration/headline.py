"""Looks up kconfig's pick and the installed IREE's default among measured configs.

python -m tools.calibration.headline FILE.csv [--cache FOLDER]

A config matches a row with its intrinsic, tile and subgroups. The row of its own pipeline counts,
or else that of the other. docs/cost-model.md has the table's format and source.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from kconfig.kernel.nest import shape_text
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.table import named_target
from tools.calibration import plans, sweeps

_Times = dict[str, dict[str, float]]
"""By config, and then by pipeline."""


@dataclass(frozen=True)
class LookedUp:
    config: str
    seconds: float | None

    def __str__(self) -> str:
        return f"{self.config}, " + (f"{self.seconds * 1e6:.1f} us" if self.seconds else "no row")


@dataclass(frozen=True)
class Problem:
    device: str
    name: str
    fastest_seconds: float
    pick: LookedUp
    default: LookedUp


def _config(plan: LaunchPlan) -> str:
    tiling = plan.tiling
    intrinsic = tiling.intrinsic.name if tiling.intrinsic else "no intrinsic"
    direct = " with direct loads" if tiling.loads_directly else ""
    return f"{shape_text(tiling.tile)} on {shape_text(tiling.workers[:2])}, {intrinsic}{direct}"


def _looked_up(plan: LaunchPlan, times: _Times) -> LookedUp:
    rows = times.get(_config(plan), {})
    other = next(iter(rows.values()), None)
    return LookedUp(_config(plan), rows.get(plan.schedule.strategy.name, other))


def problems(path: Path, cache: Path) -> Iterator[Problem]:
    alike = defaultdict(list)
    for sweep in sweeps.read_sweeps(path):
        alike[sweep.device, sweep.problem, sweep.unconfigured].append(sweep)
    for (device, name, program), own in alike.items():
        target, times = named_target(device), _Times()
        for sweep in own:
            timed = plans.all_stated(sweep.program, target)
            for plan, seconds in zip(timed, sweep.seconds, strict=True):
                times.setdefault(_config(plan), {})[plan.schedule.strategy.name] = seconds
        (default,) = plans.defaults(program, target, cache)
        fastest = min(min(sweep.seconds) for sweep in own)
        pick = _looked_up(plans.picked(program, target), times)
        yield Problem(device, name, fastest, pick, _looked_up(default, times))


def _summary(label: str, found: list[Problem]) -> str:
    pairs = [(each.default.seconds, each.pick.seconds) for each in found]
    gains = [theirs / ours for theirs, ours in pairs if theirs and ours]
    behind = [each.pick.seconds / each.fastest_seconds for each in found if each.pick.seconds]
    text = f"{label}: {len(gains)} of {len(found)} problems have both"
    if gains:
        text += f"; the pick is {geometric_mean(gains):.2f} times as fast as IREE's default"
        text += f" ({min(gains):.2f} to {max(gains):.2f})"
    if behind:
        text += f"; {len(behind)} picks take {geometric_mean(behind):.3f} times the fastest row"
    return text


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", type=Path, metavar="FILE.csv")
    parser.add_argument("--cache", type=Path, help="keeps IREE's answers for the next run")
    arguments = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        found = list(problems(arguments.table, arguments.cache or Path(scratch)))
    for each in found:
        print(
            f"{each.device} {each.name}: the fastest row takes {each.fastest_seconds * 1e6:.1f} us"
        )
        print(f"  pick: {each.pick}\n  IREE: {each.default}")
    for device in dict.fromkeys(each.device for each in found):
        print(_summary(device, [each for each in found if each.device == device]))
    print(_summary("all", found))
    return 0


if __name__ == "__main__":
    sys.exit(main())

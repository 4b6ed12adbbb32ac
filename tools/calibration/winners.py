"""Sets the estimates beside the times and configs that AMD's tuner found for real layers.

python -m tools.calibration.winners FILE.csv [--cache FOLDER]

docs/cost-model.md has the table's format and source.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean

import numpy as np

from kconfig.schedule.arrays import Floats, any_of, negate
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import choose, shortlist
from kconfig.search.cost import Estimate, estimate_of, estimate_seconds
from kconfig.search.cost.fitted import MATRIX_FIT, MatrixFit
from kconfig.targets.table import named_target
from tools.calibration import plans, tuned

_TARGET = named_target(tuned.DEVICE)
_DEFAULT_WITHIN = 3
"""The times are of an older IREE, whose default may have been another."""
_PICK_WITHIN, _TIME_WITHIN = 1.15, 1.5


@dataclass(frozen=True)
class Judged:
    layer: tuned.TunedLayer
    winner_seconds: float
    pick_seconds: float
    """Both are estimates."""


def judged(layer: tuned.TunedLayer, fit: MatrixFit = MATRIX_FIT) -> Judged:
    winner = plans.stated(layer.winner, _TARGET)
    if winner is None:
        raise ValueError(f"the verifier refuses the winner of {layer.name}")

    def estimate(plan: LaunchPlan) -> Estimate:
        return type(estimate_of(plan))(plan, fit)

    schedule = choose(winner.kernel, _TARGET, lambda plan: estimate(plan).score).schedule
    assert schedule
    pick = LaunchPlan(winner.kernel, _TARGET, schedule)
    return Judged(layer, float(estimate(winner).seconds), float(estimate(pick).seconds))


def is_candidate(winner: LaunchPlan) -> bool:
    """Whether the search ranks a config with the winner's intrinsic, tile and subgroups."""
    wanted, found = winner.tiling, []

    def score(plan: LaunchPlan) -> Floats:
        own = plan.tiling
        if own.intrinsic == wanted.intrinsic and own.nest == wanted.nest:
            pairs = zip((*own.tile, *own.workers), (*wanted.tile, *wanted.workers), strict=True)
            found.append(np.any(negate(any_of(ours != theirs for ours, theirs in pairs))))
        return 1.0

    shortlist(winner.kernel, winner.target, 1, score)
    return any(found)


def summarise(layers: Sequence[Judged]) -> None:
    behind = {each.layer.name: max(each.winner_seconds / each.pick_seconds, 1) for each in layers}
    _summary("estimate of the winner over that of the pick", behind, _PICK_WITHIN)
    families = defaultdict(list)
    for each in layers:
        families[each.layer.family].append(behind[each.layer.name] <= _PICK_WITHIN)
    share = mean(map(mean, families.values()))
    print(f"with each of the {len(families)} families counted once: {share:.0%}")
    times = {
        each.layer.name: each.winner_seconds / each.layer.after_seconds
        for each in layers
        if each.layer.after_seconds
    }
    _summary("estimate of the winner over its time", times, _TIME_WITHIN)


def _summary(label: str, ratios: dict[str, float], bound: float) -> None:
    misses = {name: ratio for name, ratio in ratios.items() if not 1 / bound <= ratio <= bound}
    print(
        f"{label}: within {bound} times for {len(ratios) - len(misses)} of {len(ratios)}; "
        f"{geometric_mean(ratios.values()):.2f} in geometric mean, from {min(ratios.values()):.2f} "
        f"to {max(ratios.values()):.2f}"
    )
    for name, ratio in misses.items():
        print(f"  {ratio:.2f} {name}")


def judge_defaults(layers: list[tuned.TunedLayer], cache: Path) -> None:
    ratios = {}
    for layer in layers:
        if layer.before_seconds:
            dispatches = plans.defaults(layer.program, _TARGET, cache)
            ratios[layer.name] = (
                float(sum(map(estimate_seconds, dispatches))) / layer.before_seconds
            )
    _summary("estimate of IREE's default over the time before tuning", ratios, _DEFAULT_WITHIN)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", type=Path, metavar="FILE.csv")
    parser.add_argument("--cache", type=Path, help="keeps IREE's answers for the next run")
    arguments = parser.parse_args(argv)
    layers = tuned.read_layers(arguments.table)
    summarise([judged(layer) for layer in layers])
    stated = ((layer.name, plans.stated(layer.winner, _TARGET)) for layer in layers)
    missing = [name for name, winner in stated if not (winner and is_candidate(winner))]
    print(f"{len(missing)} winners are not among the candidates", *missing, sep="\n  ")
    with tempfile.TemporaryDirectory() as scratch:
        judge_defaults(layers, arguments.cache or Path(scratch))
    return 0


if __name__ == "__main__":
    sys.exit(main())

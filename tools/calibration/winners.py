"""Sets the estimates beside the times and configs that AMD's tuner found for real layers.

python -m tools.calibration.winners FILE.csv [--cache FOLDER]

docs/cost-model.md has the table's format and source.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from kconfig.search.cost import estimate_seconds
from kconfig.targets.table import named_target
from tools.calibration import plans, tuned

_TARGET = named_target(tuned.DEVICE)
_DEFAULT_WITHIN = 3
"""The times are of an older IREE, whose default may have been another."""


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
    with tempfile.TemporaryDirectory() as scratch:
        judge_defaults(layers, arguments.cache or Path(scratch))
    return 0


if __name__ == "__main__":
    sys.exit(main())

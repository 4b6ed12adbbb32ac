"""Fits the cost models on measured times, and judges them on what was left out of the fit.

python -m tools.calibration.cost --sweeps FILE.csv
python -m tools.calibration.cost --clblast rtx2080ti=FILE.csv rtx3090=FILE.csv

docs/cost-model.md has the tables' formats and sources.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, is_dataclass, replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

from kconfig.schedule.arrays import Array
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost.fitted import MATRIX_FIT, THREAD_FIT, MatrixFit, ThreadFit
from kconfig.search.cost.gpu import GpuEstimate
from kconfig.search.cost.matrix import MatrixEstimate
from kconfig.targets.parse import parse_target
from tools.calibration import measured, sweeps
from tools.checks import compare

_Fit = TypeVar("_Fit", MatrixFit, ThreadFit)
_MATRIX_START = MatrixFit(1, 32, 500, 16, 1, 4, 1000, 1, 1)
_THREAD_START = ThreadFit(1, 1, 2, 1)
"""Round guesses, so that a fit owes nothing to the data that is left out."""
_OUTLIER = 0.15
"""Errors beyond this share count linearly."""
_SCALE_WEIGHT = 0.3
"""Of an error common to a whole table: a card's real clock is not in it."""


@dataclass(frozen=True)
class Score:
    spearman: float
    favourite: float
    """The measured time of the lowest estimate, over the fastest."""
    best_of_five: float
    bias: float
    """Estimate over measured time, in geometric mean."""

    def __str__(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')} {n:.3f}" for name, n in vars(self).items())


@dataclass(frozen=True)
class Table:
    """One problem's configs as the verifier reads them, and their measured times."""

    batches: list[tuple[LaunchPlan, list[int]]]
    """Each with its rows."""
    seconds: Array

    @staticmethod
    def of(program: str, target: str, seconds: Sequence[float]) -> "Table":
        plans = [o.plan for o in compare.verify(program, parse_target(target)).outcomes if o.plan]
        if len(plans) != len(seconds):
            raise ValueError(f"{target} refuses {len(seconds) - len(plans)} rows")
        alike = defaultdict(list)
        for row, plan in enumerate(plans):
            alike[plan.tiling.intrinsic, plan.tiling.staged].append(row)
        batches = [
            (replace(plans[0], schedule=_stacked([plans[row].schedule for row in rows])), rows)
            for rows in alike.values()
        ]
        return Table(batches, np.array(seconds))

    @staticmethod
    def of_clblast(target: str, path: Path, spelling: str = measured.USUAL_SPELLING) -> "Table":
        rows = measured.read_rows(path)
        return Table.of(measured.program(rows, spelling), target, [row.seconds for row in rows])

    def estimates(self, fit: MatrixFit | ThreadFit, *, as_ranked: bool = False) -> Array:
        seconds = np.zeros_like(self.seconds)
        for plan, rows in self.batches:
            model = (
                MatrixEstimate(plan, fit) if isinstance(fit, MatrixFit) else GpuEstimate(plan, fit)
            )
            seconds[rows] = model.score if as_ranked else model.seconds
        return seconds

    def score(self, fit: MatrixFit | ThreadFit) -> Score:
        estimates = self.estimates(fit, as_ranked=True)
        ranked = self.seconds[np.argsort(estimates, kind="stable")] / self.seconds.min()
        bias = np.exp(np.log(self.estimates(fit) / self.seconds).mean())
        return Score(
            spearmanr(estimates, self.seconds).statistic, ranked[0], ranked[:5].min(), bias
        )


def _stacked(values: Sequence[Any]) -> Any:
    """One batch of schedules that differ only in their numbers."""
    first = values[0]
    if all(each == first for each in values):
        return first
    if is_dataclass(first) and not isinstance(first, type):
        parts = {
            f.name: _stacked([getattr(each, f.name) for each in values]) for f in fields(first)
        }
        return replace(first, **parts)
    if isinstance(first, tuple):
        return tuple(map(_stacked, zip(*values, strict=True)))
    return np.array(values)


def fitted(start: _Fit, tables: Sequence[Table]) -> _Fit:
    """Each table counts alike, however many rows it has."""

    def errors(logarithms: Array) -> Array:
        parts = []
        for table in tables:
            error = np.log(table.estimates(type(start)(*np.exp(logarithms))) / table.seconds)
            centred = error - error.mean()
            soft = np.sign(centred) * np.sqrt(
                2 * _OUTLIER * (np.hypot(centred, _OUTLIER) - _OUTLIER)
            )
            parts += [soft / np.sqrt(error.size), [_SCALE_WEIGHT * error.mean()]]
        return np.concatenate(parts)

    return type(start)(*np.exp(least_squares(errors, np.log(astuple(start)), ftol=1e-3).x))


def _constants(fit: MatrixFit | ThreadFit) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in vars(fit).items())


def _summary(label: str, scores: Sequence[Score]) -> None:
    mean = Score(*map(geometric_mean, zip(*map(astuple, scores), strict=True)))
    print(f"{label}: {mean}, worst favourite {max(each.favourite for each in scores):.3f}")


def judge_sweeps(path: Path) -> None:
    read = [(s, Table.of(s.program, s.device, s.seconds)) for s in sweeps.read_sweeps(path)]
    print(f"fitted on all: {_constants(fitted(_MATRIX_START, [table for _, table in read]))}")
    scores = []
    for problem in dict.fromkeys(sweep.problem for sweep, _ in read):
        fit = fitted(_MATRIX_START, [table for sweep, table in read if sweep.problem != problem])
        for sweep, table in (each for each in read if each[0].problem == problem):
            scores.append(table.score(fit))
            print(f"  {sweep.name:48} {scores[-1]}")
    _summary("left out of the fit", scores)
    _summary("as shipped", [table.score(MATRIX_FIT) for _, table in read])
    defaults = (sweep.default_seconds / min(sweep.seconds) for sweep, _ in read)
    print(f"IREE's default: {geometric_mean(defaults):.3f}")


def judge_clblast(paths: dict[str, str]) -> None:
    tables = {target: Table.of_clblast(target, Path(path)) for target, path in paths.items()}
    for source, table in tables.items():
        print(f"{source}, as shipped: {table.score(THREAD_FIT)}")
        print(f"fitted on {source}: {_constants(fit := fitted(_THREAD_START, [table]))}")
        for target in (each for each in tables if each != source):
            print(f"  on {target}: {tables[target].score(fit)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sweeps", type=Path, metavar="FILE.csv")
    parser.add_argument("--clblast", nargs="+", default=[], metavar="TARGET=FILE.csv")
    arguments = parser.parse_args(argv)
    if not (arguments.sweeps or arguments.clblast) or not all("=" in t for t in arguments.clblast):
        parser.error("give --sweeps FILE.csv, or --clblast with tables as TARGET=FILE.csv")
    if arguments.sweeps:
        judge_sweeps(arguments.sweeps)
    judge_clblast(dict(each.split("=", 1) for each in arguments.clblast))
    return 0


if __name__ == "__main__":
    sys.exit(main())

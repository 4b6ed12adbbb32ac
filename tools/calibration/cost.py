"""Fits the cost models on measured times, and judges them on what was left out of the fit.

python -m tools.calibration.cost --intrinsics SWEEPS.csv TUNED.csv
python -m tools.calibration.cost --clblast rtx2080ti=FILE.csv rtx3090=FILE.csv

docs/cost-model.md has the tables' formats and sources.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, is_dataclass, replace
from math import prod
from pathlib import Path
from statistics import geometric_mean
from typing import Any, TypeVar

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import spearmanr

from kconfig.schedule.arrays import Array, Floats
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import shortlist
from kconfig.search.cost import estimate_of
from kconfig.search.cost.fitted import MATRIX_FIT, THREAD_FIT, MatrixFit, ThreadFit
from kconfig.search.cost.gpu import GpuEstimate
from kconfig.search.cost.matrix import MatrixEstimate
from kconfig.search.cost.penalties import matrix_penalties
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.parse import parse_target
from kconfig.targets.table import named_target
from tools.calibration import measured, plans, sweeps, tuned, winners

_Fit = TypeVar("_Fit", MatrixFit, ThreadFit)
_MATRIX_START = MatrixFit(1, 32, 1, 4, 1000, 1, 1, 1, 1)
_THREAD_START = ThreadFit(1, 1, 2, 1)
"""Round guesses, so that a fit owes nothing to the data that is left out."""
_OUTLIER = 0.15
"""Errors beyond this share count linearly."""
_SCALE_WEIGHT = 0.3
"""Of an error common to a whole table: a card's real clock is not in it."""
_TIME_TOLERANCE, _EXCESS_WEIGHT = 0.3, 3
"""A tuned layer's time may include another dispatch, so mainly errors beyond this count."""
_LOSS_WEIGHT = 1.5
"""Of a winner that is estimated to lose. With 1, fewer layers that are left out come close."""
_RIVALS = 200
_FOLDS = 3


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
        read = plans.all_stated(program, parse_target(target))
        if len(read) != len(seconds):
            raise ValueError(f"{target} refuses {len(seconds) - len(read)} rows")
        alike = defaultdict(list)
        for row, plan in enumerate(read):
            alike[plan.tiling.intrinsic, plan.tiling.staged].append(row)
        batches = [
            (replace(read[0], schedule=_stacked([read[row].schedule for row in rows])), rows)
            for rows in alike.values()
        ]
        return Table(batches, np.array(seconds))

    @staticmethod
    def of_unlike(timed: Sequence[LaunchPlan], seconds: Sequence[float]) -> "Table":
        return Table([(plan, [row]) for row, plan in enumerate(timed)], np.array(seconds))

    @staticmethod
    def of_clblast(target: str, path: Path, spelling: str = measured.USUAL_SPELLING) -> "Table":
        rows = measured.read_rows(path)
        return Table.of(measured.program(rows, spelling), target, [row.seconds for row in rows])

    def estimates(self, fit: MatrixFit | ThreadFit, *, as_ranked: bool = False) -> Array:
        seconds = np.zeros_like(self.seconds)
        for plan, rows in self.batches:
            if isinstance(fit, MatrixFit):
                model = type(estimate_of(plan))(plan, fit)
            else:
                model = GpuEstimate(plan, thread_fit=fit)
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


@dataclass(frozen=True)
class Contest:
    """A tuned layer's winner, and the candidates that come closest to being picked for it."""

    layer: tuned.TunedLayer
    winner: LaunchPlan
    rivals: list[tuple[LaunchPlan, Floats]]
    """Batches, each with its penalties."""

    @staticmethod
    def of(layer: tuned.TunedLayer) -> "Contest":
        winner = plans.stated(layer.winner, named_target(tuned.DEVICE))
        if winner is None:
            raise ValueError(f"the verifier refuses the winner of {layer.name}")
        alike = defaultdict(list)
        for each in shortlist(winner.kernel, winner.target, _RIVALS):
            if isinstance(strategy := each.strategy, TileAndFuse) and strategy.intrinsic:
                alike[strategy.intrinsic, bool(strategy.padding)].append(each)
        batches = [replace(winner, schedule=_stacked(each)) for each in alike.values()]
        penalties = (prod(matrix_penalties(each).values()) for each in batches)
        return Contest(layer, winner, list(zip(batches, penalties, strict=True)))

    def errors(self, fit: MatrixFit) -> list[float]:
        """By how much the winner is estimated to lose, and how far its time is off."""
        own = float(MatrixEstimate(self.winner, fit).seconds)
        scores = (MatrixEstimate(plan, fit).seconds * penalty for plan, penalty in self.rivals)
        best = min(map(np.min, scores), default=own)
        error = np.log(own / (self.layer.after_seconds or own))
        excess = max(abs(error) - _TIME_TOLERANCE, 0)
        return [
            _LOSS_WEIGHT * _softened(max(np.log(own / best), 0)),
            _SCALE_WEIGHT * error,
            _EXCESS_WEIGHT * excess,
        ]


def _softened(error: Any) -> Any:
    return np.sign(error) * np.sqrt(2 * _OUTLIER * (np.hypot(error, _OUTLIER) - _OUTLIER))


def fitted(start: _Fit, tables: Sequence[Table], contests: Sequence[Contest] = ()) -> _Fit:
    """Each table counts alike, however many rows it has."""

    def errors(logarithms: Array) -> Array:
        fit, parts = type(start)(*np.exp(logarithms)), []
        for table in tables:
            error = np.log(table.estimates(fit) / table.seconds)
            centred = _softened(error - error.mean())
            parts += [centred / np.sqrt(error.size), [_SCALE_WEIGHT * error.mean()]]
        if isinstance(fit, MatrixFit):
            parts += [contest.errors(fit) for contest in contests]
        return np.concatenate(parts)

    return type(start)(*np.exp(least_squares(errors, np.log(astuple(start)), ftol=3e-3).x))


def constants(fit: MatrixFit | ThreadFit) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in vars(fit).items())


def summarise(label: str, scores: Sequence[Score]) -> None:
    ranks, *ratios = zip(*map(astuple, scores), strict=True)
    mean = Score(float(np.nanmean(ranks)), *map(geometric_mean, ratios))
    print(f"{label}: {mean}, worst favourite {max(each.favourite for each in scores):.3f}")


def judge_intrinsics(sweep_path: Path, tuned_path: Path) -> None:
    """Each fold leaves out a share of the sweeps' problems and of the layers' families."""
    read = [(s, Table.of(s.program, s.device, s.seconds)) for s in sweeps.read_sweeps(sweep_path)]
    layers = tuned.read_layers(tuned_path)
    # One layer stands for its family: the last, of those with a time if there are any.
    by_family = {each.family: each for each in sorted(layers, key=lambda x: bool(x.after_seconds))}
    contests = list(map(Contest.of, by_family.values()))
    everything = fitted(_MATRIX_START, [table for _, table in read], contests)
    print(f"fitted on all: {constants(everything)}", flush=True)
    problems = list(dict.fromkeys(sweep.problem for sweep, _ in read))
    scores, judged = [], []
    for fold in range(_FOLDS):
        unseen, families = problems[fold::_FOLDS], list(by_family)[fold::_FOLDS]
        tables = [table for sweep, table in read if sweep.problem not in unseen]
        fit = fitted(_MATRIX_START, tables, [c for c in contests if c.layer.family not in families])
        for sweep, table in (each for each in read if each[0].problem in unseen):
            scores.append(table.score(fit))
            print(f"  {sweep.name:48} {scores[-1]}", flush=True)
        judged += [winners.judged(each, fit) for each in layers if each.family in families]
    summarise("left out of the fit", scores)
    winners.summarise(judged)
    summarise("as shipped", [table.score(MATRIX_FIT) for _, table in read])


def judge_clblast(paths: dict[str, str]) -> None:
    tables = {target: Table.of_clblast(target, Path(path)) for target, path in paths.items()}
    for source, table in tables.items():
        print(f"{source}, as shipped: {table.score(THREAD_FIT)}")
        print(f"fitted on {source}: {constants(fit := fitted(_THREAD_START, [table]))}")
        for target in (each for each in tables if each != source):
            print(f"  on {target}: {tables[target].score(fit)}")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--intrinsics", nargs=2, type=Path, metavar=("SWEEPS.csv", "TUNED.csv"))
    parser.add_argument("--clblast", nargs="+", default=[], metavar="TARGET=FILE.csv")
    arguments = parser.parse_args(argv)
    if not (arguments.intrinsics or arguments.clblast) or not all(
        "=" in t for t in arguments.clblast
    ):
        parser.error(
            "give --intrinsics with two tables, or --clblast with tables as TARGET=FILE.csv"
        )
    if arguments.intrinsics:
        judge_intrinsics(*arguments.intrinsics)
    judge_clblast(dict(each.split("=", 1) for each in arguments.clblast))
    return 0


if __name__ == "__main__":
    sys.exit(main())

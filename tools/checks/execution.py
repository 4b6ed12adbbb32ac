"""Has IREE build a configured program, and executes the code on the emulator."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from kconfig.backends.data.inputs import DEFAULT_SIZE
from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.verdict import Result, Verdict
from kconfig.ir.diagnostics import Level
from kconfig.targets.target import Target
from kconfig.workflows.building.inputs import Model, route_of
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.situations import uniform

_Given = TypeVar("_Given")
_Made = TypeVar("_Made")
_DYNAMIC_SIZES = 1, 7, 37, 64, 75, 130, 300
"""Less than any tile, a whole number of tiles, and some tiles with an edge."""


class Status(StrEnum):
    """From the worst to the best."""

    WRONG = "wrong"
    """Wrong or missing numbers, a race, a stray access or a hang."""
    NOT_BUILT = "not built"
    NOT_RUN = "not run"
    RIGHT = "right"


@dataclass(frozen=True)
class Executed:
    status: Status
    detail: str = ""


def dynamic_size(seed: int) -> int:
    return _DYNAMIC_SIZES[seed % len(_DYNAMIC_SIZES)]


def execute(text: str, target: Target, size: int = DEFAULT_SIZE) -> Executed:
    """What became of the worst kernel."""
    return min(
        execute_each(text, target, size),
        key=lambda each: list(Status).index(each.status),
        default=Executed(Status.NOT_RUN, "no kernel"),
    )


def execute_each(text: str, target: Target, size: int = DEFAULT_SIZE) -> Iterator[Executed]:
    """A kernel without a config gets IREE's own, and no other is ever tried."""
    request = BuildRequest(
        sizes=[uniform(size)],
        effort=Effort(Depth.THOROUGH),
        picks=False,
        keeps_faults=True,
        links=False,
        jobs=1,
    )
    whole = Model.of("input", text.encode())
    route = route_of(whole, target)
    for model, _ in route.excerpts() or [(whole, None)]:
        built, said = build(model, route.target, request)
        if built is None:
            error = next(each for each in said if each.level is Level.ERROR)
            yield Executed(Status.NOT_BUILT, "; ".join([error.message, *error.notes]))
        else:
            yield from (_judged(each.verdict) for each in built.dispatches if each.verdict)


def _judged(verdict: Verdict) -> Executed:
    status = {Result.RIGHT: Status.RIGHT, Result.WRONG: Status.WRONG}.get(verdict.result)
    return Executed(status or Status.NOT_RUN, "; ".join([verdict.details, *verdict.notes]))


def in_parallel(work: Callable[[_Given], _Made], items: Iterable[_Given]) -> Iterator[_Made]:
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        yield from pool.map(work, items)

"""The sizes at which each dispatch of a model is planned and executed."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kconfig.backends.data.inputs import DEFAULT_SIZE
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.mlir import Parsed, all_named, parse
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.survey import Survey, made_up_launch, survey
from kconfig.backends.iree.sizes import Sizes
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.workflows.building.results import BuildError

_MADE_UP = DEFAULT_SIZE, 1


@dataclass(frozen=True)
class Launches:
    """Of one executable."""

    places: int
    served: Sequence[Launch]
    """At the user's sizes."""
    made_up: Sequence[Launch]
    """At an unaligned size, and at the least."""

    @property
    def all(self) -> list[Launch]:
        return list({each.workload: each for each in (*self.served, *self.made_up)}.values())


def surveys_of(formed: Source, situations: Sequence[Sizes]) -> list[Survey]:
    """The user's situations, and then ours. Raises `BuildError` for sizes that do not fit."""
    module, found = Parsed(formed).module, []
    is_dynamic = "hal.buffer_view.dim" in formed.text or "workload.ordinal" in formed.text
    for sizes in (*situations, *map(Sizes, _MADE_UP if is_dynamic else _MADE_UP[:1])):
        try:
            found.append(survey(module, sizes))
        except CannotRunError:  # Each dispatch then gets sizes of its own.
            found.append(Survey(sizes))
        if sizes.is_users and (misfit := found[-1].misfit):
            raise BuildError(Diagnostic(Level.ERROR, f"the given sizes do not fit: {misfit}"))
    return found


def launches_of(executable: Executable, surveys: Sequence[Survey], places: int) -> Launches:
    served: list[Launch] = []
    made_up: list[Launch] = []
    for each in surveys:
        own = each.launches.get(executable.bare_symbol) or _without_host(executable, each.sizes)
        (served if each.sizes.is_users else made_up).extend(_outer(own))
    return Launches(places, served, made_up)


def _outer(launches: Iterable[Launch]) -> list[Launch]:
    """Equal dispatches may be launched with other sizes. The extremes stand for all."""
    by_export: dict[str, list[Launch]] = {}
    for launch in sorted(launches, key=lambda each: each.workload, reverse=True):
        by_export.setdefault(launch.export, []).append(launch)
    ends = (launch for alike in by_export.values() for launch in (alike[0], alike[-1]))
    return list({(each.export, each.workload): each for each in ends}.values())


def _without_host(executable: Executable, sizes: Sizes) -> list[Launch]:
    launches = []
    with suppress(CannotRunError):
        module = parse(executable.text + executable.resources)
        for function in all_named(module, "func.func"):
            launches.append(made_up_launch(function, sizes.of(None, 0)))
    return launches

"""The table and the JSON report of a build."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from kconfig.report.columns import columns
from kconfig.report.targets import target_json
from kconfig.words import counted, duration, printable
from kconfig.workflows.building.results import BuiltModel, Chosen, Dispatch, Figures

_HEADER = "dispatch", "launches", "scratch", "occupancy", "matrix", "estimate", "chosen", "why"
_UNKNOWN = "- / -"
_WHOSE = {Chosen.KCONFIG: "kconfig's config", Chosen.IREE: "IREE's", Chosen.KEPT: "their own"}


def build_json(built: BuiltModel) -> dict[str, Any]:
    """A build that was not made has all of its fields, as null."""
    unbuilt = asdict(Figures())
    entries = (asdict(each) for each in built.dispatches)
    filled = [e | {key: e[key] or unbuilt for key in ("kconfig", "iree")} for e in entries]
    return {"target": target_json(built.target), "dispatches": filled}


def build_text(built: BuiltModel) -> str:
    dispatches = built.dispatches
    if not dispatches:
        return "The model has no dispatch."
    cells = zip(_HEADER, *map(_row, dispatches), strict=True)
    table = columns(list(zip(*(c for c in cells if set(c[1:]) != {_UNKNOWN}), strict=True)))
    counts = Counter(each.chosen for each in dispatches)
    parts = ", ".join(f"{counts[key]} with {name}" for key, name in _WHOSE.items() if counts[key])
    launches = counted(sum(each.launches for each in dispatches), "launch")
    summary = f"{counted(len(dispatches), 'dispatch')} in {launches}: {parts}."
    if whole := sum(each.seconds for each in dispatches):
        ours = sum(each.seconds for each in dispatches if each.chosen is Chosen.KCONFIG)
        summary += f" kconfig's configs have {ours / whole:.0%} of the estimated {duration(whole)}."
        if unknown := sum(not each.seconds for each in dispatches):
            summary += f" That leaves out {counted(unknown, 'dispatch')} without an estimate."
    if unexecuted := sum((each.executed or "").startswith("not executed") for each in dispatches):
        summary += f" {counted(unexecuted, 'dispatch')} could not be executed."
    legend = "Each pair is ours / IREE's. Times are estimates for one launch, not measurements."
    return f"{table}\n\n{legend}\n{summary}"


def _row(dispatch: Dispatch) -> tuple[str, ...]:
    def pair(key: str, show: Callable[[Any], str] = str) -> str:
        values = (getattr(each, key, None) for each in (dispatch.kconfig, dispatch.iree))
        return " / ".join("-" if value is None else show(value) for value in values)

    return (
        printable(dispatch.name),
        str(dispatch.launches),
        pair("scratch_bytes"),
        pair("occupancy", "{:.0%}".format),
        pair("matrix_instructions"),
        pair("estimated_seconds", duration),
        dispatch.chosen,
        printable("; ".join(filter(None, (dispatch.reason, dispatch.executed)))),
    )

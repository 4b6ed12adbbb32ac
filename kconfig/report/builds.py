"""The table and the JSON report of a build."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from kconfig.backends.verdict import Result
from kconfig.report.targets import target_json
from kconfig.standalone.columns import columns
from kconfig.words import counted, duration, printable
from kconfig.workflows.building.figures import Figures
from kconfig.workflows.building.results import BuiltModel, Chosen, Dispatch

_HEADER = "dispatch", "sizes", "launches", "scratch", "occupancy", "matrix", "time", "chosen", "why"
_UNKNOWN = {"- / -", ""}
_WHOSE = {Chosen.KCONFIG: "kconfig's config", Chosen.IREE: "IREE's", Chosen.KEPT: "their own"}


def build_json(built: BuiltModel) -> dict[str, Any]:
    """A build that was not made has all of its fields, as null."""
    entries = map(dispatch_json, built.dispatches)
    filled = [
        e | {key: e[key] or asdict(Figures()) for key in ("kconfig", "iree")} for e in entries
    ]
    return {"target": target_json(built.toolchain.target), "dispatches": filled}


def dispatch_json(dispatch: Dispatch) -> dict[str, Any]:
    return {
        "name": dispatch.name,
        "launches": dispatch.launches,
        "chosen": dispatch.chosen.value,
        "reason": dispatch.reason,
        "kconfig": dispatch.kconfig and asdict(dispatch.kconfig),
        "iree": dispatch.iree and asdict(dispatch.iree),
        "executed": dispatch.verdict.summary if dispatch.verdict else "not executed, as was asked",
        "sizes": dispatch.workload,
        "rows": dispatch.rows,
        "warnings": dispatch.warnings,
    }


def build_text(built: BuiltModel) -> str:
    dispatches = built.dispatches
    if not dispatches:
        return "The model has no dispatch."
    cells = zip(_HEADER, *map(_row, dispatches), strict=True)
    table = columns(list(zip(*(c for c in cells if not set(c[1:]) <= _UNKNOWN), strict=True)))
    return "\n".join([table, "", " ".join(_legend(dispatches)), " ".join(_summary(dispatches))])


def _legend(dispatches: Sequence[Dispatch]) -> Iterator[str]:
    yield "Each pair is ours / IREE's."
    builds = [figures for each in dispatches for figures in (each.kconfig, each.iree) if figures]
    if any(each.measured_seconds for each in builds):
        yield "Times are for one launch: measured where marked *, and else estimates."
    else:
        yield "Times are estimates for one launch, not measurements."
    if any(each.workload for each in dispatches):
        yield "Sizes are the dynamic ones that a kernel is planned and estimated for."


def _summary(dispatches: Sequence[Dispatch]) -> Iterator[str]:
    counts, once = (
        Counter(each.chosen for each in dispatches),
        [d for d in dispatches if d.counts_in_total],
    )
    parts = ", ".join(f"{counts[key]} with {name}" for key, name in _WHOSE.items() if counts[key])
    kernels = f", as {len(dispatches)} kernels" if len(dispatches) > len(once) else ""
    launches = counted(sum(each.launches for each in once), "launch")
    yield f"{counted(len(once), 'dispatch')} in {launches}{kernels}: {parts}."
    if whole := sum(each.seconds for each in once):
        ours = sum(each.seconds for each in once if each.chosen is Chosen.KCONFIG)
        kind = "measured" if all(each.figures.measured_seconds for each in once) else "estimated"
        yield f"kconfig's configs have {ours / whole:.0%} of the {kind} {duration(whole)}."
        if unknown := sum(not each.seconds for each in once):
            yield f"That leaves out {counted(unknown, 'dispatch')} without an estimate."
    results = Counter(each.verdict.result for each in dispatches if each.verdict)
    if not results:
        yield "No kernel was executed."
    if right := results[Result.RIGHT]:
        yield f"Executed and right: {right} of {len(dispatches)}."
    if undecided := results[Result.UNDECIDED]:
        yield f"Executing {counted(undecided, 'kernel')} has decided nothing."
    if left_out := results[Result.NOT_EXECUTED]:
        yield f"{counted(left_out, 'kernel')} could not be executed."


def _row(dispatch: Dispatch) -> tuple[str, ...]:
    def pair(key: str, show: Callable[[Any], str] = str) -> str:
        values = (getattr(each, key, None) for each in (dispatch.kconfig, dispatch.iree))
        return " / ".join("-" if value is None else show(value) for value in values)

    verdict = dispatch.verdict.summary if dispatch.verdict else ""
    return (
        printable(dispatch.title),
        ",".join(map(str, dispatch.workload)),
        str(dispatch.launches),
        pair("scratch_bytes"),
        pair("occupancy", "{:.0%}".format),
        pair("matrix_instructions"),
        " / ".join(map(_time, (dispatch.kconfig, dispatch.iree))),
        dispatch.chosen,
        printable("; ".join(filter(None, (*dispatch.warnings, dispatch.reason, verdict)))),
    )


def _time(figures: Figures | None) -> str:
    if figures and figures.measured_seconds:
        return f"{duration(figures.measured_seconds)}*"
    return duration(figures.estimated_seconds) if figures and figures.estimated_seconds else "-"

"""Puts the choice for a dispatch into words."""

from collections.abc import Iterator, Sequence

from kconfig.words import counted
from kconfig.workflows.building.choice import Cause, Keep, Origin, Reason, Terms, Trial, flaw

_PREDICATES = {
    Cause.NOT_COMPILED: "does not compile ({detail})",
    Cause.TIMED_OUT: "was still compiling after {amount:g} s",
    Cause.DROPPED: "is dropped or changed by IREE",
    Cause.KNOWN_WRONG: "is known to be wrong ({detail})",
    Cause.BEYOND_DEVICE: "exceeds the device ({detail})",
    Cause.WRONG: "is wrong when executed ({detail})",
    Cause.SCRATCH: "has {bytes} of scratch",
    Cause.NO_MATRIX_INSTRUCTIONS: "has no matrix instructions",
    Cause.NARROW_LOADS: "loads only {bytes} at a time",
    Cause.SLOWER: "is estimated to take {amount:.1f} times as long",
    Cause.LESS_SCRATCH: "has less scratch",
    Cause.MATRIX_INSTRUCTIONS: "has matrix instructions",
    Cause.FASTER: "is estimated {amount:.1f} times as fast",
    Cause.NO_WORSE: "shows no flaw beside IREE's",
    Cause.BEST_LEFT: "is the best one left",
    Cause.WON_IN_TUNING: "was measured as the fastest",
}
_WITHOUT_A_FACTOR = {
    Cause.SLOWER: "ranks behind IREE's default",
    Cause.FASTER: "ranks ahead of IREE's default",
}
"""For the kinds of kernel whose estimates were never checked against a GPU."""
_TITLES = {
    Origin.DEFAULT: "IREE's default",
    Origin.RECORD: "the tuning record's winner",
    Origin.OWN: "its own config",
}


def predicate(reason: Reason) -> str:
    if reason.amount is None and reason.cause in _WITHOUT_A_FACTOR:
        return _WITHOUT_A_FACTOR[reason.cause]
    size = counted(int(reason.amount or 0), "byte")
    return _PREDICATES[reason.cause].format(amount=reason.amount, detail=reason.detail, bytes=size)


def history(
    default: Trial, ours: Sequence[Trial], terms: Terms, kept: Keep | None
) -> Iterator[str]:
    """Why each build that was passed over lost, and why the kept one won."""
    for place, each in enumerate(ours):
        if not kept or place != kept.place:
            scratch = Reason(Cause.SCRATCH, each.figures.scratch_bytes)
            yield f"{_title(each, place)} {predicate(flaw(each, default, terms) or scratch)}"
    blame = f"{_title(default, 0)} {predicate(default.fault)}" if default.fault else None
    if kept and kept.merit:
        title = _title(default if kept.place is None else ours[kept.place], kept.place or 0)
        is_by_default = kept.merit.cause is Cause.DEFAULT_IS_FAULTY
        yield f"{title}, as {blame}" if is_by_default else f"{title} {predicate(kept.merit)}"
    if blame and (not kept or (kept.merit and kept.merit.cause is Cause.BEST_LEFT)):
        yield blame


def _title(trial: Trial, place: int) -> str:
    return _TITLES.get(trial.origin) or (f"candidate {place + 1}" if place else "our pick")

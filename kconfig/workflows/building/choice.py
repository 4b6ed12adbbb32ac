"""Which build a dispatch gets: a pure function of the figures of those that were made."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from kconfig.workflows.building.figures import Figures

MOST_CANDIDATES = 4
"""Each costs a compile. Where four unlike configs fail, the cause is seldom the config."""
_NARROWER = 4
"""Small tiles rightly load half as much a lane. A quarter means that vectorisation has failed."""
_CLEARLY_SLOWER = 1.25
"""The cost model cannot tell smaller differences."""
_BEYOND_DOUBT = 3
"""Its estimates of IREE's defaults are within this factor of measured times."""


class Origin(Enum):
    DEFAULT = auto()
    SEARCH = auto()
    RECORD = auto()
    OWN = auto()
    """The user's config."""


class Cause(Enum):
    # A build with one of these is never kept.
    NOT_COMPILED = auto()
    TIMED_OUT = auto()
    DROPPED = auto()
    KNOWN_WRONG = auto()
    BEYOND_DEVICE = auto()
    WRONG = auto()
    # These make one of ours lose.
    SCRATCH = auto()
    NO_MATRIX_INSTRUCTIONS = auto()
    NARROW_LOADS = auto()
    SLOWER = auto()
    # Why a build is kept.
    DEFAULT_IS_FAULTY = auto()
    LESS_SCRATCH = auto()
    MATRIX_INSTRUCTIONS = auto()
    FASTER = auto()
    NO_WORSE = auto()
    BEST_LEFT = auto()
    WON_IN_TUNING = auto()


@dataclass(frozen=True)
class Reason:
    cause: Cause
    amount: float | None = None
    """Bytes, seconds or a factor, as suits the cause."""
    detail: str = ""
    """A rule's name, or a message of the compiler or of an execution. It decides nothing."""


@dataclass(frozen=True)
class Trial:
    """One build of a dispatch."""

    origin: Origin
    figures: Figures
    fault: Reason | None = None
    has_intrinsic: bool = False
    """Whether its config asks for matrix instructions."""
    is_calibrated: bool = False
    """Whether the cost model was checked against measured times for its kind of kernel."""


@dataclass(frozen=True)
class Terms:
    has_more: bool = True
    """Whether there may be another candidate."""
    is_pinned: bool = False
    suits_matrix_units: bool = False
    default_has_won: bool = False
    """In the tuning record."""
    was_patient: bool = False
    """Whether the default has had the long time limit."""


@dataclass(frozen=True)
class Try:
    """Build another candidate."""

    lighter: bool = False


@dataclass(frozen=True)
class Wait:
    """Build the default again, with the long time limit."""


@dataclass(frozen=True)
class Keep:
    place: int | None
    """Among ours; None for the default."""
    merit: Reason | None = None


@dataclass(frozen=True)
class GiveUp:
    pass


Step = Try | Wait | Keep | GiveUp


def next_step(default: Trial, ours: Sequence[Trial], terms: Terms) -> Step:
    """A kept build that turns out wrong gets a fault, and the question is put again."""
    if terms.default_has_won and not default.fault:
        return Keep(None, Reason(Cause.WON_IN_TUNING))
    flaws = [flaw(each, default, terms) for each in ours]
    for place, each in enumerate(ours):
        if not flaws[place] and not each.figures.scratch_bytes:
            return Keep(place, _merit(each, default))
    if terms.has_more and len(ours) < MOST_CANDIDATES and not _is_hopeless(flaws, default, terms):
        last = ours[-1] if ours else None
        return Try(lighter=bool(last and (last.figures.scratch_bytes or _did_not_compile(last))))
    usable = [place for place, each in enumerate(ours) if not each.fault]
    usable.sort(key=lambda place: (bool(flaws[place]), ours[place].figures.scratch_bytes or 0))
    if usable and not flaws[usable[0]]:
        return Keep(usable[0], _merit(ours[usable[0]], default))
    is_late = default.fault and default.fault.cause is Cause.TIMED_OUT
    if is_late and not usable and not terms.was_patient:
        return Wait()
    if not default.fault and not terms.is_pinned:
        return Keep(None)
    return Keep(usable[0], Reason(Cause.BEST_LEFT)) if usable else GiveUp()


def flaw(trial: Trial, default: Trial, terms: Terms) -> Reason | None:
    """What makes one of our builds worse than IREE's, or than it was meant to be."""
    if trial.fault:
        return trial.fault
    ours, theirs = trial.figures, Figures() if default.fault else default.figures
    if theirs.scratch_bytes is not None and (ours.scratch_bytes or 0) > theirs.scratch_bytes:
        return None if trial.origin is Origin.RECORD else Reason(Cause.SCRATCH, ours.scratch_bytes)
    if ours.matrix_instructions == 0 and trial.has_intrinsic:
        return Reason(Cause.NO_MATRIX_INSTRUCTIONS)
    if trial.origin is Origin.RECORD or terms.is_pinned:
        return None
    factor = _speed_up(ours, theirs)
    margin = _BEYOND_DOUBT if terms.suits_matrix_units else _CLEARLY_SLOWER
    is_faster = factor is not None and factor > margin  # As lanes are for a few rows.
    if ours.matrix_instructions == 0 and theirs.matrix_instructions and not is_faster:
        return Reason(Cause.NO_MATRIX_INSTRUCTIONS)
    if theirs.scratch_bytes:
        return None
    width, other = ours.widest_load_bytes, theirs.widest_load_bytes
    if theirs.matrix_instructions and width and other and width * _NARROWER <= other:
        return Reason(Cause.NARROW_LOADS, width)
    if factor and factor * _CLEARLY_SLOWER < 1:
        return Reason(Cause.SLOWER, 1 / factor if _are_calibrated(trial, default) else None)
    return None


def _is_hopeless(flaws: Sequence[Reason | None], default: Trial, terms: Terms) -> bool:
    if not flaws or not (last := flaws[-1]):
        return False
    if last.cause is Cause.SLOWER:  # Candidates come in the order of their estimates.
        return True
    # The same flaw in unlike configs comes from the op.
    is_repeated = any(each and each.cause is last.cause for each in flaws[:-1])
    is_ops_own = last.cause in (Cause.DROPPED, Cause.NO_MATRIX_INSTRUCTIONS, Cause.NARROW_LOADS)
    return is_repeated and is_ops_own and not default.fault and not terms.is_pinned


def _merit(trial: Trial, default: Trial) -> Reason:
    ours, theirs = trial.figures, default.figures
    if trial.origin is Origin.RECORD:
        return Reason(Cause.WON_IN_TUNING)
    if default.fault:
        return Reason(Cause.DEFAULT_IS_FAULTY)
    if ours.scratch_bytes is not None and (theirs.scratch_bytes or 0) > ours.scratch_bytes:
        return Reason(Cause.LESS_SCRATCH)
    if ours.matrix_instructions and theirs.matrix_instructions == 0:
        return Reason(Cause.MATRIX_INSTRUCTIONS)
    if (factor := _speed_up(ours, theirs)) and factor > _CLEARLY_SLOWER:
        return Reason(Cause.FASTER, factor if _are_calibrated(trial, default) else None)
    return Reason(Cause.NO_WORSE)


def _speed_up(ours: Figures, theirs: Figures) -> float | None:
    own, rival = ours.estimated_seconds, theirs.estimated_seconds
    return rival / own if own and rival else None


def _are_calibrated(*trials: Trial) -> bool:
    return all(each.is_calibrated for each in trials)


def _did_not_compile(trial: Trial) -> bool:
    return trial.fault is not None and trial.fault.cause in (Cause.NOT_COMPILED, Cause.TIMED_OUT)

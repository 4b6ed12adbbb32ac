"""Messages about the user's file."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from kconfig.schedule.defects import Defect
from kconfig.schedule.rules import Finding, Rule


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    REMARK = "remark"
    NOTE = "note"


class IreeStage(StrEnum):
    """Of `iree-compile`. At each, some ops take a config that they cannot take earlier."""

    SOURCES = "executable-sources"
    """Dispatches are formed."""
    CONFIGURATIONS = "executable-configurations"
    """Each op has its final loops, and IREE's own config."""

    @property
    def command(self) -> str:
        return f"`iree-compile --compile-to={self}`"

    @property
    def advice(self) -> str:
        option = " with overwrite=true" if self is IreeStage.CONFIGURATIONS else ""
        return f"configure the output of {self.command}{option}"


@dataclass(frozen=True)
class StageFinding(Finding):
    """A finding whose remedy is to work on the file at a later stage."""

    stage: IreeStage


@dataclass(frozen=True)
class Diagnostic:
    level: Level
    message: str
    offset: int | None = None
    """Where in the whole file's text it points; None for a message without a position."""
    notes: tuple[str, ...] = ()
    """Printed after it, as notes at the same position."""
    rule: Rule | None = None
    """The broken rule, with whose name the message ends."""
    stage: IreeStage | None = None
    """The stage of IREE at which the file should be given instead."""
    line: int | None = None
    """In place of `offset`, for a message on a whole op, whose text is not quoted."""
    defect: Defect | None = None
    """The defect of IREE for which the rule is broken."""

    @staticmethod
    def of(finding: Finding, offset: int | None = None, *notes: str) -> "Diagnostic":
        level = Level.ERROR if finding.rule.is_error else Level.WARNING
        stage = finding.stage if isinstance(finding, StageFinding) else None
        rule, defect = finding.rule, finding.defect
        return Diagnostic(level, str(finding), offset, notes, rule, stage, defect=defect)


def has_error(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(each.level is Level.ERROR for each in diagnostics)


class SkipCause(Enum):
    NOT_FOR_A_GPU = auto()
    NO_CONFIG = auto()
    """It was only verified, and has none."""
    NO_MODEL = auto()
    NO_LEGAL_CONFIG = auto()
    UNREAD = auto()
    """IREE would not read, or could not use, the config that kconfig can write."""
    AWAITS_FUSION = auto()
    AWAITS_REWRITE = auto()
    IREE_WINS = auto()
    """Tuning has found nothing better than IREE's own config."""


class Skip(NamedTuple):
    """Why an op is left to the compiler. `stage` and `rule` are as in a diagnostic."""

    cause: SkipCause
    text: str
    stage: IreeStage | None = None
    rule: Rule | None = None

    def diagnostic(self, level: Level, headline: str) -> Diagnostic:
        return Diagnostic(level, f"{headline}: {self.text}", rule=self.rule, stage=self.stage)


class InputError(Exception):
    """A fault in the input after which nothing more can be done with it."""

    def __init__(
        self, message: str, offset: int | None = None, stage: IreeStage | None = None
    ) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(Level.ERROR, message, offset, stage=stage)

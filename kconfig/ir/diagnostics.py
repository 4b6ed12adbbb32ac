"""Messages about the user's file."""

from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    REMARK = "remark"
    NOTE = "note"


@dataclass(frozen=True)
class Diagnostic:
    level: Level
    message: str
    offset: int | None = None
    """Where in the whole file's text it points; None for a message without a position."""
    notes: tuple[str, ...] = ()
    """Printed after it, as notes at the same position."""


class InputError(Exception):
    """A fault in the input after which nothing more can be done with it."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(Level.ERROR, message, offset)

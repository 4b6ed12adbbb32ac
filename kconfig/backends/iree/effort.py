"""How much a check of one launch may take."""

from dataclasses import dataclass
from enum import Enum, auto


class Depth(Enum):
    BRIEF = auto()
    """A few workgroups of any but a small launch, as suits every kernel of every build."""
    THOROUGH = auto()
    """All, if that takes a few seconds. Otherwise a few, and where all the others store."""
    WHOLE = auto()


@dataclass(frozen=True)
class Effort:
    depth: Depth = Depth.BRIEF
    most_seconds: float = 120
    """A launch whose least sample would take longer is not executed."""
    seed: int = 0
    counts: bool = False
    """Whether the emulator counts what costs a GPU time."""

"""How much a check of one launch may take."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    whole_seconds: float | None = 0.25
    """A launch that is estimated to take longer is sampled. With None, none is."""
    most_seconds: float = 120
    """One whose least sample would take longer is not executed."""
    seed: int = 0
    counts: bool = False
    """Whether the emulator counts what costs a GPU time."""
    is_brief: bool = True
    """Whether a slow launch is left out where the kernel has another."""

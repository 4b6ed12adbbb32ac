"""The defects of IREE that kconfig avoids."""

from dataclasses import dataclass
from enum import StrEnum


class Effect(StrEnum):
    WRONG_NUMBERS = "wrong numbers"
    """Also a race, or an access outside a buffer."""
    HANG = "hang"
    """Of the kernel. A compiler that never ends counts as `DOES_NOT_COMPILE`."""
    DOES_NOT_COMPILE = "does not compile"
    DROPPED = "dropped"
    """IREE builds the kernel with another config than the stated one."""


@dataclass(frozen=True)
class Defect:
    name: str
    effect: Effect
    releases: tuple[str, ...]
    """Those of the known releases on which its reproducer shows the effect."""

    @property
    def spoils_results(self) -> bool:
        """Whether the kernel builds, and is wrong."""
        return self.effect in (Effect.WRONG_NUMBERS, Effect.HANG)

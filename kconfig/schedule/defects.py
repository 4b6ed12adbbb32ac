"""The defects of IREE that kconfig avoids. Each has its reproducer in test/defects."""

import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path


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
    rule: str = ""
    """The name of the rule that reports it. It is empty where only a build avoids the defect."""
    message: str = ""
    """With fields for the figures of one config."""

    @property
    def spoils_results(self) -> bool:
        """Whether the kernel builds, and is wrong."""
        return self.effect in (Effect.WRONG_NUMBERS, Effect.HANG)


@cache
def catalogue() -> dict[str, Defect]:
    """By name."""
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return {
        name: Defect(name, Effect(entry.pop("effect")), tuple(entry.pop("releases")), **entry)
        for name, entry in entries.items()
    }

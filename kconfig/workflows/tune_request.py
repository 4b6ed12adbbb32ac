"""What `kconfig tune` is asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from kconfig.backends.iree.sizes import Sizes
from kconfig.workflows.limits import TUNING_CANDIDATES

Tell = Callable[[str], None]
"""Takes each line of progress as it comes."""


@dataclass(frozen=True)
class TuneRequest:
    record: str
    """The file that keeps the measurements."""
    budget_seconds: float
    """0 only applies the record."""
    backend: str | None = None
    sizes: Sequence[Sizes] = ()
    flags: Sequence[str] = ()
    candidates: int = TUNING_CANDIDATES
    vulkan: bool = False

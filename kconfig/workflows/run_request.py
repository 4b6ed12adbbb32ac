"""What `kconfig run` is asked, and what it tells as it goes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kconfig.backends.data.inputs import DEFAULT_SIZE
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.verdict import Verdict
from kconfig.ir.diagnostics import Diagnostic
from kconfig.words import counted
from kconfig.workflows.configure import SplitRequest
from kconfig.workflows.errors import UsageError


@dataclass(frozen=True)
class RunRequest:
    backend: str | None = None
    """None takes the code that `build` would ship, where that can run, and else the simulator."""
    seed: int = 0
    sizes: Sequence[Sizes] = ()
    whole: bool = False
    """Whether the emulator runs every workgroup, however long that takes."""
    counts: bool = False
    split: SplitRequest = field(default_factory=SplitRequest)
    record: str | None = None
    function: str | None = None
    inputs: Sequence[str] = ()
    """`.npy` files or numbers, for the function's arguments."""
    outputs: Sequence[str] = ()
    """A name for each of its results, if they are wanted."""
    expected: Sequence[str] = ()
    rtol: float | None = None
    atol: float | None = None
    parameters: Sequence[str] = ()
    saves_dispatch: bool = False
    iree_default: bool = False
    allow_illegal: bool = False
    flags: Sequence[str] = ()

    @property
    def size(self) -> int:
        """For every dynamic size, where axes cannot be told apart."""
        return self.sizes[0].others if self.sizes else DEFAULT_SIZE

    @property
    def wants_results(self) -> bool:
        return bool(self.outputs or self.expected)

    def check_result_count(self, function: str, count: int) -> None:
        """Raises `UsageError`."""
        for flag, files in (("--output", self.outputs), ("--expected", self.expected)):
            if files and len(files) != count:
                raise UsageError(
                    f"{flag} has {len(files)} files, but @{function} has {counted(count, 'result')}"
                )


@dataclass(frozen=True)
class Ran:
    """A kernel's verdict."""

    verdict: Verdict
    line: int | None
    dispatch: str = ""
    """Its name, where IREE has built it."""


@dataclass(frozen=True)
class Compared:
    """One result beside the user's array."""

    path: str
    is_close: bool
    text: str


Event = Diagnostic | Ran | Compared

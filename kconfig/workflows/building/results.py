"""What a build gives, and what it says of each dispatch."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from mmap import mmap

from kconfig.backends.iree.executables import Executable, with_executables
from kconfig.backends.iree.running.survey import Survey
from kconfig.backends.iree.toolchain import Compiled, Toolchain
from kconfig.backends.verdict import Verdict
from kconfig.ir.diagnostics import Diagnostic
from kconfig.ir.source import Source
from kconfig.targets.target import Target
from kconfig.workflows.building.figures import Figures


class Chosen(StrEnum):
    KCONFIG = "kconfig"
    IREE = "iree"
    KEPT = "kept"
    """The user's own config."""


@dataclass(frozen=True)
class Dispatch:
    """One kernel of the module. A dispatch with a dynamic size may have several."""

    name: str
    launches: int
    """The places in the model that launch it. A loop's body counts once."""
    chosen: Chosen
    reason: str
    kconfig: Figures | None
    """With the chosen or kept config; else with the first one that was tried, if any was."""
    iree: Figures | None
    """With IREE's default."""
    verdict: Verdict | None = None
    """None where nothing was to be executed."""
    workload: tuple[int, ...] = ()
    """The dispatch's dynamic sizes that its config was planned and estimated for."""
    rows: tuple[int, int | None] | None = None
    """The least and the most that it serves, where it is one of several."""
    counts_in_total: bool = True
    """Of several kernels, one launch takes only one."""
    warnings: tuple[str, ...] = ()
    is_dropped: bool = False
    """Whether IREE has not taken the user's config."""

    @property
    def title(self) -> str:
        if not self.rows:
            return self.name
        least, most = self.rows
        span = f"{least}+" if most is None else least if least == most else f"{least}..{most}"
        return f"{self.name} [rows {span}]"

    @property
    def figures(self) -> Figures:
        return (self.iree if self.chosen is Chosen.IREE else self.kconfig) or Figures()

    @property
    def seconds(self) -> float:
        """Of all launches. Our estimate stands in where IREE's config has none."""
        own, ours = self.figures, self.kconfig or Figures()
        each = own.measured_seconds or own.estimated_seconds or ours.estimated_seconds
        return self.launches * (each or 0)


@dataclass(frozen=True)
class Rival:
    """A build that tuning may time."""

    config: str
    """As a tuning record has it. The empty one is IREE's."""
    compiled: Compiled
    estimated_seconds: float | None


@dataclass(frozen=True)
class Served:
    """One kernel of a dispatch."""

    dispatch: Dispatch
    compiled: Compiled
    written: str
    """The executable with its config, at a stage at which kconfig can read that."""
    record_key: tuple[str, int | None]
    rivals: Sequence[Rival] = ()
    """The chosen build first. Others only where they were asked for."""


@dataclass(frozen=True)
class BuiltExecutable:
    executable: Executable
    configured: str
    translated: str
    kernels: list[Served]
    row_ordinals: tuple[int, ...] = ()
    """The sizes in the workload whose product is the number of rows."""


@dataclass(frozen=True)
class BuiltModel:
    toolchain: Toolchain
    formed: Source
    """The model at `executable-sources`, after any rewrites."""
    executables: list[BuiltExecutable]
    surveys: list[Survey]
    """The launches in each situation, those of the user first."""
    requested: Target | None
    """The target that its configs are for. With None, the executables' own counts."""
    module: bytes | mmap | None = None
    """None where it was not asked for."""

    @property
    def kernels(self) -> list[tuple[Executable, Served]]:
        return [(each.executable, kernel) for each in self.executables for kernel in each.kernels]

    @property
    def dispatches(self) -> list[Dispatch]:
        """Those with a warning first, and then the costliest. One dispatch's stay together."""
        groups = [[kernel.dispatch for kernel in each.kernels] for each in self.executables]
        groups.sort(
            key=lambda group: (
                not any(each.warnings for each in group),
                -sum(each.seconds for each in group if each.counts_in_total),
            )
        )
        return [each for group in groups for each in group]

    @property
    def configured(self) -> Source:
        """The model at `executable-configurations`."""
        pairs = [(each.executable, each.configured) for each in self.executables]
        return replace(self.formed, text=with_executables(self.formed.text, pairs))


class BuildError(Exception):
    """The model cannot be built."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(diagnostics[0].message)
        self.diagnostics = diagnostics


class NoKernelError(BuildError):
    """Some dispatches have no correct build, but their ops may have one each."""

    def __init__(self, executables: list[Executable], *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.executables = executables

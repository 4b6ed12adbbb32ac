"""What the library returns. Fields may be added, but are never renamed or removed."""

from dataclasses import dataclass, field
from typing import Literal


class KconfigError(ValueError):
    """A bad argument, or a shape without a legal config. A fault in a program is a diagnostic."""


@dataclass(frozen=True, kw_only=True)
class ReportedDiagnostic:
    level: Literal["error", "warning", "remark", "note"]
    message: str
    rule: str | None
    """The name of the broken rule, with which the message then ends."""
    line: int | None
    """Counted from 1, like `column`. None for a module, and for a message on the whole text."""
    column: int | None
    notes: tuple[str, ...]

    def __str__(self) -> str:
        place = "" if self.line is None else f"{self.line}:{self.column}: "
        notes = (f"{place}note: {note}" for note in self.notes)
        return "\n".join([f"{place}{self.level}: {self.message}", *notes])


@dataclass(frozen=True, kw_only=True)
class Config:
    """One launch. A field is None where a config that someone else wrote does not tell."""

    target: str
    strategy: str | None
    intrinsic: str | None
    workgroup_size: tuple[int, int, int]
    subgroup_size: int
    workgroup_count: tuple[int | None, int | None, int | None]
    """None on an axis that depends on a dynamic size."""
    tile: tuple[int, ...] | None
    """Elements per workgroup or step on each loop; 0 is not tiled."""
    shared_bytes: int | None
    registers: int | None
    """An estimate, for one thread."""
    estimated_seconds: float | None
    attribute: str
    """The config as `key = value` for the op's attribute dictionary."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class ReportedKernel:
    """What became of one tensor op."""

    function: str
    op: str
    line: int | None
    kind: str | None
    status: Literal["configured", "kept", "fused", "skipped"]
    reason: str | None
    """Why it was skipped."""
    config: Config | None
    """None unless the op has a config without errors."""


@dataclass(frozen=True, kw_only=True)
class Result:
    text: str | None
    """The program with its configs. None after an error, and for a module."""
    diagnostics: tuple[ReportedDiagnostic, ...]
    kernels: tuple[ReportedKernel, ...]

    @property
    def ok(self) -> bool:
        """Whether no diagnostic is an error."""
        return all(diagnostic.level != "error" for diagnostic in self.diagnostics)


@dataclass(frozen=True, kw_only=True)
class Figures:
    """One dispatch as it was built with one config. None stands for what is not known."""

    scratch_bytes: int | None
    registers: int | None
    shared_bytes: int | None
    matrix_instructions: int | None
    widest_load_bytes: int | None
    occupancy: float | None
    estimated_seconds: float | None
    measured_seconds: float | None
    failure: str | None


@dataclass(frozen=True, kw_only=True)
class Dispatch:
    name: str
    launches: int
    chosen: Literal["kconfig", "iree", "kept"]
    reason: str
    kconfig: Figures | None
    """With the chosen or kept config; else with the first one that was tried, if any was."""
    iree: Figures | None
    executed: str
    """The verdict of executing it. It starts with "not executed" if it was not."""
    sizes: tuple[int, ...]
    """The dynamic ones that it is planned for."""
    rows: tuple[int, int | None] | None
    """The least and the most that it serves, where a dispatch has several kernels."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Build:
    module: bytes | None = field(repr=False)
    """The `.vmfb`. None after an error, like `mlir`."""
    mlir: str | None = field(repr=False)
    """The model at IREE's `executable-configurations` stage, with the chosen configs."""
    table: str = field(repr=False)
    """As the command prints it."""
    dispatches: tuple[Dispatch, ...]
    """Costliest first."""
    diagnostics: tuple[ReportedDiagnostic, ...]

    @property
    def ok(self) -> bool:
        return self.module is not None


# The public names, which inside kconfig stand for other things.
Diagnostic = ReportedDiagnostic
Kernel = ReportedKernel

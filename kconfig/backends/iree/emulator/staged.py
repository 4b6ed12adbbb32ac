"""A kernel that is built and has its data in memory, whatever kind of file it came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from kconfig.backends.iree.emulator.built import Built
from kconfig.backends.iree.emulator.host import Command
from kconfig.backends.iree.emulator.tensors import Place
from kconfig.backends.job import Job
from kconfig.schedule.arrays import Array


@dataclass(frozen=True)
class Staged:
    built: Built
    commands: Sequence[Command]
    inputs: Mapping[int, Array]
    """By tensor, as the kernel finds them: IREE sets a dispatch's scalars, and loads overlap."""
    outputs: Mapping[int, Place]


class Stageable(Protocol):
    lacks_context: bool
    """Whether it is built without neighbours or promised sizes that may change its code."""

    @property
    def shapes(self) -> Mapping[int, tuple[int, ...]]:
        """By tensor, those that IREE's host code decides."""

    def stage(self, job: Job) -> Staged: ...


def grain_of(job: Job) -> int:
    """The bytes of the smallest element that any of its ops writes."""
    return min(output.element.bytes for op in job.computation.ops for output in op.nest.outputs)

"""A computation with its data: what a back end is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from kconfig.kernel.computation import CannotRunError, Computation
from kconfig.kernel.nest import LoopNest
from kconfig.schedule.arrays import Array
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.split import Box

if TYPE_CHECKING:  # The emulator needs IREE.
    from kconfig.backends.iree.emulator.counts import Counts


class TooSlowError(CannotRunError):
    """A kernel whose least part would take minutes."""


@dataclass(frozen=True)
class Job:
    computation: Computation
    inputs: Mapping[int, Array]
    """By tensor, for each of `computation.inputs`."""
    shapes: tuple[tuple[int, ...], ...]
    """Of every tensor, with the dynamic sizes filled in."""
    is_random: bool = False
    """Whether kconfig drew its tensors, so that a sum's terms are in no special order."""
    sums_in_f32: bool = False
    """Whether the device is held to f32 in sums of 16 bits, softmax and attention, like shaders."""

    def extents(self, nest: LoopNest) -> tuple[int, ...]:
        sizes = {
            index.plain_loop: size
            for operand in nest.operands
            for index, size in zip(operand.indices, self.shapes[operand.tensor], strict=True)
        }
        return tuple(sizes[loop] for loop in range(nest.rank))


@dataclass(frozen=True)
class Hazard:
    """What makes a kernel wrong even where its numbers come out right."""

    message: str
    elements: Mapping[int, Array] = field(default_factory=dict)
    """For each output a mask of the elements that it puts in doubt, where that is known."""


@dataclass(frozen=True)
class Sample:
    """The part of a launch that was computed."""

    workgroups: int
    total: int
    regions: Sequence[Mapping[int, tuple[range, ...]]]
    """For each workgroup and output, a box around what it wrote."""
    checked: Mapping[int, Array]
    """For each output a mask of the elements that were computed."""
    is_traced: bool = True
    """Whether it is known what all the other workgroups write."""
    too_sparse: frozenset[int] = frozenset()
    """Else, the outputs that all workgroups would not fill if each wrote as much as any here."""


@dataclass(frozen=True)
class Execution:
    outputs: Mapping[int, Array]
    """By tensor, for each of `computation.outputs`; none if the kernel never ends."""
    seconds: float
    unwritten: Mapping[int, Array] | None = None
    """For each output a mask of the elements that no thread wrote, if the back end can tell."""
    backend: str = ""
    """What did the work, to stand beside the time."""
    chunks: int = 0
    inputs: Mapping[int, Array] | None = None
    """What the kernel read, where that may differ from the job's."""
    hazards: Sequence[Hazard] = ()
    sample: Sample | None = None
    counts: "Counts | None" = None
    sums_in_f32: bool = False
    """What the back end promises; see `Job`."""


class Executor(Protocol):
    """A back end with one kernel."""

    def execute(self, job: Job) -> Execution:
        """Raises `CannotRunError` or `SplitError`."""


class Backend(Protocol):
    """One that works from a schedule."""

    @property
    def name(self) -> str:
        """What did the work, to stand beside each time."""

    def execute(self, job: Job, plan: LaunchPlan, chunks: Sequence[Box] = ()) -> Execution:
        """One launch for each chunk of the root's parallel loops; with none, one for the whole.

        Raises `CannotRunError`.
        """

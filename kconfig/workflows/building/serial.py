"""Gives an estimate and a warning to a kernel in which a few threads do a large job."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.mlir import all_named, parse
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.interface import Interface
from kconfig.backends.iree.running.serial_ops import STEP_SECONDS, SerialWork, serial_work
from kconfig.targets.target import Target
from kconfig.words import counted, duration
from kconfig.workflows.building.candidates import verified
from kconfig.workflows.building.results import Chosen, Served

_LEAST_STEPS = 10_000
"""A millisecond, in which a GPU that is kept busy reads a gigabyte."""
_COOPERATION = re.compile(
    r"rocdl\.(?:update\.dpp|ds_|mfma|wmma|(?:s\.)?barrier)|nvvm\.(?:shfl|mma|barrier)"
    r"|spirv\.(?:GroupNonUniform|ControlBarrier|KHR\.Cooperative)"
)
"""Without such instructions, no two threads work on one result."""


def noted(
    kernel: Served,
    executable: Executable,
    launches: Sequence[Launch],
    requested: Target | None,
    target: Target,
) -> Served:
    if _COOPERATION.search(kernel.compiled.translated):
        return kernel
    work = max(_work(kernel, executable, launches, requested), default=SerialWork(0, 0))
    is_busy = work.threads >= target.planned_compute_units * target.subgroup_size
    if work.steps < _LEAST_STEPS or is_busy:
        return kernel
    dispatch, figures = kernel.dispatch, kernel.dispatch.figures
    if launches and not figures.estimated_seconds:  # The steps are those of this launch.
        dispatch = replace(dispatch, workload=launches[0].workload)
    seconds = figures.estimated_seconds or work.steps * STEP_SECONDS
    figures = replace(figures, estimated_seconds=seconds)
    warning = (
        f"its work falls on {counted(work.threads, 'thread')}, with {work.steps:,} steps one "
        f"after the other, which takes an estimated {duration(seconds)}"
    )
    dispatch = replace(dispatch, warnings=(*dispatch.warnings, warning))
    if dispatch.chosen is Chosen.IREE:
        return replace(kernel, dispatch=replace(dispatch, iree=figures))
    return replace(kernel, dispatch=replace(dispatch, kconfig=figures))


def _work(
    kernel: Served, executable: Executable, launches: Sequence[Launch], requested: Target | None
) -> Iterator[SerialWork]:
    text = kernel.compiled.configured
    for each in verified(text, requested, kernel.dispatch.workload).outcomes:
        if each.lifted and (nest := each.lifted.kernel.root).reduction_loops:
            loops = nest.reduction_loops, nest.parallel_loops
            yield SerialWork(*(prod(nest.planned_extents[n] for n in own) for own in loops))
    if launches and "iree_linalg_ext." in text:
        module = parse(text + executable.resources)  # Its ops last only while it is held.
        function = all_named(module, "func.func")[0]
        yield from filter(None, [serial_work(Interface(function, launches[0]))])

"""What rules a build out before it is executed: the verifier's findings, and its own code."""

from collections.abc import Sequence

from kconfig.backends.iree import read_back
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.toolchain import Compiled
from kconfig.backends.iree.vulkan_guards import most_trips
from kconfig.schedule.defects import catalogue
from kconfig.schedule.rules import LOOP_LIMIT, SHARED_MEMORY, Ground
from kconfig.targets.target import Target
from kconfig.workflows.building.choice import Cause, Reason
from kconfig.workflows.configure import Processed

_MOST_SCRATCH_BYTES = 512 * 1024
"""A thread's local memory on any CUDA device. AMD's have less."""
_CAUSES = {
    Ground.MISCOMPILED: Cause.KNOWN_WRONG,
    Ground.OWNERSHIP: Cause.KNOWN_WRONG,
    Ground.DEVICE: Cause.BEYOND_DEVICE,
}
"""Whether a config compiles is seen by compiling it."""


def compile_fault(compiled: Compiled, seconds: float) -> Reason | None:
    if compiled.has_timed_out:
        return Reason(Cause.TIMED_OUT, seconds)
    return Reason(Cause.NOT_COMPILED, detail=compiled.error) if compiled.error else None


def rule_fault(verified: Processed) -> Reason | None:
    for each in verified.diagnostics:
        if each.defect and each.defect.spoils_results:
            return Reason(Cause.KNOWN_WRONG, detail=each.defect.name)
        if each.rule and each.rule.ground in _CAUSES:
            return Reason(_CAUSES[each.rule.ground], detail=each.rule.name)
    return None


def code_fault(
    executable: Executable, compiled: Compiled, launches: Sequence[Launch], target: Target
) -> Reason | None:
    scratch = max((kernel.scratch_bytes or 0 for kernel in compiled.kernels), default=0)
    if scratch > _MOST_SCRATCH_BYTES:
        return Reason(Cause.BEYOND_DEVICE, detail=f"a thread needs {scratch} bytes of local memory")
    if any(kernel.shared_bytes > target.shared_bytes for kernel in compiled.kernels):
        return Reason(Cause.BEYOND_DEVICE, detail=SHARED_MEMORY.name)
    if read_back.repeats_updates(executable.text, compiled.translated):
        return Reason(Cause.KNOWN_WRONG, detail=catalogue()["scatter-in-every-thread"].name)
    limit = target.max_loop_iterations
    if limit and most_trips(compiled.translated + executable.resources, launches) > limit:
        return Reason(Cause.BEYOND_DEVICE, detail=LOOP_LIMIT.name)
    return None

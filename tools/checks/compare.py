"""Sets what kconfig says of a program beside what IREE does with it."""

import re
from dataclasses import dataclass, field
from math import prod

from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.decide.state import Status
from kconfig.ir.diagnostics import Level
from kconfig.ir.source import Source
from kconfig.passes import KernelConfig, VerifyKernelConfig
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed, process
from tools.checks import compiler

FROM_DISPATCHES = "--compile-from=executable-sources"


def configure(text: str, target: Target, **options: bool) -> Processed:
    return process(
        Source("input", text), [KernelConfig(target=None, record=None, **options)], target
    )


def verify(text: str, target: Target) -> Processed:
    return process(Source("input", text), [VerifyKernelConfig()], target)


def rules_in(result: Processed, level: Level) -> list[str]:
    """A diagnostic without a rule stands for itself."""
    return [d.rule.name if d.rule else d.message for d in result.diagnostics if d.level is level]


def configured_plans(result: Processed) -> dict[str, LaunchPlan]:
    return {o.function: o.plan for o in result.outcomes if o.status is Status.CONFIGURED and o.plan}


@dataclass
class Check:
    """What IREE made of a file that kconfig configured."""

    built: list[BuiltKernel] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def check_with_iree(result: Processed, target: Target, *flags: str) -> Check:
    """Builds the text, and compares each kernel's config, grid and shared memory with IREE's."""
    check = Check()
    try:
        stage = "executable-configurations"
        is_past = f"--compile-from={stage}" in flags
        configured = (
            result.text if is_past else compiler.compile_to(stage, result.text, target, *flags)
        )
        translated = compiler.compile_to("executable-targets", result.text, target, *flags)
        check.built = compiler.build(result.text, target, *flags)
    except compiler.IreeError as error:
        return Check(faults=[f"IREE fails: {error}"])
    # IREE's IR is read back with the verifier: the schedules must be equal, not merely alike.
    used = {o.function: o.plan for o in verify(configured, target).outcomes if o.plan}
    grids = _launched_grids(translated)
    for function, plan in configured_plans(result).items():
        ours = [
            name for name in used if name == function or name.startswith(f"{function}_dispatch")
        ]
        name = next((name for name in ours if used[name].schedule == plan.schedule), None)
        if name is None:
            check.faults.append(f"{function}: IREE does not use our config")
            continue
        if None not in plan.grid() and grids.get(name) != plan.grid():
            check.faults.append(f"{function}: IREE launches {grids.get(name)}, not {plan.grid()}")
        built = [kernel for kernel in check.built if kernel.name == symbol(name)]
        if check.built and not built:
            check.faults.append(f"{function}: no assembly")
        for kernel in built:
            if kernel.threads != prod(plan.schedule.workgroup_size):
                check.faults.append(f"{function}: built with {kernel.threads} threads")
            if kernel.shared_bytes > plan.shared_bytes:
                figures = f"{kernel.shared_bytes} shared bytes, not {plan.shared_bytes}"
                check.faults.append(f"{function}: takes {figures}")
    return check


def symbol(name: str) -> str:
    return re.sub(r"[^\w$]", "_", name)


def _launched_grids(translated: str) -> dict[str, tuple[int | None, ...]]:
    """The counts that each export returns, where they are constants."""
    grids = {}
    pattern = r'hal\.executable\.export \w+ @"?([^" ]+)"? (.*?)hal\.return ([^:]*) :'
    for name, body, returned in re.findall(pattern, translated, re.DOTALL):
        constants = dict(re.findall(r"(%\w+) = arith\.constant (\d+)", body))
        grids[name] = tuple(
            int(constants[v]) if v in constants else None for v in returned.split(", ")
        )
    return grids

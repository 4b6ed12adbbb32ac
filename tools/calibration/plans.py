"""The plans that a program has, that kconfig picks for it, and that IREE picks for it."""

import hashlib
from pathlib import Path

from kconfig.backends.iree.toolchain import Toolchain
from kconfig.decide.configure import Configure
from kconfig.decide.state import Action
from kconfig.ir.diagnostics import IreeStage
from kconfig.ir.source import Source, encode
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.workflows.configure import process


def all_stated(program: str, target: Target) -> list[LaunchPlan]:
    """Without the configs that the verifier refuses."""
    return _plans(program, VerifyKernelConfig(), target)


def stated(program: str, target: Target) -> LaunchPlan | None:
    return next(iter(all_stated(program, target)), None)


def picked(program: str, target: Target) -> LaunchPlan:
    return _plans(program, Configure(), target)[0]


def defaults(program: str, target: Target, cache: Path) -> list[LaunchPlan]:
    """Of each dispatch that IREE makes. The folder `cache` keeps its answers."""
    path = cache / hashlib.sha256(f"{target.name} {program}".encode()).hexdigest()
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(Toolchain(target).lower([encode(program)], IreeStage.CONFIGURATIONS).text)
    return all_stated(path.read_text(), target)


def _plans(program: str, action: Action, target: Target) -> list[LaunchPlan]:
    outcomes = process(Source("input", program), [action], target).outcomes
    return [outcome.plan for outcome in outcomes if outcome.plan]

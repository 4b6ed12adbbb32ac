"""The plan that a program has, that kconfig picks for it, and that IREE picks for it."""

import hashlib
from pathlib import Path

from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed
from tools.checks import compare, compiler


def stated(program: str, target: Target) -> LaunchPlan | None:
    """None if the verifier refuses the config."""
    return next(iter(_plans(compare.verify(program, target))), None)


def picked(program: str, target: Target) -> LaunchPlan:
    return _plans(compare.configure(program, target))[0]


def defaults(program: str, target: Target, cache: Path) -> list[LaunchPlan]:
    """Of each dispatch that IREE makes. The folder `cache` keeps its answers."""
    path = cache / hashlib.sha256(f"{target.name} {program}".encode()).hexdigest()
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        path.write_text(compiler.compile_to("executable-configurations", program, target))
    return _plans(compare.verify(path.read_text(), target))


def _plans(result: Processed) -> list[LaunchPlan]:
    return [outcome.plan for outcome in result.outcomes if outcome.plan]

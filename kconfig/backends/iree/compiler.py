"""Runs `iree-compile`, and reads what it built."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kconfig.backends.iree.machine_code import BuiltKernel, kernels_in
from kconfig.targets.target import Target

_TIMEOUT_SECONDS = 60
"""One kernel takes a second or two; some configs make IREE unroll for hours."""


class IreeError(RuntimeError):
    """`iree-compile` is missing, or refused its input."""


def find_tool(name: str = "iree-compile") -> str:
    """The package's own program: a time-out would end its Python wrapper and leave it running."""
    try:
        from iree.compiler.tools import binaries

        return str(binaries.find_tool(name))
    except (ImportError, ValueError):
        raise IreeError(f"{name} is not installed; install kconfig's `iree` extra") from None


def target_flags(target: Target) -> list[str]:
    return target.iree_flags


def run_compiler(
    text: str, target: Target, flags: Sequence[str], timeout: float = _TIMEOUT_SECONDS
) -> subprocess.CompletedProcess[str]:
    command = [find_tool(), "-", *target_flags(target), *flags]
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired:
        raise IreeError(f"no result after {timeout:g} seconds") from None
    if done.returncode:
        first = re.search(r"error: (.*)", done.stderr)
        raise IreeError(first[1] if first else f"crashed with status {done.returncode}")
    return done


def compile_to(stage: str, text: str, target: Target, *flags: str) -> str:
    """The IR after one of IREE's stages, with aliases written out."""
    return run_compiler(
        text, target, [f"--compile-to={stage}", "--mlir-print-local-scope", *flags]
    ).stdout


def build(
    text: str, target: Target, *flags: str, timeout: float = _TIMEOUT_SECONDS
) -> list[BuiltKernel]:
    """Compiles all the way. AMD and NVIDIA targets give figures."""
    with tempfile.TemporaryDirectory() as folder:
        kind = "intermediates" if target.family.has_assembly else "binaries"
        dump = f"--iree-hal-dump-executable-{kind}-to={folder}"
        run_compiler(text, target, [dump, "-o", f"{folder}/module.vmfb", *flags], timeout)
        return kernels_in(Path(folder))

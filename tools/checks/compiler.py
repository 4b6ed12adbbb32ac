"""Plain `iree-compile`, as a user would run it: the peer and the judge of tests and benchmarks."""

import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from kconfig.backends.iree import machine_code
from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.backends.iree.toolchain import find_ptxas, find_tool
from kconfig.targets.target import Target

__all__ = ["IreeError", "build", "compile_to", "find_tool", "kernels_in", "run_compiler"]

_TIMEOUT_SECONDS = 60
"""One kernel takes a second or two; some configs make IREE unroll for hours."""


class IreeError(RuntimeError):
    """`iree-compile` has refused its input."""


def run_compiler(
    text: str, target: Target, flags: Sequence[str], timeout: float = _TIMEOUT_SECONDS
) -> subprocess.CompletedProcess[str]:
    command = [find_tool(), "-", *target.iree_flags, *flags]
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
        return list(kernels_in(Path(folder)))


def kernels_in(folder: Path) -> Iterator[BuiltKernel]:
    for path in sorted(folder.glob("*.rocmasm")):
        yield from machine_code.amd_kernels(path.read_text())
    for path in sorted(folder.glob("*.ptx")):
        path.write_text(ptx := path.read_text().rstrip("\0"))
        report = ""
        if ptxas := find_ptxas():
            arch = f"-arch={machine_code.ptx_architecture(ptx)}"
            command = [ptxas, "-v", arch, str(path), "-o", str(folder / "kernel.cubin")]
            report = subprocess.run(command, capture_output=True, text=True).stderr
        yield from machine_code.ptx_kernels(ptx, report, 0)

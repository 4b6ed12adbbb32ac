"""Runs compilers from several threads, so that a time limit or an interrupt really ends them."""

import os
import resource
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from math import ceil
from pathlib import Path
from typing import IO, NamedTuple

from kconfig.standalone.errors import StoppedError

_CPU_ALLOWANCE = 4
"""Times the time limit, so that a process with a few threads meets that limit first."""
_SLICE_SECONDS = 0.5
"""A wait counts for no more than this, so time that is spent suspended does not count."""


class Ended(NamedTuple):
    status: int
    """Below zero, the signal that ended it."""
    output: str
    errors: str


class Processes:
    def __init__(self) -> None:
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._is_stopped = False

    def run(
        self,
        command: Sequence[str],
        seconds: float | None = None,
        stdin: IO[bytes] | None = None,
        temporary: Path | None = None,
    ) -> Ended:
        """`temporary` takes what a killed one leaves. Raises `TimeoutError` or `StoppedError`."""
        pipe = subprocess.PIPE
        environment = os.environ | {"TMPDIR": str(temporary)} if temporary else None
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            # A group of its own takes in the linker that the compiler starts.
            process = subprocess.Popen(
                command,
                stdin=stdin or subprocess.DEVNULL,
                stdout=pipe,
                stderr=pipe,
                process_group=0,
                env=environment,
            )
            self._running.add(process)
        with process:
            try:
                _limit_cpu(process, seconds)
                output, errors = _wait(process, seconds)
            finally:
                with self._lock:
                    self._running.remove(process)
                    _kill(process)
        if self._is_stopped:
            raise StoppedError
        return Ended(process.returncode, *(b.decode(errors="replace") for b in (output, errors)))

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """Ends those that run, and refuses any more until the block has ended without a fault."""
        with self._lock:
            self._is_stopped = True
            for process in self._running:
                _kill(process)
        yield
        self._is_stopped = False


def _wait(process: subprocess.Popen[bytes], seconds: float | None) -> tuple[bytes, bytes]:
    if seconds is None:
        return process.communicate()
    for _ in range(ceil(seconds / _SLICE_SECONDS)):
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=min(seconds, _SLICE_SECONDS))
    raise TimeoutError


def _limit_cpu(process: subprocess.Popen[bytes], seconds: float | None) -> None:
    """Ends an endless compile even where kconfig itself is killed. Only Linux can."""
    if seconds and hasattr(resource, "prlimit"):
        most = ceil(seconds * _CPU_ALLOWANCE)
        with suppress(OSError):  # It has ended, or has a lower limit already.
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (most, most))


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

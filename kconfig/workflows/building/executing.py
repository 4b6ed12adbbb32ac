"""Executes a build's kernels in worker processes, and caches the verdicts with the compiles."""

import atexit
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import kconfig
from kconfig.backends.iree.cache import key_of
from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.backends.verdict import Result, Verdict
from kconfig.kernel.computation import CannotRunError
from kconfig.standalone.errors import StoppedError
from kconfig.standalone.worker import Worker

_T = TypeVar("_T")
_FURTHER_SECONDS = 5
"""Once a kernel has been judged at one size, another is left out if it would take longer."""
_PATIENCE = 3
"""Times the longest estimate that is let through. Estimates are that rough."""
_RANKS = Result.WRONG, Result.RIGHT, Result.UNDECIDED, Result.NOT_EXECUTED

_idle: list[Worker[None, None]] = []
"""Starting one takes a second, so they serve one build after another."""


class Workers:
    def __init__(self) -> None:
        self._busy: set[Worker[None, None]] = set()
        self._lock, self._is_stopped = threading.Lock(), False

    def call(self, function: Callable[..., _T], *arguments: object, patience: float = 600) -> _T:
        """From any thread. Raises `CannotRunError` or `StoppedError`."""
        with self._lock:
            if self._is_stopped:
                raise StoppedError
            worker = _idle.pop() if _idle else Worker[None, None]()
            worker.start()
            self._busy.add(worker)
        try:
            answer: _T = worker.ask(_call_in, os.getcwd(), function, *arguments, patience=patience)
            return answer
        except KeyboardInterrupt:
            worker.close()
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                if self._is_stopped:
                    worker.close()
                    raise StoppedError
                _idle.append(worker)

    @contextmanager
    def stopped(self) -> Iterator[None]:
        with self._lock:
            self._is_stopped = True
            for worker in self._busy:
                worker.interrupt()
        yield
        self._is_stopped = False


def _call_in(folder: str, function: Callable[..., _T], *arguments: object) -> _T:
    """A worker may have been started elsewhere, and flags name files by relative paths."""
    os.chdir(folder)
    return function(*arguments)


@atexit.register
def close_workers() -> None:
    while _idle:
        _idle.pop().close()


def execute(
    executable: Executable,
    translated: str,
    launches: Sequence[Launch],
    toolchain: Toolchain,
    workers: Workers,
    effort: Effort,
) -> Verdict:
    """On random data, at each of the launches' sizes. The verdict is the first's, unless wrong."""
    if toolchain.target.family.device == "metal":
        return Verdict.not_executed("kconfig cannot execute code for Metal")
    code = Code(
        *(executable.anonymous(t) + executable.resources for t in (executable.text, translated))
    )
    launches = [
        replace(each, export=executable.anonymous(f"@{each.export}")[1:]) for each in launches
    ]
    sizes = [(each.export, each.workload) for each in launches]
    key = toolchain.key("verdict", own_code(), code.source, code.translated, repr((sizes, effort)))
    if stored := toolchain.cache.get(key, Verdict):
        return stored
    try:
        patience = _PATIENCE * effort.most_seconds
        verdict = workers.call(_execute, code, launches, toolchain, effort, patience=patience)
    except CannotRunError as error:  # A crash or a time-out may be the machine's.
        return Verdict.not_executed(error)
    if verdict.result is not Result.NOT_EXECUTED:  # Another machine may have the device.
        toolchain.cache.put(key, verdict)
    return verdict


def _execute(
    code: Code, launches: Sequence[Launch], toolchain: Toolchain, effort: Effort
) -> Verdict:
    runs = KernelRuns(code, toolchain)
    verdicts: list[Verdict] = []
    for place, launch in enumerate(launches):
        has_another = place + 1 < len(launches) or any(v.result is Result.RIGHT for v in verdicts)
        own = (
            replace(effort, most_seconds=_FURTHER_SECONDS)
            if has_another and effort.depth is Depth.BRIEF
            else effort
        )
        try:
            verdicts.append(runs.check(launch, own))
        except CannotRunError as error:
            verdicts.append(Verdict.not_executed(error))
        except MemoryError:
            verdicts.append(Verdict.not_executed("it needs more memory than this machine has"))
        if verdicts[-1].result is Result.WRONG:
            sizes = f" at the sizes {list(launch.workload)}" if launch.workload else ""
            wrong = verdicts[-1]
            return replace(wrong, summary=wrong.summary + sizes, details=wrong.details + sizes)
    verdict = min(verdicts, key=lambda each: _RANKS.index(each.result))
    right = sum(each.result is Result.RIGHT for each in verdicts)
    if right and len(verdicts) > 1:
        count = right if right == len(verdicts) else f"{right} of {len(verdicts)}"
        return replace(verdict, summary=f"{verdict.summary}, at {count} sizes")
    return verdict


@cache
def own_code() -> str:
    """A verdict depends on the emulator and the reference, which change between version numbers."""
    return key_of(*map(Path.read_bytes, sorted(Path(kconfig.__file__).parent.rglob("*.py"))))

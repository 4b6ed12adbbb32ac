"""Runs kernels in a process of their own, since a bad one can crash or hang the driver."""

import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from kconfig.standalone.errors import CannotRunError

_Request = TypeVar("_Request")
_Answer = TypeVar("_Answer")
_Result = TypeVar("_Result")

_FIRST_PATIENCE_SECONDS = 600.0
"""Nothing says yet how long is normal, and numpy's reference for a large kernel takes minutes."""
_LEAST_PATIENCE_SECONDS = 10.0
"""A shader takes up to 3 s to compile."""
_PATIENCE_FACTOR = 5
"""A request may take this many times as long as the first one that was answered."""
_QUOTED_BYTES = 200
_GRACE_SECONDS = 1.0
"""For a child to remove its files. One that is stuck in a driver never gets to that."""
_TICK_SECONDS = 0.25
_SERVE = f"import sys; del sys.path[0]; import {__name__}; {__name__}.serve()"
"""The current folder must not shadow a module."""
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
"""Workers run side by side, and numpy's idle threads spin."""


class Worker(Generic[_Request, _Answer]):
    """A function that lives in a child process, which is replaced when it dies or stalls."""

    def __init__(self, least_patience: float = _LEAST_PATIENCE_SECONDS) -> None:
        self._least_patience, self._patience = least_patience, _FIRST_PATIENCE_SECONDS
        self._process: subprocess.Popen[bytes] | None = None
        self._has_failed = False
        self._make: Callable[[], Callable[[_Request], _Answer]] | None = None

    def ask(
        self,
        function: Callable[..., _Result],
        *arguments: object,
        patience: float = _FIRST_PATIENCE_SECONDS,
    ) -> _Result:
        """Calls any function there. Raises `CannotRunError`."""
        answer: _Result = self._exchange(("call", function, arguments), patience)
        return answer

    def start(self) -> None:
        """Ahead of the first request, so that the child loads its modules meanwhile."""
        self._process = self._process or self._start()

    def interrupt(self) -> None:
        """From any thread. The request in hand fails, and the child ends what it has started."""
        if process := self._process:
            process.terminate()

    def load(self, make: Callable[[], Callable[[_Request], _Answer]]) -> None:
        """`make` runs in the child, and gives the function. It must survive pickling."""
        self._make, self._patience = make, _FIRST_PATIENCE_SECONDS
        self._exchange(("load", make, ()), _FIRST_PATIENCE_SECONDS)

    def __call__(self, request: _Request, deadline: float = math.inf) -> _Answer:
        """Raises `CannotRunError`, or `TimeoutError` at a `deadline` on the monotonic clock."""
        # A failure can leave the device lost, so a second in a row is tried again afresh.
        is_suspect, self._has_failed = self._has_failed and self._process is not None, True
        try:
            answer = self._call(request, deadline)
        except CannotRunError:
            if not is_suspect or self._process is None:
                raise
            self.close()
            answer = self._call(request, deadline)
        self._has_failed = False
        return answer

    def _call(self, request: _Request, deadline: float) -> _Answer:
        if self._process is None:
            self._exchange(("load", self._make, ()), _FIRST_PATIENCE_SECONDS)
        if (began := time.monotonic()) >= deadline:
            raise TimeoutError
        try:
            patience = min(self._patience, deadline - began)
            answer: _Answer = self._exchange(("call", None, (request,)), patience)
        except CannotRunError:
            if time.monotonic() >= deadline:
                raise TimeoutError from None
            raise
        if self._patience == _FIRST_PATIENCE_SECONDS:
            usual = time.monotonic() - began
            self._patience = max(self._least_patience, _PATIENCE_FACTOR * usual)
        return answer

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
            process.kill()
            with contextlib.suppress(OSError), self._messages, process:
                pass  # Leaving the block closes the pipes and waits.

    def _exchange(self, message: object, patience: float) -> Any:
        process = self._process or self._start()
        assert process.stdin and process.stdout
        answered, is_late = threading.Event(), threading.Event()

        def watch() -> None:
            """Counts ticks, so that time that is spent suspended does not count."""
            ticks = math.ceil(patience / _TICK_SECONDS)
            if not any(answered.wait(patience / ticks) for _ in range(ticks)):
                is_late.set()
                process.kill()

        threading.Thread(target=watch, daemon=True).start()
        try:
            pickle.dump(message, process.stdin)
            process.stdin.flush()
            failure, answer = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            late = f"cut off after {patience:.0f} s"
            why = late if is_late.is_set() else self._last_words(process)
            self.close()
            raise CannotRunError(why) from None
        finally:
            answered.set()
        if failure is not None:
            raise CannotRunError(failure)
        return answer

    def _start(self) -> "subprocess.Popen[bytes]":
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            env=_ONE_THREAD | os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )
        return self._process

    def _last_words(self, process: "subprocess.Popen[bytes]") -> str:
        status = process.wait()
        self._messages.seek(0)
        lines = self._messages.read().decode(errors="replace").strip().splitlines()
        said = "".join(f": {line[:_QUOTED_BYTES]}" for line in lines[-1:])
        return f"it ended the process with status {status}{said}"


def serve() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that `finally` ends its compilers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Drivers print.
    loaded: Any = None
    while True:  # It ends with an EOFError when the parent is gone.
        kind, function, arguments = pickle.load(sys.stdin.buffer)
        failure, answer = None, None
        try:
            if kind == "load":
                loaded = None  # Frees the last kernel's buffers first.
                loaded = function()
            else:
                answer = (function or loaded)(*arguments)
        except CannotRunError as error:
            failure = str(error)
        except MemoryError:
            failure = "it needs more memory than this machine has"
        pickle.dump((failure, answer), answers)
        answers.flush()

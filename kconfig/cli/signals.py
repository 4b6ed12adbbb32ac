"""Lets a command clean up when it is told to end."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_ENDING = "SIGTERM", "SIGHUP"
"""Their default ends Python at once, with no `finally` run. Windows lacks the second."""


@contextmanager
def ending_as_interrupt() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into `KeyboardInterrupt`. Once that has unwound the block, the
    process ends by the signal, as its sender expects. An ignored one, as under nohup, stays so."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        if not received:  # A second one would cut the clean-up short.
            received.append(number)
            raise KeyboardInterrupt

    try:
        with ExitStack() as restore:
            if threading.current_thread() is threading.main_thread():
                for number in (each for each in signal.Signals if each.name in _ENDING):
                    if signal.getsignal(number) is signal.SIG_DFL:
                        restore.callback(signal.signal, number, signal.SIG_DFL)
                        signal.signal(number, interrupt)
            yield
    finally:
        if received:
            signal.raise_signal(received[0])

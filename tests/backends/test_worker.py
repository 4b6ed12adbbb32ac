"""The child process that keeps a bad candidate from ending the tuner."""

import os
import signal
import time
from contextlib import closing

import pytest

from kconfig.kernel.computation import CannotRunError
from kconfig.standalone.worker import Worker


def device():
    lost = []

    def run(candidate):
        print("a driver's chatter")
        if candidate == "crashes":
            os.kill(os.getpid(), signal.SIGKILL)
        if candidate == "hangs":
            time.sleep(600)
        if candidate == "loses the device" or lost:
            lost.append(True)
            raise CannotRunError("device lost")
        return 1 / len(candidate)

    return run


@pytest.mark.parametrize(
    ("candidate", "why"),
    [
        ("crashes", "ended the process with status -9"),
        ("hangs", "cut off after"),
        ("loses the device", "device lost"),
        ("", "ZeroDivisionError"),
    ],
)
def test_the_next_candidate_runs_after_one_that(candidate, why):
    with closing(Worker(least_patience=1)) as worker:
        worker.load(device)
        assert worker("ok") == 0.5
        with pytest.raises(CannotRunError, match=why):
            worker(candidate)
        assert worker("fine") == 0.25


def test_a_deadline_is_no_fault_of_the_candidate():
    with closing(Worker()) as worker:
        worker.load(device)
        with pytest.raises(TimeoutError):
            worker("hangs", time.monotonic() + 0.2)

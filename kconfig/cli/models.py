"""What the commands that build a model share: their arguments and their progress bar."""

import argparse
import os
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kconfig.cli.messages import say
from kconfig.cli.numbers import dynamic_size
from kconfig.workflows.errors import UnreadableError
from kconfig.workflows.limits import Progress
from kconfig.workflows.situations import Sizes, by_axis, uniform

_QUIET_SECONDS = 20
"""Between two lines of progress in a log, where no bar can be drawn."""
_MOST_AXES = 64


def add_model(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="MODEL", help="whatever iree-compile takes, a .onnx file, or - for stdin")
    add(
        "--size",
        dest="sizes",
        action="append",
        default=[],
        type=_sizes,
        metavar="SIZES",
        help="N for every dynamic size of the arguments, or AXIS=N,...; once for each situation",
    )


def refuse_unwritable(*names: str | None) -> None:
    """Before any work is done."""
    for name in filter(None, names):
        if os.path.isdir(name) or not os.path.isdir(os.path.dirname(name) or os.curdir):
            why = "it is a folder" if os.path.isdir(name) else "its folder does not exist"
            raise UnreadableError(f"kconfig: error: cannot write {name}: {why}")


def _sizes(text: str) -> Sizes:
    if "=" not in text:
        return uniform(dynamic_size(text))
    axes: dict[int, int] = {}
    for entry in text.split(","):
        axis, _, size = entry.partition("=")
        if (
            not re.fullmatch(r"\s*[0-9]{1,2}\s*", axis)
            or int(axis) >= _MOST_AXES
            or int(axis) in axes
        ):
            raise argparse.ArgumentTypeError(
                f"expected N, or AXIS=N,... with each axis once, not {text!r}"
            )
        axes[int(axis)] = dynamic_size(size)
    return by_axis(axes)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        last = time.monotonic()

        def now_and_then(step: str, done: int, total: int | None) -> None:
            nonlocal last
            if total and time.monotonic() - last > _QUIET_SECONDS:
                say(f"kconfig: {step}, {done} of {total}")
                last = time.monotonic()

        yield now_and_then
        return
    from rich import progress
    from rich.console import Console

    layout = "{task.description}", progress.BarColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *layout, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task("", total=None)

        def update(step: str, done: int, total: int | None) -> None:
            count = f" {done}/{total}" if total else ""
            # More follows the last part, so the bar is never full before the end.
            bar.update(task, description=step + count, total=total and total + 1)
            if total:
                bar.update(task, completed=done)

        yield update

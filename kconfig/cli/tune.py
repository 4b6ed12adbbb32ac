"""Measures configs for a file's kernels on this machine's device, and writes the fastest."""

import argparse
import math
from functools import partial

from kconfig.cli.files import Files
from kconfig.cli.numbers import MOST_SIZE, whole_number

SUMMARY = "find the fastest configs by measuring"
EXAMPLES = """\
examples:
  kconfig tune model.mlir --target local --budget 120 -o tuned.mlir
  kconfig tune dispatches.mlir --backend iree -o tuned.mlir

Every measurement goes into the record at once, so Ctrl-C loses nothing, and the next run goes on
from there. To apply a record later: kconfig-opt --kernel-config --tuning-record FILE."""

_DEFAULT_RECORD = "kconfig-tuning.jsonl"
_DEFAULT_BUDGET_SECONDS = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="MLIR text, or - for stdin")
    add("--target", metavar="T", help="the device, or `local` (default: the file's own)")
    add(
        "--budget",
        type=_seconds,
        default=_DEFAULT_BUDGET_SECONDS,
        metavar="SECONDS",
        help="for the whole file (default: %(default)s); 0 only applies the record",
    )
    add("-o", dest="output", default="-", metavar="OUT", help="for the MLIR (default: stdout)")
    add(
        "--record",
        default=_DEFAULT_RECORD,
        metavar="FILE",
        help="where measurements are kept (default: %(default)s)",
    )
    add(
        "--backend",
        type=str.lower,
        choices=("wgpu", "iree"),
        help="default: iree for the targets that IREE compiles for, and else wgpu",
    )
    add(
        "--size",
        type=whole_number(1, MOST_SIZE),
        metavar="N",
        help="what to take each ? as (default: up to 1000)",
    )
    parser.set_defaults(run=partial(_run, parser), rewrites=True)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number of seconds, such as 60, not {text!r}")


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace, files: Files) -> int:
    if arguments.record in ("", "-"):
        parser.error("--record needs the name of a file")
    from kconfig.cli.tune_file import tune_file

    return tune_file(arguments, files)

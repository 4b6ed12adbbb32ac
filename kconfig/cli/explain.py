"""Says for each kernel what config it gets, what that takes of the device, and why it won.

A config that is already in the file is judged, explained and set beside kconfig's own pick.
The file is not changed. All times are estimates from the cost model."""

import argparse

from kconfig.cli.files import Files

SUMMARY = "say what was picked for each kernel, and why"
EXAMPLES = """\
examples:
  kconfig explain model.mlir --target mi300x
  kconfig explain dispatches.mlir --html report.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="MLIR text, or - for stdin")
    add("--target", metavar="T", help="the device (default: the file's own)")
    add("--html", metavar="OUT", help="also write a page that pictures each tile; - for stdout")
    add("--tuning-record", metavar="FILE", help="take the winners that `kconfig tune` measured")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.cli.explain_file import explain_file

    return explain_file(arguments, files)

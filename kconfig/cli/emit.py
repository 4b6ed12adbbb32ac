"""Configures a file's kernels and writes them in a form that another tool takes."""

import argparse
from functools import partial

from kconfig.cli.files import Files

SUMMARY = "write WGSL shaders, or a tuning spec for IREE"
EXAMPLES = """\
examples:
  kconfig emit model.mlir --target webgpu --format wgsl -o model.wgsl
  kconfig emit dispatches.mlir --format tuning-spec -o spec.mlir"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="MLIR text, or - for stdin")
    add("--target", metavar="T", help="the device (default: the file's own)")
    add(
        "--format",
        type=str.lower,
        choices=("wgsl", "tuning-spec"),
        required=True,
        help="shaders, for a portable target; or a spec, for a target of IREE's",
    )
    add("-o", dest="output", default="-", metavar="OUT", help="where it goes (default: stdout)")
    add("--launch", metavar="FILE.json", help="with wgsl: also write the launch data to a file")
    add("--tuning-record", metavar="FILE", help="take the schedules that `kconfig tune` measured")
    parser.set_defaults(run=partial(_run, parser))


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace, files: Files) -> int:
    if arguments.launch is not None and arguments.format != "wgsl":
        parser.error("--launch goes with --format wgsl")
    if arguments.format == "wgsl":
        from kconfig.cli.emit_wgsl import emit_wgsl

        return emit_wgsl(arguments, files)
    from kconfig.cli.emit_spec import emit_spec

    return emit_spec(arguments, files)

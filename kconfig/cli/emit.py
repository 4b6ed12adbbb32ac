"""Configures a file's kernels and writes them in a form that another tool takes."""

import argparse

from kconfig.cli.files import Files
from kconfig.cli.messages import say
from kconfig.cli.output import Data
from kconfig.report.json_text import json_text
from kconfig.workflows.targets import resolve_target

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
        help="shaders, for any target; or a spec, for a target of IREE's",
    )
    add("-o", dest="output", default="-", metavar="OUT", help="where it goes (default: stdout)")
    add("--launch", metavar="FILE.json", help="with wgsl: also write the launch data to a file")
    add("--tuning-record", metavar="FILE", help="take the schedules that `kconfig tune` measured")


def run(arguments: argparse.Namespace, files: Files) -> int:
    if arguments.launch is not None and arguments.format != "wgsl":
        arguments.wrong_usage("--launch goes with --format wgsl")
    from kconfig.workflows.configure import load

    target, source = resolve_target(arguments.target), load(arguments.file)
    outputs: list[tuple[str, Data]] = []
    if arguments.format == "wgsl":
        from kconfig.workflows.wgsl import wgsl_module

        module, said = wgsl_module(source, target, arguments.tuning_record)
        if module and arguments.launch:
            outputs.append((arguments.launch, f"{json_text(module.launch_data)}\n".encode()))
        text = module.text if module else None
    else:
        from kconfig.workflows.spec import tuning_spec

        text, said = tuning_spec(source, target, arguments.tuning_record)
    say(*map(source.render, said))
    if text is None:
        return 1
    files.write([*outputs, (arguments.output, source.encoded(text))])
    return 0

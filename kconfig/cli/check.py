"""Verifies the configs in files and folders, tuning specs included.

Finding no config at all is a failure, so that an empty export does not pass.
`// kconfig: ignore RULE` above an op, or at the end of its first line, silences that warning."""

import argparse
import os
from dataclasses import replace
from typing import TYPE_CHECKING

from kconfig.cli.files import Files
from kconfig.cli.messages import fail, say, show
from kconfig.cli.output import OutputError
from kconfig.workflows.targets import resolve_target

if TYPE_CHECKING:
    from kconfig.workflows.check import CheckedFile

SUMMARY = "verify the configs in many files, as in CI"
EXAMPLES = """\
examples:
  kconfig check configs/ --target mi300x --Werror
  kconfig check . --format sarif > kconfig.sarif
  kconfig check tuned.mlir --target a100 --fix --execute"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder of .mlir files, or - for stdin")
    add("--target", metavar="T", help="the device (default: each file's own, else gfx942)")
    add("--format", choices=("text", "json", "sarif", "github"), default="text")
    add("--Werror", action="store_true", help="make warnings errors")
    add("--ignore", action="append", default=[], metavar="RULE", help="may be given many times")
    add("--fix", action="store_true", help="replace each illegal config by the nearest legal one")
    add("--execute", action="store_true", help="also run each kernel, and check its result")
    add("--allow-empty", action="store_true", help="pass even if there is no config")
    add("--split-input-file", action="store_true", help="treat parts between `// -----` apart")


def run(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.report.checks import NO_CONFIGS, CheckReport
    from kconfig.report.json_text import json_text
    from kconfig.workflows.check import CheckRequest, check_file, files_under

    paths = files_under(arguments.paths)
    if arguments.fix and any(
        p == "-" or (os.path.exists(p) and not os.path.isfile(p)) for p in paths
    ):
        arguments.wrong_usage("--fix rewrites files in place, so it cannot take a stream")
    ignored = frozenset(name.strip() for each in arguments.ignore for name in each.split(","))
    request = CheckRequest(
        ignored, arguments.Werror, arguments.fix, arguments.execute, arguments.split_input_file
    )
    target, checked = resolve_target(arguments.target), []
    for path in paths:
        # Made before the file is read, so that it notices an edit in between.
        own = arguments.fix and Files(argparse.Namespace(file=path, output=path), rewrites=True)
        file = check_file(path, target, request)
        if file.content:
            try:
                own.write([(path, file.content)])
            except OutputError as error:
                file = check_file(path, target, replace(request, fix=False))
                file = file.with_error(f"cannot write the fix: {error.strerror}")
        if arguments.format == "text":
            say(*map(file.source.render, file.diagnostics))
        checked.append(_slim(file))
    report = CheckReport(checked, arguments.allow_empty)
    if arguments.format == "github":
        for line in report.annotations():
            show(line)
    elif arguments.format != "text":
        show(json_text(report.json() if arguments.format == "json" else report.sarif()))
    elif report.is_wrongly_empty:
        fail(NO_CONFIGS)
    (show if arguments.format == "text" else say)(report.summary())
    has_errors, has_configs = report.counts()["errors"] > 0, any(f.configs for f in checked)
    if arguments.execute and has_configs and not (has_errors or any(f.executed for f in checked)):
        return fail("--execute was given, but no kernel was executed")
    return int(has_errors)


def _slim(file: "CheckedFile") -> "CheckedFile":
    """A folder of models need not fit into memory at once."""
    source = file.source if file.diagnostics else replace(file.source, text="", blobs=())
    return replace(file, source=source, content=[])

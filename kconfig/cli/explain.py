"""Says for each kernel what config it gets, what that takes of the device, and why it won.

These are the kernels that `kconfig build` ships. What follows `--` is passed to iree-compile.
A config that is already in the file is judged, explained and set beside kconfig's own pick.
The file is not changed. All times are estimates from the cost model."""

import argparse
from contextlib import suppress

from kconfig.cli.files import Files
from kconfig.cli.messages import say, show
from kconfig.cli.models import add_model, progress_bar
from kconfig.workflows.targets import resolve_target

SUMMARY = "say what was picked for each kernel, and why"
EXAMPLES = """\
examples:
  kconfig explain model.mlir --target mi300x
  kconfig explain dispatches.mlir --html report.html"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add("--target", metavar="T", help="the device (default: the file's own)")
    add("--html", metavar="OUT", help="also write a page that pictures each tile; - for stdout")
    add("--compare-iree", action="store_true", help="show IREE's own config beside each")
    add("--tuning-record", metavar="FILE", help="take the winners that `kconfig tune` measured")


def run(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.report.explain.content import document
    from kconfig.report.explain.page import page
    from kconfig.report.explain.terminal import terminal_text
    from kconfig.workflows.building.inputs import Model
    from kconfig.workflows.explain import ExplainRequest, explain

    target, model = resolve_target(arguments.target), Model.load(arguments.file)
    request = ExplainRequest(
        arguments.tuning_record, arguments.compare_iree, arguments.sizes, arguments.passed_on
    )
    with progress_bar() as progress:
        source, answer = model.source, explain(model, target, request, progress)
    say(*map(source.render, answer.diagnostics))
    if answer.value is None:
        return 1
    content = document(source, answer.value)
    if arguments.html is not None:
        with suppress(BrokenPipeError):
            files.write([(arguments.html, page(content).encode())])
    if not files.takes_stdout:
        show(terminal_text(content).removesuffix("\n"))
    return int(answer.failed)

"""`kconfig explain FILE`: configures the file in memory, and prints what came of each kernel."""

import argparse
from contextlib import suppress

from kconfig.cli.files import Files
from kconfig.cli.messages import say, show
from kconfig.cli.target_flag import resolve_target
from kconfig.ir.diagnostics import InputError, Level
from kconfig.ir.source import Source
from kconfig.passes import KernelConfig
from kconfig.passes.driver import process
from kconfig.report.explain.blocks import Paragraph
from kconfig.report.explain.content import document
from kconfig.report.explain.page import page
from kconfig.report.explain.subjects import subjects_of
from kconfig.report.explain.terminal import terminal_text


def explain_file(arguments: argparse.Namespace, files: Files) -> int:
    path, html = arguments.file, arguments.html
    source = Source(path, "")
    try:
        device = resolve_target(arguments.target)
        source = Source.load(path, weights_aside=True)
    except InputError as error:
        say(source.render(error.diagnostic))
        return 1
    result = process(source, [KernelConfig(record=arguments.tuning_record)], device)
    subjects = subjects_of(result)
    # Remarks and warnings stand in the explanation alone; errors go to stderr as well.
    shown = {str(finding) for subject in subjects for finding in subject.findings}
    others = [d for d in result.diagnostics if d.level is not Level.REMARK]
    for diagnostic in others:
        if diagnostic.level is not Level.WARNING:
            say(source.render(diagnostic))
    if result.failed and not subjects:
        return 1
    headlines = [
        Paragraph(
            source.render(d).partition("\n")[0], "error" if d.level is Level.ERROR else "warning"
        )
        for d in others
        if d.level is not Level.NOTE and d.message not in shown
    ]
    content = document(source.name, result.target, subjects, headlines)
    if html is not None:
        with suppress(BrokenPipeError):
            files.write([(html, page(content).encode())])
    if not files.takes_stdout:
        show(terminal_text(content).removesuffix("\n"))
    return int(result.failed)

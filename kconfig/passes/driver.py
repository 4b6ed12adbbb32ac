"""Runs passes over a file's text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from kconfig.ir.diagnostics import Diagnostic, InputError, Level
from kconfig.ir.expected import check_expected
from kconfig.ir.reader import Document, read
from kconfig.ir.source import Source
from kconfig.ir.splice import splice
from kconfig.passes.run import Outcome, Run, RunContext
from kconfig.passes.target_choice import DEFAULT_TARGET
from kconfig.targets.table import named_target
from kconfig.targets.target import Target


@dataclass
class Result:
    target: Target
    text: str = ""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(diagnostic.level is Level.ERROR for diagnostic in self.diagnostics)


def process(
    source: Source,
    passes: Sequence[ModulePass],
    target: Target | None = None,
    *,
    split_input_file: bool = False,
    verify_diagnostics: bool = False,
    warnings_are_errors: bool = False,
    prepare: Callable[[Document], None] | None = None,
) -> Result:
    result = Result(target or named_target(DEFAULT_TARGET))
    pieces, done = [], 0
    for start, end in source.chunks() if split_input_file else [(0, len(source.text))]:
        run = Run(target, source.line)
        text = _process_chunk(source, start, end, passes, run, prepare)
        pieces += [source.text[done:start], text]
        done = end
        diagnostics = sorted(run.diagnostics, key=lambda diagnostic: diagnostic.offset or 0)
        if warnings_are_errors:
            diagnostics = [
                replace(each, level=Level.ERROR) if each.level is Level.WARNING else each
                for each in diagnostics
            ]
        asides = [each for each in diagnostics if each.level is Level.NOTE]
        diagnostics = [each for each in diagnostics if each.level is not Level.NOTE]
        if verify_diagnostics:
            diagnostics = check_expected(source, diagnostics, start, end)
        result.diagnostics += [each for each in asides if each not in result.diagnostics]
        result.diagnostics += diagnostics
        if not result.outcomes:
            result.target = run.targets.main()
        result.outcomes += run.outcomes.values()
    result.text = "".join([*pieces, source.text[done:]])
    return result


def process_module(module: ModuleOp, passes: Sequence[ModulePass], target: Target | None) -> Result:
    """Works in place. After an error the module is as it was."""
    before = [(op, dict(op.properties), dict(op.attributes)) for op in module.walk()]
    run = Run(target)
    if not _apply(passes, module, run):
        for op, properties, attributes in before:
            op.properties, op.attributes = properties, attributes
    return Result(run.targets.main(), "", run.diagnostics, list(run.outcomes.values()))


def _process_chunk(
    source: Source,
    start: int,
    end: int,
    passes: Sequence[ModulePass],
    run: Run,
    prepare: Callable[[Document], None] | None,
) -> str:
    """The chunk's new text. After an error, which may be an expected one, it stays as it was."""
    try:
        document = read(source, start, end)
        run.aliases = document.aliases
        if prepare:
            prepare(document)
        if _apply(passes, document.module, run):
            return splice(document)
    except InputError as error:
        run.diagnostics.append(error.diagnostic)
    return source.text[start:end]


def _apply(passes: Sequence[ModulePass], module: ModuleOp, run: Run) -> bool:
    """Stops at the first pass that finds an error, and says whether there was none."""
    for each in passes:
        each.apply(RunContext(run), module)
        if any(diagnostic.level is Level.ERROR for diagnostic in run.diagnostics):
            return False
    return True

"""Verifies many files in one process, and mends or executes their configs on request."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from kconfig.decide.fix import Fix
from kconfig.decide.respell import respelled
from kconfig.decide.state import ModuleState
from kconfig.ir.diagnostics import Diagnostic, InputError, Level, has_error
from kconfig.ir.ops import op_offset
from kconfig.ir.source import Source
from kconfig.ir.syntax.scanner import STRING
from kconfig.kernel.computation import CannotRunError
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import ALL_RULES, OLD_SPELLING
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed, process, with_warnings_as_errors
from kconfig.workflows.errors import UsageError

_RULES = [rule.name for rule in ALL_RULES]
_COMMENT = re.compile(rf"{STRING}|//(.*)")
_IGNORE = re.compile(r"\s*kconfig:\s*ignore\b[ \t=\[(]*([\w-]+(?:\s*,\s*[\w-]+)*)")
_RESULTS = re.compile(r"[ \t]*(?:%[^=\n]*=[ \t]*)?")
_RESPELLED = "fixed old-spelling: each spelling that has an exact equivalent is now up to date"
_NO_REPAIR = "not fixed: --fix rewrites only the config of an op, and this needs another change"


@dataclass(frozen=True)
class CheckRequest:
    ignored: frozenset[str] = frozenset()
    """Names of rules."""
    warnings_are_errors: bool = False
    fix: bool = False
    execute: bool = False
    split_input_file: bool = False

    def __post_init__(self) -> None:
        for name in sorted(self.ignored.difference(_RULES)):
            raise UsageError(_no_such_rule(name))


@dataclass(frozen=True)
class CheckedFile:
    source: Source
    """As it is after any fix. The diagnostics point into this text."""
    diagnostics: list[Diagnostic]
    configs: int = 0
    fixed: int = 0
    executed: int = 0
    """Kernels that were run and found right."""
    content: list[bytes | memoryview] = field(default_factory=list)
    """What to write in the file's place, if anything was fixed."""

    def with_error(self, message: str) -> "CheckedFile":
        return replace(self, diagnostics=[*self.diagnostics, Diagnostic(Level.ERROR, message)])


def files_under(paths: Iterable[str]) -> list[str]:
    """A folder stands for its `.mlir` files, except hidden ones. Each file comes once."""
    found: dict[str, str] = {}
    for path in paths:
        for name in _walk(path) if os.path.isdir(path) else [path]:
            found.setdefault(os.path.realpath(name), name)
    return list(found.values())


def _walk(top: str) -> Iterator[str]:
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(top, onerror=unreadable.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        # An editor's lock is a hidden link to nowhere, and reading a pipe would never end.
        shown = (n for n in sorted(names) if n.endswith(".mlir") and not n.startswith("."))
        paths = (os.path.join(folder, name) for name in shown)
        yield from (path for path in paths if os.path.isfile(path) or not os.path.exists(path))
    yield from (error.filename for error in unreadable)  # Loading one says what is wrong.


def check_file(path: str, target: Target | None, request: CheckRequest) -> CheckedFile:
    try:
        source = Source.load(path, weights_aside=True)
    except InputError as error:
        return CheckedFile(Source(path, ""), [error.diagnostic])
    checked = _check(source, target, request)
    if checked.source.text != source.text:
        with Path(path).open("rb") as file:
            mark = codecs.BOM_UTF8 if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8 else b""
        return replace(checked, content=[mark, *source.encoded(checked.source.text)])
    return checked


def _check(source: Source, target: Target | None, request: CheckRequest) -> CheckedFile:
    verified, configs = _verify(source, target, request)
    fix, told, updated = Fix(request.ignored), [], 0
    if request.fix and (old := _old_spellings(verified)):
        text = respelled(source.text, (each.plan for each in verified.outcomes if each.plan))
        if text != source.text:
            source = replace(source, text=text)
            verified, configs = _verify(source, target, request)
            updated = old - _old_spellings(verified)
            told.append(Diagnostic(Level.NOTE, _RESPELLED))
    if request.fix and verified.failed:
        mended = process(source, [fix], target, split_input_file=request.split_input_file)
        before, source = source, replace(source, text=mended.text)
        if source.text != before.text:
            verified, configs = _verify(source, target, request)
        else:
            fix.repairs = [each for each in fix.repairs if not each.is_done]
        told += _repairs_told(fix, verified)
    said, executed = [*verified.diagnostics, *told], 0
    if request.execute and configs and not verified.failed:
        try:
            verdicts, executed = _execute(source, target, request)
        except CannotRunError as error:
            verdicts = [Diagnostic(Level.ERROR, str(error))]
        said += verdicts
    said = with_warnings_as_errors(said) if request.warnings_are_errors else said
    said.sort(key=lambda each: each.offset or 0)
    fixed = updated + sum(each.is_done for each in fix.repairs)
    return CheckedFile(source, said, configs, fixed, executed)


def _old_spellings(verified: Processed) -> int:
    return sum(each.rule is OLD_SPELLING for each in verified.diagnostics)


def _verify(source: Source, target: Target | None, request: CheckRequest) -> tuple[Processed, int]:
    """With the count of configs, and without what is silenced."""
    states: list[ModuleState] = []

    def verify(state: ModuleState, module: ModuleOp) -> None:
        states.append(state)
        VerifyKernelConfig()(state, module)

    result = process(source, [verify], target, split_input_file=request.split_input_file)
    wanted = (d for d in result.diagnostics if not d.rule or d.rule.name not in request.ignored)
    result.diagnostics = list(_not_silenced(wanted, source))
    bare = sum(len(state.judged_without_kernel) for state in states)
    return result, sum(each.has_config for each in result.outcomes) + bare


def _not_silenced(diagnostics: Iterable[Diagnostic], source: Source) -> Iterator[Diagnostic]:
    lines = re.split(r"\r\n?|\n", source.text) if "kconfig:" in source.text else []
    for each in diagnostics:
        if not lines or not each.rule or each.offset is None:
            yield each
            continue
        names = list(_silenced_at(lines, source.line(each.offset) - 1))
        notes = [_no_such_rule(name) for name in names if name not in _RULES]
        if each.rule.name in names:
            if each.level is not Level.ERROR:
                continue
            notes.append("a comment silences only warnings")
        yield replace(each, notes=(*each.notes, *notes))


def _silenced_at(lines: Sequence[str], index: int) -> Iterator[str]:
    """By a comment at the end of the line, or among the comment lines just above it."""
    first = index
    while first and lines[first - 1].lstrip().startswith("//"):
        first -= 1
    for line in lines[first : index + 1]:
        for comment in filter(None, (match[1] for match in _COMMENT.finditer(line))):
            if names := _IGNORE.match(comment):
                yield from re.split(r"\s*,\s*", names[1])


def _no_such_rule(name: str) -> str:
    nearest = get_close_matches(name, _RULES, 1)
    return f"there is no rule {name!r}" + (f"; did you mean {nearest[0]}?" if nearest else "")


def _repairs_told(fix: Fix, verified: Processed) -> list[Diagnostic]:
    """A fix moves the text after it, so each op is found again by its place among the kernels."""
    roots = [op_offset(each.lifted.root) for each in verified.outcomes if each.lifted]
    offsets = sorted(offset for offset in roots if offset is not None)
    told = [
        Diagnostic(
            Level.NOTE, each.text, offsets[each.place] if each.place < len(offsets) else None
        )
        for each in fix.repairs
    ]
    explained = {
        note.offset for note, each in zip(told, fix.repairs, strict=True) if not each.is_done
    }
    errors = dict.fromkeys(d.offset for d in verified.diagnostics if d.rule and has_error([d]))
    return told + [Diagnostic(Level.NOTE, _NO_REPAIR, at) for at in errors if at not in explained]


def _execute(
    source: Source, target: Target | None, request: CheckRequest
) -> tuple[list[Diagnostic], int]:
    from kconfig.workflows.run import verdicts_of  # Most checks need no back end.

    said, right = [], 0
    for start, end in source.chunks() if request.split_input_file else [(0, len(source.text))]:
        part = b"".join(source.encoded(source.text[start:end]))
        for line, level, text in verdicts_of(source.name, part, target):
            right += level is Level.NOTE
            offset = None if line is None else _op_start(source, source.line(start) + line - 1)
            said.append(Diagnostic(level, f"execution: {text}", offset))
    return said, right


def _op_start(source: Source, line: int) -> int:
    """Past the names of its results."""
    start = source.offset(line, 1)
    names = _RESULTS.match(source.text, start)
    return names.end() if names else start

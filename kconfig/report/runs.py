"""What `kconfig run` says."""

from collections.abc import Callable, Iterable, Iterator

from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.source import Source
from kconfig.words import printable
from kconfig.workflows.run_request import Compared, Event, Ran


def report_run(
    events: Iterable[Event], source: Source, show: Callable[[str], None], say: Callable[[str], None]
) -> None:
    """Results go to `show` and messages to `say`, each as soon as the run comes to it."""
    for event in events:
        for each in _lines(event, source):
            if isinstance(each, str):
                show(each)
            else:
                say(source.render(each))


def _lines(event: Event, source: Source) -> Iterator[str | Diagnostic]:
    if isinstance(event, Ran):
        yield from _verdict_lines(event, source)
    elif isinstance(event, Compared):
        yield event.text if event.is_close else Diagnostic(Level.ERROR, event.text)
    else:
        yield event if source.text else Diagnostic(event.level, event.message, notes=event.notes)


def _verdict_lines(ran: Ran, source: Source) -> Iterator[str | Diagnostic]:
    verdict, line = ran.verdict, ran.line if source.text else None
    dispatch = printable(ran.dispatch)
    text = f"{verdict.text} ({dispatch})" if dispatch else verdict.text
    if verdict.result is Result.NOT_EXECUTED:
        yield Diagnostic(Level.ERROR, f"cannot run {dispatch}: {verdict.details}", line=line)
    elif verdict.result is Result.WRONG:
        yield Diagnostic(
            Level.ERROR, f"{verdict.op} is wrong: {text}", notes=verdict.notes, line=line
        )
    elif verdict.result is Result.UNDECIDED:
        yield Diagnostic(Level.ERROR, f"{verdict.op} {text}", notes=verdict.notes, line=line)
    else:
        yield f"{source.name}{f':{line}' if line else ''}: {verdict.op} {text}"
        yield from (Diagnostic(Level.NOTE, note, line=line) for note in verdict.notes)
    if verdict.counts:
        yield verdict.counts

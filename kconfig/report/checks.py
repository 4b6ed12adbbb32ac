"""The results of `kconfig check`: a summary, JSON, SARIF 2.1.0 and GitHub's annotations."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kconfig import __version__
from kconfig.ir.diagnostics import Level
from kconfig.schedule.rules import ALL_RULES, Ground
from kconfig.words import counted, printable
from kconfig.workflows.check import CheckedFile

NO_CONFIGS = "no config was found, so nothing was checked; --allow-empty accepts that"
_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_WITHOUT_RULE = "input"
"""Code scanning wants an id for each result, also for a syntax error or a wrong execution."""
_GROUNDS = {
    Ground.MALFORMED: "The config is malformed.",
    Ground.DEVICE: "The config exceeds what the device has.",
    Ground.OWNERSHIP: "Some element gets no value, or a wrong one.",
    Ground.MISCOMPILED: "IREE builds the config into code that is wrong or never ends.",
    Ground.COMPILER: "IREE cannot compile the config.",
    Ground.REQUEST: "The config goes against a pin or a split constraint.",
    Ground.FRAGILE: "IREE often fails on such a config.",
    Ground.WASTEFUL: "The config is legal, but wasteful or without effect.",
}


@dataclass(frozen=True)
class _Entry:
    file: str | None
    line: int | None
    column: int | None
    level: Level
    rule: str | None
    message: str
    notes: tuple[str, ...] = ()

    @property
    def is_fault(self) -> bool:
        return self.level in (Level.ERROR, Level.WARNING)

    @property
    def text(self) -> str:
        return "\n".join(map(printable, (self.message, *self.notes)))


@dataclass(frozen=True)
class CheckReport:
    files: Sequence[CheckedFile]
    allows_empty: bool = False

    @property
    def is_wrongly_empty(self) -> bool:
        return not self.allows_empty and not any(each.configs for each in self.files)

    def counts(self) -> dict[str, int]:
        levels = Counter(entry.level for entry in self._entries())
        return {
            "files": len(self.files),
            "configs": sum(each.configs for each in self.files),
            "errors": levels[Level.ERROR],
            "warnings": levels[Level.WARNING],
            "fixed": sum(each.fixed for each in self.files),
            "executed": sum(each.executed for each in self.files),
        }

    def summary(self) -> str:
        n = self.counts()
        found = [counted(n["errors"], "error"), counted(n["warnings"], "warning")]
        if n["fixed"]:
            found.append(f"{n['fixed']} fixed")
        if n["executed"]:
            found.append(f"{n['executed']} executed and right")
        checked = f"{counted(n['configs'], 'config')} in {counted(n['files'], 'file')}"
        return f"checked {checked}: {', '.join(found)}"

    def json(self) -> dict[str, Any]:
        files = [{"file": each.source.name, "configs": each.configs} for each in self.files]
        entries = [asdict(entry) for entry in self._entries()]
        return {"summary": self.counts(), "files": files, "diagnostics": entries}

    def sarif(self) -> dict[str, Any]:
        """Notes and remarks are no findings, so they stand among the run's notifications."""
        entries = list(self._entries())
        is_result = [bool(entry.is_fault and entry.file) for entry in entries]
        results = [entry for entry, flag in zip(entries, is_result, strict=True) if flag]
        others = [entry for entry, flag in zip(entries, is_result, strict=True) if not flag]
        names = sorted({entry.rule or _WITHOUT_RULE for entry in results})
        rules = list(map(_sarif_rule, names))
        invocation = {
            "executionSuccessful": not self.is_wrongly_empty,
            "toolExecutionNotifications": list(map(_sarif_entry, others)),
        }
        run = {
            "tool": {"driver": {"name": "kconfig", "version": __version__, "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "invocations": [invocation],
            "results": [{"ruleId": e.rule or _WITHOUT_RULE} | _sarif_entry(e) for e in results],
            "properties": self.counts(),
        }
        return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}

    def annotations(self) -> Iterator[str]:
        for entry in self._entries():
            file = entry.file and _relative(entry.file)
            values = {"file": file, "line": entry.line, "col": entry.column, "title": entry.rule}
            listed = ",".join(f"{k}={_property(str(v))}" for k, v in values.items() if v)
            command = f"{entry.level if entry.is_fault else 'notice'} {listed}".rstrip()
            yield f"::{command}::{_escaped(entry.text)}"

    def _entries(self) -> Iterator[_Entry]:
        for file in self.files:
            for each in file.diagnostics:
                line, column = each.line, None
                if each.offset is not None:
                    line, column = file.source.position(each.offset)
                rule = each.rule.name if each.rule else None
                yield _Entry(
                    file.source.name, line, column, each.level, rule, each.message, each.notes
                )
        if self.is_wrongly_empty:
            yield _Entry(None, None, None, Level.ERROR, None, NO_CONFIGS)


def _sarif_rule(name: str) -> dict[str, Any]:
    """GitHub's code scanning requires all three texts."""
    short = "The file cannot be read, or a kernel is wrong when executed."
    full, advice = short, "The message says what was found."
    if rule := next((each for each in ALL_RULES if each.name == name), None):
        short = _GROUNDS[rule.ground]
        full = f"{short} It breaks kconfig's rule {name}."
        remedy = "`kconfig check --fix` writes the nearest legal config, where there is one."
        if not rule.is_error:
            remedy = f"The comment `// kconfig: ignore {name}` above the op silences the warning."
        advice = f"{remedy} kconfig's docs/rules.md explains {name}."
    texts = {"shortDescription": short, "fullDescription": full, "help": advice}
    return {"id": name} | {key: {"text": text} for key, text in texts.items()}


def _sarif_entry(entry: _Entry) -> dict[str, Any]:
    # In SARIF, `[text](target)` is a link. Other brackets are plain text already.
    text = entry.text.replace("](", "\\](")
    level = entry.level.value if entry.is_fault else "note"
    written: dict[str, Any] = {"level": level, "message": {"text": text}}
    if entry.file:
        path = _relative(entry.file)
        uri = Path(path).as_uri() if os.path.isabs(path) else quote(os.fsencode(path))
        region = {"startLine": entry.line or 1, "startColumn": entry.column or 1}
        place = {"artifactLocation": {"uri": uri}, "region": region}
        written["locations"] = [{"physicalLocation": place}]
    return written


def _relative(name: str) -> str:
    """GitHub finds a file by its path in the checkout."""
    path = Path(os.path.abspath(name))
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _escaped(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return printable(_escaped(text)).replace(":", "%3A").replace(",", "%2C")

"""The tuning record: a file of JSON lines that only ever grows. docs/tuning.md has the format."""

import json
import math
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

VERSION = 1
_MARK = "kconfig_record"
_LINE_START = f'{{"{_MARK}": '
_MOST_DEATHS = 2
"""One unfinished trial may be the user's kill. Two point at the candidate."""


class RecordError(Exception):
    """The message names the file and the fault."""


@dataclass(frozen=True)
class Key:
    kernel: str
    device: str
    adapter: str
    """Empty where nothing was timed."""
    size: int | None = None
    """What the kernel's dynamic sizes were taken to be."""


@dataclass
class History:
    """What a record says under one key, by the text of each config."""

    target: str = ""
    seconds: dict[str, float] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    ranking: dict[str, float | None] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)
    """Of the ranking's times: the middle half's width, as a share of the median."""
    unfinished: dict[str, int] = field(default_factory=dict)

    def take(self, line: Mapping[str, Any]) -> None:
        """Raises `KeyError`, `TypeError` or `ValueError`. Unknown events are passed over."""
        self.target, event = _text(line["target"]), line["event"]
        if event == "ranked":
            self.ranking = {
                _text(config): None if seconds is None else _seconds(seconds)
                for config, seconds in line["ranking"]
            }
            self.spreads = {_text(config): float(each) for config, each in line.get("spreads", ())}
        elif event in ("started", "interrupted"):
            config, step = _text(line["config"]), 1 if event == "started" else -1
            self.unfinished[config] = self.unfinished.get(config, 0) + step
        elif event == "timed":
            self.seconds[_text(line["config"])] = _seconds(line["seconds"])
        elif event == "failed":
            self.failures[_text(line["config"])] = _text(line["why"])

    @property
    def all_failures(self) -> dict[str, str]:
        deadly = (
            config
            for config, count in self.unfinished.items()
            if count >= _MOST_DEATHS and config not in self.seconds
        )
        return dict.fromkeys(deadly, "it was started twice and never ended") | self.failures


def read_record(path: str) -> dict[Key, History]:
    """The key that was written to last comes last."""
    histories: dict[Key, History] = {}
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, start=1):
                _read_line(text, f"{path}:{number}", histories)
    except OSError as error:
        raise RecordError(f"cannot read the tuning record {path}: {error.strerror}") from None
    return histories


def append(path: str, key: Key, target: str, event: str, **details: object) -> None:
    """One write at the file's end, so that the lines of two processes do not mix."""
    names = {"kernel": key.kernel, "device": key.device, "adapter": key.adapter}
    details |= {"size": key.size} if key.size else {}
    line = json.dumps({_MARK: VERSION, **names, "target": target, "event": event, **details})
    try:
        with Path(path).open("ab+") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            is_torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" * is_torn + line.encode() + b"\n")
            file.flush()
            with suppress(OSError):  # Not all files can be synced.
                os.fsync(file.fileno())  # A bad shader can take the whole machine down.
    except OSError as error:
        raise RecordError(f"cannot write the tuning record {path}: {error.strerror}") from None


def _read_line(text: str, place: str, histories: dict[Key, History]) -> None:
    text = text.strip("\0\ufeff \t\n")  # A crash leaves zeros, and joined files their BOMs.
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        if _LINE_START.startswith(text[: len(_LINE_START)]) and (len(text) != 1 or histories):
            return  # Blank, or torn by a kill. A lone brace at the top is other people's JSON.
        line = None
    if not isinstance(line, dict) or _MARK not in line:
        raise RecordError(f"{place}: this is no tuning record of kconfig's")
    if line[_MARK] != VERSION:
        message = f"has version {line[_MARK]!r}, but this release reads version {VERSION}"
        raise RecordError(f"{place}: the tuning record {message}")
    try:
        kernel, device, adapter = (_text(line[name]) for name in ("kernel", "device", "adapter"))
        key = Key(kernel, device, adapter, int(line["size"]) if "size" in line else None)
        histories[key] = histories.pop(key, History())
        histories[key].take(line)
    except KeyError as error:
        raise RecordError(f"{place}: this line of the tuning record lacks {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise RecordError(f"{place}: this line of the tuning record is wrong: {error}") from None


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, not {value!r:.40}")
    return value


def _seconds(value: object) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"expected a positive time, not {value!r:.40}")
    return float(value)

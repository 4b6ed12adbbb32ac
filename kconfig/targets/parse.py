"""The spellings of a target: a name, TVM's option string, JSON, or a TOML or JSON file."""

import codecs
import json
import os
import shlex
import tomllib
from collections.abc import Iterable
from typing import Any

from kconfig.targets.description import described_target
from kconfig.targets.table import find_target, named_target
from kconfig.targets.target import Target, TargetError

_MOST_FILE_BYTES = 2**20
"""A full description takes under 8 KiB, so a larger file is some other file."""


def parse_target(text: str) -> Target:
    """The target that `text` names or describes. Raises `TargetError`."""
    text = text.strip()
    if text.startswith("{"):
        return described_target(_decode(text, is_json=True))
    if target := find_target(text):
        return target
    words = text.split()
    has_options = len(words) > 1 and (words[1].startswith("-") or find_target(words[0]))
    if os.path.exists(text) or (not has_options and text.lower().endswith((".toml", ".json"))):
        return _from_file(text)
    return described_target(_options(text)) if has_options else named_target(text)


def _from_file(path: str) -> Target:
    try:
        text = _read(path)
        is_json = path.lower().endswith(".json") or text.lstrip().startswith("{")
        return described_target(_decode(text, is_json))
    except TargetError as error:
        raise TargetError(f"{path}: {error}") from None


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise TargetError(f"cannot read the target file: {reason}") from None
    if len(data) > _MOST_FILE_BYTES:
        raise TargetError(f"a target file may have at most {_MOST_FILE_BYTES} bytes")
    # Windows PowerShell writes UTF-16 when output is redirected.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError:
        raise TargetError("the target file is not UTF-8 text") from None


def _decode(text: str, is_json: bool) -> dict[str, Any]:
    try:
        value = json.loads(text, object_pairs_hook=_fields) if is_json else tomllib.loads(text)
        repr(value)  # Raises for a number that is too long to show in a message.
    except TargetError:
        raise
    except (ValueError, RecursionError) as error:
        language = "JSON" if is_json else "TOML"
        raise TargetError(f"the target is not valid {language}: {error}") from None
    if not isinstance(value, dict):
        raise TargetError("expected an object of target fields")
    return _fields(value.items())


def _options(text: str) -> dict[str, Any]:
    try:
        name, *options = shlex.split(text)
    except ValueError as error:
        raise TargetError(f"cannot read the target's options: {str(error).lower()}") from None
    return _fields([("kind", name), *map(_option, options)])


def _option(text: str) -> tuple[str, Any]:
    if not text.startswith("-"):
        raise TargetError(f"expected -key=value in the target, not {text!r}")
    key, has_value, value = text.lstrip("-").partition("=")
    items = [_option_value(item) for item in value.split(",")]
    return key, (items if len(items) > 1 else items[0]) if has_value else True


def _option_value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        return text


def _fields(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """With keys in one spelling. A repeated key is refused: the later would undo the earlier."""
    fields: dict[str, Any] = {}
    for spelling, value in pairs:
        key = spelling.lower().replace("-", "_")
        if key in fields:
            raise TargetError(f"the target states {key!r} twice")
        fields[key] = value
    return fields

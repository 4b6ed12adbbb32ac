"""Finds configs in a text, under whatever name they stand."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from kconfig.ir.syntax.scanner import STRING

_IREE_CONFIG = (
    r"#iree_(?:codegen|gpu)(?:\.|<\s*+)"
    r"(compilation_info|translation_info|lowering_config|pipeline_options)\b"
)
_ENTRY = re.compile(rf'(?<![\w.$%@#!-])("?)([\w.$-]++)\1\s*+=\s*+(?:{_IREE_CONFIG})?|{STRING}')
_SCHEDULE = r'\{(?=[^{}]*\bworkgroup_size"?\s*+=)(?=[^{}]*\b(?:tile|threads)"?\s*+=)'
_ANY_CONFIG = re.compile(rf'{_IREE_CONFIG}|{_SCHEDULE}|("?)\bkconfig\.\w++\2\s*+=|{STRING}')
_IS_SCHEDULE = re.compile(_SCHEDULE)
_TYPO_LIKENESS = 0.85
"""Two wrong letters in the shortest key pass, and `lowering_strategy` does not."""

OUR_KEYS = tuple(
    f"kconfig.{key}" for key in ("schedule", "pin", "split_constraint", "chunks", "split_mode")
)
_KEYS = (
    *OUR_KEYS,
    "compilation_info",
    "lowering_config",
    "translation_info",
    "decomposition_config",
    "gpu_pipeline_options",
)


class Mention(NamedTuple):
    key: str
    meant: str | None
    """The key under which it would be read; None for an unknown one in kconfig's name."""


def mentions(text: str) -> Iterator[Mention]:
    """At any depth. The text must be free of comments and aliases."""
    for match in _ENTRY.finditer(text):
        _, key, kind = match.groups()
        if kind:
            yield Mention(key, "gpu_pipeline_options" if kind == "pipeline_options" else kind)
        elif key and _IS_SCHEDULE.match(text, match.end()):
            yield Mention(key, OUR_KEYS[0])
        elif key and ((meant := _resembled(key)) or key.startswith("kconfig.")):
            yield Mention(key, meant)


def holds_config(text: str) -> bool:
    """Whether the value of an alias is a config, or has one inside."""
    return any(not match[0].endswith('"') for match in _ANY_CONFIG.finditer(text))


@lru_cache(maxsize=1024)
def _resembled(key: str) -> str | None:
    return next(iter(get_close_matches(key.lower(), _KEYS, 1, _TYPO_LIKENESS)), None)

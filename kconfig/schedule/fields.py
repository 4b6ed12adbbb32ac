"""Attribute values, parsed and printed. IREE's syntax drifts from release to release."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import SupportsInt, TypeAlias

Value: TypeAlias = "int | str | list[Value] | Record"

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|->|-?\d[\w.+-]*+|[#!@]?[\w$.|]++|\S')
_BARE_DIALECT = re.compile(r"#iree_\w++<")
_WRAPPED_NAME = re.compile(r"#iree_\w+ < [\w.]+ [<>]")
_CLOSERS = {"<": ">", "{": "}", "[": "]", "(": ")"}
MOST_NESTING = 64
"""IREE's deepest config, attention's, nests 8 deep."""
_MOST_DIGITS = 20
"""Those of 2^64. A longer number stays text, and is refused where a number is needed."""


class FieldsError(ValueError):
    """Text that is no attribute."""


@dataclass
class Record:
    """`#name<positional, key = value>`, or a dictionary, whose bare keys are positional."""

    name: str = ""
    positional: list[Value] = field(default_factory=list)
    named: dict[str, Value] = field(default_factory=dict)

    def record(self, key: str) -> "Record":
        """The record under `key`; an empty one where there is none."""
        value = self.named.get(key)
        return value if isinstance(value, Record) else Record()

    @property
    def entries(self) -> "Record":
        """The dictionary in `#name<{...}>`, or else the record itself."""
        return next((v for v in self.positional if isinstance(v, Record) and not v.name), self)

    def __bool__(self) -> bool:
        return bool(self.name or self.positional or self.named)


def numbers(values: Iterable[SupportsInt]) -> list[Value]:
    return [int(value) for value in values]


def printed(value: Value) -> str:
    """As IREE writes it. A string stands as it is, so one that needs quotes must have them."""
    if isinstance(value, list):
        return f"[{', '.join(map(printed, value))}]"
    if not isinstance(value, Record):
        return str(value)
    items = list(map(printed, value.positional))
    named = [f"{key} = {printed(each)}" for key, each in value.named.items()]
    items = [" ".join(named), *items] if value.name.endswith(".translation_info") else items + named
    return f"{value.name}<{', '.join(items)}>" if value.name else f"{{{', '.join(items)}}}"


def with_list(text: str, key: str, value: list[Value]) -> str:
    """The attribute's text with another flat list under each `key`, and every other byte kept."""
    tokens = list(_TOKEN.finditer(text))
    for at in reversed(range(len(tokens))):
        if [token[0] for token in tokens[at : at + 3]] == [key, "=", "["]:
            end = next((token.end() for token in tokens[at:] if token[0] == "]"), len(text))
            text = text[: tokens[at + 2].start()] + printed(value) + text[end:]
    return text


def value_of(attribute: object) -> Value:
    return parse_value(str(attribute))


@lru_cache(maxsize=1024)
def parse_value(text: str) -> Value:
    """The first value in `text`. Callers share the result, so they must not change it."""
    return _value(token_stack(text), 0)


def token_stack(text: str) -> list[str]:
    """The first token is on top."""
    tokens = _TOKEN.findall(text)
    return (list(_dotted(tokens)) if _BARE_DIALECT.search(text) else tokens)[::-1]


def _dotted(tokens: list[str]) -> Iterator[str]:
    """MLIR reads `#dialect<name<...>>` as `#dialect.name<...>`."""
    is_dropped: list[bool] = []  # For each open angle bracket.
    at = 0
    while at < len(tokens):
        token = tokens[at]
        if _WRAPPED_NAME.fullmatch(" ".join(tokens[at : at + 4])):
            is_dropped.append(True)
            at += 2
            token = f"{token}.{tokens[at]}"
        elif token == "<":
            is_dropped.append(False)
        if not (token == ">" and is_dropped and is_dropped.pop()):
            yield token
        at += 1


def _value(tokens: list[str], depth: int) -> Value:
    if not tokens or depth > MOST_NESTING:
        raise FieldsError("it is nested too deeply" if tokens else "it ends too early")
    token = tokens.pop()
    if token in ("[", "("):
        return _group(tokens, token, "", depth).positional
    if token in _CLOSERS:
        return _group(tokens, token, "", depth)
    if token in (*_CLOSERS.values(), ",", "="):
        raise FieldsError(f"a value is missing before '{token}'")
    if tokens[-1:] == ["<"]:
        return _group(tokens, tokens.pop(), token, depth)
    if tokens[-1:] == [":"]:
        tokens.pop()
        _value(tokens, depth + 1)  # A type says nothing that the rules need.
    if re.fullmatch(rf"-?(\d{{1,{_MOST_DIGITS}}}|0x[0-9a-fA-F]{{1,16}})", token):
        return int(token, 16 if "x" in token else 10)
    return token.strip('"')


def _group(tokens: list[str], opener: str, name: str, depth: int) -> Record:
    group = Record(name)
    while tokens[-1:] != [_CLOSERS[opener]]:
        if tokens[-2:-1] == ["="]:
            key = tokens.pop().strip('"')
            if key in group.named:
                raise FieldsError(f"it states {key} twice")
            tokens.pop()
            group.named[key] = _value(tokens, depth + 1)
        else:
            group.positional.append(_value(tokens, depth + 1))
        if tokens[-1:] == [","]:
            tokens.pop()
    tokens.pop()
    return group

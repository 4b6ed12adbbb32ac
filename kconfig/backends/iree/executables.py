"""Cuts the executables out of a model as IREE prints it, and puts others in their places.

IREE's printer indents each op and closes it on a line of its own, so no parser is needed, and a
model's host code and weights are never read.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kconfig.ir.source import Source
from kconfig.ir.syntax.scanner import STRING

MODEL_FILE = "<model>"
"""What locations call the user's file."""
_SYMBOL = rf"@(?:[\w$.-]+|{STRING})"
_OPENING = re.compile(rf"^( *)hal\.executable (?:(public|private) )?({_SYMBOL}).*\{{$", re.M)
_EXPORT = re.compile(rf"hal\.executable\.export (?:\w+ )?({_SYMBOL})")
_LAUNCH = re.compile(rf"\b(?:stream\.\w+|flow)\.dispatch [^@\n]*({_SYMBOL}(?:::{_SYMBOL})+)")
_ALIAS = re.compile(r"^([#!][\w$]+) = (.*)$", re.M)
_ALIAS_USE = re.compile(rf"{STRING}|[#!][\w$]++(?![.<])")
_RESOURCE_USE = re.compile(rf"dense_resource<([\w$.-]+|{STRING})>")
_NUMBERED = re.compile(r"@[\w$.-]*dispatch_\d+")
_ANONYMOUS = "kconfig_anonymous_dispatch"
_LOCATION = re.compile(rf"{STRING}|( loc\()")
_BRACKET = re.compile(rf"{STRING}|[()]")
_PLACE = re.compile(rf"{STRING}(?::\d+:\d+)?")
_OP_LINE = re.compile(r"^(?!.*(?:arith\.constant|hal\.interface|tensor\.empty)).* loc\((.*)$", re.M)
"""Constants and the like are shared, and so have the places of other dispatches too."""


@dataclass(frozen=True)
class Executable:
    symbol: str
    """With its `@`."""
    visibility: str
    start: int
    end: int
    text: str
    """The op alone: public, so that IREE keeps it, and with aliases written out."""
    resources: str
    """The section with the `dense_resource` blobs that it uses, if there are any."""
    places: tuple[str, ...] = ()
    """Those of its ops in the user's model, as MLIR prints them. The main op's comes first."""

    @property
    def line(self) -> int | None:
        """In the user's file."""
        own = (place for place in self.places if place.startswith(f'"{MODEL_FILE}":'))
        return next((int(place.split(":")[-2]) for place in own), None)

    @property
    def origin(self) -> str:
        """Where the user's file has locations of its own: a name or a place, such as net.py:7:2."""
        return "" if self.line or not self.places else self.places[0].replace('"', "")

    @property
    def bare_symbol(self) -> str:
        return _bare(self.symbol)

    @property
    def bindings(self) -> int:
        """The most of any entry point."""
        exports = (line for line in self.text.splitlines() if _EXPORT.search(line))
        return max((line.count("#hal.pipeline.binding<") for line in exports), default=0)

    @property
    def name(self) -> str:
        """That of its first entry point, which says what it computes."""
        export = _EXPORT.search(self.text)
        return _bare(export[1] if export else self.symbol)

    def anonymous(self, text: str) -> str:
        """Without the dispatch's number, which changes whenever a layer is added before it."""
        is_numbered = _NUMBERED.fullmatch(self.symbol)
        return text.replace(self.symbol, f"@{_ANONYMOUS}") if is_numbered else text

    def named(self, text: str) -> str:
        """The inverse of `anonymous`."""
        return text.replace(_ANONYMOUS, self.symbol[1:])


def executables_in(model: str) -> list[Executable]:
    aliases: dict[str, str] = {}
    for name, value in _ALIAS.findall(model):
        aliases[name] = _expanded(value, aliases)
    found = []
    for opening in _OPENING.finditer(model):
        indent, visibility, symbol = opening.groups("public")
        closing = re.compile(rf"^{indent}\}}.*", re.M).search(model, opening.end())
        assert closing, "IREE closes each op that it prints"
        text = _expanded(model[opening.start() : closing.end()], aliases)
        text = _with_visibility(re.sub(rf"(?m)^{indent}", "", text), "public")
        span = opening.start(), closing.end()
        found.append(Executable(symbol, visibility, *span, text, _resources(text, model)))
    return found


def with_executables(model: str, replacements: Sequence[tuple[Executable, str]]) -> str:
    """`replacements` are in the model's order."""
    pieces, done = [], 0
    for old, text in replacements:
        indent = " " * (model.index("hal", old.start) - old.start)
        new = re.sub(r"(?m)^", indent, _with_visibility(text, old.visibility))
        pieces += [model[done : old.start], new]
        done = old.end
    return "".join([*pieces, model[done:]])


def launch_counts(model: str) -> Counter[str]:
    """The places that launch each executable, by its symbol, and each entry point, by its name."""
    counts: Counter[str] = Counter()
    for path in _LAUNCH.findall(model):
        symbols = re.findall(_SYMBOL, path)
        counts.update([symbols[0], _bare(symbols[-1])])
    return counts


def _bare(symbol: str) -> str:
    return symbol[1:].strip('"')


def _with_visibility(text: str, visibility: str) -> str:
    return re.sub(r"^hal\.executable (?:public |private )?", f"hal.executable {visibility} ", text)


def _expanded(text: str, aliases: Mapping[str, str]) -> str:
    return _ALIAS_USE.sub(lambda use: aliases.get(use[0], use[0]), text) if aliases else text


def _resources(text: str, model: str) -> str:
    names = dict.fromkeys(_RESOURCE_USE.findall(text))
    found = (re.search(rf'^ +({re.escape(name)}: "[^"]*")', model, re.M) for name in names)
    entries = ", ".join(each[1] for each in found if each)
    return entries and f"\n{{-# dialect_resources: {{ builtin: {{ {entries} }} }} #-}}\n"


def cut_out(located: Source) -> tuple[Source, list[Executable]]:
    """The model without locations, which would make equal dispatches differ, and its executables.

    They have the constants that they hold, which their own compiles need.
    """
    formed = replace(located, text=without_locations(located.text))
    pairs = zip(executables_in(formed.text), executables_in(located.text), strict=True)
    return formed, [
        replace(
            bare,
            text=_whole(formed, bare.text),
            resources=_whole(formed, bare.resources),
            places=places_in(" ".join(reversed(_OP_LINE.findall(each.text)))),
        )
        for bare, each in pairs
    ]


def places_in(location: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_PLACE.findall(location)))


def without_locations(text: str) -> str:
    pieces, done, position = [], 0, 0
    while found := _LOCATION.search(text, position):
        position = found.end()
        if not found[1]:
            continue
        depth = 1
        for bracket in _BRACKET.finditer(text, position):
            depth += {"(": 1, ")": -1}.get(bracket[0], 0)
            if not depth:
                position = bracket.end()
                break
        pieces.append(text[done : found.start()])
        done = position
    return "".join([*pieces, text[done:]])


def _whole(source: Source, part: str) -> str:
    return b"".join(source.encoded(part)).decode(errors="surrogateescape")

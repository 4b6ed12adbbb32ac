"""Attribute and type aliases (`#name = ...`, `!name = ...`), expanded on demand."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from kconfig.ir.diagnostics import InputError
from kconfig.ir.syntax.scanner import COMMENT, STRING, Scanner, Token

MAX_EXPANSION = 1 << 18
"""Characters that aliases may add to one text. A target attribute, the longest, has about 2,500."""
MAX_ALIAS_DEPTH = 64
"""Aliases defined through aliases; real files reach four, and expansion recurses."""
MAX_PAYLOAD = 4096
"""A longer `dense<...>` holds weights, not strides, and is left out of expanded text."""

_USE = r"[#!][A-Za-z_][\w$-]*+(?![.<])"
_USES = re.compile(rf"{STRING}|{COMMENT}|{_USE}|\{{-#", re.ASCII)
_NOT_VERBATIM = re.compile(
    rf"{STRING}|(?P<comment>{COMMENT})|(?P<use>{_USE})"
    r"|(?<![\w$.%@#!])(?:(?P<location>loc\s*+\()|(?P<payload>dense<))",
    re.ASCII,
)


@dataclass(frozen=True)
class Alias:
    name_start: int
    start: int
    """Where its value starts."""
    end: int
    size: int
    """Characters after expansion."""
    depth: int
    is_location: bool = False


class Use(NamedTuple):
    name: str
    offset: int


class Piece(NamedTuple):
    """A stretch of expanded text."""

    text: str
    offset: int
    """Where it is written."""
    path: tuple[Use, ...]
    """The uses of aliases that lead there, outermost first."""


class Aliases:
    def __init__(self, scanner: Scanner, start: int) -> None:
        self.text = scanner.text
        self._scanner = scanner
        self._start = start
        self._aliases: dict[str, Alias] = {}
        self._name_offsets: set[int] = set()
        self._expansions: dict[str, str] = {}
        self._used: set[str] = set()

    def define(self, name: Token) -> int:
        """Read the definition that starts with `name`, and return its end."""
        equals = self._scanner.expect(name.end, "=", f"'=' after the alias name {name.text}")
        if "." in name.text:
            raise InputError(f"an alias name cannot contain '.': {name.text}", name.start)
        if name.text in self._aliases:
            raise InputError(f"redefinition of alias {name.text}", name.start)
        self._name_offsets.add(name.start)
        start, end = self._scanner.term_span(equals.end, f"the value of {name.text}")
        if self._scanner.peek(start).text == "loc":
            self._aliases[name.text] = Alias(name.start, start, end, 0, 1, is_location=True)
            return end
        # As in MLIR, a definition sees only earlier ones, so there can be no cycle.
        size, depth = 0, 1
        for part in self._parts(start, end):
            if isinstance(part, Piece):
                size += len(part.text)
            elif part.name == name.text:
                raise InputError(f"alias {name.text} is defined through itself", part.offset)
            else:
                inner = self.lookup(part)
                size, depth = size + inner.size, max(depth, inner.depth + 1)
        if depth > MAX_ALIAS_DEPTH:
            raise InputError(f"aliases nest more than {MAX_ALIAS_DEPTH} deep", name.start)
        if size > MAX_EXPANSION and depth > 1:
            raise _too_long(name.start)
        self._aliases[name.text] = Alias(name.start, start, end, size, depth)
        return end

    def lookup(self, use: Use) -> Alias:
        if use.name not in self._aliases:
            message = f"undefined alias {use.name}; an alias must be defined before its use"
            raise InputError(message, use.offset)
        return self._aliases[use.name]

    def check_uses(self) -> None:
        """Refuse undefined aliases, also in text that is never expanded."""
        for use in self._uses():
            self.lookup(use)
            self._used.add(use.name)

    def unused(self) -> Iterator[tuple[str, int, str]]:
        """The name, offset and expanded value of each attribute alias that has no use."""
        for name, alias in self._aliases.items():
            if name not in self._used and name.startswith("#") and not alias.is_location:
                yield name, alias.name_start, self.expand(alias.start, alias.end)

    def orphans(
        self, edits: Iterable[tuple[int, int, str]], may_go: Callable[[str], bool]
    ) -> Iterator[Alias]:
        """The aliases whose last use goes with these edits, and whose values `may_go`."""
        spans = sorted(edits)
        starts = [start for start, _, _ in spans]
        needed = {name for _, _, text in spans for name in _USES.findall(text)}
        uses = [
            use
            for use in self._uses()
            if not (at := bisect_right(starts, use.offset)) or spans[at - 1][1] <= use.offset
        ]
        # Backwards, since an alias is used only after its definition.
        for name, alias in reversed(self._aliases.items()):
            while uses and uses[-1].offset >= alias.end:
                needed.add(uses.pop().name)
            is_orphan = name in self._used and name not in needed and not alias.is_location
            if is_orphan and may_go(self.expand(alias.start, alias.end)):
                yield alias
                while uses and uses[-1].offset >= alias.start:
                    uses.pop()

    def expand(self, start: int, end: int) -> str:
        """The range with aliases expanded, and without comments, locations and weights."""
        texts, added = [], 0
        for part in self._parts(start, end):
            if isinstance(part, Piece):
                texts.append(part.text)
                continue
            alias = self.lookup(part)
            added += alias.size
            if added > MAX_EXPANSION:
                raise _too_long(part.offset)
            if part.name not in self._expansions:
                self._expansions[part.name] = self.expand(alias.start, alias.end)
            texts.append("loc(unknown)" if alias.is_location else self._expansions[part.name])
        return "".join(texts)

    def pieces(self, start: int, end: int, path: tuple[Use, ...]) -> Iterator[Piece]:
        """What `expand` gives, with the origin of each stretch."""
        for part in self._parts(start, end):
            if isinstance(part, Piece):
                yield part._replace(path=path)
            else:
                alias = self.lookup(part)
                yield from self.pieces(alias.start, alias.end, (*path, part))

    def reach_counts(self) -> dict[str, int]:
        """For each alias, how many times expanding every op would expand it."""
        counts = dict.fromkeys(self._aliases, 0)
        definitions = list(self._aliases.items())
        # Backwards, so that an alias is fully counted before the uses in its value are.
        for use in reversed(list(self._uses())):
            while definitions and definitions[-1][1].start > use.offset:
                definitions.pop()
            if definitions and use.offset < definitions[-1][1].end:
                counts[use.name] += counts[definitions[-1][0]]
            else:
                counts[use.name] += 1
        return counts

    def _uses(self) -> Iterator[Use]:
        scanner, offset = self._scanner, self._start
        while match := _USES.search(scanner.text, offset, scanner.end):
            start, offset = match.span()
            if scanner.text[start] == "{":
                offset = metadata_end(scanner, start)
            elif scanner.text[start] in "#!" and start not in self._name_offsets:
                yield Use(match[0], start)

    def _parts(self, start: int, end: int) -> Iterator[Piece | Use]:
        text, offset = self._scanner.text, start
        while match := _NOT_VERBATIM.search(text, offset, end):
            kind, offset = match.lastgroup, match.end()
            if kind in ("location", "payload"):
                group_end = self._scanner.group_end(offset - 1)
                if kind == "payload" and group_end - offset <= MAX_PAYLOAD:
                    continue
                offset = group_end
            if kind is None:
                continue
            yield Piece(text[start : match.start()], start, ())
            if kind == "use":
                yield Use(match[0], match.start())
            elif kind == "payload":
                yield Piece("dense<...>", match.start(), ())
            start = offset
        yield Piece(text[start:end], start, ())


def metadata_end(scanner: Scanner, start: int) -> int:
    """The end of the `{-# ... #-}` section at `start`, which holds resource blobs."""
    end = scanner.text.find("#-}", start, scanner.end)
    if end < 0:
        raise InputError("this '{-#' is never closed", start)
    return end + len("#-}")


def _too_long(offset: int) -> InputError:
    return InputError(f"aliases expand to more than {MAX_EXPANSION} characters here", offset)

"""Cuts MLIR text into tokens, of which a bracketed group is one.

Every regex here runs in linear time: its alternatives start with different characters, and runs
of characters are possessive.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kconfig.ir.diagnostics import InputError

MAX_BRACKET_DEPTH = 64
"""Real attributes nest about ten deep; xDSL's parser recurses several frames for each level."""

COMMENT = r"//[^\n\r]*+"
TRIVIA = rf"(?>\s*+(?:{COMMENT}\s*+)*)"
STRING = r'"[^"\\\n\v\f]*+(?:\\(?:["\\nt]|[0-9a-fA-F]{2})[^"\\\n\v\f]*+)*"'
WORD = r"[A-Za-z_][\w$.]*+"
SUFFIX = r"(?:[0-9]++|[A-Za-z$._-][\w$.-]*+)"
VALUE = rf"%{SUFFIX}(?:#[0-9]++)?"

_INNER = r'[^][(){}<>"/]*+'
_FLAT_GROUP = rf'\({_INNER}\)|\[{_INNER}\]|<{_INNER}(?<![-=])>|(?<=dense)<[^<>"/%]*+>'
_TOKEN = re.compile(
    rf"{TRIVIA}(?:(?P<value>{VALUE})|(?P<word>{WORD})|(?P<flat>{_FLAT_GROUP})"
    rf"|(?P<punctuation>->|=>|::|[-+*?|,:=}}])|(?P<open>[(\[<])|(?P<sigil>[#!]{SUFFIX})"
    rf"|(?P<metadata>\{{-#)|(?P<brace>\{{)|(?P<symbol>@(?:{SUFFIX}|{STRING}))"
    rf"|(?P<number>[0-9][\w.]*+(?:(?<=[eE])[-+][0-9]++)?)|(?P<string>{STRING})"
    rf"|(?P<label>\^{SUFFIX})|(?P<end>\Z)|(?P<other>.))",
    re.ASCII | re.DOTALL,
)
# The repeat is bounded because the regex engine keeps state for each round.
_UP_TO_BRACKET = re.compile(
    rf'(?:[^][(){{}}<>"/]++|{_FLAT_GROUP}|{STRING}|{COMMENT}|/|(?<=[-=])>|<=){{0,256}}'
)
_VALUES = re.compile(rf"{STRING}|{COMMENT}|({VALUE})", re.ASCII)
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_BAD_STRING = "this string has no closing quote on its line, or has an unknown escape"


class Token(NamedTuple):
    kind: str
    """value, word, sigil (`#a`, `!a`), symbol, number, string, label, metadata or end; for
    punctuation its text, and for a group its opening bracket."""
    text: str
    """Only the first character of a group or string, which may be huge."""
    start: int
    end: int


class Scanner:
    """Reads tokens at any offset of `text[:end]`; it has no position of its own."""

    def __init__(self, text: str, end: int) -> None:
        self.text = text
        self.end = end
        # The token after an op is looked at three times: as its end, its location, the next op.
        self._last_offset = -1
        self._last_token = Token("end", "", end, end)

    def peek(self, offset: int) -> Token:
        """The next token. A `{` comes alone, since it may open a region."""
        if offset == self._last_offset:
            return self._last_token
        match = _TOKEN.match(self.text, offset, self.end)
        assert match is not None, "the regex has a catch-all"
        kind = match.lastgroup or "other"
        start, end = match.span(kind)
        if kind not in _SPECIAL_KINDS:
            text = match[kind]
        elif kind == "punctuation":
            kind = text = match[kind]
        else:
            text = self.text[start]
            if kind == "other":
                raise InputError(_BAD_STRING if text == '"' else f"unexpected {text!r}", start)
            if kind == "open":
                end = self.group_end(start)
            if kind != "string":
                kind = text
        # Twice as fast as calling Token, in the reader's hottest line.
        token = tuple.__new__(Token, (kind, text, start, end))
        self._last_offset, self._last_token = offset, token
        return token

    def take(self, offset: int) -> Token:
        """The next token, with `{...}` as one group."""
        token = self.peek(offset)
        return self.braces(token) if token.kind == "{" else token

    def braces(self, opener: Token) -> Token:
        return Token("{", "{", opener.start, self.group_end(opener.start))

    def expect(self, offset: int, kind: str, what: str) -> Token:
        token = self.take(offset)
        if token.kind != kind:
            raise unexpected(token, what)
        return token

    def group_end(self, start: int) -> int:
        """The offset after the bracket that closes the one at `start`."""
        text, openers, offset = self.text, [start], start + 1
        while openers:
            skipped = _UP_TO_BRACKET.match(text, offset, self.end)
            assert skipped is not None, "the regex matches the empty string"
            if skipped.end() >= self.end:
                raise InputError(f"this '{text[openers[-1]]}' is never closed", openers[-1])
            stalled, offset = skipped.end() == offset, skipped.end()
            char, closer = text[offset], _CLOSERS[text[openers[-1]]]
            if char == closer and not (char == ">" and text[offset - 1] in "-="):
                openers.pop()
            elif char in _CLOSERS and not text.startswith("<=", offset):
                openers.append(offset)
                if len(openers) > MAX_BRACKET_DEPTH:
                    raise InputError(f"brackets nest more than {MAX_BRACKET_DEPTH} deep", offset)
            elif not stalled:
                continue
            elif char == '"':
                raise InputError(_BAD_STRING, offset)
            elif not text.startswith(">=", offset):
                raise InputError(f"expected '{closer}', but found '{char}'", offset)
            offset += 1
        return offset

    def inside(self, group: Token) -> list[Token]:
        """The tokens between a group's brackets, without any `loc(...)`."""
        inner = Scanner(self.text, group.end - 1)
        tokens: list[Token] = []
        token = inner.take(group.start + 1)
        while token.kind != "end":
            if token.kind == "(" and len(tokens) > 1 and _is_trailing_location(tokens):
                tokens.pop()
            else:
                tokens.append(token)
            token = inner.take(token.end)
        return tokens

    def values(self, start: int, end: int) -> Iterator[Token]:
        """Every `%name` in the range, at any depth."""
        if self.text.find("%", start, end) >= 0:
            for match in _VALUES.finditer(self.text, start, end):
                if match.lastindex:
                    yield Token("value", match[1], *match.span())

    def term_span(self, offset: int, what: str) -> tuple[int, int]:
        """The extent of the one attribute or type that comes next."""
        token = self.take(offset)
        start = token.start
        while True:
            if token.kind == "-":
                token = self.take(token.end)
            if token.kind not in _TERM_KINDS:
                raise unexpected(token, what)
            end, following = token.end, self.peek(token.end)
            while token.kind in ("word", "sigil") and following.kind in ("<", "(", "["):
                if following.kind != "<" and token.text not in ("loc", "distinct"):
                    break
                end, following = following.end, self.peek(following.end)
            if following.kind not in (":", "::", "->"):
                return start, end
            token = self.take(following.end)

    def skip_location(self, offset: int) -> int:
        token = self.peek(offset)
        return self.expect(token.end, "(", "'(' after loc").end if token.text == "loc" else offset


_SPECIAL_KINDS = frozenset({"punctuation", "flat", "open", "brace", "string", "other"})
_TERM_KINDS = frozenset({"word", "sigil", "symbol", "number", "string", *_CLOSERS})


def _is_trailing_location(tokens: list[Token]) -> bool:
    return tokens[-1].text == "loc" and tokens[-2].kind != "="


def split_at_commas(tokens: list[Token]) -> list[list[Token]]:
    items: list[list[Token]] = [[]] if tokens else []
    for token in tokens:
        if token.kind != ",":
            items[-1].append(token)
        elif not items[-1] or token is tokens[-1]:
            raise InputError("unexpected ','", token.start)
        else:
            items.append([])
    return items


def unexpected(token: Token, what: str) -> InputError:
    names = {"end": "the end of the input", "string": "a string"}
    # Long enough to recognize any name.
    found = names.get(token.kind, f"'{token.text[:60]}'")
    return InputError(f"expected {what}, but found {found}", token.start)

"""Reads the custom form of functions, and of ops whose syntax is not known."""

import re
from collections.abc import Iterator

from xdsl.dialects.builtin import StringAttr

from kconfig.ir.diagnostics import InputError
from kconfig.ir.syntax.boundaries import JOINERS, ends_op, is_stray, opens_region, starts_line
from kconfig.ir.syntax.draft import (
    CONFIG_KEYS,
    Argument,
    Draft,
    Reader,
    read_arguments,
    read_type_if_builtin,
)
from kconfig.ir.syntax.scanner import Scanner, Token, unexpected
from kconfig.ir.syntax.scopes import UNKNOWN_TYPE
from kconfig.ir.syntax.terms import parse_attribute

_ENDS_WITH_RESULT_TYPE = ("tensor.empty", "arith.constant", "memref.alloc", "memref.alloca")
_ALWAYS_HAS_BODY = ("builtin.module", "hal.executable", "hal.executable.variant")
_CONFIG_KEY = re.compile(
    rf'(?<![\w$.%@])(?:{"|".join(map(re.escape, sorted(CONFIG_KEYS)))}|kconfig\.[\w.]++)"?\s*+='
)


def read_opaque(draft: Draft, name: Token) -> int:
    """Fill the draft, and return the op's end."""
    reader, scanner = draft.reader, draft.reader.scanner
    previous = name
    while True:
        header, brace = _header(draft, previous, always_body=draft.name in _ALWAYS_HAS_BODY)
        end = header[-1].end
        introduced = list(_introduced(reader, header)) if brace else []
        offsets = {token.start for token in introduced}
        uses = scanner.values(previous.end, end)
        draft.operands += [reader.scopes.use(use) for use in uses if use.start not in offsets]
        for token in header[1:]:
            if token.kind == "{" and _CONFIG_KEY.search(scanner.text, token.start, token.end):
                draft.add_home(token, None)
        if brace is None:
            break
        by_name = {token.text: Argument(token, UNKNOWN_TYPE) for token in introduced}
        end = draft.add_region(brace, list(by_name.values()))
        previous = Token("}", "}", end - 1, end)
    if draft.name in _ENDS_WITH_RESULT_TYPE:
        colons = [index for index, token in enumerate(header) if token.kind == ":"]
        if colons:
            draft.result_types = [read_type_if_builtin(reader, header[colons[-1] + 1 :])]
    return end


def read_function(draft: Draft, name: Token) -> int:
    """Fill the draft, and return the op's end."""
    scanner, layout = draft.reader.scanner, draft.layout
    header, brace = _header(draft, name, always_body=True)
    symbol = next((token for token in header if token.kind == "symbol"), None)
    if symbol is None:
        raise InputError("expected the function's @name", name.end)
    draft.properties["sym_name"] = (
        parse_attribute(symbol.text[1:], symbol.start, "name")
        if symbol.text.endswith('"')
        else StringAttr(symbol.text[1:])
    )
    signature = scanner.expect(symbol.end, "(", "'(' and the function's arguments")
    layout.slot, layout.slot_keyword = header[-1].end, "attributes "
    groups = [signature]
    for before, keyword, group in zip(header, header[1:], header[2:], strict=False):
        if keyword.text == "attributes" and group.kind == "{":
            draft.add_home(group, before.end)
        elif keyword.text in ("workgroup", "private") and group.kind == "(":
            groups.append(group)  # The buffers of a gpu.func.
    if brace is None:
        return header[-1].end
    # Where the signature has only types, the entry block names the arguments.
    named = [group for group in groups if any(scanner.values(group.start, group.end))]
    return draft.add_region(brace, [a for g in named for a in read_arguments(draft.reader, g)])


def _header(draft: Draft, first: Token, *, always_body: bool) -> tuple[list[Token], Token | None]:
    """The tokens from `first` to the op's end or its next region, and that region's `{`."""
    scanner = draft.reader.scanner
    tokens, previous, complete = [first], first, bool(draft.regions)
    while True:
        token = scanner.peek(previous.end)
        kind = token.kind
        if kind == "{":
            if _is_body(scanner, previous, token, always_body=always_body):
                return tokens, token
            token = scanner.braces(token)
        elif kind == ":":
            complete = True
        elif kind not in _NEVER_FIRST:
            if token.text == "loc" or ends_op(scanner, previous, token):
                if previous.kind in JOINERS:
                    raise unexpected(token, f"more of {draft.name} after '{previous.text}'")
                return tokens, None
            if starts_line(scanner, previous, token) and is_stray(
                scanner, previous, token, complete=complete
            ):
                raise unexpected(token, "an operation")
        tokens.append(token)
        previous = token


_NEVER_FIRST = JOINERS | {"(", "[", "<"}


def _is_body(scanner: Scanner, previous: Token, brace: Token, *, always_body: bool) -> bool:
    if previous.text == "attributes":
        return False
    return always_body or opens_region(scanner, brace)


def _introduced(reader: Reader, header: list[Token]) -> Iterator[Token]:
    """The names that a header gives to the arguments of the region after it."""
    for before, token, after in _with_neighbours(header):
        if _is_bound(before, token, after):
            yield token
        if token.kind not in ("(", "[") or before in ("ins", "outs", "->"):
            continue
        if not any(reader.scanner.values(token.start, token.end)):
            continue
        inner = reader.scanner.inside(token)
        is_induction_list = token.kind == "(" and after in ("in", "=")
        for left, value, right in _with_neighbours(inner):
            if value.kind != "value":
                continue
            # `(%a : type)` may be a use. Printers put no space in a declaration's `%a: type`.
            declared = right == ":" and (
                before == "="
                or reader.scanner.text[value.end] == ":"
                or reader.scopes.find(value.text.partition("#")[0]) is None
            )
            if declared or is_induction_list or _is_bound(left, value, right):
                yield value


def _is_bound(before: str, token: Token, after: str) -> bool:
    """`%i = %start` or `%outer as %inner`, but not the tied result in `-> %operand = (...)`."""
    return token.kind == "value" and (before == "as" or (after == "=" and before != "->"))


def _with_neighbours(tokens: list[Token]) -> Iterator[tuple[str, Token, str]]:
    texts = ["", *(token.text for token in tokens), ""]
    return zip(texts, tokens, texts[2:], strict=False)

"""Reads the generic form: `"name"(operands) <{properties}> ({regions}) {attributes} : type`."""

import re

from xdsl.ir import Attribute

from kconfig.ir.syntax.dictionaries import read_properties
from kconfig.ir.syntax.draft import Draft, is_structured, read_type, read_types, read_value_list
from kconfig.ir.syntax.scanner import TRIVIA, Token, unexpected

# Looked for without the scanner, which would skip all that is between the parentheses.
_OPEN_PARENTHESIS = re.compile(rf"{TRIVIA}\(")
_CLOSE_PARENTHESIS = re.compile(rf"{TRIVIA}\)")


def read_generic(draft: Draft, name: Token) -> int:
    """Fill the draft, and return the op's end."""
    scanner = draft.reader.scanner
    group = scanner.expect(name.end, "(", "'(' and the operands")
    operands = read_value_list(scanner.inside(group))
    offset = _read_clauses(draft, group.end)
    draft.layout.slot = offset
    colon = scanner.expect(offset, ":", "':' and the op's type")
    inputs = scanner.expect(colon.end, "(", "'(' and the operand types")
    arrow = scanner.expect(inputs.end, "->", "'->' and the result types")
    if is_structured(draft.name):
        types = read_types(draft.reader, scanner.inside(inputs))
        draft.add_operands(operands, types, inputs.start)
        return read_result_types(draft, arrow)
    draft.operands += map(draft.reader.scopes.use, operands)
    return scanner.term_span(arrow.end, "the result types")[1]


def read_result_types(draft: Draft, arrow: Token) -> int:
    """Read `-> a, b` or `-> (a, b)`, and return its end."""
    scanner = draft.reader.scanner
    first = scanner.peek(arrow.end)
    if first.kind == "(":
        draft.result_types = read_types(draft.reader, scanner.inside(first))
        return first.end
    types: list[Attribute] = []
    separator = arrow
    while not types or separator.kind == ",":
        start, end = scanner.term_span(separator.end, "a result type")
        types.append(read_type(draft.reader, start, end))
        separator = scanner.peek(end)
    draft.result_types = types
    return end


def _read_clauses(draft: Draft, offset: int) -> int:
    scanner = draft.reader.scanner
    while True:
        if regions := _OPEN_PARENTHESIS.match(scanner.text, offset, scanner.end):
            offset = _read_regions(draft, regions.end())
            continue
        token = scanner.take(offset)
        if token.kind == "<":
            draft.add_dictionary(read_properties(scanner, token))
        elif token.kind == "{":
            draft.add_home(token, offset)
        elif token.kind != "[":
            return offset
        offset = token.end


def _read_regions(draft: Draft, offset: int) -> int:
    scanner = draft.reader.scanner
    while True:
        brace = scanner.peek(offset)
        if brace.kind != "{":
            raise unexpected(brace, "'{' and a region")
        offset = draft.add_region(brace)
        if closer := _CLOSE_PARENTHESIS.match(scanner.text, offset, scanner.end):
            return closer.end()
        offset = scanner.expect(offset, ",", "',' or ')' after a region").end

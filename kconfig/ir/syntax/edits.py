"""Edits to text, and the smallest one that turns a written value into another."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kconfig.ir.syntax.aliases import Piece, Use
from kconfig.ir.syntax.scanner import STRING

# `: i64` is an integer's default type, so it does not count as a difference.
_ATOM = re.compile(rf"([0-9]++)\s*+:\s*+i64\b|{STRING}|[\w$.#!]++|->|\S")
_DEPTH_CHANGE = dict.fromkeys("([{<", 1) | dict.fromkeys(")]}>", -1)


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Route(NamedTuple):
    """An edit, and the aliases through which an op sees the edited text."""

    edit: Edit
    path: tuple[Use, ...]


class _Atom(NamedTuple):
    text: str
    start: int
    end: int
    path: tuple[Use, ...]


def apply_edits(text: str, start: int, end: int, edits: Iterable[Edit]) -> str:
    """`text[start:end]` after the edits, which must not overlap."""
    parts = []
    for edit in sorted(edits):
        parts += [text[start : edit.start], edit.text]
        start = edit.end
    return "".join([*parts, text[start:end]])


def narrow_edit(written: Iterable[Piece], wanted: str) -> Route | None:
    """Replace only the stretch that differs, if all of it is written in one place."""
    old, new = _atoms(written), _atoms([Piece(wanted, 0, ())])
    prefix = _common_length(old, new)
    suffix = _common_length(old[prefix:][::-1], new[prefix:][::-1])
    if not prefix or not suffix:
        return None
    left, right = old[prefix - 1], old[-suffix]
    removed, added = old[prefix:-suffix], new[prefix:-suffix]
    # Otherwise the stretch could reach beyond the alias it starts in.
    if left.path != right.path or not _is_balanced(removed) or not _is_balanced(added):
        return None
    if removed and added and removed[0].path == removed[-1].path == left.path:
        edit = Edit(removed[0].start, removed[-1].end, wanted[added[0].start : added[-1].end])
    else:
        edit = Edit(left.end, right.start, wanted[new[prefix - 1].end : new[-suffix].start])
    return Route(edit, left.path)


def _atoms(pieces: Iterable[Piece]) -> list[_Atom]:
    return [
        _Atom(match[1] or match[0], offset + match.start(), offset + match.end(), path)
        for text, offset, path in pieces
        for match in _ATOM.finditer(text)
    ]


def _common_length(old: list[_Atom], new: list[_Atom]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a.text != b.text), min(len(old), len(new)))


def _is_balanced(atoms: list[_Atom]) -> bool:
    depth = 0
    for atom in atoms:
        depth += _DEPTH_CHANGE.get(atom.text, 0)
        if depth < 0:
            return False
    return depth == 0

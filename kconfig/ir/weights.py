"""Sets a model's inline weights aside as bytes, so that they are never decoded, scanned or copied.

One character outside ASCII would otherwise make Python store the whole text at two or four bytes
a character. In the text, a numbered mark between NULs stands for each blob; no input has a NUL.
"""

import mmap
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

_LEAST_BYTES = 4096
"""Shorter lists may be strides or permutations, which are read."""
_BLOB = re.compile(
    rb'"0x([0-9A-Fa-f]{%d})|dense<([]0-9A-Za-z[(), \t\r\n.+-]{%d,}+)>'
    % (_LEAST_BYTES, _LEAST_BYTES)
)
_MARK = re.compile(r"\0([0-9]++)\0")
_MARK_WITH_LINES = re.compile(rb"(?:(?<=<)\n++)?\0([0-9]++)\0")


def set_aside(data: bytes | mmap.mmap) -> tuple[bytes, tuple[memoryview, ...]]:
    """The file without its weights but with as many lines, and the weights."""
    parts: list[bytes] = []
    blobs: list[memoryview] = []
    done = 0
    for start, end in _spans(data):
        parts += [data[done:start], b"\n" * _lines(data, start, end), b"\0%d\0" % len(blobs)]
        blobs.append(memoryview(data)[start:end])
        done = end
    parts.append(data[done:])
    release(blobs)
    return b"".join(parts), tuple(blobs)


def release(pieces: Iterable[object]) -> None:
    """Gives back the pages of mapped files that reading these pieces has brought in."""
    owners = (each.obj for each in pieces if isinstance(each, memoryview))
    for file in {id(each): each for each in owners if isinstance(each, mmap.mmap)}.values():
        file.madvise(mmap.MADV_DONTNEED)


def mapped(path: str | Path) -> bytes | mmap.mmap:
    """A file's bytes, which stay on the disk if they can. They outlast the file's name."""
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:  # Also a pipe.
            return file.read()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def put_back(data: bytes, blobs: Sequence[memoryview]) -> Iterator[bytes | memoryview]:
    """The pieces of the whole file."""
    for position, part in enumerate(_MARK_WITH_LINES.split(data) if blobs else [data]):
        yield blobs[int(part)] if position % 2 else part


def elided(text: str) -> str:
    return _MARK.sub("...", text)


def hidden_columns(line: str, blobs: Sequence[memoryview]) -> int:
    """How much longer the start of a line is in the file."""
    return sum(
        len(bytes(blobs[int(mark[1])]).replace(b"\r", b"\n").rpartition(b"\n")[2]) - len(mark[0])
        for mark in _MARK.finditer(line)
    )


def _spans(data: bytes | mmap.mmap) -> Iterator[tuple[int, int]]:
    """Finding a string's end is ten times as fast as matching its digits."""
    end = 0
    while blob := _BLOB.search(data, end):
        start, end = blob.span(blob.lastindex or 0)
        if blob[1]:
            quote = data.find(b'"', end)
            if quote < 0 or any(data.find(each, end, quote) >= 0 for each in (b"\n", b"\\")):
                continue
            end = quote
        yield start, end


def _lines(data: bytes | mmap.mmap, start: int, end: int) -> int:
    # Finding is much faster than counting, and a printed blob has no line break.
    breaks = (each for each in (b"\n", b"\r") if data.find(each, start, end) >= 0)
    return next((data[start:end].count(each) for each in breaks), 0)

"""The text of one input file, and positions in it."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from mmap import mmap
from pathlib import Path

from kconfig.ir import weights
from kconfig.ir.diagnostics import Diagnostic, InputError
from kconfig.words import printable

QUOTED_COLUMNS = 160
"""A quoted line is cut to this width; a constant can fill megabytes of one line."""

_BYTECODE_MAGIC = b"ML\xefR"
_LINE_BREAK = re.compile(r"\n|\r\n?")
_SPLIT_MARKER = re.compile(r"(?<![^\n\r])[ \t]*+// -----[ \t]*+(?:\n|\r\n?|\Z)")


def encode(text: str) -> bytes:
    """The bytes that `Source.load` read as this text, invalid UTF-8 included."""
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    blobs: tuple[memoryview, ...] = ()
    """The weights that `text` has only marks for."""

    @staticmethod
    def load(path: str, *, weights_aside: bool = False) -> "Source":
        """Read a file, or stdin for `-`. A byte order mark is dropped: IREE refuses it.

        With `weights_aside`, text that is made from this one must be written through `encoded`.
        """
        name = "<stdin>" if path == "-" else path
        if path == "-" and sys.stdin is None:
            raise InputError("cannot read the file: stdin is closed")
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror or error}") from error
        return Source.decode(name, data, weights_aside=weights_aside)

    @staticmethod
    def decode(name: str, data: bytes | mmap, *, weights_aside: bool = False) -> "Source":
        shown = printable(name)
        if data[: len(_BYTECODE_MAGIC)] == _BYTECODE_MAGIC:
            raise InputError(f"{shown} is MLIR bytecode; convert it to text with iree-opt first")
        if data.find(b"\0") >= 0:
            raise InputError(f"{shown} has NUL bytes, so it is binary or UTF-16; expected UTF-8")
        text, blobs = weights.set_aside(data) if weights_aside else (data[:], ())
        return Source(name, text.decode("utf-8-sig", "surrogateescape"), blobs)

    def encoded(self, text: str) -> Iterator[bytes | memoryview]:
        """The bytes of an edited copy of the text, with the weights back in their places."""
        return weights.put_back(encode(text), self.blobs)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in _LINE_BREAK.finditer(self.text))]

    def line(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both counted from 1."""
        line = self.line(offset)
        start = self._line_starts[line - 1]
        hidden = weights.hidden_columns(self.text[start:offset], self.blobs) if self.blobs else 0
        return line, offset - start + hidden + 1

    def offset(self, line: int, column: int) -> int:
        """Of a position that another tool names, kept within its line."""
        starts = [*self._line_starts, len(self.text) + 1]
        line = min(line, len(self._line_starts))
        return min(starts[line - 1] + max(column, 1) - 1, starts[line] - 1)

    def chunks(self) -> list[tuple[int, int]]:
        """The ranges between `// -----` lines; the marker lines belong to no range."""
        markers = list(_SPLIT_MARKER.finditer(self.text))
        starts = [0, *(marker.end() for marker in markers)]
        ends = [*(marker.start() for marker in markers), len(self.text)]
        return list(zip(starts, ends, strict=True))

    def render(self, diagnostic: Diagnostic) -> str:
        """The diagnostic as a compiler prints it, without a final newline."""
        name = printable(self.name)
        place, quote = name + (f":{diagnostic.line}" if diagnostic.line else ""), []
        if diagnostic.offset is not None:
            line, column = self.position(diagnostic.offset)
            place, quote = f"{name}:{line}:{column}", self._quote(diagnostic.offset)
        notes = [f"{place}: note: {note}" for note in diagnostic.notes]
        return "\n".join([f"{place}: {diagnostic.level}: {diagnostic.message}", *quote, *notes])

    def _quote(self, offset: int) -> list[str]:
        line_start = self._line_starts[self.line(offset) - 1]
        line_break = _LINE_BREAK.search(self.text, offset, offset + QUOTED_COLUMNS + 1)
        line_end = line_break.start() if line_break else len(self.text)
        start = max(line_start, min(offset - QUOTED_COLUMNS // 2, line_end - QUOTED_COLUMNS))
        end = min(line_end, start + QUOTED_COLUMNS)
        before = ("..." if start > line_start else "") + weights.elided(self.text[start:offset])
        after = weights.elided(self.text[offset:end]) + ("..." if end < line_end else "")
        # Control characters would act on the terminal, and undecoded bytes cannot be printed.
        shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in before + after)
        return [shown, re.sub(r"[^\t]", " ", before) + "^"]

"""The text of one input file, and positions in it."""

import re
import sys
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kconfig.ir.diagnostics import Diagnostic, InputError

QUOTED_COLUMNS = 160
"""A quoted line is cut to this width; a constant can fill megabytes of one line."""

_BYTECODE_MAGIC = b"ML\xefR"
_SPLIT_MARKER = re.compile(r"^[ \t]*+// -----[ \t]*+\r?(?:\n|\Z)", re.MULTILINE)


def encode(text: str) -> bytes:
    """The bytes that `Source.load` read as this text, invalid UTF-8 included."""
    return text.encode("utf-8", "surrogateescape")


@dataclass(frozen=True)
class Source:
    name: str
    text: str

    @staticmethod
    def load(path: str) -> "Source":
        """Read a file, or stdin for `-`. A byte order mark is dropped: IREE refuses it."""
        name = "<stdin>" if path == "-" else path
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror or error}") from error
        if data.startswith(_BYTECODE_MAGIC):
            raise InputError(f"{name} is MLIR bytecode; convert it to text with iree-opt first")
        if b"\0" in data:
            raise InputError(f"{name} has NUL bytes, so it is binary or UTF-16; expected UTF-8")
        return Source(name, data.decode("utf-8-sig", "surrogateescape"))

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """Line and column, both counted from 1."""
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def chunks(self) -> list[tuple[int, int]]:
        """The ranges between `// -----` lines; the marker lines belong to no range."""
        markers = list(_SPLIT_MARKER.finditer(self.text))
        starts = [0, *(marker.end() for marker in markers)]
        ends = [*(marker.start() for marker in markers), len(self.text)]
        return list(zip(starts, ends, strict=True))

    def render(self, diagnostic: Diagnostic) -> str:
        """The diagnostic as a compiler prints it, without a final newline."""
        place, quote = self.name, []
        if diagnostic.offset is not None:
            line, column = self.position(diagnostic.offset)
            place, quote = f"{self.name}:{line}:{column}", self._quote(diagnostic.offset)
        notes = [f"{place}: note: {note}" for note in diagnostic.notes]
        return "\n".join([f"{place}: {diagnostic.level}: {diagnostic.message}", *quote, *notes])

    def _quote(self, offset: int) -> list[str]:
        line_start = self.text.rfind("\n", 0, offset) + 1
        line_end = self.text.find("\n", offset)
        if line_end < 0:
            line_end = len(self.text)
        start = max(line_start, min(offset - QUOTED_COLUMNS // 2, line_end - QUOTED_COLUMNS))
        end = min(line_end, start + QUOTED_COLUMNS)
        before = ("..." if start > line_start else "") + self.text[start:offset]
        after = self.text[offset:end].rstrip("\r") + ("..." if end < line_end else "")
        # Control characters would act on the terminal, and undecoded bytes cannot be printed.
        shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in before + after)
        return [shown, re.sub(r"[^\t]", " ", before) + "^"]

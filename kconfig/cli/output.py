"""Writes a set of outputs, all of them or none."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

Data = bytes | Iterable[bytes | memoryview]

_DESCRIPTOR_FOLDERS = "/dev/fd", "/proc/self/fd", "/proc/thread-self/fd"
_MOST_LINKS = 40
"""As many as Linux follows in one path."""
_MOST_DESCRIPTOR_DIGITS = 9
"""A descriptor is a C int."""
_PRIVATE = 0o600


class OutputError(OSError):
    """Its `filename` is the name that the user gave, and never the draft's."""


def descriptor_of(name: str) -> int | None:
    """For a name such as /dev/stdout. Opening that anew would empty the file behind it."""
    folders = set(map(os.path.realpath, _DESCRIPTOR_FOLDERS))
    with suppress(OSError):  # Raised by the first name that is no link.
        for _ in range(_MOST_LINKS):
            folder, last = os.path.split(name)
            is_number = last.isdecimal() and len(last) <= _MOST_DESCRIPTOR_DIGITS
            if is_number and os.path.realpath(folder) in folders:
                return int(last)
            name = os.path.join(folder, os.readlink(name))
    return None


@contextmanager
def staged(outputs: Iterable[tuple[str, Data]]) -> Iterator[None]:
    """Drafts the files and writes the streams. On a clean exit the drafts take their places.

    Raises `OutputError`, or `BrokenPipeError` once the files are there.
    """
    drafts, streams = [], []
    with ExitStack() as cleanup:
        for name, data in outputs:
            pieces = [data] if isinstance(data, bytes) else data
            with _errors_naming(name):
                if _is_plain_file(name):
                    drafts.append(_Draft(name, cleanup))
                    drafts[-1].write(pieces)
                else:
                    streams.append((name, pieces))
        # A stream cannot be taken back, so it waits until the drafts are whole.
        were_read = [_stream(name, pieces) for name, pieces in streams]
        yield
        _install(drafts)
    if not all(were_read):
        raise BrokenPipeError


class _Draft:
    """A file's next content, beside it. A symbolic link stays, and its file is replaced."""

    def __init__(self, name: str, cleanup: ExitStack) -> None:
        self.name = name
        self._path = Path(os.path.realpath(name))
        self._new = self._path.with_name(f".kconfig.{os.urandom(8).hex()}")
        self._old = self._new.with_name(f"{self._new.name}.old")
        self._must_overwrite = False
        """Set where renaming would part the file from its other names, or from its owner."""
        cleanup.callback(_remove, self._new)

    def write(self, pieces: Iterable[bytes | memoryview]) -> None:
        with self._new.open("xb") as file:
            if self._path.exists():
                with self._path.open("ab"):  # Refuses a read-only file, which renaming would not.
                    status = self._path.stat()
                self._must_overwrite = status.st_nlink > 1 or not _give_owner(self._new, status)
                self._new.chmod(_PRIVATE if self._must_overwrite else status.st_mode)
            file.writelines(pieces)

    def install(self, undo: ExitStack, is_last: bool) -> None:
        if not self._path.exists():
            undo.callback(_remove, self._path)
        elif self._must_overwrite:
            self._back_up()
            undo.callback(self._restore)
            _overwrite(self._path, self._new)
            return
        elif not is_last:
            self._path.replace(self._old)
            undo.callback(self._old.replace, self._path)
        self._new.replace(self._path)

    def _back_up(self) -> None:
        try:
            self._old.touch(_PRIVATE)
            shutil.copyfile(self._path, self._old)
        except BaseException:
            self.drop_old()
            raise

    def _restore(self) -> None:
        """If this fails too, the copy stays beside the file."""
        _overwrite(self._path, self._old)
        self.drop_old()

    def drop_old(self) -> None:
        _remove(self._old)


def _remove(path: Path) -> None:
    with suppress(OSError):  # It may never have come to be.
        path.unlink()


def _give_owner(path: Path, wanted: os.stat_result) -> bool:
    """False if this user may not."""
    status = path.stat()
    try:
        if (status.st_uid, status.st_gid) != (wanted.st_uid, wanted.st_gid):
            os.chown(path, wanted.st_uid, wanted.st_gid)
    except OSError:
        return False
    return True


def _overwrite(path: Path, source: Path) -> None:
    """The file keeps its blocks until the end, so a full disk can take the old content back."""
    with source.open("rb") as content, path.open("r+b") as file:
        shutil.copyfileobj(content, file)
        file.truncate()


def _install(drafts: Sequence[_Draft]) -> None:
    """Renaming can fail too, as onto a mount point. The files before it are then put back."""
    with ExitStack() as undo:
        for draft in drafts:
            with _errors_naming(draft.name):
                draft.install(undo, is_last=draft is drafts[-1])
        undo.pop_all()
    for draft in drafts:
        draft.drop_old()


def _is_plain_file(name: str) -> bool:
    if name == "-" or descriptor_of(name) is not None:
        return False
    try:
        os.stat(name)
    except FileNotFoundError:
        folder, last = os.path.split(name)
        return bool(last) and os.path.isdir(folder or os.curdir)
    return os.path.isfile(name)


@contextmanager
def _errors_naming(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(error.errno, error.strerror, name) from None


def _stream(name: str, pieces: Iterable[bytes | memoryview]) -> bool:
    """False if the reader has gone, which is no reason to withhold the files."""
    with _errors_naming(name), suppress(BrokenPipeError):
        if name == "-" and sys.stdout is None:
            raise OSError(errno.EBADF, "stdout is closed")
        number = sys.stdout.fileno() if name == "-" else descriptor_of(name)
        with open(name if number is None else number, "wb", closefd=number is None) as out:
            out.writelines(pieces)
        return True
    return False

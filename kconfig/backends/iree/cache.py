"""Keeps the compiler's answers on disk. Whatever is wrong with the cache, it only misses."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from typing import Any, TypeVar

import diskcache
import msgspec
from diskcache.core import MODE_PICKLE
from platformdirs import user_cache_dir

_T = TypeVar("_T")
FOLDER_VARIABLE = "KCONFIG_CACHE_DIR"
_SIZE_LIMIT_BYTES = 2**30
"""Some ten thousand kernels. Beyond it the oldest entries go."""
_LOCK_SECONDS = 5
"""Another build holds the database for milliseconds."""
_PRIVATE = 0o700
_DIGEST_BYTES = sha256().digest_size


class _BytesOnly(diskcache.Disk):  # type: ignore[misc]
    """Never unpickles, since a cache that CI restores may come from anyone."""

    def fetch(self, mode: int, filename: str, value: Any, read: bool) -> Any:
        return None if mode == MODE_PICKLE else super().fetch(mode, filename, value, read)


def default_folder() -> str:
    return os.environ.get(FOLDER_VARIABLE) or user_cache_dir("kconfig")


def key_of(*parts: str | bytes) -> str:
    encoded = (p if isinstance(p, bytes) else p.encode(errors="surrogateescape") for p in parts)
    return sha256(b"".join(sha256(part).digest() for part in encoded)).hexdigest()


class BuildCache:
    def __init__(self, folder: str | None) -> None:
        """With None, nothing is kept."""
        self.trouble: str | None = None
        """Why the cache could not be used, if so."""
        self._folder, self._store = folder, None
        if folder is not None:
            with self._noting_trouble():
                # Kernels hold a model's small constants, so the folder is the user's alone.
                os.makedirs(folder, _PRIVATE, exist_ok=True)
                if folder == user_cache_dir("kconfig"):
                    os.chmod(folder, _PRIVATE)
                self._store = diskcache.Cache(
                    folder, _LOCK_SECONDS, _BytesOnly, size_limit=_SIZE_LIMIT_BYTES
                )

    def get(self, key: str, kind: type[_T]) -> _T | None:
        with self._noting_trouble():
            stored = None if self._store is None else self._store.get(key)
            if isinstance(stored, bytes):
                digest, value = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
                if digest.hex() == key_of(key, value):
                    with suppress(msgspec.DecodeError):
                        return msgspec.msgpack.decode(value, type=kind)
        return None

    def put(self, key: str, value: object) -> None:
        """Takes bytes, or dataclasses of plain values."""
        if self._store is not None:
            with self._noting_trouble():
                data = msgspec.msgpack.encode(value)
                self._store.set(key, bytes.fromhex(key_of(key, data)) + data)

    @contextmanager
    def _noting_trouble(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, sqlite3.Error, diskcache.Timeout) as error:
            self.trouble = (
                f"the cache in {self._folder} cannot be used ({error}); "
                f"delete it, or set {FOLDER_VARIABLE}"
            )
        finally:
            if self._store is not None:
                self._store.close()  # Each thread has a connection, which reopens on demand.

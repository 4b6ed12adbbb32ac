"""One dispatch of a bundle on the device: its buffers, and its candidates' numbers and times."""

import io
import json
import time
import zipfile
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kconfig.standalone.device import Bytes, Contents, Device
from kconfig.standalone.errors import CannotRunError

MANIFEST = "manifest.json"
LAUNCH = "launch"
"""The function that takes each binding's buffer, their sizes, the workload and the constants."""
REPEATED = "repeated"
"""The function that takes the buffers alone, and launches many times."""


def ordered(data: Bytes, word: int, is_float: bool) -> NDArray[np.int64]:
    """Whole numbers in the order of the words' values. numpy need not know the type for that."""
    words = data.view(f"i{word}").astype(np.int64)
    return np.where(words < 0, -(words & (2 ** (8 * word - 1) - 1)), words) if is_float else words


def check(bundle: str, device: int, dispatch: int, candidate: int) -> None:
    """Raises `CannotRunError` unless its results are right."""
    _prepared(bundle, device, dispatch).check(candidate)


def seconds(bundle: str, device: int, dispatch: int, candidate: int) -> float:
    """Of one launch."""
    return _prepared(bundle, device, dispatch).seconds(candidate)


class _Prepared:
    def __init__(self, bundle: str, device: int, dispatch: int) -> None:
        self._archive = archive = zipfile.ZipFile(bundle)
        manifest = json.loads(archive.read(MANIFEST))
        self._entry = entry = manifest["dispatches"][dispatch]
        self._device = _opened(manifest["driver"], device)
        self._arrays = np.load(io.BytesIO(archive.read(f"{entry['folder']}/data.npz")))
        sizes = (size + (copies - 1) * stride for size, copies, stride in entry["bindings"])
        self._buffers = [self._device.upload(Contents(size, ())) for size in sizes]
        self._calls: dict[int, Callable[..., Any]] = {}
        self._warm: set[int] = set()
        self._fill(only_results=False)

    def check(self, candidate: int) -> None:
        entry = self._entry
        self._fill(only_results=True)
        sizes = [size for size, _, _ in entry["bindings"]]
        self._call(candidate)(LAUNCH, *self._buffers, *sizes, *entry["numbers"])
        for number, tensor in enumerate(entry["tensors"]):
            if "word" in tensor:
                self._compare(number, tensor)

    def seconds(self, candidate: int) -> float:
        call = self._call(candidate)
        if candidate not in self._warm:  # The first call records its commands, and may compile.
            call(REPEATED, *self._buffers)
            self._warm.add(candidate)
        start = time.perf_counter()
        call(REPEATED, *self._buffers)
        return float((time.perf_counter() - start) / self._entry["repeats"])

    def _call(self, candidate: int) -> Callable[..., Any]:
        if candidate not in self._calls:
            module = self._archive.read(f"{self._entry['folder']}/{candidate}.vmfb")
            self._calls[candidate] = self._device.load(module)
        return self._calls[candidate]

    def _fill(self, *, only_results: bool) -> None:
        """A result starts as NaNs, or as what it accumulates onto."""
        for number, tensor in enumerate(self._entry["tensors"]):
            if "word" in tensor or not only_results:
                _, copies, stride = self._entry["bindings"][tensor["binding"]]
                data = np.resize(self._arrays[f"input{number}"], tensor["size"])
                for copy in range(copies):
                    self._device.write(
                        self._buffers[tensor["binding"]], tensor["offset"] + copy * stride, data
                    )

    def _compare(self, number: int, tensor: dict[str, Any]) -> None:
        data = self._device.read(self._buffers[tensor["binding"]], tensor["offset"], tensor["size"])
        at, least, most, finite = (
            self._arrays[f"{name}{number}"] for name in ("at", "least", "most", "finite")
        )
        words = data.reshape(-1, tensor["word"])
        values = ordered(words[at].ravel(), tensor["word"], tensor["is_float"])
        if wrong := int(np.count_nonzero((values < least) | (values > most))):
            raise CannotRunError(f"{wrong} of {len(at)} sampled results are wrong")
        poison = self._arrays[f"input{number}"][: tensor["word"]]
        if finite and (left := int(np.count_nonzero((words == poison).all(axis=1)))):
            raise CannotRunError(f"{left} results are never written")


_opened = cache(Device)
_prepared = lru_cache(maxsize=1)(_Prepared)

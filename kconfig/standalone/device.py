"""Buffers and calls on a device, through IREE's runtime."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kconfig.standalone.errors import CannotRunError

Bytes = NDArray[np.uint8]
_LEAST_BUFFER_BYTES = 16
"""Drivers refuse an empty one."""


@dataclass(frozen=True)
class Contents:
    """What a buffer starts with. The rest of it is never touched, and so costs nothing."""

    size: int
    parts: Sequence[tuple[int, Bytes]]
    """Each with its offset."""


def runtime() -> Any:
    try:
        return import_module("iree.runtime")
    except ImportError:
        raise CannotRunError(
            "IREE's runtime is not installed: pip install iree-base-runtime"
        ) from None


def runtime_release() -> str | None:
    """Such as "3.14". None where it was not installed as a package."""
    try:
        return ".".join(metadata.version("iree-base-runtime").split(".")[:2])
    except metadata.PackageNotFoundError:
        return None


def device_names(driver: str) -> list[str]:
    """Raises `CannotRunError` where there are none."""
    try:
        found = runtime().get_driver(driver).query_available_devices()
    except (RuntimeError, ValueError):
        found = []
    if not found:
        raise CannotRunError(f"IREE's runtime finds no {driver} device")
    return [each["name"] for each in found]


def parameter_indices(files: Sequence[str]) -> dict[str, Any]:
    """By scope. Each file is `FILE` or `SCOPE=FILE`. Raises `CannotRunError`."""
    indices: dict[str, Any] = {}
    for each in files:
        scope, _, path = (
            ("", "", each) if "=" not in each or os.path.exists(each) else each.partition("=")
        )
        try:
            with _failures():
                indices.setdefault(scope, runtime().ParameterIndex()).load(path)
        except CannotRunError as error:
            raise CannotRunError(f"cannot read the parameters in {path}: {error}") from None
    return indices


class Device:
    def __init__(self, driver: str, number: int = 0) -> None:
        self._runtime = rt = runtime()
        with _failures():
            opened = rt.get_driver(driver)
            self._device = opened.create_device(opened.query_available_devices()[number])
        self._instance = rt.VmInstance()

    def load(self, module: bytes, parameter_files: Sequence[str] = ()) -> Callable[..., list[Any]]:
        """The result takes a function's name, and then its buffers and numbers."""
        rt, instance = self._runtime, self._instance
        indices = parameter_indices(parameter_files).items()
        parameters = [index.create_provider(scope) for scope, index in indices]
        with _failures():
            own = rt.VmModule.copy_buffer(instance, module)
            needed = [rt.create_io_parameters_module(instance, *parameters)] if parameters else []
            context = rt.VmContext(
                instance, [*needed, rt.create_hal_module(instance, self._device), own]
            )

        def call(name: str, *arguments: Any) -> list[Any]:
            given, results = rt.VmVariantList(len(arguments)), rt.VmVariantList(1)
            for each in arguments:
                pushes = {int: given.push_int, float: given.push_float}
                pushes.get(type(each), given.push_ref)(each)
            with _failures():
                context.invoke(own.lookup_function(name), given, results)
            return [results.get_variant(place) for place in range(len(results))]

        return call

    def upload(self, contents: Contents) -> Any:
        memory, usage = self._runtime.MemoryType, self._runtime.BufferUsage
        with _failures():
            size = max(contents.size, _LEAST_BUFFER_BYTES)
            buffer = self._device.allocator.allocate_buffer(
                int(memory.DEVICE_LOCAL), int(usage.DEFAULT), size
            )
        for offset, data in contents.parts:
            self.write(buffer, offset, data)
        return buffer

    def tensor(self, data: Bytes, shape: Sequence[int], element_code: int) -> Any:
        """As a model's function takes it."""
        buffer = self.upload(Contents(-(-data.size // 4) * 4, [(0, data)]))
        return self._runtime.HalBufferView(buffer, shape, element_code)

    def contents(self, result: Any) -> tuple[Bytes, tuple[int, ...]]:
        """The bytes and the shape of a tensor that a function has returned."""
        view = result.deref(self._runtime.HalBufferView)
        return self.read(view.get_buffer(), 0, view.byte_length), tuple(view.shape)

    def write(self, buffer: Any, offset: int, data: Bytes) -> None:
        if data.size:
            with _failures():
                staging = self._staging(data.size)
                staging.map().asarray([data.size], np.dtype(np.uint8))[:] = data
                self._copy(staging, 0, buffer, offset, data.size)

    def read(self, buffer: Any, offset: int, size: int) -> Bytes:
        if not size:
            return np.zeros(0, np.uint8)
        with _failures():
            staging = self._staging(size)
            self._copy(buffer, offset, staging, 0, size)
            return np.array(staging.map().asarray([size], np.dtype(np.uint8)))

    def _staging(self, size: int) -> Any:
        """The runtime's own way hands Vulkan memory that is not aligned as the driver asks."""
        memory, usage = self._runtime.MemoryType, self._runtime.BufferUsage
        kind = int(memory.HOST_LOCAL | memory.DEVICE_VISIBLE)
        allowed = int(usage.TRANSFER | usage.MAPPING_SCOPED)
        return self._device.allocator.allocate_buffer(kind, allowed, size)

    def _copy(self, source: Any, start: int, target: Any, offset: int, size: int) -> None:
        commands = self._runtime.HalCommandBuffer(self._device)
        commands.copy(
            source, target, source_offset=start, target_offset=offset, length=size, end=True
        )
        semaphore = self._device.create_semaphore(0)
        self._device.queue_execute(commands, [(semaphore, 0)], [(semaphore, 1)])
        semaphore.wait(1)


@contextmanager
def _failures() -> Iterator[None]:
    """The runtime's messages start with a place in its source, and go on for many lines."""
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        first = re.sub(r"\S+\.(?:c|cc|h):[0-9]+: ", "", str(error).partition("\n")[0])
        raise CannotRunError(first) from None

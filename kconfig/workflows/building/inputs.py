"""What every command that builds takes: a model, a target and the sizes that it will serve."""

import codecs
import re
import sys
from dataclasses import dataclass
from importlib import import_module
from mmap import mmap
from pathlib import Path

from kconfig.backends.iree.toolchain import Input, RefusedError, import_onnx
from kconfig.ir import weights
from kconfig.ir.diagnostics import InputError
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.targets.table import built_through_spirv, for_iree, on_older_architecture
from kconfig.targets.target import Target, TargetError
from kconfig.workflows.errors import UnreadableError

_LEAST_ONNX_OPSET = 17
"""IREE's importer lacks the older forms of common ops."""
_MODULE = re.compile(rb"PK\x03\x04|.{4,8}IREE", re.S)
"""A .vmfb is a zip file, or a bare flatbuffer."""
_FRONT_END = re.compile(r"\b(?:torch|onnx|stablehlo|vhlo|mhlo|tosa)\.[a-z]\w*[ .\"]")


@dataclass(frozen=True)
class Model:
    data: bytes | mmap
    source: Source
    """For positions. Its text is empty where the model is no text that the user has."""
    path: Path | None = None
    """A file that holds just `data`."""

    @staticmethod
    def of(name: str, data: bytes | mmap, path: Path | None = None) -> "Model":
        """Raises `UnreadableError`."""
        if _MODULE.match(data):
            advice = "give the model that it was built from, or the output of build --save-mlir"
            raise UnreadableError(f"{name}: error: this is a compiled module; {advice}")
        if data[: len(codecs.BOM_UTF8)] == codecs.BOM_UTF8:  # IREE refuses it.
            data, path = data[len(codecs.BOM_UTF8) :], None
        try:
            return Model(data, Source.decode(name, data, weights_aside=True), path)
        except InputError:
            return Model(data, Source(name, ""), path)

    @staticmethod
    def load(path: str) -> "Model":
        """Raises `UnreadableError`."""
        try:
            if path == "-" and sys.stdin:
                return Model.of("<stdin>", sys.stdin.buffer.read())
            data = weights.mapped(path)
        except OSError as error:
            raise UnreadableError(f"{path}: error: cannot read the file: {error.strerror}") from None
        if path.lower().endswith(".onnx"):
            return Model(_imported(path), Source(path, ""))
        return Model.of(path, data, Path(path) if isinstance(data, mmap) else None)

    @property
    def input(self) -> Input:
        return self.path or [memoryview(self.data)]

    @property
    def is_linalg(self) -> bool:
        """Whether kconfig can read it without IREE."""
        return bool(self.source.text) and not _FRONT_END.search(self.source.text)

    def mentions(self, word: bytes) -> bool:
        if self.source.text:
            return word.decode() in self.source.text
        found = self.data.find(word) >= 0
        weights.release([memoryview(self.data)])
        return found


def as_built(target: Target, vulkan: bool = False) -> Target:
    """The device as IREE builds for it. Raises `TargetError`."""
    built = built_through_spirv(target) if vulkan else for_iree(on_older_architecture(target))
    if vulkan and built.family.device != "vulkan":
        raise TargetError(f"IREE drives {target.name} only through Metal: leave out --vulkan")
    if not (built.is_for_iree or built.iree_target):
        advice = "`kconfig emit --format wgsl` writes shaders for it"
        raise TargetError(f"IREE has no target for {target.name}; {advice}")
    return built


def _imported(path: str) -> bytes | mmap:
    try:
        onnx = import_module("onnx")
    except ImportError:
        raise UnreadableError(f"{path}: error: reading ONNX needs the package onnx") from None
    try:
        opsets = onnx.load(path, load_external_data=False).opset_import
    except import_module("google.protobuf.message").DecodeError:
        raise UnreadableError(f"{path}: error: this is no ONNX model") from None
    is_old = any(not each.domain and each.version < _LEAST_ONNX_OPSET for each in opsets)
    try:
        return import_onnx(Path(path).absolute(), _LEAST_ONNX_OPSET if is_old else None)
    except (RefusedError, CannotRunError) as error:
        raise UnreadableError(f"{path}: error: IREE cannot import it: {error}") from None

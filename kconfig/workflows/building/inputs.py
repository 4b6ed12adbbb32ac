"""What every command that builds takes: a model, a target and the sizes that it will serve."""

import codecs
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from mmap import mmap
from pathlib import Path

from xdsl.ir import Operation

from kconfig.backends.iree.toolchain import Input, has_iree, import_onnx
from kconfig.decide.target_choice import DEFAULT_TARGET
from kconfig.ir import weights
from kconfig.ir.diagnostics import Diagnostic, InputError
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.ops import op_name
from kconfig.ir.running.excerpt import excerpt
from kconfig.ir.source import Source, encode
from kconfig.ir.stated import has_schedule, has_spirv_config
from kconfig.kernel.computation import CannotRunError
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import UNSAFE_DEFAULT
from kconfig.targets.table import built_through_spirv, for_iree, named_target, on_older_architecture
from kconfig.targets.target import Target, TargetError
from kconfig.workflows.configure import Processed, process
from kconfig.workflows.errors import UnreadableError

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
            raise UnreadableError(
                f"{path}: error: cannot read the file: {error.strerror}"
            ) from None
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

    def with_weights(self) -> Source:
        """For what reads the whole text. Raises `UnreadableError`."""
        try:
            return Source.decode(self.source.name, self.data)
        except InputError as error:
            raise UnreadableError(self.source.render(error.diagnostic)) from None

    def mentions(self, word: bytes) -> bool:
        if self.source.text:
            return word.decode() in self.source.text
        found = self.data.find(word) >= 0
        weights.release([memoryview(self.data)])
        return found


@dataclass(frozen=True)
class Route:
    """Which code a command speaks of: what IREE builds, or a portable schedule."""

    target: Target
    """As IREE builds for it, where it does."""
    is_built: bool
    verified: Processed | None = None
    """The user's text, where kconfig can read it."""

    @property
    def _kernels(self) -> list[LiftedKernel]:
        return (
            [each.lifted for each in self.verified.outcomes if each.lifted] if self.verified else []
        )

    @property
    def has_kernels(self) -> bool:
        return self.verified is None or bool(self._kernels)

    @property
    def has_configs(self) -> bool:
        """A pin counts, which IREE would drop."""
        return any(
            k.group.is_configured or "kconfig.pin" in k.root.attributes for k in self._kernels
        )

    @property
    def has_schedules(self) -> bool:
        return any(map(has_schedule, self._kernels))

    @property
    def has_splits(self) -> bool:
        return any("kconfig.chunks" in each.root.attributes for each in self._kernels)

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """A build mends a wrong default, so that is none of the file's faults."""
        said = self.verified.diagnostics if self.verified else ()
        return [each for each in said if each.rule is not UNSAFE_DEFAULT]

    def excerpts(self) -> list[tuple[Model, int | None]]:
        """A function in a dispatch's form is no model. Each kernel makes one, with its line."""
        outcomes = self.verified.outcomes if self.verified else ()
        bare = (
            o
            for o in outcomes
            if o.lifted and o.lifted.group.is_dispatch and not _is_formed(o.lifted)
        )
        return [(Model.of("excerpt", encode(excerpt(o.lifted))), o.line) for o in bare if o.lifted]


def route_of(model: Model, target: Target | None) -> Route:
    """Without a target, the file's own counts."""
    verified = None
    if model.is_linalg:
        asked = target and on_older_architecture(target)
        verified = process(model.source, [VerifyKernelConfig()], asked)
    target = target or (verified.target if verified else named_target(DEFAULT_TARGET))
    route = Route(target, False, verified)
    if route.has_schedules or not (target.iree_codegen or target.iree_target):
        return route
    is_for_vulkan = any(k.target.is_spirv or has_spirv_config(k) for k in route._kernels)
    is_for_vulkan &= target.through_spirv().family.device == "vulkan"
    return Route(as_built(target, is_for_vulkan), True, verified)


def _is_formed(lifted: LiftedKernel) -> bool:
    op: Operation | None = lifted.root
    while op and not op_name(op).startswith(("hal.executable", "flow.", "stream.executable")):
        op = op.parent_op()
    return op is not None


def require_iree() -> None:
    """Before the modules that need it are loaded. Raises `CannotRunError`."""
    if not has_iree():
        raise CannotRunError("IREE is not installed; install kconfig's `iree` extra")


def as_built(target: Target, vulkan: bool = False) -> Target:
    """The device as IREE builds for it. Raises `TargetError`."""
    if target.is_spirv and not vulkan:
        return target
    built = built_through_spirv(target) if vulkan else for_iree(on_older_architecture(target))
    if vulkan and built.family.device != "vulkan":
        raise TargetError(f"IREE drives {target.name} only through Metal: leave out --vulkan")
    if not (built.is_for_iree or built.iree_target):
        advice = "`kconfig emit --format wgsl` writes shaders for it"
        raise TargetError(f"IREE has no target for {target.name}; {advice}")
    return built


def _imported(path: str) -> bytes | mmap:
    if not find_spec("onnx"):
        raise UnreadableError(f"{path}: error: reading ONNX needs kconfig's `onnx` extra")
    try:
        require_iree()
        return import_onnx(Path(path).absolute())
    except CannotRunError as error:
        raise UnreadableError(f"{path}: error: IREE cannot import it: {error}") from None

"""The one way to IREE's tools and `ptxas`, with the user's flags, the cache and time limits.

An executable is translated once. The module is then linked from the translations that were chosen.
Only what has succeeded is cached: a failure may be the machine's.
"""

import re
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from mmap import mmap
from pathlib import Path

from kconfig import __version__
from kconfig.backends.iree import machine_code
from kconfig.backends.iree.cache import BuildCache, key_of
from kconfig.backends.iree.executables import MODEL_FILE, Executable, executables_in
from kconfig.backends.iree.flags import Flags, file_digests
from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.backends.iree.processes import Ended, Processes
from kconfig.ir import weights
from kconfig.ir.diagnostics import IreeStage
from kconfig.ir.source import Source, encode
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.releases import NEWEST, RELEASES, is_too_old
from kconfig.targets.target import Target

Input = Path | Iterable[bytes | memoryview]
"""A file, or its pieces."""
TRANSLATED = "executable-targets"
_INPUT = "/dev/stdin"
"""A module holds its input's name, which must not change from build to build."""
_LOCATIONS = "--mlir-print-debuginfo"
_FORMING_PASS = "iree-hal-prune-executables"
"""The last before the stage `executable-sources`."""
_TRANSLATION_PASS = "iree-hal-translate-all-executables"
_CPU_FLAGS = (
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=generic",
    "--iree-llvmcpu-fail-on-large-vector=false",
    "--iree-llvmcpu-fail-on-out-of-bounds-stack-allocation=false",
    "--compile-from=stream",
)
_HARNESS_SECONDS = 120
"""One kernel takes the CPU back end a second or two, and it has no alternative."""
_MOST_MESSAGE_CHARACTERS = 300
"""IREE quotes whole ops in its errors."""
_CRASHES = signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, signal.SIGTRAP, signal.SIGFPE
_ERROR = re.compile(r"^(?:(.*?):(\d+):(\d+): )?.*?\berror: (.*)", re.M)
_PASS = re.compile(r"^// -----// IR Dump Before \S+: (.*) //----- //$", re.M)
_LOCAL_MEMORY = re.compile(r"workgroup_local_memory = (\d+)")


class RefusedError(CannotRunError):
    """A tool has failed. `place` is a file, line and column, where it names one."""

    def __init__(self, ended: Ended) -> None:
        said, status = ended.errors.strip(), ended.status
        found = _ERROR.search(said)
        self.place = (found[1], int(found[2]), int(found[3])) if found and found[1] else None
        self.was_killed = status < 0 and -status not in _CRASHES
        message = found[4] if found else said.partition("\n")[0].rpartition("iree-compile: ")[2]
        if self.was_killed:
            message = f"the compiler was ended from outside ({signal.strsignal(-status)})"
        elif not found and (status < 0 or not message):
            message = (
                f"the compiler crashed ({signal.strsignal(-status) if status < 0 else status})"
            )
        if len(message) > _MOST_MESSAGE_CHARACTERS:
            message = f"{message[:_MOST_MESSAGE_CHARACTERS]}..."
        super().__init__(message)


@dataclass(frozen=True)
class Compiled:
    """One executable with one config."""

    configured: str = ""
    """At `executable-configurations`. It may be known even after a failure."""
    translated: str = ""
    kernels: tuple[BuiltKernel, ...] = ()
    """Empty for SPIR-V and Metal, where the driver makes the machine code."""
    error: str = ""
    """The compiler's."""
    has_timed_out: bool = False
    is_settled: bool = False
    """Whether any machine would give the same, so that it may be cached."""


def has_iree() -> bool:
    return bool(find_spec("iree") and find_spec("iree.compiler") and find_spec("ml_dtypes"))


def find_tool(name: str = "iree-compile") -> str:
    """The package's own program: a time-out would end its Python wrapper and leave it running."""
    try:
        from iree.compiler.tools import binaries

        return str(binaries.find_tool(name))
    except (ImportError, ValueError):
        raise CannotRunError(f"{name} is not installed; install kconfig's `iree` extra") from None


def find_ptxas() -> str | None:
    wheel = find_spec("nvidia")
    roots = (wheel.submodule_search_locations or ()) if wheel else ()
    bundled = (str(found) for root in roots for found in Path(root).glob("*/bin/ptxas"))
    return shutil.which("ptxas") or next(bundled, None)


def import_onnx(path: Path) -> bytes | mmap:
    """Raises `RefusedError`."""
    importer = sys.executable, "-P", str(Path(__file__).with_name("onnx_import.py"))
    with _folder() as folder:
        ended = Processes().run([*importer, str(path), str(folder / "output")])
        if ended.status:  # A traceback ends with its cause.
            raise RefusedError(ended._replace(errors=ended.errors.strip().rpartition("\n")[2]))
        return weights.mapped(folder / "output")


class Toolchain:
    def __init__(
        self, target: Target, flags: Flags | None = None, cache_folder: str | None = None
    ) -> None:
        """Raises `CannotRunError` without a compiler."""
        self.target, self.flags = target, flags or Flags.of(target)
        self.cache, self._cache_folder = BuildCache(cache_folder), cache_folder
        self.processes, self._compiler = Processes(), find_tool()
        self._ptxas = find_ptxas() if target.family.device == "cuda" else None
        self._recent: dict[str, Compiled] = {}

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process gets a toolchain of its own."""
        return _remade, (self.target, self.flags, self._cache_folder, self.version)

    @cached_property
    def version(self) -> str:
        """Names the compiler's build, wherever it is installed. Refuses one that is too old."""
        version = self._run([self._compiler, "--version"]).output
        if is_too_old(release := _release_in(version)):
            raise CannotRunError(
                f"IREE {release} is installed, but kconfig needs {RELEASES[0]} to {NEWEST}; "
                "install kconfig's `iree` extra"
            )
        return version

    @property
    def release(self) -> str:
        """Major and minor number. Empty for a compiler that was built without a version."""
        return _release_in(self.version)

    def key(self, *parts: str) -> str:
        """For the cache, with all that any result depends on."""
        return key_of(self._identity, *parts)

    @cached_property
    def _identity(self) -> str:
        ptxas = self.processes.run([self._ptxas, "--version"]).output if self._ptxas else ""
        flags = self.flags.for_kernels
        return key_of(__version__, self.version, ptxas, *flags, *file_digests(flags))

    def lower(self, model: Input, stage: str, start: str | None = None) -> Source:
        """The model's text at `stage`, with locations. Raises `RefusedError`."""
        flags = [*self.flags.for_module, f"--compile-from={start}"] if start else self.flags.given
        command = [self._compiler, *flags, f"--compile-to={stage}", _LOCATIONS]
        if stage != IreeStage.SOURCES or self.flags.watches_passes:
            return _source_of(self._output(command, model, name=MODEL_FILE))
        # The compiler holds its text twice over in memory, but streams what it prints after a pass.
        with _folder() as folder:
            command += [f"--mlir-print-ir-after={_FORMING_PASS}", "--emit-mlir-bytecode"]
            self._output([*command, f"--mlir-print-ir-tree-dir={folder}"], model, name=MODEL_FILE)
            texts = [weights.mapped(path) for path in folder.glob("*/*.mlir")]
        if len(texts) != 1 or not texts[0][-1:].isspace():
            raise CannotRunError("IREE has not printed the model; is the disk full?")
        return _without_aliases(_source_of(texts[0]))

    def reprint(self, model: Input) -> Source:
        """A model as IREE prints it, with locations. Raises `RefusedError`."""
        printed = self._output([find_tool("iree-opt"), _LOCATIONS], model, name=MODEL_FILE)
        return _without_aliases(_source_of(printed))

    def link(self, translated: Input) -> bytes | mmap:
        """The module, of a model whose executables are translated. Raises `RefusedError`."""
        flags = *self.flags.for_module, f"--compile-from={TRANSLATED}"
        return self._output([self._compiler, *flags], translated)

    def harness(self, text: str, *, for_cpu: bool = False) -> bytes:
        """A small module round one executable: translated, or for the CPU. May be refused."""
        flags = _CPU_FLAGS if for_cpu else (*self.flags.for_kernels, f"--compile-from={TRANSLATED}")

        def make() -> bytes:
            command = [self._compiler, *flags, "--mlir-disable-threading"]
            try:
                return self._output(command, [encode(text)], _HARNESS_SECONDS)[:]
            except TimeoutError:
                raise CannotRunError(
                    f"IREE was still compiling after {_HARNESS_SECONDS} s"
                ) from None

        return self._cached(self.key("harness", text), make)

    def translate(
        self, executable: Executable, text: str, stage: IreeStage, seconds: float
    ) -> Compiled:
        """`text` is the executable at `stage`, with or without a config."""
        text = executable.anonymous(text) + executable.resources
        key = self.key("kernel", stage, text)
        if not (compiled := self._recent.get(key) or self.cache.get(key, Compiled)):
            with _folder() as folder:
                compiled = self._translate(text, stage, seconds, folder)
            lacks_report = self._ptxas and any(k.registers is None for k in compiled.kernels)
            # The key does not cover a linked file.
            if compiled.translated and not lacks_report and "executable.object" not in text:
                self.cache.put(key, compiled := replace(compiled, is_settled=True))
        if not compiled.has_timed_out:
            self._recent[key] = compiled
        return replace(
            compiled,
            configured=executable.named(compiled.configured),
            translated=executable.named(compiled.translated),
            error=executable.named(compiled.error),
        )

    def passes_on(self, configured: str, kind: str) -> list[str]:
        """Those that translate it, with their options. Executables of one `kind` have the same."""

        def make() -> bytes:
            steps = f"--compile-from={IreeStage.CONFIGURATIONS}", f"--compile-to={TRANSLATED}"
            dump = "--mlir-disable-threading", "--mlir-print-ir-before-all"
            with _folder() as folder:
                (path := folder / "input").write_bytes(encode(configured))
                command = [self._compiler, *self.flags.for_kernels, *steps, *dump, str(path)]
                return "\n".join(_PASS.findall(self._run(command).errors)).encode()

        return self._cached(self.key("all passes", kind), make).decode().splitlines()

    def with_flags(self, flags: Flags) -> "Toolchain":
        other = _remade(self.target, flags, self._cache_folder, self.version)
        other.processes, other.cache = self.processes, self.cache
        return other

    def _translate(self, text: str, stage: IreeStage, seconds: float, folder: Path) -> Compiled:
        kind = "intermediates" if self.target.family.has_assembly else "binaries"
        # Starting the compiler costs as much as a small kernel, so one run gives all three forms.
        steps = (
            f"--compile-from={stage}",
            "--compile-to=hal",
            "--mlir-disable-threading",
            f"--mlir-print-ir-after={_TRANSLATION_PASS}",
            f"--mlir-print-ir-tree-dir={folder / 'translated'}",
            f"--iree-hal-dump-executable-configurations-to={folder}",
            f"--iree-hal-dump-executable-{kind}-to={folder}",
        )
        try:
            command = [self._compiler, *self.flags.for_kernels, *steps]
            self._output(command, [encode(text)], seconds)
            code = _only_executable((folder / "translated").rglob("*.mlir"))
            if not code:
                raise CannotRunError("IREE has not printed its translation; is the disk full?")
            compiled = Compiled("", code, tuple(self._kernels(folder, code, seconds)))
        except RefusedError as error:
            if error.was_killed:  # Another config would make the module depend on that.
                raise
            compiled = Compiled(error=str(error))
        except TimeoutError:
            compiled = Compiled(has_timed_out=True)
        if stage is IreeStage.CONFIGURATIONS:
            return replace(compiled, configured=executables_in(text)[0].text)
        return replace(compiled, configured=_only_executable(folder.glob("configured_*.mlir")))

    def _kernels(self, folder: Path, code: str, seconds: float) -> Iterator[BuiltKernel]:
        for path in sorted(folder.glob("*.rocmasm")):
            yield from machine_code.amd_kernels(path.read_text())
        for path in sorted(folder.glob("*.ptx")):
            ptx, report = path.read_text().rstrip("\0"), ""
            if self._ptxas:
                path.write_text(ptx)
                arch, output = machine_code.ptx_architecture(ptx), str(folder / "kernel.cubin")
                command = [self._ptxas, "-v", f"-arch={arch}", str(path), "-o", output]
                ended = self.processes.run(command, seconds)
                report = "" if ended.status else ended.errors
            shared_bytes = max(map(int, _LOCAL_MEMORY.findall(code)), default=0)
            yield from machine_code.ptx_kernels(ptx, report, shared_bytes)

    def _cached(self, key: str, make: Callable[[], bytes]) -> bytes:
        if (value := self.cache.get(key, bytes)) is None:
            self.cache.put(key, value := make())
        return value

    def _output(
        self,
        command: Sequence[str],
        model: Input,
        seconds: float | None = None,
        name: str = "IREE's intermediate text",
    ) -> bytes | mmap:
        """Weights go through files, and so never fill the memory. Errors call the input `name`."""
        _ = self.version  # Raises for a release that is too old.
        with _folder() as folder:
            path = model if isinstance(model, Path) else _written(folder / "input", model)
            with path.open("rb") as file:
                command = [*command, _INPUT, "-o", str(folder / "output")]
                ended = self.processes.run(command, seconds, file, folder)
            if ended.status:
                raise RefusedError(ended._replace(errors=ended.errors.replace(_INPUT, name)))
            return weights.mapped(folder / "output")

    def _run(self, command: Sequence[str]) -> Ended:
        if (ended := self.processes.run(command)).status:
            raise RefusedError(ended)
        return ended


@contextmanager
def _folder() -> Iterator[Path]:
    try:
        with tempfile.TemporaryDirectory(prefix="kconfig-") as folder:
            yield Path(folder)
    except TimeoutError:
        raise
    except OSError as error:
        raise CannotRunError(f"cannot work in {tempfile.gettempdir()}: {error}") from None


def _source_of(printed: bytes | mmap) -> Source:
    data, blobs = weights.set_aside(printed)
    text = data.decode(errors="surrogateescape").replace(f'"{_INPUT}"', f'"{MODEL_FILE}"')
    return Source(MODEL_FILE, text, blobs)


def _without_aliases(source: Source) -> Source:
    """As `iree-compile` prints its output. The flag for that would drop the weights."""
    from kconfig.backends.iree.mlir import Parsed  # It needs IREE.

    return Parsed(source).printed()


def _written(path: Path, pieces: Iterable[bytes | memoryview]) -> Path:
    with path.open("wb") as file:
        for piece in pieces:
            file.write(piece)
            weights.release([piece])
    return path


def _release_in(version: str) -> str:
    found = re.search(r"compiler version (\d+\.\d+)", version)
    return found[1] if found else ""


def _remade(target: Target, flags: Flags, cache_folder: str | None, version: str) -> Toolchain:
    toolchain = Toolchain(target, flags, cache_folder)
    toolchain.version = version
    return toolchain


def _only_executable(paths: Iterable[Path]) -> str:
    return next((each.text for path in paths for each in executables_in(path.read_text())), "")

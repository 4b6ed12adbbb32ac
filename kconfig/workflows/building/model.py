"""The steps of a build: form dispatches, decide each of them, and link the module."""

import codecs
import os
import re
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kconfig.backends.iree.cache import BuildCache, default_folder
from kconfig.backends.iree.compiler import IreeError
from kconfig.backends.iree.executables import (
    launch_counts,
    whole_executables,
    with_executables,
)
from kconfig.backends.iree.flags import FlagError, Flags
from kconfig.backends.iree.machine_code import find_ptxas
from kconfig.backends.iree.stages import Compiled, RefusedError, Stages
from kconfig.decide.state import ModuleState
from kconfig.decide.winners import RecordedWinners, Winners
from kconfig.ir import weights
from kconfig.ir.diagnostics import Diagnostic, InputError, IreeStage, Level
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import UNSAFE_DEFAULT
from kconfig.targets.table import built_through_spirv, for_iree, on_older_architecture
from kconfig.targets.target import ConfigFormat, Target, TargetError
from kconfig.workflows.building.choice import DispatchChoice, Setting
from kconfig.workflows.building.results import BuildError, BuiltModel, Dispatch, UnsoundFusionError
from kconfig.workflows.building.rewrites import Rewrites
from kconfig.workflows.configure import Answer, process
from kconfig.workflows.errors import UnreadableError, UsageError

Progress = Callable[[str, int, int | None], None]
"""Takes the present step, how many of its parts are done, and how many it has if that is known."""
_CONFIG_WORDS = re.compile(r"compilation_info|lowering_config|translation_info|kconfig\.")
_PIN = "kconfig.pin"
_SCHEDULED_LAUNCH = re.compile(r'^[ \t]*"?stream\.cmd\.dispatch\b', re.M)
"""Taken from the start again, a model with such launches loses them all without a word."""
_LAUNCH_IN_BYTECODE = b"cmd.dispatch\0"
_SCHEDULED = "stream"


@dataclass(frozen=True)
class BuildRequest:
    seconds: float
    """The time limit of one compile of one dispatch."""
    flags: Sequence[str] = ()
    record: str | None = None
    execute: bool = False
    vulkan: bool = False
    jobs: int | None = None
    """None takes one for each processor."""
    cache: bool = True


@dataclass(frozen=True)
class Model:
    data: bytes
    source: Source
    """For positions. Its text is empty where the model is bytecode."""

    @staticmethod
    def of(name: str, data: bytes) -> "Model":
        data = data.removeprefix(codecs.BOM_UTF8)  # IREE refuses it.
        try:
            return Model(data, Source.decode(name, data, weights_aside=True))
        except InputError:
            return Model(data, Source(name, ""))

    @staticmethod
    def load(path: str) -> "Model":
        """Raises `UnreadableError`."""
        if path.lower().endswith(".onnx"):
            raise UnreadableError(f"{path}: error: convert it to MLIR with iree-import-onnx first")
        try:
            data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        except OSError as error:
            problem = f"cannot read the file: {error.strerror}"
            raise UnreadableError(f"{path}: error: {problem}") from None
        return Model.of("<stdin>" if path == "-" else path, data)


def build(
    model: Model, target: Target, request: BuildRequest, progress: Progress = lambda *_: None
) -> Answer[BuiltModel | None]:
    """None after an error. Raises `UsageError`, or `CannotRunError` without IREE."""
    cache = BuildCache(default_folder() if request.cache else None)
    try:
        built_for = _as_built(target, request.vulkan)
        stages = Stages(built_for, Flags.of(built_for, request.flags), cache)
    except (FlagError, TargetError) as error:
        raise UsageError(str(error)) from None
    except IreeError as error:
        raise CannotRunError(str(error)) from None
    work, built = _Build(model, built_for, request, stages, progress), None
    if built_for.arch != target.arch and built_for.is_spirv:
        work.note(f"{target.name} is built as IREE's target {built_for.arch}")
    elif built_for.arch != target.arch:
        work.note(
            f"IREE has no {target.arch}, so the code is for {built_for.arch}, which {target.name} "
            "also runs; the configs are planned with the card's own figures"
        )
    if built_for.family.device == "cuda" and not find_ptxas():
        work.note("without ptxas, registers and spills are not seen; install the `ptxas` extra")
    try:
        built = work.run()
    except BuildError as error:
        work.said += error.diagnostics
    except InputError as error:
        work.said.append(replace(error.diagnostic, offset=None))
    except RefusedError as error:
        work.said.append(Diagnostic(Level.ERROR, f"IREE cannot link the module: {error}"))
    if cache.trouble:
        work.note(cache.trouble)
    return Answer(built, work.said)


def _as_built(target: Target, vulkan: bool) -> Target:
    built = built_through_spirv(target) if vulkan else for_iree(on_older_architecture(target))
    if vulkan and built.family.device != "vulkan":
        raise TargetError(f"IREE drives {target.name} only through Metal: leave out --vulkan")
    if not (built.is_for_iree or built.iree_target):
        advice = "`kconfig emit --format wgsl` writes shaders for it"
        raise TargetError(f"IREE has no target for {target.name}; {advice}")
    return built


class _Build:
    def __init__(
        self, model: Model, target: Target, request: BuildRequest, stages: Stages, tell: Progress
    ) -> None:
        self._model, self._target, self._request = model, target, request
        self._stages, self._tell = stages, tell
        self._is_llvmgpu = target.config_format is ConfigFormat.LLVMGPU
        self.said: list[Diagnostic] = []

    def note(self, message: str) -> None:
        self.said.append(Diagnostic(Level.NOTE, message))

    def run(self) -> BuiltModel:
        record = RecordedWinners(self._request.record) if self._request.record else Winners()
        if not self._model.data.strip():
            raise BuildError(Diagnostic(Level.ERROR, "the model is empty"))
        self._verify_own_configs()
        self._tell("forming dispatches", 0, None)
        try:
            formed, is_early = self._formed()
        except RefusedError as error:
            raise BuildError(self._located(error)) from None
        if _PIN in self._model.source.text and _PIN not in formed.text:
            advice = f"put it on the output of {IreeStage.SOURCES.command}"
            message = f"IREE has dropped each {_PIN}; {advice}"
            self.said.append(Diagnostic(Level.WARNING, message))
        finish, seconds = partial(self._finish, record=record), self._request.seconds
        rewrites = Rewrites(
            self._model.data, self._target, self._stages, record, seconds, self._lowered, finish
        )
        built = rewrites.build(formed) if is_early else finish(formed)
        self.said += (Diagnostic(Level.NOTE, each) for each in rewrites.notes)
        if isinstance(record, RecordedWinners):
            self.note(record.summary())
        return built

    def _formed(self) -> tuple[Source, bool]:
        """The model with its executables, and whether it came before IREE schedules launches."""
        data, text = self._model.data, self._model.source.text
        if not text and _LAUNCH_IN_BYTECODE in data:
            text = self._source_of(self._stages.reprint(data)).text
        is_scheduled = bool(_SCHEDULED_LAUNCH.search(text))
        has_executables = is_scheduled and "hal.executable.variant" in text
        if self._stages.flags.starts_from_executables or (
            has_executables and "stream.executable " not in text
        ):
            return self._source_of(self._stages.reprint(data)), False
        start = _SCHEDULED if is_scheduled else None
        return self._lowered(data, IreeStage.SOURCES, start), not is_scheduled

    def _verify_own_configs(self) -> None:
        """In the user's text, where a fault has a position. Each dispatch is verified again."""
        source = self._model.source
        if not self._is_llvmgpu or not _CONFIG_WORDS.search(source.text):
            return
        verified = process(source, [VerifyKernelConfig()], self._target)
        found = [d for d in verified.diagnostics if d.rule and d.rule is not UNSAFE_DEFAULT]
        if any(each.level is Level.ERROR for each in found):
            raise BuildError(*found)
        self.said += found

    def _located(self, error: RefusedError) -> Diagnostic:
        source, message = self._model.source, f"IREE refuses the model: {error}"
        if not error.place:
            return Diagnostic(Level.ERROR, message)
        file, line, column = error.place
        if file == "<stdin>" and line and source.text:
            return Diagnostic(Level.ERROR, message, source.offset(line, column))
        return Diagnostic(Level.ERROR, message + f" (at {file}:{line}:{column})" * bool(line))

    def _lowered(self, data: bytes, stage: str, start: str | None = None) -> Source:
        return self._source_of(self._stages.lower(data, stage, start))

    def _source_of(self, printed: bytes) -> Source:
        text, blobs = weights.set_aside(printed)
        return Source(self._model.source.name, text.decode(errors="surrogateescape"), blobs)

    def _finish(self, formed: Source, record: Winners) -> BuiltModel:
        executables = whole_executables(formed)
        request, launches = self._request, launch_counts(formed.text)
        requested = self._requested(executables[0].text) if executables else None
        setting = Setting(
            self._stages, self._target, requested, record, request.seconds, request.execute
        )
        choices = [DispatchChoice(each, launches[each.symbol], setting) for each in executables]
        decided = self._decide(choices)

        def model_with(texts: list[str]) -> list[bytes | memoryview]:
            pairs = list(zip(executables, texts, strict=True))
            return list(formed.encoded(with_executables(formed.text, pairs)))

        self._tell("linking", 0, None)
        module = self._stages.link(b"".join(model_with([c.translated for _, c in decided])))
        configured = model_with([compiled.configured for _, compiled in decided])
        if self._stages.flags.dumps_configurations:
            self._stages.lower(b"".join(configured), IreeStage.CONFIGURATIONS, IreeStage.SOURCES)
        dispatches = sorted((each for each, _ in decided), key=lambda each: -each.seconds)
        return BuiltModel(self._target, module, configured, dispatches)

    def _requested(self, executable: str) -> Target | None:
        """Raises `InputError` if the model names another GPU. Vulkan has its own names for them."""
        try:
            module = read(Source("", executable)).module
        except InputError:  # Such a dispatch keeps IREE's config, and its row says why.
            return self._target
        try:
            ModuleState(self._target).targets.check(module)
        except InputError:
            if self._is_llvmgpu:
                raise
            return None
        return self._target

    def _decide(self, choices: list[DispatchChoice]) -> list[tuple[Dispatch, Compiled]]:
        with ThreadPoolExecutor(self._request.jobs or _processors()) as threads:
            try:
                futures = [threads.submit(each.decide) for each in choices]
                self._tell("compiling dispatches", 0, len(choices))
                for done, future in enumerate(as_completed(futures), 1):
                    with suppress(UnsoundFusionError):  # One more round mends them all.
                        future.result()
                    self._tell("compiling dispatches", done, len(choices))
            except BaseException:
                with self._stages.processes.stopped():
                    threads.shutdown(cancel_futures=True)
                raise
        if unsound := [e for f in futures if isinstance(e := f.exception(), UnsoundFusionError)]:
            cuts = {cut for each in unsound for cut in each.cuts}
            raise UnsoundFusionError(cuts, *unsound[0].diagnostics)
        return [future.result() for future in futures]


def _processors() -> int:
    """A container may be given fewer than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1

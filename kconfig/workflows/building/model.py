"""The steps of a build: form dispatches, decide each of them, and link the module."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from kconfig.backends.iree import vulkan_guards
from kconfig.backends.iree.cache import default_folder
from kconfig.backends.iree.effort import Effort
from kconfig.backends.iree.executables import Executable, cut_out, launch_counts, with_executables
from kconfig.backends.iree.flags import FlagError, Flags
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.iree.toolchain import RefusedError, Toolchain
from kconfig.decide.state import ModuleState
from kconfig.decide.winners import RecordedWinners, Winners
from kconfig.ir.diagnostics import Diagnostic, InputError, IreeStage, Level
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import UNSAFE_DEFAULT
from kconfig.targets.target import Target, TargetError
from kconfig.workflows.building import notes
from kconfig.workflows.building.arguments import arguments_for
from kconfig.workflows.building.bench import Setting
from kconfig.workflows.building.dispatch import DispatchBuild
from kconfig.workflows.building.inputs import Model, as_built
from kconfig.workflows.building.launches import launches_of, surveys_of
from kconfig.workflows.building.results import (
    BuildError,
    BuiltExecutable,
    BuiltModel,
    NoKernelError,
)
from kconfig.workflows.building.rewrites import Rewrites
from kconfig.workflows.configure import Answer, process
from kconfig.workflows.errors import UsageError
from kconfig.workflows.limits import COMPILE_SECONDS, Progress

_CONFIG_WORDS = re.compile(r"compilation_info|lowering_config|translation_info|kconfig\.")
_PIN = "kconfig.pin"
_SCHEDULED_LAUNCH = re.compile(r'^[ \t]*"?stream\.cmd\.dispatch\b', re.M)
"""Taken from the start again, a model with such launches loses them all without a word."""
_EARLY_LAUNCH = re.compile(
    r"\b(?:flow|stream\.\w+)\.dispatch\b|hal\.dispatch\.extern|stream\.executable "
)
_SCHEDULED = "stream"
_STORAGE = re.compile(r"storage = +([\w|]+)")
_HALF_IN_MEMORY = re.compile(r"binding\.subspan.*[<x]f16[>,]")
_HALF_AT_EDGE = re.compile(r"(?:tensor\.(?:im|ex)port|parameter\.).*[<x]f16[>,]")
"""Promoting these would change what the module takes or gives."""
_PROMOTE_HALVES = "--iree-input-promote-f16-to-f32"


@dataclass(frozen=True)
class BuildRequest:
    seconds: float = COMPILE_SECONDS
    """The time limit of one compile of one dispatch."""
    flags: Sequence[str] = ()
    record: str | None = None
    execute: bool | None = None
    """None executes what can be executed here, and True fails where something cannot."""
    vulkan: bool = False
    jobs: int | None = None
    """None takes one for each processor."""
    cache: bool = True
    sizes: Sequence[Sizes] = ()
    """Each is one situation that the module will serve."""
    inputs: Sequence[str] = ()
    """Files with the arguments of one more."""
    function: str | None = None
    effort: Effort = field(default_factory=Effort)
    picks: bool = True
    keeps_faults: bool = False
    rivals: int = 0
    """See `Setting` for these three."""
    links: bool = True
    inspect: Callable[[Source], Sequence[Sizes]] = lambda _: ()
    """Sees the formed model before any kernel is built, may raise, and may give more sizes."""


def build(
    model: Model, target: Target, request: BuildRequest, progress: Progress = lambda *_: None
) -> Answer[BuiltModel | None]:
    """None after an error. Raises `UsageError`, or `CannotRunError` where IREE does not work."""
    try:
        built_for = as_built(target, request.vulkan)
        flags = Flags.of(built_for, request.flags)
    except (FlagError, TargetError) as error:
        raise UsageError(str(error)) from None
    toolchain = Toolchain(built_for, flags, default_folder() if request.cache else None)
    work, built = _Build(model, toolchain, request, progress), None
    work.said += notes.on_tools(target, toolchain)
    try:
        built = work.run()
        work.said += notes.on_sizes(built)
        work.said += notes.on_kernels(built, must_execute=bool(request.execute))
    except BuildError as error:
        work.said += error.diagnostics
    except InputError as error:
        work.said.append(replace(error.diagnostic, offset=None))
    except RefusedError as error:
        work.said.append(notes.on_refusal(error, model.source))
    if toolchain.cache.trouble:
        work.note(toolchain.cache.trouble)
    said = [each if model.source.text else replace(each, line=None) for each in work.said]
    answer = Answer(built, said)
    return Answer(None, said) if answer.failed else answer


class _Build:
    def __init__(
        self, model: Model, toolchain: Toolchain, request: BuildRequest, tell: Progress
    ) -> None:
        self._model, self._toolchain, self._request, self._tell = model, toolchain, request, tell
        self._target = toolchain.target
        self.said: list[Diagnostic] = []

    def note(self, message: str) -> None:
        self.said.append(Diagnostic(Level.NOTE, message))

    def run(self) -> BuiltModel:
        request, model = self._request, self._model
        record = RecordedWinners(request.record) if request.record else Winners()
        if not re.search(rb"\S", model.data):
            raise BuildError(Diagnostic(Level.ERROR, "the model is empty"))
        self._verify_own_configs()
        self._tell("forming dispatches", 0, None)
        formed, is_early = self._formed()
        formed = self._without_missing_types(formed, is_early)
        self._sizes = [*request.sizes, *request.inspect(formed)]
        if request.inputs:
            self._sizes.append(
                arguments_for(formed, request.function, request.inputs, Sizes(1)).sizes
            )
        if _PIN in model.source.text and _PIN not in formed.text:
            message = (
                f"IREE has dropped each {_PIN}; put it on the output of {IreeStage.SOURCES.command}"
            )
            self.said.append(Diagnostic(Level.WARNING, message))
        finish = partial(self._finish, record=record)
        rewrites = Rewrites(model, self._toolchain, record, request.seconds, finish)
        if is_early and request.picks:
            built = rewrites.build(formed)
        else:
            rewrites.refuse_crowded(formed)
            built = finish(formed)
        self.said += (Diagnostic(Level.NOTE, each) for each in rewrites.notes)
        if isinstance(record, RecordedWinners):
            self.note(record.summary())
        return self._linked(built) if request.links else built

    def _formed(self) -> tuple[Source, bool]:
        """The model with its executables, and whether it came before IREE schedules launches."""
        model, toolchain = self._model, self._toolchain
        text = model.source.text
        if not text and (
            model.mentions(b"cmd.dispatch\0") or model.mentions(b"executable.variant\0")
        ):
            text = toolchain.reprint(model.input).text
        is_scheduled = bool(_SCHEDULED_LAUNCH.search(text))
        awaits_stream = "stream.executable " in text if is_scheduled else _EARLY_LAUNCH.search(text)
        has_executables = "hal.executable.variant" in text and not awaits_stream
        if has_executables or toolchain.flags.starts_from_executables:
            return toolchain.reprint(model.input), False
        start = _SCHEDULED if is_scheduled else None
        return toolchain.lower(model.input, IreeStage.SOURCES, start), not is_scheduled

    def _without_missing_types(self, formed: Source, is_early: bool) -> Source:
        """IREE builds code for f16 on a device without it, and that code is wrong."""
        storage = _STORAGE.search(formed.text)
        if not storage or "b16" in storage[1] or not _HALF_IN_MEMORY.search(formed.text):
            return formed
        name = self._target.name
        if not is_early or _HALF_AT_EDGE.search(formed.text):
            message = f"{name} has no f16, so the model must take and return f32 instead"
            message += " (defect f16-without-storage)"
            raise BuildError(Diagnostic(Level.ERROR, message))
        self._toolchain = self._toolchain.with_flags(self._toolchain.flags.adding(_PROMOTE_HALVES))
        self.note(f"{name} has no f16, so the model computes in f32 (defect f16-without-storage)")
        return self._toolchain.lower(self._model.input, IreeStage.SOURCES)

    def _verify_own_configs(self) -> None:
        """In the user's text, where a fault has a position. Each dispatch is verified again."""
        source = self._model.source
        if (
            self._target.is_spirv
            or self._request.keeps_faults
            or not _CONFIG_WORDS.search(source.text)
        ):
            return
        verified = process(source, [VerifyKernelConfig()], self._target)
        found = [d for d in verified.diagnostics if d.rule and d.rule is not UNSAFE_DEFAULT]
        if any(each.level is Level.ERROR for each in found):
            raise BuildError(*found)
        self.said += found

    def _finish(self, located: Source, record: Winners) -> BuiltModel:
        request, (formed, executables) = self._request, cut_out(located)
        effort = None if request.execute is False else request.effort
        requested = self._requested(executables[0]) if executables else None
        setting = Setting(
            self._toolchain,
            requested,
            record,
            request.seconds,
            effort,
            request.picks,
            request.keeps_faults,
            request.rivals,
        )
        surveys, places = surveys_of(formed, self._sizes), launch_counts(formed.text)
        builds = [
            DispatchBuild(e, launches_of(e, surveys, places[e.symbol]), setting)
            for e in executables
        ]
        return BuiltModel(
            self._toolchain, formed, self._decided(builds, setting), surveys, requested
        )

    def _requested(self, executable: Executable) -> Target | None:
        """Raises `InputError` if the model names another GPU. Vulkan has its own names for them."""
        try:
            module = read(Source("", executable.text)).module
        except InputError:  # Such a dispatch keeps IREE's config, and its row says why.
            return self._target
        try:
            ModuleState(self._target).targets.check(module)
        except InputError:
            if not self._target.is_spirv:
                raise
            return None
        return self._target

    def _decided(self, builds: list[DispatchBuild], setting: Setting) -> list[BuiltExecutable]:
        with ThreadPoolExecutor(self._request.jobs or processors()) as threads:
            try:
                futures = [threads.submit(each.run) for each in builds]
                self._tell("building dispatches", 0, len(builds))
                for done, future in enumerate(as_completed(futures), 1):
                    with suppress(NoKernelError):  # One more round mends them all.
                        future.result()
                    self._tell("building dispatches", done, len(builds))
            except BaseException:
                with self._toolchain.processes.stopped(), setting.workers.stopped():
                    threads.shutdown(cancel_futures=True)
                raise
        if failed := [e for f in futures if isinstance(e := f.exception(), NoKernelError)]:
            if pinned := [each for each in failed if not each.executables]:
                raise pinned[0]
            said = (diagnostic for each in failed for diagnostic in each.diagnostics)
            raise NoKernelError([each.executables[0] for each in failed], *said)
        return [future.result() for future in futures]

    def _linked(self, built: BuiltModel) -> BuiltModel:
        self._tell("linking", 0, None)
        target, toolchain = self._target, self._toolchain
        pairs = [(each.executable, each.translated) for each in built.executables]
        shuffling = [
            place for place, (_, text) in enumerate(pairs) if vulkan_guards.uses_subgroups(text)
        ]
        if shuffling and target.family.device == "vulkan":
            executable, text = pairs[shuffling[0]]
            guard = vulkan_guards.subgroup_guard(
                text, target.subgroup_size, len(target.subgroup_sizes) > 1
            )
            pairs[shuffling[0]] = executable, text + guard
        module = toolchain.link(built.formed.encoded(with_executables(built.formed.text, pairs)))
        if toolchain.flags.dumps_configurations:
            configured = built.configured
            toolchain.lower(
                configured.encoded(configured.text), IreeStage.CONFIGURATIONS, IreeStage.SOURCES
            )
        return replace(built, module=module)


def processors() -> int:
    """A container may be given fewer than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1

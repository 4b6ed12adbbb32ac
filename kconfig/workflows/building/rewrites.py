"""Changes a model before IREE forms its dispatches, where no config can mend one of them."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from kconfig.backends.iree import fusion_barriers, split_reductions
from kconfig.backends.iree.executables import whole_executables
from kconfig.backends.iree.stages import RefusedError, Stages
from kconfig.decide.state import ModuleState
from kconfig.decide.winners import Winners
from kconfig.ir.diagnostics import InputError, IreeStage
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.schedule.structure import StructureError
from kconfig.targets.target import ConfigFormat, Target
from kconfig.words import counted
from kconfig.workflows.building.results import BuildError, BuiltModel, UnsoundFusionError
from kconfig.workflows.configure import process

_LONG_SIZE = re.compile(r"[<x][0-9]{4,}x")
"""Only an executable with such a tensor can have a reduction that is worth splitting."""


@dataclass
class Rewrites:
    model: bytes
    target: Target
    stages: Stages
    record: Winners
    seconds: float
    lower: Callable[[bytes, str, str | None], Source]
    """Takes a model, the stage to reach, and the stage that it is at."""
    finish: Callable[[Source], BuiltModel]
    """Decides the dispatches that are formed, and links them."""

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self._cuts: set[fusion_barriers.Cut] = set()
        self._is_llvmgpu = self.target.config_format is ConfigFormat.LLVMGPU

    def build(self, formed: Source) -> BuiltModel:
        """With long reductions split, and with those unfused whose dispatch has no sound build."""
        while True:
            try:
                split = self._with_splits(formed) if self._is_llvmgpu else None
                built = split or self.finish(formed)
                break
            except UnsoundFusionError as error:
                if error.cuts <= self._cuts:
                    raise
                self._cuts |= error.cuts
                self.notes.clear()
                try:
                    formed = self._formed_from(self._early())
                except RefusedError:
                    raise error from None
        for results, terms, side in sorted(self._cuts):
            self.notes.append(
                f"a reduction of {terms} terms to {counted(results, 'result')} runs apart from "
                f"its {side}, since they have no sound build together"
            )
        return built

    def _early(self) -> Source:
        """The model just before IREE forms dispatches."""
        early = self.lower(self.model, split_reductions.STAGE, None)
        if not self._cuts:
            return early
        state = ModuleState(self.target if self._is_llvmgpu else None)
        kernels = state.kernels(read(early).module)
        text = fusion_barriers.with_barriers(early.text, kernels, self._cuts)
        return replace(early, text=text)

    def _formed_from(self, early: Source) -> Source:
        data = b"".join(early.encoded(early.text))
        return self.lower(data, IreeStage.SOURCES, split_reductions.STAGE)

    def _with_splits(self, formed: Source) -> BuiltModel | None:
        """None where nothing is worth splitting, or the split model does not build."""
        if not (lengths := self._part_lengths(formed)):
            return None
        mark = split_reductions.MarkSplits(lengths)
        try:
            early = self._early()
            marked = replace(early, text=process(early, [mark], self.target).text)
            if not mark.marked:
                return None
            built = self.finish(self._formed_from(marked))
        except (RefusedError, BuildError) as error:
            self.notes.append(f"long reductions stay whole, as they fail when split: {error}")
            return None
        for shape, length in mark.marked.items():
            self.notes.append(
                f"a reduction of {shape.terms} terms is split into {shape.terms // length} parts, "
                f"since its {shape.results} results cannot fill {self.target.name}"
            )
        return built

    def _part_lengths(self, formed: Source) -> dict[split_reductions.Shape, int]:
        """Ops are marked by their shape, so one that must stay whole speaks for all like it."""
        lengths: dict[split_reductions.Shape, int] = {}
        whole: set[split_reductions.Shape | None] = set()
        for each in (e for e in whole_executables(formed) if _LONG_SIZE.search(e.text)):
            with suppress(InputError, StructureError):  # Deciding the dispatch reports it.
                module = read(Source("", each.text)).module
                kernels = list(ModuleState(self.target).kernels(module))
                lengths |= (own := split_reductions.part_lengths(kernels))
                whole |= split_reductions.kept_whole(kernels, self.record)
                if own and self.stages.is_set_by_spec(each, self.seconds):
                    whole.update(own)
        return {shape: length for shape, length in lengths.items() if shape not in whole}

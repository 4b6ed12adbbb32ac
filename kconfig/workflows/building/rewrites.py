"""Changes a model before IREE forms its dispatches, where no config can mend one of them."""

import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from kconfig.backends.iree import batches, rewrites, split_reductions
from kconfig.backends.iree.executables import Executable, cut_out, executables_in, with_executables
from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.selections import share_selections
from kconfig.backends.iree.toolchain import Input, RefusedError, Toolchain
from kconfig.decide.state import ModuleState
from kconfig.decide.winners import Winners
from kconfig.ir.diagnostics import Diagnostic, InputError, IreeStage, Level
from kconfig.ir.iree.dispatch_formation import Outline
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.schedule.structure import StructureError
from kconfig.words import counted, some_of
from kconfig.workflows.building.candidates import Candidates
from kconfig.workflows.building.dispatch import is_set_by_spec
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.results import BuildError, BuiltModel, NoKernelError
from kconfig.workflows.configure import process

_LONG_SIZE = re.compile(r"[<x][0-9]{4,}x")
"""Only an executable with such a tensor can have a reduction that is worth splitting."""
_DYNAMIC_CONVOLUTION = "_conv_D"
"""In the name that IREE gives a dispatch, where the first loop is dynamic."""
_DECIDED = re.compile(r"compilation_info|translation_info|kconfig\.")
_ATTENTION = "iree_linalg_ext.attention"
_MAY_BE_SERIAL = re.compile(
    r'iree_linalg_ext\.(?:arg_compare|sort)|:2 = linalg\.generic .*"reduction"'
)
_MOST_BINDINGS = 16
"""What IREE's runtime takes in one dispatch on CUDA, HIP and Metal."""
_REDUCTIONS_APART, _ALL_APART = 1, 2
"""How far the ops at a place are unfused."""


@dataclass
class Rewrites:
    model: Model
    toolchain: Toolchain
    record: Winners
    seconds: float
    finish: Callable[[Source], BuiltModel]
    """Takes the model with its executables and their locations, and decides the dispatches."""

    def __post_init__(self) -> None:
        self.notes: list[str] = []
        self._target = self.toolchain.target
        self._start: tuple[Input, str | None] = self.model.input, None
        """What the later rewrites begin with, and the stage that it is at."""
        self._apart: Counter[str] = Counter()
        self._packed: dict[frozenset[str], int] = {}

    def build(self, formed: Source) -> BuiltModel:
        formed, unfused = self._mended(formed), []
        while True:
            try:
                self.refuse_crowded(formed)
                built = self._with_splits(formed) or self.finish(self._by_images(formed))
                break
            except NoKernelError as error:
                if not error.executables or not all(map(self._take_further, error.executables)):
                    raise
                unfused += [each.name for each in error.executables if not self._surplus(each)]
                try:
                    formed = self._formed_from(self._early())
                except RefusedError:
                    raise error from None
        if unfused:
            names = some_of(list(dict.fromkeys(unfused)))
            self.notes.append(
                f"the ops of {names} run apart, as they have no correct build together"
            )
        if self._packed:
            self.notes.append(
                f"some tensors are copied or some ops run apart, as IREE's runtime takes only "
                f"{_MOST_BINDINGS} bindings in a dispatch"
            )
        return built

    def _mended(self, formed: Source) -> Source:
        """With what IREE would get wrong, or cannot build at all, in another form."""
        has_attention = self._target.is_spirv and _ATTENTION in formed.text
        may_be_serial = _MAY_BE_SERIAL.search(formed.text)
        if not has_attention and not may_be_serial and not self.model.mentions(b"pooling_n"):
            return formed
        early = Parsed(self.toolchain.lower(self.model.input, rewrites.INPUT))
        if shared := share_selections(early.module):
            self.notes.append(
                f"many threads share each row of {counted(shared, 'argmax or top-k op')}"
            )
        if not rewrites.protect_pooling(early.module) and not has_attention and not shared:
            return formed
        if has_attention:
            rewrites.decompose(early.module, _ATTENTION)
            self.notes.append(
                "attention runs as two products and a softmax, as IREE has none for SPIR-V "
                "(defect spirv-attention)"
            )
        printed = early.printed()
        self._start = list(printed.encoded(printed.text)), rewrites.INPUT
        return self.toolchain.lower(self._start[0], IreeStage.SOURCES, rewrites.INPUT)

    def _by_images(self, formed: Source) -> Source:
        """Where that gives a convolution with a dynamic batch matrix instructions."""
        if self._target.is_spirv or _DYNAMIC_CONVOLUTION not in formed.text:
            return formed
        pairs = zip(executables_in(formed.text), cut_out(formed)[1], strict=True)
        chosen = (located for located, bare in pairs if self._gains_by_images(bare))
        rewritten = [(each, batches.image_by_image(each.text) or each.text) for each in chosen]
        return replace(formed, text=with_executables(formed.text, rewritten))

    def _gains_by_images(self, executable: Executable) -> bool:
        if _DYNAMIC_CONVOLUTION not in executable.name or _DECIDED.search(executable.text):
            return False
        kernels = Candidates(executable.text, IreeStage.SOURCES, self._target).kernels
        untuned = (each.kernel for each in kernels if not self.record.has(each))
        text = batches.image_by_image(executable.text)
        if not (text and any(map(batches.is_batched_convolution, untuned))):
            return False
        pick = Candidates(text, IreeStage.SOURCES, self._target).pick
        gains = pick is not None and any(plan.tiling.intrinsic for plan in pick.plans)
        return gains and not is_set_by_spec(executable, self.toolchain, self.seconds)

    def _surplus(self, executable: Executable) -> int:
        is_limited = self._target.family.device != "vulkan"
        return max(executable.bindings - _MOST_BINDINGS, 0) if is_limited else 0

    def refuse_crowded(self, formed: Source) -> None:
        if crowded := [each for each in cut_out(formed)[1] if self._surplus(each)]:
            raise NoKernelError(crowded, too_many_bindings(crowded[0]))

    def _take_further(self, executable: Executable) -> bool:
        """False if nothing is left to try."""
        places = frozenset(executable.places)
        if (surplus := self._surplus(executable)) and not any(
            places & done for done in self._packed
        ):
            self._packed[places] = surplus + 1
            return True
        level = min((self._apart[place] for place in places), default=_ALL_APART) + 1
        for place in places:
            self._apart[place] = max(level, self._apart[place])
        return level <= _ALL_APART

    def _early(self) -> Source:
        """The model just before IREE forms dispatches."""
        model, start = self._start
        early = self.toolchain.lower(model, rewrites.OPTIMISED, start)
        if not (self._apart or self._packed):
            return early
        parsed = Parsed(early)
        for places, count in self._packed.items():
            rewrites.pack_operands(parsed.module, places, count)
        for level in (_REDUCTIONS_APART, _ALL_APART):
            if own := {place for place, reached in self._apart.items() if reached == level}:
                rewrites.unfuse(parsed.module, own, every_op=level == _ALL_APART)
        return parsed.printed()

    def _formed_from(self, early: Source) -> Source:
        return self.toolchain.lower(
            early.encoded(early.text), IreeStage.SOURCES, rewrites.OPTIMISED
        )

    def _with_splits(self, formed: Source) -> BuiltModel | None:
        """None where nothing is worth splitting, or the split model does not build."""
        if self._target.is_spirv or not (lengths := self._part_lengths(formed)):
            return None
        mark = split_reductions.MarkSplits(lengths)
        try:
            early = self._early()
            marked = replace(early, text=process(early, [mark], self._target).text)
            if not mark.marked:
                return None
            built = self.finish(self._by_images(self._formed_from(marked)))
        except (RefusedError, BuildError) as error:
            note = f"long reductions stay whole, as they fail when split: {error}"
            self.notes += [] if note in self.notes else [note]
            return None
        for shape, length in mark.marked.items():
            self.notes.append(
                f"a reduction of {shape.terms} terms is split into {shape.terms // length} parts, "
                f"since its {shape.results} results cannot fill {self._target.name}"
            )
        return built

    def _part_lengths(self, formed: Source) -> dict[Outline, int]:
        """Ops are marked by their shape, so one that must stay whole speaks for all like it."""
        lengths: dict[Outline, int] = {}
        whole: set[Outline | None] = set()
        for each in (e for e in cut_out(formed)[1] if _LONG_SIZE.search(e.text)):
            with suppress(InputError, StructureError):  # Deciding the dispatch reports it.
                module = read(Source("", each.text)).module
                kernels = list(ModuleState(self._target).kernels(module))
                lengths |= (own := split_reductions.part_lengths(kernels))
                whole |= split_reductions.kept_whole(kernels, self.record)
                if own and is_set_by_spec(each, self.toolchain, self.seconds):
                    whole.update(own)
        return {shape: length for shape, length in lengths.items() if shape not in whole}


def too_many_bindings(executable: Executable) -> Diagnostic:
    limit = f"but IREE's runtime takes {_MOST_BINDINGS}"
    message = f"{executable.name} has {executable.bindings} bindings, {limit}"
    return Diagnostic(Level.ERROR, message, line=executable.line)

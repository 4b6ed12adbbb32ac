"""Configures or verifies a file's text, or a module. Every workflow on a file starts here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, ModuleOp, StringAttr, i64
from xdsl.ir import Attribute, Operation
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from kconfig.decide.state import Action, ModuleState, Outcome
from kconfig.decide.target_choice import DEFAULT_TARGET
from kconfig.ir.diagnostics import Diagnostic, InputError, Level, has_error
from kconfig.ir.op_groups import find_groups
from kconfig.ir.reader import Document, read
from kconfig.ir.source import Source
from kconfig.ir.splice import splice
from kconfig.passes import FlattenWorkgroupSize, KconfigPass, KernelConfig, VerifyKernelConfig
from kconfig.schedule.rules import UNREAD_CONFIG
from kconfig.targets.table import named_target
from kconfig.targets.target import Target
from kconfig.workflows.errors import UnreadableError, UsageError

_T = TypeVar("_T")
_PASSES = {each.name: each for each in (KernelConfig, VerifyKernelConfig, FlattenWorkgroupSize)}


class Answer(NamedTuple, Generic[_T]):
    """What a workflow has made, and what there is to say of its source."""

    value: _T
    diagnostics: list[Diagnostic]

    @property
    def failed(self) -> bool:
        return has_error(self.diagnostics)


@dataclass
class Processed:
    target: Target
    text: str = ""
    diagnostics: list[Diagnostic] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    document: Document | None = None
    """Of the last part of the text that could be read."""

    @property
    def failed(self) -> bool:
        return has_error(self.diagnostics)


def load(path: str, *, weights_aside: bool = True) -> Source:
    """Raises `UnreadableError`."""
    try:
        return Source.load(path, weights_aside=weights_aside)
    except InputError as error:
        raise UnreadableError(Source(path, "").render(error.diagnostic)) from None


def parse_passes(pipelines: Iterable[str], record: str | None = None) -> list[KconfigPass]:
    """`record` goes to each `kernel-config`. Raises `UsageError`."""
    passes: list[KconfigPass] = []
    try:
        for spec in (spec for text in pipelines for spec in parse_pipeline(text)):
            if spec.name not in _PASSES:
                raise UsageError(f"unknown pass {spec.name!r}; there are {', '.join(_PASSES)}")
            for option, values in spec.parameters.items():
                if option in ("flat", "overwrite") and list(values) not in ([True], [False]):
                    raise ValueError(f"write {option}=true or {option}=false")
            passes.append(_PASSES[spec.name].from_spec(spec))
    except (ArgSpecParseError, ValueError) as error:
        raise UsageError(f"in the pipeline: {str(error).splitlines()[-1].strip()}") from None
    if record is None:
        return passes
    return [replace(p, record=record) if isinstance(p, KernelConfig) else p for p in passes]


def process(
    source: Source,
    passes: Sequence[Action],
    target: Target | None = None,
    *,
    workload: Sequence[int] = (),
    split_input_file: bool = False,
    verify_diagnostics: bool = False,
    warnings_are_errors: bool = False,
) -> Processed:
    """A part of the text with an error, which may be an expected one, stays as it was.

    `workload` has the values to plan for, by a dispatch's `workload.ordinal`s.
    """
    result = Processed(target or named_target(DEFAULT_TARGET))
    pieces, done = [], 0
    for start, end in source.chunks() if split_input_file else [(0, len(source.text))]:
        state = ModuleState(target, source.line, workload)
        try:
            document = result.document = read(source, start, end)
            state.aliases = document.aliases
            if state.apply(passes, document.module):
                pieces += [source.text[done:start], splice(document)]
                done = end
        except InputError as error:
            state.diagnostics.append(error.diagnostic)
        diagnostics = sorted(state.diagnostics, key=lambda diagnostic: diagnostic.offset or 0)
        if warnings_are_errors:
            diagnostics = with_warnings_as_errors(diagnostics)
        asides = [each for each in diagnostics if each.level is Level.NOTE]
        diagnostics = [each for each in diagnostics if each.level is not Level.NOTE]
        if verify_diagnostics:
            from kconfig.ir.expected import check_expected

            diagnostics = check_expected(source, diagnostics, start, end)
        result.diagnostics += [each for each in asides if each not in result.diagnostics]
        result.diagnostics += diagnostics
        if not result.outcomes:
            result.target = state.targets.main()
        result.outcomes += state.outcomes.values()
    result.text = "".join([*pieces, source.text[done:]])
    return result


def process_module(module: ModuleOp, passes: Sequence[Action], target: Target | None) -> Processed:
    """Works in place. After an error the module is as it was."""
    before = [(op, dict(op.properties), dict(op.attributes)) for op in module.walk()]
    state = ModuleState(target)
    if not state.apply(passes, module):
        for op, properties, attributes in before:
            op.properties, op.attributes = properties, attributes
    return Processed(state.targets.main(), "", state.diagnostics, list(state.outcomes.values()))


def with_warnings_as_errors(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [replace(d, level=Level.ERROR) if d.level is Level.WARNING else d for d in diagnostics]


@dataclass(eq=False)
class SplitRequest:
    """Split attributes for every kernel. What is left out stays as each op has it."""

    chunks: int | None = None
    mode: str | None = None
    constraint: tuple[int, ...] = ()

    def __call__(self, state: ModuleState, module: Operation) -> None:
        requests: dict[str, Attribute] = {}
        if self.chunks is not None:
            requests["kconfig.chunks"] = IntegerAttr(self.chunks, i64)
        if self.mode is not None:
            requests["kconfig.split_mode"] = StringAttr(self.mode)
        if sizes := [IntegerAttr(size, i64) for size in self.constraint]:
            requests["kconfig.split_constraint"] = ArrayAttr(sizes)
        for group in list(find_groups(module, lambda _: True)) if requests else ():
            if not group.obstacle:
                group.root.attributes |= requests


def process_in_memory(source: Source, target: Target | None, *actions: Action) -> Processed:
    """Without the warnings and remarks that speak of a config that would be written."""
    result = process(source, actions, target)
    levels = Level.ERROR, Level.NOTE
    relevant = [d for d in result.diagnostics if d.level in levels or d.rule is UNREAD_CONFIG]
    return replace(result, diagnostics=relevant)

"""Writes a tuning spec for a model, and verifies a spec on one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from kconfig import __version__
from kconfig.backends.iree.executables import without_locations
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.decide.configure import Configure
from kconfig.decide.state import ModuleState
from kconfig.ir.diagnostics import Diagnostic, InputError, IreeStage, Level
from kconfig.ir.iree.spec.payload import PRODUCTS, is_foreseeable
from kconfig.ir.iree.spec.symbols import symbol
from kconfig.ir.iree.spec.write import spec_text
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.roles import kind_of
from kconfig.schedule.releases import NEWEST
from kconfig.schedule.rules import CONFIG_DROPPED
from kconfig.specs import on_model
from kconfig.specs.carry_over import CarriedConfigs
from kconfig.specs.plan import SpecPlan
from kconfig.targets.families import families
from kconfig.targets.table import for_iree
from kconfig.targets.target import Target
from kconfig.workflows.configure import Answer, Processed, process, with_warnings_as_errors

SPEC_PATH_FLAG = families()["amd"].spec_flag


def tuning_spec(
    source: Source, target: Target | None, record: str | None = None
) -> Answer[str | None]:
    """The spec's text, or None after an error."""
    target = target and for_iree(target)
    plan, carried = SpecPlan(), CarriedConfigs()
    configure = Configure(record=record)
    # The spec is for the model without configs, in which IREE may form other dispatches.
    bare = process(source, [carried.take], target)
    if bare.failed:
        return Answer(None, _relevant(bare.diagnostics))
    try:
        formed, said = form_dispatches(replace(source, text=bare.text), target)
    except InputError as error:
        return Answer(None, [error.diagnostic])
    if formed is None:
        result = process(source, [configure, plan.fill], target)
        said += _relevant(result.diagnostics)
    else:
        result = process(formed, [carried.put, configure, plan.fill], target or bare.target)
        said += [*_relevant(bare.diagnostics), *carried.lost()]
        known = {each.message for each in said}
        new = (each for each in _relevant(result.diagnostics) if each.message not in known)
        said += [replace(each, offset=None) for each in new]  # Their text is not the user's.
    if result.failed:
        return Answer(None, said)
    summary = _summary(plan)
    said.append(Diagnostic(Level.NOTE if plan.entries else Level.WARNING, summary))
    if (option := result.target.family.spec_flag) != SPEC_PATH_FLAG:
        api = "Vulkan and Metal" if result.target.is_spirv else "CUDA"
        message = f"for {api}, IREE ignores {SPEC_PATH_FLAG} in silence: give it the spec with"
        said.append(Diagnostic(Level.NOTE, f"{message} {option}"))
    return Answer(spec_text(plan.entries, _header(result.target, summary)), said)


def verify_on_model(
    spec: Source, model: Source, target: Target, **options: bool
) -> Answer[Processed]:
    """`options` are those of `process`. The value has the model's ops with the spec applied.

    Its diagnostics point into the spec, and those of the answer into the model.
    """
    target = for_iree(target)
    formed, said = form_dispatches(model, target)
    verify = partial(on_model.verify_on_model, formed or model, formed is None)
    if options.get("warnings_are_errors"):
        said = with_warnings_as_errors(said)
    return Answer(process(spec, [verify], target, workload=(), **options), said)


def form_dispatches(model: Source, target: Target | None) -> Answer[Source | None]:
    """A spec meets ops once IREE has formed dispatches. None where the file serves as it is."""
    unforeseeable = [
        lifted
        for lifted in ModuleState(target).kernels(read(model).module)
        if lifted.awaits_dispatch
        and not lifted.obstacle
        and kind_of(lifted.group.nests[lifted.root]) in PRODUCTS
        and not is_foreseeable(lifted)
    ]
    if not unforeseeable:
        return Answer(None, [])
    advice = f"give the output of {IreeStage.SOURCES.command}"
    try:
        formed = Toolchain(unforeseeable[0].target).lower(
            model.encoded(model.text), IreeStage.SOURCES
        )
    except CannotRunError as error:
        message = (
            f"IREE could not form this file's dispatches ({error}), so its ops are taken as "
            f"written, and IREE may change them before it runs a spec; {advice}"
        )
        return Answer(None, [Diagnostic(Level.WARNING, message, stage=IreeStage.SOURCES)])
    message = (
        "IREE has formed this file's dispatches with its default flags; if you compile with "
        f"others, {advice} with those"
    )
    return Answer(
        replace(formed, name=model.name, text=without_locations(formed.text)),
        [Diagnostic(Level.NOTE, message)],
    )


def _relevant(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """A spec's configs are never dropped, and its plan has its own remarks on skipped ops."""
    return [d for d in diagnostics if d.level is not Level.REMARK and d.rule is not CONFIG_DROPPED]


def _summary(plan: SpecPlan) -> str:
    entries, kernels = len(plan.entries), sum(len(entry.functions) for entry in plan.entries)
    text = f"the spec has {entries} {'entry' if entries == 1 else 'entries'}"
    text += f" for {kernels} kernel{'s' * (kernels > 1)}" * bool(kernels)
    left = ", ".join(f"{count} {kind}" for kind, count in sorted(plan.left_out.items()))
    return f"{text}; left to IREE: {left}" if left else text


def _header(target: Target, summary: str) -> list[str]:
    device = symbol(target.name).removeprefix("@")
    return [
        f"A tuning spec for IREE {NEWEST} and {device}, written by kconfig {__version__}.",
        f"Give it to iree-compile with {target.family.spec_flag}.",
        f"{summary[0].upper()}{summary[1:]}.",
    ]

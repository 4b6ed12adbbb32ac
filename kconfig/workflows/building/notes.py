"""What a build has to say beside its table."""

from collections.abc import Iterator

from kconfig.backends.iree.executables import MODEL_FILE
from kconfig.backends.iree.toolchain import RefusedError, Toolchain, find_ptxas
from kconfig.backends.verdict import Result
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.source import Source
from kconfig.schedule.releases import NEWEST, RELEASES
from kconfig.targets.target import Target
from kconfig.words import some_of
from kconfig.workflows.building.results import BuiltModel, Chosen


def on_tools(asked: Target, toolchain: Toolchain) -> Iterator[Diagnostic]:
    built = toolchain.target
    if toolchain.release not in RELEASES:
        yield _note(
            f"kconfig does not know IREE {toolchain.release or 'without a version'}, and assumes "
            f"that it has all the defects of {NEWEST}"
        )
    if built.arch != asked.arch and built.is_spirv:
        yield _note(f"{asked.name} is built as IREE's target {built.arch}")
    elif built.arch != asked.arch:
        yield _note(
            f"IREE has no {asked.arch}, so the code is for {built.arch}, which {asked.name} "
            "also runs; the configs are planned with the card's own figures"
        )


def on_kernels(built: BuiltModel, *, must_execute: bool) -> Iterator[Diagnostic]:
    kernels = [kernel for _, each in built.kernels for kernel in each.compiled.kernels]
    if built.module and (version := max((each.cuda_version for each in kernels), default=())):
        yield _note(f"the module needs a driver for CUDA {version[0]}.{version[1]} or later")
    if any(kernel.registers is None for kernel in kernels):
        why = "ptxas has failed" if find_ptxas() else "ptxas is missing (see the `ptxas` extra)"
        yield _note(f"{why}, so registers and spills are not known")
    is_kept = any(each.chosen is Chosen.KEPT for each in built.dispatches)
    if built.toolchain.flags.has_spec and not is_kept:
        yield Diagnostic(Level.WARNING, "the tuning spec sets the config of no dispatch")
    left_out: dict[str, list[str]] = {}
    for executable, each in built.kernels:
        dispatch = each.dispatch
        if dispatch.is_dropped:
            message = f"{dispatch.name} has IREE's own config, as {dispatch.reason}"
            yield Diagnostic(Level.WARNING, message, line=executable.line)
        for warning in dispatch.warnings:
            yield Diagnostic(Level.WARNING, f"{dispatch.name}: {warning}", line=executable.line)
        if dispatch.verdict and dispatch.verdict.result in (Result.NOT_EXECUTED, Result.UNDECIDED):
            left_out.setdefault(dispatch.verdict.details, []).append(dispatch.name)
    for why, names in left_out.items() if must_execute else ():
        listed = some_of(list(dict.fromkeys(names)))
        yield Diagnostic(Level.ERROR, f"--execute was given, but {listed} got no verdict: {why}")


def on_sizes(built: BuiltModel) -> Iterator[Diagnostic]:
    for found in (each for each in built.surveys if each.sizes.is_users and each.launches):
        stated = {axis for number, axis in found.sizes.stated if number is None}
        for axis in stated.difference(found.dynamic_axes):
            message = f"--size names the axis {axis}, which is dynamic in no argument"
            yield Diagnostic(Level.WARNING, message)
        if moved := sorted(set(found.sizes.moved.values())):
            taken = some_of(list(map(str, moved)))
            yield _note(f"at --size {found.sizes.text}, some sizes are {taken} as the model needs")


def on_refusal(error: RefusedError, source: Source) -> Diagnostic:
    if error.was_killed:
        return Diagnostic(Level.ERROR, str(error))
    message = f"IREE refuses the model: {error}"
    file, line, column = error.place or ("", 0, 0)
    if file == MODEL_FILE and line and source.text:
        return Diagnostic(Level.ERROR, message, source.offset(line, column))
    is_users = line and file != MODEL_FILE
    return Diagnostic(
        Level.ERROR, f"{message} (at {file}:{line}:{column})" if is_users else message
    )


def _note(message: str) -> Diagnostic:
    return Diagnostic(Level.NOTE, message)

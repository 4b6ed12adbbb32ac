"""Builds a model, as `kconfig build` does."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from kconfig.api.programs import device_named, is_file_name, reported
from kconfig.api.values import Build, Dispatch, Figures, KconfigError
from kconfig.backends.iree.toolchain import has_iree
from kconfig.ir.source import encode
from kconfig.kernel.computation import CannotRunError
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.errors import UnreadableError, UsageError
from kconfig.workflows.limits import COMPILE_SECONDS, MOST_COMPILE_SECONDS
from kconfig.workflows.situations import Sizes, by_axis, uniform


def build(
    model: str | bytes | os.PathLike[str],
    *,
    target: str,
    flags: Sequence[str] = (),
    tuning_record: str | os.PathLike[str] | None = None,
    sizes: Sequence[int | Mapping[int, int]] = (),
    execute: bool | None = None,
    vulkan: bool = False,
    jobs: int | None = None,
    time_limit: float = COMPILE_SECONDS,
    cache: bool = True,
) -> Build:
    """Compiles MLIR text, bytecode or the file at a `Path` with IREE. `flags` are IREE's."""
    if isinstance(flags, str) or not all(isinstance(flag, str) for flag in flags):
        raise KconfigError("flags must be a list of strings")
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise KconfigError(f"jobs must be a whole number from 1 on, not {jobs!r}")
    if not (isinstance(time_limit, int | float) and 0 < time_limit <= MOST_COMPILE_SECONDS):
        raise KconfigError(f"time_limit must be above 0 and at most {MOST_COMPILE_SECONDS} seconds")
    if not has_iree():
        raise KconfigError("IREE is not installed; install kconfig's `iree` extra")
    from kconfig.report.builds import build_text, dispatch_json
    from kconfig.workflows.building import model as workflow

    record = None if tuning_record is None else os.fspath(tuning_record)
    situations = list(map(_sizes, sizes))
    request = workflow.BuildRequest(
        time_limit, tuple(flags), record, execute, vulkan, jobs, cache, situations
    )
    try:
        loaded = _model(model)
        built, said = workflow.build(loaded, device_named(target), request)
    except (CannotRunError, UnreadableError, UsageError) as error:
        raise KconfigError(str(error)) from None
    diagnostics = tuple(reported(each, loaded.source) for each in said)
    if not built or not built.module:
        return Build(module=None, mlir=None, table="", dispatches=(), diagnostics=diagnostics)
    configured = built.configured
    return Build(
        module=built.module[:],
        mlir=b"".join(configured.encoded(configured.text)).decode(errors="surrogateescape"),
        table=build_text(built),
        dispatches=tuple(_dispatch(dispatch_json(each)) for each in built.dispatches),
        diagnostics=diagnostics,
    )


def _model(model: object) -> Model:
    if isinstance(model, os.PathLike):
        return Model.load(os.fspath(model))
    if not isinstance(model, str | bytes):
        raise KconfigError(f"expected MLIR text, bytecode or a Path, not {type(model).__name__}")
    if isinstance(model, str) and is_file_name(model):
        raise KconfigError(f"expected MLIR text, not a file's name: give Path({model!r})")
    return Model.of("input", encode(model) if isinstance(model, str) else model)


def _sizes(each: object) -> Sizes:
    def is_size(number: object) -> bool:
        return isinstance(number, int) and number >= 1

    if isinstance(each, int) and is_size(each):
        return uniform(each)
    if isinstance(each, Mapping) and all(
        isinstance(a, int) and is_size(n) for a, n in each.items()
    ):
        return by_axis(each)
    raise KconfigError(
        f"each of sizes must be a size, or a mapping from axes to sizes, not {each!r}"
    )


def _dispatch(fields: dict[str, Any]) -> Dispatch:
    fields |= {key: Figures(**fields[key]) for key in ("kconfig", "iree") if fields[key]}
    return Dispatch(**fields)

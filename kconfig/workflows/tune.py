"""Tunes a model. With IREE that makes a bundle, which runs at once or on another machine."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kconfig.decide.configure import Configure
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.search.tuning.keys import device_key
from kconfig.standalone import bundle
from kconfig.standalone.records import Key, RecordError, append
from kconfig.targets.target import Target
from kconfig.workflows.building.inputs import Model, Route, require_iree, route_of
from kconfig.workflows.configure import Answer, process
from kconfig.workflows.limits import Progress
from kconfig.workflows.tune_request import Tell, TuneRequest
from kconfig.workflows.tune_shaders import tune_shaders

if TYPE_CHECKING:  # It needs IREE.
    from kconfig.workflows.building.results import BuiltModel


def bundle_of(
    model: Model, target: Target | None, request: TuneRequest, progress: Progress
) -> Answer[bytes | None]:
    require_iree()
    from kconfig.workflows.bundling import build_for_tuning, pack

    built, said = build_for_tuning(model, route_of(model, target).target, request, progress)
    if built is None:
        return Answer(None, said)
    data, notes = pack(built, model.source.name, progress)
    return Answer(data, [*said, *notes])


def tune(
    model: Model, target: Target | None, request: TuneRequest, tell: Tell, progress: Progress
) -> Answer[Source | None]:
    """The model with the winners, if it is a text that configs can be written into."""
    route = route_of(model, target)
    takes_iree = route.is_built and (route.target.family.device != "metal" or not model.is_linalg)
    if request.backend == "wgpu" or (request.backend is None and not takes_iree):
        source = model.source if model.source.text else model.with_weights()
        text, said = tune_shaders(source, target, request, tell)
        return Answer(None if text is None else replace(source, text=text), said)
    require_iree()
    try:
        said = _measure(model, route, request, tell, progress) if request.budget_seconds else []
    except RecordError as error:
        raise CannotRunError(str(error)) from None
    if Answer(None, said).failed or not model.is_linalg:
        return Answer(None, said)
    record = request.record if os.path.exists(request.record) else None
    tuned = process(model.source, [Configure(record=record)], route.target if target else None)
    said += [
        each for each in tuned.diagnostics if each.level is not Level.REMARK and each not in said
    ]
    return Answer(None if tuned.failed else replace(model.source, text=tuned.text), said)


def _measure(
    model: Model, route: Route, request: TuneRequest, tell: Tell, progress: Progress
) -> list[Diagnostic]:
    from kconfig.workflows.bundling import build_for_tuning, pack, why_untimed

    if why := why_untimed(route.target, request):
        tell(f"kconfig: nothing will be timed, as {why}; --bundle tunes on another machine")
        request = replace(request, candidates=0)
    built, said = build_for_tuning(model, route.target, request, progress)
    if built and why:
        _record_choices(built, request.record)
    elif built:
        data, notes = pack(built, model.source.name, progress)
        said += notes
        with tempfile.TemporaryDirectory(prefix="kconfig-") as folder:
            (path := Path(folder, "bundle.zip")).write_bytes(data)
            bundle.run(str(path), request.record, request.budget_seconds, tell, tell)
    return said


def _record_choices(built: "BuiltModel", record: str) -> None:
    """What a build would keep, without a time."""
    target = built.toolchain.target
    for _, kernel in built.kernels:
        key = Key(kernel.record_key[0], device_key(target), "", kernel.record_key[1])
        append(record, key, target.name, "ranked", ranking=[[kernel.rivals[0].config, None]])

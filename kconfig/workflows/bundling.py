"""Packs a model's dispatches, each with its candidates, into one file that times them anywhere."""

import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from kconfig import standalone, words
from kconfig.backends.iree.harness import Binding, Harness
from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.kernels import Code
from kconfig.backends.iree.running.survey import Survey, survey
from kconfig.backends.iree.sizes import Sizes
from kconfig.backends.iree.toolchain import Compiled
from kconfig.backends.tuning.bundle_data import BundleData, bundle_data
from kconfig.ir.diagnostics import Diagnostic, IreeStage, Level
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.search.tuning.keys import device_key
from kconfig.standalone import bundle
from kconfig.standalone.device import device_names
from kconfig.targets.table import card_pattern
from kconfig.targets.target import Target
from kconfig.workflows.building.candidates import Candidates, plans_of, verified
from kconfig.workflows.building.executing import Workers
from kconfig.workflows.building.figures import figures_of
from kconfig.workflows.building.inputs import Model, as_built
from kconfig.workflows.building.launches import launches_of
from kconfig.workflows.building.model import BuildRequest, build, processors
from kconfig.workflows.building.ranges import rows_of
from kconfig.workflows.building.results import BuiltExecutable, BuiltModel, Rival, Served
from kconfig.workflows.configure import Answer
from kconfig.workflows.limits import Progress
from kconfig.workflows.situations import uniform
from kconfig.workflows.tune_request import TuneRequest

_USUAL_SIZES = 1000, 250, 100, 37
"""Without --size: near what the cost model assumes, and ragged, so that masks are checked."""
_MOST_WORKLOAD = 2**16
"""A smaller size is taken where a dispatch's dynamic sizes would multiply past this."""
_CALL_SECONDS = 5e-3
"""A call costs some 0.1 ms besides its kernels, so a short kernel is repeated to fill this."""
_SOFTWARE_CALL_SECONDS = 3e-2
"""There a call costs some 10 ms, as the driver's threads wait for their turn."""
_MOST_REPEATS = 256
"""Each is a command in the module."""
_UNKNOWN_SECONDS = 1e-4
"""For a kernel without an estimate."""
_MOST_COPY_BYTES = 2**30
_MAIN = "from kconfig.standalone.bundle import main\n\nmain()\n"


def why_untimed(target: Target, request: TuneRequest) -> str | None:
    built = as_built(target, request.vulkan)
    try:
        bundle.fitting_device(Workers().call(device_names, built.family.device), _card(built))
    except CannotRunError as error:
        return str(error)
    return None


def build_for_tuning(
    model: Model, target: Target, request: TuneRequest, progress: Progress
) -> Answer[BuiltModel | None]:
    def usual_sizes(formed: Source) -> list[Sizes]:
        module = Parsed(formed).module

        def is_modest(size: int) -> bool:
            launches = survey(module, Sizes(size)).launches.values()
            return all(
                math.prod(set(each.workload)) <= _MOST_WORKLOAD for own in launches for each in own
            )

        return (
            []
            if request.sizes
            else [uniform(next(filter(is_modest, _USUAL_SIZES), _USUAL_SIZES[-1]))]
        )

    asked = BuildRequest(
        flags=request.flags,
        vulkan=request.vulkan,
        sizes=request.sizes,
        rivals=request.candidates,
        links=False,
        inspect=usual_sizes,
    )
    return build(model, target, asked, progress)


def pack(built: BuiltModel, name: str, progress: Progress) -> tuple[bytes, list[Diagnostic]]:
    """Raises `CannotRunError` if no dispatch can be timed."""
    toolchain, workers = built.toolchain, Workers()
    target, situations = toolchain.target, [each for each in built.surveys if each.sizes.is_users]
    kernels = [
        (each, kernel, launch, counts)
        for each in built.executables
        for kernel in each.kernels
        for launch, counts in _served(each, kernel, situations)
    ]
    files: dict[str, bytes] = {}
    entries, said = [], []
    with ThreadPoolExecutor(processors()) as threads:
        try:
            futures = [threads.submit(_entry, *each, built, workers) for each in kernels]
            for done, (future, (_, kernel, _, _)) in enumerate(zip(futures, kernels, strict=True)):
                progress("packing dispatches", done, len(kernels))
                try:
                    entry, own = future.result()
                except CannotRunError as error:
                    said.append(
                        Diagnostic(Level.WARNING, f"{kernel.dispatch.title} is left out: {error}")
                    )
                    continue
                entries.append(entry | {"folder": str(done)})
                files |= {f"{done}/{path}": data for path, data in own.items()}
        except BaseException:
            with toolchain.processes.stopped(), workers.stopped():
                threads.shutdown(cancel_futures=True)
            raise
    if not entries:
        raise CannotRunError(
            "; ".join([f"{name} has no kernel to tune", *(d.message for d in said[:1])])
        )
    manifest = {
        "model": os.path.basename(name),
        "device": device_key(target),
        "driver": target.family.device,
        "release": toolchain.release,
        "card": _card(target),
        "situations": [each.sizes.text for each in situations],
        "dispatches": entries,
    }
    return _zipped(
        {bundle.MANIFEST: json.dumps(manifest).encode(), **dict(_program()), **files}
    ), said


def _card(target: Target) -> dict[str, Any]:
    return {
        "target": target.name,
        "pattern": card_pattern(target),
        "is_software": bool(target.lane_access_cycles),
    }


def _entry(
    own: BuiltExecutable,
    kernel: Served,
    launch: Launch,
    counts: list[int],
    built: BuiltModel,
    workers: Workers,
) -> tuple[dict[str, Any], dict[str, bytes]]:
    executable, toolchain, dispatch = own.executable, built.toolchain, kernel.dispatch
    name, size = dispatch.title, kernel.record_key[1]
    is_planned = launch.workload == dispatch.workload
    if not is_planned:
        other = Candidates(executable.text, IreeStage.SOURCES, built.requested, launch.workload)
        name += f" at {','.join(map(str, launch.workload))}"
        size = other.record_key(executable)[1]

    def estimate_of(rival: Rival) -> float | None:
        if is_planned:
            return rival.estimated_seconds
        plans = plans_of(verified(rival.compiled.configured, built.requested, launch.workload))
        return (
            rival.estimated_seconds
            and figures_of(Compiled(), plans, toolchain.target).estimated_seconds
        )

    code = Code(executable.text + executable.resources, "")
    data = workers.call(bundle_data, code, launch, toolchain)
    seconds = estimate_of(kernel.rivals[0]) or _UNKNOWN_SECONDS
    call_seconds = _SOFTWARE_CALL_SECONDS if toolchain.target.lane_access_cycles else _CALL_SECONDS
    repeats = max(1, min(round(call_seconds / seconds), _MOST_REPEATS))
    bindings = _bindings(
        data,
        repeats,
        built.surveys[0].constant_bytes > toolchain.target.cache_bytes,
        toolchain.target,
    )
    files, candidates = {"data.npz": data.arrays}, []
    for place, rival in enumerate(kernel.rivals):
        harness = Harness(rival.compiled.translated + executable.resources, launch, len(bindings))
        functions = harness.launcher(), harness.repeater(bindings, repeats)
        files[f"{place}.vmfb"] = toolchain.harness(
            harness.for_device(toolchain.target.family.device, *functions)
        )
        candidates.append({"config": rival.config, "estimate": estimate_of(rival)})
    entry = {
        "name": name,
        "kernel": kernel.record_key[0],
        "size": size,
        "launches": counts,
        "numbers": [*launch.workload, *launch.constants],
        "repeats": repeats,
        "bindings": [[each.size, each.copies, each.stride] for each in bindings],
        "tensors": data.tensors,
        "candidates": candidates,
    }
    return entry, files


def _served(
    own: BuiltExecutable, kernel: Served, situations: Sequence[Survey]
) -> list[tuple[Launch, list[int]]]:
    """A launch for each of the kernel's workloads, and how often each situation has that."""
    executable, (least, most) = own.executable, kernel.dispatch.rows or (0, None)
    found: dict[tuple[int, ...], tuple[Launch, list[int]]] = {}
    for place, situation in enumerate(situations):
        launches = situation.launches.get(executable.bare_symbol)
        for launch in launches or launches_of(executable, [situation], 1).served:
            if least <= (rows := rows_of(launch.workload, own.row_ordinals)) <= (most or rows):
                _, counts = found.setdefault(launch.workload, (launch, [0] * len(situations)))
                counts[place] += 1
    return list(found.values())


def _bindings(data: BundleData, repeats: int, is_cold: bool, target: Target) -> list[Binding]:
    """Weights that the model's others would push out of the cache are read from ever new copies."""
    bindings = []
    for size, is_constant, used, extent in data.bindings:
        copies = 1
        if is_cold and is_constant and used:
            copies = min(
                repeats, math.ceil(2 * target.cache_bytes / used), _MOST_COPY_BYTES // extent
            )
        bindings.append(Binding(size, max(copies, 1), extent))
    return bindings


def _program() -> Iterator[tuple[str, bytes]]:
    yield from {"__main__.py": _MAIN.encode(), "kconfig/__init__.py": b""}.items()
    yield "kconfig/words.py", Path(words.__file__).read_bytes()
    for path in sorted(Path(standalone.__file__).parent.glob("*.py")):
        yield f"kconfig/standalone/{path.name}", path.read_bytes()


def _zipped(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()

"""Tunes with IREE: drops the candidates that spill and, on a device, times the rest."""

import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from kconfig.backends.data.shapes import resolve_shapes
from kconfig.backends.iree import compiler
from kconfig.backends.tuning import iree_runtime
from kconfig.backends.tuning.iree_builds import JOBS, Builds, Toolchain, repeats_for
from kconfig.backends.tuning.worker import Worker
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.running.computation import Binding
from kconfig.ir.running.excerpt import excerpt
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import shortlist
from kconfig.search.tuning.loop import tune
from kconfig.search.tuning.trials import Candidate, Trials
from kconfig.targets.table import chip_of_card, software_device
from kconfig.targets.target import Target

_SCREENED = 200
"""Without a device: how far down the ranking to look for a candidate that does not spill."""


class IreeTuner:
    def __init__(self, toolchain: Toolchain) -> None:
        self._toolchain = toolchain
        self._worker: Worker[str, float] = Worker()
        self._device: iree_runtime.IreeDevice | None = None

    def open(self) -> tuple[str, str]:
        try:
            compiler.find_tool()
            self._device = self._find_device()
        except compiler.IreeError as error:
            raise CannotRunError(str(error)) from None
        except CannotRunError as error:
            target, test = self._toolchain.target, "does not spill"
            if target.is_spirv:
                test = "compiles"
            elif not target.family.has_assembly:
                test = "compiles, and by `ptxas` if there is one does not spill"
            return "", f"{error}: each kernel gets the best estimated config that {test}"
        return self._device.name, ""

    def _find_device(self) -> iree_runtime.IreeDevice:
        devices = self._worker.ask(iree_runtime.list_devices, self._toolchain.driver)
        target, refusals = self._toolchain.target, []
        if not (fitting := [each for each in devices if not is_other_chip(each.name, target)]):
            raise CannotRunError(
                f"{devices[0].name} is no {target.name}, and its times would be recorded as such; "
                "name that device with --target"
            )
        with tempfile.TemporaryDirectory() as folder:
            self._toolchain.build(iree_runtime.PROBE, module := str(Path(folder, "probe.vmfb")))
            for device in fitting:
                try:
                    self._worker.ask(iree_runtime.probe, device, module)
                    break
                except CannotRunError as error:
                    refusals.append(f"{device.name} ({error})")
            else:
                raise CannotRunError(f"code for {target.arch} does not run on {refusals[0]}")
        assert isinstance(device, iree_runtime.IreeDevice)
        return device

    def tune(
        self,
        lifted: LiftedKernel,
        size: int,
        incumbents: Sequence[Candidate],
        trials: Trials,
        budget: float,
    ) -> None:
        end, kernel, target = time.monotonic() + budget, lifted.kernel, lifted.target
        binding = Binding(lifted.group)
        computation, asked = binding.computation, kernel.requests
        text = excerpt(lifted.group, binding, resolve_shapes(computation, {}, size))
        ranked = shortlist(kernel, target, _SCREENED)
        # IREE knows nothing of pins and splits.
        own: list[Candidate] = [] if asked.pins_anything or asked.splits else [None]
        with tempfile.TemporaryDirectory(prefix="kconfig-") as folder:
            if self._device is None:
                builds = Builds(self._toolchain, lifted, text, folder, is_timed=False)
                _screen(builds, list(dict.fromkeys([*incumbents, *ranked])), own, trials, end)
                return
            # A kernel that adds onto its input would add again with each repeat.
            adds = any(n in computation.inputs for op in computation.ops for n in op.initial)
            repeats = (
                repeats_for(LaunchPlan(kernel, target, ranked[0])) if ranked and not adds else 1
            )
            self._worker.load(
                partial(iree_runtime.module_stopwatch, self._device, computation, size)
            )
            builds = Builds(self._toolchain, lifted, text, folder, repeats)

            def measure(candidate: Candidate) -> float:
                build = builds.of(candidate, may_spill=candidate in (*incumbents, None))
                return self._worker(build.module) / repeats

            tune(
                kernel,
                target,
                measure,
                end - time.monotonic(),
                trials,
                incumbents=[*incumbents, *ranked[:1], *own],
                build=builds.build_all,
                batch=JOBS,
            )

    def close(self) -> None:
        self._worker.close()


def is_other_chip(card: str, target: Target) -> bool:
    """Code runs on all chips of its architecture, and PTX on later ones too, but at their speed."""
    if software := software_device(card):
        return software.arch != target.arch
    chip = chip_of_card(card)
    if chip is None or target.compute_units is None:
        return False
    return (chip.arch, chip.compute_units) != (target.arch, target.compute_units)


def _screen(
    builds: Builds, ranked: list[Candidate], own: list[Candidate], trials: Trials, end: float
) -> None:
    """The first of `ranked` that does not spill wins. IREE's own has no estimate, so comes last."""
    waiting = [each for each in ranked if each not in trials.failures]
    spare = [each for each in own if each not in trials.failures]
    if waiting and waiting[0] in trials.ranking:
        return
    passed: list[Candidate] = []
    while True:
        count = max(JOBS - len(spare), 1)
        wave, waiting, spare = [*waiting[:count], *spare], waiting[count:], []
        builds.build_all(wave)
        for candidate in wave:
            try:
                builds.of(candidate)
                passed.append(candidate)
            except CannotRunError as error:
                trials.fail(candidate, str(error))
        if any(passed) or not waiting or time.monotonic() > end:
            break
    if passed:
        trials.rank(dict.fromkeys(sorted(passed, key=lambda each: each is None)))

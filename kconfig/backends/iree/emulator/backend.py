"""Executes one kernel as IREE builds it, and says what went wrong in the file's own terms."""

import time
from collections.abc import Iterator, Mapping

import numpy as np

from kconfig.backends.iree.emulator.counts import Counts
from kconfig.backends.iree.emulator.dispatch import WHOLE_SECONDS, Dispatch, Observations, Race
from kconfig.backends.iree.emulator.memory import Stray
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.sample import run_sample
from kconfig.backends.iree.emulator.staged import Stageable, Staged
from kconfig.backends.iree.emulator.threads import EndlessLoopError
from kconfig.backends.job import Execution, Hazard, Job, Sample
from kconfig.backends.reference.work import refuse_if_longer
from kconfig.kernel.coverage import reaches_all_of
from kconfig.schedule.arrays import Array


class Emulator:
    def __init__(
        self, kernel: Stageable, arch: str, *, has_config: bool, whole: bool, counts: bool
    ) -> None:
        """With `whole`, no kernel is sampled."""
        self._kernel, self._arch = kernel, arch
        self._has_config, self._whole, self._counts = has_config, whole, counts

    @property
    def shapes(self) -> Mapping[int, tuple[int, ...]]:
        return self._kernel.shapes

    def execute(self, job: Job) -> Execution:
        """The time includes the build, and says nothing about a GPU."""
        start = time.perf_counter()
        staged = self._kernel.stage(job)
        seen = Observations(counts=Counts() if self._counts else None, banks=staged.built.banks)
        name = f"the emulator, in IREE's code for {self._arch}"
        if not self._has_config:
            name += " with IREE's own config"
        elif "lowering_config" not in staged.built.stages.get(
            "executable-sources", "lowering_config"
        ):
            name += " with IREE's own config, as IREE drops the one in the file"
        if self._kernel.lacks_context:
            name += "; IREE may build it otherwise in the whole file, so run its dispatches too"
        try:
            with np.errstate(all="ignore"):
                sample = self._run(staged, seen)
        except EndlessLoopError as error:
            return Execution(
                {}, time.perf_counter() - start, backend=name, hazards=[Hazard(str(error))]
            )
        tensors = job.computation.tensors
        return Execution(
            {
                number: place.read(tensors[number].element)
                for number, place in staged.outputs.items()
            },
            time.perf_counter() - start,
            dict(_unwritten(job, staged)),
            backend=name,
            inputs=staged.inputs,
            hazards=[*map(_stray, seen.strays), *(_race(race, staged) for race in seen.races)],
            sample=sample,
            counts=seen.counts,
        )

    def _run(self, staged: Staged, seen: Observations) -> Sample | None:
        for command in staged.commands:
            if not isinstance(command, Dispatch):
                command()
                continue
            count, seconds = command.shape.workgroups, command.timing()
            # What a later command may read must be computed whole.
            if (
                not self._whole
                and command is staged.commands[-1]
                and seconds(count) > WHOLE_SECONDS
            ):
                return run_sample(command, seconds, staged.outputs, seen)
            refuse_if_longer(seconds(count))
            command.run(np.arange(count), seen)
        return None


def _unwritten(job: Job, staged: Staged) -> Iterator[tuple[int, Array]]:
    for number, place in staged.outputs.items():
        op, position = job.computation.producers[number]
        if reaches_all_of(op.nest, op.nest.outputs[position]):
            buffer = place.buffer
            yield (
                number,
                ~place.per_element(buffer.written, buffer.grain).reshape(job.shapes[number]),
            )


def _stray(stray: Stray) -> Hazard:
    region, verb = stray.region, "writes" if stray.is_store else "reads"
    who = f"thread {stray.thread} of workgroup {stray.workgroup} {verb} {stray.size} bytes"
    if region is None:
        return Hazard(f"{who} through a pointer that leads nowhere")
    if stray.is_store and not region.writable:
        return Hazard(f"{who} of {region.buffer.name}, which is read-only")
    where = f"at byte {stray.offset - region.lowest} of {region.buffer.name}"
    return Hazard(f"{who} {where}, where it has only {int(np.max(region.size)) - region.lowest}")


def _race(race: Race, staged: Staged) -> Hazard:
    workgroups, space = race.conflict.workgroups, race.conflict.space
    memory = "shared memory" if space is Space.SHARED else "global memory"
    who = f"threads of workgroup {workgroups[0]} use the same {memory} with no barrier between"
    if len(workgroups) > 1:
        who = f"workgroups {workgroups[0]} and {workgroups[1]} use the same {memory}"
    places = ((n, place) for n, place in staged.outputs.items() if place.buffer in race.unstable)
    unstable = {number: place.touched(race.unstable[place.buffer]) for number, place in places}
    return Hazard(f"a race: {who}, and the result depends on who comes first", unstable)

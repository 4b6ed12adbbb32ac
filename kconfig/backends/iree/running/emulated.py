"""Launches an executable's translation on the emulator."""

import re
import time
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.emulator.counts import Counts
from kconfig.backends.iree.emulator.decode import decode
from kconfig.backends.iree.emulator.dispatch import Dispatch, Observations, Race
from kconfig.backends.iree.emulator.memory import Region, Stray
from kconfig.backends.iree.emulator.program import Program, Space
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.emulator.threads import KernelFault, Shape
from kconfig.backends.iree.mlir import children, parse, symbol_of
from kconfig.backends.iree.running.exports import export_for, exports_of, results_of
from kconfig.backends.iree.running.interface import Interface
from kconfig.backends.iree.running.sample import (
    BRIEF_WORKGROUPS,
    LEAST_WORKGROUPS,
    run_brief_sample,
    run_traced_sample,
)
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.job import Execution, Hazard, Sample, TooSlowError
from kconfig.words import duration

_WARP = 32
"""NVIDIA's subgroup, which IREE leaves unstated where no instruction depends on it."""
_USUAL_BANKS = 32
_WHOLE_SECONDS = 5
_SMALL_ELEMENTS = 2**17
"""A launch whose tensors have no more takes little longer whole than a sample does."""


class Emulated:
    def __init__(self, translated: str, arch: str) -> None:
        self.name = f"the emulator, in the code built for {arch}"
        self._arch, self._module = arch, parse(translated)
        stated = re.search(r"workgroup_memory_bank_count = (\d+)", translated)
        self.banks = int(stated[1]) if stated else _USUAL_BANKS
        self._programs: dict[str, Program] = {}

    def run(self, interface: Interface, outputs: Mapping[int, Place], effort: Effort) -> Execution:
        """The results stay in the interface's buffers. The time says nothing about a GPU."""
        start = time.perf_counter()
        seen = Observations(counts=Counts() if effort.counts else None, banks=self.banks)
        try:
            with np.errstate(all="ignore"):
                sample = _run(self.dispatch(interface), interface, outputs, seen, effort)
        except KernelFault as fault:
            hazards = [Hazard(str(fault))]
            return Execution({}, time.perf_counter() - start, backend=self.name, hazards=hazards)
        unwritten = {
            n: ~p.per_element(p.buffer.written, p.buffer.grain) for n, p in outputs.items()
        }
        if sample and not sample.is_traced:  # What it has not written, others may.
            unwritten = {n: mask for n, mask in unwritten.items() if n in sample.too_sparse}
        return Execution(
            {number: place.raw() for number, place in outputs.items()},
            time.perf_counter() - start,
            unwritten,
            backend=self.name,
            hazards=[*map(_stray, seen.strays), *(_race(race, outputs) for race in seen.races)],
            sample=sample,
            counts=seen.counts,
        )

    def dispatch(self, interface: Interface) -> Dispatch:
        launch = interface.launch
        export = export_for(exports_of(self._module), launch)
        name, stated = symbol_of(export), export.attributes
        if name not in self._programs:
            (code,) = children(export.parent, "builtin.module")
            shared = _stated(export, "workgroup_local_memory", 0)
            self._programs[name] = decode(ir.SymbolTable(code)[name].operation, self._arch, shared)
        shape = Shape(
            grid=results_of(export.regions[0], launch.workload),
            workgroup_size=tuple(size.value for size in stated["workgroup_size"]),
            subgroup_size=_stated(export, "subgroup_size", _WARP),
        )
        program = self._programs[name]
        arguments: list[Region | int] = [*interface.regions, *launch.constants]
        if len(arguments) != len(program.blocks[0].parameters):
            raise UnknownOpError("how this kernel takes its arguments")
        return Dispatch(program, shape, arguments)


def _stated(export: Any, name: str, default: int) -> int:
    return int(export.attributes[name].value) if name in export.attributes else default


def _run(
    dispatch: Dispatch,
    interface: Interface,
    outputs: Mapping[int, Place],
    seen: Observations,
    effort: Effort,
) -> Sample | None:
    if not (count := dispatch.shape.workgroups):
        return None
    if effort.depth is not Depth.WHOLE:
        seconds, is_brief = dispatch.timing(), effort.depth is Depth.BRIEF
        if (least := seconds(min(count, LEAST_WORKGROUPS))) > effort.most_seconds:
            raise TooSlowError(f"one of its threads would take the emulator {duration(least)}")
        if count > BRIEF_WORKGROUPS and is_brief and _elements(interface) > _SMALL_ELEMENTS:
            return run_brief_sample(dispatch, outputs, seen)
        if count > BRIEF_WORKGROUPS and seconds(count) > _WHOLE_SECONDS:
            traced = run_traced_sample(dispatch, seconds, outputs, seen, _WHOLE_SECONDS)
            return traced or run_brief_sample(dispatch, outputs, seen)
    dispatch.run(np.arange(count), seen)
    return None


def _elements(interface: Interface) -> int:
    return sum(prod(interface.place_of(each).shape) for each in interface.subspans)


def _stray(stray: Stray) -> Hazard:
    region, verb = stray.region, "writes" if stray.is_store else "reads"
    who = f"thread {stray.thread} of workgroup {stray.workgroup} {verb} {stray.size} bytes"
    if region is None:
        return Hazard(f"{who} through a pointer that leads nowhere")
    if stray.is_store and not region.writable:
        return Hazard(f"{who} of {region.buffer.name}, which is read-only")
    where = f"at byte {stray.offset - region.lowest} of {region.buffer.name}"
    return Hazard(f"{who} {where}, where it has only {int(np.max(region.size)) - region.lowest}")


def _race(race: Race, outputs: Mapping[int, Place]) -> Hazard:
    workgroups, space = race.conflict.workgroups, race.conflict.space
    memory = "shared memory" if space is Space.SHARED else "global memory"
    who = f"threads of workgroup {workgroups[0]} use the same {memory} with no barrier between"
    if len(workgroups) > 1:
        who = f"workgroups {workgroups[0]} and {workgroups[1]} use the same {memory}"
    places = ((n, place) for n, place in outputs.items() if place.buffer in race.unstable)
    unstable = {number: place.touched(race.unstable[place.buffer]) for number, place in places}
    return Hazard(f"a race: {who}, and the result depends on who comes first", unstable)

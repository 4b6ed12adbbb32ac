"""The memory sectors that one executable moves, by the emulator's count."""

from dataclasses import dataclass

import numpy as np

from kconfig.backends.iree.executables import executables_in
from kconfig.backends.iree.mlir import all_named, parse
from kconfig.backends.iree.running.emulated import Emulated
from kconfig.backends.iree.running.interface import Interface
from kconfig.backends.iree.running.survey import made_up_launch
from kconfig.targets.target import Target
from tools.checks import compiler

DYNAMIC_SIZE = 1000
"""Near what the cost model assumes, but no multiple of a large tile."""
_SAMPLE = 5
"""Workgroups, evenly spaced over the grid."""


@dataclass(frozen=True)
class Traffic:
    sectors: int
    """Loaded and stored, scaled from the sample to the grid."""
    workgroups: int
    subgroups: int

    def fill(self, target: Target) -> tuple[float, float]:
        """The shares of the units that get a workgroup, and of the SIMDs that get a subgroup."""
        units = target.planned_compute_units
        return min(self.workgroups / units, 1), min(
            self.subgroups / units / target.simds_per_unit, 1
        )


def traffic(executable: str, target: Target) -> Traffic:
    """On buffers of zeros."""
    module = parse(executable)  # Its ops live only as long as it does.
    function = all_named(module, "func.func")[0]
    interface = Interface(function, made_up_launch(function, DYNAMIC_SIZE)).allocate()
    start = "--compile-from=executable-sources"
    translated = compiler.compile_to("executable-targets", executable, target, start)
    emulated = Emulated(executables_in(translated)[0].text, target.arch)
    dispatch = emulated.dispatch(interface)
    total = dispatch.shape.workgroups
    sample = np.unique((np.arange(_SAMPLE) * 2 + 1) * total // (2 * _SAMPLE))
    with np.errstate(all="ignore"):
        counts = dispatch.count(sample, emulated.banks)
    sectors = (counts.loaded_sectors + counts.stored_sectors) * total // len(sample)
    return Traffic(sectors, total, total * dispatch.shape.subgroups)

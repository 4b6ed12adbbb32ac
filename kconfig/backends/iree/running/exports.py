"""Which of a translation's entry points a launch takes, and with how many workgroups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.mlir import children, ops_in, symbol_of
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.numbers import Numbers, scalar_of
from kconfig.schedule.arrays import Array


def exports_of(module: Any) -> dict[str, Any]:
    executables = children(module, "hal.executable")
    variants = (each for op in executables for each in children(op, "hal.executable.variant"))
    exports = (each for op in variants for each in children(op, "hal.executable.export"))
    return {symbol_of(each): each for each in exports}


def export_for(exports: Mapping[str, Any], launch: Launch) -> Any:
    export = exports[launch.export]
    while export.regions[1].blocks and not results_of(export.regions[1], launch.workload)[0]:
        export = exports[export.attributes["condition_fallback"].value]
    return export


def results_of(region: Any, workload: Sequence[int]) -> tuple[int, ...]:
    """Of an export's region, which takes the device and then the workload."""

    def argument(value: Any) -> Array:
        if not isinstance(value, ir.BlockArgument):
            raise UnknownOpError(f"{value.owner.name} in a count of workgroups")
        return np.asarray(scalar_of(value).of(workload[value.arg_number - 1]))

    if not region.blocks:
        raise UnknownOpError("an entry point without a count of workgroups")
    return tuple(Numbers(argument).wholes(ops_in(region.blocks[0])[-1].operands))

"""The ops that IREE runs in order on one thread for each row: sorts, scans and some scatters."""

from dataclasses import dataclass
from math import prod
from typing import Any

from kconfig.backends.iree.mlir import all_named
from kconfig.backends.iree.running.interface import Interface
from kconfig.kernel.computation import CannotRunError

STEP_SECONDS = 1e-7
"""A step waits for its load, and a GPU's caches answer in some 150 cycles."""
STEPS_PER_ROUND = 500
"""They take as long as a trip of a loop on the host, which submits launches: some 50 us."""
_PREFIX = "iree_linalg_ext."


@dataclass(frozen=True, order=True)
class SerialWork:
    steps: int
    """Of each thread, one after the other."""
    threads: int
    """The most that have something to do."""


def serial_work(interface: Interface) -> SerialWork | None:
    names = (_PREFIX + name for name in ("sort", "scan", "topk", "scatter", "arg_compare"))
    try:
        return max(
            (_work(op, interface) for op in all_named(interface.function, *names)), default=None
        )
    except CannotRunError:
        return None


def _work(op: Any, interface: Interface) -> SerialWork:
    name, shape = op.name.removeprefix(_PREFIX), interface.shape_of(op.operands[0])
    if name == "scatter":
        is_unique = op.attributes["unique_indices"].value
        updates = prod(interface.shape_of(op.operands[1])) // len(op.attributes["dimension_map"])
        steps = 1 if is_unique else updates
        return SerialWork(steps, prod(shape) // max(steps, 1))
    axis = op.attributes["dimension"].value
    length = shape[axis]
    # It is a bubble sort, and a top-k passes each element down its list.
    each = {
        "sort": length,
        "topk": interface.shape_of(op.results[0])[axis] if name == "topk" else 1,
    }
    return SerialWork(length * each.get(name, 1), prod(shape) // max(length, 1))

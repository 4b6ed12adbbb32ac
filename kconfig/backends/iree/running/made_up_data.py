"""Random but valid inputs for a dispatch that numpy has no model of."""

from math import prod
from typing import Any

import numpy as np

from kconfig.backends.iree.mlir import all_named, maker_of, walk
from kconfig.backends.iree.running.interface import Interface, is_read
from kconfig.backends.iree.running.tensors import Place
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

_SCATTER, _GATHER = "iree_linalg_ext.scatter", "iree_linalg_ext.gather"
_DIVISIONS = "arith.div", "arith.rem", "arith.ceildiv", "arith.floordiv"
_LARGEST_INTEGER = 100
_FLOAT_STEPS = 8
"""Floats are multiples of 1/8 below 2, which even 16 bits add up without much rounding."""


def fill(interface: Interface, seed: int) -> None:
    """What is only written is poisoned, so that a gap shows."""
    random = np.random.default_rng(seed)
    steering = [op for op in walk(interface.function) if _takes_subscripts(op)]
    divides = any(op.name.startswith(_DIVISIONS) for op in walk(interface.function))
    for subspan in interface.subspans:
        place = interface.place_of(subspan)
        if not is_read(subspan):
            place.poison()
        elif place.scalar.is_float:
            steps = random.integers(-2 * _FLOAT_STEPS, 2 * _FLOAT_STEPS, place.shape, np.int8)
            place.write((steps + np.float32(0.5)) / _FLOAT_STEPS)
        elif steering:  # Every tensor has an element 0, and most have another.
            low, high = int(divides), 2 if prod(place.shape) > 1 else 1
            place.write(random.integers(low, max(high, low + 1), place.shape))
        else:
            place.write(random.integers(int(divides), _LARGEST_INTEGER, place.shape))
    for op in all_named(interface.function, _SCATTER, _GATHER):
        _write_indices(interface, op, random)


def has_made_up_subscripts(function: Any) -> bool:
    """Whether `fill` can only hope that they stay within their tensors."""
    return any(op.name == "tensor.extract" and _takes_subscripts(op) for op in walk(function))


def refuse_repeated_indices(interface: Interface) -> None:
    """Raises `CannotRunError` where the data breaks a scatter's promise, and so any kernel."""
    for op in all_named(interface.function, _SCATTER):
        if op.attributes["unique_indices"].value:
            indices = _behind(interface, op.operands[1]).raw()
            places = indices.reshape(-1, len(op.attributes["dimension_map"]))
            if len(np.unique(places, axis=0)) < len(places):
                raise CannotRunError(
                    "its scatter has unique_indices(true), but these inputs repeat an index; "
                    "give others with --input"
                )


def _takes_subscripts(op: Any) -> bool:
    is_scalar = op.name == "tensor.extract" and len(op.operands) == 1
    return op.name in (_SCATTER, _GATHER, "tensor.extract") and not is_scalar


def _write_indices(interface: Interface, op: Any, random: np.random.Generator) -> None:
    """Distinct where the tensor has room. Both ops take their indices second."""
    indices = _behind(interface, op.operands[1])
    is_scatter = op.name == _SCATTER
    whole = interface.shape_of(op.operands[-1 if is_scatter else 0])
    slices = interface.shape_of(op.operands[0 if is_scatter else -1])
    axes = list(op.attributes["dimension_map"])
    count = prod(indices.shape) // len(axes)
    batch_rank = next(n for n in range(len(slices), -1, -1) if prod(slices[:n]) == count or not n)
    extents = dict(zip(reversed(range(len(whole))), reversed(slices[batch_rank:]), strict=False))
    room = [max(whole[axis] // max(extents.get(axis, 1), 1), 1) for axis in axes]
    is_unique = is_scatter and op.attributes["unique_indices"].value
    if is_unique and count > prod(room):
        raise CannotRunError("it has more unique indices than places for them at these sizes")
    chosen = random.choice(prod(room), count, replace=not is_unique)
    places: Array = np.stack(np.unravel_index(chosen, room), -1) * [extents.get(a, 1) for a in axes]
    indices.write(places.reshape(indices.shape))


def _behind(interface: Interface, value: Any) -> Place:
    """Through a fused op that only converts the indices."""
    op = maker_of(value)
    if op.name == "linalg.generic" and len(op.operands) == 2:
        return _behind(interface, op.operands[0])
    return interface.source(value)

"""Chooses the workgroups that stand for a large dispatch, and finds what each of them writes."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product

import numpy as np

from kconfig.backends.iree.emulator.dispatch import Dispatch, Observations
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.job import Sample
from kconfig.backends.reference.views import Block
from kconfig.schedule.arrays import Array

_MOST_WORKGROUPS = 16
"""The corners and the middle of a result of rank 3, and some more. Each costs the reference too."""
LEAST_WORKGROUPS = 4
"""The first, the last, and one on each edge of a matrix, however long they take."""
_CORNER_ELEMENTS = 2**14
"""In a matrix, a corner then has a whole tile of any config."""


def run_sample(
    dispatch: Dispatch,
    seconds: Callable[[int], float],
    outputs: Mapping[int, Place],
    seen: Observations,
    budget: float,
) -> Sample:
    """All workgroups are traced first, so an element that none of them writes shows anywhere."""
    total = dispatch.shape.workgroups
    conflicts = dispatch.trace_stores(seen)
    owners = {
        number: place.per_element(conflicts.writers(place.buffer), place.buffer.grain) - 1
        for number, place in outputs.items()
    }
    wanted = dict.fromkeys(
        [0, total - 1, *(n for each in owners.values() for n in _landmarks(each) if n >= 0)]
    )
    counts = range(LEAST_WORKGROUPS, _MOST_WORKGROUPS + 1)
    count = max((n for n in counts if seconds(n) <= budget), default=LEAST_WORKGROUPS)
    chosen = np.sort(list(wanted)[:count])
    dispatch.run(chosen, seen, conflicts)
    checked = {number: np.isin(each, chosen) for number, each in owners.items()}
    regions = [_boxes({n: each == workgroup for n, each in owners.items()}) for workgroup in chosen]
    return Sample(len(chosen), total, list(filter(None, regions)), checked)


def corners(shapes: Mapping[int, tuple[int, ...]]) -> Sample:
    """Where a device has run all workgroups, the parts that are worth the reference's time."""
    checked = {number: np.zeros(shape, bool) for number, shape in shapes.items()}
    regions = []
    for share in (0, 0.5, 1):
        regions.append({number: _corner(shape, share) for number, shape in shapes.items()})
        for number, box in regions[-1].items():
            checked[number][tuple(slice(each.start, each.stop) for each in box)] = True
    return Sample(0, 0, regions, checked)


def _corner(shape: tuple[int, ...], share: float) -> Block:
    side = max(int(_CORNER_ELEMENTS ** (1 / max(sum(size > 1 for size in shape), 1))), 2)
    starts = (int(max(size - side, 0) * share) for size in shape)
    return tuple(range(at, min(at + side, size)) for at, size in zip(starts, shape, strict=True))


def _landmarks(owners: Array) -> Iterator[int]:
    """The owners of the corners, innermost dimension first, and then of the middle."""
    ends = [sorted({0, size - 1}) for size in owners.shape]
    yield from (int(owners[corner]) for corner in product(*ends))
    yield int(owners[tuple(size // 2 for size in owners.shape)])


def _boxes(masks: Mapping[int, Array]) -> dict[int, Block]:
    return {number: _box(mask) for number, mask in masks.items() if mask.any()}


def _box(mask: Array) -> Block:
    axes = range(mask.ndim)
    used = (np.flatnonzero(mask.any(tuple(a for a in axes if a != axis))) for axis in axes)
    return tuple(range(each[0], each[-1] + 1) for each in used)

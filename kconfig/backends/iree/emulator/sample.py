"""Chooses the workgroups that stand for a large dispatch, and finds what each of them writes."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product

import numpy as np

from kconfig.backends.iree.emulator.dispatch import WHOLE_SECONDS, Dispatch, Observations
from kconfig.backends.iree.emulator.tensors import Place
from kconfig.backends.job import Sample
from kconfig.backends.reference.views import Block
from kconfig.backends.reference.work import refuse_if_longer
from kconfig.schedule.arrays import Array

_MOST_WORKGROUPS = 16
"""The corners and the middle of a result of rank 3, and some more. Each costs the reference too."""
_LEAST_WORKGROUPS = 4
"""The first, the last, and one on each edge of a matrix, however long they take."""


def run_sample(
    dispatch: Dispatch,
    seconds: Callable[[int], float],
    outputs: Mapping[int, Place],
    seen: Observations,
) -> Sample:
    """All workgroups are traced first, so an element that none of them writes shows anywhere."""
    total = dispatch.shape.workgroups
    refuse_if_longer(seconds(min(total, _LEAST_WORKGROUPS)))
    conflicts = dispatch.trace_stores(seen)
    owners = {
        number: place.per_element(conflicts.writers(place.buffer), place.buffer.grain) - 1
        for number, place in outputs.items()
    }
    wanted = dict.fromkeys(
        [0, total - 1, *(n for each in owners.values() for n in _landmarks(each) if n >= 0)]
    )
    counts = range(_LEAST_WORKGROUPS, _MOST_WORKGROUPS + 1)
    count = max((n for n in counts if seconds(n) <= WHOLE_SECONDS), default=_LEAST_WORKGROUPS)
    chosen = np.sort(list(wanted)[:count])
    finished = {
        n: place.per_element(place.buffer.written, place.buffer.grain).copy()
        for n, place in outputs.items()
    }
    dispatch.run(chosen, seen, conflicts)
    regions = [_boxes({n: each == workgroup for n, each in owners.items()}) for workgroup in chosen]
    # What an earlier dispatch wrote, and this one leaves alone, is known whole.
    finished = {number: mask & (owners[number] < 0) for number, mask in finished.items()}
    checked = {number: np.isin(each, chosen) | finished[number] for number, each in owners.items()}
    return Sample(len(chosen), total, list(filter(None, [*regions, _boxes(finished)])), checked)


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

"""Chooses the workgroups that stand for a large dispatch, and finds what each of them writes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import product

import numpy as np

from kconfig.backends.iree.emulator.conflicts import Conflicts
from kconfig.backends.iree.emulator.dispatch import Dispatch, Observations
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.job import Sample
from kconfig.backends.reference.views import Block
from kconfig.schedule.arrays import Array

_MOST_WORKGROUPS = 16
"""The corners and the middle of a result of rank 3, and some more. Each costs the reference too."""
LEAST_WORKGROUPS = 4
"""The first, the last, and one on each edge of a matrix, however long they take."""
BRIEF_WORKGROUPS = 6
_TRACING = 6
"""Times the budget of the sample itself."""
_CORNER_ELEMENTS = 2**14
"""In a matrix, a corner then has a whole tile of any config."""


def run_traced_sample(
    dispatch: Dispatch,
    seconds: Callable[[int], float],
    outputs: Mapping[int, Place],
    seen: Observations,
    budget: float,
) -> Sample | None:
    """All workgroups are traced first, so an element that none of them writes shows anywhere.

    None if that alone would take long.
    """
    total = dispatch.shape.workgroups
    tracer = replace(dispatch, program=dispatch.program.store_addresses)
    if tracer.timing()(total) > _TRACING * budget:
        return None
    conflicts = dispatch.trace_stores(seen)
    owners = _owners(outputs, conflicts)
    wanted = dict.fromkeys(
        [0, total - 1, *(n for each in owners.values() for n in _landmarks(each) if n >= 0)]
    )
    counts = range(LEAST_WORKGROUPS, _MOST_WORKGROUPS + 1)
    count = max((n for n in counts if seconds(n) <= budget), default=LEAST_WORKGROUPS)
    chosen = np.sort(list(wanted)[:count])
    dispatch.run(chosen, seen, conflicts)
    return _sample(chosen, total, owners)


def run_brief_sample(
    dispatch: Dispatch, outputs: Mapping[int, Place], seen: Observations
) -> Sample:
    """The first two, the last two, and some between. The last has every edge of the result."""
    total = dispatch.shape.workgroups
    chosen = np.unique([0, 1, int(total * 0.382), int(total * 0.618), total - 2, total - 1])
    owners = _owners(outputs, dispatch.run(chosen, seen))
    most = {
        n: max(int(np.count_nonzero(each == own)) for own in chosen) for n, each in owners.items()
    }
    too_sparse = frozenset(n for n, each in owners.items() if most[n] * total < each.size)
    return replace(_sample(chosen, total, owners), is_traced=False, too_sparse=too_sparse)


def _owners(outputs: Mapping[int, Place], conflicts: Conflicts) -> dict[int, Array]:
    """Each element's workgroup, or -1."""
    return {
        n: p.per_element(conflicts.writers(p.buffer), p.buffer.grain) - 1
        for n, p in outputs.items()
    }


def _sample(chosen: Array, total: int, owners: Mapping[int, Array]) -> Sample:
    masks = [{n: each == workgroup for n, each in owners.items()} for workgroup in chosen]
    checked = {number: np.any([each[number] for each in masks], axis=0) for number in owners}
    return Sample(len(chosen), total, list(filter(None, map(_boxes, masks))), checked)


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

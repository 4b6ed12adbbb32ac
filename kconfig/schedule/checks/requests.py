"""Whether a schedule gives what the user asked for on the op: pins, and chunks for a split."""

from collections.abc import Iterator

import numpy as np

from kconfig.schedule import rules
from kconfig.schedule.arrays import Ints, ceil_div, is_zero, maximum, minimum, product
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.split import split_loops

NO_INTRINSIC = "none"
_MOST_IMBALANCE = 1.25
"""The largest chunk over the mean. Beyond it the other devices idle a fifth of the time."""


def check_pins(case: Case) -> Iterator[Verdict]:
    requests, tiling, root = case.kernel.requests, case.tiling, case.kernel.root
    message = "{what} is pinned to {wanted}, but the config has {actual}"
    if requests.threads:
        yield rules.PIN.broken_if(
            case.threads != requests.threads,
            message,
            what="the thread count",
            wanted=requests.threads,
            actual=case.threads,
        )
    if requests.intrinsic:
        actual = tiling.intrinsic.name if tiling.intrinsic else NO_INTRINSIC
        yield rules.PIN.broken_if(
            actual != requests.intrinsic,
            message,
            what="the intrinsic",
            wanted=requests.intrinsic,
            actual=actual,
        )
    # An implicit GEMM keeps the parallel loops, and steps through all the others as one.
    same_loops = dict(zip(root.parallel_loops, tiling.nest.parallel_loops, strict=True))
    if tiling.nest.rank == root.rank:
        same_loops |= zip(root.reduction_loops, tiling.nest.reduction_loops, strict=True)
    for loop, wanted in enumerate(requests.tile):
        if wanted:
            stated = tiling.stated[same_loops.get(loop, -1)]
            size = (root.extents[loop] or 0) if is_zero(stated) else stated
            yield rules.PIN.broken_if(
                size != wanted, message, what=f"loop {loop}'s tile", wanted=wanted, actual=size
            )


def check_split(case: Case) -> Iterator[Verdict]:
    requests, root, tiling = case.kernel.requests, case.kernel.root, case.tiling
    if not requests.splits:
        return
    multiples = requests.split_constraint or (1,) * len(root.parallel_loops)
    cut = split_loops(root, requests.split_in_2d)
    extents: list[int] = []
    granules: list[Ints] = []
    for loop, own, multiple in zip(
        root.parallel_loops, tiling.nest.parallel_loops, multiples, strict=True
    ):
        extent = root.extents[loop]
        if multiple == 0:
            message = "the split constraint on loop {loop} is 0, but must be at least 1"
            yield rules.SPLIT_CONSTRAINT.broken_if(True, message, loop=loop)
            return
        tile = tiling.stated[own]
        granule = multiple if is_zero(tile) else tile // np.gcd(tile, multiple) * multiple
        yield rules.SPLIT_CONSTRAINT.broken_if(
            (extent or 0) % multiple != 0,
            "the split constraint on loop {loop} is {multiple}, which does not divide its {extent} "
            "elements; with the tile, chunks would be multiples of {granule}",
            loop=loop,
            multiple=multiple,
            extent=extent,
            granule=granule,
        )
        if loop in cut and extent:
            extents.append(extent)
            granules.append(extent if is_zero(tile) else minimum(granule, extent))
    if len(extents) < len(cut) or not cut:
        return
    allowed = product(
        extent // multiples[root.parallel_loops.index(loop)]
        for loop, extent in zip(cut, extents, strict=True)
    )
    # A constraint with no count still says that the op will be split, so into two at least.
    wanted = minimum(requests.chunks or 2, maximum(allowed, 1))
    counts = list(map(ceil_div, extents, granules))
    yield rules.SPLIT_CHUNKS.broken_if(
        product(counts) < wanted,
        "tile and split constraint make chunks multiples of {granules}, so loops of {extents} give "
        "only {possible} of the {wanted} chunks wanted",
        granules=granules,
        extents=extents,
        possible=product(counts),
        wanted=wanted,
    )
    if requests.chunks:
        largest = ceil_div(product(counts), wanted) * product(granules)
        finest = ceil_div(maximum(allowed, 1), wanted) * (product(extents) // maximum(allowed, 1))
        yield rules.SPLIT_BALANCE.broken_if(
            largest > _MOST_IMBALANCE * finest,
            "chunks that are multiples of {granules} leave one with {largest} indices of the "
            "cut loops, where "
            "{finest} would do: the other devices wait for it",
            granules=granules,
            largest=largest,
            finest=finest,
        )

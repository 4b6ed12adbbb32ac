"""Cuts a range into chunks for several devices, by the rules of Celerity 0.7's `split.cc`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from math import isqrt, lcm, prod
from operator import le

from kconfig.kernel.nest import Extent, LoopNest

MOST_CHUNKS = 65536
"""Far more than the devices of one job, and few enough to list in seconds."""
_SQUARE_PERCENT = 95, 105
"""Celerity calls a range square if sqrt(volume) lies strictly within this of its first size."""

Pair = tuple[int, int]


class SplitError(ValueError):
    """A split that cannot be made. The message says why."""


@dataclass(frozen=True)
class Box:
    """A chunk of a range, or a region of a tensor. A size of None runs to a dynamic end."""

    offset: tuple[int, ...]
    size: tuple[Extent, ...]

    @staticmethod
    def of(spans: Iterable[tuple[int, Extent]]) -> "Box":
        """From each dimension's offset and size."""
        pairs = list(spans)
        return Box(tuple(start for start, _ in pairs), tuple(size for _, size in pairs))

    @property
    def stop(self) -> tuple[Extent, ...]:
        return tuple(n and start + n for start, n in zip(self.offset, self.size, strict=True))

    def holds(self, inner: "Box") -> bool:
        return all(map(le, self.offset, inner.offset)) and all(
            stop is None or (own is not None and own <= stop)
            for stop, own in zip(self.stop, inner.stop, strict=True)
        )

    def __str__(self) -> str:
        spans = zip(self.offset, self.stop, strict=True)
        return " x ".join(f"[{start}, {stop or '?'})" for start, stop in spans) or "[]"


def split_loops(nest: LoopNest, in_2d: bool) -> tuple[int, ...]:
    """The loops that a split cuts. Unit loops are passed over, or a batch of 1 would defeat it."""
    return tuple(d for d in nest.parallel_loops if nest.extents[d] != 1)[: 2 if in_2d else 1]


def split_range(
    size: Sequence[int],
    chunks: int,
    *,
    local: Sequence[int] = (),
    constraint: Sequence[int] = (),
    offset: Sequence[int] = (),
    in_2d: bool = False,
) -> list[Box]:
    """At most `chunks` chunks, each a multiple of both the local size and the constraint."""
    _check_count(chunks)
    if not size or min(size) < 1:
        raise SplitError(f"the global size {_listed(size)} is empty")
    local = _one_each("local size", local, len(size), "dimension")
    constraint = _one_each("split constraint", constraint, len(size), "dimension")
    offset = _one_each("offset", offset, len(size), "dimension", default=0)
    if not _divides(local, size):
        raise SplitError(
            f"the local size {_listed(local)} does not divide the global size {_listed(size)}"
        )
    granule = tuple(map(lcm, local, constraint))
    _check_constraint(constraint, granule, size, f"the local size {_listed(local)}")
    cut = dict(enumerate(granule[: 2 if in_2d else 1]))
    return _split(Box(offset, tuple(size)), cut, chunks)


def split_nest(
    nest: LoopNest,
    tile: Sequence[Extent],
    chunks: int,
    *,
    constraint: Sequence[int] = (),
    in_2d: bool = False,
) -> list[Box]:
    """Chunks of an op's parallel loops, given the workgroup's tile of each (None: all of it).

    The tile need not divide its loop, so the last chunk along a loop may be ragged.
    """
    _check_count(chunks)
    size = tuple(nest.extents[loop] for loop in nest.parallel_loops)
    constraint = _one_each("split constraint", constraint, len(size), "parallel loop")
    local = [own or extent or 1 for own, extent in zip(tile, size, strict=True)]
    granule = tuple(map(lcm, local, constraint))
    _check_constraint(constraint, granule, size, f"the workgroup tile {_listed(local)}")
    cut = {}
    for loop in split_loops(nest, in_2d) if chunks > 1 else ():
        if nest.extents[loop] is None:
            raise SplitError(f"loop {loop} is dynamic, so it cannot be cut before the launch")
        dimension = nest.parallel_loops.index(loop)
        cut[dimension] = granule[dimension]
    return _split(Box((0,) * len(size), size), cut, chunks)


def split_outcome(
    sizes: Sequence[int], granules: Sequence[int], chunks: int, volume: int
) -> tuple[int, int]:
    """How many chunks cutting these dimensions gives, and the indices in the largest."""
    counts = _counts(sizes, granules, chunks, volume)
    longest = (
        min(-(-size // (granule * count)) * granule, size)
        for size, granule, count in zip(sizes, granules, counts, strict=True)
    )
    return prod(counts), prod(longest)


def _counts(
    sizes: Sequence[int], granules: Sequence[int], chunks: int, volume: int
) -> Sequence[int]:
    most = [-(-size // granule) for size, granule in zip(sizes, granules, strict=True)]
    if len(sizes) == 2:
        return _counts_2d(chunks, (sizes[0], sizes[1]), (most[0], most[1]), volume)
    return [min(chunks, limit) for limit in most]


def _check_count(chunks: int) -> None:
    if not 1 <= chunks <= MOST_CHUNKS:
        raise SplitError(f"the chunk count must be from 1 to {MOST_CHUNKS}, not {chunks}")


def _one_each(
    what: str, values: Sequence[int], rank: int, unit: str, default: int = 1
) -> tuple[int, ...]:
    if values and len(values) != rank:
        raise SplitError(f"the {what} {_listed(values)} needs one entry per {unit}, so {rank}")
    if min(values, default=0) < 0:
        raise SplitError(f"the {what} {_listed(values)} has a negative entry")
    return tuple(values) or (default,) * rank


def _check_constraint(
    constraint: Sequence[int], granule: Sequence[int], size: Sequence[Extent], local: str
) -> None:
    if _divides(constraint, size):
        return
    problem = "has a zero" if 0 in constraint else f"does not divide the range {_listed(size)}"
    raise SplitError(
        f"the split constraint {_listed(constraint)} {problem}; "
        f"with {local} the effective granule is {_listed(granule)}"
    )


def _divides(divisors: Sequence[int], size: Sequence[Extent]) -> bool:
    return all(d and (extent or 0) % d == 0 for d, extent in zip(divisors, size, strict=True))


def _listed(values: Sequence[Extent]) -> str:
    return f"[{', '.join('?' if value is None else str(value) for value in values)}]"


def _split(whole: Box, granules: Mapping[int, int], chunks: int) -> list[Box]:
    """Cuts the dimensions that `granules` names. The later one varies fastest."""
    sizes = [whole.size[dimension] or 1 for dimension in granules]
    counts = _counts(sizes, list(granules.values()), chunks, prod(filter(None, whole.size)))
    spans: list[Sequence[tuple[int, Extent]]] = [
        [span] for span in zip(whole.offset, whole.size, strict=True)
    ]
    for (dimension, granule), size, count in zip(granules.items(), sizes, counts, strict=True):
        spans[dimension] = _cut(whole.offset[dimension], size, granule, count)
    return list(map(Box.of, product(*spans)))


def _cut(start: int, size: int, granule: int, count: int) -> list[Pair]:
    """Offsets and sizes. The first chunks take the granules that are left over."""
    each, spare = divmod(-(-size // granule), count)
    edges = [min((n * each + min(n, spare)) * granule, size) for n in range(count + 1)]
    return [(start + low, high - low) for low, high in pairwise(edges)]


def _counts_2d(chunks: int, sizes: Pair, most: Pair, volume: int) -> Pair:
    """Of the factor pairs of `chunks` that give the most chunks, the one nearest to a square."""
    low, high = ((percent * sizes[0]) ** 2 for percent in _SQUARE_PERCENT)
    is_square = low < volume * 100**2 < high

    def merit(counts: Pair) -> Pair:
        edges = 0 if is_square else sizes[0] // counts[0] + sizes[1] // counts[1]
        return prod(counts), -edges

    def oriented(small: int) -> Pair:
        # `max` keeps the first of equals, so a tie gives the larger factor to dimension 0.
        turns = (chunks // small, small), (small, chunks // small)
        return max(((min(a, most[0]), min(b, most[1])) for a, b in turns), key=merit)

    factors = (small for small in range(isqrt(chunks), 0, -1) if chunks % small == 0)
    return max(map(oriented, factors), key=prod)

"""What every strategy comes down to: tiles, and the workers that share each one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kconfig.kernel.nest import ASSUMED_EXTENT, Extent, LoopNest, Operand
from kconfig.kernel.roles import Matmul, attention_matmuls
from kconfig.schedule.arrays import Ints, Mask, Sizes, any_of, ceil_div, is_zero, minimum, product
from kconfig.targets.intrinsics import Intrinsic


@dataclass(frozen=True)
class Tiling:
    """The footprint and the cost model see a schedule only through this."""

    nest: LoopNest
    """The loops that the lists go by. Its parallel loops are the root's."""
    stated: Sizes
    """Elements per workgroup or per step, as written; 0 where a loop is not tiled."""
    tile: Sizes
    """Elements that a workgroup really computes per step, padding included."""
    workers: Sizes
    """Among how many threads each loop's tile is shared; subgroups, if there is an intrinsic."""
    vector: Sizes
    """Neighbouring elements that one thread holds."""
    order: tuple[int, ...]
    """The loops, from the one that varies slowest with the thread id to the fastest."""
    staged: tuple[int, ...] = ()
    """Positions of the inputs that are copied to shared memory."""
    intrinsic: Intrinsic | None = None
    is_llvmgpu: bool = True
    """Whether that back end of IREE makes the code. It loads all of a step at once, and keeps
    attention's queries in registers. Other code loads one `vector` at a time."""
    splits_scores: bool = False
    """Whether threads with the same queries split the keys in attention's first product."""
    asks_for_prefetch: bool = False
    loads_directly: bool = False
    """Whether staged inputs go from global to shared memory without passing through registers."""
    loops_over_edges: bool = False
    """Whether work that threads cannot share evenly becomes a loop, and not a mask."""
    keeps_partial_sums: bool = False
    image: Operand | None = None
    """The convolution's input, if the nest reads patches that are gathered from it."""

    @cached_property
    def share(self) -> Sizes:
        """One worker's part of the tile."""
        return tuple(map(ceil_div, self.tile, self.workers))

    @cached_property
    def scoring_share(self) -> Sizes:
        """The same in attention's first product."""
        _, values = attention_matmuls(self.nest)
        sharers = product(self.workers[loop] for loop in values.n if self.splits_scores)
        return tuple(
            ceil_div(size, sharers) if loop in values.k[-1:] else size
            for loop, size in enumerate(self.share)
        )

    def trips(self, loop: int, extent: int | None = None) -> Ints:
        """Tiles along a loop, of its own or the given extent; for rules, whatever is planned."""
        if is_zero(self.stated[loop]):
            return 1
        return ceil_div(extent or assumed(self.nest.extents[loop]), self.stated[loop])

    @property
    def has_steps(self) -> Mask:
        """Whether some reduction takes more than one."""
        return any_of(self.trips(loop) > 1 for loop in self.nest.reduction_loops)

    @property
    def has_dynamic_steps(self) -> bool:
        loops = (loop for loop in self.nest.reduction_loops if self.nest.extents[loop] is None)
        return any(not is_zero(self.stated[loop]) for loop in loops)

    def planned_trips(self, loop: int) -> Ints:
        return self.trips(loop, self.nest.planned_extents[loop])

    def is_ragged(self, loop: int) -> Mask:
        """Whether the loop's last tile may reach past its end."""
        extent = self.nest.extents[loop]
        return extent is None or self.trips(loop) * self.tile[loop] != extent

    def needs_mask(self, loop: int) -> Mask:
        return self.is_ragged(loop) & (self.tile[loop] > 1)

    def varies(self, loop: int) -> Mask:
        """Whether the compiler cannot tell how many of the loop's elements a tile has."""
        extent, stated = self.nest.extents[loop], self.stated[loop]
        if extent is None:
            return stated != 1
        return False if is_zero(stated) else (stated < extent) & (extent % stated != 0)


def assumed(extent: Extent) -> int:
    return ASSUMED_EXTENT if extent is None else extent


def intrinsic_spans(
    intrinsic: Intrinsic | None, matmul: Matmul | None, rank: int
) -> tuple[int, ...]:
    """The elements of each loop that one intrinsic covers."""
    if not (intrinsic and matmul and matmul.inner_loops):
        return (1,) * rank
    spans = dict(zip(matmul.inner_loops, intrinsic.shape, strict=True))
    return tuple(spans.get(loop, 1) for loop in range(rank))


def stated_tiles(nest: LoopNest, workgroup: Sizes, reduction: Sizes) -> Sizes:
    """IREE ignores `workgroup` on reduction loops, which it cannot share among workgroups."""
    return tuple(
        reduction[loop] if loop in nest.reduction_loops else workgroup[loop]
        for loop in range(nest.rank)
    )


def clamped(nest: LoopNest, stated: Sizes) -> Sizes:
    """The tiles, cut down to their loops. A loop that is not tiled is one tile."""
    return tuple(
        assumed(extent) if is_zero(size) else size if extent is None else minimum(size, extent)
        for size, extent in zip(stated, nest.extents, strict=True)
    )


def region(operand: Operand, tile: Sequence[Ints]) -> Sizes:
    """The shape of the box of `operand` that a tile touches, halo included."""
    return tuple(
        tile[index.plain_loop]
        if index.plain_loop is not None
        else 1 + sum(abs(step) * (tile[loop] - 1) for loop, step in index.terms)
        for index in operand.indices
    )


def region_elements(operand: Operand, tile: Sequence[Ints]) -> Ints:
    return product(region(operand, tile))

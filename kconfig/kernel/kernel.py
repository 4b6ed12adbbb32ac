"""One launch: a root op and the ops that run inside its kernel."""

from dataclasses import dataclass, replace
from functools import cached_property

from kconfig.kernel.nest import Form, LoopNest, Operand
from kconfig.kernel.roles import Kind, kind_of


@dataclass(frozen=True)
class Requests:
    """What the user asks of a kernel's schedule. Lists go by the root's loops."""

    threads: int | None = None
    intrinsic: str | None = None
    """An intrinsic's name, or "none" for a schedule without one."""
    tile: tuple[int, ...] = ()
    """Elements per workgroup or per step, for each loop; 0 leaves the loop free."""
    split_constraint: tuple[int, ...] = ()
    """For each parallel loop, what a chunk's size must be a multiple of."""
    chunks: int | None = None
    split_in_2d: bool = False

    @property
    def pins_anything(self) -> bool:
        return bool(self.threads or self.intrinsic or any(self.tile))

    @property
    def splits(self) -> bool:
        return bool(self.split_constraint or self.chunks)


@dataclass(frozen=True)
class Kernel:
    """Equal kernels get equal schedules, so a kernel holds no names and no positions."""

    root: LoopNest
    fused: tuple[LoopNest, ...] = ()
    """Fills, producers and consumers, in program order."""
    stored: frozenset[int] = frozenset()
    """The tensors whose values leave the kernel."""
    buffers: int = 0
    """How many buffers the launch binds."""
    requests: Requests = Requests()
    fills_with_zero: bool = False
    """Whether the root's fill, if it has one, is a constant 0."""
    most_terms: int | None = None
    """The promised limit on the product of the root's dynamic reduction loops."""
    has_paged_inputs: bool = False
    """Whether an input of attention is gathered row by row, as from a paged cache."""
    parts: int = 1
    """Of a reduction that IREE has split. The root is one part, and one launch runs them all."""

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.root)

    @property
    def starts_from_fill(self) -> bool:
        """Whether the root accumulates onto a constant, and not onto data."""
        initial = self.root.outputs[0].tensor
        return any(op.is_fill and op.outputs[0].tensor == initial for op in self.fused)

    @property
    def stores_root(self) -> bool:
        """Whether the root's own result leaves the kernel, and not only its consumers'."""
        return any(output.tensor in self.stored for output in self.root.outputs)

    @property
    def has_consumer(self) -> bool:
        results = {output.tensor for output in self.root.outputs}
        return any(operand.tensor in results for op in self.fused for operand in op.inputs)

    def sources_of(self, operand: Operand) -> list[Operand]:
        """What the kernel loads to make one of the root's inputs, by the root's own loops.

        Sources of a lower rank, such as scales, are left out.
        """
        maker = next((op for op in self.fused if op.outputs[0].tensor == operand.tensor), None)
        if maker is None or not (operand.is_plain and maker.outputs[0].is_plain):
            return [operand]
        if maker.outputs[0].shape != operand.shape:  # IREE has folded or merged the root's loops.
            return [operand]
        indices = dict(zip(maker.outputs[0].indices, operand.indices, strict=True))
        loaded = (maker.inputs[position] for position in maker.loaded_inputs)
        whole = (each for each in loaded if set(each.indices) == indices.keys())
        moved = (replace(each, indices=tuple(indices[i] for i in each.indices)) for each in whole)
        return [source for each in moved for source in self.sources_of(each)]

    @cached_property
    def fused_loops(self) -> tuple[tuple[int | None, ...], ...]:
        """For each fused op, the root loop that each of its loops runs along, if any."""
        dimensions: dict[tuple[int, int], int] = {}
        _spread(self.root, list(range(self.root.rank)), dimensions)
        found: list[list[int | None]] = [[None] * op.rank for op in self.fused]
        pairs = list(zip(self.fused, found, strict=True))
        # What is known flows forward to consumers and backward to producers.
        for op, loops in (*pairs, *reversed(pairs), *pairs):
            _spread(op, loops, dimensions)
        for op, loops in pairs:
            unused = [loop for loop in self.root.reduction_loops if loop not in loops]
            missing = [loop for loop, known in enumerate(loops) if known is None]
            if [op.extents[d] for d in missing] == [self.root.extents[d] for d in unused]:
                for loop, root_loop in zip(missing, unused, strict=True):
                    loops[loop] = root_loop
        return tuple(map(tuple, found))

    @cached_property
    def row_passes(self) -> tuple[int, ...]:
        """Positions in `fused` of the ops that make their own pass over the reduced loops.

        These are other reductions, and consumers that write a whole row.
        """
        parallel = set(self.root.parallel_loops)
        return tuple(
            position
            for position, (op, loops) in enumerate(zip(self.fused, self.fused_loops, strict=True))
            if op.reduction_loops
            or (
                self.root.reduction_loops
                and self.root.form is not Form.ATTENTION
                and not op.is_fill
                and any(output.tensor in self.stored for output in op.outputs)
                and any(
                    loop not in parallel and extent != 1
                    for loop, extent in zip(loops, op.extents, strict=True)
                )
            )
        )


def _spread(op: LoopNest, loops: list[int | None], dimensions: dict[tuple[int, int], int]) -> None:
    """Matches the op's loops with root loops through the tensor dimensions that they index."""
    places = [
        ((operand.tensor, dimension), index.plain_loop)
        for operand in op.operands
        for dimension, index in enumerate(operand.indices)
        if index.plain_loop is not None
    ]
    for place, loop in places:
        if loops[loop] is None and dimensions.get(place) not in loops:
            loops[loop] = dimensions.get(place)
    for place, loop in places:
        if (root_loop := loops[loop]) is not None:
            dimensions.setdefault(place, root_loop)

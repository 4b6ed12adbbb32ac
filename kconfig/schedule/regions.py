"""What a chunk of a kernel reads from memory and writes to it, from the indexing maps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Extent, Form, Index, LoopNest, Operand
from kconfig.schedule.split import Box

RootLoops = tuple[int | None, ...]
"""For each loop of an op, the root loop that it runs along, if any."""


@dataclass(frozen=True)
class Access:
    """The smallest box around what is touched; a stride may leave gaps in it."""

    tensor: int
    region: Box


@dataclass(frozen=True)
class Regions:
    reads: tuple[Access, ...]
    writes: tuple[Access, ...]


def chunk_regions(kernel: Kernel, chunk: Box) -> Regions:
    """`chunk` spans the root's parallel loops.

    Walks from the last op to the first. An op runs over its share of the chunk and over whatever
    later ops need of its results, so a halo reaches through a fused producer to that op's inputs.
    """
    needed: list[Access] = []
    writes: list[Access] = []
    for op, loops in reversed(ops_in_order(kernel)):
        share = share_of(op, loops, kernel.root, chunk)
        stored = [output for output in op.outputs if output.tensor in kernel.stored]
        writes[:0] = [Access(output.tensor, region_of(output, share)) for output in stored]
        windows = [
            _loops_behind(op, output, access.region)
            for output in op.outputs
            for access in needed
            if access.tensor == output.tensor
        ]
        if stored or not windows:
            windows.append(share)
        # An op that writes only some elements leaves the others to come from memory.
        produced = {output.tensor for output in op.outputs if output.is_plain}
        needed = [
            *(Access(o.tensor, region_of(o, window)) for o in _loaded(op) for window in windows),
            *(access for access in needed if access.tensor not in produced),
        ]
        needed = _outermost(needed)
    return Regions(tuple(needed), tuple(_outermost(writes)))


def has_unmapped_reads(kernel: Kernel) -> bool:
    """Whether a body gathers from a tensor, which no indexing map accounts for."""
    steps = (step for op in (kernel.root, *kernel.fused) for step in op.body.steps)
    return any(step.name in ("tensor.extract", "memref.load") for step in steps)


def ops_in_order(kernel: Kernel) -> list[tuple[LoopNest, RootLoops]]:
    """The ops that do not depend on the root, then the root, then those that do."""
    root = kernel.root
    before: list[tuple[LoopNest, RootLoops]] = []
    after: list[tuple[LoopNest, RootLoops]] = [(root, tuple(range(root.rank)))]
    downstream = {output.tensor for output in root.outputs}
    for op, loops in zip(kernel.fused, kernel.fused_loops, strict=True):
        if any(operand.tensor in downstream for operand in (*op.inputs, *_loaded(op))):
            after.append((op, loops))
            downstream |= {output.tensor for output in op.outputs}
        else:
            before.append((op, loops))
    return before + after


def share_of(op: LoopNest, loops: RootLoops, root: LoopNest, chunk: Box) -> Box:
    """The part of `op`'s loops that falls to a chunk."""
    spans: dict[int | None, tuple[int, Extent]] = dict(
        zip(root.parallel_loops, zip(chunk.offset, chunk.size, strict=True), strict=True)
    )
    return Box.of(spans.get(d, (0, extent)) for d, extent in zip(loops, op.extents, strict=True))


def region_of(operand: Operand, window: Box) -> Box:
    """The elements of `operand` that the iterations in `window` reach."""

    def span(index: Index, extent: Extent) -> tuple[int, Extent]:
        if any(window.size[loop] is None for loop in index.loops):
            return 0, extent
        low, high = index.bounds(window.offset, [size or 1 for size in window.size])
        return low, high - low + 1

    return Box.of(map(span, operand.indices, operand.shape))


def _loaded(op: LoopNest) -> Iterator[Operand]:
    yield from (op.inputs[position] for position in op.loaded_inputs)
    # Online attention carries a running result, maximum and sum; plain attention starts afresh.
    is_online = op.form is Form.ATTENTION and len(op.outputs) > 1
    for position, output in enumerate(op.outputs, len(op.inputs)):
        if is_online or (op.form is Form.STRUCTURED and op.body.reads(position)):
            yield output


def _loops_behind(op: LoopNest, output: Operand, region: Box) -> Box:
    """The iterations that it takes to compute `region` of `output`."""
    spans = [(0, extent) for extent in op.extents]
    for index, start, size in zip(output.indices, region.offset, region.size, strict=True):
        if index.plain_loop is not None and index.plain_loop in op.parallel_loops:
            spans[index.plain_loop] = start, size
    return Box.of(spans)


def _outermost(accesses: Sequence[Access]) -> list[Access]:
    """Without the accesses that lie inside another."""
    distinct = list(dict.fromkeys(accesses))

    def is_inside(inner: Access) -> bool:
        others = (a for a in distinct if a.tensor == inner.tensor and a is not inner)
        return any(outer.region.holds(inner.region) for outer in others)

    return [access for access in distinct if not is_inside(access)]

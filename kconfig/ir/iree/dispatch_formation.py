"""What IREE does to an op between reading the file and reading the op's config.

Outside a dispatch, IREE first folds, merges, reorders and fuses loops. Some of these rewrites keep
the config and so change what its lists mean; others drop it in silence.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation

from kconfig.ir.iree.size_facts import SizeFacts, loop_facts, size_facts
from kconfig.ir.op_groups import OpGroup, covers, inits_of, inputs_of, users_of
from kconfig.ir.ops import op_name
from kconfig.kernel.kernel import Requests
from kconfig.kernel.nest import Element, Form, Index, LoopNest, Operand
from kconfig.kernel.roles import WIDENING_CASTS, Kind, is_wide, kind_of, matmul_of
from kconfig.schedule.defects import Defect, catalogue
from kconfig.strategies.common.options import is_wide_product

_ATTENTION = "iree_linalg_ext.attention"
_ENDS = ".return", "hal.tensor.export", "hal.tensor.barrier"
_EXTENSIONS = WIDENING_CASTS | {"arith.extui", "arith.sitofp", "arith.uitofp"}
"""IREE keeps an op that widens for its own consumers, so as to store the narrow value."""
_RESHAPES = "tensor.expand_shape", "tensor.collapse_shape", "tensor.cast"
_REBUILT = "linalg.transpose", "linalg.copy"
"""IREE replaces these by a new op, or by a plain copy."""
_GENERALISED = tuple(
    f"linalg.{name}"
    for name in ("generic", "reduce", "dot", "matvec", "vecmat", "matmul", "batch_matmul")
)
"""Before code generation (GPUGeneralizeNamedOps.cpp)."""
_KEEP_THEIR_ORDER = (
    "linalg.contract",
    "linalg.batch_reduce_matmul",
    "linalg.mmt4d",
    "linalg.batch_mmt4d",
)


@dataclass(frozen=True)
class LoopView:
    """The root as IREE has it when it reads the config."""

    nest: LoopNest
    groups: tuple[tuple[int, ...], ...]
    """For each of its loops, the written loops that it stands for; none if it counts blocks."""
    written: LoopNest

    @property
    def described_loops(self) -> str:
        if self.nest.rank > self.written.rank:
            return "loops once IREE has split dynamic ones by their known divisors"
        merged = self.nest.rank != self.written.rank
        return (
            "loops once IREE has folded unit loops and merged adjacent ones" if merged else "loops"
        )

    def translate(self, requests: Requests) -> Requests:
        """The user's lists, which go by the written loops, by these loops."""
        written = self.written
        if self.groups == tuple((loop,) for loop in range(written.rank)):
            return requests
        multiples = dict(zip(written.parallel_loops, requests.split_constraint, strict=False))

        def tile(group: tuple[int, ...]) -> int:
            sizes = [requests.tile[loop] for loop in group if requests.tile[loop]]
            return prod(sizes) if sizes else 0

        def multiple(group: tuple[int, ...]) -> int:
            if not group:
                return 1
            outer = next((at for at, d in enumerate(group) if multiples[d] != 1), len(group) - 1)
            return multiples[group[outer]] * prod(
                written.extents[d] or 1 for d in group[outer + 1 :]
            )

        parallel = [self.groups[loop] for loop in self.nest.parallel_loops]
        return replace(
            requests,
            tile=tuple(map(tile, self.groups)) if requests.tile else (),
            split_constraint=tuple(map(multiple, parallel)) if multiples else (),
        )


class Outline(NamedTuple):
    """What an op keeps while IREE folds, merges and reorders its loops, and so is known by."""

    results: int
    terms: int
    element: Element
    is_wide_product: bool


def outline_of(nest: LoopNest) -> Outline:
    """A dynamic loop counts as 1."""
    results = prod(nest.extents[loop] or 1 for loop in nest.parallel_loops)
    terms = prod(nest.extents[loop] or 1 for loop in nest.reduction_loops)
    return Outline(results, terms, nest.outputs[0].element, is_wide_product(nest))


def as_written(nest: LoopNest) -> LoopView:
    return LoopView(nest, tuple((loop,) for loop in range(nest.rank)), nest)


def as_iree_reads_it(group: OpGroup, written: LoopNest) -> LoopView:
    if written.form is Form.ATTENTION:
        return _merged_attention(written)
    nest = _with_folded_inputs(group, written)
    order = list(range(nest.rank))
    if nest.reduction_loops and op_name(group.root) not in _KEEP_THEIR_ORDER:
        order = [*nest.parallel_loops, *nest.reduction_loops]
    elif not nest.reduction_loops and op_name(group.root) not in _REBUILT:
        first = nest.inputs[0] if nest.inputs else nest.outputs[0]
        alike = all(operand.indices == first.indices for operand in nest.inputs)
        if alike and first.is_plain and len(first.loops) == nest.rank and len(nest.outputs) == 1:
            order = list(first.loops)
    if (
        op_name(group.root) == "linalg.depthwise_conv_2d_nhwc_hwcm"
        and nest.outputs[0].shape[-1] == 1
    ):
        order.remove(nest.outputs[0].loops[-1])  # It becomes the op without a multiplier.
    if order != list(range(nest.rank)):
        nest = nest.with_loops(order)
    return LoopView(nest, tuple((loop,) for loop in order), written)


def config_dropper(group: OpGroup) -> Defect | None:
    """The rewrite in which a config on the root is lost."""
    nest, name = group.nests[group.root], op_name(group.root)
    if nest.form is not Form.STRUCTURED or _is_named_contraction(group):
        return None
    if name in _REBUILT:
        return catalogue()["rebuilt-copy"]
    if 1 in nest.extents:
        return catalogue()["folded-unit-loop"]
    if any(_mergeable_pairs(nest)):
        return catalogue()["merged-loops"]
    producers = [value.owner for value in inputs_of(group.root)]
    if kind_of(nest) is not Kind.CONVOLUTION and any(op in group.ops for op in producers):
        return catalogue()["fused-producer"]
    return None


def stays_named(group: OpGroup) -> bool:
    """Whether a configured reduction is still no generic when IREE generates its code."""
    name, nest = op_name(group.root), group.nests[group.root]
    is_generalised_early = not group.is_dispatch and kind_of(nest) is Kind.CONVOLUTION
    is_structured = nest.form is Form.STRUCTURED and bool(nest.reduction_loops)
    return is_structured and name not in _GENERALISED and not is_generalised_early


def has_computed_initial_value(group: OpGroup) -> bool:
    """Whether the root accumulates onto another op's result, such as a bias."""
    maker = next((value.owner for value in inits_of(group.root)), None)
    nest = group.nests.get(maker) if isinstance(maker, Operation) else None
    return nest is not None and not nest.is_fill


def detaches_initial_value(group: OpGroup) -> bool:
    """A contraction or a named convolution then gets a fill and an add."""
    nest = group.nests[group.root]
    is_known = kind_of(nest) is Kind.CONTRACTION or op_name(group.root) != "linalg.generic"
    return is_known and matmul_of(nest) is not None and has_computed_initial_value(group)


def is_fusion_open(group: OpGroup) -> bool:
    """IREE is sure to fuse only a chain of consumers that no other op has a claim to."""
    nests, root = group.nests, group.root
    if not nests[root].reduction_loops or any(op_name(u).endswith(_ENDS) for u in users_of(root)):
        return False  # A result that is returned is stored, whatever is fused with it.
    chain, seen = [root], {root}
    while chain:
        for user in (each for each in users_of(chain.pop()) if each not in seen):
            seen.add(user)
            if op_name(user).endswith(_ENDS):
                continue
            if user not in group.ops or user not in nests:
                return True
            makers = (value.owner for value in inputs_of(user))
            is_shared = any(m in nests and m not in group.ops for m in makers)
            if is_shared or any(step.name in _EXTENSIONS for step in nests[user].body.steps):
                return True
            chain.append(user)
    return False


def is_demoted(nest: LoopNest) -> bool:
    """By default IREE turns f64 into f32, which then takes other intrinsics."""
    return matmul_of(nest) is not None and nest.accumulator.name == "f64"


def may_merge_loops(nest: LoopNest) -> bool:
    """Of an op without a config, which protects not even a named contraction."""
    return any(_mergeable_pairs(nest, if_dynamic=True))


def has_blocked_loops(group: OpGroup) -> bool:
    """Whether a dynamic size is a known multiple, which IREE makes a loop of its own."""
    if group.function is None or None not in group.nests[group.root].extents:
        return False
    sized = "workload.ordinal" if group.is_dispatch else "util.assume.int"
    sizes = (n for op in group.function.walk() if op_name(op).endswith(sized) for n in op.results)
    return any((facts := size_facts(size)) and facts.divisor > 1 for size in sizes)


def splits_configured_ops(group: OpGroup) -> bool:
    """Whether IREE has yet to split a loop of an op that then loses its `lowering_config`.

    It splits contractions and elementwise ops (BlockDynamicDimensions.cpp), just before it puts
    the dispatch on buffers.
    """
    if not has_blocked_loops(group) or group.function is None:
        return False
    if any(op_name(op) == "iree_codegen.store_to_buffer" for op in group.function.walk()):
        return False
    nests = ((op, group.nests[op]) for op in group.ops if not group.nests[op].is_fill)
    return any(
        facts.divisor > 1
        for op, nest in nests
        if kind_of(nest) in (Kind.CONTRACTION, Kind.ELEMENTWISE)
        for facts in loop_facts(op, nest).values()
    )


def has_unforeseen_loops(group: OpGroup, facts: Mapping[int, SizeFacts]) -> bool:
    """Whether attention would carry its config over to dynamic loops that kconfig cannot name."""
    nest = group.nests[group.root]
    if op_name(group.root) != _ATTENTION:
        return False
    dynamic = {loop for loop in nest.parallel_loops if nest.extents[loop] is None}
    if group.is_dispatch:
        return has_blocked_loops(group) and not dynamic <= facts.keys()
    # A dynamic loop is merged with its neighbour too. Splitting by the divisor undoes only this.
    merged = _merged_attention(nest).nest
    return (bool(dynamic) and has_blocked_loops(group)) or any(
        merged.extents[inner] is None or inner != outer + 1 or inner in merged.reduction_loops
        for outer, inner in _mergeable_pairs(merged, if_dynamic=True)
    )


def as_dispatched(group: OpGroup, written: LoopNest, facts: Mapping[int, SizeFacts]) -> LoopView:
    """Attention keeps its config while IREE splits its dynamic rows by their known divisor."""
    view = as_written(written)
    rows = written.inputs[0].loops if op_name(group.root) == _ATTENTION else ()
    for loop in sorted(facts.keys() & set(rows), reverse=True):
        if facts[loop].divisor > 1 and loop in written.parallel_loops:
            groups = (*view.groups[:loop], (), *view.groups[loop:])
            view = LoopView(view.nest.with_blocks(loop, facts[loop].divisor), groups, written)
    return view


def with_row_consumers(
    groups: Iterable[OpGroup], is_for_iree: Callable[[OpGroup], bool]
) -> Iterator[OpGroup]:
    """The launches as IREE will group them: a reduction takes in its consumers of whole rows."""
    absorbed: set[Operation] = set()
    for group in (each for each in groups if each.root not in absorbed):
        if not (group.is_dispatch or group.obstacle) and is_for_iree(group):
            consumers, group.row_consumers_are_stable = _row_consumers(group)
            if group.row_consumers_are_stable:
                group.ops += [op for op in consumers if op not in group.ops]
        absorbed.update(group.ops)
        yield group


def _row_consumers(group: OpGroup) -> tuple[list[Operation], bool]:
    """The ops that spread a reduction's result over rows again, and whether each stays as it is.

    IREE runs them in the reduction's kernel, and needs a config on each.
    """
    nests, root = group.nests, group.nests[group.root]
    if kind_of(root) not in (Kind.REDUCTION, Kind.CONTRACTION):
        return [], True
    # A matrix product can take TileAndFuse instead, which needs no config on its consumers.
    is_matmul = (matmul := matmul_of(root)) is not None and is_wide(matmul, root)

    def is_elementwise(op: object) -> bool:
        return isinstance(op, Operation) and op in nests and not nests[op].reduction_loops

    found: list[Operation] = []
    pending, seen = [group.root], set()
    while pending:
        producer = pending.pop()
        for op in (user for user in users_of(producer) if user not in seen):
            seen.add(op)
            if op_name(op) in _RESHAPES and not is_matmul:
                pending.append(op)
            elif is_elementwise(op):
                pairs = zip(nests[op].operands, op.operands, strict=True)
                narrow = all(covers(nests[op], o.loops) for o, v in pairs if v.owner is producer)
                wide = not narrow or op_name(op) == "linalg.broadcast"
                (found if wide else pending).append(op)
    neighbours = [n for op in found for n in (*users_of(op), *(v.owner for v in inputs_of(op)))]
    stable = users_of(group.root) == found and len(found) == 1 and 1 not in root.extents
    return found, is_matmul or not found or (stable and not any(map(is_elementwise, neighbours)))


def _is_named_contraction(group: OpGroup) -> bool:
    is_contraction = kind_of(group.nests[group.root]) is Kind.CONTRACTION
    return is_contraction and op_name(group.root) != "linalg.generic"


def _with_folded_inputs(group: OpGroup, nest: LoopNest) -> LoopNest:
    """A product takes over an extension of its input, and a swap of its last two dimensions."""
    if not matmul_of(nest):
        return nest
    is_contraction = kind_of(nest) is Kind.CONTRACTION
    inputs = list(nest.inputs)
    for position, value in enumerate(inputs_of(group.root)):
        producer = group.nests.get(value.owner) if isinstance(value.owner, Operation) else None
        if producer is None or producer.reduction_loops or len(producer.inputs) != 1:
            continue
        source, result, operand = producer.inputs[0], producer.outputs[0], inputs[position]
        steps = [step.name for step in producer.body.steps]
        if len(steps) == 1 and steps[0] in WIDENING_CASTS and source.indices == result.indices:
            inputs[position] = replace(operand, element=source.element)
        elif (
            is_contraction
            and not steps
            and source.indices != result.indices == _swapped(source).indices
        ):
            inputs[position] = _swapped(operand)
    return replace(nest, inputs=tuple(inputs))


def _swapped(operand: Operand) -> Operand:
    shape, indices = operand.shape, operand.indices
    return replace(
        operand, shape=shape[:-2] + shape[:-3:-1], indices=indices[:-2] + indices[:-3:-1]
    )


def _mergeable_pairs(nest: LoopNest, *, if_dynamic: bool = False) -> Iterator[tuple[int, int]]:
    """Two loops of one type that are neighbours in every operand that has either."""
    candidates = {
        (outer.plain_loop, inner.plain_loop)
        for operand in nest.operands
        for outer, inner in zip(operand.indices, operand.indices[1:], strict=False)
        if outer.plain_loop is not None and inner.plain_loop is not None
    }
    for outer, inner in sorted(candidates):
        pair = Index.of(outer), Index.of(inner)
        if (
            (outer in nest.reduction_loops) == (inner in nest.reduction_loops)
            and (if_dynamic or (nest.extents[outer] and nest.extents[inner]))
            and all(
                pair in zip(operand.indices, operand.indices[1:], strict=False)
                for operand in nest.operands
                if outer in operand.loops or inner in operand.loops
            )
        ):
            yield outer, inner


def _merged_attention(written: LoopNest) -> LoopView:
    groups = [(loop,) for loop, extent in enumerate(written.extents) if extent != 1]
    view = [tuple(group) for group in groups]
    nest = written.with_loops([loop for (loop,) in groups])
    while pair := next(_mergeable_pairs(nest), None):
        outer, inner = pair
        size = prod(nest.extents[loop] or 1 for loop in pair)
        extents = [
            size if d == outer else 1 if d == inner else n for d, n in enumerate(nest.extents)
        ]

        def resized(operand: Operand, extents: list[int | None] = extents) -> Operand:
            pairs = zip(operand.indices, operand.shape, strict=True)
            shape = tuple(n if i.plain_loop is None else extents[i.plain_loop] for i, n in pairs)
            return replace(operand, shape=shape)

        inputs, outputs = tuple(map(resized, nest.inputs)), tuple(map(resized, nest.outputs))
        nest = replace(nest, extents=tuple(extents), inputs=inputs, outputs=outputs)
        nest = nest.with_loops([loop for loop in range(nest.rank) if loop != inner])
        view[outer] += view[inner]
        del view[inner]
    return LoopView(nest, tuple(view), written)

"""A model's ops as IREE has them when it runs a tuning spec."""

from dataclasses import dataclass, replace

from xdsl.ir import Operation

from kconfig.ir.iree import dispatch_formation
from kconfig.ir.iree.spec.families import ATTENTION, OpFamily, family_of, roles
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.ir.op_groups import has_config
from kconfig.ir.ops import op_name, op_text
from kconfig.kernel.nest import F32, Element, Form, Index, LoopNest, Operand
from kconfig.kernel.roles import Kind, kind_of

ATTENTION_OP = "iree_linalg_ext.attention"
FILL = "linalg.fill"
PRODUCTS = Kind.CONTRACTION, Kind.CONVOLUTION, Kind.ATTENTION
"""The kinds that kconfig writes entries for."""
RENAMED = dict.fromkeys(
    (f"linalg.{name}" for name in ("matmul", "batch_matmul", "matvec", "vecmat", "dot")),
    "linalg.generic",
) | {ATTENTION_OP: "iree_linalg_ext.online_attention"}
"""What IREE has turned these ops into, inside a dispatch."""

_MEMOIZED = "linalg.memoized_indexing_maps"
_MARKS = _MEMOIZED, "root_op", "decomposition_config"
_BYTE = Element("i8", 8)


@dataclass(frozen=True, eq=False)
class Payload:
    """An op that a matcher is tried on."""

    name: str
    nest: LoopNest
    producers: tuple[str | None, ...] = ()
    """For each operand, the name of the op that it comes from."""
    marks: frozenset[str] = frozenset()
    is_configured: bool = False
    rewrite: str | None = None
    """What IREE does to the op first that kconfig cannot follow."""
    origin: Operation | None = None

    @property
    def family(self) -> OpFamily | None:
        return family_of(self.nest)


def payloads(lifted: LiftedKernel) -> dict[Operation, Payload]:
    return {op: _payload(lifted, op) for op in lifted.group.ops if op in lifted.group.nests}


def marks_of(op: Operation) -> frozenset[str]:
    """The attributes that IREE leaves on ops, and that a matcher's copy must have as well."""
    return frozenset(key for key in _MARKS if key in op_text(op))


def steps_in(op: Operation | None) -> tuple[str, ...]:
    """The names of the ops in its body."""
    return tuple(map(op_name, op.walk()))[1:] if op else ()


def is_foreseeable(lifted: LiftedKernel) -> bool:
    """Whether the op is so alone and so plain that forming its dispatch holds no surprise."""
    group = lifted.group
    root = group.nests[group.root]
    scope = group.function.walk() if group.function else ()
    return (
        len(group.siblings) == 1
        and all(op is group.root or group.nests[op].is_fill for op in group.ops)
        and not any(_moves_data(op) for op in scope)
        and 1 not in root.extents
        and not dispatch_formation.may_merge_loops(root)
    )


def as_online(nest: LoopNest) -> LoopNest:
    """Attention that also gives each row's maximum and sum, all in f32."""
    loops = roles(ATTENTION, nest)
    rows = loops["batch"] + loops["m"]
    row = Operand(F32, tuple(nest.extents[d] for d in rows), tuple(map(Index.of, rows)))
    inputs = tuple(replace(o, element=_BYTE) if o.element.bits == 1 else o for o in nest.inputs)
    return replace(nest, inputs=inputs, outputs=(replace(nest.outputs[0], element=F32), row, row))


def _payload(lifted: LiftedKernel, op: Operation) -> Payload:
    group, written = lifted.group, op_name(op)
    is_root = op is group.root and not lifted.obstacle
    nest = lifted.view.nest if is_root else group.nests[op]
    name, marks = RENAMED.get(written, written), marks_of(op)
    if lifted.awaits_dispatch and kind_of(nest) is Kind.CONVOLUTION:
        name = "linalg.generic"
    if name != written and not written.endswith(("matmul", "attention")):
        marks |= {_MEMOIZED}
    owners = (value.owner for value in op.operands)
    producers = tuple(op_name(o) if isinstance(o, Operation) else None for o in owners)
    if written == ATTENTION_OP:
        nest, producers = as_online(nest), (*producers[:-1], FILL, FILL, FILL)
    rewrite = _rewrite(lifted, nest) if is_root else None
    return Payload(name, nest, producers, marks, has_config(op), rewrite, op)


def _rewrite(lifted: LiftedKernel, nest: LoopNest) -> str | None:
    group = lifted.group
    if nest.form is Form.SOFTMAX:
        return "takes it apart"
    if any(operand.element.bits == 1 for operand in nest.operands):
        return "widens its i1 operands"
    if lifted.awaits_dispatch:
        if dropper := dispatch_formation.config_dropper(group):
            return dropper.message
        return "merges its adjacent loops" if dispatch_formation.may_merge_loops(nest) else None
    if group.function_with_translation or not dispatch_formation.has_blocked_loops(group):
        return None
    return "often splits a dynamic loop by its known divisor"


def _moves_data(op: Operation) -> bool:
    """A reshape, slice, pad or call, which IREE may fold into a product or expand it by."""
    name = op_name(op)
    harmless = name in ("tensor.empty", "tensor.dim")
    return name.endswith(".call") or (
        name.startswith(("tensor.", "flow.", "util.assume")) and not harmless
    )

"""Changes to a model before IREE forms its dispatches, for what no config can mend.

A dispatch's ops are found again by their places in the user's model.
"""

from collections.abc import Iterable, Set
from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.executables import places_in
from kconfig.backends.iree.mlir import (
    all_named,
    body_of,
    insert,
    maker_of,
    ops_in,
    replace_op,
    run_passes,
    walk,
)

INPUT = "input"
"""IREE's stage at which every front end has become linalg."""
OPTIMISED = "global-optimization"
"""The last before it forms dispatches."""
_COMPUTING = "linalg.", "iree_linalg_ext.", "tensor.pad"
_REQUESTS = "kconfig.", "compilation_info", "lowering_config"
_NO_WORK = "linalg.fill", "linalg.yield", "linalg.index", "iree_linalg_ext.yield"


def protect_pooling(module: Any) -> bool:
    """IREE starts a window from 0 and adds its initial value, be the window a sum or not."""
    pools = [op for op in walk(module) if op.name.startswith("linalg.pooling") and op.results]
    # An argument may turn out to be any op's result, once IREE has inlined its function.
    starts = ((op, maker_of(op.operands[-1])) for op in pools if not op.name.endswith("_sum"))
    exposed = [op for op, maker in starts if not maker or maker.name != "linalg.fill"]
    for op in exposed:
        op.operands[len(op.operands) - 1] = _hidden(op.operands[-1], op)
    return bool(exposed)


def open_ops(module: Any, *names: str) -> list[Any]:
    """Those that the user has neither configured nor put into a dispatch."""

    def is_open(op: Any) -> bool:
        is_configured = any(name.startswith(_REQUESTS) for name in op.attributes)
        while op.parent.name.startswith("scf."):
            op = op.parent
        return not is_configured and op.parent.name in ("util.func", "util.initializer")

    return list(filter(is_open, all_named(module, *names)))


def decompose(module: Any, name: str) -> None:
    """Turns attention or softmax into the linalg ops that they consist of."""
    step = f"iree-linalg-ext-decompose-aggregated-ops{{filter-ops={name}}}"
    run_passes(module, f"util.func({step})")


def unfuse(module: Any, places: Set[str], *, every_op: bool) -> None:
    """Puts barriers round the reductions, or after every op. None of IREE's flags does that."""
    if every_op and any(op.name == "linalg.softmax" for op in _ops_at(module, places)):
        decompose(module, "linalg.softmax")
    ops = _ops_at(module, places)
    for region in {op.parent for op in ops if op.parent.name == "flow.dispatch.region"}:
        _dissolve(region)
    reductions = [op for op in ops if _reduces(op)]
    feeding = [maker_of(value) for op in reductions for value in op.operands]
    for op in (op for op in ops if every_op or op in reductions or op in feeding):
        block = ops_in(op.block)
        for result in op.results:
            uses = [(use.owner, use.operand_number) for use in result.uses]
            hidden = _hidden(result, block[block.index(op) + 1])
            for user, number in uses:
                user.operands[number] = hidden


def pack_operands(module: Any, places: Set[str], count: int) -> None:
    """Copies so many of the ops' inputs. Copies lie in one allocation, and so share a binding."""
    ops = _ops_at(module, places, with_equal_ones=False)
    copied: dict[Any, Any] = {}
    for op in ops:
        for number, value in enumerate(op.operands):
            maker = maker_of(value)
            is_foreign = maker is None or (
                maker not in ops and maker.name.startswith(("hal.", "util.", "iree_tensor_ext."))
            )
            is_tensor = isinstance(value.type, ir.RankedTensorType)
            if is_tensor and is_foreign and value not in copied and len(copied) < count:
                copied[value] = _copy(value, op)
            op.operands[number] = copied.get(value, value)


def dynamic_sizes(operand: str, kind: Any, axes: Iterable[int] | None = None) -> tuple[str, str]:
    """Ops that ask a tensor for its dynamic sizes on these axes, and the list of their results."""
    dynamic = [n for n in (range(kind.rank) if axes is None else axes) if kind.is_dynamic_dim(n)]
    names = [f"%size{operand[1:]}.{axis}" for axis in dynamic]
    lines = (
        f"{name}.axis = arith.constant {axis} : index\n"
        f"{name} = tensor.dim {operand}, {name}.axis : {kind}\n"
        for name, axis in zip(names, dynamic, strict=True)
    )
    return "".join(lines), ", ".join(names)


def _copy(value: Any, before: Any) -> Any:
    kind = value.type
    queries, sizes = dynamic_sizes("%0", kind)
    body = f"""{queries}
        %copy = flow.dispatch.region -> ({kind}{f"{{{sizes}}}" if sizes else ""}) {{
          %room = tensor.empty({sizes}) : {kind}
          %copied = linalg.copy ins(%0 : {kind}) outs(%room : {kind}) -> {kind}
          flow.return %copied : {kind}
        }}
        util.return %copy : {kind}"""
    return insert(before, [value], body)[0]


def _hidden(value: Any, before: Any) -> Any:
    """IREE must still know its dynamic sizes."""
    kind = value.type
    queries, sizes = dynamic_sizes("%0", kind)
    body = f"""{queries}
        %hidden = util.optimization_barrier %0 : {kind}
        %sized = flow.tensor.tie_shape %hidden : {kind}{f"{{{sizes}}}" if sizes else ""}
        util.return %sized : {kind}"""
    return insert(before, [value], body)[0]


def _dissolve(region: Any) -> None:
    *ops, end = ops_in(body_of(region))
    for op in ops:
        op.move_before(region)
    replace_op(region, list(end.operands))


def _reduces(op: Any) -> bool:
    if op.name != "linalg.generic":
        return op.name not in ("linalg.transpose", "linalg.broadcast", "linalg.copy", "tensor.pad")
    return "reduction" in str(op.attributes["iterator_types"])


def _ops_at(module: Any, places: Set[str], with_equal_ones: bool = True) -> list[Any]:
    """Equal dispatches of other layers are one executable, with only the first one's places."""
    functions = all_named(module, "util.func", "util.initializer")
    ops = [op for each in functions for op in walk(each) if _computes(op)]
    placed = [op for op in ops if any(not places.isdisjoint(_places(inner)) for inner in walk(op))]
    outlines = set(map(_outline, placed))
    return [op for op in ops if _outline(op) in outlines] if with_equal_ones else placed


def _computes(op: Any) -> bool:
    return op.name.startswith(_COMPUTING) and op.name not in _NO_WORK and bool(len(op.results))


def _places(op: Any) -> tuple[str, ...]:
    return places_in(str(op.location))


def _outline(op: Any) -> object:
    maps = str(op.attributes["indexing_maps"]) if "indexing_maps" in op.attributes else ""
    return maps, *(each.name for each in walk(op)), *(str(value.type) for value in op.operands)

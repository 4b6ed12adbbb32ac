"""Lets many threads share a scatter whose columns are independent, such as `torch.scatter_add`.

IREE does all updates on one thread, since two may meet. Where an update's last subscript is its
number modulo the columns, none of a row meet. A launch then does a row, and the order stays.
"""

from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.mlir import body_of, insert, maker_of, ops_in
from kconfig.backends.iree.rewrites import open_ops
from kconfig.backends.iree.running.serial_ops import STEPS_PER_ROUND


def share_scatters(module: Any) -> int:
    """Returns how many it has put into a loop."""
    scatters = open_ops(module, "iree_linalg_ext.scatter")
    wide = [(op, n) for op in scatters if (n := _columns(op)) > STEPS_PER_ROUND]
    for op, columns in wide:
        _row_by_row(op, columns)
    return len(wide)


def _columns(op: Any) -> int:
    """So many updates in a row differ in one subscript; 0 if that is not known."""
    if op.attributes["unique_indices"].value or len(op.operands) != 3:
        return 0
    column = _made_by(op.operands[1], "tensor.insert_slice")
    if op.operands[0].type.rank != 1 or not column or column.attributes["static_offsets"][0]:
        return 0
    maker = _made_by(source := column.operands[0], "linalg.generic")
    if not maker or len(maker.attributes["iterator_types"]) != 1:
        return 0
    cast = _made_by(ops_in(body_of(maker))[-1].operands[source.result_number], "arith.index_cast")
    rest = cast and _made_by(cast.operands[0], "arith.remsi")
    if not rest or not _made_by(rest.operands[0], "linalg.index") or not _has_every_row(column):
        return 0
    divisor = _made_by(rest.operands[1], "arith.constant")
    return int(divisor.attributes["value"].value) if divisor else 0


def _has_every_row(column: Any) -> bool:
    """Whether the slice that it inserts is as long as the tensor."""
    rows, whole = column.attributes["static_sizes"][0], column.operands[1]
    if rows >= 0:
        return bool(rows == whole.type.shape[0])
    while (maker := maker_of(whole)) and maker.name in ("tensor.insert_slice", "linalg.fill"):
        whole = maker.operands[1]
    return bool(maker and maker.name == "tensor.empty" and maker.operands[0] == column.operands[2])


def _made_by(value: Any, name: str) -> Any:
    op = maker_of(value)
    return op if op and op.name == name else None


def _row_by_row(op: Any, columns: int) -> None:
    updates, indices, kind = (each.type for each in op.operands)
    depth = indices.shape[1]
    parts = f"tensor<?x{updates.element_type}>", f"tensor<?x{depth}x{indices.element_type}>"
    body = f"""%c0 = arith.constant 0 : index
        %columns = arith.constant {columns} : index
        %count = tensor.dim %0, %c0 : {updates}
        %done = scf.for %at = %c0 to %count step %columns iter_args(%so_far = %2) -> {kind} {{
          %left = arith.subi %count, %at : index
          %n = arith.minsi %left, %columns : index
          %updates = tensor.extract_slice %0[%at] [%n] [1] : {updates} to {parts[0]}
          %indices = tensor.extract_slice %1[%at, 0] [%n, {depth}] [1, 1] : {indices} to {parts[1]}
          scf.yield %so_far : {kind}
        }}
        util.return %done : {kind}"""
    (done,) = insert(op, list(op.operands), body)
    *_, own_updates, own_indices, end = ops_in(body_of(maker_of(done)))
    op.results[0].replace_all_uses_with(done)
    op.move_before(end)
    for number, value in enumerate([own_updates.result, own_indices.result, end.operands[0]]):
        op.operands[number] = value
    op.attributes["unique_indices"] = ir.BoolAttr.get(True, op.context)
    end.operands[0] = op.results[0]

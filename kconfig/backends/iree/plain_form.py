"""Brings a dispatch into the form that IREE's SPIR-V pipelines can take a config for.

They do not tile a producer with its reduction, so each reader computes it again. And they give all
ops the same tile lists, so each op's loops take the order of its result.
"""

from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.mlir import all_named, body_of, ops_in, parse, run_passes

_IN_FUNCTIONS = "hal.executable(hal.executable.variant(builtin.module(func.func({}))))"


def plain_form(executable: str) -> str:
    """The same executable, without its resources. Raises `CannotRunError`."""
    module = parse(executable)
    plain = "iree-codegen-decompose-softmax,iree-codegen-gpu-generalize-named-ops"
    run_passes(module, _IN_FUNCTIONS.format(plain + ",linalg-morph-ops{category-to-generic}"))
    for op in reversed(all_named(module, "linalg.generic")):
        if "reduction" not in str(op.attributes["iterator_types"]) and len(op.results) == 1:
            _copy_for_each_reader(op)
    run_passes(module, _IN_FUNCTIONS.format("linalg-fuse-elementwise-ops,canonicalize,cse"))
    for op in all_named(module, "linalg.generic"):
        _follow_result(op)
    return str(ops_in(body_of(module))[0].get_asm(use_local_scope=True))


def _copy_for_each_reader(op: Any) -> None:
    """MLIR fuses only a producer that has one use."""
    uses = [(use.owner.operation, use.operand_number) for use in op.results[0].uses]
    for reader, number in uses:
        if reader.name == "linalg.generic":
            reader.operands[number] = op.clone(ir.InsertionPoint(op)).results[0]


def _follow_result(op: Any) -> None:
    maps, kinds = [m.value for m in op.attributes["indexing_maps"]], op.attributes["iterator_types"]
    if not all(isinstance(each, ir.AffineDimExpr) for each in maps[-1].results):
        return
    order = list(dict.fromkeys([*(e.position for e in maps[-1].results), *range(len(kinds))]))
    if order == sorted(order):
        return
    with op.context:
        places = [order.index(loop) for loop in range(len(order))]
        renaming = ir.AffineMap.get_permutation(places)
        terms = ([term.compose(renaming) for term in each.results] for each in maps)
        op.attributes["indexing_maps"] = ir.ArrayAttr.get(
            [ir.AffineMapAttr.get(ir.AffineMap.get(len(order), 0, each)) for each in terms]
        )
        op.attributes["iterator_types"] = ir.ArrayAttr.get([kinds[loop] for loop in order])
        for index in all_named(op, "linalg.index"):
            loop = index.attributes["dim"]
            index.attributes["dim"] = ir.IntegerAttr.get(loop.type, places[loop.value])

"""The dynamic sizes of a dispatch that must be equal, as they bound the same loop.

Nothing checks that at run time, so sizes that break it would make a right kernel look wrong.
"""

from collections.abc import Iterator
from typing import Any

from iree.compiler import ir
from iree.compiler._mlir_libs import _mlirDialectsLinalg

from kconfig.backends.iree.mlir import maker_of, operand_groups, walk

_SLICES = "iree_tensor_ext.dispatch.tensor.load", "tensor.extract_slice"


def equal_sizes(function: Any) -> Iterator[tuple[Any, Any]]:
    for op in walk(function):
        first: dict[int, Any] = {}
        for operand, stated in zip(op.operands, _indexing_maps(op), strict=False):
            for axis, term in enumerate(stated.value.results):
                size = _size(operand, axis) if isinstance(term, ir.AffineDimExpr) else None
                if size and first.setdefault(term.position, size) != size:
                    yield first[term.position], size


def _indexing_maps(op: Any) -> Any:
    if "indexing_maps" in op.attributes:
        return op.attributes["indexing_maps"]
    return (op.name.startswith("linalg.") and _mlirDialectsLinalg.get_indexing_maps(op)) or ()


def _size(tensor: Any, axis: int) -> Any:
    """The value behind a dynamic size, where the op that makes the tensor states it."""
    op, kind = maker_of(tensor), tensor.type
    if op is None or not kind.is_dynamic_dim(axis):
        return None
    if op.name.startswith(("linalg.", "iree_linalg_ext.")):
        return _size(op.operands[tensor.result_number - len(op.results)], axis)
    place = sum(map(kind.is_dynamic_dim, range(axis)))
    if op.name == "tensor.empty":
        return op.operands[place]
    return operand_groups(op)[-2][place] if op.name in _SLICES else None

"""Tells an argmax or a sort by what its body does, however it is spelt.

A body that only compares and selects gives the same on all values that are ordered alike, so a few
of them prove what it does on any.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import isnan, nan
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.mlir import body_of, maker_of, ops_in
from kconfig.backends.iree.running.numbers import Numbers, scalar_of

_ORDERING = ("cmpf", "cmpi", "select", "andi", "ori", "xori", "maximumf", "minimumf", "index_cast")


@dataclass(frozen=True)
class Order:
    axis: int
    is_descending: bool
    nan_wins: bool
    is_unsigned: bool = False

    def prefers(self, new: float, old: float) -> bool:
        if isnan(new) or isnan(old):
            return self.nan_wins and not isnan(old)
        if self.is_unsigned and (new < 0) != (old < 0):
            new, old = old, new
        return new > old if self.is_descending else new < old


def argmax_order(op: Any) -> Order | None:
    """Of an op that finds the first of the best elements, with its index."""
    if len(op.results) != 2 or (axis := _reduced_axis(op)) is None or not _only_orders(op, axis):
        return None
    start = maker_of(op.operands[-1])
    constant = start and start.name == "linalg.fill" and maker_of(start.operands[0])
    if not constant or constant.name != "arith.constant" or constant.attributes["value"].value > 0:
        return None

    def does(order: Order, new: float, old: float) -> bool:
        wins = order.prefers(new, old)
        if op.name != "linalg.generic":
            return bool(_yielded(op, [new, old])[0]) == wins
        inputs = [new, 1][: len(op.operands) - 2]
        expected = [new, 1] if wins else [old, 0]
        return np.array_equal(_yielded(op, [*inputs, old, 0]), expected, equal_nan=True)

    is_float = isinstance(op.operands[0].type.element_type, ir.FloatType)
    pairs = list(product([-1, 1, nan] if is_float else [-1, 1, 2], repeat=2))
    if is_float:
        orders = [Order(axis, *choices) for choices in product([True, False], repeat=2)]
    else:
        orders = [Order(axis, a, False, b) for a, b in product([True, False], repeat=2)]
    return next((each for each in orders if all(does(each, *pair) for pair in pairs)), None)


def sort_order(op: Any) -> Order | None:
    """Of a stable sort of floats with their places.

    Where the body gives a NaN no place, it is the greatest, as in PyTorch.
    """
    axis, kind = op.attributes["dimension"].value, op.operands[0].type.element_type
    is_indexed = len(op.results) == 2 and _counts_along(op.operands[1], axis)
    if not is_indexed or not isinstance(kind, ir.FloatType) or not _only_orders(op, axis):
        return None
    cases = [(1, 1, 0, 1), *((x, -x, i, 1 - i) for x in (-1, 1) for i in (0, 1))]
    nan_leads, nan_follows = (_yielded(op, [*pair, 0, 1])[0] for pair in ((nan, 1), (1, nan)))
    for is_descending in (True, False):
        order = Order(
            axis, is_descending, is_descending if nan_leads == nan_follows else bool(nan_leads)
        )
        if all(bool(_yielded(op, case)[0]) != order.prefers(case[1], case[0]) for case in cases):
            return order
    return None


def _reduced_axis(op: Any) -> int | None:
    if op.name != "linalg.generic":
        return int(op.attributes["dimension"].value) if len(op.operands) == 3 else None
    axes = [n for n, kind in enumerate(op.attributes["iterator_types"]) if "reduction" in str(kind)]
    maps = [each.value for each in op.attributes["indexing_maps"]]
    if len(axes) != 1 or len(maps) not in (3, 4):
        return None
    whole = ir.AffineMap.get_identity(maps[0].n_dims, op.context)
    rest = whole.get_submap([n for n in range(whole.n_dims) if n != axes[0]])
    is_plain = maps == [whole] * (len(maps) - 2) + [rest, rest]
    is_indexed = len(maps) == 3 or _counts_along(op.operands[1], axes[0])
    return axes[0] if is_plain and is_indexed else None


def _counts_along(tensor: Any, axis: int) -> bool:
    op = maker_of(tensor)
    if not op or op.name != "linalg.generic" or len(op.operands) != 1:
        return False
    whole, ops = ir.AffineMap.get_identity(tensor.type.rank, op.context), ops_in(body_of(op))
    names = [each.name for each in ops]
    if names != ["linalg.index", "arith.index_cast", "linalg.yield"]:
        return False
    is_plain = op.attributes["indexing_maps"][0].value == whole
    return bool(is_plain and ops[0].attributes["dim"].value == axis)


def _only_orders(op: Any, axis: int) -> bool:
    block = body_of(op)
    *ops, end = ops_in(block)
    own = {*block.arguments, *(result for each in ops for result in each.results)}
    return all(value in own for each in (*ops, end) for value in each.operands) and all(
        each.name.removeprefix("arith.") in _ORDERING
        or (each.name == "linalg.index" and each.attributes["dim"].value == axis)
        for each in ops
    )


def _yielded(op: Any, arguments: Sequence[float]) -> list[float]:
    """The loop's index is 1."""
    given = dict(zip(body_of(op).arguments, arguments, strict=True))
    numbers = Numbers(lambda value: scalar_of(value).of(given.get(value, 1)))
    return [
        float(numbers.value(each)[0]) if scalar_of(each).is_float else numbers.whole(each)
        for each in ops_in(body_of(op))[-1].operands
    ]

"""Rewrites an argmax or a top-k as plain reductions, which many threads can share.

IREE walks a variadic argmax on one thread, takes any of equal maxima in an `arg_compare`, and
bubble-sorts a whole row for a top-k. Here each element gets an integer key. One reduction finds the
greatest key, and another the first place that has it. A top-k repeats that on what is left.
"""

from collections.abc import Sequence
from typing import Any

from iree.compiler import ir

from kconfig.backends.iree.mlir import insert, replace_op, users_of
from kconfig.backends.iree.orders import Order, argmax_order, sort_order
from kconfig.backends.iree.rewrites import dynamic_sizes, open_ops
from kconfig.backends.iree.running.serial_ops import STEPS_PER_ROUND

_LEAST_LENGTH = 128
"""One thread is through a shorter row before a second launch could start."""
_LEAST, _MOST = -(2**31), 2**31 - 1


def share_selections(module: Any) -> int:
    """Returns how many ops it has replaced."""
    argmaxes = open_ops(module, "iree_linalg_ext.arg_compare", "linalg.generic")
    sorts = open_ops(module, "iree_linalg_ext.sort")
    return sum(map(_replace_argmax, argmaxes)) + sum(map(_replace_top_k, sorts))


def _replace_argmax(op: Any) -> bool:
    if not (order := argmax_order(op)) or not _suits(op, order):
        return False
    rows, index = _Rows(op.operands[0].type, order), op.results[1].type.element_type
    value, kinds = rows.kind.element_type, f"{op.results[0].type}, {op.results[1].type}"
    body = f"""{rows.keys()} {rows.winner("%keys")}
        %r:2 = linalg.generic {_traits(rows.kind.rank - 1, None, *[None] * 4)}
            ins(%best, %first : {rows.results}, {rows.results}) outs(%1, %2 : {kinds}) {{
          ^bb0(%top: i32, %at: i32, %x: {value}, %i: {index}):
            {rows.key(nan=_MOST)}
            %wins = arith.cmpi sgt, %top, %key : i32
            {rows.fetch(index, range(rows.kind.rank - 1))}
            %new_x = arith.select %wins, %value, %x : {value}
            %new_i = arith.select %wins, %index, %i : {index}
            linalg.yield %new_x, %new_i : {value}, {index}
        }} -> ({kinds})
        util.return %r#0, %r#1 : {kinds}"""
    replace_op(op, insert(op, [op.operands[0], *list(op.operands)[-2:]], body))
    return True


def _replace_top_k(op: Any) -> bool:
    """A sort of which only the first few are used."""
    slices = [user for result in op.results for user in users_of(result)]
    if not (order := sort_order(op)) or not _suits(op, order) or not slices:
        return False
    rows, axis = _Rows(op.operands[0].type, order), order.axis
    count = max(_reach(each, axis) for each in slices)
    if count * STEPS_PER_ROUND > rows.kind.shape[axis] ** 2 or count >= rows.kind.shape[axis]:
        return False
    value, index, rank = rows.kind.element_type, op.results[1].type.element_type, rows.kind.rank
    places, values, indices = (rows.type(each, count) for each in ("i32", value, index))
    results, carried = rows.results, f"{rows.results}, {rows.results}, {places}"
    body = f"""{rows.keys()}
        %none = tensor.empty({rows.sizes}) : {places}
        %zeros = linalg.fill ins(%zero : i32) outs(%none : {places}) -> {places}
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %count = arith.constant {count} : index
        %room_r = tensor.empty({rows.sizes}) : {results}
        %above = linalg.fill ins(%most : i32) outs(%room_r : {results}) -> {results}
        %start = linalg.fill ins(%least : i32) outs(%room_r : {results}) -> {results}
        // IREE copies all that a loop carries, so the keys stay outside.
        %done:3 = scf.for %round = %c0 to %count step %c1
            iter_args(%bar = %above, %from = %start, %so_far = %zeros) -> ({carried}) {{
          %left = linalg.generic {_traits(rank, None, None, axis, axis, None)}
              ins(%keys, %bar, %from : {rows.all}, {results}, {results}) outs(%room : {rows.all}) {{
            ^bb0(%key: i32, %top: i32, %at: i32, %unused: i32):
              {rows.here}
              %is_worse = arith.cmpi slt, %key, %top : i32
              %is_equal = arith.cmpi eq, %key, %top : i32
              %is_later = arith.cmpi sgt, %here, %at : i32
              %is_next = arith.andi %is_equal, %is_later : i1
              %is_left = arith.ori %is_worse, %is_next : i1
              %new = arith.select %is_left, %key, %least : i32
              linalg.yield %new : i32
          }} -> {rows.all}
          {rows.winner("%left")}
          %more = linalg.generic {_traits(rank, None, axis, None)}
              ins(%first : {results}) outs(%so_far : {places}) {{
            ^bb0(%at: i32, %old: i32):
              %step = linalg.index {axis} : index
              %is_there = arith.cmpi eq, %step, %round : index
              %new = arith.select %is_there, %at, %old : i32
              linalg.yield %new : i32
          }} -> {places}
          scf.yield %best, %first, %more : {carried}
        }}
        %values = tensor.empty({rows.sizes}) : {values}
        %indices = tensor.empty({rows.sizes}) : {indices}
        %r:2 = linalg.generic {_traits(rank, None, None, None, None)}
            ins(%done#2 : {places}) outs(%values, %indices : {values}, {indices}) {{
          ^bb0(%at: i32, %x: {value}, %i: {index}):
            {rows.fetch(index, [n for n in range(rank) if n != axis])}
            linalg.yield %value, %index : {value}, {index}
        }} -> ({values}, {indices})
        util.return %r#0, %r#1 : {values}, {indices}"""
    replace_op(op, insert(op, [op.operands[0]], body))
    return True


def _suits(op: Any, order: Order) -> bool:
    kind = op.operands[0].type
    return bool(1 < kind.element_type.width <= 32 and kind.shape[order.axis] >= _LEAST_LENGTH)


def _reach(user: Any, axis: int) -> int:
    """How many elements along the axis it needs, from the start."""
    if user.name != "tensor.extract_slice":
        return _MOST
    at, size, step = (user.attributes[f"static_{n}"][axis] for n in ("offsets", "sizes", "strides"))
    return int(at + size) if at >= 0 and size > 0 and step == 1 else _MOST


def _traits(rank: int, reduced: int | None, *dropped: int | None) -> str:
    """`dropped` has for each operand the loop that it lacks, if any."""
    loops = [f"d{n}" for n in range(rank)]
    kept = (", ".join(d for n, d in enumerate(loops) if n != each) for each in dropped)
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({each})>" for each in kept)
    kinds = ", ".join('"reduction"' if n == reduced else '"parallel"' for n in range(rank))
    return f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"


class _Rows:
    """Writes ops on the rows of %0, which has the type `kind`."""

    def __init__(self, kind: Any, order: Order) -> None:
        self.kind, self._order, self._axis = kind, order, order.axis
        self._queries, self.sizes = dynamic_sizes("%0", kind)
        self.all, self.results = self.type("i32", kind.shape[order.axis]), self.type("i32")

    def type(self, element: object, *length: int) -> str:
        """With another length of a row, or without that dimension."""
        shape = list(self.kind.shape)
        shape[self._axis : self._axis + 1] = length
        return "tensor<" + "".join(f"{n}x" if n >= 0 else "?x" for n in shape) + f"{element}>"

    def key(self, nan: int) -> str:
        """Makes %key of %x. The better has the greater key, and both zeros have the same."""
        element, is_max = self.kind.element_type, self._order.is_descending
        is_integer = isinstance(element, ir.IntegerType)
        cast = "bitcast" if element.width == 32 else "extsi" if is_integer else "extf"
        if is_integer:
            flip = (0 if is_max else -1) ^ (_LEAST if self._order.is_unsigned else 0)
            return f"""%wide = arith.{cast} %x : {element} to i32
                %flip = arith.constant {flip} : i32
                %key = arith.xori %wide, %flip : i32"""
        return f"""%wide = arith.{cast} %x : {element} to f32
            %bits = arith.bitcast %wide : f32 to i32
            %size = arith.andi %bits, %most : i32
            %minus = arith.subi %zero, %size : i32
            %is_good = arith.cmpi {"sge" if is_max else "slt"}, %bits, %zero : i32
            %signed = arith.select %is_good, %size, %minus : i32
            %is_nan = arith.cmpf uno, %wide, %wide : f32
            %nan = arith.constant {nan} : i32
            %key = arith.select %is_nan, %nan, %signed : i32"""

    def keys(self) -> str:
        """Makes %keys, and the constants that the other ops use."""
        return f"""{self._queries}
            %zero = arith.constant 0 : i32
            %least = arith.constant {_LEAST} : i32
            %most = arith.constant {_MOST} : i32
            %last = arith.constant {self.kind.shape[self._axis] - 1} : i32
            %room = tensor.empty({self.sizes}) : {self.all}
            %keys = linalg.generic {_traits(self.kind.rank, None, None, None)}
                ins(%0 : {self.kind}) outs(%room : {self.all}) {{
              ^bb0(%x: {self.kind.element_type}, %unused: i32):
                {self.key(_MOST if self._order.nan_wins else _LEAST + 1)}
                linalg.yield %key : i32
            }} -> {self.all}"""

    def winner(self, keys: str) -> str:
        """Makes each row's %best key, and the %first place that has it."""
        rank, axis, results = self.kind.rank, self._axis, self.results
        return f"""%empty = tensor.empty({self.sizes}) : {results}
            %low = linalg.fill ins(%least : i32) outs(%empty : {results}) -> {results}
            %best = linalg.generic {_traits(rank, axis, None, axis)}
                ins({keys} : {self.all}) outs(%low : {results}) {{
              ^bb0(%key: i32, %old: i32):
                %new = arith.maxsi %key, %old : i32
                linalg.yield %new : i32
            }} -> {results}
            %high = linalg.fill ins(%most : i32) outs(%empty : {results}) -> {results}
            %first = linalg.generic {_traits(rank, axis, None, axis, axis)}
                ins({keys}, %best : {self.all}, {results}) outs(%high : {results}) {{
              ^bb0(%key: i32, %top: i32, %old: i32):
                {self.here}
                %is_best = arith.cmpi sge, %key, %top : i32
                %offer = arith.select %is_best, %here, %last : i32
                %new = arith.minsi %offer, %old : i32
                linalg.yield %new : i32
            }} -> {results}"""

    def fetch(self, index: Any, loops: Sequence[int]) -> str:
        """Makes the %value and the %index of the place %at, in the row that the loops name."""
        subscripts = [f"%d{n}" for n in loops]
        subscripts.insert(self._axis, "%place")
        lines = "".join(f"%d{n} = linalg.index {n} : index\n" for n in loops)
        return f"""{lines} %place = arith.index_cast %at : i32 to index
            %index = arith.index_cast %place : index to {index}
            %value = tensor.extract %0[{", ".join(subscripts)}] : {self.kind}"""

    @property
    def here(self) -> str:
        return f"""%step = linalg.index {self._axis} : index
            %here = arith.index_cast %step : index to i32"""

"""The values that an integer expression can take, from those of its arguments."""

from collections.abc import Callable, Sequence
from operator import add, lshift, mul, sub
from typing import NamedTuple

from kconfig.kernel.computation import Expression


class Range(NamedTuple):
    """Of signed numbers, with both ends."""

    least: int
    most: int

    @staticmethod
    def of_bits(bits: int) -> "Range":
        return Range(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)

    @staticmethod
    def around(*values: int) -> "Range":
        return Range(min(values), max(values))

    @property
    def bits(self) -> int:
        """How many it takes to hold each value, with its sign."""
        return max(self.most, ~self.least).bit_length() + 1


_MONOTONIC: dict[str, Callable[[int, int], int]] = {
    "addi": add,
    "subi": sub,
    "muli": mul,
    "maxsi": max,
    "minsi": min,
}
"""Ops whose extremes lie where both arguments are at an end."""
_QUOTIENTS = "divsi", "floordivsi", "ceildivsi", "divui", "ceildivui"
UNSIGNED_ARITHMETIC = "divui", "ceildivui", "remui", "shrui", "uitofp"
"""Ops whose result for a negative number depends on the width of its type."""
BIT_COUNTS = "ctlz", "cttz", "ctpop"


def range_of(expression: Expression, arguments: Sequence[Range]) -> Range:
    """What may overflow, or is not worked out, can be any value of its type."""
    found, bits = _unbounded(expression, arguments), expression.element.bits
    return found if found and found.bits <= bits else Range.of_bits(bits)


def _unbounded(expression: Expression, arguments: Sequence[Range]) -> Range | None:
    name, own = expression.name.partition(".")[2], expression.arguments[0].element
    a, b = arguments[0], arguments[-1]
    is_natural = min(a.least, b.least) >= 0
    if own.is_float or name == "cmpi" or (name in UNSIGNED_ARITHMETIC and not is_natural):
        return None
    if name in ("extsi", "trunci", "index_cast", "extui", "index_castui"):
        return a if is_natural or "ui" not in name else Range(0, 2**own.bits - 1)
    if name in _MONOTONIC or (name == "shli" and b.least >= 0 and b.most < own.bits):
        return Range.around(*(_MONOTONIC.get(name, lshift)(x, y) for x in a for y in b))
    if name in ("select", "maxui", "minui"):
        return Range.around(*arguments[-2], *b)
    if name in _QUOTIENTS and b.least > 0:
        return Range.around(*(q for x in a for y in b for q in (x // y, -(-x // y))))
    if name in (*_QUOTIENTS, "absi"):
        return Range.around(*a, -a.least, -a.most)
    if name in ("remsi", "remui"):
        largest = max(b.most, -b.least, 1) - 1
        return Range(max(min(a.least, 0), -largest), min(max(a.most, 0), largest))
    if name in ("shrsi", "shrui"):
        return Range.around(*a, 0)
    if name == "andi" and max(a.least, b.least) >= 0:
        return Range(0, min(each.most for each in (a, b) if each.least >= 0))
    if name in ("andi", "ori", "xori"):
        whole = Range.of_bits(max(a.bits, b.bits))
        return Range(0, whole.most) if is_natural else whole
    return Range(0, own.bits) if name in BIT_COUNTS else None

"""Writes scalar ops so that a shader compiler's algebra cannot change their results.

WGSL lets a compiler treat floats as real numbers. Mesa turns `x * 0` into 0 even for a NaN, and
`(x + c) - c` into `x`. It turns `(x * c) * c` into `x * (c * c)`, and `x * y + x * z` into
`x * (y + z)`, which may overflow. A constant expression that overflows does not compile at all.
"""

import re
from collections.abc import Sequence

from kconfig.backends.webgpu import scalars
from kconfig.backends.webgpu.code import Code
from kconfig.backends.webgpu.operations import operation
from kconfig.kernel.computation import EXTRACT, OPERAND, Expression
from kconfig.kernel.nest import F32, Element

_SUMS = "arith.addf", "arith.subf"
_PRODUCTS = "arith.mulf", "arith.divf", "math.fma", "math.powf", "math.fpowi"
_SIMPLIFIED = *_SUMS, *_PRODUCTS
"""The ops that compilers know identities of."""
_PASSING = "arith.extf", "arith.truncf", "arith.select"
"""A compiler may move a factor through these."""


class Arithmetic:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._sums: set[str] = set()
        """The texts and names of values that a later sum could be regrouped with."""
        self._products: set[str] = set()
        """Likewise for a later product."""

    def apply(self, expression: Expression, arguments: Sequence[str]) -> str:
        name, texts = expression.name, list(arguments)
        # One product may stay bare in a sum, so that the two can fuse.
        has_products = all(text in self._products for text in arguments)
        has_literal = any(map(scalars.is_literal, arguments))
        for place, (text, argument) in enumerate(zip(arguments, expression.arguments, strict=True)):
            if (
                (place == 0 and all(map(scalars.is_literal, arguments)))
                or (name in _SIMPLIFIED and scalars.float_value(text) == 0)
                or (name in _SUMS and text in self._sums)
                or (name in _SUMS and has_products and place == 0)
                or (name in _PRODUCTS and text in self._products)
                or (name in _PRODUCTS and text in self._sums and has_literal)
                or (name == "arith.subf" and text in arguments[:place])
            ):
                texts[place] = self.opaque(text, argument.element)
        result = operation(expression, texts)
        if name in _SUMS:
            self._sums.add(result)
        if name in _PRODUCTS or (name in _PASSING and self._products.intersection(arguments)):
            self._products.add(result)
        # The compiler may work out that an integer is zero, unless it comes from memory.
        if name in ("arith.sitofp", "arith.uitofp") and not _is_loaded(expression.arguments[0]):
            return self.opaque(result, expression.element)
        return result

    def opaque(self, text: str, element: Element) -> str:
        """The same value, but unknown until the shader runs. A grid that runs is never empty."""
        zero = self._code.let("zero", "u32(groups.x == 0u)")
        if element.is_float:
            hidden = f"opaque({scalars.converted(text, element, F32)}, {zero})"
            return scalars.converted(hidden, F32, element)
        kind = scalars.value_type(element)
        return f"({text} {'!=' if kind == 'bool' else '^'} {kind}({zero}))"

    def named(self, stem: str, text: str, *, reads_variables: bool = False) -> str:
        """A name for a value, unless it is a literal or as short as a name."""
        if scalars.is_literal(text) or not re.search(r" |\(.*\(", text):
            return text
        declare = self._code.declare if reads_variables else self._code.let
        name = declare(stem, scalars.unwrapped(text))
        for kind in self._sums, self._products:
            if text in kind:
                kind.add(name)
        return name

    def carried(self, text: str, element: Element) -> str:
        """For a variable whose next value is built on this one, as in a running product."""
        return self.opaque(text, element) if text in self._products else text


def _is_loaded(value: Expression) -> bool:
    while value.name in ("arith.extsi", "arith.extui"):
        (value,) = value.arguments
    return value.name in (OPERAND, EXTRACT)

"""Writes scalar ops so that a shader compiler's algebra cannot change their results.

WGSL lets a compiler treat floats as real numbers. Mesa turns `x * 0` into 0 even for a NaN, and
`(x + c) - c` into `x`. A constant expression that overflows does not compile at all.
"""

import re
from collections.abc import Sequence

from kconfig.backends.webgpu import scalars
from kconfig.backends.webgpu.code import Code
from kconfig.backends.webgpu.operations import operation
from kconfig.kernel.computation import EXTRACT, OPERAND, Expression
from kconfig.kernel.nest import F32, Element

_SUMS = "arith.addf", "arith.subf"
_SIMPLIFIED = *_SUMS, "arith.mulf", "arith.divf", "math.fma", "math.powf", "math.fpowi"
"""The ops that compilers know identities of."""


class Arithmetic:
    def __init__(self, code: Code) -> None:
        self._code = code
        self._sums: set[str] = set()
        """The texts and names of values that a later sum could be regrouped with."""

    def apply(self, expression: Expression, arguments: Sequence[str]) -> str:
        name, texts = expression.name, list(arguments)
        for place, (text, argument) in enumerate(zip(arguments, expression.arguments, strict=True)):
            if (
                (place == 0 and all(map(scalars.is_literal, arguments)))
                or (name in _SIMPLIFIED and scalars.float_value(text) == 0)
                or (name in _SUMS and text in self._sums)
                or (name == "arith.subf" and text in arguments[:place])
            ):
                texts[place] = self.opaque(text, argument.element)
        result = operation(expression, texts)
        if name in _SUMS:
            self._sums.add(result)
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
        if text in self._sums:
            self._sums.add(name)
        return name


def _is_loaded(value: Expression) -> bool:
    while value.name in ("arith.extsi", "arith.extui"):
        (value,) = value.arguments
    return value.name in (OPERAND, EXTRACT)

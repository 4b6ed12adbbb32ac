"""Attributes and types, between expanded text and xDSL's objects."""

import math
import re
from functools import lru_cache

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from kconfig.ir.diagnostics import InputError
from kconfig.ir.syntax.scanner import WORD

MAX_DENSE_ELEMENTS = 4096
"""xDSL allocates every element of a splat, and the attributes parsed here have one per loop."""

_CONTEXT = Context(allow_unregistered=True)
_DIMENSIONS = re.compile(r"(?:tensor|vector|memref)\s*+<([\s0-9x\[\]]*+)")
# Wider than MLIR allows; xDSL would compute 2**width to check a value's range.
_HUGE_INTEGER_TYPE = re.compile(r":\s*+[su]?i[0-9]{9}|[<x][su]?i[0-9]{9}")
# xDSL cannot hold a layout that multiplies by a symbol, and no rule depends on a layout.
_LAYOUT_MAP = re.compile(r",\s*+affine_map\s*+<[^<>]*->[^<>]*+>")
_BARE_KEY = re.compile(WORD, re.ASCII)


def parse_attribute(text: str, offset: int, what: str) -> Attribute:
    return _parse_at(text, offset, what, is_type=False)


def parse_type(text: str, offset: int) -> Attribute:
    if "affine_map" in text and text.startswith("memref"):
        text = _LAYOUT_MAP.sub("", text)
    return _parse_at(text, offset, "type", is_type=True)


def _parse_at(text: str, offset: int, what: str, *, is_type: bool) -> Attribute:
    try:
        return _parse(text, is_type)
    except ParseError as error:
        raise InputError(f"invalid {what}: {error.msg}", offset) from error
    except RecursionError as error:
        raise InputError(f"invalid {what}: it nests too deeply", offset) from error
    except NotImplementedError as error:
        raise InputError(f"invalid {what}: xDSL cannot hold values of its type", offset) from error
    except Exception as error:
        # On bad text xDSL also raises ValueError, AssertionError and more.
        reason = str(error).partition("\n")[0] or "it cannot be parsed"
        raise InputError(f"invalid {what}: {reason}", offset) from error


# A whole model has a few hundred distinct types and maps.
@lru_cache(maxsize=4096)
def _parse(text: str, is_type: bool) -> Attribute:
    if _HUGE_INTEGER_TYPE.search(text):
        raise ValueError("its integer type is too wide")
    if "\0" in text:
        raise ValueError("it holds a constant as large as a model's weights")
    if "dense" in text:
        for dimensions in _DIMENSIONS.findall(text):
            if math.prod(map(int, re.findall("[0-9]+", dimensions))) > MAX_DENSE_ELEMENTS:
                raise ValueError(f"it has more than {MAX_DENSE_ELEMENTS} elements")
    parser = Parser(_CONTEXT, text)
    term = parser.parse_type() if is_type else parser.parse_attribute()
    if parser.pos < len(text.rstrip()):
        parser.raise_error("unexpected text after it")
    # xDSL parses more than it can print, such as `1 : f80`. That must fail while it has a position.
    str(term)
    return term


def print_attribute(attribute: Attribute) -> str:
    """As people write it: no `: i64` on integers, and no quotes on dotted keys."""
    if isinstance(attribute, DictionaryAttr):
        return "{" + ", ".join(print_entry(*entry) for entry in attribute.data.items()) + "}"
    if isinstance(attribute, ArrayAttr):
        return "[" + ", ".join(map(print_attribute, attribute.data)) + "]"
    if isinstance(attribute, IntegerAttr) and attribute.type == i64:
        return str(attribute.value.data)
    return str(attribute)


def print_entry(key: str, value: Attribute) -> str:
    name = key if _BARE_KEY.fullmatch(key) else str(StringAttr(key))
    return name if isinstance(value, UnitAttr) else f"{name} = {print_attribute(value)}"

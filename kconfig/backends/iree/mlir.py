"""Reads and prints IR through IREE's own bindings, which never see a model's weights."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from iree.compiler import ir, passmanager
from iree.compiler._mlir_libs import _mlir

from kconfig.ir.source import Source, encode
from kconfig.ir.syntax.scanner import STRING
from kconfig.kernel.computation import CannotRunError

# Else the bindings look for a dialect's Python module at each op: a walk takes 20 times as long.
_mlir.globals.dialect_search_modules = []

_INLINE_BLOB = re.compile(r'dense<"0x\0(\d+)\0">')
_STAND_IN = re.compile(r"dense_resource<kconfig\.blob(\d+)>")
_RESOURCE = re.compile(rf'\s([\w$.-]+|{STRING}): "0x([^"]*)"')
_ALIGNMENT_DIGITS = 8
"""A resource starts with four bytes that state its alignment."""


class Parsed:
    """A model as IREE has printed it."""

    def __init__(self, source: Source) -> None:
        self._source = source
        text, opening, resources = source.text.partition("\n{-#")
        self._resources = opening + resources
        self.module = parse(_INLINE_BLOB.sub(r"dense_resource<kconfig.blob\1>", text))

    def printed(self) -> Source:
        text = self.module.get_asm(enable_debug_info=True, use_local_scope=True)
        text = _STAND_IN.sub(lambda blob: f'dense<"0x\0{blob[1]}\0">', text)
        return replace(self._source, text=text + self._resources)

    def digits_of(self, resource: str) -> bytes | memoryview | None:
        """In hexadecimal. None where the file does not hold them."""
        if blob := _STAND_IN.fullmatch(f"dense_resource<{resource}>"):
            return self._source.blobs[int(blob[1])]
        if (digits := self._by_name.get(resource)) is None:
            return None
        whole = self._source.blobs[int(digits[1:-1])] if digits[0] == "\0" else encode(digits)
        return whole[_ALIGNMENT_DIGITS:]

    @cached_property
    def _by_name(self) -> dict[str, str]:
        return dict(_RESOURCE.findall(self._resources))


def parse(text: str, context: Any = None) -> Any:
    """The module's op. Raises `CannotRunError`."""
    context = context or ir.Context()
    try:
        return ir.Module.parse(encode(text), context).operation
    except ir.MLIRError as error:
        first = next(iter(error.error_diagnostics), None)
        raise CannotRunError(f"IREE cannot read it: {first.message if first else error}") from None


def ops_in(block: Any) -> list[Any]:
    return [each.operation for each in block.operations]


def body_of(op: Any) -> Any:
    return op.regions[0].blocks[0]


def children(op: Any, name: str) -> list[Any]:
    return [each for each in ops_in(body_of(op)) if each.name == name]


def walk(op: Any) -> list[Any]:
    """The op and all within it, each before those that it holds."""
    found: list[Any] = []

    def visit(each: Any) -> Any:
        found.append(each)
        return ir.WalkResult.ADVANCE

    op.walk(visit, ir.WalkOrder.PRE_ORDER)
    return found


def all_named(op: Any, *names: str) -> list[Any]:
    return [each for each in walk(op) if each.name in names]


def run_passes(module: Any, pipeline: str) -> None:
    """Raises `CannotRunError`."""
    try:
        passmanager.PassManager.parse(f"builtin.module({pipeline})", module.context).run(module)
    except ir.MLIRError as error:
        raise CannotRunError(f"IREE fails in {pipeline}: {error.message}") from None


def symbol_of(op: Any) -> str:
    return str(op.attributes["sym_name"].value)


def maker_of(value: Any) -> Any:
    """The op that gives the value; None for a block's argument."""
    return None if isinstance(value, ir.BlockArgument) else value.owner.operation


def users_of(value: Any) -> list[Any]:
    return [use.owner.operation for use in value.uses]


def operand_groups(op: Any) -> list[list[Any]]:
    operands = iter(op.operands)
    return [[next(operands) for _ in range(n)] for n in op.attributes["operandSegmentSizes"]]


def insert(before: Any, operands: Sequence[Any], body: str, location: Any = None) -> list[Any]:
    """Puts ops in front of another. They call the operands %0, %1 and so on.

    Returns the values of `body`'s last line, which is a `util.return`.
    """
    arguments = ", ".join(f"%{n}: {value.type}" for n, value in enumerate(operands))
    results = body.rpartition("util.return")[2].partition(":")[2]
    module = parse(f"util.func @inserted({arguments}) -> ({results}) {{{body}}}", before.context)
    block = body_of(ops_in(body_of(module))[0])
    for argument, value in zip(block.arguments, operands, strict=True):
        argument.replace_all_uses_with(value)
    *ops, end = ops_in(block)
    values = list(end.operands)
    end.erase()
    for op in ops:
        op.move_before(before)
        for inner in walk(op):
            inner.location = location or before.location
    return values


def replace_op(op: Any, values: Sequence[Any]) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()

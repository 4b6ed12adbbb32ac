"""Resolves `%names` to SSA values, and gives values their types."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, NoneType, TensorType
from xdsl.ir import Attribute, Block, SSAValue

from kconfig.ir.diagnostics import InputError
from kconfig.ir.syntax.scanner import Token

UNKNOWN_TYPE = NoneType()
"""The type of a value that no structured op has used and whose definition is opaque."""


class _ForwardUse(NamedTuple):
    token: Token
    stand_in: SSAValue
    block: Block | None
    """The block of the scope's region that holds the use, at any depth."""


@dataclass
class _Scope:
    isolated: bool
    block: Block | None = None
    values: dict[str, tuple[SSAValue, ...]] = field(default_factory=dict)
    forward: dict[str, list[_ForwardUse]] = field(default_factory=dict)


class Scopes:
    """One scope for each open region. An inner name may hide an outer one, because an opaque
    op does not say whether its regions are isolated."""

    def __init__(self) -> None:
        self._stack: list[_Scope] = []

    @property
    def depth(self) -> int:
        return len(self._stack)

    def open(self, *, isolated: bool) -> None:
        self._stack.append(_Scope(isolated))

    def enter(self, block: Block) -> None:
        self._stack[-1].block = block

    def close(self) -> None:
        scope = self._stack.pop()
        for name, uses in scope.forward.items():
            if scope.isolated:
                raise InputError(f"use of undefined value {name}", uses[0].token.start)
            outer = self._stack[-1]
            outer.forward.setdefault(name, []).extend(u._replace(block=outer.block) for u in uses)

    def define(self, name: Token, values: tuple[SSAValue, ...]) -> None:
        scope = self._stack[-1]
        if name.text in scope.values:
            raise InputError(f"redefinition of value {name.text}", name.start)
        scope.values[name.text] = values
        if len(values) == 1 and SSAValue.is_valid_name(name.text[1:]):
            values[0].name_hint = name.text[1:]
        for use in scope.forward.pop(name.text, ()):
            if use.block is scope.block:
                raise InputError(f"{name.text} is used before its definition", use.token.start)
            value = _select(values, use.token)
            if use.stand_in.type is not UNKNOWN_TYPE:
                declare_type(value, use.stand_in.type, use.token)
            use.stand_in.replace_all_uses_with(value)

    def find(self, name: str) -> tuple[SSAValue, ...] | None:
        for scope in reversed(self._stack):
            if name in scope.values:
                return scope.values[name]
            if scope.isolated:
                break
        return None

    def use(self, token: Token) -> SSAValue:
        name = token.text.partition("#")[0]
        if (values := self.find(name)) is not None:
            return _select(values, token)
        scope, stand_in = self._stack[-1], Block(arg_types=[UNKNOWN_TYPE]).args[0]
        scope.forward.setdefault(name, []).append(_ForwardUse(token, stand_in, scope.block))
        return stand_in


def declare_type(value: SSAValue, declared: Attribute, use: Token) -> None:
    """Give the value the type that a use states, or check it against the one it has."""
    if value.type is UNKNOWN_TYPE:
        # xDSL's public way to retype a value replaces it, which would leave the scopes stale.
        value._type = declared
    elif value.type is not declared and _essence(value.type) != _essence(declared):
        raise InputError(f"{use.text} is used as {declared}, but it is {value.type}", use.start)


def _essence(type_: Attribute) -> object:
    """Encodings and layouts are left out: they hold raw text, which has many spellings."""
    if isinstance(type_, TensorType | MemRefType):
        return type_.name, type_.get_shape(), type_.get_element_type()
    return type_


def _select(values: tuple[SSAValue, ...], token: Token) -> SSAValue:
    if "#" not in token.text:
        return values[0]
    name, _, digits = token.text.partition("#")
    if (index := small_number(digits)) >= len(values):
        raise InputError(f"{name} has only {len(values)} result(s)", token.start)
    return values[index]


def small_number(digits: str) -> int:
    """A count or index; one too long for `int` to accept is cut to one that is still too large."""
    return int(digits.lstrip("0")[:18] or "0")

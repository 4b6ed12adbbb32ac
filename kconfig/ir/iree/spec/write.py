"""The text of a tuning spec for IREE."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from textwrap import indent

from xdsl.dialects.builtin import DictionaryAttr
from xdsl.ir import Attribute

from kconfig.ir.iree.spec import conditions as asks
from kconfig.ir.iree.spec.demands import finer_conditions, shape_conditions
from kconfig.ir.iree.spec.payload import FILL, Payload
from kconfig.ir.iree.spec.symbols import symbol
from kconfig.ir.ops import SourceOp
from kconfig.ir.syntax.scanner import STRING
from kconfig.ir.syntax.terms import print_attribute, print_entry
from kconfig.kernel.nest import LoopNest, type_text

_OP, _PARAM, _SIZES = "!transform.any_op", "!transform.any_param", "!transform.param<i64>"
_READONLY = "{transform.readonly}"
_ACTIONS = {
    "@apply_config": ("compilation_info",),
    "@apply_attention_config": ("compilation_info", "decomposition_config"),
}
_PARTS = re.compile(
    rf"({STRING})|\s*+\b((?:translation_info|qk_attrs|pv_attrs|(?<=<)lowering_config) =)"
)
_SIGNED_PRODUCT_MATCHER = """\
transform.iree.match.regions %op : !transform.any_op {{
^bb0(%lhs: tensor<{0}>, %rhs: tensor<{1}>, %out: tensor<{2}>):
  %signed = linalg.generic {{iterator_types = [],
      indexing_maps = [affine_map<() -> ()>, affine_map<() -> ()>, affine_map<() -> ()>]}}
      ins(%lhs, %rhs : tensor<{0}>, tensor<{1}>) outs(%out : tensor<{2}>) {{
  ^bb0(%a: {0}, %b: {1}, %sum: {2}):
    %0 = arith.extsi %a : {0} to {2}
    %1 = arith.extsi %b : {1} to {2}
    %2 = arith.muli %0, %1 : {2}
    %3 = arith.addi %sum, %2 : {2}
    linalg.yield %3 : {2}
  }} -> tensor<{2}>
}}"""


@dataclass(frozen=True)
class NewEntry:
    op: Payload
    """One of the ops that it is for."""
    functions: tuple[str, ...]
    """Those that hold the ops."""
    annotations: Mapping[str, Attribute]


def spec_text(entries: Sequence[NewEntry], comments: Sequence[str]) -> str:
    # In a copy `?` stands for any size, so it must not come before a copy with that size.
    entries = sorted(entries, key=lambda e: 0 if e.op.family else e.op.nest.extents.count(None))
    names = _names(entries)
    actions = [_action_for(entry) for entry in entries]
    parts = [_action(name, keys) for name, keys in _ACTIONS.items() if name in actions]
    parts += map(_matcher, names, entries)
    parts.append(_entry_point([f"{n} -> {a}" for n, a in zip(names, actions, strict=True)]))
    # IREE demands a foreach_match of a default entry point, and that cannot be empty.
    default = ", iree_codegen.tuning_spec_with_default_entrypoint" * bool(entries)
    header = "".join(f"// {line}\n" for line in comments)
    module = f"module @kconfig_spec attributes {{transform.with_named_sequence{default}}}"
    body = indent("\n\n".join(parts), "  ")
    return f"{header}\n{module} {{\n{body}\n}}\n"


def _names(entries: Sequence[NewEntry]) -> list[str]:
    names: dict[str, None] = {}
    for entry in entries:
        name = f"match_{entry.functions[0]}"
        while name in names:
            name += f"_{len(names)}"
        names[name] = None
    return list(map(symbol, names))


def _action_for(entry: NewEntry) -> str:
    return next(name for name, keys in _ACTIONS.items() if len(keys) == len(entry.annotations))


def _action(name: str, keys: Sequence[str]) -> str:
    arguments = "".join(f",\n    %{key}: {_PARAM} {_READONLY}" for key in keys)
    lines = [f'transform.annotate %op "{key}" = %{key} : {_OP}, {_PARAM}' for key in keys]
    lines += [f'transform.annotate %op "__tuning_spec_applied__" : {_OP}', "transform.yield"]
    return _sequence(f"{name}(%op: {_OP} {_READONLY}{arguments})", lines)


def _matcher(name: str, entry: NewEntry) -> str:
    lines = [f"transform.iree.match.has_no_lowering_config %op : {_OP}"]
    if entry.op.family:
        for condition in (*shape_conditions(entry.op), *finer_conditions(entry.op)):
            lines += _condition(condition, entry.op.nest)
    else:
        lines += _copy(entry)
    for key, value in entry.annotations.items():
        lines.append(f"%{key} = transform.param.constant {_laid_out(value)} -> {_PARAM}")
    types = ", ".join([_OP, *[_PARAM] * len(entry.annotations)])
    lines.append(f"transform.yield %op, %{', %'.join(entry.annotations)} : {types}")
    served = "".join(f"// {symbol(function)}\n" for function in entry.functions)
    return served + _sequence(f"{name}(\n    %op: {_OP} {_READONLY}) -> ({types})", lines)


def _laid_out(config: Attribute) -> str:
    """A line for each of the config's parts."""
    return _PARTS.sub(lambda match: match[1] or f"\n    {match[2]}", print_attribute(config))


def _condition(condition: asks.Condition, nest: LoopNest) -> Iterator[str]:
    match condition:
        case asks.HasTypes(family, types):
            yield f"%{', %'.join(family.sizes)} = {family.matcher} %op,"
            yield "    " + "".join(f"{key}_type = {name}, " for key, name in types).rstrip()
        case asks.HasMaps():
            yield indent(_maps_text(nest), "    ")
            yield f"    : {_OP} -> {_SIZES}"
        case asks.HasSizes(_, role, wanted):
            remark = "  // The negative size stands for `?`." if asks.DYNAMIC_SIZE in wanted else ""
            yield f"transform.iree.match.dims_equal %{role}, {list(wanted)} : {_SIZES}{remark}"
        case asks.HasBody():
            yield "// Matrix intrinsics would take unsigned integers for signed ones."
            names = (nest.operands[at].element.name for at in (0, 1, -1))
            yield _SIGNED_PRODUCT_MATCHER.format(*names)
        case asks.ProducedBy(operand):
            yield f"%initial = transform.get_producer_of_operand %op[{operand}] : ({_OP}) -> {_OP}"
            yield f'transform.match.operation_name %initial ["{FILL}"] : {_OP}'


def _maps_text(nest: LoopNest) -> str:
    loops = ", ".join(f"d{loop}" for loop in range(nest.rank))
    maps = (f"affine_map<({loops}) -> {asks.map_text(each)}>" for each in asks.maps_of(nest))
    return "indexing_maps = [\n  " + ",\n  ".join(maps) + "]"


def _copy(entry: NewEntry) -> Iterator[str]:
    nest, origin = entry.op.nest, entry.op.origin
    assert isinstance(origin, SourceOp)
    names = [f"%operand{position}" for position in range(len(nest.operands))]
    shaped = ((bool(o.shape), type_text(o.shape, o.element.name)) for o in nest.operands)
    types = [f"tensor<{text}>" if has_shape else text for has_shape, text in shaped]
    ins, outs = slice(len(nest.inputs)), slice(len(nest.inputs), None)
    products = entry.annotations.get("decomposition_config")
    stated = products.data.items() if isinstance(products, DictionaryAttr) else ()
    own = ", ".join(print_entry(key, value) for key, value in stated if not key.endswith("_attrs"))
    properties = _maps_text(nest) + f", decomposition_config = {{{own}}}" * bool(own)
    body = origin.layout.aliases.expand(*origin.layout.regions[0])
    yield "%inputs, %outputs = transform.iree.match.cast_compatible_dag_from_root %op {"
    yield f"^bb0({', '.join(map('{}: {}'.format, names, types))}):"
    yield indent(f"%copy:3 = {entry.op.name} <{properties}>", "  ")
    yield f"      ins({', '.join(names[ins])} : {', '.join(types[ins])})"
    yield f"      outs({', '.join(names[outs])} : {', '.join(types[outs])}) {{"
    lines = (line.strip() for line in body[1:-1].strip().splitlines())
    yield from (f"  {line}" if line.startswith("^") else f"    {line}" for line in lines)
    yield f"  }} -> {', '.join(types[outs])}"
    yield f"}} : ({_OP}) -> (!transform.any_value, !transform.any_value)"


def _entry_point(pairs: Sequence[str]) -> str:
    effect = "{transform.consumed}" if pairs else _READONLY
    head = f"@__kernel_config(%dispatch: {_OP} {effect}) -> {_OP}"
    listed = ",\n    ".join(pairs)
    lines = [f"%done = transform.foreach_match in %dispatch\n    {listed}\n    : ({_OP}) -> {_OP}"]
    lines = (
        [*lines, f"transform.yield %done : {_OP}"]
        if pairs
        else [f"transform.yield %dispatch : {_OP}"]
    )
    return _sequence(f"{head}\n    attributes {{iree_codegen.tuning_spec_entrypoint}}", lines)


def _sequence(head: str, lines: Sequence[str]) -> str:
    body = indent("\n".join(lines), "  ")
    return f"transform.named_sequence {head} {{\n{body}\n}}"

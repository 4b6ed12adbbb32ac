"""Faults in a spec's frame for which IREE refuses the whole file."""

import re
from collections.abc import Iterator

from xdsl.ir import Operation

from kconfig.ir.iree.spec import entry_points as points
from kconfig.ir.iree.spec.custom_form import custom_text
from kconfig.ir.iree.spec.symbols import body_of, has_text, name_of, ops_in, referenced, symbol
from kconfig.ir.op_groups import SPEC_SEQUENCE
from kconfig.ir.ops import op_name, op_text
from kconfig.ir.syntax.scanner import STRING

Refusal = tuple[Operation, str]

_LIBRARY = "transform.with_named_sequence"
_HAS_DEFAULT = "iree_codegen.tuning_spec_with_default_entrypoint"
_FOREACH, _ANY_OP = "transform.foreach_match", "!transform.any_op"
_DEFAULT = symbol(points.DEFAULT_NAME)
_TYPE = re.compile(r"!transform\.\w+")


def refusals(file: Operation) -> Iterator[Refusal]:
    """Nothing for a transform script that does not claim to be a spec."""
    modules = [op for op in file.walk() if op_name(op) == points.MODULE]
    sequences = [op for module in modules for op in points.sequences_in(module)]
    starts = list(filter(points.is_entry_point, sequences))
    if not starts and not any(_HAS_DEFAULT in op_text(module) for module in modules):
        return
    if starts and not points.started_from(file):
        yield starts[0], f"an entry point in a nested module must be named {_DEFAULT}"
    top = points.outermost(file)
    holds_only_specs = all(
        op_name(op) == points.MODULE and _LIBRARY in op_text(op) for op in ops_in(top)
    )
    if holds_only_specs and _LIBRARY not in op_text(top):
        yield ops_in(top)[-1], f"a spec must be one module, with the attribute {_LIBRARY}"
    for module in modules:
        yield from _of_module(module)
    for sequence in filter(has_text, sequences):
        yield from _of_sequence(sequence)


def _of_module(module: Operation) -> Iterator[Refusal]:
    named: dict[str, Operation] = {}
    for sequence in points.sequences_in(module):
        if named.setdefault(name_of(sequence), sequence) is not sequence:
            yield sequence, f"{_name(sequence)} is defined twice"
    if named and _LIBRARY not in op_text(module):
        yield next(iter(named.values())), f"its module lacks the attribute {_LIBRARY}"
    if _HAS_DEFAULT not in op_text(module):
        return
    marked = list(filter(points.is_marked, named.values()))
    if list(map(_name, marked)) != [_DEFAULT]:
        wanted = f"{_DEFAULT}, and no other sequence, with the attribute {points.ENTRY_POINT}"
        yield module, f"{_HAS_DEFAULT} needs {wanted}"
    elif [op_name(op) for op in ops_in(marked[0])] != [_FOREACH, "transform.yield"]:
        yield marked[0], f"{_HAS_DEFAULT} allows {_DEFAULT} one foreach_match and nothing else"


def _of_sequence(sequence: Operation) -> Iterator[Refusal]:
    ops, declared = ops_in(sequence), _results(sequence)
    if points.is_marked(sequence) and declared != [_ANY_OP]:
        yield sequence, f"an entry point must return one {_ANY_OP}"
    if ops and op_name(ops[-1]) == "transform.yield" and has_text(ops[-1]):
        yielded = _TYPE.findall(op_text(ops[-1]))
        if yielded != declared:
            wanted = f"{_name(sequence)} returns ({', '.join(declared)})"
            yield ops[-1], f"this yields ({', '.join(yielded)}), but {wanted}"
    block = body_of(sequence)
    for op in (each for each in ops if op_name(each) == _FOREACH and has_text(each)):
        roots = (at for at, each in enumerate(block.args if block else ()) if each in op.operands)
        if next(roots, None) == 0 and "transform.readonly" in "".join(_arguments(sequence)[:1]):
            yield sequence, "foreach_match consumes the argument: mark it {transform.consumed}"
        yield from _of_list(op)


def _of_list(foreach: Operation) -> Iterator[Refusal]:
    named = referenced(foreach)
    if not all(op_name(each) == SPEC_SEQUENCE and has_text(each) for each in named):
        return
    listed: set[Operation] = set()
    for matcher, action in zip(named[::2], named[1::2], strict=False):
        given, taken = len(_results(matcher)), len(_arguments(action))
        if given != taken:
            returned = f"{_name(matcher)} returns {given} value{'s' * (given != 1)}"
            yield foreach, f"the matcher {returned}, but its action {_name(action)} takes {taken}"
        if matcher in listed:
            yield foreach, f"{_name(matcher)} is listed twice"
        listed.add(matcher)
    for sequence in dict.fromkeys(named):
        if not all(re.search(r"transform\.(readonly|consumed)", a) for a in _arguments(sequence)):
            yield sequence, f"each argument of {_name(sequence)} needs {{transform.readonly}}"


def _signature(sequence: Operation) -> tuple[str, str, str]:
    """Before, at and after the arrow. Strings are left out, as they may hold anything."""
    head = re.sub(STRING, "", custom_text(sequence)).partition("(")[2]
    return re.split(r"(?<![\w%$.-])attributes\b", head)[0].partition("->")


def _arguments(sequence: Operation) -> list[str]:
    return re.split(r"(?=!transform\.)", _signature(sequence)[0])[1:]


def _results(sequence: Operation) -> list[str]:
    return _TYPE.findall(_signature(sequence)[2])


def _name(sequence: Operation) -> str:
    return symbol(name_of(sequence))

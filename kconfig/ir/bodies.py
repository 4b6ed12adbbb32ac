"""An op's scalar body: read from its region, or made up from its name where it has none."""

from collections.abc import Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, SSAValue

from kconfig.ir.diagnostics import InputError
from kconfig.ir.ops import op_attribute, op_name, op_offset
from kconfig.kernel.named_ops import POOLING, is_quantized, named_op
from kconfig.kernel.nest import Body, Operand, Step

_COPIES = "fill", "copy", "transpose", "broadcast"


def body_of(op: Operation, operands: Sequence[Operand], inputs: int) -> Body:
    name = op_name(op).removeprefix("linalg.")
    block = op.regions[0].first_block if op.regions else None
    if name in ("generic", "reduce", "map") and block is not None and block.last_op is not None:
        # Older releases of linalg.map give the output no block argument.
        if len(block.args) != len(operands) and (name != "map" or len(block.args) != inputs):
            problem = f"has {len(operands)} operands, but its body takes {len(block.args)}"
            raise InputError(f"{op_name(op)} {problem}", op_offset(op))
        return _read(block, len(operands))
    if name == "generic":
        raise InputError("linalg.generic has no body", op_offset(op))
    if name in _COPIES:
        return Body((), (0,))
    if name == "contract" or (named_op(name) and not POOLING.fullmatch(name)):
        return _multiply_add(op, operands)
    payload = op_attribute(op, "payload")
    step = payload.data if isinstance(payload, StringAttr) else name
    arguments = (0, inputs) if name == "reduce" or POOLING.fullmatch(name) else range(inputs)
    return Body((Step(step, tuple(arguments)),), (len(operands),))


def _read(block: Block, first_step: int) -> Body:
    numbers: dict[SSAValue, int] = {value: number for number, value in enumerate(block.args)}
    *computing, terminator = block.ops
    steps = []
    for number, op in enumerate(computing, first_step):
        used = [value for inner in op.walk() for value in inner.operands]
        steps.append(Step(op_name(op), tuple(map(numbers.get, used))))
        numbers |= dict.fromkeys(op.results, number)
    return Body(tuple(steps), tuple(map(numbers.get, terminator.operands)))


def _multiply_add(op: Operation, operands: Sequence[Operand]) -> Body:
    result = operands[-1].element
    suffix = "f" if result.is_float else "i"
    unsigned = "unsigned" in str(op_attribute(op, "cast"))
    steps: list[Step] = []

    def add(name: str, *arguments: int) -> int:
        steps.append(Step(f"arith.{name}", arguments))
        return len(operands) + len(steps) - 1

    def factor(position: int) -> int:
        own, value = operands[position].element, position
        if own.is_float and own != result:
            value = add("extf" if own.bits < result.bits else "truncf", value)
        elif own != result:
            to_float, to_integer = ("uitofp", "extui") if unsigned else ("sitofp", "extsi")
            value = add(to_float if result.is_float else to_integer, value)
        zero_point = is_quantized(op_name(op).removeprefix("linalg."))
        return add("sub" + suffix, value, position + 2) if zero_point else value

    if len(operands) < 3:
        raise InputError(f"{op_name(op)} needs two inputs and an output", op_offset(op))
    total = add("add" + suffix, len(operands) - 1, add("mul" + suffix, factor(0), factor(1)))
    return Body(tuple(steps), (total,))

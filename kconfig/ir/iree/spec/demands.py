"""What a new entry asks of an op, so that it matches only ops that its config suits."""

from kconfig.ir.iree.spec import conditions as asks
from kconfig.ir.iree.spec.families import STEPS, operand_of, sizes
from kconfig.ir.iree.spec.payload import FILL, Payload, steps_in
from kconfig.kernel.nest import Body, Form, Step

_SIGNED_PRODUCT = Body(
    (
        Step("arith.extsi", (0,)),
        Step("arith.extsi", (1,)),
        Step("arith.muli", (3, 4)),
        Step("arith.addi", (2, 5)),
    ),
    (6,),
)


def shape_conditions(op: Payload) -> tuple[asks.Condition, ...]:
    """What fixes the op's kind, types, maps and sizes; nothing where no matcher can."""
    family, nest = op.family, op.nest
    if family is None:
        return _copy_conditions(op) if nest.form is Form.ATTENTION and _is_closed(op) else ()
    types = tuple((key, nest.operands[operand_of(key, nest)].element.name) for key in family.types)
    # Strides and dilations are in the maps.
    found = ((role, each) for role, each in sizes(family, nest).items() if role not in STEPS)
    return (
        asks.HasTypes(family, types),
        asks.HasMaps(asks.maps_of(nest)),
        *(
            asks.HasSizes(family, role, tuple(size or asks.DYNAMIC_SIZE for size in each))
            for role, each in found
            if each
        ),
    )


def _copy_conditions(op: Payload) -> tuple[asks.Condition, ...]:
    """Attention with a mask has no matcher of its own, so it is matched by a copy."""
    typed = (asks.OperandIs(at, o.element.name, o.shape) for at, o in enumerate(op.nest.operands))
    return asks.HasMaps(asks.maps_of(op.nest)), *typed, asks.HasSteps(steps_in(op.origin))


def _is_closed(op: Payload) -> bool:
    """Whether the op's body uses no value from outside."""
    assert op.origin
    inner = list(op.origin.walk())[1:]
    return all(op.origin.is_ancestor(value.owner) for each in inner for value in each.operands)


def finer_conditions(op: Payload) -> tuple[asks.Condition, ...]:
    """What a config may rely on besides: signed integers, and an accumulator that is filled."""
    initial = len(op.nest.inputs)
    is_filled = len(op.nest.outputs) == 1 and op.producers[initial] == FILL
    signed = (asks.HasBody(_SIGNED_PRODUCT),) if op.nest.body == _SIGNED_PRODUCT else ()
    return (*signed, asks.ProducedBy(initial, (FILL,))) if is_filled else signed

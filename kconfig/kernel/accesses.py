"""What a launch loads and stores, its fused ops included, by the root's loops."""

from dataclasses import dataclass, replace
from functools import lru_cache

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Index, Operand


@dataclass(frozen=True)
class Access:
    operand: Operand
    is_store: bool = False
    passes: int = 1
    """How many passes over the reduced loops need it. Each repeats the producers that it reads."""


@lru_cache(maxsize=256)
def accesses(kernel: Kernel) -> tuple[Access, ...]:
    ops = kernel.root, *kernel.fused
    loops = tuple(range(kernel.root.rank)), *kernel.fused_loops
    makers = {o.tensor: n for n, op in enumerate(ops) if not op.is_fill for o in op.outputs}
    made = {output.tensor for op in ops for output in op.outputs}
    leaders = {0, *(position + 1 for position in kernel.row_passes)}

    def loads(number: int, seen: set[int]) -> dict[Operand, None]:
        seen.add(number)
        found: dict[Operand, None] = {}
        for operand in (ops[number].inputs[p] for p in ops[number].loaded_inputs):
            maker = makers.get(operand.tensor)
            if operand.tensor not in made:
                found[_by_root_loops(operand, loops[number])] = None
            elif maker is not None and maker not in seen and maker not in leaders:
                found |= loads(maker, seen)
        return found

    by_pass = [loads(number, set()) for number in sorted(leaders)]
    seen: set[int] = set()
    every = {each: None for number in range(len(ops)) for each in loads(number, seen)}
    stores = {
        output.tensor: _by_root_loops(output, own)
        for op, own in zip(ops, loops, strict=True)
        for output in op.outputs
        if output.tensor in kernel.stored and (op is kernel.root or not op.is_fill)
    }
    return (
        *(Access(each, passes=max(sum(each in own for own in by_pass), 1)) for each in every),
        *(Access(each, is_store=True) for each in stores.values()),
    )


def operands_below_a_byte(kernel: Kernel) -> list[Operand]:
    return [each.operand for each in accesses(kernel) if each.operand.element.is_below_a_byte]


def _by_root_loops(operand: Operand, loops: tuple[int | None, ...]) -> Operand:
    """Dimensions along no loop of the root are left out."""
    kept = [
        (size, Index(terms))
        for size, index in zip(operand.shape, operand.indices, strict=True)
        if (terms := tuple((d, c) for own, c in index.terms if (d := loops[own]) is not None))
        and size != 1
    ]
    return replace(operand, shape=tuple(n for n, _ in kept), indices=tuple(i for _, i in kept))

"""What IREE gets wrong in a sum of products without an intrinsic, in either pipeline."""

from collections.abc import Iterator
from itertools import combinations
from math import inf

from kconfig.kernel.kernel import Kernel
from kconfig.schedule.arrays import Sizes, any_of
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.tiling import Tiling


def check_result_order(
    kernel: Kernel, tiling: Tiling, loops: tuple[int, ...], share: Sizes, most: float = inf
) -> Verdict:
    """`loops` are the accumulator's, and `share` is what one thread computes of each at once.

    IREE computes a block of more than `most` elements row by row.

    `ContractToChainFMA` reads a float accumulator as if its dimensions were in loop order. That
    does no harm while all of its elements are equal.
    """
    differs = tiling.has_steps | (not kernel.starts_from_fill)
    swapped = [(outer, inner) for outer, inner in combinations(loops, 2) if outer > inner]
    both_wide = [
        (share[outer] > 1) & (share[inner] > 1) & (share[outer] * share[inner] <= most)
        for outer, inner in swapped
    ]
    return defect_if(
        "accumulator-order",
        any_of(both_wide) & differs & tiling.nest.accumulator.is_float,
        pair=lambda: swapped[both_wide.index(True)],
    )


def check_widened_loads(plan: LaunchPlan) -> Iterator[Verdict]:
    """LLVM cannot select these for AMD, except where a static buffer's descriptor loads them."""
    tiling, nest = plan.tiling, plan.tiling.nest
    if plan.target.family.vendor != "amd":
        return
    for position, operand in enumerate(nest.inputs):
        is_widened = (operand.element.name, nest.accumulator.name) == ("f16", "f32")
        if is_widened and operand.loops and (None in operand.shape or position in tiling.staged):
            count = tiling.share[operand.loops[-1]]
            is_odd = (count >= 5) & (count <= 7)
            yield defect_if("widened-f16-loads", is_odd, count=count, position=position)

"""What IREE 3.14 gets wrong in a sum of products without an intrinsic, in either pipeline."""

from itertools import combinations

from kconfig.kernel.nest import Operand
from kconfig.schedule import rules
from kconfig.schedule.arrays import Sizes, any_of
from kconfig.schedule.rules import Verdict


def check_result_order(result: Operand, share: Sizes) -> Verdict:
    """`share` is what one thread computes of each loop.

    `ContractToChainFMA` takes the dimensions of a float accumulator to be in loop order.
    """
    swapped = [(outer, inner) for outer, inner in combinations(result.loops, 2) if outer > inner]
    both_wide = [(share[outer] > 1) & (share[inner] > 1) for outer, inner in swapped]
    return rules.TRANSPOSED_RESULT.broken_if(
        any_of(both_wide) & result.element.is_float,
        "the result has loop {pair[0]} before loop {pair[1]}, and each thread computes several "
        "elements along both: IREE 3.14 then stores its sums in each other's places",
        pair=lambda: swapped[both_wide.index(True)],
    )

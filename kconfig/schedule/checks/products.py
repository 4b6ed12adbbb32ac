"""What IREE 3.14 gets wrong in a sum of products without an intrinsic, in either pipeline."""

from itertools import combinations

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Operand
from kconfig.schedule import rules
from kconfig.schedule.arrays import Sizes, any_of
from kconfig.schedule.rules import Verdict
from kconfig.schedule.tiling import Tiling


def check_result_order(kernel: Kernel, tiling: Tiling, result: Operand, share: Sizes) -> Verdict:
    """`share` is what one thread computes of each loop.

    `ContractToChainFMA` reads a float accumulator as if its dimensions were in loop order. That
    does no harm while all of its elements are equal.
    """
    has_steps = any_of(tiling.trips(loop) > 1 for loop in tiling.nest.reduction_loops)
    differs = has_steps | (not kernel.starts_from_fill)
    swapped = [(outer, inner) for outer, inner in combinations(result.loops, 2) if outer > inner]
    both_wide = [(share[outer] > 1) & (share[inner] > 1) for outer, inner in swapped]
    return rules.TRANSPOSED_RESULT.broken_if(
        any_of(both_wide) & differs & result.element.is_float,
        "the result has loop {pair[0]} before loop {pair[1]}, and each thread computes several "
        "elements along both: IREE 3.14 then adds terms to each other's sums",
        pair=lambda: swapped[both_wide.index(True)],
    )

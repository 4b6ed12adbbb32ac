"""Kinds of VectorDistribute config that IREE 3.14 often fails on.

`tools/differential.py` finds them, and shows whether they still hold for another release.
"""

from collections.abc import Iterator

from kconfig.kernel.nest import Form
from kconfig.schedule import rules
from kconfig.schedule.arrays import any_of, total
from kconfig.schedule.rules import Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.vector_distribute import Stage, VectorDistribute

_FRAGILE = rules.FRAGILE_CONFIG


def check_quirks(
    case: Case, strategy: VectorDistribute, stages: tuple[Stage, ...]
) -> Iterator[Verdict]:
    tiling, nest = case.tiling, case.kernel.root
    masked = [tiling.is_ragged(d) * (tiling.tile[d] > 1) for d in range(nest.rank)]
    masked_reduction = any_of(masked[loop] == 1 for loop in nest.reduction_loops)
    if tiling.intrinsic or nest.form is Form.ATTENTION:
        yield _FRAGILE.broken_if(
            masked_reduction,
            "a reduction tile does not divide its loop, which IREE 3.14 often fails to mask",
        )
    else:
        yield _FRAGILE.broken_if(
            total(masked) > 1,
            "more than one loop needs a mask, which IREE 3.14 often fails to distribute",
        )

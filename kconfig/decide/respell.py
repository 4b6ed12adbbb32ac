"""Brings old spellings up to date in a file's text, so that tuning specs are served too."""

import re
from collections.abc import Iterable

from kconfig.ir.syntax.scanner import STRING
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.common.spellings import up_to_date
from kconfig.strategies.vector_distribute.strategy import VectorDistribute

_CODE = re.compile(rf'{STRING}|//.*|((?:[^"/]|/(?!/))++)')
_LOWERING = re.compile(r"(?<=#iree_gpu\.lowering_config<\{)[^{}]*+")
_COUNTS = re.compile(
    r"subgroup_m_count\s*=\s*(\d+)(?:\s*:\s*i64)?\s*,\s*subgroup_n_count\s*=\s*(\d+)(?:\s*:\s*i64)?"
)
_TILE = re.compile(r"\bworkgroup\s*=\s*\[([\d,\s]*)\]")


def respelled(text: str, plans: Iterable[LaunchPlan]) -> str:
    """`plans` are those of its configs. Only they tell which loops two subgroup counts are for."""
    products = [
        (plan.schedule.strategy.workgroup, stage.matmul.inner_loops)
        for plan in plans
        if isinstance(plan.schedule.strategy, VectorDistribute)
        for stage in plan.schedule.strategy.stages(plan.kernel.root)
        if stage.matmul and stage.matmul.inner_loops
    ]

    def with_basis(entries: re.Match[str]) -> str:
        counts, stated = _COUNTS.search(entries[0]), _TILE.search(entries[0])
        if not counts or not stated or "subgroup_basis" in entries[0]:
            return entries[0]
        tile = tuple(map(int, re.findall(r"\d+", stated[1])))
        sides = {inner[:2] for own, inner in products if own == tile}
        if len(sides) != 1:
            return entries[0]
        by_loop = dict(zip(sides.pop(), map(int, counts.groups()), strict=True))
        loops = list(range(len(tile)))
        basis = [[by_loop.get(loop, 1) for loop in loops], loops]
        return entries[0].replace(counts[0], f"subgroup_basis = {basis}")

    def updated(part: re.Match[str]) -> str:
        """Strings and comments stay."""
        return _LOWERING.sub(with_basis, up_to_date(part[1])) if part[1] else part[0]

    return _CODE.sub(updated, text)

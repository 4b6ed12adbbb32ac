"""Runs every rule on a case: the one path that both the search and the verifier take."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kconfig.schedule.arrays import any_of, negate
from kconfig.schedule.checks.launch import check_footprint, check_grid, check_workgroup
from kconfig.schedule.checks.portable import check_portable
from kconfig.schedule.checks.requests import check_pins, check_split
from kconfig.schedule.checks.tile_and_fuse import check_tile_and_fuse
from kconfig.schedule.checks.vector_distribute import check_vector_distribute
from kconfig.schedule.rules import SPLIT_CHUNKS, Finding, Verdict
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.schedule.strategies.portable import Portable
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse
from kconfig.schedule.strategies.vector_distribute import VectorDistribute

_STRATEGY_CHECKS: dict[type, Callable[[Case, Any], Iterator[Verdict]]] = {
    VectorDistribute: check_vector_distribute,
    TileAndFuse: check_tile_and_fuse,
    Portable: check_portable,
}


def verdicts(case: Case) -> Iterator[Verdict]:
    """The verdict of each rule that applies, up to one that leaves nothing to compute with."""
    for verdict in _all_verdicts(case):
        yield verdict
        if verdict.rule.final and np.all(verdict.broken):
            return


def findings(case: Case) -> list[Finding]:
    """What is wrong with one schedule: its errors or, if it has none, its warnings."""
    found = [Finding(v.rule, v.explain()) for v in verdicts(case) if v.broken]
    return list(dict.fromkeys([finding for finding in found if finding.rule.is_error] or found))


def _all_verdicts(case: Case) -> Iterator[Verdict]:
    yield from check_workgroup(case)
    strategy = case.schedule.strategy
    if check_strategy := _STRATEGY_CHECKS.get(type(strategy)):
        yield from check_strategy(case, strategy)
        if case.kernel.is_fusion_open:
            yield from _if_fused_otherwise(case, check_strategy)
        yield from check_footprint(case)
        yield from check_pins(case)
    if not isinstance(strategy, LaunchOnly) or strategy.workgroup:
        yield from check_split(case)
    elif strategy.why and case.kernel.requests.splits:
        yield SPLIT_CHUNKS.broken_if(
            True, "the op is to be split, but the config's tile is unknown"
        )
    yield from check_grid(case)


def _if_fused_otherwise(
    case: Case, check_strategy: Callable[[Case, Any], Iterator[Verdict]]
) -> Iterator[Verdict]:
    other = replace(case, kernel=replace(case.kernel, is_fused_otherwise=True))
    does = "runs the op without its consumer" if other.kernel.stores_root else "fuses a consumer"
    own = check_strategy(case, case.schedule.strategy)
    is_refused = any_of(each.broken for each in own if each.rule.is_error)
    for verdict in check_strategy(other, case.schedule.strategy):
        if verdict.rule.is_error:
            yield verdict.rule.broken_if(
                verdict.broken & negate(is_refused),
                "if IREE {does}, as it may here: {why}",
                does=does,
                why=verdict.explain,
            )

"""Runs every rule on a plan: the one path that both the search and the verifier take."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kconfig.schedule.arrays import Mask, negate
from kconfig.schedule.iree_kernel import in_iree
from kconfig.schedule.launch_rules import check_footprint, check_grid, check_workgroup
from kconfig.schedule.request_rules import check_pins, check_split
from kconfig.schedule.rules import SPLIT_CHUNKS, Finding, Verdict
from kconfig.schedule.schedule import LaunchPlan
from kconfig.strategies.table import definition_of


def verdicts(plan: LaunchPlan) -> Iterator[Verdict]:
    """The verdict of each rule that applies, up to one that leaves nothing to compute with."""
    for verdict in _all_verdicts(plan):
        yield verdict
        if verdict.rule.final and np.all(verdict.broken):
            return


def findings(plan: LaunchPlan) -> list[Finding]:
    """What is wrong with one schedule: its errors or, if it has none, its warnings."""
    found = [verdict.finding() for verdict in verdicts(plan) if verdict.broken]
    return list(dict.fromkeys([finding for finding in found if finding.rule.is_error] or found))


def _all_verdicts(plan: LaunchPlan) -> Iterator[Verdict]:
    yield from check_workgroup(plan)
    strategy = plan.schedule.strategy
    if strategy.is_modelled:
        yield from _check_strategy(plan)
        yield from check_footprint(plan)
        yield from check_pins(plan)
    if strategy.has_known_tile:
        yield from check_split(plan)
    elif strategy.why_unchecked and plan.kernel.requests.splits:
        message = "the op is to be split, but the config's tile is unknown"
        yield SPLIT_CHUNKS.broken_if(True, message)
    yield from check_grid(plan)


def _check_strategy(plan: LaunchPlan) -> Iterator[Verdict]:
    """Where IREE has yet to decide what it fuses, the config must be right either way."""
    strategy, is_open = plan.schedule.strategy, in_iree(plan.kernel).is_fusion_open
    check = definition_of(strategy).check
    is_refused: Mask = False
    for verdict in check(plan, strategy):
        is_refused = is_refused | (is_open and verdict.rule.is_error and verdict.broken)
        yield verdict
    if not is_open:
        return
    other = replace(plan, kernel=replace(in_iree(plan.kernel), is_fused_otherwise=True))
    does = "runs the op without its consumer" if other.kernel.stores_root else "fuses a consumer"
    for verdict in (each for each in check(other, strategy) if each.rule.is_error):
        reworded = verdict.rule.broken_if(
            verdict.broken & negate(is_refused),
            "if IREE {does}, as it may here: {why}",
            does=does,
            why=verdict.explain,
        )
        yield replace(reworded, defect=verdict.defect)

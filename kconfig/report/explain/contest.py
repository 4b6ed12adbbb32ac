"""Why a config won: the runners-up, and what the rules removed."""

from collections.abc import Iterator

from kconfig.kernel.nest import shape_text
from kconfig.report.explain.blocks import Block, Paragraph, Row, Table, Topic
from kconfig.schedule.rules import Ground, Rule
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import Tally, best_first
from kconfig.search.cost import Estimate, estimate_of
from kconfig.strategies.judge import findings
from kconfig.words import counted, duration, listed

_RUNNERS_UP = 4
_LOOKED_AT = 200
"""Most of the best candidates differ only in how they deal out the same tile."""
_TIE = 1e-5
"""The search rounds its scores to about this."""
_LEAST_SHOWN = 0.001
_NOTABLE = 0.005
"""A part that grows by less than this share of the time is not worth naming."""


def contenders(plan: LaunchPlan) -> list[LaunchPlan]:
    """The pick for the plan's kernel, then the best of each next kind of tile."""
    distinct: dict[object, LaunchPlan] = {}
    for schedule in best_first(plan.kernel, plan.target, _LOOKED_AT):
        other = LaunchPlan(plan.kernel, plan.target, schedule)
        tiling = other.tiling
        distinct.setdefault((tiling.tile, tiling.intrinsic, tiling.staged), other)
        if len(distinct) > _RUNNERS_UP:
            break
    return list(distinct.values())


def runners_up(ranked: list[LaunchPlan]) -> Topic:
    pick, *others = ranked
    rows = [Row((*summary(pick), "picked"))]
    rows += [Row((*summary(other), why_behind(other, pick))) for other in others]
    blocks: list[Block] = [Table((*SUMMARY_HEADER, "why it lost"), "<>>><", rows)]
    return Topic("Runners-up", blocks if others else [Paragraph("No other tile is legal.")])


SUMMARY_HEADER = "tile", "shared among", "threads", "estimate"


def summary(plan: LaunchPlan) -> tuple[str, ...]:
    tiling = plan.tiling
    noun = ("subgroup" if tiling.intrinsic else "thread") + "s" * (tiling.workers != (1,))
    workers = f"{shape_text(tiling.workers)} {noun}"
    return (
        shape_text(tiling.tile),
        workers,
        str(plan.threads),
        duration(float(estimate_of(plan).seconds)),
    )


def why_behind(other: LaunchPlan, pick: LaunchPlan) -> str:
    """Also serves for a config that a user wrote, which may be ahead."""
    theirs, ours = estimate_of(other), estimate_of(pick)
    slower = float(theirs.seconds / ours.seconds) - 1
    own = {finding.rule for finding in findings(pick)}
    warnings = dict.fromkeys(f.rule.name for f in findings(other) if f.rule not in own)
    # The size of a difference is stated only where measured times vouch for the model.
    amount = f"{_percent(abs(slower))} " if theirs.is_calibrated and ours.is_calibrated else ""
    if slower > _TIE:
        cause = f"{amount}slower: {_cause(theirs, ours)}"
    elif slower < -_TIE:
        cause = f"{amount}faster by the estimate"
    else:
        cause = "a tie"
    traits = [name for name, n in theirs.penalties.items() if n > ours.penalties.get(name, 1)]
    if traits and slower <= _TIE:
        cause += f", but it has {listed(traits)}"
    if warnings:
        cause += f"; it has a warning, {', '.join(warnings)}"
    return "; ".join((cause, *_differences(other, pick)))


def _percent(share: float) -> str:
    return f"under {_LEAST_SHOWN:.1%}" if share < _LEAST_SHOWN else f"{share:.{int(share < 0.1)}%}"


def _cause(theirs: Estimate, ours: Estimate) -> str:
    """Parts add up roughly as squares, so the largest growth of a square costs the most."""
    parts, own = theirs.parts, ours.parts
    name = max(parts, key=lambda name: parts[name] ** 2 - own.get(name, 0) ** 2)
    before = own.get(name, 0)
    if parts[name] - before < _NOTABLE * min(float(theirs.seconds - ours.seconds), before):
        return "fewer subgroups to overlap its parts"
    if not before:
        return name
    growth = parts[name] / before - 1
    return f"{name} +{_percent(growth)}" if growth >= _LEAST_SHOWN else f"more {name}"


def _differences(other: LaunchPlan, pick: LaunchPlan) -> Iterator[str]:
    """Those that the table's columns do not show."""
    theirs, ours = other.tiling, pick.tiling
    if theirs.intrinsic != ours.intrinsic:
        yield f"uses {theirs.intrinsic.name if theirs.intrinsic else 'no intrinsic'}"
    if other.schedule.strategy.name != pick.schedule.strategy.name:
        yield other.schedule.strategy.name
    if bool(theirs.staged) != bool(ours.staged):
        yield "staged" if theirs.staged else "not staged"


def removals(tally: Tally) -> Topic:
    judged = tally.ranked + tally.removed.total()
    rows = [
        Row((rule.name, str(count), _effect(rule)), share=count / judged)
        for rule, count in tally.removed.most_common()
    ]
    text = f"Of {counted(judged, 'candidate')} the rules removed {tally.removed.total()}"
    blocks: list[Block] = [Paragraph(f"{text}, and the estimate ranked {tally.ranked}.")]
    if rows:
        blocks.append(Table(("rule", "removed", "as"), "<><", rows))
    return Topic("Search", blocks)


def _effect(rule: Rule) -> str:
    if rule.is_error:
        return "illegal"
    return "legal, but wasteful" if rule.ground is Ground.WASTEFUL else "likely to fail in IREE"

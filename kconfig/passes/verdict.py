"""Judges one config, and puts the verdict into words."""

from collections.abc import Iterator, Sequence

from kconfig.ir.annotate import config_text
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.site import Site
from kconfig.passes.run import Run, level_of
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.search.nearest import nearest_legal


def verify(run: Run, site: Site, status: str) -> None:
    stated = site.stated()
    found = stated.findings()
    for each in messages(stated.case, found, suggests=not site.obstacle):
        run.say(each.level, site.launch.root, each.message, *each.notes)
    is_legal = not any(finding.rule.is_error for finding in found)
    run.record(site.launch, status, case=stated.case if is_legal else None, site=site)


def messages(case: Case | None, found: Sequence[Finding], suggests: bool) -> Iterator[Diagnostic]:
    """What there is to say of a config, as yet without a position."""
    errors = [finding for finding in found if finding.rule.is_error]
    for finding in errors or found:
        is_last_error = errors and finding is errors[-1]
        notes = _nearest(case) if suggests and is_last_error else ()
        yield Diagnostic(level_of(finding), str(finding), notes=tuple(notes))
    strategy = case and case.schedule.strategy
    if not found and not case:
        yield Diagnostic(Level.REMARK, "nothing was checked: the config states no workgroup_size")
    elif isinstance(strategy, LaunchOnly) and strategy.why:
        unchecked = f"{'' if strategy.workgroup else 'the grid, '}tiles, ownership or shared memory"
        message = f"only the launch limits were checked, not {unchecked}: {strategy.why}"
        yield Diagnostic(Level.REMARK, message)


def _nearest(case: Case | None) -> list[str]:
    nearest = case and nearest_legal(case)
    if not case or not nearest:
        return []
    if nearest.strategy is not case.schedule.strategy:
        return [f"the nearest legal config is {config_text(nearest)}"]
    changes = []
    if nearest.workgroup_size != case.schedule.workgroup_size:
        changes.append(f"workgroup_size = {list(nearest.workgroup_size)}")
    if nearest.subgroup_size != case.schedule.subgroup_size:
        changes.append(f"subgroup_size = {nearest.subgroup_size}")
    return [f"the nearest legal config has {' and '.join(changes)}"] if changes else []

"""`verify-kernel-config`: judges the configs that are in the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from kconfig.ir.annotate import config_text
from kconfig.ir.diagnostics import Diagnostic, Level
from kconfig.ir.launches import holds_spec
from kconfig.ir.site import Site
from kconfig.ir.structure import StructureError
from kconfig.passes.run import Run, level_of, run_in
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Case
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.search.nearest import nearest_legal


@dataclass(frozen=True)
class VerifyKernelConfig(ModulePass):
    """Reports every config that cannot launch, cannot be compiled, or computes a wrong result."""

    name = "verify-kernel-config"

    target: str | None = None
    """The device, in any spelling that `--target` takes."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with run_in(ctx, self.target) as run:
            for site in run.sites(op):
                root = site.launch.root
                if site.is_configured:
                    verify(run, site, run.status_of_config(root))
                elif root not in run.outcomes:
                    _verify_default(run, site)
            if holds_spec(op):
                from kconfig.passes.spec.verify import verify_spec  # Most files are no spec.

                verify_spec(run, op)


def _verify_default(run: Run, site: Site) -> None:
    run.record(site.launch, "skipped", "it has no config", site=site)
    try:
        unsafe = site.unsafe_default("the op has no config", "give it one with --kernel-config")
    except StructureError as error:
        unsafe = error.finding
    if unsafe:
        run.report(site.launch.root, unsafe)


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

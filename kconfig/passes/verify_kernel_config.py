"""`verify-kernel-config`: judges the configs that are in the file."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from kconfig.ir.annotate import config_text
from kconfig.ir.diagnostics import Level
from kconfig.ir.site import Site
from kconfig.passes.run import Run, run_in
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
            for site in run.configured_sites(op):
                verify(run, site, run.status_of_config(site.launch.root))


def verify(run: Run, site: Site, status: str) -> None:
    root, stated = site.launch.root, site.stated()
    case = stated.case
    found = stated.findings()
    errors = [finding for finding in found if finding.rule.is_error]
    for finding in errors or found:
        is_last_error = errors and finding is errors[-1]
        run.report(root, finding, *(_nearest(site, case) if is_last_error else ()))
    strategy = case and case.schedule.strategy
    if not found and not case:
        run.say(Level.REMARK, root, "nothing was checked: the config states no workgroup_size")
    elif isinstance(strategy, LaunchOnly) and strategy.why:
        unchecked = f"{'' if strategy.workgroup else 'the grid, '}tiles, ownership or shared memory"
        message = f"only the launch limits were checked, not {unchecked}: {strategy.why}"
        run.say(Level.REMARK, root, message)
    run.record(site.launch, status, case=None if errors else case, site=site)


def _nearest(site: Site, case: Case | None) -> list[str]:
    nearest = case and not site.obstacle and nearest_legal(case)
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

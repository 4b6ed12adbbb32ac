"""What one config takes of the device: limits, occupancy and time."""

from kconfig.kernel.nest import shape_text
from kconfig.report.explain.blocks import Block, Paragraph, Row, Table, Topic
from kconfig.schedule.registers import hardware_lanes, register_budget, resident_workgroups
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.cost import Estimate
from kconfig.words import counted, duration, listed

_BOUNDS = {
    "arithmetic": "compute",
    "local loads": "on-chip memory",
    "cache traffic": "on-chip memory",
    "memory traffic": "memory",
}
_MEANINGS = {
    "arithmetic": "multiply-adds and other instructions",
    "local loads": "shared memory and first cache to registers",
    "cache traffic": "tiles from the second cache",
    "memory traffic": "each tensor once, from or to device memory",
    "latency": "waiting for loads and at barriers",
    "spills": "registers that are kept in memory",
    "launch": "starting the kernel",
}


def bound_of(estimate: Estimate) -> str:
    parts = estimate.parts
    if parts.pop("launch", 0) > estimate.seconds / 2:  # It overlaps with nothing.
        return "launch"
    largest = max(parts, key=parts.__getitem__)
    return _BOUNDS.get(largest, largest)


def limits(plan: LaunchPlan, *, is_tiled: bool) -> Table:
    target = plan.target
    rows = [_usage("threads", int(plan.threads), target.max_threads)]
    if is_tiled:
        rows.append(_usage("shared memory, bytes", int(plan.shared_bytes), target.shared_bytes))
        budget = int(register_budget(target, plan.threads, plan.subgroup_size))
        limit = budget if target.max_registers else None
        # A compiler can trade registers for speed, so too many is no error.
        rows.append(_usage("registers a thread (estimate)", int(plan.registers), limit, soft=True))
        if target.max_buffers is not None:
            rows.append(_usage("buffers", plan.kernel.buffers, target.max_buffers))
    return Table(("resource", "used", "limit", "share"), "<>>>", rows)


def _usage(name: str, used: int, limit: int | None, soft: bool = False) -> Row:
    if not limit:
        cells = name, str(used), "unchecked" if limit is None else "0", ""
        return Row(cells, "error" if limit == 0 and used else "plain")
    cells = name, str(used), str(limit), f"{used / limit:.0%}"
    return Row(cells, "plain" if used <= limit else "warning" if soft else "error", used / limit)


def occupancy(estimate: Estimate) -> list[Block]:
    plan, target = estimate.plan, estimate.plan.target

    def resident(registers: int = 1, shared_bytes: int = 0) -> int:
        return int(
            resident_workgroups(target, plan.threads, plan.subgroup_size, registers, shared_bytes)
        )

    budget = register_budget(target, plan.threads, plan.subgroup_size)
    by_slots = resident()
    by_use = {
        "registers": resident(registers=min(int(estimate.registers), int(budget))),
        "shared memory": resident(shared_bytes=int(plan.shared_bytes)),
    }
    fitting = min(by_use.values())
    causes = [name for name, count in by_use.items() if count == fitting < by_slots]
    slots = "workgroup" if by_slots == target.max_workgroups_per_unit else "subgroup"
    fitting = max(fitting, 1)
    subgroups = fitting * -(-plan.threads // hardware_lanes(plan.subgroup_size))
    most = target.max_subgroups_per_unit
    text = (
        f"Occupancy is {min(subgroups / most, 1):.0%}, bounded by "
        f"{listed(causes or [f'the {slots} slots'])}: a compute unit holds "
        f"{counted(fitting, 'workgroup')}, or {subgroups} of {most} subgroups."
    )
    return [Paragraph(text), Paragraph(_grid(estimate, fitting))]


def _grid(estimate: Estimate, fitting: int) -> str:
    target, workgroups = estimate.plan.target, int(estimate.workgroups)
    units = target.planned_compute_units
    device = counted(units, "compute unit") + ("" if target.compute_units else " (assumed)")
    grid = ", ".join("?" if count is None else str(count) for count in estimate.plan.grid())
    rounds = workgroups / (units * fitting)
    if workgroups < units:
        use = f"{units - workgroups} of the {device} stay idle"
    elif rounds < 1:
        use = f"too few to reach that occupancy on {device}"
    else:
        use = f"{rounds:.1f} rounds on {device}"
    about = "about " * (None in estimate.plan.grid())
    return f"The grid [{grid}] has {about}{counted(workgroups, 'workgroup')}: {use}."


def time(estimate: Estimate) -> Topic:
    seconds, nest = float(estimate.seconds), estimate.plan.kernel.root
    parts = estimate.parts
    text = f"{duration(seconds)}, bound by {bound_of(estimate)}."
    if bound_of(estimate) not in _BOUNDS.values():
        computes = max(_BOUNDS, key=lambda name: parts.get(name, 0)) == "arithmetic"
        text += " Compute outweighs memory." if computes else " Memory outweighs compute."
    if round(sum(parts.values()) / seconds, 2) > 1:
        text += " The parts overlap."
    if not estimate.is_calibrated:
        text += " The model was not checked against GPU times of such kernels."
    if None in nest.extents:
        planned = shape_text(nest.planned_extents)
        text += f" Its loops of {shape_text(nest.extents)} are taken as {planned}."
    rows = [
        Row((name, duration(part), _MEANINGS.get(name, "")), share=part / seconds)
        for name, part in sorted(parts.items(), key=lambda item: -item[1])
        if part
    ]
    table = Table(("part", "alone", "what it is"), "<><", rows)
    return Topic("Estimate", [Paragraph(text), table])

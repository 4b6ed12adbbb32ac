"""Whether an intrinsic suits the device and the op."""

from collections.abc import Iterator

from kconfig.kernel.roles import Matmul
from kconfig.schedule import rules
from kconfig.schedule.rules import Verdict, defect_if
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.intrinsics import Intrinsic
from kconfig.targets.target import Target


def element_types(matmul: Matmul) -> tuple[str, ...]:
    return tuple(operand.element.name for operand in matmul.operands)


def fitting_intrinsics(matmul: Matmul, target: Target) -> list[Intrinsic]:
    return [known for known in target.usable_intrinsics if known.types == element_types(matmul)]


def describe_missing(name: str, matmul: Matmul | None, target: Target) -> str:
    problem = f"{name} does not exist on the device: it cannot be compiled"
    return f"{problem}; {_alternatives(matmul, target)}" if matmul else problem


def _alternatives(matmul: Matmul, target: Target) -> str:
    names = [known.name for known in fitting_intrinsics(matmul, target)]
    return f"{target.name} has {' and '.join(names[:2]) or 'none'} for these types"


def check_intrinsic(
    plan: LaunchPlan, intrinsic: Intrinsic, matmul: Matmul | None, which: str = ""
) -> Iterator[Verdict]:
    """`which` names the product in messages, where the op has more than one."""
    target, name = plan.target, intrinsic.name + which
    yield rules.INTRINSIC_OP.broken_if(
        matmul is None or matmul.inner_loops is None,
        "{name} multiplies matrices, but this op {problem}",
        name=name,
        problem="widens unsigned integers, and the intrinsic's are signed"
        if any(step.name == "arith.extui" for step in plan.kernel.root.body.steps)
        else "is no product over M, N and K loops",
    )
    assert matmul and matmul.inner_loops
    exists = intrinsic.name in target.intrinsics
    yield Verdict(
        rules.INTRINSIC_TARGET, not exists, lambda: describe_missing(name, matmul, target)
    )
    yield rules.INTRINSIC_TYPE.broken_if(
        intrinsic.types != element_types(matmul),
        "{name} computes {own[0]} x {own[1]} -> {own[2]}, but the op is "
        "{actual[0]} x {actual[1]} -> {actual[2]}: it cannot be compiled; {alternatives}",
        name=name,
        own=intrinsic.types,
        actual=element_types(matmul),
        alternatives=lambda: _alternatives(matmul, target),
    )
    yield rules.MALFORMED_CONFIG.broken_if(
        intrinsic.column_major and intrinsic.shape[0] != intrinsic.shape[1],
        "col_major transposes the result of {name}, which is not square: it cannot be compiled",
        name=name,
    )
    m, n, k = matmul.inner_loops
    yield defect_if(
        "mma-sync-loop-order", intrinsic.is_mma_sync and m > min(n, k), name=name, m=m, n=n, k=k
    )
    yield rules.SUBGROUP_SIZE.broken_if(
        exists
        and intrinsic.subgroup_size != plan.subgroup_size
        and plan.subgroup_size in target.subgroup_sizes,
        "subgroup_size is {actual}, but {name} runs on {lanes} lanes: its results would be wrong",
        actual=plan.subgroup_size,
        name=name,
        lanes=intrinsic.subgroup_size,
    )

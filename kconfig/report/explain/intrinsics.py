"""Why a product runs without a matrix intrinsic."""

from kconfig.kernel.nest import Form
from kconfig.kernel.roles import attention_matmuls, first_product
from kconfig.schedule.request_rules import NO_INTRINSIC
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import choose
from kconfig.strategies.common.intrinsic_rules import element_types, fitting_intrinsics
from kconfig.strategies.common.options import is_wide_product
from kconfig.strategies.definition import Approach
from kconfig.strategies.table import definitions


def why_no_intrinsic(plan: LaunchPlan) -> str | None:
    """None if it has one, or is no product."""
    kernel, target, nest = plan.kernel, plan.target, plan.kernel.root
    matmul = attention_matmuls(nest)[0] if nest.form is Form.ATTENTION else first_product(nest)
    if plan.tiling.intrinsic or matmul is None:
        return None
    if kernel.requests.intrinsic == NO_INTRINSIC:
        return "the op's pin forbids one"
    if not target.is_for_iree or not target.usable_intrinsics:
        return f"kconfig knows none that it can use on {target.name}"
    if matmul.inner_loops is None:
        return "the product lacks rows or columns, so it is a reduction"
    if not fitting_intrinsics(matmul, target):
        a, b, c = element_types(matmul)
        offered = dict.fromkeys("{} x {} -> {}".format(*i.types) for i in target.usable_intrinsics)
        return f"{target.name} has none for {a} x {b} -> {c}, only for {', '.join(offered)}"
    if (pick := choose(kernel, target).schedule) and pick.strategy.tiling(kernel).intrinsic:
        return "the config names none, though kconfig's pick does"
    if not is_wide_product(nest):
        return "the product is so narrow that most of an intrinsic's tile would be padding"
    generators = (
        each.candidates.get(Approach.INTRINSICS)
        for each in definitions(plan.target.config_format).values()
    )
    if not any(True for generate in filter(None, generators) for _ in generate(kernel, target)):
        return "none of IREE's pipelines lays this op's loops over one"
    return "each candidate with one breaks a rule, as the table of the search shows"

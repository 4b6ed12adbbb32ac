"""The sizes that dynamic loops are planned for: where they come from, and what they change."""

import pytest

from kconfig.ir.source import Source
from kconfig.passes import KernelConfig
from kconfig.report.kernels import report_json
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import shortlist
from kconfig.search.cost import estimate_of
from kconfig.search.tuning.keys import kernel_key
from kconfig.strategies.judge import findings
from kconfig.targets.table import named_target
from kconfig.workflows.configure import process

PROJECTION = """
func.func @projection() {{
  %zero = arith.constant 0.0 : f32
  %loaded = hal.interface.constant.load layout(#layout) ordinal(0) : index
  %promised = util.assume.int %loaded<{promise}> : index
  %given = iree_tensor_ext.dispatch.workload.ordinal %promised, 1 : index
  %blocks = affine.apply affine_map<()[s0] -> (s0 floordiv 16)>()[%given]
  %x = "test.rows"() : () -> tensor<?x1536xf16>
  %w = "test.weights"() : () -> tensor<1536x576xf16>
  %empty = tensor.empty({rows}) : tensor<?x576xf32>
  %fill = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x576xf32>) -> tensor<?x576xf32>
  %y = linalg.matmul ins(%x, %w : tensor<?x1536xf16>, tensor<1536x576xf16>)
    outs(%fill : tensor<?x576xf32>) -> tensor<?x576xf32>
  "test.store"(%y) : (tensor<?x576xf32>) -> ()
  return
}}
""".replace("#layout", "<constants = 1, bindings = []>")


def configured(workload=(), promise="umin = 1", rows="%given", target="mi300x"):
    source = Source("input", PROJECTION.format(promise=promise, rows=rows))
    result = process(source, [KernelConfig()], named_target(target), workload=workload)
    return next(each for each in result.outcomes if each.plan)


@pytest.mark.parametrize(
    ("workload", "promise", "rows", "planned"),
    [
        ((), "umin = 1", "%given", 1024),
        ((), "umin = 1, umax = 4", "%given", 4),
        ((), "umin = 1, umax = 4", "%promised", 4),
        ((), "umin = 3000, udiv = 7", "%given", 3003),
        ((), "umax = 100, udiv = 16", "%given", 96),
        ((), "umin = 9007199254740991", "%given", 1024),
        ((5, 8), "umin = 1", "%given", 8),
        ((5,), "umin = 1", "%given", 1024),
        ((5, 0), "umin = 0", "%given", 1),
        ((5, 8), "umin = 1, umax = 4", "%given", 4),
        ((5, 64), "udiv = 16", "%blocks", 4),
        ((), "udiv = 16", "%blocks", 64),
    ],
)
def test_a_loop_is_planned_for_the_workload_within_its_promises(workload, promise, rows, planned):
    outcome = configured(workload, promise, rows)
    assert outcome.plan.kernel.root.planned_extents == (planned, 576, 1536)
    (entry,) = report_json(outcome.plan.target, [outcome])["kernels"]
    assert entry["assumed_sizes"] == [planned, None, None]
    assert outcome.lifted.workload_ordinals == ({0: 1} if rows == "%given" else {})


@pytest.mark.parametrize("target", ["mi300x", "a100"])
def test_one_row_gets_lanes_and_many_get_an_intrinsic(target):
    one, some, many = (configured((0, rows), target=target).plan for rows in (1, 64, 1024))
    assert not one.tiling.intrinsic and some.tiling.intrinsic and many.tiling.intrinsic
    assert one.tiling.tile[0] == 1 and estimate_of(one).workgroups >= 36
    assert some.tiling.tile[0] < many.tiling.tile[0]


def test_neither_rules_nor_tuning_records_depend_on_the_plan():
    one, many = (configured((0, rows)).plan for rows in (1, 4096))
    assert kernel_key(one.kernel) == kernel_key(many.kernel)
    for schedule in (*shortlist(one.kernel, one.target, 20), many.schedule):
        few, lots = (findings(LaunchPlan(p.kernel, p.target, schedule)) for p in (one, many))
        assert few == lots

"""Picks for reductions, matvecs and attention, beside what IREE builds of them."""

from pathlib import Path

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.search.cost.streaming import StreamingEstimate
from kconfig.targets.table import named_target
from tools.benchmarks.against_iree import executables
from tools.benchmarks.traffic import traffic
from tools.checks import compare, compiler, conformance
from tools.checks.execution import Status, execute
from tools.generators import programs

STREAMS = {
    "row sum": programs.row_sum(96, 896, "f16"),
    "column sum": programs.reduction("rc c", {"r": 640, "c": 512}, "f32"),
    "two reduced loops": programs.reduction("arb r", {"a": 24, "r": 40, "b": 16}, "f32"),
    "matvec": programs.matmul(1, 2048, 640, ("f16", "f32"), transposed=True),
}


@pytest.mark.parametrize("name", STREAMS)
def test_sectors_are_as_modelled_and_no_more_than_irees(
    name: str, tmp_path: Path, needs_iree: None
) -> None:
    target = named_target("mi300x")
    (source,) = executables(programs.with_config(STREAMS[name]), target, tmp_path)
    result = compare.configure(source, target)
    (plan,) = compare.configured_plans(result).values()
    ours, theirs = traffic(result.text, target), traffic(source, target)
    assert StreamingEstimate(plan).sectors == pytest.approx(ours.sectors, rel=0.05)
    assert ours.sectors <= 1.1 * theirs.sectors
    assert ours.fill(target) >= theirs.fill(target)
    assert execute(result.text, target).status is Status.RIGHT


@pytest.mark.parametrize("columns", [3, 49, 576, 768, 1001])
def test_no_step_is_longer_than_its_row(columns: int) -> None:
    text = programs.with_config(programs.row_sum(64, columns, "f32"))
    (plan,) = compare.configured_plans(compare.configure(text, named_target("gfx942"))).values()
    assert plan.tiling.stated[1] <= columns


@pytest.mark.parametrize("length", [2, 3, 5, 7, 9, 24])
def test_a_short_vector_is_summed_by_one_subgroup(length: int) -> None:
    text = programs.with_config(programs.reduction("a ", {"a": length}, "i32"))
    (plan,) = compare.configured_plans(compare.configure(text, named_target("gfx942"))).values()
    assert plan.threads == plan.subgroup_size


@pytest.mark.parametrize("name", ["gfx942", "gfx1100"])
def test_attention_takes_an_intrinsic_with_both_sides_masked(name: str, needs_iree: None) -> None:
    target, text = named_target(name), programs.attention(2, 75, 203, 32, "f16")
    result = compare.configure(programs.with_config(text), target)
    (plan,) = compare.configured_plans(result).values()
    assert plan.tiling.intrinsic
    assert execute(result.text, target).status is Status.RIGHT


@pytest.mark.parametrize(("queries", "mask"), [(1, "i1"), (None, None)])
def test_threads_share_dynamic_keys(
    queries: int | None, mask: str | None, needs_iree: None
) -> None:
    target, text = named_target("gfx942"), programs.attention(2, queries, None, 64, "f16", mask)
    result = conformance.configure_as_advised(programs.with_config(text), target)
    (plan,) = compare.configured_plans(result).values()
    keys = next(d for d in plan.kernel.root.reduction_loops if plan.kernel.root.extents[d] is None)
    assert plan.tiling.stated[keys] > 1
    assert execute(result.text, target, 37).status is Status.RIGHT


@pytest.mark.parametrize(("step", "rules"), [(256, []), (1024, ["register-spill"])])
def test_a_step_past_the_row_of_a_producer_draws_a_warning(step: int, rules: list[str]) -> None:
    text = f"""
    func.func @f(%a: tensor<768xf16>, %sum: tensor<f32>) -> tensor<f32> attributes {{
        translation_info = #iree_codegen.translation_info<
          pipeline = #iree_gpu.pipeline<VectorDistribute> workgroup_size = [64, 1, 1]
          subgroup_size = 64>}} {{
      %empty = tensor.empty() : tensor<768xf32>
      %wide = linalg.map {{ arith.extf }} ins(%a : tensor<768xf16>) outs(%empty : tensor<768xf32>)
      %result = linalg.reduce {{ arith.addf }} ins(%wide : tensor<768xf32>) outs(%sum : tensor<f32>)
        dimensions = [0] {{lowering_config = #iree_gpu.lowering_config<{{
          lane_basis = [[64], [0]], partial_reduction = [{step}], subgroup_basis = [[1], [0]],
          thread = [4], workgroup = [0]}}>}}
      return %result : tensor<f32>
    }}"""
    result = compare.verify(text, named_target("gfx942"))
    assert not result.failed
    assert compare.rules_in(result, Level.WARNING) == rules


@pytest.mark.parametrize(
    "seed", [3000015, 3000077, 3000095, 3000112, 1300233, 1300647, 1400060, 1400952]
)
def test_picks_that_iree_failed_on_are_built_and_right(seed: int, needs_iree: None) -> None:
    line, faults = conformance.check_random(seed)
    assert faults == []
    assert "skipped" not in line


@pytest.mark.parametrize("terms", [11008, 5632, 18944])
@pytest.mark.parametrize("name", ["mi300x", "a100"])
def test_a_row_with_a_large_prime_factor_is_still_loaded_wide(name: str, terms: int) -> None:
    text = programs.with_config(programs.matmul(1, 4096, terms, ("f16", "f32"), transposed=True))
    (plan,) = compare.configured_plans(compare.configure(text, named_target(name))).values()
    assert plan.tiling.vector[-1] >= 4


INT4_MATVEC = """
!packed = tensor<4096xGROUPSx128xi4>
!scales = tensor<4096xGROUPSxf16>
!wide = tensor<4096xGROUPSx128xf16>
!x = tensor<GROUPSx128xf16>
!y = tensor<4096xf16>
#all = affine_map<(n, g, k) -> (n, g, k)>
func.func @f(%packed: !packed, %scales: !scales, %x: !x) -> !y {
  %room = tensor.empty() : !wide
  %wide = linalg.generic {indexing_maps = [#all, affine_map<(n, g, k) -> SCALES>, #all],
      iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%packed, %scales : !packed, !scales) outs(%room : !wide) {
  ^bb0(%weight: i4, %scale: f16, %unused: f16):
    %float = arith.sitofp %weight : i4 to f16
    %scaled = arith.mulf %float, %scale : f16
    linalg.yield %scaled : f16
  } -> !wide
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : !y
  %start = linalg.fill ins(%zero : f16) outs(%empty : !y) -> !y
  %y = linalg.contract
    indexing_maps = [#all, affine_map<(n, g, k) -> (g, k)>, affine_map<(n, g, k) -> (n)>]
    ins(%wide, %x : !wide, !x) outs(%start : !y) -> !y
  return %y : !y
}"""
BY_GROUP = INT4_MATVEC.replace("SCALES", "(n, g)")
BY_ROW = INT4_MATVEC.replace("SCALES", "(n)").replace("4096xGROUPSxf16", "4096xf16")


@pytest.mark.parametrize("text", [BY_GROUP, BY_ROW], ids=["scales by group", "scales by row"])
@pytest.mark.parametrize("name", ["mi300x", "a100"])
def test_int4_weights_in_86_groups_are_loaded_in_words(
    name: str, text: str, needs_iree: None
) -> None:
    target = named_target(name)
    dispatches = compiler.compile_to("executable-sources", text.replace("GROUPS", "86"), target)
    result = compare.configure(dispatches, target)
    (plan,) = compare.configured_plans(result).values()
    (built,) = compiler.build(result.text, target, compare.FROM_DISPATCHES)
    assert plan.tiling.vector[-1] % 8 == 0 and not built.scratch_bytes


def test_a_strided_window_that_is_stored_transposed_keeps_its_intrinsic(needs_iree: None) -> None:
    text = """
    !image = tensor<64x301xf16>
    !filter = tensor<64x64x3xf16>
    !y = tensor<64x150xf32>
    !turned = tensor<150x64xf32>
    func.func @f(%image: !image, %filter: !filter, %bias: !turned) -> !turned {
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty() : !y
      %start = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
      %y = linalg.generic {indexing_maps = [affine_map<(f, w, c, x) -> (c, w * 2 + x)>,
          affine_map<(f, w, c, x) -> (f, c, x)>, affine_map<(f, w, c, x) -> (f, w)>],
          iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
          ins(%image, %filter : !image, !filter) outs(%start : !y) {
      ^bb0(%a: f16, %b: f16, %sum: f32):
        %wide_a = arith.extf %a : f16 to f32
        %wide_b = arith.extf %b : f16 to f32
        %product = arith.mulf %wide_a, %wide_b : f32
        %next = arith.addf %sum, %product : f32
        linalg.yield %next : f32
      } -> !y
      %room = tensor.empty() : !turned
      %turned = linalg.generic {indexing_maps = [affine_map<(f, w) -> (f, w)>,
          affine_map<(f, w) -> (w, f)>, affine_map<(f, w) -> (w, f)>],
          iterator_types = ["parallel", "parallel"]}
          ins(%y, %bias : !y, !turned) outs(%room : !turned) {
      ^bb0(%a: f32, %b: f32, %unused: f32):
        %sum = arith.addf %a, %b : f32
        linalg.yield %sum : f32
      } -> !turned
      return %turned : !turned
    }"""
    target = named_target("mi300x")
    result = compare.configure(compiler.compile_to("executable-sources", text, target), target)
    (plan,) = compare.configured_plans(result).values()
    assert plan.tiling.intrinsic
    assert execute(result.text, target).status is Status.RIGHT

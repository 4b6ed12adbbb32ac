"""The kernel that kconfig foresees is the one that IREE has when it reads a config."""

from pathlib import Path

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.targets.table import named_target
from tools.checks import compare, compiler
from tools.checks.execution import Status, execute
from tools.generators import programs

PROGRAMS = Path(__file__).parents[1] / "programs"
GFX942 = named_target("gfx942")


def case_of(result):
    assert not result.failed, result.diagnostics
    (plan,) = (each.plan for each in result.outcomes if each.plan)
    return plan


@pytest.mark.parametrize(
    ("form", "summed"),
    [
        ("bhwk xykf bhwf", (288,)),
        ("bhwk kxyf bhwf", (9, 32)),
        ("bhwk kfxy bhwf", (9, 32)),
        ("bkhw fkxy bfhw", (288,)),
        ("bkhw kfxy bfhw", (32, 9)),
    ],
)
def test_an_implicit_gemm_keeps_the_loops_that_iree_keeps(form, summed, needs_iree):
    sizes = {"b": 2, "h": 16, "w": 16, "k": 32, "f": 64, "x": 3, "y": 3}
    text = programs.with_config(programs.generic_convolution(form, sizes, 1, ("f16", "f32")))
    theirs = compiler.compile_to("executable-configurations", text, GFX942)
    nest = case_of(compare.verify(theirs, GFX942)).tiling.nest
    assert tuple(nest.extents[loop] for loop in nest.reduction_loops) == summed


def attention(divisor, form="abmh abkh abkn abmn"):
    sizes = {"a": 2, "b": 3, "g": 2, "m": None, "k": 64, "h": 32, "n": 32}
    return programs.with_config(programs.grouped_attention(form, sizes, "f16", divisor, False))


@pytest.mark.parametrize(
    ("divisor", "form"), [(16, "abmh abkh abkn abmn"), (1, "agmh akh akn agmn")]
)
def test_attention_is_configured_on_the_loops_that_a_divisor_gives_it(divisor, form, needs_iree):
    text = attention(divisor, form)
    early = compare.configure(text, GFX942)
    assert early.text == text
    assert "regroups its dynamic loops" in early.diagnostics[0].message
    ours = compare.configure(compiler.compile_to("executable-sources", text, GFX942), GFX942)
    theirs = compiler.compile_to(
        "executable-configurations", ours.text, GFX942, compare.FROM_DISPATCHES
    )
    read = case_of(compare.verify(theirs, GFX942))
    assert ours.diagnostics == []
    assert read.kernel.root.extents == case_of(ours).kernel.root.extents
    assert read.schedule == case_of(ours).schedule


@pytest.mark.parametrize(
    ("promise", "level", "rule"),
    [
        ("<umax = 4096>", Level.WARNING, "extra-trips"),
        ("[<umin = 1, umax = 64>, <umin = 1>]", Level.ERROR, "endless-loop"),
        ("<umax = 9007199254740991>", Level.ERROR, "endless-loop"),
    ],
)
def test_a_padded_dynamic_loop_ends_if_its_size_has_a_small_bound(promise, level, rule):
    text = f"""
    func.func @f(%x: tensor<32x?xf16>, %b: tensor<?x32xf16>, %c: tensor<32x32xf32>, %size: index) -> tensor<32x32xf32> {{
      %k = util.assume.int %size{promise} : index
      %a = flow.tensor.tie_shape %x : tensor<32x?xf16>{{%k}}
      %0 = linalg.matmul {{compilation_info = #iree_codegen.compilation_info<
        lowering_config = #iree_gpu.lowering_config<{{promote_operands = [0, 1],
          mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, padding = [32, 32, 32],
          workgroup = [32, 32, 0], reduction = [0, 0, 2], subgroup = [2, 2, 0]}}>,
        translation_info = #iree_codegen.translation_info<
          pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>}}
        ins(%a, %b : tensor<32x?xf16>, tensor<?x32xf16>) outs(%c : tensor<32x32xf32>) -> tensor<32x32xf32>
      return %0 : tensor<32x32xf32>
    }}"""  # noqa: E501
    assert compare.rules_in(compare.verify(text, GFX942), level) == [rule]


def test_a_bound_that_iree_takes_for_negative_is_not_relied_on(needs_iree):
    sums = programs.with_config(programs.row_sum(64, None, "f32"))
    dispatches = compiler.compile_to("executable-sources", sums, GFX942)
    usual = compare.configure(dispatches, GFX942).text
    unbounded, stale = (
        text.replace(str(2**53 - 1), str(2**64 - 1)) for text in (dispatches, usual)
    )
    assert compare.rules_in(compare.verify(stale, GFX942), Level.ERROR) == ["partial-step"]
    assert execute(stale, GFX942).status is Status.WRONG
    assert execute(compare.configure(unbounded, GFX942).text, GFX942).status is Status.RIGHT


@pytest.mark.parametrize("name", ["gated-products", "widened-product", "product-then-norm"])
def test_a_pick_is_right_wherever_iree_puts_a_contested_consumer(name, needs_iree):
    target = named_target("gfx1100")
    ours = compare.configure((PROGRAMS / f"{name}.mlir").read_text(), target)
    dispatches = compiler.compile_to("executable-sources", ours.text, target)
    assert "mma_kind" in dispatches
    assert execute(dispatches, target, 70).status is Status.RIGHT


def test_an_f64_product_waits_for_the_type_that_iree_gives_it():
    text = programs.with_config(programs.matmul(64, 64, 64, ("f64", "f64")))
    result = compare.configure(text, GFX942)
    assert result.text == text
    assert "turns f64 into f32" in result.diagnostics[0].message


def test_attention_without_its_unit_batch_may_have_a_producer():
    text = (PROGRAMS / "attention-after-producer.mlir").read_text()
    assert case_of(compare.configure(text, GFX942)).kernel.root.rank == 4

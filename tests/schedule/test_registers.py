"""The register count and the model of copies, against the built code."""

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.targets.table import named_target
from tools.benchmarks import against_iree
from tools.checks import compare, compiler
from tools.generators import programs

F16 = "f16", "f32"
MFMA, WMMA = "MFMA_F32_16x16x16_F16", "WMMAR3_F32_16x16x16_F16"


def matmul(target, tile, subgroups, stages=2, k=1024, transposed=False):
    """A TileAndFuse config with a 16x16x16 intrinsic."""
    lanes, intrinsic = (64, MFMA) if target == "gfx942" else (32, WMMA)
    pieces = [size // count // 16 for size, count in zip(tile, subgroups, strict=False)]
    config = f"""compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{{mma_kind = #iree_gpu.mma_layout<{intrinsic}>,
        promote_operands = [0, 1], workgroup = {[*tile[:2], 0]}, subgroup = {[*pieces, 0]},
        reduction = {[0, 0, tile[2] // 16]}}}>,
      translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
        workgroup_size = {[lanes * subgroups[0] * subgroups[1], 1, 1]} subgroup_size = {lanes},
        {{gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = {stages}>}}>>"""
    return programs.with_config(programs.matmul(1536, 1536, k, F16, transposed=transposed), config)


def stated(text, target):
    return next(o.plan for o in compare.verify(text, named_target(target)).outcomes if o.plan)


@pytest.mark.parametrize(
    ("target", "tile", "subgroups"),
    [
        ("gfx942", (64, 64, 32), (2, 2)),
        ("gfx942", (128, 128, 32), (2, 2)),
        ("gfx1100", (64, 64, 16), (2, 2)),
        ("gfx1100", (128, 128, 32), (4, 2)),
    ],
)
def test_the_estimate_is_near_the_assembly(target, tile, subgroups, needs_iree):
    text = matmul(target, tile, subgroups)
    (built,) = compiler.build(text, named_target(target))
    assert stated(text, target).registers == pytest.approx(built.registers, rel=0.2)


@pytest.mark.parametrize(("subgroups", "spills"), [((2, 1), True), ((4, 2), False)])
def test_the_rule_warns_where_the_assembly_spills(subgroups, spills, needs_iree):
    text, target = matmul("gfx1100", (128, 128, 16), subgroups), named_target("gfx1100")
    (built,) = compiler.build(text, target)
    warned = "register-spill" in compare.rules_in(compare.verify(text, target), Level.WARNING)
    over_budget = stated(text, "gfx1100").registers > target.max_registers
    assert (built.scratch_bytes > 0, warned, over_budget) == (spills,) * 3


@pytest.mark.parametrize("target", ["mi300x", "mi355x", "gfx1100", "gfx1201", "a100"])
def test_an_aligned_matmul_loads_wide_and_prefetches_without_scratch(target, needs_iree):
    assert against_iree.matmul_faults(0, named_target(target)) == []


def test_a_tile_with_two_odd_sides_leaves_registers_to_spare(needs_iree):
    program = programs.with_config(programs.matmul(1536, 2304, 7680, F16))
    result = compare.configure(program, named_target("gfx1201"))
    assert [built.scratch_bytes for built in compiler.build(result.text, result.target)] == [0]


def test_a_pick_for_dynamic_rows_on_nvidia_has_no_scratch(needs_iree):
    program = programs.with_config(programs.matmul(None, 2048, 2048, F16, transposed=True))
    result = compare.configure(program, named_target("a100"))
    assert [built.scratch_bytes for built in compiler.build(result.text, result.target)] == [0]


@pytest.mark.parametrize(
    "program",
    [
        programs.convolution(2, 32, 256, 256, 3, 1, ("f32", "f32")),
        programs.attention(32, 197, 197, 128, "f16"),
        programs.matmul(8, 1000, 2048, ("f32", "f32"), transposed=True),
    ],
    ids=["convolution", "attention", "sums over lanes"],
)
def test_a_pick_without_an_intrinsic_does_not_spill(program, needs_iree):
    result = compare.configure(programs.with_config(program), named_target("gfx1100"))
    assert [built.scratch_bytes for built in compiler.build(result.text, result.target)] == [0]


def test_a_step_of_partial_sums_longer_than_its_loop_is_not_picked(needs_iree):
    program = programs.matmul(4, 384, 384, ("f32", "f32"), transposed=True)
    result = compare.configure(programs.with_config(program), named_target("gfx942"))
    assert compare.check_with_iree(result, result.target).faults == []


def test_irees_pick_that_just_fits_draws_no_warning(needs_iree):
    target = named_target("gfx1100")
    text = programs.with_config(programs.matmul(1500, 3072, 768, F16, transposed=True))
    (built,) = compiler.build(text, target)
    assert (built.registers, built.scratch_bytes) == (256, 0)
    result = compare.verify(compiler.compile_to("executable-configurations", text, target), target)
    assert "register-spill" not in compare.rules_in(result, Level.WARNING)
    (estimate,) = (each.plan.registers for each in result.outcomes if each.plan)
    assert 0.8 * 256 <= estimate <= 256


@pytest.mark.parametrize(
    ("tile", "stages", "k", "prefetches"),
    [
        ((128, 128, 32), 2, 1024, True),
        ((128, 128, 32), 0, 1024, False),
        ((128, 128, 32), 2, 64, False),  # Two steps are too few.
        ((96, 128, 32), 2, 1024, False),  # 384 loads for 256 threads make a loop.
    ],
)
def test_prefetching_is_expected_where_iree_does_it(tile, stages, k, prefetches, needs_iree):
    text, target = matmul("gfx942", tile, (2, 2), stages, k), named_target("gfx942")
    flags = (
        "--mlir-print-ir-after=iree-llvmgpu-prefetch-shared-memory",
        "--mlir-print-ir-after-change",
    )
    changes = compiler.run_compiler(
        text, target, ["--compile-to=executable-targets", *flags]
    ).stderr
    assert stated(text, "gfx942").prefetches == ("IR Dump" in changes) == prefetches

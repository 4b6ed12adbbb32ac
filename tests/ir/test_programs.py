"""Hand-written programs whose ops meet in ways that one op alone does not show."""

import json
from pathlib import Path

import pytest

from kconfig.cli.main import main as kconfig
from kconfig.ir.diagnostics import Level
from kconfig.targets.parse import parse_target
from tools.checks import compare, compiler
from tools.generators import fusions, programs

PROGRAMS = Path(__file__).parents[1] / "programs"
GFX942 = parse_target("gfx942")


def text_of(name):
    return (PROGRAMS / f"{name}.mlir").read_text()


def statuses(result):
    return [outcome.status for outcome in sorted(result.outcomes, key=lambda each: each.line)]


@pytest.mark.parametrize(
    "name",
    ["argmax", "rms-norm", "broadcast-consumer", "select-maximum", "any", "distances", "moments"],
)
def test_iree_builds_a_program_with_our_config(name, needs_iree):
    result = compare.configure(text_of(name), GFX942)
    assert result.diagnostics == []
    assert set(statuses(result)) == {"configured", "fused"}
    assert compare.check_with_iree(result, GFX942).faults == []


@pytest.mark.parametrize(
    ("name", "stage"),
    [("int4-matmul", "executable-sources"), ("padded-convolution", "executable-configurations")],
)
def test_iree_builds_its_own_dispatches_with_our_config(name, stage, needs_iree):
    dispatches = compiler.compile_to(stage, text_of(name), GFX942)
    result = compare.configure(dispatches, GFX942, overwrite=True)
    assert any(plan.tiling.intrinsic for plan in compare.configured_plans(result).values())
    assert compare.check_with_iree(result, GFX942, f"--compile-from={stage}").faults == []


@pytest.mark.parametrize(
    ("m", "k", "rows", "is_staged"),
    [(390, None, 4, True), (384, None, 4, False), (390, 257, 4, False), (390, None, 1, False)],
    ids=["cut piece", "whole pieces", "static loop", "a piece of one row"],
)
def test_a_consumer_after_a_dynamic_loop_can_take_shared_memory(m, k, rows, is_staged, needs_iree):
    config = f"""compilation_info = #iree_codegen.compilation_info<
      lowering_config = #iree_gpu.lowering_config<{{workgroup = [{8 * rows}, 64, 0],
        thread = [{rows}, 8, 0], reduction = [0, 0, 4]}}>,
      translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
        workgroup_size = [64, 1, 1] subgroup_size = 64>>"""
    matmul = programs.with_config(programs.matmul(m, 512, k, ("f32", "f32")), config)
    text = fusions.with_consumer(matmul)
    (plan,) = (each.plan for each in compare.verify(text, GFX942).outcomes if each.plan)
    (built,) = compiler.build(text, GFX942)
    assert (built.shared_bytes > 0) == is_staged
    assert built.shared_bytes <= plan.shared_bytes <= 1.05 * built.shared_bytes


def test_a_file_for_a_cpu_is_left_alone_and_one_for_two_devices_is_refused():
    def on(*targets):
        devices = ", ".join(f"#hal.executable.target<{target}>" for target in targets)
        program = programs.with_config(programs.matmul(64, 64, 64, ("f32", "f32")))
        device = f'#hal.device.target<"x", [{devices}]> : !hal.device'
        return f"util.global private @d = {device}\n{program}"

    cpu, gpu = '"llvm-cpu", "elf"', '"rocm", "hsaco", {target_arch = "gfx942"}'
    assert compare.configure(on(cpu), GFX942).text == on(cpu)
    (error,) = compare.rules_in(compare.configure(on(gpu, cpu), GFX942), Level.ERROR)
    assert error.startswith("the file is for gfx942 and llvm-cpu")


def test_gathered_tensors_are_buffers():
    (error,) = compare.configure(text_of("gathers"), parse_target("webgpu")).diagnostics
    assert "binds 10 buffers, but the device allows 8" in error.message


def test_a_fill_that_is_needed_outside_a_kernel_gets_its_own():
    result = compare.configure(text_of("returned-fill"), parse_target("metal"))
    assert statuses(result) == ["configured", "configured", "fused"]


def test_a_consumer_joins_the_last_kernel_that_it_needs():
    result = compare.configure(text_of("two-products"), parse_target("metal"))
    first, second = (outcome.plan.kernel for outcome in result.outcomes if outcome.plan)
    assert (first.has_consumer, second.has_consumer) == (False, True)


def split(capsys, name, target):
    path = str(PROGRAMS / f"{name}.mlir")
    assert kconfig(["split", path, "--target", target, "--chunks", "2", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("name", ["overwritten-result", "reversed-consumer"])
def test_an_op_that_does_not_follow_a_result_element_by_element_is_not_fused(name, capsys):
    assert [len(kernel["chunks"]) for kernel in split(capsys, name, "metal")["kernels"]] == [2, 2]


def test_chunks_keep_the_unit_loops_that_iree_folds(capsys):
    sizes = [chunk["size"] for chunk in split(capsys, "single-head-attention", "mi300x")["chunks"]]
    assert [(batch, head) for batch, _, head in sizes] == [(1, 64), (1, 64)]
    assert sum(rows for _, rows, _ in sizes) == 197


@pytest.mark.parametrize(
    ("target", "program"),
    [
        ("rocm", programs.bias_add(None, None, "f32")),
        ('{"tag": "vulkan", "max_grid_threads": 128}', programs.bias_add(64, 64, "f32")),
        ('{"tag": "webgpu", "max_workgroup_count": [7, 5, 3]}', programs.bias_add(1, 2**22, "f32")),
        ("metal -max_shared_memory_per_block=0", programs.row_sum(1, 4096, "f32")),
        ("metal -max_num_threads=8", programs.matmul(64, 64, 64, ("f32", "f32"))),
    ],
    ids=["dynamic", "grid-threads", "small-grid", "no-shared-memory", "few-threads"],
)
def test_a_config_is_found_on_a_device_with_extreme_limits(target, program):
    result = compare.configure(programs.with_config(program), parse_target(target))
    assert not result.failed
    assert statuses(result)[-1] == "configured"

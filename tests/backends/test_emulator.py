"""`kconfig run` on the code that IREE builds."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from kconfig.cli.main import main as kconfig
from kconfig.targets.table import named_target
from kconfig.workflows.run import RunOptions
from tools.checks import compare, compiler
from tools.checks.execution import Status, execute, steps_of
from tools.generators import programs

pytestmark = pytest.mark.usefixtures("needs_iree")
ROOT = Path(__file__).parents[2]
GFX942 = named_target("gfx942")
MIXED = "f16", "f32"
EDGE_ONLY = """compilation_info = #iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{workgroup = [8, 0], partial_reduction = [0, 8],
    thread = [1, 1], lane_basis = [[8, 8], [0, 1]], subgroup_basis = [[1, 1], [0, 1]]}>,
  translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute>
    workgroup_size = [64, 1, 1] subgroup_size = 64>>"""


def configured(program, target=GFX942, pin=""):
    return compare.configure(programs.with_config(program, pin), target).text


def first_case_of(rule):
    return (ROOT / "test" / "lit" / "rules" / f"{rule}.mlir").read_text().split("// -----")[0]


@pytest.fixture
def run(tmp_path, capsys):
    def run_text(text, *flags, target="gfx942"):
        (path := tmp_path / "kernel.mlir").write_text(text)
        status = kconfig(["run", str(path), "--target", target, *flags])
        return status, "".join(capsys.readouterr())

    return run_text


@pytest.mark.parametrize(
    ("target", "intrinsic", "types"),
    [
        ("gfx942", "MFMA_F32_32x32x8_F16", MIXED),
        ("gfx942", "MFMA_I32_16x16x32_I8", ("i8", "i32")),
        ("gfx950", "MFMA_F32_16x16x32_BF16", ("bf16", "f32")),
        ("gfx1100", "WMMAR3_F16_16x16x16_F16", ("f16", "f16")),
        ("gfx1201", "WMMAR4_F32_16x16x16_F16", MIXED),
        ("gfx1250", "WMMA_F32_16x16x32_F16", MIXED),
        ("sm_80", "NV_MMA_SYNC_F32_16x8x16_F16", MIXED),
    ],
)
def test_matrix_instructions_compute_and_are_counted(target, intrinsic, types):
    device, pin = named_target(target), f'kconfig.pin = {{intrinsic = "{intrinsic}"}}'
    text = configured(programs.matmul(64, 128, 64, types), device, pin)
    (step,) = steps_of(text, device, RunOptions("emulator", counts=True))
    m, n, k = next(each.shape for each in device.usable_intrinsics if each.name == intrinsic)
    assert not step.is_wrong
    assert step.execution.counts.matrix_instructions == 64 * 128 * 64 // (m * n * k)


def test_a_streaming_kernel_touches_each_sector_once():
    text = configured(programs.elementwise("a a a", {"a": 4096}, "f32"))
    (step,) = steps_of(text, GFX942, RunOptions("emulator", counts=True))
    counts = step.execution.counts
    assert (counts.loaded_sectors, counts.stored_sectors) == (2 * 512, 512)
    assert (counts.barriers, counts.shared_accesses) == (0, 0)


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("lost-partial-sums", r"64 of 64 elements differ from numpy: %0\[0\] is"),
        ("fill-race", "a race: threads of workgroup 0 use the same global memory"),
        ("endless-loop", "never ends; "),
    ],
)
def test_a_fault_is_told_in_the_terms_of_the_file(run, rule, said):
    status, text = run(first_case_of(rule), "--allow-illegal")
    assert status == 1
    assert re.search(f"is wrong: .*{said}", text)


def test_elements_that_no_thread_writes_are_named(run):
    status, text = run((ROOT / "examples" / "half-written.mlir").read_text(), "--allow-illegal")
    assert status == 1
    assert "are never written: [32..63, 96..127" in text


def test_an_access_past_the_end_of_a_buffer_is_a_fault(monkeypatch):
    from kconfig.backends.iree.emulator.dispatch_file import DispatchKernel

    sm_80, program = named_target("sm_80"), programs.elementwise("a a a", {"a": 4096}, "f32")
    dispatches = compiler.compile_to("executable-sources", programs.with_config(program), sm_80)
    assert execute(dispatches, sm_80).status is Status.RIGHT
    whole = DispatchKernel._region
    monkeypatch.setattr(DispatchKernel, "_region", lambda *given: replace(whole(*given), size=8192))
    assert re.search(r"reads .* at byte 8192 .* has only 8192", execute(dispatches, sm_80).detail)


def test_a_large_kernel_is_sampled_and_the_verdict_says_so(run):
    status, text = run(configured(programs.matmul(2048, 2048, 1024, MIXED)))
    assert status == 0
    assert re.search(r"matches numpy.* in a sample of \d+ of its \d+ workgroups", text)


def test_a_sample_takes_in_the_workgroups_at_the_edge(monkeypatch):
    monkeypatch.setattr("kconfig.backends.iree.emulator.backend.WHOLE_SECONDS", 0)
    sums = programs.with_config(programs.row_sum(2004, 64, "f32"), EDGE_ONLY)
    (step,) = steps_of(sums, GFX942, RunOptions("emulator"))
    assert step.execution.sample.checked[step.verdict.first.job.computation.outputs[0]][-4:].all()
    assert step.is_wrong


@pytest.mark.parametrize("size", [1, 130])
def test_dispatches_run_at_any_dynamic_size(size):
    program = programs.with_config(programs.matmul(None, 64, None, MIXED))
    dispatches = compiler.compile_to("executable-sources", program, GFX942)
    text = compare.configure(dispatches, GFX942).text
    (step,) = steps_of(text, GFX942, RunOptions("emulator", size=size))
    assert (step.is_wrong, step.verdict.first.comparison.elements) == (False, size * 64)


def test_irees_own_config_can_be_run(run):
    status, text = run(first_case_of("unsafe-default"), "--iree-default", target="sm_80")
    assert status == 1
    assert re.search("is wrong: .* with IREE's own config", text)


def test_an_unknown_instruction_is_refused_and_does_not_pass(run, monkeypatch):
    from kconfig.backends.iree.emulator import vendor_ops

    known = [each for each in vendor_ops._DECODERS if "mfma" not in each[0].pattern]
    monkeypatch.setattr(vendor_ops, "_DECODERS", known)
    status, text = run(configured(programs.matmul(64, 64, 64, MIXED)))
    assert status == 1
    assert re.search("cannot run linalg.matmul: .*mfma", text)
    assert "matches" not in text

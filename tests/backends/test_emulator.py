"""`kconfig run` on the code that IREE builds."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

pytest.importorskip("iree.compiler")

from kconfig.backends.iree.effort import Depth, Effort
from kconfig.backends.iree.emulator import vendor_ops
from kconfig.backends.iree.running.emulated import Emulated
from kconfig.backends.iree.running.kernels import Code, KernelRuns
from kconfig.backends.job import TooSlowError
from kconfig.backends.verdict import Result
from kconfig.cli.main import main as kconfig
from kconfig.kernel.computation import CannotRunError
from kconfig.targets.table import named_target
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from tools.checks import compare, compiler
from tools.checks.execution import Status, execute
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


def verdict_on(text, target=GFX942, depth=Depth.WHOLE):
    effort = Effort(depth, counts=True)
    request = BuildRequest(effort=effort, picks=False, keeps_faults=True, links=False, jobs=1)
    (dispatch,) = build(Model.of("input", text.encode()), target, request).value.dispatches
    return dispatch.verdict


def checked_here(program, target, config="", depth=Depth.BRIEF):
    """In this process, where a test can change the emulator."""
    model = Model.of("input", programs.with_config(program, config).encode())
    request = BuildRequest(execute=False, picks=False, keeps_faults=True, links=False, jobs=1)
    built = build(model, named_target(target), request).value
    (each,) = built.executables
    runs = KernelRuns(Code(each.executable.text, each.translated), built.toolchain)
    return runs.check(built.surveys[0].launches[each.executable.bare_symbol][0], Effort(depth))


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
    verdict = verdict_on(text, device)
    m, n, k = next(each.shape for each in device.usable_intrinsics if each.name == intrinsic)
    assert verdict.result is Result.RIGHT
    assert f" {64 * 128 * 64 // (m * n * k)} matrix," in verdict.counts


def test_a_streaming_kernel_touches_each_sector_once():
    text = configured(programs.elementwise("a a a", {"a": 4096}, "f32"))
    counts = " ".join(verdict_on(text).counts.split())
    assert "sectors 1024 loaded, 512 stored" in counts
    assert "shared accesses 0," in counts and "barriers 0" in counts


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("lost-partial-sums", r"64 of 64 elements differ from numpy: output0\[0\] is"),
        ("fill-race", "a race: threads of workgroup 0 use the same global memory"),
        ("endless-loop", "never ends"),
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
    def halved(*given, whole=Emulated.dispatch):
        dispatch = whole(*given)
        return replace(dispatch, arguments=[replace(r, size=8192) for r in dispatch.arguments])

    monkeypatch.setattr(Emulated, "dispatch", halved)
    verdict = checked_here(programs.elementwise("a a a", {"a": 4096}, "f32"), "sm_80")
    assert verdict.result is Result.WRONG
    assert re.search(r"reads .* at byte 8192 .* has only 8192", " ".join(verdict.notes))


def test_a_large_kernel_is_sampled_and_the_verdict_says_so():
    verdict = verdict_on(configured(programs.matmul(512, 512, 128, MIXED)), depth=Depth.BRIEF)
    assert re.fullmatch(r"matches numpy in a sample of 6 of its \d+ workgroups", verdict.summary)


@pytest.mark.parametrize("depth", [Depth.BRIEF, Depth.THOROUGH])
def test_a_sample_takes_in_the_workgroups_at_the_edge(monkeypatch, depth):
    monkeypatch.setattr("kconfig.backends.iree.running.emulated._WHOLE_SECONDS", 0.01)
    verdict = checked_here(programs.row_sum(8004, 64, "f32"), "gfx942", EDGE_ONLY, depth)
    assert verdict.result is Result.WRONG
    checked = int(re.search(r"of (\d+) elements differ", verdict.summary)[1])
    assert checked < 8004 and checked % 8 == 4  # Only the last tile has 4 rows.


@pytest.mark.parametrize("size", [1, 130])
def test_dispatches_run_at_any_dynamic_size(size):
    program = programs.with_config(programs.matmul(None, 64, None, MIXED))
    dispatches = compiler.compile_to("executable-sources", program, GFX942)
    assert execute(compare.configure(dispatches, GFX942).text, GFX942, size).status is Status.RIGHT


def test_irees_own_config_can_be_run(run):
    status, text = run(first_case_of("unsafe-default"), "--iree-default", target="sm_80")
    assert status == 1
    assert re.search("is wrong: .* with IREE's own config", text)


def test_an_unknown_instruction_is_refused_and_does_not_pass(monkeypatch):
    known = [each for each in vendor_ops._DECODERS if "mfma" not in each[0].pattern]
    monkeypatch.setattr(vendor_ops, "_DECODERS", known)
    with pytest.raises(CannotRunError, match=r"does not know .*mfma"):
        checked_here(programs.matmul(64, 64, 64, MIXED), "gfx942")


def test_a_loop_that_would_take_minutes_is_refused_at_once():
    tile = "lowering_config = #iree_gpu.lowering_config<{thread = [1, 0], reduction = [0, 1], "
    config = f"""compilation_info = #iree_codegen.compilation_info<{tile} workgroup = [1, 0]}}>,
      translation_info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse>
        workgroup_size = [64, 1, 1] subgroup_size = 64>>"""
    with pytest.raises(TooSlowError):
        checked_here(programs.row_sum(2, 2**22, "f32"), "gfx942", config)


def test_fp4_is_judged_by_a_reference_that_rounds_it_right():
    """IREE's CPU code would turn 0.8 into 0."""
    program = """func.func @f(%x: tensor<256xf32>, %s: tensor<256xf32>) -> tensor<256xf32> {
      %r = linalg.generic {iterator_types = ["parallel"],
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>]}
          ins(%x : tensor<256xf32>) outs(%s : tensor<256xf32>) {
      ^bb0(%a: f32, %scale: f32):
        %narrow = arith.scaling_truncf %a, %scale : f32, f32 to f4E2M1FN
        %code = arith.bitcast %narrow : f4E2M1FN to i4
        %wide = arith.uitofp %code : i4 to f32
        linalg.yield %wide : f32
      } -> tensor<256xf32>
      return %r : tensor<256xf32>
    }"""
    assert verdict_on(program, named_target("gfx950")).summary == "matches IREE's CPU code"

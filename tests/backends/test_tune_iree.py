"""Tuning with IREE. Its CPU driver stands in for the GPU that the timing path needs."""

import json
import re
import subprocess
import sys
import zipfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from kconfig.backends.tuning.iree_builds import Builds, Toolchain
from kconfig.backends.tuning.iree_runtime import IreeDevice
from kconfig.backends.tuning.iree_tuner import IreeTuner

from kconfig.backends.data.shapes import resolve_shapes
from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.cli.main import main
from kconfig.ir.running.computation import Binding
from kconfig.ir.running.excerpt import excerpt, reconfigured
from kconfig.schedule.fields import printed
from kconfig.search.choose import shortlist
from kconfig.search.tuning.trials import Trials
from kconfig.standalone.worker import Worker
from kconfig.strategies.configs import encode
from kconfig.targets.table import named_target
from tools.benchmarks import gpu as gpu_benchmark
from tools.benchmarks import gpu_bundle
from tools.checks import compare, compiler
from tools.generators import programs, workload_table

pytestmark = pytest.mark.usefixtures("needs_iree")

GFX942 = named_target("gfx942")
HALF = "f16", "f32"


@dataclass(frozen=True)
class OnCpu(Toolchain):
    """Builds each candidate without its config. Those with a text of `wrong` start from 1."""

    wrong: str = "no config has this"
    spilling: str = "no config has this"
    driver = "local-sync"

    def build(self, text, module, *flags):
        spills = 3 * (self.spilling in text)
        if self.wrong in text:
            text = text.replace("arith.constant 0.0", "arith.constant 1.0")
        text = text.replace("compilation_info =", "unread =").replace("{lowering_config", "{unread")
        cpu = "--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=vmvx"
        if "bf16" in text or "attention" in text:
            cpu = cpu[0], cpu[1].replace("vmvx", "llvm-cpu")
        command = [compiler.find_tool(), "-", *cpu, *(re.sub(r"=\d\d+$", "=3", f) for f in flags)]
        subprocess.run([*command, "-o", module], input=text, text=True, check=True)
        return [BuiltKernel("kernel", 0, 0, 0, spills)]


def lifted_of(text, target=GFX942):
    (lifted,) = (each.lifted for each in compare.configure(text, target).outcomes if each.plan)
    return lifted


def test_on_a_device_it_times_checks_and_drops():
    lifted = lifted_of(programs.with_config(programs.matmul(None, 16, 32, ("bf16", "f32"))))
    pick, wrong, spilling = shortlist(lifted.kernel, GFX942, 3)
    marks = [printed(encode(each).compilation_info) for each in (wrong, pick)]
    trials = Trials()
    with closing(IreeTuner(OnCpu(GFX942, *marks))) as tuner:
        assert tuner.open() == ("default", "")
        tuner.tune(lifted, 5, [wrong, spilling], trials, 0)
    assert trials.failures[pick] == "it takes 3 bytes of scratch memory"
    assert "80 of 80 elements differ from numpy" in trials.failures[wrong]
    assert trials.ranking.keys() == {spilling, None}
    assert all(seconds > 0 for seconds in trials.ranking.values())


def test_a_kernel_that_adds_onto_its_argument_is_right_for_every_candidate():
    lifted = lifted_of("""!t = tensor<16x16xf32>
    func.func @add(%a: !t, %b: !t, %c: !t) -> !t {
      %sum = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
      return %sum : !t
    }""")
    trials = Trials()
    with closing(IreeTuner(OnCpu(GFX942))) as tuner:
        tuner.open()
        tuner.tune(lifted, 1, [], trials, 0)
    assert (trials.failures, len(trials.ranking)) == ({}, 2)


SPILLING = (
    "compilation_info = #iree_codegen.compilation_info<lowering_config = #iree_gpu.lowering_config<"
    "{mma_kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>, promote_operands = [0, 1], reduction "
    "= [0, 0, 8], subgroup_basis = [[4, 4, 1], [0, 1, 2]], workgroup = [512, 256, 0]}>, "
    "translation_info = "
    "#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<VectorDistribute> "
    "workgroup_size = [1024, 1, 1] subgroup_size = 64>>"
)


def test_without_a_device_a_config_that_spills_is_replaced(tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(Toolchain, "driver", "no-such-driver")
    monkeypatch.chdir(tmp_path)
    program = programs.matmul(512, 512, 1024, HALF)
    Path("in.mlir").write_text(programs.with_config(program, SPILLING))
    assert main(["tune", "in.mlir", "--target", "gfx942"]) == 0
    text, said = capfd.readouterr()
    assert re.search(r"\(the file's config\): it takes \d+ bytes of scratch memory", said)
    assert "nothing was timed" in said
    assert text == compare.configure(programs.with_config(program), GFX942).text


def test_an_excerpt_of_a_dispatch_builds_as_it_does_in_its_file(tmp_path):
    program = programs.with_config(programs.matmul(None, 256, 512, HALF, transposed=True))
    dispatches = compiler.compile_to("executable-sources", program, GFX942)
    configured = compare.configure(dispatches, GFX942).text
    (whole,) = compiler.build(configured, GFX942, compare.FROM_DISPATCHES)
    built = []

    class Watched(Toolchain):
        def build(self, *arguments):
            built.extend(super().build(*arguments))
            return built

    lifted = lifted_of(dispatches)
    binding = Binding(lifted.group)
    text = excerpt(lifted.group, binding, resolve_shapes(binding.computation, {}, 100))
    builds = Builds(Watched(GFX942), lifted, text, str(tmp_path))
    assert Path(builds.of(shortlist(lifted.kernel, GFX942, 1)[0]).module).stat().st_size
    (apart,) = built
    assert (apart.threads, apart.shared_bytes) == (whole.threads, whole.shared_bytes)
    assert apart.registers == pytest.approx(whole.registers, abs=8)


@pytest.mark.parametrize("model", ["minilm", "resnet18-f16"])
def test_iree_reads_the_excerpt_of_each_dispatch_of_a_model(model, shared, iree_opt):
    text = (shared / "models" / f"{model}.dispatches.mlir").read_text()
    modules = []
    for lifted in (each.lifted for each in compare.configure(text, GFX942).outcomes if each.plan):
        binding = Binding(lifted.group)
        apart = excerpt(lifted.group, binding, resolve_shapes(binding.computation, {}, 7))
        modules.append(f"module {{\n{reconfigured(apart, lifted.kernel, GFX942, None)}}}\n")
    assert len(modules) > 10
    assert "compilation_info" not in iree_opt("".join(modules))


TABLE = """\
name,op,type,accumulator,batch,m,n,k,transpose_b,out_size,channels,filters,window,stride
product,matmul,i8,i32,2,5,16,32,1,,,,,
convolution,conv,f32,f32,1,,,,,3,2,4,3,2
attention,attention,f16,f32,2,2,32,16,,,,,,
sum,row_sum,f32,f32,,6,,70,,,,,,
norm,rms_norm,f32,f32,,4,,256,,,,,,
"""


def test_the_gpu_benchmark_runs_alone_and_survives_bad_candidates(tmp_path):
    (tmp_path / "table.csv").write_text(TABLE)
    workloads = workload_table.workloads(tmp_path / "table.csv")
    sums = lifted_of(workloads[3][1])
    wrong = printed(encode(shortlist(sums.kernel, GFX942, 1)[0]).compilation_info)
    gpu_bundle.write_bundle(tmp_path / "whole.zip", workloads, OnCpu(GFX942, wrong), 1)
    with (
        zipfile.ZipFile(tmp_path / "whole.zip") as whole,
        zipfile.ZipFile(tmp_path / "bundle.zip", "w") as bundle,
    ):
        assert not re.search(
            r"import.*(kconfig|tools)|from (kc|tools)", whole.read("__main__.py").decode()
        )
        for name in whole.namelist():
            bundle.writestr(name, b"broken" if name == "1/default.vmfb" else whole.read(name))
    command = [sys.executable, "bundle.zip", "--rounds", "4"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    record = json.loads((tmp_path / "times-default.json").read_text())
    results = record["workloads"]
    assert (record["card"], record["chip"], record["target"]) == ("default", None, "gfx942")
    assert "configs for gfx942 (the card is not one that kconfig knows)" in done.stdout
    assert [list(each["failures"]) for each in results] == [[], ["default"], [], ["pick"], []]
    assert "should be" in results[3]["failures"]["pick"]
    assert len(results[1]["seconds"]["pick"]) == 4
    mean = np.cbrt(np.prod([each["default"] / each["pick"] for each in results[::2]]))
    assert f"untuned against IREE's default: {mean:.2f}x over 3 of 5 workloads" in done.stdout
    assert re.search(r"  tuned against IREE's default: +[0-9.]+x over 4 of 5", done.stdout)


def test_a_timed_call_allocates_nothing_and_repeats_its_kernel(tmp_path):
    calls = []

    class Watched(Toolchain):
        def build(self, text, module, *flags):
            calls.append(compiler.compile_to("hal", text, self.target, *flags))
            return []

    a100 = named_target("a100")
    site = lifted_of(programs.with_config(programs.row_sum(8, 256, "f32")), a100)
    binding = Binding(site.group)
    text = excerpt(site.group, binding, resolve_shapes(binding.computation, {}, 1))
    Builds(Watched(a100), site, text, str(tmp_path), repeats=7).of(None)
    assert "wgp_count = 108" in calls[0]
    assert calls[0].count("hal.command_buffer.dispatch") == 7
    assert not re.search(r"queue\.alloca|allocator\.allocate", calls[0])


def test_times_of_another_chip_are_not_recorded_as_the_targets(monkeypatch):
    cards = [IreeDevice("cuda", 0, "NVIDIA GeForce RTX 4090")]
    monkeypatch.setattr(Worker, "ask", lambda *_: cards)
    adapter, why = IreeTuner(OnCpu(named_target("a100"))).open()
    assert (adapter, "RTX 4090 is no a100" in why) == ("", True)
    cards.append(IreeDevice("cuda", 1, "NVIDIA A100-SXM4-80GB"))
    assert IreeTuner(OnCpu(named_target("a100"))).open() == (cards[1].name, "")
    assert IreeTuner(OnCpu(named_target("sm_80"))).open() == (cards[0].name, "")


@pytest.mark.parametrize(
    ("pick", "verdict"),
    [([1, 1, 1, 1, 9], "faster"), ([1, 2, 3, 4, 5], "level"), ([1, 4, 4, 4, 4], "slower")],
)
def test_the_benchmark_calls_no_winner_within_the_noise(pick, verdict):
    assert gpu_benchmark.contest({"pick": pick, "default": [3] * 5}) == verdict


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_the_benchmarks_check_notices_one_unwritten_element(dtype):
    result = np.zeros(100_000, dtype)
    row, inputs = {"op": "row_sum", "accumulator": "f32"}, [np.zeros((result.size, 1))]
    assert gpu_benchmark.wrong_element(row, inputs, result) is None
    result[777] = gpu_benchmark.blank_result([], dtype)
    assert "1 of 100000 elements are not written" in gpu_benchmark.wrong_element(
        row, inputs, result
    )


def test_the_benchmarks_winner_is_timed_on_other_rounds_than_chose_it():
    found = gpu_benchmark.summary(
        {"default": [2, 2, 2, 2], "pick": [1, 3, 1, 3], "cublas": [0.5] * 4}
    )
    assert (found["winner"], found["tuned"]) == ("pick", 3)


def test_the_benchmarks_check_notices_one_lost_term():
    row = {"op": "matmul", "type": "f16", "accumulator": "f32", "transpose_b": "0"}
    workload = {"row": row, "inputs": [[8, 14336], [14336, 8]]}
    left, right = inputs = gpu_benchmark.make_inputs(workload)
    exact = left.astype(np.float32) @ right.astype(np.float32)
    assert gpu_benchmark.wrong_element(row, inputs, exact.astype(np.float16)) is None
    assert gpu_benchmark.wrong_element(row, inputs, exact - np.outer(left[:, -1], right[-1]))

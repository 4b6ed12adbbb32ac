"""Tuning with a bundle: on software Vulkan, and on a CUDA driver whose kernels do nothing."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from building import built, matmul

from kconfig.cli.main import main
from kconfig.targets.parse import parse_target
from tools.benchmarks import gpu_bundle
from tools.generators import workload_table

ACCUMULATING = """!t = tensor<32x32xf32>
func.func @main(%a: !t, %b: !t, %c: !t) -> !t {
  %sum = linalg.matmul ins(%a, %b : !t, !t) outs(%c : !t) -> !t
  return %sum : !t
}"""
WITHOUT_KCONFIG = """if True:
    import runpy, sys
    sys.modules.update(dict.fromkeys(["xdsl", "iree.compiler", "rich", "diskcache", "msgspec"]))
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")"""


@pytest.fixture(autouse=True)
def folder(needs_iree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def bundled(text, target):
    Path("m.mlir").write_text(text)
    assert main(f"tune m.mlir --target {target} --candidates 3 --bundle b.zip".split()) == 0


def run_bundle(*flags, **env):
    command = [sys.executable, "-c", WITHOUT_KCONFIG, "b.zip", *flags]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | env)


def events(kind):
    lines = map(json.loads, Path("kconfig-tuning.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == kind]


def test_a_bundle_survives_a_bad_candidate_goes_on_and_gives_build_its_times(needs_adapter):
    bundled(ACCUMULATING, "llvmpipe")
    os.rename("b.zip", "whole.zip")
    with zipfile.ZipFile("whole.zip") as whole, zipfile.ZipFile("b.zip", "w") as bundle:
        for name in whole.namelist():
            bundle.writestr(name, b"broken" if name == "0/2.vmfb" else whole.read(name))
    done = run_bundle()
    assert done.returncode == 0 and "IREE's default" in done.stdout, done.stderr
    assert (len(events("timed")), len(events("failed"))) == (3, 1)
    record = Path("kconfig-tuning.jsonl").read_text()
    assert run_bundle().stdout == done.stdout
    assert Path("kconfig-tuning.jsonl").read_text() == record
    (winner, seconds), *_ = events("ranked")[-1]["ranking"]
    result = built(ACCUMULATING, "llvmpipe", tuning_record="kconfig-tuning.jsonl")
    (dispatch,) = result.dispatches
    assert (dispatch.kconfig if winner else dispatch.iree).measured_seconds == seconds
    assert "was measured as the fastest" in dispatch.reason and "measured" in result.table


def test_kernels_that_do_nothing_get_no_time_and_another_card_is_refused(shared):
    driver = ["gcc", "-shared", "-fPIC", "-o", "libcuda.so", shared / "stand-in-cuda/cuda.c"]
    subprocess.run(driver, check=True)
    bundled(matmul(), "h100")
    done = run_bundle(LD_LIBRARY_PATH=".", CUDA_NAME="NVIDIA GeForce RTX 4090")
    assert done.returncode == 1 and "RTX 4090 is no h100" in done.stderr
    done = run_bundle(LD_LIBRARY_PATH=".", CUDA_LOG="log")
    assert done.returncode == 1 and "no kernel could be timed" in done.stderr
    assert len(events("failed")) == len(Path("log").read_text().splitlines()) == 4
    assert not events("timed")
    (dispatch,) = built(matmul(), "h100", tuning_record="kconfig-tuning.jsonl").dispatches
    assert "has failed in tuning on NVIDIA H100" in dispatch.warnings[0]


def test_each_situation_is_timed_at_its_own_size():
    Path("m.mlir").write_text(matmul(16, 16, "?").replace("f16", "f32"))
    line = "tune m.mlir --target a100 --size 2 --size 900 --candidates 1 --bundle b.zip"
    assert main(line.split()) == 0
    with zipfile.ZipFile("b.zip") as bundle:
        entries = json.loads(bundle.read("manifest.json"))["dispatches"]
    assert [(each["size"], each["launches"]) for each in entries] == [(2, [1, 0]), (900, [0, 1])]
    short, long = (each["candidates"][0]["estimate"] for each in entries)
    assert short < long


def test_without_the_device_tune_says_so_and_writes_what_a_build_keeps(capfd):
    Path("m.mlir").write_text(matmul())
    assert main(["tune", "m.mlir", "--target", "mi300x"]) == 0
    text, said = capfd.readouterr()
    assert "nothing will be timed" in said and "compilation_info" in text


def test_the_gpu_benchmark_is_a_bundle_of_its_workloads(needs_adapter):
    Path("table.csv").write_text("name,op,type,accumulator,m,k\nmy sums,row_sum,f32,f32,6,70\n")
    workloads = workload_table.workloads(Path("table.csv"))
    Path("b.zip").write_bytes(gpu_bundle.benchmark(workloads, parse_target("llvmpipe"), 1))
    assert "as fast as IREE's default, over 1 of 1 workloads" in run_bundle().stdout

"""`kconfig run` on a whole model, as `kconfig build` would ship it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from kconfig.cli.main import main
from kconfig.workflows.expected import compared
from tools.checks import compiler, whole_models
from tools.checks.execution import Status
from tools.checks.injected_faults import KINDS, Subject
from tools.generators.chains import Chain

CONTROL_FLOW = """
!t = tensor<3xf32>
util.global private @scale = #flow.parameter.named<"model"::"scale"> : tensor<f32>
util.global private @offset : tensor<f32>
util.initializer {
  %scale = util.global.load @scale : tensor<f32>
  %square = arith.mulf %scale, %scale : tensor<f32>
  util.global.store %square, @offset : tensor<f32>
  util.return
}
util.func private @step(%x: !t) -> !t attributes {inlining_policy = #util.inline.never} {
  %offset = util.global.load @offset : tensor<f32>
  %spread = linalg.broadcast ins(%offset : tensor<f32>) outs(%x : !t) dimensions = [0]
  %y = arith.addf %x, %spread : !t
  util.return %y : !t
}
util.func public @main(%x: !t, %steps: index) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %sum = scf.for %i = %c0 to %steps step %c1 iter_args(%now = %x) -> !t {
    %next = util.call @step(%now) : (!t) -> !t
    scf.yield %next : !t
  }
  %first = tensor.extract %sum[%c0] : !t
  %is_positive = arith.cmpf ogt, %first, %zero : f32
  %y = scf.if %is_positive -> !t {
    %negated = arith.negf %sum : !t
    scf.yield %negated : !t
  } else {
    scf.yield %sum : !t
  }
  util.return %y : !t
}
"""
OVERFLOW = """
!x = tensor<4x8xf16>
!y = tensor<4xf16>
func.func @main(%x: !x) -> !y {
  %zero = arith.constant 0.0 : f16
  %empty = tensor.empty() : !y
  %start = linalg.fill ins(%zero : f16) outs(%empty : !y) -> !y
  %sums = linalg.reduce { arith.addf } ins(%x : !x) outs(%start : !y) dimensions = [1]
  %apart = util.optimization_barrier %sums : !y
  %powers = math.exp %apart : !y
  %later = util.optimization_barrier %powers : !y
  %y = arith.subf %later, %later : !y
  return %y : !y
}
"""


@pytest.fixture
def run(needs_iree, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(flags, text=None, **arrays):
        if text:
            Path("m.mlir").write_text(text)
        for name, array in arrays.items():
            np.save(name, array)
        return main(["run", *flags.split()]), *capsys.readouterr()

    return call


@pytest.mark.parametrize(("seed", "target"), [(43, "a100"), (16, "llvmpipe")])
def test_a_random_program_gives_numpys_result(seed, target, needs_iree, needs_adapter):
    assert whole_models.judged(Chain(seed), target) == (Status.RIGHT, "")


@pytest.mark.parametrize("target", ["gfx1100", "llvmpipe"])
def test_parameters_initialisers_calls_loops_and_branches(run, target, needs_adapter):
    from iree.runtime import save_archive_file

    save_archive_file({"scale": np.array([1.5], np.float32)}, "w.irpa")
    line = f"m.mlir --target {target} --input x.npy {{}} --expected y.npy"
    x = np.array([-5, 1, 2], np.float32)
    status, _, err = run(line.format(2), CONTROL_FLOW, x=x, y=x + 4.5)
    assert status == 1 and "give --parameters" in err
    line += " --parameters model=w.irpa"
    assert run(line.format(2))[::2] == run(line.format(3), y=-x - 6.75)[::2] == (0, "")
    status, _, err = run(line.format(4))
    assert status == 1 and "3 of 3 elements differ; [0] is -4, and not -1.75" in err
    assert run(line.format(4) + " --atol 2.5")[0] == 0


@pytest.mark.parametrize("mask", [-1e4, -1e9])
def test_a_mask_does_not_widen_the_tolerance(mask):
    wanted = np.array([0.5, 1, 2, mask], np.float32)
    for error, is_close in ((1e-4, True), (0.1, False)):
        (found,) = compared([wanted + np.float32(error)], {0: ("y", wanted)}, 1e-3, None)
        assert found.is_close == is_close


def test_arrays_of_the_wrong_kind_get_a_message(run):
    arrays = {"x": np.ones((4, 8), complex), "y": np.array(["text"])}
    assert "but its array is 4x8xcomplex" in run("m.mlir --input x.npy", OVERFLOW, **arrays)[2]
    assert "y.npy is no .npy file of numbers" in run("m.mlir --expected y.npy")[2]


def test_an_onnx_file_runs_and_its_nodes_are_named(run):
    from onnx import TensorProto, helper, numpy_helper, save

    w = np.random.default_rng(0).normal(size=(32, 16)).astype(np.float32)
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"], name="projection"),
        helper.make_node("Relu", ["h"], ["y"]),
    ]
    given, made = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]
        for name, size in (("x", 32), ("y", 16))
    )
    graph = helper.make_graph(nodes, "net", given, made, [numpy_helper.from_array(w, "w")])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), "net.onnx")
    x = np.random.default_rng(1).normal(size=(3, 32)).astype(np.float32)
    line = "net.onnx --target h100 --input x.npy --expected y.npy"
    status, out, err = run(line, x=x, y=np.maximum(x @ w, 0))
    assert status == 0 and "from projection" in out, err
    Path("net.onnx").write_text("no model")
    assert "this is no ONNX model" in run(line)[2]


def test_the_first_overflow_is_named_and_saved_for_iree_alone(run, needs_adapter):
    line = "m.mlir --target llvmpipe --input x.npy --save-dispatch d.mlir"
    _, _, err = run(line, OVERFLOW, x=np.full((4, 8), 2, np.float16))
    assert re.search(r"m.mlir:10: warning: \S+ is the first to make a NaN or an infinity", err)
    flags = re.search(r"iree-compile THIS.mlir (.*) -o", Path("d.mlir").read_text())[1].split()
    subprocess.run([compiler.find_tool(), "d.mlir", *flags, "-o", "d.vmfb"], check=True)
    runner = [Path(sys.executable).with_name("iree-run-module"), "--device=vulkan"]
    assert "4xf16=INF" in subprocess.check_output([*runner, "--module=d.vmfb"], text=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_in_one_kernel_is_blamed_on_its_dispatch(kind, needs_iree):
    chain = Chain(27)
    subject = Subject(chain.text.encode(), "a100", chain.inputs(chain.sizes[-1]))
    trials = (subject.trial(kind, seed) for seed in range(20))
    faulty, blamed = next(each for each in trials if each)
    assert blamed == faulty

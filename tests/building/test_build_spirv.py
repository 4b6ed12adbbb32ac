"""`kconfig build` for Vulkan and Metal, where IREE's own build is wrong or cannot launch."""

import os
from pathlib import Path

import numpy as np
import pytest
from building import built, matmul, result_on_vulkan, run_module

import kconfig
from kconfig.cli.main import main
from tools.generators import fusions, programs

CENTRED_COLUMNS = """
!x = tensor<ROWSx64xf32>
!sums = tensor<64xf32>
func.func @main(%x: !x) -> !x {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !sums
  %start = linalg.fill ins(%zero : f32) outs(%empty : !sums) -> !sums
  %sums = linalg.reduce { arith.addf } ins(%x : !x) outs(%start : !sums) dimensions = [0]
  %spread = linalg.broadcast ins(%sums : !sums) outs(%x : !x) dimensions = [0]
  %y = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%spread : !x) outs(%x : !x) {
  ^bb0(%sum: f32, %value: f32):
    %centred = arith.subf %value, %sum : f32
    linalg.yield %centred : f32
  } -> !x
  return %y : !x
}
"""
WINDOW_ONTO_DATA = """
!image = tensor<1x10x10x3xf32>
!window = tensor<3x3x3xf32>
!y = tensor<1x8x8x3xf32>
func.func @main(%image: !image, %window: !window, %data: !y) -> !y {
  %y = linalg.generic {
      indexing_maps = [affine_map<(n, h, w, c, i, j) -> (n, h + i, w + j, c)>,
        affine_map<(n, h, w, c, i, j) -> (i, j, c)>,
        affine_map<(n, h, w, c, i, j) -> (n, h, w, c)>],
      iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction", "reduction"]}
      ins(%image, %window : !image, !window) outs(%data : !y) {
  ^bb0(%a: f32, %b: f32, %sum: f32):
    %product = arith.mulf %a, %b : f32
    %next = arith.addf %product, %sum : f32
    linalg.yield %next : f32
  } -> !y
  return %y : !y
}
"""
QUANTISED_MATVEC = """
!packed = tensor<64x2048xi8>
!wide = tensor<64x2048xf32>
!y = tensor<64xf32>
func.func @main(%packed: !packed, %x: tensor<2048xf32>) -> !y {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : !y
  %start = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %room = tensor.empty() : !wide
  %wide = linalg.map { arith.sitofp } ins(%packed : !packed) outs(%room : !wide)
  %y = linalg.matvec ins(%wide, %x : !wide, tensor<2048xf32>) outs(%start : !y) -> !y
  return %y : !y
}
"""
MASKED_SOFTMAX = """
!x = tensor<?x?xf32>
func.func @main(%x: !x) -> !x {
  %axis = arith.constant 0 : index
  %low = arith.constant -1.0e9 : f32
  %rows = tensor.dim %x, %axis : !x
  %masked = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      outs(%x : !x) {
  ^bb0(%value: f32):
    %j = linalg.index 1 : index
    %is_seen = arith.cmpi ult, %j, %rows : index
    %kept = arith.select %is_seen, %value, %low : f32
    linalg.yield %kept : f32
  } -> !x
  %y = linalg.softmax dimension(1) ins(%masked : !x) outs(%x : !x) -> !x
  return %y : !x
}
"""
PADDED = """
func.func @main(%x: tensor<3x512x512xf32>) -> tensor<3x514x514xf32> {
  %zero = arith.constant 0.0 : f32
  %y = tensor.pad %x low[0, 1, 1] high[0, 1, 1] {
  ^bb0(%i: index, %j: index, %k: index):
    tensor.yield %zero : f32
  } : tensor<3x512x512xf32> to tensor<3x514x514xf32>
  return %y : tensor<3x514x514xf32>
}
"""


@pytest.fixture(autouse=True)
def folder(needs_iree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def on_llvmpipe(text, *shapes):
    """The build, its random inputs and its result."""
    result, random = built(text, "llvmpipe"), np.random.default_rng(0)
    inputs = [random.integers(-4, 5, shape).astype(np.float32) for shape in shapes]
    return result, inputs, result_on_vulkan(result.module, *inputs)


@pytest.mark.parametrize("rows", ["32", "?"])
def test_a_consumer_with_other_loops_than_its_reduction(rows, needs_adapter):
    result, (x,), y = on_llvmpipe(CENTRED_COLUMNS.replace("ROWS", rows), (32, 64))
    np.testing.assert_array_equal(y, x - x.sum(0))
    assert "run apart" in str(result.diagnostics[0])


def test_a_window_onto_data(needs_adapter):
    _, (image, window, data), y = on_llvmpipe(
        WINDOW_ONTO_DATA, (1, 10, 10, 3), (3, 3, 3), (1, 8, 8, 3)
    )
    patches = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    np.testing.assert_array_equal(y, data + np.einsum("nhwcij,ijc->nhwc", patches, window))


def test_a_copy_whose_default_grid_is_too_large(needs_adapter):
    result, (x,), y = on_llvmpipe(PADDED, (3, 512, 512))
    assert "grid-limit" in result.dispatches[0].reason
    np.testing.assert_array_equal(y, np.pad(x, ((0, 0), (1, 1), (1, 1))))


def test_metal_has_no_limit_of_65535_workgroups():
    (dispatch,) = kconfig.build(PADDED.replace("3x", "64x"), target="apple").dispatches
    assert dispatch.chosen == "iree"


def test_a_default_with_too_many_threads_is_not_kept():
    (dispatch,) = built(QUANTISED_MATVEC, "apple/m1-gpu-restricted").dispatches
    assert dispatch.chosen == "kconfig" and "exceeds the device" in dispatch.reason


def test_metal_keeps_no_default_whose_lanes_race():
    steps = "strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>, "
    shapes = [[None, 8, 18, 18], [8, 3, 3], [None, 8, 16, 16]]
    text = programs.named("depthwise_conv_2d_nchw_chw", shapes, ("f32", "f32"), within=steps)
    for dispatch in built(plain(fusions.with_consumer(text)), "apple/m2-gpu").dispatches:
        assert dispatch.chosen == "kconfig" and "known to be wrong" in dispatch.reason


def plain(program):
    return programs.with_config(program).replace("@kernel", "@main")


def test_a_softmax_with_a_producer_gets_a_config(needs_adapter):
    result, (x,), y = on_llvmpipe(MASKED_SOFTMAX, (5, 40))
    powers = np.exp(x) * (np.arange(40) < 5)
    np.testing.assert_allclose(y, powers / powers.sum(1, keepdims=True), atol=1e-6)
    assert {each.chosen for each in result.dispatches} == {"kconfig"}


def test_a_loop_that_llvmpipe_would_cut_short_makes_the_call_fail(needs_adapter):
    module = built(matmul(4, 4, "?").replace("f16", "f32"), "llvmpipe").module
    for terms in (1000, 70_000, 3_000_000):
        done = run_module(module, *(np.ones(s, np.float32) for s in ((4, terms), (terms, 4))))
        if done.returncode:
            assert terms > 1000 and "llvmpipe would end the loops" in done.stderr
        else:
            assert (np.load("y.npy") == terms).all()


def test_a_loop_whose_length_is_data_is_refused_for_llvmpipe_alone():
    text = """!t = tensor<8xi32>
    func.func @main(%x: !t) -> !t {
      %one = arith.constant 1 : i32
      %y = linalg.map ins(%x : !t) outs(%x : !t) (%count: i32, %unused: i32) {
        %mixed = scf.for %i = %one to %count step %one iter_args(%so_far = %one) -> i32 : i32 {
          %next = arith.xori %so_far, %i : i32
          scf.yield %next : i32
        }
        linalg.yield %mixed : i32
      }
      return %y : !t
    }"""
    assert "loop-limit" in str(kconfig.build(text, target="llvmpipe").diagnostics[-1].notes)
    assert kconfig.build(text, target="mali-g715").ok


def test_a_module_refuses_subgroups_of_another_size(needs_adapter):
    text = plain(programs.row_sum(2, 4096, "f32"))
    module, x = built(text, "llvmpipe").module, np.ones((2, 4096), np.float32)
    assert (result_on_vulkan(module, x) == 4096).all()
    narrow = os.environ | {"LP_NATIVE_VECTOR_WIDTH": "128", "MESA_SHADER_CACHE_DISABLE": "true"}
    assert "for subgroups of 8 lanes" in run_module(module, x, env=narrow).stderr


def test_f16_is_refused_at_the_edge_of_a_device_that_lacks_it():
    refused = kconfig.build(matmul(), target="vp_android_baseline_2022")
    assert not refused.ok and "has no f16" in refused.diagnostics[-1].message


def test_attention_is_taken_apart(needs_adapter):
    text = plain(programs.attention(2, 5, 7, 16, "f32"))
    result = built(text, "llvmpipe")
    assert "attention runs as two products" in str(result.diagnostics[0])
    assert all(each.executed.startswith("matches") for each in result.dispatches)


@pytest.mark.parametrize(
    ("target", "advice"),
    [(["webgpu"], "emit --format wgsl"), (["apple", "--vulkan"], "only through Metal")],
)
def test_a_target_that_iree_cannot_build_for(target, advice, capsys):
    Path("model.mlir").write_text(QUANTISED_MATVEC)
    assert main(["build", "model.mlir", "-o", "model.vmfb", "--target", *target]) == 2
    assert advice in capsys.readouterr().err

"""`kconfig build` for Vulkan and Metal, where IREE's own build is wrong or cannot launch."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import kconfig
from kconfig.backends.iree.cache import FOLDER_VARIABLE
from kconfig.cli.main import main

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
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


def on_llvmpipe(text, *shapes):
    """The build, its random inputs and its result."""
    built = kconfig.build(text, target="llvmpipe")
    assert built.ok, built.diagnostics
    Path("model.vmfb").write_bytes(built.module)
    random = np.random.default_rng(0)
    inputs = [random.integers(-4, 5, shape).astype(np.float32) for shape in shapes]
    command = [Path(sys.executable).with_name("iree-run-module"), "--device=vulkan"]
    for place, array in enumerate(inputs):
        np.save(f"{place}.npy", array)
        command.append(f"--input=@{place}.npy")
    subprocess.run([*command, "--module=model.vmfb", "--output=@y.npy"], check=True, timeout=120)
    return built, inputs, np.load("y.npy")


@pytest.mark.parametrize("rows", ["32", "?"])
def test_a_consumer_with_other_loops_than_its_reduction(rows, needs_adapter):
    built, (x,), y = on_llvmpipe(CENTRED_COLUMNS.replace("ROWS", rows), (32, 64))
    np.testing.assert_array_equal(y, x - x.sum(0))
    assert "runs apart from its consumers" in str(built.diagnostics[0])


def test_a_window_onto_data(needs_adapter):
    _, (image, window, data), y = on_llvmpipe(
        WINDOW_ONTO_DATA, (1, 10, 10, 3), (3, 3, 3), (1, 8, 8, 3)
    )
    patches = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    np.testing.assert_array_equal(y, data + np.einsum("nhwcij,ijc->nhwc", patches, window))


def test_a_copy_whose_default_grid_is_too_large(needs_adapter):
    built, (x,), y = on_llvmpipe(PADDED, (3, 512, 512))
    assert "grid-limit" in built.dispatches[0].reason
    np.testing.assert_array_equal(y, np.pad(x, ((0, 0), (1, 1), (1, 1))))


def test_metal_has_no_limit_of_65535_workgroups():
    (dispatch,) = kconfig.build(PADDED.replace("3x", "64x"), target="apple").dispatches
    assert dispatch.chosen == "iree"


def test_a_default_with_too_many_threads_is_not_kept():
    built = kconfig.build(QUANTISED_MATVEC, target="apple/m1-gpu-restricted")
    assert [each.chosen for each in built.dispatches] == ["kconfig", "kconfig"]
    assert "runs apart from its producers" in str(built.diagnostics[0])


@pytest.mark.parametrize(
    ("target", "advice"),
    [(["webgpu"], "emit --format wgsl"), (["apple", "--vulkan"], "only through Metal")],
)
def test_a_target_that_iree_cannot_build_for(target, advice, capsys):
    Path("model.mlir").write_text(QUANTISED_MATVEC)
    assert main(["build", "model.mlir", "-o", "model.vmfb", "--target", *target]) == 2
    assert advice in capsys.readouterr().err

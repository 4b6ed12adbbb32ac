"""One module for many sizes."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from building import built, result_on_vulkan, run_module

import kconfig
from kconfig.cli.main import main

PROJECTION = """
!x = tensor<?x256xf16>
!y = tensor<?x512xf32>
func.func @main(%x: !x, %w: tensor<256x512xf16>) -> !y {
  %axis = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %axis : !x
  %empty = tensor.empty(%rows) : !y
  %start = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y
  %y = linalg.matmul ins(%x, %w : !x, tensor<256x512xf16>) outs(%start : !y) -> !y
  return %y : !y
}
"""
LONGER_MASK = """
!t = tensor<?xf32>
func.func @main(%cache: !t, %mask: !t) -> !t {
  %zero = arith.constant 0.0 : f32
  %longer = tensor.pad %cache low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : f32
  } : !t to !t
  %y = linalg.map { arith.addf } ins(%longer, %mask : !t, !t) outs(%longer : !t)
  return %y : !t
}
"""


@pytest.fixture(autouse=True)
def folder(needs_iree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def operands(rows, columns=512):
    random = np.random.default_rng(rows)
    return [random.integers(-3, 4, s).astype(np.float16) for s in ((rows, 256), (256, columns))]


def test_few_rows_and_many_get_kernels_of_their_own():
    few, *_, many = built(PROJECTION, "a100").dispatches
    assert few.rows[0] == 1 and many.rows[1] is None
    assert many.kconfig.matrix_instructions and few.executed.startswith("matches numpy")


def test_the_cuda_runtime_picks_the_kernel_by_the_rows(shared):
    driver = ["gcc", "-shared", "-fPIC", "-o", "libcuda.so", shared / "stand-in-cuda/cuda.c"]
    subprocess.run(driver, check=True)
    module, env = built(PROJECTION, "a100").module, {"LD_LIBRARY_PATH": ".", "CUDA_LOG": "log"}
    for rows in (1, 1024):
        done = run_module(module, *operands(rows), device="cuda", env=os.environ | env)
        assert done.returncode == 0, done.stderr
    first, second = Path("log").read_text().splitlines()
    assert "_over_" not in first and "_over_" in second


def test_a_module_is_right_on_both_sides_of_each_limit(needs_adapter):
    result = built(PROJECTION.replace("512", "64"), "llvmpipe")
    limit = result.dispatches[0].rows[1]
    for rows in (limit, limit + 1):
        x, w = operands(rows, 64)
        np.testing.assert_array_equal(result_on_vulkan(result.module, x, w), x.astype(float) @ w)


def test_the_given_sizes_are_planned_for_and_shown(capsys):
    Path("m.mlir").write_text(PROJECTION)
    for name, array in zip("xw", operands(5), strict=True):
        np.save(name, array)
    line = "build m.mlir --target a100 -o m.vmfb --no-execute"
    assert main(f"{line} --size 0=5".split()) == 0
    table = capsys.readouterr().out
    assert table.splitlines()[1].split()[1] == "5"
    assert main(f"{line} --input x.npy w.npy".split()) == 0 and capsys.readouterr().out == table


def test_a_size_for_a_static_axis_draws_a_warning():
    said = built(PROJECTION, "a100", sizes=[{0: 5, 1: 9}], execute=False).diagnostics
    assert "the axis 1, which is dynamic in no argument" in str(said)


def test_made_up_sizes_keep_to_what_the_ops_need():
    assert all(each.executed.startswith("matches") for each in built(LONGER_MASK).dispatches)
    (error,) = kconfig.build(LONGER_MASK, target="mi300x", sizes=[{0: 4}]).diagnostics
    assert "sizes do not fit: one loop would have both 4 and 5 iterations" in error.message

"""Convolutions with a dynamic batch keep their matrix instructions, or the build says so."""

import json

import numpy as np
import pytest

from kconfig.backends.iree import batches
from kconfig.cli.main import main
from kconfig.targets.table import named_target
from tools.calibration import plans
from tools.checks import compare, compiler
from tools.generators import programs

pytestmark = pytest.mark.usefixtures("needs_iree")


def convolution(batch="?", rows=7):
    image, weights = f"tensor<{batch}x16x{rows if rows == '?' else rows + 2}x9xf16>", "32x16x3x3"
    result = f"tensor<{batch}x32x{rows}x7xf32>"
    return f"""func.func @main(%x: {image}, %w: tensor<{weights}xf16>, %y: {result}) -> {result} {{
  %r = linalg.conv_2d_nchw_fchw ins(%x, %w : {image}, tensor<{weights}xf16>)
      outs(%y : {result}) -> {result}
  return %r : {result}
}}
"""


def built(folder, text, *flags):
    (folder / "model.mlir").write_text(text)
    files = [folder / "model.mlir", "-o", folder / "model.vmfb", "--report", folder / "report.json"]
    assert main(["build", *map(str, files), "--target", "a100", "--no-execute", *flags]) == 0
    (dispatch,) = json.loads((folder / "report.json").read_text())["dispatches"]
    return dispatch


def test_a_dynamic_batch_has_matrix_instructions_and_right_numbers(tmp_path):
    dispatch = built(tmp_path, convolution(), "--size", "3")
    assert dispatch[dispatch["chosen"]]["matrix_instructions"] and not dispatch["warnings"]
    assert b"malloc" not in (tmp_path / "model.vmfb").read_bytes()
    random = np.random.default_rng(0)
    x, w = (random.integers(-3, 4, s).astype(np.float16) for s in [(3, 16, 9, 9), (32, 16, 3, 3)])
    y = random.integers(-9, 9, (3, 32, 7, 7)).astype(np.float32)
    patches = np.lib.stride_tricks.sliding_window_view(x.astype(np.float32), (3, 3), (2, 3))
    arrays = {"x": x, "w": w, "y": y, "r": y + np.einsum("nchwij,fcij->nfhw", patches, w)}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    *inputs, expected = (str(tmp_path / f"{name}.npy") for name in arrays)
    run = ["run", str(tmp_path / "model.mlir"), "--target", "a100"]
    assert main([*run, "--input", *inputs, "--expected", expected]) == 0


@pytest.mark.parametrize(
    ("batch", "rows", "is_batched"),
    [("?", 7, True), (2, 7, False), (2, "?", False), ("?", "?", False)],
)
def test_only_a_batch_is_dealt_out(batch, rows, is_batched):
    kernel = plans.picked(convolution(batch, rows), named_target("mi300x")).kernel
    assert batches.is_batched_convolution(kernel) is is_batched


def test_a_product_without_matrix_instructions_is_flagged(tmp_path):
    """IREE has none that are right on NVIDIA where the result's columns come before its rows."""
    sizes = {"m": 32, "n": 32, "k": 32}
    program = programs.contraction("mk kn nm", sizes, ("f16", "f32"), "nmk")
    (warning,) = built(tmp_path, programs.with_config(program))["warnings"]
    assert "no matrix instructions" in warning


def test_a_strided_convolution_with_a_dynamic_batch_builds_without_the_rewrite():
    program = programs.convolution(None, 16, 32, 32, 3, 2, ("f16", "f32"), "nchw_fchw")
    target = named_target("mi300x")
    assert compiler.build(compare.configure(programs.with_config(program), target).text, target)

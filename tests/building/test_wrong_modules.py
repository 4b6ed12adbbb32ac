"""Programs for which IREE alone ships a module that is wrong, or that does not load."""

import re
from pathlib import Path

import numpy as np
import pytest
from building import built

from kconfig.cli.main import main
from tools.generators import programs

SCATTER_ADD = """
func.func @main(%x: tensor<12xf32>, %new: tensor<5xf32>, %at: tensor<5xi32>) -> tensor<12xf32> {
  %y = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%new, %at : tensor<5xf32>, tensor<5xi32>) outs(%x : tensor<12xf32>) {
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    iree_linalg_ext.yield %sum : f32
  } -> tensor<12xf32>
  return %y : tensor<12xf32>
}
"""
POOL_ONTO_DATA = """
!y = tensor<1x3x3x2xf32>
func.func @main(%x: tensor<1x4x4x2xf32>, %data: !y) -> !y {
  %window = tensor.empty() : tensor<2x2xf32>
  %start = linalg.map { arith.negf } ins(%data : !y) outs(%data : !y)
  %y = linalg.pooling_nhwc_max ins(%x, %window : tensor<1x4x4x2xf32>, tensor<2x2xf32>)
      outs(%start : !y) -> !y
  return %y : !y
}
"""
POOL_IN_A_CALL = """
!x = tensor<1x4x4x2xf32>
!y = tensor<1x3x3x2xf32>
func.func private @pool(%x: !x, %start: !y) -> !y {
  %window = tensor.empty() : tensor<2x2xf32>
  %y = linalg.pooling_nhwc_max ins(%x, %window : !x, tensor<2x2xf32>) outs(%start : !y) -> !y
  return %y : !y
}
func.func @main(%x: !x, %data: !y) -> !y {
  %start = linalg.map { arith.negf } ins(%data : !y) outs(%data : !y)
  %y = call @pool(%x, %start) : (!x, !y) -> !y
  return %y : !y
}
"""
TORCH = """
!x = !torch.vtensor<SHAPE>
!y = !torch.vtensor<RESULT>
func.func @main(%x: !x) -> !y {
  %axis = torch.constant.int 1
  %no = torch.constant.bool false
  OP
  return %y : !y
}
"""
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def folder(needs_iree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def assert_gives(text, target, inputs, expected):
    Path("m.mlir").write_text(text)
    names = [f"{place}.npy" for place in range(len(inputs))]
    for name, array in zip([*names, "y.npy"], [*inputs, expected], strict=True):
        np.save(name, array)
    line = ["run", "m.mlir", "--target", target, "--input", *names, "--expected", "y.npy"]
    assert main(line) == 0


def test_a_scatter_is_not_repeated_by_every_thread():
    (dispatch,) = built(SCATTER_ADD, execute=False).dispatches
    assert dispatch.chosen == "kconfig" and "known to be wrong" in dispatch.reason
    x, new, at = normal(12), normal(5), np.array([7, 0, 11, 3, 4], np.int32)
    assert_gives(SCATTER_ADD, "mi300x", [x, new, at], x + np.bincount(at, new))


def test_indices_that_break_a_scatters_promise_are_blamed_and_not_its_kernel(capsys):
    x, new, at = normal(12), normal(5), np.array([7, 0, 7, 3, 4], np.int32)
    with pytest.raises(AssertionError):
        assert_gives(SCATTER_ADD, "mi300x", [x, new, at], x + np.bincount(at, new, 12))
    said = capsys.readouterr().err
    assert "repeat an index" in said and "is wrong" not in said


@pytest.mark.parametrize("text", [POOL_ONTO_DATA, POOL_IN_A_CALL], ids=["inline", "called"])
def test_max_pooling_takes_in_its_initial_values(text):
    x, data = normal(1, 4, 4, 2), normal(1, 3, 3, 2)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2))
    assert_gives(text, "a100", [x, data], np.maximum(windows.max((4, 5)), -data))


def test_an_argmax_of_unsigned_numbers():
    op = "%y = torch.aten.argmax %x, %axis, %no : !x, !torch.int, !torch.bool -> !y"
    text = TORCH.replace("SHAPE", "[3,200],ui8").replace("RESULT", "[3],si64").replace("OP", op)
    x = RANDOM.integers(0, 256, (3, 200), np.uint8)
    assert_gives(text, "mi300x", [x], x.argmax(1))


def test_one_row_is_sorted_by_one_thread_on_vulkan(needs_adapter):
    op = "%sorted, %y = torch.aten.sort %x, %axis, %no : !x, !torch.int, !torch.bool -> !x, !y"
    text = TORCH.replace("SHAPE", "[1,12],f32").replace("RESULT", "[1,12],si64").replace("OP", op)
    assert_gives(text, "llvmpipe", [x := normal(1, 12)], x.argsort(1))


def test_a_norm_whose_rows_have_a_divisor_needs_no_local_memory():
    text = programs.with_config(programs.norm("rms norm", None, 64, "f32"))
    text = re.sub(
        r"\((%\w+): (tensor<[^>]*>)(.*)\n",
        r"""(%given: \2\3
        %axis = arith.constant 0 : index
        %any = tensor.dim %given, %axis : \2
        %known = util.assume.int %any<udiv = 8> : index
        \1 = flow.tensor.tie_shape %given : \2{%known}
        """,
        text,
        count=1,
    )
    for dispatch in built(text, "a100").dispatches:
        figures = dispatch.iree if dispatch.chosen == "iree" else dispatch.kconfig
        assert not figures.scratch_bytes and dispatch.executed.startswith("matches numpy")


def test_a_dispatch_stays_within_the_runtimes_bindings():
    count, kind = 18, "tensor<8xf32>"
    sums = "".join(f"%s{n + 1} = arith.addf %s{n}, %a{n} : {kind}\n" for n in range(count - 1))
    arguments = ", ".join(f"%a{n}: {kind}" for n in range(count - 1))
    text = f"func.func @main(%s0: {kind}, {arguments}) -> {kind} {{\n{sums}"
    text += f"return %s{count - 1} : {kind}\n}}"
    result = built(text, "a100")
    assert sum(each.launches for each in result.dispatches) < count // 2
    exports = re.findall(r"hal\.executable\.export.*", result.mlir)
    assert 0 < max(each.count("pipeline.binding<") for each in exports) <= 16
    inputs = [normal(8) for _ in range(count)]
    assert_gives(text, "a100", inputs, sum(inputs))

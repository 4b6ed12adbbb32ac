"""`kconfig run`, as a user calls it."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from runnable import F32, PROGRAMS
from test_slips import dispatches

from kconfig.backends.simulator.backend import Simulator
from kconfig.cli.main import main
from tools.generators import programs

EXAMPLES = Path(__file__).parents[2] / "examples"
LAYER = (EXAMPLES / "layer.mlir").read_text()
RANDOM = np.random.default_rng(0)

BETWEEN_KERNELS = """
func.func @f(%x: tensor<?x6xf32>) -> (tensor<?x2xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant -1.5 : f32
  %weights = arith.constant dense<[[1.0, 2.0], [3.0, -4.0], [5.0e-1, 6.0]]> : tensor<3x2xf32>
  %rows = tensor.dim %x, %c0 : tensor<?x6xf32>
  %split = tensor.expand_shape %x [[0], [1, 2]] output_shape [%rows, 2, 3]
      : tensor<?x6xf32> into tensor<?x2x3xf32>
  %tall = tensor.collapse_shape %split [[0, 1], [2]] : tensor<?x2x3xf32> into tensor<?x3xf32>
  %padded = tensor.pad %tall low[%c1, 0] high[2, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %pad : f32
  } : tensor<?x3xf32> to tensor<?x3xf32>
  %twice = affine.apply affine_map<()[s] -> (2 * s + 2)>()[%rows]
  %count = arith.addi %twice, %c1 : index
  %empty = tensor.empty(%count) : tensor<?x2xf32>
  %init = linalg.fill ins(%pad : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.matmul ins(%padded, %weights : tensor<?x3xf32>, tensor<3x2xf32>)
      outs(%init : tensor<?x2xf32>) -> tensor<?x2xf32>
  %column = tensor.extract_slice %y[1, 1] [%rows, 1] [2, 1] : tensor<?x2xf32> to tensor<?xf32>
  %doubled = linalg.map { arith.addf } ins(%column, %column : tensor<?xf32>, tensor<?xf32>)
      outs(%column : tensor<?xf32>)
  %put = tensor.insert_slice %doubled into %y[0, 0] [%rows, 1] [1, 1]
      : tensor<?xf32> into tensor<?x2xf32>
  %joined = tensor.concat dim(0) %column, %doubled : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %put, %joined : tensor<?x2xf32>, tensor<?xf32>
}
"""
ON_BUFFERS = """
func.func @f(%a: memref<5x7xf32>, %b: memref<7x3xf32>, %c: memref<5x3xf32>) {
  %one = arith.constant 1.0 : f32
  linalg.fill ins(%one : f32) outs(%c : memref<5x3xf32>)
  linalg.matmul ins(%a, %b : memref<5x7xf32>, memref<7x3xf32>) outs(%c : memref<5x3xf32>)
  linalg.matmul ins(%a, %b : memref<5x7xf32>, memref<7x3xf32>) outs(%c : memref<5x3xf32>)
  return
}
"""
WEIGHTED = """
!w = tensor<40x30xf32>
GLOBAL
func.func @f(%x: tensor<2x40xf32>, %c: tensor<2x30xf32>) -> tensor<2x30xf32> {
  %w = WEIGHTS : !w
  %y = linalg.matmul ins(%x, %w : tensor<2x40xf32>, !w) outs(%c : tensor<2x30xf32>)
      -> tensor<2x30xf32>
  return %y : tensor<2x30xf32>
}
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Saves the arrays under their names, and gives status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(text, flags="", **arrays):
        Path("in.mlir").write_text(text)
        for name, array in arrays.items():
            np.save(name, array)
        target = [] if "--target" in flags else ["--target", "webgpu"]
        try:
            status = main(["run", "in.mlir", *target, *shlex.split(flags)])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return call


def normal(*shape):
    return RANDOM.normal(size=shape).astype(np.float32)


def close(path, wanted):
    np.testing.assert_allclose(np.load(path), wanted, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    "flags",
    [
        "--input x.npy w.npy",
        "--input x.npy --input w.npy --chunks 3",
        "--input x.npy w.npy --target gfx942 --chunks 4 --mode 2D",
        "--input x.npy w.npy --function @classify --target mali --backend simulator",
    ],
)
def test_values_pass_from_kernel_to_kernel(run, flags):
    x, w = normal(150, 300), normal(300, 10)
    status, out, err = run(LAYER, f"{flags} --output odds", x=x, w=np.asfortranarray(w, ">f8"))
    powers = np.exp(x.astype(float) @ w)
    assert status == 0, err
    assert out.startswith("in.mlir:9: linalg.matmul matches numpy, largest error ")
    assert out.count("on the numpy simulator") == (1 if "gfx942" in flags else 2)
    assert ("checks only kconfig's model of the config" in out) == ("gfx942" in flags)
    assert "linalg.softmax matches numpy" in out or "linalg.softmax is not checked" in err
    assert ("chunks" in out) == ("--chunks" in flags)
    close("odds", powers / powers.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("generic", [False, True])
def test_ops_between_kernels(run, generic, request):
    text, x = BETWEEN_KERNELS, normal(4, 6)
    if generic:
        text = request.getfixturevalue("iree_opt")(text, "--mlir-print-op-generic")
    status, _, err = run(text, "--input x.npy --output put joined", x=x)
    padded = np.pad(x.reshape(8, 3), [(1, 2), (0, 0)], constant_values=-1.5)
    y = padded @ [[1, 2], [3, -4], [0.5, 6]] - 1.5
    column = y[1:8:2, 1]
    y[:4, 0] = 2 * column
    assert (status, err) == (0, "")
    close("put", y)
    close("joined", [*column, *2 * column])


def test_a_function_on_buffers_gives_those_that_it_writes(run):
    a, b = normal(5, 7), normal(7, 3)
    status, _, err = run(
        ON_BUFFERS, "--input a.npy b.npy c.npy --output d", a=a, b=b, c=normal(5, 3)
    )
    assert (status, err) == (0, "")
    close("d", 1 + 2 * a @ b)


def test_a_buffer_that_another_op_changes_is_no_output(run):
    text = ON_BUFFERS.replace("  return", '  "my.clear"(%c) : (memref<5x3xf32>) -> ()\n  return')
    status, _, err = run(text, "--output d")
    assert status == 1 and "kconfig cannot follow my.clear" in err and not Path("d").exists()


@pytest.mark.parametrize("form", ["decimal", "hex", "resource", "global"])
def test_weights_in_the_file_are_read(run, form):
    x, w, c = normal(2, 40), normal(40, 30), normal(2, 30)
    digits = w.tobytes().hex().upper()
    weights, stated = {
        "decimal": (f"arith.constant dense<{w.tolist()}>", ""),
        "hex": (f'arith.constant dense<"0x{digits}">', ""),
        "resource": ("arith.constant dense_resource<w.0>", ""),
        "global": ("util.global.load @w", f'util.global private @w = dense<"0x{digits}"> : !w'),
    }[form]
    text = WEIGHTED.replace("WEIGHTS", weights).replace("GLOBAL", stated)
    text += f'{{-# dialect_resources: {{ builtin: {{ w.0: "0x04000000{digits}" }} }} #-}}'
    assert run(text, "--input x.npy c.npy --output y", x=x, c=c)[::2] == (0, "")
    close("y", x @ w + c)


def test_random_data_stands_in_for_weights_that_are_left_out_but_gives_no_output(run):
    text = WEIGHTED.replace("WEIGHTS", "arith.constant dense_resource<__elided__>")
    status, out, err = run(text := text.replace("GLOBAL", ""))
    assert status == 0 and "matches numpy" in out and "random data stands in for %w" in err
    status, out, err = run(text, "--output y")
    assert (status, out) == (1, "") and "--output depends on %w" in err


def test_scalars_are_numbers_or_files_or_left_out(run):
    arrays = {"q": normal(2, 5, 16), "k": normal(2, 9, 16), "s": np.float32(0.25)}
    text = programs.with_config(programs.attention(2, None, None, 16, "f32"))
    for name, scalars in {"a": "", "b": "0.25 5", "c": "s.npy 5", "d": "-1 5"}.items():
        status, _, err = run(text, f"--input q.npy k.npy k.npy {scalars} --output {name}", **arrays)
        assert status == 0
        assert ("%in3 is not given, and is taken to be 0.25" in err) == (not scalars)
    assert (np.load("a") == np.load("b")).all() and (np.load("a") == np.load("c")).all()
    assert (np.load("a") != np.load("d")).all()
    status, _, err = run(text, "--input q.npy k.npy k.npy 0.25 6")
    assert status == 1 and "is 6, but dimension 1 of %in0 has 5" in err


def test_size_and_seed_choose_the_random_arguments(run):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        assert run(PROGRAMS["matmul-dynamic"], f"--size 5 --seed {seed} --output {name}")[0] == 0
    assert np.load("a").shape == (5, 5)
    assert (np.load("a") == np.load("b")).all() and (np.load("a") != np.load("c")).all()


def test_an_illegal_config_runs_only_on_request(run):
    text = (EXAMPLES / "half-written.mlir").read_text()
    status, _, err = run(text, "--target gfx942")
    assert status == 1 and "--allow-illegal runs" in err and "differ from numpy" not in err
    Path("kept").write_text("as it was")
    status, _, err = run(text, "--target gfx942 --allow-illegal --output kept")
    assert status == 1 and Path("kept").read_text() == "as it was"
    assert "never written: [32..63, 96..127, 160..191, ..., 480..511] x [0..511]\n" in err


def test_the_emulator_is_the_default_where_iree_builds_the_config(run, needs_iree, monkeypatch):
    text = PROGRAMS["matmul-aligned"]
    status, out, _ = run(text, "--target gfx942")
    assert status == 0 and "on the emulator, in the code built for gfx942 (" in out
    status, out, _ = run(text, "--target gfx942 --iree-default --count")
    assert status == 0 and "with IREE's own config" in out and "bank conflicts" in out
    monkeypatch.setattr("kconfig.workflows.run.has_iree", lambda: False)
    assert "on the numpy simulator, which checks only" in run(text, "--target gfx942")[1]


def test_a_config_in_the_file_is_the_one_that_runs(run):
    config = (
        "kconfig.schedule = {workgroup_size = [3, 1, 1], tile = [2, 2, 1], threads = [2, 2, 1]}"
    )
    text = programs.with_config(programs.matmul(4, 4, 4, F32), config)
    status, _, err = run(text, "--allow-illegal")
    assert status == 1
    assert "4 of the 16 elements of %result are never written: [1, 3] x [1, 3]\n" in err


def test_a_wrong_result_exits_with_1(run, monkeypatch):
    execute = Simulator.execute

    def faulty(*arguments):
        execution = execute(*arguments)
        next(iter(execution.outputs.values()))[3, 4] += 0.01
        return execution

    monkeypatch.setattr(Simulator, "execute", faulty)
    status, out, err = run(PROGRAMS["matmul-f32"], "--output c")
    assert (status, out) == (1, "") and not Path("c").exists()
    assert "linalg.matmul is wrong: 1 of 3015 elements differ from numpy: %result[3, 4] is" in err


def test_an_op_without_a_model_is_named_and_not_split(run):
    pack = "%p = linalg.pack %x inner_dims_pos = [1] inner_tiles = [4] into %x : !rows -> !rows"
    status, out, err = run(LAYER.replace("  return", f"  {pack}\n  return"), "--chunks 2")
    assert status == 0 and out.count("matches numpy") == 2
    assert (
        err == "in.mlir:12: note: linalg.pack is not checked: kconfig has no model of linalg.pack\n"
    )


TWO_FUNCTIONS = PROGRAMS["dot"] + PROGRAMS["matvec"].replace("@kernel", "@other")


def test_every_function_runs_unless_one_is_named(run):
    assert run(TWO_FUNCTIONS)[1].count("matches numpy") == 2
    assert "linalg.dot" not in run(TWO_FUNCTIONS, "--function other")[1]


@pytest.mark.parametrize(
    ("text", "flags", "status", "message"),
    [
        (LAYER, "--input x.npy", 2, "1 values, but @classify(%x: ?x300xf32, %w: 300x10xf32) takes"),
        (LAYER, "--output a b", 2, "--output has 2 files, but @classify has 1 result"),
        (LAYER, "--function g", 2, "no function @g has a kernel, but these do: @classify"),
        (LAYER, "--size 0", 2, "expected a number from 1 to"),
        (TWO_FUNCTIONS, "--output a", 2, "need one --function of @kernel, @other"),
        (
            LAYER,
            "--input x.npy x.npy",
            1,
            "x.npy: %w is 300x10xf32, but its array is 2x300xfloat32",
        ),
        (LAYER, "--input x.npy gone.npy", 1, "cannot read gone.npy: No such file"),
        (LAYER, "--input x.npy in.mlir", 1, "in.mlir is no .npy file of numbers"),
        (LAYER, "--input x.npy objects.npy", 1, "objects.npy is no .npy file of numbers"),
        (LAYER, "--input x.npy 3", 1, "%w is 300x10xf32, but its array is int64"),
        (LAYER, "--size 100000000", 1, "elements, but the limit for a run is 2^28"),
        (LAYER, "--tuning-record x.npy", 1, "x.npy"),
        (LAYER, "--target nothing", 1, "unknown target"),
        ("func.func @f() { return }", "", 1, "the file has no kernel that kconfig can run"),
        ("func.func @f(", "", 1, "in.mlir:1:13: error:"),
        (PROGRAMS["gelu"].replace("math.erf", "my.erf"), "", 1, "kconfig cannot evaluate my.erf"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else None,
)
def test_faults_get_a_short_message(run, text, flags, status, message):
    found, out, err = run(text, flags, x=normal(2, 300), objects=np.array([None]))
    assert (found, out) == (status, "") and message in err


def test_a_torn_npy_header_gets_a_short_message(run, tmp_path):
    (tmp_path / "torn.npy").write_bytes(b"\x93NUMPY\x01\x00\x10\x00{'descr': (     \n")
    status, _, err = run(LAYER, f"--input {tmp_path}/torn.npy 1")
    assert status == 1 and "torn.npy is no .npy file of numbers" in err


def test_a_real_model_runs(run, shared):
    text = (shared / "models/minilm.dispatches.mlir").read_text()
    status, out, err = run(text, "--target gfx942")
    assert status == 0 and out.count("matches numpy") > 10 and "NaN" not in err


def test_imports_that_wait_for_one_fence_keep_their_own_data(run):
    text = """!t = tensor<8xf32>
    util.func @f(%x: !hal.buffer_view, %y: !hal.buffer_view, %ready: !hal.fence) -> !t {
      %a = hal.tensor.import wait(%ready) => %x : !hal.buffer_view -> tensor<8xf32>
      %b = hal.tensor.import wait(%ready) => %y : !hal.buffer_view -> tensor<8xf32>
      %r = linalg.map { arith.subf } ins(%a, %b : !t, !t) outs(%a : !t)
      util.return %r : !t
    }"""
    x, y = normal(8), normal(8)
    assert run(text, "--input x.npy y.npy --output r", x=x, y=y)[0] == 0
    close("r", x - y)


def test_a_run_that_checks_nothing_fails_and_says_what_would(run):
    status, _, err = run(
        PROGRAMS["softmax"], "--target gfx942 --backend simulator --output out.npy"
    )
    assert status == 1 and "no kernel was checked; --backend emulator" in err
    assert not Path("out.npy").exists()


def test_dispatches_for_vulkan_run_as_iree_builds_them(run, needs_iree, needs_adapter, capsys):
    flags = "--iree-hal-target-device=vulkan", "--compile-to=executable-sources"
    Path("vulkan.mlir").write_text(dispatches(PROGRAMS["matvec"], *flags))
    assert main(["run", "vulkan.mlir"]) == 0
    assert "matches numpy" in (out := capsys.readouterr().out) and "in the code built" in out
    assert main(["run", "vulkan.mlir", "--backend=simulator"]) == 0
    assert main(["split", "vulkan.mlir", "--chunks=2"]) == 0

"""What `kconfig build` does about work that IREE would leave to one thread."""

import numpy as np
import pytest

runtime = pytest.importorskip("iree.runtime")
compiler = pytest.importorskip("iree.compiler")

from kconfig.backends.iree.mlir import parse  # noqa: E402
from kconfig.backends.iree.selections import share_selections  # noqa: E402
from kconfig.targets.table import named_target  # noqa: E402
from kconfig.workflows.building.inputs import Model  # noqa: E402
from kconfig.workflows.building.model import BuildRequest, build  # noqa: E402

ROWS, ROW = "tensor<?x200xf32>", "tensor<?xf32>"
GREATER = """%wins = arith.cmpf ogt, %new, %old : f32"""
LESS_OR_NAN = """%less = arith.cmpf ult, %new, %old : f32
    %is_number = arith.cmpf ord, %old, %old : f32
    %wins = arith.andi %less, %is_number : i1"""


def argmax(wins, attribute="", length=200):
    return f"""util.func public @main(%x: {ROWS}, %start: {ROW}) -> ({ROW}, tensor<?xi32>) {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0 : i32
      %n = tensor.dim %x, %c0 : {ROWS}
      %room = tensor.empty(%n) : tensor<?xi32>
      %zeros = linalg.fill ins(%zero : i32) outs(%room : tensor<?xi32>) -> tensor<?xi32>
      %r:2 = linalg.generic {{{attribute} iterator_types = ["parallel", "reduction"],
          indexing_maps = [affine_map<(r, c) -> (r, c)>, affine_map<(r, c) -> (r)>,
                           affine_map<(r, c) -> (r)>]}}
          ins(%x : {ROWS}) outs(%start, %zeros : {ROW}, tensor<?xi32>) {{
      ^bb0(%new: f32, %old: f32, %at: i32):
        %c = linalg.index 1 : index
        %here = arith.index_cast %c : index to i32
        {wins}
        %value = arith.select %wins, %new, %old : f32
        %index = arith.select %wins, %here, %at : i32
        linalg.yield %value, %index : f32, i32
      }} -> ({ROW}, tensor<?xi32>)
      util.return %r#0, %r#1 : {ROW}, tensor<?xi32>
    }}""".replace("x200x", f"x{length}x")


def torch(arguments, results, body):
    text = f"func.func @main({arguments}) -> ({results}) {{{body}}}".replace(
        "T<", "!torch.vtensor<"
    )
    flags = ["--compile-to=input"]
    return compiler.compile_str(text, target_backends=["vmvx"], extra_args=flags).decode()


def results_of(module, *inputs):
    flags = ["--iree-llvmcpu-target-cpu=generic"]
    built = compiler.compile_str(str(module), target_backends=["llvm-cpu"], extra_args=flags)
    results = runtime.load_vm_flatbuffer(built, driver="local-sync").main(*inputs)
    return [
        each.to_host().copy() for each in (results if isinstance(results, tuple) else [results])
    ]


def awkward_rows():
    """Ties, both zeros, NaNs, and nothing but infinities."""
    x = np.random.default_rng(0).integers(-9, 9, (6, 200)).astype(np.float32)
    x[1], x[1, 5], x[2, [0, 70, 150]], x[3], x[4] = -0.0, 0.0, np.nan, -np.inf, np.nan
    return x


@pytest.mark.parametrize("wins", [GREATER, LESS_OR_NAN])
def test_an_argmax_gives_the_same_bits(wins):
    inputs = awkward_rows(), np.float32([0, -1, 0, -np.inf, 0, np.nan])
    module = parse(argmax(wins))
    assert share_selections(module) == 1
    pairs = zip(results_of(module, *inputs), results_of(argmax(wins), *inputs), strict=True)
    assert all(new.tobytes() == old.tobytes() for new, old in pairs)


@pytest.mark.parametrize(
    "text",
    [
        argmax(GREATER.replace("ogt", "oge")),
        argmax("%size = math.absf %new : f32\n" + GREATER.replace("%new", "%size")),
        argmax(GREATER, attribute="kconfig.pin = {},"),
    ],
    ids=["the last of equals", "by size", "pinned"],
)
def test_another_reduction_stays(text):
    assert share_selections(parse(text)) == 0


@pytest.mark.parametrize("largest", [True, False])
def test_a_top_k_is_pytorchs(largest):
    kinds = "T<[6,3],f32>, T<[6,3],si64>"
    body = f"""%k = torch.constant.int 3
      %axis = torch.constant.int 1
      %largest = torch.constant.bool {str(largest).lower()}
      %yes = torch.constant.bool true
      %v, %i = torch.aten.topk %x, %k, %axis, %largest, %yes
        : T<[6,200],f32>, !torch.int, !torch.int, !torch.bool, !torch.bool -> {kinds}
      return %v, %i : {kinds}"""
    module, x = parse(torch("%x: T<[6,200],f32>", kinds, body)), awkward_rows()
    assert share_selections(module) == 1
    ranks = np.where(np.isnan(x), np.inf, x)
    first = np.argsort(-ranks if largest else ranks, kind="stable")[:, :3]
    values, indices = results_of(module, x)
    assert indices.tolist() == first.tolist()
    assert values.tobytes() == np.take_along_axis(x, first, 1).tobytes()


def test_a_top_k_keeps_a_stated_place_for_nan():
    kinds = "tensor<200xf32>, tensor<200xi32>"
    module = parse(f"""util.func @main(%x: tensor<200xf32>) -> tensor<3xi32> {{
      %room = tensor.empty() : tensor<200xi32>
      %places = linalg.generic {{indexing_maps = [affine_map<(i) -> (i)>],
          iterator_types = ["parallel"]}} outs(%room : tensor<200xi32>) {{
      ^bb0(%unused: i32):
        %i = linalg.index 0 : index
        %place = arith.index_cast %i : index to i32
        linalg.yield %place : i32
      }} -> tensor<200xi32>
      %s:2 = iree_linalg_ext.sort dimension(0) ins(%x, %places : {kinds})
          outs(%x, %places : {kinds}) {{
      ^bb0(%a: f32, %b: f32, %i: i32, %j: i32):
        %is_ahead = arith.cmpf oge, %a, %b : f32
        %is_last = arith.cmpf uno, %b, %b : f32
        %stays = arith.ori %is_ahead, %is_last : i1
        iree_linalg_ext.yield %stays : i1
      }} -> {kinds}
      %top = tensor.extract_slice %s#1[0] [3] [1] : tensor<200xi32> to tensor<3xi32>
      util.return %top : tensor<3xi32>
    }}""")
    x = awkward_rows()[2]
    assert share_selections(module) == 1
    assert results_of(module, x)[0].tolist() == np.argsort(-x, kind="stable")[:3].tolist()


SCAN = """func.func @scan(%x: tensor<50000xf32>, %a: tensor<f32>) -> tensor<50000xf32> {
  %e = tensor.empty() : tensor<50000xf32>
  %r:2 = iree_linalg_ext.scan dimension(0) inclusive(true) ins(%x : tensor<50000xf32>)
      outs(%e, %a : tensor<50000xf32>, tensor<f32>) {
  ^bb0(%p: f32, %q: f32):
    %s = arith.addf %p, %q : f32
    iree_linalg_ext.yield %s : f32
  } -> tensor<50000xf32>, tensor<f32>
  return %r#0 : tensor<50000xf32>
}"""


def test_what_stays_serial_has_an_estimate_and_a_warning():
    last_of_equals = argmax(GREATER.replace("ogt", "oge"), length=20000)
    model = Model.of("input", (last_of_equals + SCAN).encode())
    request = BuildRequest(execute=False, links=False, jobs=1)
    built, said = build(model, named_target("gfx942"), request)
    scan, reduction = sorted(built.dispatches[:2], key=lambda each: "scan" not in each.name)
    assert "1 thread, with 50,000 steps" in scan.warnings[0] and scan.seconds > 1e-3
    assert "with 20,000 steps" in reduction.warnings[0] and reduction.seconds > 1e-4
    assert sum("steps one after the other" in each.message for each in said) == 2

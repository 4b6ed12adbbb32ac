"""`kconfig run` passes right kernels, and no sabotaged one, whatever the data."""

import re
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
from runnable import F16, PROGRAMS, generic, kernels, reduction, softmax

from kconfig.backends.chunks import Scheduled
from kconfig.backends.data.inputs import random_job
from kconfig.backends.reference.comparison import Expected
from kconfig.backends.reference.doubt import doubt_of
from kconfig.backends.simulator.backend import Simulator
from kconfig.backends.webgpu import device
from kconfig.cli.main import main
from tools.generators import programs
from tools.generators.programs import with_config

DATA = {
    "uniform": lambda random, shape: random.uniform(size=shape),
    "normal": lambda random, shape: random.normal(size=shape),
    "ones": lambda random, shape: np.ones(shape),
}
THREADS = 4
LONG_SUM = with_config(programs.matmul(4, 4, 4096, F16))
ONES = np.ones((4, 4096)), np.ones((4096, 4))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Gives the status, and all that was said."""
    monkeypatch.chdir(tmp_path)

    def call(text, arrays=(), flags="--target webgpu"):
        Path("in.mlir").write_text(text)
        for number, array in enumerate(arrays):
            np.save(f"{number}.npy", array)
        inputs = [f"--input={number}.npy" for number in range(len(arrays))]
        return main(["run", "in.mlir", *inputs, *flags.split()]), "".join(capsys.readouterr())

    return call


def shared_by_threads(kind, element, terms):
    """A kernel whose threads each take one term in each step, and the shapes of its inputs."""
    text, shapes, loops = {
        "matmul": (
            programs.matmul(3, 5, terms, (element, element)),
            [(3, terms), (terms, 5)],
            [1, 1, THREADS],
        ),
        "row-sum": (programs.row_sum(2, terms, element), [(2, terms)], [1, THREADS]),
        "attention": (
            programs.attention(1, 32, terms, 4, element),
            [(1, 32, 4), (1, terms, 4), (1, terms, 4)],
            [1, 1, 1, THREADS, 1],
        ),
    }[kind]
    config = f"workgroup_size = [{THREADS}, 1, 1], tile = {loops}, threads = {loops}"
    return with_config(text, f"kconfig.schedule = {{{config}}}"), shapes


def sabotaged(shader, fault, thread, step):
    if fault == "zeros":
        changed, count = re.subn(r"(out0\[\w+\] = )(.*);", r"\1(\2) * 0;", shader)
    else:
        counter = re.search(r"for \(var (step\w+)", shader)[1]
        lost = f"thread == {thread}u" + f" && {counter} == {step}u" * (fault == "term")
        term = r"(acc_0 = acc_0 \+ |let weight_0 = )(.*);"
        changed, count = re.subn(term, rf"\1select(\2, 0.0, {lost});", shader, count=1)
    assert count
    return changed


@pytest.mark.parametrize("fault", ["zeros", "term", "thread"])
@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize("kind", ["matmul", "row-sum", "attention"])
def test_no_sabotaged_shader_passes(run, needs_adapter, monkeypatch, kind, element, fault):
    random = Random(f"{kind} {element} {fault}")
    steps = random.randrange(*((100, 300) if kind == "attention" else (1024, 8192)))
    text, shapes = shared_by_threads(kind, element, steps * THREADS)
    whole, where = device.module_text, (random.randrange(THREADS), random.randrange(steps))
    monkeypatch.setattr(device, "module_text", lambda each: sabotaged(whole(each), fault, *where))
    numbers = np.random.default_rng(random.getrandbits(32))
    for name, draw in DATA.items():
        arrays = [draw(numbers, shape) for shape in shapes]
        status, said = run(text, arrays, "--target webgpu --backend wgpu")
        assert status == 1 and "differ from numpy" in said and "matches" not in said, (name, said)


@pytest.mark.parametrize("element", ["f16", "f32"])
@pytest.mark.parametrize("kind", ["matmul", "attention"])
def test_the_same_shaders_pass_when_whole(run, needs_adapter, kind, element):
    text, shapes = shared_by_threads(kind, element, 1000 if kind == "attention" else 20000)
    for name, draw in DATA.items():
        arrays = [draw(np.random.default_rng(0), shape) for shape in shapes]
        status, said = run(text, arrays, "--target webgpu --backend wgpu")
        assert status == 0 and "matches numpy" in said, (name, said)


def test_a_long_sum_of_ones_is_settled_on_random_data(run):
    status, said = run(LONG_SUM, ONES, "--target webgpu --output sum.npy")
    assert status == 0 and (np.load("sum.npy") == 4096).all()
    assert "matches numpy on random data, largest error 0, as its own data cannot tell" in said


def test_zeros_do_not_pass_where_the_device_may_sum_in_f16(run, needs_iree, monkeypatch):
    from kconfig.backends.iree.running.emulated import Emulated
    from kconfig.workflows.building.executing import Workers

    def zeros(self, interface, outputs, effort, execute=Emulated.run):
        done = execute(self, interface, outputs, effort)
        for place in outputs.values():
            place.write(np.zeros(place.shape))
        return done

    monkeypatch.setattr(Emulated, "run", zeros)
    monkeypatch.setattr(Workers, "call", lambda _, function, *given, **named: function(*given))
    status, said = run(LONG_SUM, ONES, "--target gfx1100 --iree-default")
    assert status == 1 and "is wrong: on random data, 16 of 16 elements differ" in said


def test_elements_that_are_mixed_up_show_although_the_users_are_all_equal(run, monkeypatch):
    def mirrored(*arguments, execute=Simulator.execute):
        done = execute(*arguments)
        return replace(done, outputs={n: array[::-1] for n, array in done.outputs.items()})

    monkeypatch.setattr(Simulator, "execute", mirrored)
    status, said = run(PROGRAMS["transpose"], [np.ones((45, 67))])
    assert status == 1 and "is wrong: on random data" in said


def test_a_run_on_random_data_launches_each_kernel_once(run, monkeypatch):
    launches = []

    def counted(*arguments, execute=Scheduled.execute):
        launches.append(arguments)
        return execute(*arguments)

    monkeypatch.setattr(Scheduled, "execute", counted)
    layer = (Path(__file__).parents[2] / "examples/layer.mlir").read_text()
    status, said = run(layer + LONG_SUM)
    assert (status, said.count("matches numpy, "), len(launches)) == (0, 3, 3)


@pytest.mark.parametrize("name", PROGRAMS)
def test_random_data_leaves_no_doubt(name):
    job = random_job(kernels(PROGRAMS[name], "metal")[-1][0])
    assert not replace(doubt_of(job, Expected(job)), unseen_terms=(0, 0))


@pytest.mark.parametrize("lost", [None, 0, 1234, 4095])
def test_terms_take_turns_where_a_sum_has_no_room_for_all(run, monkeypatch, lost):
    def short(self, job, *arguments, execute=Simulator.execute):
        kept = {n: array * (np.arange(4096) != lost) for n, array in job.inputs.items()}
        return execute(self, replace(job, inputs=kept), *arguments)

    monkeypatch.setattr(Simulator, "execute", short)
    body = "%p = arith.mulf %a, %a : f16; %r = arith.addf %out, %p : f16"
    text = generic("mk", "k", [("m k", (1, 4096), "f16")], ("m", (1,), "f16"), body)
    for arrays in [], [np.ones((1, 4096))]:
        status, said = run(with_config(text), arrays)
        assert (status, "matches numpy" in said) == ((0, True) if lost is None else (1, False))


def test_a_bound_that_hides_some_terms_is_no_match(run):
    status, said = run(with_config(softmax((1, 50000), 1, "f16")))
    assert status == 0 and "matches" not in said
    assert re.search(r"is close to numpy, .* but \d+ lost terms of a sum might not show", said)


def test_a_kernel_that_no_data_can_judge_is_an_error(run):
    body = "%e = math.exp %a : bf16; %r = arith.addf %out, %e : bf16"
    text = generic("mk", "k", [("m k", (2, 2000), "bf16")], ("m", (2,), "bf16"), body)
    status, said = run(with_config(text), (), "--target gfx942 --backend simulator")
    assert status == 1 and "error: linalg.generic is undecided" in said


@pytest.mark.parametrize("mask", [-1e4, -1e9])
@pytest.mark.parametrize("backend", ["simulator", "wgpu", "emulator"])
def test_a_row_under_a_large_mask_is_not_called_wrong(run, request, backend, mask):
    if backend != "simulator":
        request.getfixturevalue("needs_adapter" if backend == "wgpu" else "needs_iree")
    random = np.random.default_rng(0)
    arrays = [random.normal(size=(1, rows, 8)) for rows in (8, 12, 12)] + [np.zeros((1, 8, 12))]
    arrays[-1][0, 3] = arrays[-1][0, 4, 5:] = mask
    text = with_config(programs.attention(1, 8, 12, 8, "f32", mask="f32"))
    target = "gfx942" if backend == "emulator" else "webgpu"
    status, said = run(text, arrays, f"--target {target} --backend {backend}")
    assert status == 0 and "matches numpy" in said
    assert ("on random data" in said) == (mask == -1e9 and backend != "emulator")


def lookup(row):
    return [np.ones((50, 23)), np.full(31, row), np.array(1.0)]


@pytest.mark.parametrize("row", [-1, 50])
def test_a_users_subscript_outside_the_table_is_an_error(run, row):
    status, said = run(PROGRAMS["gather"], lookup(row))
    assert status == 1 and f"it reads element {row} in dimension 0 of %table, of size 50" in said


def test_random_subscripts_outside_the_table_are_drawn_again(run):
    text = PROGRAMS["gather"].replace("%rows: tensor<31xi32>", "%all: tensor<40xi32>")
    rows = "%rows = tensor.extract_slice %all[0] [31] [1] : tensor<40xi32> to tensor<31xi32>"
    status, said = run(text.replace("  %empty =", f"  {rows}\n  %empty ="))
    assert status == 0 and "random data stands in for %rows" in said and "matches numpy" in said


@pytest.mark.parametrize("target", ["webgpu", "gfx942"])
def test_a_lookup_that_asserts_its_bounds_runs(run, needs_iree, target):
    check = """%size = arith.constant 50 : index
    %fits = arith.cmpi slt, %i, %size : index
    cf.assert %fits, "index must be smaller than dim size"
    %entry ="""
    text = PROGRAMS["gather"].replace("%entry =", check)
    status, said = run(text, lookup(49), f"--target {target}")
    assert status == 0 and "matches numpy" in said, said


def row_reduction(element, result, start, body, rows=4, terms=256):
    operand = "m k", (rows, terms), element
    operands = [operand] * (1 + ("%b" in body))
    return generic("mk", "k", operands, ("m", (rows,), result), body, start).replace(
        "constant 0 :", f"constant {start} :", 1
    )


def combined(name, element, start):
    return element, element, start, f"%r = arith.{name} %a, %out : {element}"


_OVER_100 = "%c = arith.constant 100.0 : f32; %p = arith.cmpf ogt, %a, %c : f32"
EXACT_REDUCTIONS = {
    "maxsi": combined("maxsi", "i32", "-1000"),
    "minui": combined("minui", "i8", "-1"),
    "minimumf": combined("minimumf", "f16", "0x7C00"),
    "ori": combined("ori", "i32", "0"),
    "andi": combined("andi", "i32", "-1"),
    "all": combined("andi", "i1", "1"),
    "muli": combined("muli", "i32", "1"),
    "isnan": ("f32", "i1", "0", "%p = arith.cmpf uno, %a, %a : f32; %r = arith.ori %p, %out : i1"),
    "equal": ("f32", "i1", "1", "%p = arith.cmpf oeq, %a, %b : f32; %r = arith.andi %p, %out : i1"),
    "count": (
        *("f32", "i32", "0"),
        f"{_OVER_100}; %w = arith.extui %p : i1 to i32; %r = arith.addi %w, %out : i32",
    ),
}


@pytest.mark.parametrize("name", EXACT_REDUCTIONS)
def test_an_exact_reduction_that_lacks_half_of_its_threads_is_wrong(run, name):
    text = row_reduction(*EXACT_REDUCTIONS[name])
    schedule = (
        "kconfig.schedule = {{workgroup_size = [{}, 1, 1], tile = [1, 64], threads = [1, 64]}}"
    )
    ones = [np.ones((4, 256), bool)] * (1 + (name == "equal"))
    for seed, arrays in enumerate([[], [], [], ones]):
        flags = f"--target webgpu --allow-illegal --seed {seed}"
        status, said = run(with_config(text, schedule.format(32)), arrays, flags)
        assert status == 1 and "differ from numpy" in said, said
    status, said = run(with_config(text, schedule.format(64)))
    assert status == 0 and ("matches" if name == "muli" else " numpy, largest") in said, said


def test_a_maximum_matches_only_if_every_term_decides_a_result(run):
    status, said = run(reduction("maximumf", (4, 75), [1], "f32"))
    assert status == 0 and "agrees with numpy" in said and "only 4 of the 75 terms" in said
    status, said = run(reduction("maximumf", (75, 75), [0], "f32"))
    assert status == 0 and "matches numpy" in said


@pytest.mark.parametrize("combiner", ["addf", "maximumf"])
def test_smaller_data_is_tried_where_a_clamp_hides_a_reduction(run, combiner):
    body = f"%p = arith.mulf %a, %a : f32; %r = arith.{combiner} %p, %out : f32"
    text = with_config(row_reduction("f32", "f32", "0.0", body))
    kind = "tensor<4xf32>"
    clamp = rf"""%limit = arith.constant dense<0.25> : {kind}
  %clamped = linalg.min ins(\1, %limit : {kind}, {kind}) outs(%empty : {kind}) -> {kind}
  return %clamped"""
    status, said = run(re.sub(r"return (%\w+)", clamp, text))
    assert status == 0 and "numpy on random data" in said, said


def test_the_error_of_the_saved_result_is_given_too(run, monkeypatch):
    def stalled(*arguments, execute=Scheduled.execute):
        done = execute(*arguments)
        outputs = {n: np.minimum(array, 2048) for n, array in done.outputs.items()}
        return replace(done, outputs=outputs, sums_in_f32=False)

    monkeypatch.setattr(Scheduled, "execute", stalled)
    status, said = run(LONG_SUM, ONES)
    assert status == 0 and "on its own data the largest error is 2048" in said, said

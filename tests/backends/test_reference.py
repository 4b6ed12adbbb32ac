"""The reference agrees with independent judges: IREE's CPU back end, and plain numpy."""

import math
import re
import subprocess

import numpy as np
import pytest
from runnable import PROGRAMS, generic
from test_named_ops import POOLINGS, QUANTIZED

from kconfig.backends.data.elements import as_element
from kconfig.backends.data.inputs import job_of, random_array, random_job
from kconfig.backends.reference.comparison import compare
from kconfig.backends.reference.evaluate import evaluate
from kconfig.ir.op_groups import find_groups
from kconfig.ir.reader import read
from kconfig.ir.running.computation import Binding
from kconfig.ir.running.functions import arguments_of, returned_by, tensor_of
from kconfig.ir.running.scalar_ops import SIGNATURES
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.nest import Element
from tools.checks import compiler
from tools.generators.programs import maps, tensor, with_config

COUNT = 64
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
CASTS = {
    "arith.extf": ["f16 f32"],
    "arith.truncf": ["f32 f16"],
    "arith.fptosi": ["f32 i32"],
    "arith.fptoui": ["f32 i32"],
    "arith.sitofp": ["i8 f32"],
    "arith.uitofp": ["i8 f32"],
    "arith.extsi": ["i8 i32"],
    "arith.extui": ["i8 i32"],
    "arith.trunci": ["i32 i8"],
    "arith.bitcast": ["f32 i32", "i16 f16"],
}
# Their values pass through types that no buffer holds.
ROUND_TRIPS = {
    "bf16": ("f32", "truncf", "extf"),
    "f8E4M3FN": ("f32", "truncf", "extf"),
    "f8E5M2": ("f32", "truncf", "extf"),
    "i4": ("i32", "trunci", "extsi"),
    "i3": ("i32", "trunci", "extui"),
    "i1": ("i32", "trunci", "extsi"),
    "index": ("i32", "index_cast", "index_castui"),
}


def elementwise(inputs, result, body):
    operands = [("i", (COUNT,), element) for element in inputs]
    return with_config(generic("i", "", operands, ("i", (COUNT,), result), body))


def packed_comparisons(name, predicates, element):
    """Each predicate gives one bit of the result."""
    lines = ["%one = arith.constant 1 : i32", "%bits0 = arith.constant 0 : i32"]
    for n, predicate in enumerate(predicates.split()):
        lines += [
            f"%holds{n} = {name} {predicate}, %a, %b : {element}",
            f"%bit{n} = arith.extui %holds{n} : i1 to i32",
            f"%shifted{n} = arith.shli %bits{n}, %one : i32",
            f"%bits{n + 1} = arith.ori %shifted{n}, %bit{n} : i32",
        ]
    return elementwise([element] * 2, "i32", ";".join(lines).replace(f"%bits{n + 1}", "%r"))


def scalar_programs():
    found = {
        "cmpf": packed_comparisons("arith.cmpf", FLOAT_PREDICATES, "f32"),
        "cmpi": packed_comparisons("arith.cmpi", INTEGER_PREDICATES, "i8"),
        "fpowi": elementwise(
            ["f32"], "f32", "%n = arith.constant 3 : i32; %r = math.fpowi %a, %n : f32, i32"
        ),
        "affine": elementwise(
            ["i32"],
            "i32",
            "%i = linalg.index 0 : index; %s = arith.index_cast %a : i32 to index;"
            "%n = affine.apply affine_map<(d)[s] -> (s mod 7 + d floordiv 3 * 9 - d ceildiv 5)>"
            "(%i)[%s]; %r = arith.index_cast %n : index to i32",
        ),
        "clampf": elementwise(
            ["f32"],
            "f32",
            "%l = arith.constant -1.0 : f32; %h = arith.constant 0.5 : f32;"
            "%r = math.clampf %a to [%l, %h] : f32",
        ),
    }
    for name, signature in SIGNATURES.items():
        taken, given = signature.split(">")
        names = ", ".join(f"%{letter}" for letter in "abc"[: len(taken)])
        if set(taken) == {given} and name != "math.clampf":
            element = "f32" if given == "f" else "i8"
            body = f"%r = {name} {names} : {element}"
            found[name] = elementwise([element] * len(taken), element, body)
        if signature == "f>b":
            body = f"%is = {name} %a : f32; %r = arith.select %is, %a, %b : f32"
            found[name] = elementwise(["f32"] * 2, "f32", body)
        for own, to in map(str.split, CASTS.get(name, ())):
            found[f"{name} {own}"] = elementwise([own], to, f"%r = {name} %a : {own} to {to}")
    for narrow, (wide, there, back) in ROUND_TRIPS.items():
        body = (
            f"%n = arith.{there} %a : {wide} to {narrow}; %r = arith.{back} %n : {narrow} to {wide}"
        )
        found[narrow] = elementwise([wide], wide, body)
    return found


def onto_data(op, inputs, output):
    """The op starts from an argument, which is its last."""
    types = [*inputs, output]
    arguments = ", ".join(f"%v{n}: {kind}" for n, kind in enumerate(types))
    names = ", ".join(f"%v{n}" for n in range(len(inputs)))
    operands = f"ins({names} : {', '.join(inputs)}) outs(%v{len(inputs)} : {output})"
    op = op.replace("$", operands) if "$" in op else f"{op} {operands} -> {output}"
    return f"func.func @kernel({arguments}) -> {output} {{\n%r = {op}\nreturn %r : {output}\n}}\n"


def named_programs():
    def of(element, *shape):
        return tensor(shape, element)

    def product(op, narrow, wide, *more):
        return onto_data(op, [of(narrow, 3, 5), of(narrow, 5, 4), *more], of(wide, 3, 4))

    def pointwise(op, element, inputs):
        return onto_data(op, [of(element, COUNT)] * inputs, of(element, COUNT))

    unsigned = "{cast = #linalg.type_fn<cast_unsigned>}"
    steps = "{strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}"
    swapped = maps("ij", "ji", "j", "ij")
    found = {
        "signed": product("linalg.matmul", "i8", "i32"),
        "unsigned": product(f"linalg.matmul {unsigned}", "i8", "i32"),
        "wrapping": product("linalg.matmul", "i32", "i8"),
        "to-float": product("linalg.matmul", "i8", "f32"),
        "quantized": product(f"linalg.{QUANTIZED[0]}", "i8", "i32", "i32", "i32"),
        "copy": onto_data(f"linalg.copy {unsigned}", [of("i8", 9)], of("f32", 9)),
        "fill": onto_data("linalg.fill", ["i32"], of("i32", 9)),
        "map": pointwise("linalg.map { arith.subi } $", "i32", 2),
        "reduce": onto_data(
            "linalg.reduce { arith.subi } $ dimensions = [0]", [of("i32", 5, 9)], of("i32", 9)
        ),
        "broadcast": onto_data(
            "linalg.broadcast $ dimensions = [1]", [of("f32", 3, 5)], of("f32", 3, 2, 5)
        ),
        "elementwise": onto_data(
            f"linalg.elementwise <max_unsigned> {swapped}",
            [of("i32", 5, 3), of("i32", 5)],
            of("i32", 3, 5),
        ),
    }
    for kind in POOLINGS["pooling_nwc"]:
        inputs = [of("i8", 2, 11, 3), of("i8", 3)]
        found[kind] = onto_data(f"linalg.pooling_nwc_{kind} {steps}", inputs, of("i32", 2, 4, 3))
    for name in "conv-dilated", "conv-1d", "transpose", "softmax", "gather", "argmax":
        found[name] = PROGRAMS[name]
    for name in "attention-f32", "attention-boolean-mask":
        found[name] = PROGRAMS[name]
    # A Python float would reach IREE as an f32, so this f16 scale is a constant.
    scale = "%in3 = arith.constant 0.3 : f16\n%empty ="
    masked = PROGRAMS["attention-added-mask"].replace(", %in3: f16", "")
    found["attention-added-mask"] = masked.replace("%empty =", scale)
    return found


EVERY = scalar_programs() | named_programs()
# IREE 3.14 compiles none of these for a CPU.
BY_PYTHON = {
    "clampf": lambda a: min(max(a, -1), 0.5),
    "math.erfc": lambda a: 1 - math.erf(a),
    "math.trunc": int,
    "math.log10": lambda a: math.log(a) / math.log(10),
    "math.isinf": lambda a, b: a if math.isinf(a) else b,
    "math.isnan": lambda a, b: a if math.isnan(a) else b,
    "math.isfinite": lambda a, b: a if math.isfinite(a) else b,
}
JUDGED = {name: text for name, text in EVERY.items() if name not in BY_PYTHON}


@pytest.fixture(scope="module")
def on_cpu(needs_iree, need):
    """Compiles all programs at once, and calls one by its name."""
    try:
        from iree import runtime
    except ImportError as error:
        need(False, str(error))
    text = "".join(
        program.replace("@kernel", f"@f{number}") for number, program in enumerate(JUDGED.values())
    )
    flags = ["--iree-hal-target-device=local", "--iree-hal-local-target-device-backends=llvm-cpu"]
    flags += ["--iree-llvmcpu-target-cpu=generic", "--iree-llvmcpu-enable-ukernels=none"]
    done = subprocess.run(
        [compiler.find_tool(), "-", *flags], input=text.encode(), capture_output=True
    )
    assert done.returncode == 0, re.findall("error: .{,150}", done.stderr.decode())
    module = runtime.load_vm_flatbuffer(done.stdout, driver="local-sync")
    return lambda name, *arguments: module[f"f{list(JUDGED).index(name)}"](*arguments)


def bound(text):
    (launch,) = find_groups(read(Source("", text)).module, lambda _: True)
    return launch.function, Binding(launch)


def awkward(name, job):
    """Halves, zeros and ties; and NaN and infinity for the ops that are about them."""
    inputs = {number: array.copy() for number, array in job.inputs.items()}
    first, *others = inputs.values()
    if re.search("round|ceil$|floor$|trunc$|fptosi", name):
        first[:9] = [0.5, -0.5, 1.5, -1.5, 2.5, -2.5, 0, 7, 0.49999997]
    if re.search("cmp[fi]", name):
        others[0][:9] = first[:9]
    if re.search("cmpf|m(ax|in)(imum|num)f|math.is", name):
        first[9:13], others[0][12:15] = [np.inf, -np.inf, np.nan, np.nan], np.nan
    if re.search("math.(asin|acos|atanh)$", name):
        first /= 1.5
    if name in ("math.acosh", "arith.bitcast i16"):
        first[:] = np.abs(first) + 1
    return job_of(job.computation, inputs)


@pytest.mark.parametrize("name", JUDGED)
def test_iree_on_the_cpu_agrees(name, on_cpu):
    function, binding = bound(JUDGED[name])
    job = awkward(name, random_job(binding.computation))
    arrays = {value: job.inputs.get(number) for number, value in enumerate(binding.values)}
    arguments = [
        random_array(tensor_of(value), [0], 1) if arrays.get(value) is None else arrays[value]
        for value in arguments_of(function)
    ]
    results = on_cpu(name, *(each if each.ndim else each.item() for each in arguments))
    results = results if isinstance(results, tuple) else (results,)
    numbers = map(binding.values.index, returned_by(function))
    comparison = compare(job, dict(zip(numbers, map(np.asarray, results), strict=True)))
    assert comparison.ok, str(comparison)
    assert comparison.not_finite < COUNT / 4


@pytest.mark.parametrize("name", BY_PYTHON)
def test_python_agrees(name):
    job = awkward(name, random_job(bound(EVERY[name])[1].computation))
    wanted = np.array(list(map(BY_PYTHON[name], *job.inputs.values())), np.float32)
    assert compare(job, {job.computation.outputs[0]: wanted}).ok


def test_the_generic_form_means_the_same(iree_opt):
    mark = "\n// -----\n"
    printed = iree_opt(mark.join(EVERY.values()), "--split-input-file", "--mlir-print-op-generic")
    for (name, custom), text in zip(EVERY.items(), printed.split(mark), strict=True):
        job = awkward(name, random_job(bound(custom)[1].computation))
        other = bound(text)[1].computation
        again = job_of(other, dict(zip(other.inputs, job.inputs.values(), strict=True)))
        np.testing.assert_equal(list(evaluate(again).values()), list(evaluate(job).values()), name)


def softmax(scores):
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def windows(image, size, stride):
    every = np.lib.stride_tricks.sliding_window_view(image, (size, size), axis=(1, 2))
    return every[:, ::stride, ::stride]


BY_HAND = {
    "matmul-f32": lambda a, b: a @ b,
    "matmul-generic": lambda a, b: b @ a,
    "matmul-onto-data": lambda a, b, c: a @ b + c,
    "matmul-fused": lambda w, x, bias: np.maximum(x @ w + bias, 0),
    "batch-matmul-dynamic": lambda a, b: np.einsum("bmk,bnk->bmn", a, b),
    "conv-strided": lambda x, w: np.einsum("nhwcyx,yxcf->nhwf", windows(x, 3, 2), w),
    "conv-dynamic-image": lambda x, w: np.einsum("nhwcyx,yxcf->nhwf", windows(x, 3, 1), w),
    "conv-depthwise": lambda x, w: np.einsum("nhwcyx,yxc->nhwc", windows(x, 3, 2), w),
    "pool-max": lambda x: windows(x, 3, 2).max(axis=(4, 5), initial=0),
    "attention-soft-cap": lambda q, k, v, s: softmax(2 * np.tanh(s * q @ k.swapaxes(1, 2))) @ v,
    "column-maximum": lambda x: x.max(axis=0),
    "total-i32": lambda x: x.sum() + 7,
    "product": lambda x: x.prod(axis=1),
    "distances": lambda a, b: np.abs(a[:, None] - b).sum(axis=2),
    "softmax-dynamic": softmax,
    "transpose-3d": lambda x: x.transpose(2, 0, 1),
}


@pytest.mark.parametrize("block", [2**22, 500])
@pytest.mark.parametrize("name", BY_HAND)
def test_numpy_by_hand_agrees(name, block, monkeypatch):
    monkeypatch.setattr("kconfig.backends.reference.evaluate._BLOCK_POINTS", block)
    job = random_job(bound(PROGRAMS[name])[1].computation)
    (result,) = evaluate(job).values()
    wanted = BY_HAND[name](*(array.astype(float) for array in job.inputs.values()))
    np.testing.assert_allclose(
        result, wanted, rtol=1e-3 if result.itemsize == 2 else 1e-5, atol=1e-5
    )


def test_a_row_whose_keys_are_all_masked_is_zero():
    computation = bound(PROGRAMS["attention-boolean-mask"])[1].computation
    mask = np.ones((2, 33, 19), bool)
    mask[1, 5] = False
    (result,) = evaluate(job_of(computation, {computation.inputs[-1]: mask})).values()
    assert ((result == 0) == ~mask.any(axis=2, keepdims=True)).all()


def test_bf16_rounds_to_the_nearest_even():
    values = np.array([1 + 2**-8, 1 + 3 * 2**-8, 3.4e38, 2.0**-134, 3 * 2.0**-134])
    assert as_element(values, Element("bf16", 16)).tolist() == [1, 1 + 2**-6, np.inf, 0, 2.0**-132]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%r = my.op %a : f32", "kconfig cannot evaluate my.op"),
        ("%r = arith.addi %a, %a : f32", "arith.addi does not take (f32, f32)"),
        ("%r = arith.addf %a : f32", "arith.addf does not take (f32)"),
        ("%r = arith.cmpf big, %a, %a : f32", "arith.cmpf has no predicate that kconfig knows"),
        ("%r = arith.truncf %a downward : f32 to f16", "arith.truncf with downward"),
        ("%r = arith.truncf %a : f32 to f16", "yields (f16), but its outputs hold (f32)"),
        ("%r = linalg.index 1 : index", "linalg.index names none of its op's 1 loops"),
    ],
)
def test_a_body_that_cannot_be_evaluated_is_named(body, message):
    with pytest.raises(CannotRunError, match=re.escape(message)):
        bound(elementwise(["f32"], "f32", body))

"""kconfig's reading of a spec's matchers, beside IREE's own on the same dispatches."""

import random
import re

import pytest

from kconfig.decide.state import ModuleState
from kconfig.ir.iree.spec.conditions import matches
from kconfig.ir.iree.spec.entries import read_spec
from kconfig.ir.iree.spec.payload import payloads
from kconfig.ir.iree.spec.symbols import name_of
from kconfig.ir.reader import read
from kconfig.ir.source import Source
from kconfig.targets.parse import parse_target
from kconfig.workflows.spec import tuning_spec
from tools.checks import compiler
from tools.checks.tuning_specs import configured_by_iree
from tools.generators import programs

TARGET = parse_target("gfx942")
MIXED, BYTES = ("f16", "f32"), ("i8", "i32")
OP, VALUE, SIZES = "!transform.any_op", "!transform.any_value", "!transform.param<i64>"
UNSIGNED = "cast = #linalg.type_fn<cast_unsigned>, "
PROGRAMS = [
    programs.matmul(64, 64, 32, MIXED),
    programs.matmul(64, 64, 32, MIXED).replace("outs(%init", "outs(%empty"),
    programs.matmul(64, 64, 32, MIXED, transposed=True),
    programs.matmul(64, 64, 32, ("f32", "f32")),
    programs.matmul(None, 64, 32, MIXED),
    programs.matmul(64, 64, 32, MIXED, [4]),
    programs.matmul(64, 64, 32, BYTES),
    programs.named("matmul", [(64, 32), (32, 64), (64, 64)], BYTES, within=UNSIGNED),
    programs.named("matvec", [(64, 128), (128,), (64,)], MIXED),
    programs.named("vecmat", [(64,), (64, 128), (128,)], MIXED),
    programs.named("dot", [(128,), (128,), ()], MIXED),
    programs.named("batch_matvec", [(4, 64, 128), (4, 128), (4, 64)], MIXED),
    programs.convolution(2, 16, 16, 32, 3, 1, MIXED),
    programs.convolution(2, 16, 16, 32, 3, 2, MIXED),
    programs.convolution(1, 16, 16, 32, 3, 2, MIXED, "nchw_fchw"),
    programs.convolution(2, 16, 16, 32, 3, 1, MIXED, "nhwc_hwc"),
    programs.convolution(2, 16, 16, 32, 3, 2, ("f32", "f32"), "nhwc_max"),
    programs.attention(4, 128, 256, 64, "f16"),
    programs.attention(4, 128, 256, 64, "f16", "i1"),
    programs.attention(4, None, 256, 64, "f16", "f16"),
]


def emitted_matchers(dispatches):
    spec, _ = tuning_spec(Source("model", dispatches), TARGET)
    return re.findall(r"has_no_lowering_config.*?\n(.*?) *%compilation_info = ", spec, re.DOTALL)


def mutated(matcher, rng):
    """One size changed or left open, or one condition dropped."""
    lines = matcher.splitlines(keepends=True)
    places = [at for at, line in enumerate(lines) if "dims_equal" in line or '["linalg' in line]
    if not places:
        return matcher.replace("x128x", rng.choice(["x?x", "x64x"]))
    at = rng.choice(places)
    size = rng.choice(["-1", "-1", "64", "16", "3, 3"])
    lines[at] = re.sub(r"\[-?\d+", f"[{size}", lines[at]) if rng.random() < 0.7 else ""
    return "".join(lines)


def loose_matcher(rng):
    """A few conditions of the older style. The first keeps out fills and IREE's own ops."""
    types = rng.choice(
        ["f16, rhs_type = f16, output_type = f32", "i8, rhs_type = i8, output_type = i32"]
    )
    family, count = rng.choice([("contraction", 4), ("convolution", 8)])
    operand, dimension = rng.randrange(3), rng.randrange(3)
    multiple = rng.choice([2, 32, 64])
    shape = rng.choice(["?x?", "64x?", "?x32", "?x?x?", "?x?x?x16", "2x?x?x?"])
    name = rng.choice(["generic", "matmul", "batch_matvec", "conv_2d_nhwc_hwcf"])
    sizes = rng.choice(["[]", "[-1]", "[2, 2]", "[1, 1]", "[16]", "[64]", "[-1, -1]"])
    conditions = [
        f"transform.iree.match.cast_compatible_type %x = tensor<{shape}xf16> : {VALUE}",
        f"transform.iree.match.dim_is_multiple_of %x[{dimension}], {multiple} : {VALUE}",
        f"transform.iree.match.dim_bounds %x[{dimension}], umin = 16, umax = 32 : {VALUE}",
        f'transform.match.operation_name %op ["linalg.{name}"] : {OP}',
        f"transform.iree.match.dims_equal %r#{rng.randrange(count)}, {sizes} : {SIZES}",
    ]
    return (
        f"%r:{count} = transform.iree.match.{family} %op, lhs_type = {types}"
        f" : {OP} -> !transform.param<i64>\n"
        f"%x = transform.get_operand %op[{operand}] : ({OP}) -> {VALUE}\n"
        + "\n".join(rng.sample(conditions, rng.choice([1, 1, 2])))
    )


def copying_matchers(dispatches):
    """As IREE's tuner once wrote them: a copy of the op as it is when the spec runs."""
    flags = "--compile-to=executable-configurations", "--mlir-disable-threading"
    before = "--mlir-print-ir-before=iree-codegen-materialize-user-configs"
    dump = compiler.run_compiler(
        dispatches, TARGET, [*flags, before, "--mlir-print-local-scope"]
    ).stderr
    pattern = r'= (linalg\.generic [^\n]*"reduction"[^\n]*?)'
    pattern += r"ins\(.*? : (.*?)\) outs\(.*? : (.*?)\)(.*?\} -> \S+)"
    for head, inputs, output, rest in re.findall(pattern, dump, re.DOTALL):
        a, b = inputs.split(", ")
        for body in {rest, re.sub(r"attrs = .*\} \{\n", "{\n", rest)}:
            yield (
                "%i, %o = transform.iree.match.cast_compatible_dag_from_root %op {\n"
                f"^bb0(%a: {a}, %b: {b}, %c: {output}):\n"
                f"%copy = {head} ins(%a, %b : {inputs}) outs(%c : {output}) {body}\n"
                f"}} : ({OP}) -> ({VALUE}, {VALUE})"
            )


def marking_spec(matchers):
    """Each matcher has a round of its own, and leaves its number on the function."""
    sequences = "".join(
        f"transform.named_sequence @m{n}(%op: {OP} {{transform.readonly}}) -> {OP} {{\n"
        f"{matcher}\ntransform.yield %op : {OP}\n}}\n"
        f"transform.named_sequence @a{n}(%op: {OP} {{transform.readonly}}) {{\n"
        f'%f = transform.get_parent_op %op <op_name = "func.func"> : ({OP}) -> {OP}\n'
        f'transform.annotate %f "hit.n{n}" : {OP}\ntransform.yield\n}}\n'
        for n, matcher in enumerate(matchers)
    )
    rounds = "".join(
        f"%v{n + 1} = transform.foreach_match in %v{n} @m{n} -> @a{n} : ({OP}) -> {OP}\n"
        for n in range(len(matchers))
    )
    return (
        f"module attributes {{transform.with_named_sequence}} {{\n{sequences}"
        f"transform.named_sequence @__kernel_config(%v0: {OP} {{transform.consumed}}) -> {OP}\n"
        f"attributes {{iree_codegen.tuning_spec_entrypoint}} {{\n{rounds}"
        f"transform.yield %v{len(matchers)} : {OP}\n}}\n}}\n"
    )


@pytest.mark.usefixtures("needs_iree")
def test_each_matcher_takes_the_ops_that_it_takes_in_iree():
    model = "".join(
        programs.with_config(text).replace("@kernel", f"@k{n}") for n, text in enumerate(PROGRAMS)
    )
    dispatches = compiler.compile_to("executable-sources", model, TARGET)
    rng, own = random.Random(0), emitted_matchers(dispatches)
    matchers = [*own, *(mutated(each, rng) for each in own * 3), *copying_matchers(dispatches)]
    matchers += [loose_matcher(rng) for _ in range(120)]
    spec = marking_spec(matchers)

    heads = re.findall(r"func\.func @(\w+)(.*)", configured_by_iree(spec, model, TARGET))
    theirs = {(int(n), name) for name, head in heads for n in re.findall(r"hit\.n(\d+)", head)}

    entries = read_spec(read(Source("spec", spec)).module).listed
    kernels = list(ModuleState(TARGET).kernels(read(Source("model", dispatches)).module))
    ops = [(name_of(s.group.function), op) for s in kernels for op in payloads(s).values()]
    found = {
        (n, name): all(each.is_decidable(op) for each in entry.trace.conditions)
        for n, entry in enumerate(entries)
        for name, op in ops
        if matches(entry.trace.conditions, op)
    }
    doubtful = {pair for pair, is_certain in found.items() if not is_certain}
    assert len(own) == len(PROGRAMS)
    assert all(entry.is_exact for entry in entries)
    assert len(theirs) > 100
    assert found.keys() - doubtful == theirs - doubtful

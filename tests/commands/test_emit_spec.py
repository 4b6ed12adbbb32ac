"""`kconfig emit --format tuning-spec`, judged by what IREE does with the spec."""

import re
from pathlib import Path

import pytest

from kconfig.cli.main import main
from kconfig.ir.diagnostics import Level
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError
from kconfig.targets.parse import parse_target
from kconfig.workflows.spec import tuning_spec
from tools.checks import compare, compiler
from tools.checks.tuning_specs import (
    check,
    configured_by_iree,
    foreseen,
    marked_functions,
    spec_flag,
)
from tools.generators import programs

TARGET = parse_target("gfx942")
MIXED = "f16", "f32"
MATMUL = programs.matmul(256, 256, 128, MIXED)
PROGRAMS = Path(__file__).parents[1] / "programs"

with_iree = pytest.mark.usefixtures("needs_iree")


def config(rows=64, batch=""):
    ones, mapping = batch, "0, 1, 2, 3" if batch else "0, 1, 2"
    return (
        "compilation_info = #iree_codegen.compilation_info<lowering_config = "
        "#iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, "
        f"promote_operands = [0, 1], workgroup = [{ones}{rows}, 128, 0], "
        f"reduction = [{batch and '0, '}0, 0, 32], "
        f"subgroup_basis = [[{ones}2, 2, 1], [{mapping}]]}}>, "
        "translation_info = #iree_codegen.translation_info<pipeline = "
        "#iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64, "
        '{llvm_func_attrs = {"amdgpu-waves-per-eu" = "2"}}>>'
    )


def model(*texts):
    return "".join(
        programs.with_config(text).replace("@kernel", f"@k{n}") for n, text in enumerate(texts)
    )


def emit(text, target=TARGET):
    spec, said = tuning_spec(Source("model.mlir", text), target)
    return spec, [each.message for each in said if each.level is not Level.NOTE]


def entries(spec):
    return spec.count("named_sequence @match_") + spec.count('named_sequence @"match_')


def test_equal_kernels_share_an_entry_and_all_others_get_their_own():
    others = [
        programs.matmul(256, 256, 128, MIXED, transposed=True),
        programs.matmul(256, 256, 128, ("bf16", "f32")),
        programs.matmul(None, 256, 128, MIXED),
        re.sub(r"%init = .*", "", MATMUL).replace("outs(%init", "outs(%empty"),
        programs.convolution(2, 16, 16, 32, 3, 1, MIXED),
        programs.convolution(2, 16, 16, 32, 3, 2, MIXED),
    ]
    text = model(MATMUL, MATMUL, *others)
    spec, warnings = emit(text)
    result = foreseen(spec, text, TARGET)
    assert (entries(spec), warnings, result.diagnostics) == (7, [], [])
    taken = [outcome.entry for outcome in result.outcomes if outcome.entry]
    assert taken == [f"match_k{n}" for n in (0, 0, 2, 3, 4, 5, 6, 7)]
    assert compare.verify(spec, TARGET).diagnostics == []


def test_a_config_in_the_file_is_kept_word_for_word_and_wins_over_a_chosen_one():
    spec, warnings = emit(model(MATMUL, programs.with_config(MATMUL, config())))
    assert (entries(spec), warnings) == (1, [])
    assert '"amdgpu-waves-per-eu" = "2"' in spec
    assert "workgroup = [64, 128, 0]" in spec


def test_two_configs_for_one_shape_draw_a_warning():
    spec, warnings = emit(model(*(programs.with_config(MATMUL, config(n)) for n in (32, 64))))
    assert "workgroup = [32, 128, 0]" in spec
    assert warnings == [
        "the spec lacks this op's config: no matcher can tell it from the op in @k0, whose "
        "config both get"
    ]


def test_an_illegal_config_gives_no_spec_and_keeps_the_old_one(tmp_path, capsys):
    given, output = tmp_path / "model.mlir", tmp_path / "spec.mlir"
    given.write_text(programs.with_config(MATMUL, config().replace("[256, 1", "[128, 1")))
    output.write_text("old")
    assert main(["emit", str(given), "--format", "tuning-spec", "-o", str(output)]) == 1
    assert output.read_text() == "old"
    assert re.search(r"model\.mlir:5:\d+: error: .*\[thread-coverage\]", capsys.readouterr().err)


def test_a_target_without_iree_is_refused():
    spec, errors = emit(model(MATMUL), parse_target("webgpu"))
    assert spec is None
    assert errors == ["kconfig cannot write the configs of a tuning spec for webgpu"]


def test_without_iree_an_op_that_it_would_change_is_left_out(monkeypatch):
    def missing(name="iree-compile"):
        raise CannotRunError(f"{name} is not installed")

    monkeypatch.setattr("kconfig.backends.iree.toolchain.find_tool", missing)
    spec, warnings = emit(model(MATMUL, programs.convolution(1, 16, 16, 32, 3, 1, MIXED)))
    assert entries(spec) == 1
    assert "iree-compile is not installed" in warnings[0]
    assert "in @k1: IREE folds its loops of extent 1 before it runs a spec" in warnings[1]


@with_iree
def test_an_odd_name_stays_a_name():
    name = r'@"a b\22\0A} // x"'
    text = programs.with_config(MATMUL)
    spec, _ = emit(text.replace("@kernel", name))
    assert f"// {name}\n" in spec
    assert marked_functions(configured_by_iree(spec, text, TARGET))


@with_iree
def test_a_file_without_products_gives_a_spec_that_iree_takes():
    text = model(programs.row_sum(64, 1024, "f32"))
    spec, warnings = emit(text)
    assert warnings == ["the spec has 0 entries; left to IREE: 1 reduction"]
    assert not marked_functions(configured_by_iree(spec, text, TARGET))


@with_iree
def test_a_config_follows_its_op_into_the_dispatch_or_is_said_to_be_lost():
    unit_batch = programs.matmul(256, 256, 128, MIXED, [1])
    folded = programs.convolution(1, 16, 16, 32, 1, 1, MIXED)
    pinned = programs.with_config(folded, "kconfig.pin = {threads = 64}")
    spec, warnings = emit(model(programs.with_config(unit_batch, config(batch="1, ")), pinned))
    assert "workgroup = [1, 64, 128, 0]" in spec
    assert [message.partition(":")[0] for message in warnings] == [
        "the spec lacks what is set on linalg.conv_2d_nhwc_hwcf"
    ]
    assert len(marked_functions(configured_by_iree(spec, model(unit_batch, folded), TARGET))) == 2


@with_iree
def test_a_signed_entry_leaves_unsigned_integers_alone():
    shapes, types = [(256, 128), (128, 256), (256, 256)], ("i8", "i32")
    signed = programs.named("matmul", shapes, types)
    unsigned = programs.named(
        "matmul", shapes, types, within="cast = #linalg.type_fn<cast_unsigned>, "
    )
    spec, _ = emit(model(signed))
    assert "MFMA_I32" in spec
    (taken,) = marked_functions(configured_by_iree(spec, model(signed, unsigned), TARGET))
    assert taken.startswith("k0_")


@with_iree
def test_iree_builds_a_model_with_the_schedules_of_its_spec():
    text = model(
        MATMUL,
        programs.convolution(1, 16, 16, 32, 3, 2, MIXED),
        programs.attention(2, 64, 64, 32, "f16"),
        programs.attention(2, 64, 64, 32, "f16", "i1"),
    )
    line, faults = check(compiler.compile_to("executable-sources", text, TARGET), text, TARGET)
    assert (line.split(", ")[1], faults) == ("applied to 4 of 4 kernels", [])


@pytest.mark.parametrize(("name", "kernels"), [("minilm", 6), ("resnet18-f16", 22)])
@with_iree
def test_a_spec_from_the_dispatches_reaches_every_product_of_the_input(shared, name, kernels):
    spec, warnings = emit((shared / "models" / f"{name}.dispatches.mlir").read_text())
    given = (shared / "models" / f"{name}.input.mlir").read_text()
    assert warnings == []
    assert len(marked_functions(configured_by_iree(spec, given, TARGET))) == kernels


@with_iree
def test_a_size_with_a_known_divisor_gets_its_entry_from_the_later_stage():
    text = programs.with_config(programs.matmul(None, 256, 128, MIXED)).replace(
        "  %empty = tensor.empty(%size0)",
        "  %rows = util.assume.int %size0<umin = 32, udiv = 32> : index\n"
        "  %tied = flow.tensor.tie_shape %in0 : tensor<?x128xf16>{%rows}\n"
        "  %empty = tensor.empty(%rows)",
    )
    text = text.replace("ins(%in0", "ins(%tied")
    spec, warnings = emit(text)
    assert entries(spec) == 0
    assert "splits a dynamic loop by its known divisor" in warnings[0]
    later = compiler.compile_to("executable-configurations", text, TARGET)
    spec, warnings = emit(compare.configure(later, TARGET, overwrite=True).text)
    assert warnings == []
    assert marked_functions(configured_by_iree(spec, text, TARGET))
    # At the earlier stage that entry may match, but one for static sizes cannot.
    earlier = compiler.compile_to("executable-sources", text, TARGET)
    for each, level in (spec, Level.REMARK), (emit(model(MATMUL))[0], Level.WARNING):
        assert [said.level for said in foreseen(each, earlier, TARGET).diagnostics] == [level]


def test_ops_that_differ_only_in_what_is_fused_get_a_config_that_suits_both():
    """The first's config would leave the second's consumer of whole rows without one."""
    consumer = (
        "%wide = tensor.empty() : tensor<256x256x8xf32>\n  %spread = linalg.broadcast "
        "ins(%result : tensor<256x256xf32>) outs(%wide : tensor<256x256x8xf32>) dimensions = [2]\n"
        "  return %spread : tensor<256x256x8xf32>"
    )
    fused = MATMUL.replace("return %result : tensor<256x256xf32>", consumer)
    fused = fused.replace("-> tensor<256x256xf32> {", "-> tensor<256x256x8xf32> {")
    functions = model(programs.with_config(MATMUL, config()), fused)
    text = f"hal.executable.source @both {{\nbuiltin.module {{\n{functions}}}\n}}"
    spec, warnings = emit(text)
    assert entries(spec) == 1
    assert "TileAndFuse" in spec
    assert warnings[0].startswith("the spec lacks this op's config")
    assert not foreseen(spec, text, TARGET).failed


def test_a_model_that_also_runs_on_a_cpu_draws_a_warning():
    variants = "".join(
        f'hal.executable.variant @v{n} target(<"{name}", "format">) {{\n'
        f"builtin.module {{\n{model(MATMUL)}}}\n}}\n"
        for n, name in enumerate(["llvm-cpu", "rocm"])
    )
    spec, warnings = emit(f"hal.executable @both {{\n{variants}}}")
    assert entries(spec) == 1
    assert "these configs do not suit llvm-cpu" in warnings[0]


@with_iree
def test_cuda_takes_a_spec_only_as_a_library():
    target, text = parse_target("sm_80"), model(MATMUL)
    spec, said = tuning_spec(Source("model.mlir", text), target)
    assert said[-1].message.endswith("with --iree-codegen-transform-dialect-library")
    assert marked_functions(configured_by_iree(spec, text, target))
    with spec_flag(spec, TARGET) as usual:
        assert not marked_functions(
            compiler.compile_to("executable-configurations", text, target, usual)
        )


@with_iree
def test_loops_that_iree_merges_are_matched_as_merged():
    broadcast = " " + programs.maps("bmnk", "bmk", "kn", "bmn")
    two_sums = " " + programs.maps("mnjk", "mjk", "njk", "mn")
    text = model(
        programs.named("contract", [(4, 16, 32), (32, 64), (4, 16, 64)], MIXED, broadcast),
        programs.named("contract", [(16, 2, 64), (32, 2, 64), (16, 32)], MIXED, two_sums),
    )
    for alone in re.findall(r"func\.func.*?\n\}\n", text, re.DOTALL):
        assert marked_functions(configured_by_iree(emit(alone)[0], alone, TARGET))

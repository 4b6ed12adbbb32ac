"""Configs for IREE's SPIR-V pipelines: that IREE uses them, and that they run right."""

import re

import pytest

from kconfig.ir.diagnostics import SkipCause
from kconfig.ir.source import Source
from kconfig.passes import FlattenWorkgroupSize
from kconfig.targets.table import built_through_spirv, named_target
from kconfig.workflows.configure import process
from kconfig.workflows.spec import tuning_spec
from tools.checks import compare, compiler
from tools.checks.execution import Status, execute
from tools.checks.tuning_specs import spec_flag
from tools.generators import fusions, programs

pytestmark = pytest.mark.usefixtures("needs_iree")

SINGLE = "f32", "f32"


def configured(program, name):
    """The user names the plain device, and the file its back end."""
    target = named_target(name)
    built = built_through_spirv(target)
    text = compiler.compile_to("executable-sources", programs.with_config(program), built)
    return compare.configure(text, target), built


@pytest.mark.parametrize(
    ("name", "types", "pipeline", "most_threads"),
    [
        ("valhall4", SINGLE, "BaseVectorize", 512),
        ("apple/m1-gpu-restricted", SINGLE, "Vectorize", 256),
        ("rx7900xtx", ("f16", "f32"), "CooperativeMatrixVectorize", 1024),
        ("rtx4090", ("f16", "f16"), "CooperativeMatrixVectorize", 1024),
    ],
)
def test_iree_keeps_and_builds_the_pick(name, types, pipeline, most_threads):
    result, built = configured(programs.matmul(512, 512, 256, types), name)
    (plan,) = compare.configured_plans(result).values()
    assert plan.schedule.strategy.name.endswith(pipeline)
    assert plan.threads <= plan.target.max_threads <= most_threads
    flag = compare.FROM_DISPATCHES
    kept = compiler.compile_to("executable-configurations", result.text, built, flag)
    assert [o.plan.schedule for o in compare.verify(kept, built).outcomes if o.plan] == [
        plan.schedule
    ]
    compiler.build(result.text, built, flag)
    assert process(Source("in", kept), [FlattenWorkgroupSize()], built).text == kept


@pytest.mark.parametrize(
    "program",
    [
        programs.matmul(12, 32, 20, SINGLE),
        programs.norm("rms norm", 5, 64, "f32"),
    ],
    ids=["matmul", "norm"],
)
def test_a_pick_is_right_on_the_device(program, needs_adapter):
    result, built = configured(program, "llvmpipe")
    assert compare.configured_plans(result)
    assert execute(result.text, built).status is Status.RIGHT


def test_attention_is_left_to_iree():
    result, _ = configured(programs.attention(2, 16, 16, 32, "f32"), "adreno")
    assert [each.skip.cause for each in result.outcomes if each.skip] == [SkipCause.NO_MODEL]


def test_iree_applies_a_spec_for_vulkan():
    text, mali = (
        programs.with_config(programs.matmul(96, 512, 64, SINGLE)),
        named_target("valhall4"),
    )
    spec, built = tuning_spec(Source("in", text), mali).value, built_through_spirv(mali)
    (tiles,) = re.findall(r"tile_sizes = \[\[.*?\]\]", spec)
    assert tiles not in compiler.compile_to("executable-configurations", text, built)
    with spec_flag(spec, built) as flag:
        assert tiles in compiler.compile_to("executable-configurations", text, built, flag)


def test_a_pick_keeps_its_vectors_aligned_where_it_stores_into_a_padded_tensor():
    program = programs.convolution(1, 16, 8, 64, 3, 1, SINGLE, "nchw_fchw")
    result, _ = configured(fusions.padded(program, 1, 1), "llvmpipe")
    (plan,) = compare.configured_plans(result).values()
    assert plan.kernel.row_offsets == {(1, 18)}
    assert plan.tiling.share[2] % 4 in (0, 1)


def test_irees_scalar_config_may_store_into_a_padded_tensor():
    program = fusions.padded(programs.convolution(1, 16, 8, 8, 3, 1, SINGLE, "nchw_fchw"), 1, 1)
    built = built_through_spirv(named_target("llvmpipe"))
    theirs = compiler.compile_to("executable-configurations", programs.with_config(program), built)
    assert "BaseDistribute" in theirs
    assert not compare.verify(theirs, built).failed


def test_a_softmax_takes_a_config_once_iree_has_taken_it_apart(needs_adapter):
    built = built_through_spirv(named_target("llvmpipe"))
    program = programs.with_config(programs.norm("softmax", 6, 128, "f32"))
    apart = compiler.compile_to("executable-configurations", program, built)
    result = compare.configure(apart, built, overwrite=True)
    assert len(compare.configured_plans(result)) == 1
    assert execute(result.text, built).status is Status.RIGHT

"""The layouts that kconfig derives from a config are those that IREE sets for it."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod

import pytest
from nested_layouts import NestedLayout, operand_layouts

from kconfig.ir.diagnostics import Level
from kconfig.strategies.vector_distribute.strategy import VectorDistribute
from kconfig.targets.intrinsics import Intrinsic
from kconfig.targets.table import named_target, target_names
from kconfig.targets.target import Target
from tools.checks import compare, compiler
from tools.generators import programs

LAYOUT_PASS = "iree-llvmgpu-configure-tensor-layouts"
UP_TO_LAYOUTS = (
    "iree-linalg-ext-convert-attention-to-online-attention",
    "iree-codegen-tile-and-distribute-to-workgroups-using-forall-op",
    "iree-codegen-config-tracking-canonicalize",
    "iree-codegen-gpu-apply-tiling-level{tiling-level=reduction}",
    "iree-codegen-gpu-apply-tiling-level{tiling-level=partial_reduction}",
    "iree-codegen-config-tracking-canonicalize",
    "iree-linalg-ext-decompose-attention",
    "linalg-generalize-named-ops",
    LAYOUT_PASS,
)
"""The part of IREE's pipeline that decides layouts; far quicker than compiling each kernel."""

HOMES = {
    intrinsic: target
    for target in map(named_target, reversed(target_names()))
    if target.iree_codegen
    for intrinsic in target.usable_intrinsics
}
"""Each usable intrinsic, and a device that has it."""
BY_NAME = {intrinsic.name: intrinsic for intrinsic in HOMES}


@dataclass(frozen=True)
class Sample:
    target: Target
    text: str


def lowering_config(**entries: object) -> str:
    return f"#iree_gpu.lowering_config<{{{', '.join(f'{k} = {v}' for k, v in entries.items())}}}>"


def mma_kind(intrinsic: Intrinsic, column_major: bool = False) -> str:
    kind = "virtual_mma_layout" if intrinsic.virtual else "mma_layout"
    return f"#iree_gpu.{kind}<{intrinsic.name}{', col_major = true' * column_major}>"


def configured(
    program: str, target: Target, subgroups: int, lowering: str, products: str = ""
) -> Sample:
    lanes = target.subgroup_size
    config = (
        f"compilation_info = #iree_codegen.compilation_info<lowering_config = {lowering}, "
        "translation_info = #iree_codegen.translation_info<pipeline = "
        f"#iree_gpu.pipeline<VectorDistribute> workgroup_size = [{subgroups * lanes}, 1, 1] "
        f"subgroup_size = {lanes}>>"
    )
    return Sample(target, programs.with_config(program, config, products))


def product(
    intrinsic: Intrinsic,
    operands: Sequence[str] = ("mk", "kn", "mn"),
    basis: tuple[list[int], list[int]] = ([2, 4, 1], [0, 1, 2]),
    column_major: bool = False,
    loops: str = "mnk",
) -> Sample:
    """Each loop repeats its intrinsic a different number of times; `b` and `M` are outer loops."""
    counts, mapping = basis
    m, n, k = intrinsic.shape
    shares = {"b": 1, "M": 2, "m": 3 * m, "n": n, "k": 2 * k}
    tiles = {loop: shares[loop] * counts[at] for loop, at in zip(loops, mapping, strict=True)}
    *inputs, result = ([2 * tiles[loop] for loop in operand] for operand in operands)
    program = programs.function(
        list(map(programs.tensor, inputs, intrinsic.types)),
        result,
        intrinsic.types[2],
        f"linalg.contract {programs.maps(loops, *operands)} {{{programs.CONFIG}}}"
        " $ins $outs -> $result",
    )
    lowering = lowering_config(
        mma_kind=mma_kind(intrinsic, column_major),
        workgroup=[tiles[loop] * (loop != "k") for loop in loops],
        reduction=[tiles[loop] * (loop == "k") for loop in loops],
        subgroup_basis=[counts, mapping],
    )
    return configured(program, HOMES[intrinsic], prod(counts), lowering)


def attention(intrinsic: Intrinsic, counts: list[int], column_major: bool) -> Sample:
    kind = mma_kind(intrinsic, column_major)
    products = ", ".join(
        f"{name} = {{lowering_config = "
        f"{lowering_config(mma_kind=kind, subgroup_basis=[counts, mapping])}}}"
        for name, mapping in (("qk_attrs", [0, 1, 2, 3]), ("pv_attrs", [0, 1, 3, 4]))
    )
    lowering = lowering_config(workgroup=[1, 128, 0, 0, 64], reduction=[0, 0, 0, 32, 0])
    program = programs.attention(4, 512, 256, 128, intrinsic.types[0])
    return configured(program, HOMES[intrinsic], prod(counts), lowering, f"{{{products}}}")


def reduction(
    program: str, tile: list[int], thread: list[int], lanes: object, subgroups: list[list[int]]
) -> Sample:
    lowering = lowering_config(
        workgroup=[*tile[:-1], 0],
        reduction=[0] * (len(tile) - 1) + tile[-1:],
        thread=thread,
        lane_basis=lanes,
        subgroup_basis=subgroups,
    )
    return configured(program, named_target("gfx942"), prod(subgroups[0]), lowering)


def all_samples() -> dict[str, Sample]:
    samples = {}
    for name, intrinsic in BY_NAME.items():
        samples[name] = product(intrinsic)
        samples[f"{name}-transposed"] = product(intrinsic, ("km", "nk", "nm"))
        samples[f"{name}-permuted"] = product(intrinsic, basis=([4, 1, 2], [2, 0, 1]))
        if intrinsic.shape[0] == intrinsic.shape[1]:
            samples[f"{name}-col_major"] = product(intrinsic, column_major=True)
    for name in FAMILY_MEMBERS:
        intrinsic = BY_NAME[name]
        square = intrinsic.shape[0] == intrinsic.shape[1]
        outer = [2, 1, 2, 2, 1], [0, 1, 2, 3, 4]
        samples[f"{name}-copies"] = product(intrinsic, basis=([2, 2, 2, 1], [0, 2, 3]))
        samples[f"{name}-outer"] = product(intrinsic, ("bMmk", "bkn", "bMmn"), outer, loops="bMmnk")
        samples[f"{name}-attention"] = attention(intrinsic, [1, 4, 1, 1, 1], square)
        samples[f"{name}-attention-2d"] = attention(intrinsic, [1, 2, 1, 1, 2], False)
    rows = programs.row_sum(64, 4096, "f32")
    matvec = programs.matmul(4, 64, 4096, ("f16", "f32"), transposed=True)
    return samples | {
        "sum": reduction(rows, [2, 1024], [0, 4], [[1, 64], [0, 1]], [[1, 2], [0, 1]]),
        "sum-2d": reduction(rows, [16, 256], [2, 2], [[4, 16], [0, 1]], [[2, 4], [0, 1]]),
        "sum-permuted": reduction(rows, [16, 256], [0, 8], [[16, 4], [1, 0]], [[2, 4], [1, 0]]),
        "sum-copies": reduction(rows, [4, 64], [0, 1], [[2, 2, 16], [0, 2]], [[2, 2, 2], [0, 1]]),
        "sum-masked": reduction(rows, [2, 1024], [0, 3], [[1, 64], [0, 1]], [[1, 2], [0, 1]]),
        "matvec": reduction(
            matvec, [2, 8, 512], [0, 0, 8], [[1, 2, 32], [0, 1, 2]], [[1, 2, 2], [0, 1, 2]]
        ),
    }


FAMILY_MEMBERS = (
    "MFMA_F32_16x16x16_F16",
    "MFMA_F32_32x32x8_F16",
    "VMFMA_F32_16x16x32_F16",
    "WMMAR3_F32_16x16x16_F16",
    "WMMAR4_F32_16x16x16_F16",
    "NV_MMA_SYNC_F32_16x8x16_F16",
    "WMMA_F32_16x16x32_F16",
)
SAMPLES = all_samples()


def derived_layouts(sample: Sample) -> list[NestedLayout]:
    """In the order in which IREE sets them: an op's inputs, its initial value and its result."""
    result = compare.verify(sample.text, sample.target)
    assert compare.rules_in(result, Level.ERROR) == []
    (plan,) = (outcome.plan for outcome in result.outcomes if outcome.plan)
    assert isinstance(plan.schedule.strategy, VectorDistribute)
    stages = map(operand_layouts, plan.schedule.strategy.stages(plan.kernel.root))
    return [layout for layouts in stages for layout in (*layouts, layouts[-1])]


def printed_layouts(text: str) -> list[NestedLayout]:
    return [
        NestedLayout(**{k: tuple(json.loads(v)) for k, v in re.findall(r"(\w+) = (\[.*?\])", each)})
        for each in re.findall(r"#iree_vector_ext\.nested_layout<(.*?)>", text)
    ]


@pytest.fixture(scope="module")
def printed(iree_opt: Callable[..., str]) -> dict[str, list[NestedLayout]]:
    marker = "// -----\n"
    passes = f"iree-codegen-materialize-user-configs,func.func({','.join(UP_TO_LAYOUTS)})"
    text = iree_opt(
        marker.join(sample.text for sample in SAMPLES.values()),
        "--split-input-file",
        "--iree-gpu-test-target=gfx942",
        f"--pass-pipeline=builtin.module({passes})",
    )
    return dict(zip(SAMPLES, map(printed_layouts, text.split(marker)), strict=True))


def test_every_family_is_compared() -> None:
    families = {re.split(r"_[A-Z]+\d+_\d", name)[0] for name in BY_NAME}
    assert families >= {"MFMA", "VMFMA", "WMMAR3", "WMMAR4", "WMMA", "NV_MMA_SYNC"}


@pytest.mark.parametrize("name", SAMPLES)
def test_layouts_equal_irees(name: str, printed: dict[str, list[NestedLayout]]) -> None:
    assert derived_layouts(SAMPLES[name]) == printed[name]


def test_col_major_on_an_oblong_intrinsic_does_not_pass_in_silence() -> None:
    """Transposed, a 16x8 result no longer has its tile's shape, and IREE fails to compile it."""
    intrinsic = BY_NAME["NV_MMA_SYNC_F32_16x8x16_F16"]
    plain, transposed = (product(intrinsic, column_major=flag) for flag in (False, True))
    assert compare.verify(plain.text, plain.target).diagnostics == []
    assert compare.verify(transposed.text, transposed.target).diagnostics


def without_unit_dimensions(layout: NestedLayout) -> NestedLayout:
    kept = [dimension for dimension, size in enumerate(layout.shape) if size > 1]
    return NestedLayout(*(tuple(values[d] for d in kept) for values in vars(layout).values()))


@pytest.mark.usefixtures("needs_iree")
@pytest.mark.parametrize(
    ("name", "layout", "workgroup", "steps", "counts"),
    [
        (FAMILY_MEMBERS[0], "nhwc_hwcf", [1, 1, 32, 64], [1, 1, 32], [1, 1, 1, 2]),
        (FAMILY_MEMBERS[3], "nhwc_fhwc", [1, 1, 32, 64], [1, 1, 32], [1, 1, 2, 2]),
        (FAMILY_MEMBERS[5], "nhwc_hwcf", [1, 1, 32, 32], [1, 1, 32], [1, 1, 2, 2]),
        (FAMILY_MEMBERS[4], "nchw_fchw", [1, 32, 1, 32], [32, 1, 1], [1, 2, 1, 2]),
    ],
)
def test_convolution_layouts_equal_irees(
    name: str, layout: str, workgroup: list[int], steps: list[int], counts: list[int]
) -> None:
    """Through the whole compiler, which first folds the loops that are tiled to 1."""
    intrinsic = BY_NAME[name]
    lowering = lowering_config(
        mma_kind=mma_kind(intrinsic),
        workgroup=[*workgroup, 0, 0, 0],
        reduction=[0, 0, 0, 0, *steps],
        subgroup_basis=[[*counts, 1, 1, 1], [*range(7)]],
        promote_operands=[0, 1],
    )
    program = programs.convolution(2, 64, 64, 128, 3, 1, ("f16", "f32"), layout)
    sample = configured(program, HOMES[intrinsic], prod(counts), lowering)
    flags = (
        "--compile-to=executable-targets",
        f"--mlir-print-ir-after={LAYOUT_PASS}",
        "--mlir-print-local-scope",
    )
    theirs = printed_layouts(compiler.run_compiler(sample.text, sample.target, flags).stderr)
    ours = derived_layouts(sample)
    assert [*map(without_unit_dimensions, ours)] == [*map(without_unit_dimensions, theirs)]

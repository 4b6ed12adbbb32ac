"""The cost model against measured GPU times, and the sense of its breakdown."""

from dataclasses import replace
from importlib.util import find_spec
from statistics import geometric_mean

import pytest

from kconfig.search.cost import estimate_of
from kconfig.search.cost.fitted import MATRIX_FIT, THREAD_FIT
from kconfig.targets.table import named_target
from tools.calibration import measured, plans, sweeps
from tools.checks import compare
from tools.generators import programs

FILES = {"rtx2080ti": "sgemm-4096-rtx-2080-ti.csv", "rtx3090": "sgemm-4096-rtx-3090.csv"}


def chosen(program, target):
    result = compare.configure(programs.with_config(program), named_target(target))
    return compare.configured_plans(result)["kernel"]


@pytest.mark.parametrize("spelling", [measured.USUAL_SPELLING, "VectorDistribute", "TileAndFuse"])
@pytest.mark.parametrize("gpu", FILES)
def test_measured_tilings_are_ranked_and_timed_well(gpu, spelling, shared, need):
    need(find_spec("scipy"), "scipy is not installed")
    from tools.calibration.cost import Table

    score = Table.of_clblast(gpu, shared / "measured" / FILES[gpu], spelling).score(THREAD_FIT)
    assert score.spearman >= 0.9 and score.favourite <= 1.35 and score.best_of_five <= 1.15
    assert 0.7 < score.bias < 1.4


def test_the_favourites_of_irees_sweeps_are_near_the_fastest(shared, need):
    need(find_spec("scipy"), "scipy is not installed")
    from tools.calibration.cost import Table

    read = sweeps.read_sweeps(shared / "measured" / "iree-matmul-sweeps.csv")
    scores = [Table.of(s.program, s.device, s.seconds).score(MATRIX_FIT) for s in read]
    assert geometric_mean(each.favourite for each in scores) <= 1.08
    assert all(0.5 < each.bias < 1.5 for each in scores)


@pytest.mark.parametrize("target", ["mi300x", "mi355x", "gfx1100", "gfx1201", "a100"])
@pytest.mark.parametrize("shape", [(2048, 1280, 5120), (2048, 2048, 1024), (4096, 11008, 4096)])
def test_no_loop_is_padded_where_tiles_divide_it(target, shape):
    tiling = chosen(programs.matmul(*shape, ("f16", "f32")), target).tiling
    assert not any(map(tiling.is_ragged, range(3)))


def test_an_input_that_outgrows_the_cache_is_read_again_in_each_round():
    plan = chosen(programs.matmul(16384, 16384, 8192, ("f16", "f32")), "a100")
    roomy = replace(plan, target=replace(plan.target, cache_bytes=2**32))
    small, large = (estimate_of(each).parts["memory traffic"] for each in (plan, roomy))
    once = (2 * 16384 * 8192 * 2 + 16384 * 16384 * 4) / (plan.target.memory_gb_per_second * 1e9)
    assert large == pytest.approx(once) and small > 3 * large


def test_the_estimate_hardly_depends_on_how_a_tiling_is_written():
    rows = [
        measured.Row((64, 128, 32), (16, 8, 1), (0, 1), 0),
        measured.Row((32, 32, 32), (16, 16, 1), (), 0),
    ]
    seconds = [
        [
            float(estimate_of(outcome.plan).seconds)
            for outcome in compare.verify(measured.program(rows, spelling), target).outcomes
            if outcome.plan
        ]
        for target in [named_target("rtx3090")]
        for spelling in measured.SPELLINGS
    ]
    for others in seconds[1:]:
        assert others == pytest.approx(seconds[0], rel=0.05)


@pytest.mark.parametrize(("gpu", "teraflops"), [("rtx2080ti", 13.4), ("rtx3090", 35.6)])
def test_the_measured_gpus_have_their_published_peak(gpu, teraflops):
    target = named_target(gpu)
    peak = 2 * target.compute_units * target.vector_fma_per_clock * target.clock_ghz / 1000
    assert peak == pytest.approx(teraflops, abs=0.1)


def test_half_the_compute_units_take_twice_as_long_on_a_large_matmul():
    plan = chosen(programs.matmul(8192, 8192, 4096, ("f32", "f32")), "rtx3090")
    halved = replace(plan, target=replace(plan.target, compute_units=41))
    assert estimate_of(halved).seconds / estimate_of(plan).seconds == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(
    ("program", "target", "bound"),
    [
        (programs.matmul(4096, 4096, 4096, ("f32", "f32")), "a100", "arithmetic"),
        (programs.matmul(1, 14336, 4096, ("f16", "f32"), (), True), "a100", "memory traffic"),
        (programs.bias_add(4096, 4096, "f32"), "metal", "memory traffic"),
        (programs.row_sum(4, 16, "f32"), "gfx942", "launch"),
    ],
    ids=["matmul", "matvec", "elementwise", "tiny"],
)
def test_the_largest_part_is_the_known_bound_and_no_part_exceeds_the_whole(program, target, bound):
    estimate = estimate_of(chosen(program, target))
    parts = estimate.parts
    assert max(parts, key=parts.get) == bound
    assert max(parts.values()) <= estimate.seconds <= 1.01 * sum(parts.values())


def test_a_wasteful_config_ranks_low_but_its_time_stays_a_time():
    """IREE's default for this layer, which AMD timed at 163 us."""
    config = (
        "compilation_info = #iree_codegen.compilation_info<lowering_config = "
        "#iree_gpu.lowering_config<{workgroup = [1, 64, 0], reduction = [0, 0, 4], "
        "thread = [1, 1, 0]}>, translation_info = #iree_codegen.translation_info<pipeline = "
        "#iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>>"
    )
    program = programs.matmul(3, 224, 2016, ("bf16", "f32"), transposed=True)
    plan = plans.stated(programs.with_config(program, config), named_target("mi300x"))
    estimate = estimate_of(plan)
    assert 163e-6 / 2 < estimate.seconds < 163e-6 * 2 < estimate.score


@pytest.mark.parametrize(
    ("rows", "target", "is_calibrated"),
    [(512, "mi300x", True), (None, "mi300x", False), (1, "mi300x", False), (512, "a100", False)],
)
def test_only_kinds_of_kernel_that_were_timed_count_as_calibrated(rows, target, is_calibrated):
    plan = chosen(programs.matmul(rows, 512, 512, ("f16", "f32")), target)
    assert estimate_of(plan).is_calibrated is is_calibrated

"""The cost model against measured GPU times, and the sense of its breakdown."""

from dataclasses import replace
from importlib.util import find_spec
from math import prod
from statistics import geometric_mean

import pytest

from kconfig.ir.stored_config import stored_text
from kconfig.search.choose import shortlist
from kconfig.search.cost import estimate_of
from kconfig.search.cost.fitted import MATRIX_FIT, THREAD_FIT
from kconfig.standalone.records import History
from kconfig.targets.table import named_target
from tools.calibration import measured, plans, sweeps, tuned, winners
from tools.checks import compare
from tools.generators import fusions, programs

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


def test_tuned_winners_are_estimated_near_their_times(shared):
    layers = tuned.read_layers(shared / "measured" / "mi300x-tuned-winners.csv")
    target = named_target(tuned.DEVICE)
    ratios = [
        estimate_of(plans.stated(each.winner, target)).seconds / each.after_seconds
        for each in layers
        if each.after_seconds
    ]
    assert sum(1 / 1.5 <= ratio <= 1.5 for ratio in ratios) >= 0.9 * len(ratios)


def test_the_tiles_of_tuned_winners_are_candidates(shared):
    for layer in tuned.read_layers(shared / "measured" / "mi300x-tuned-winners.csv")[::8]:
        assert winners.is_candidate(plans.stated(layer.winner, named_target(tuned.DEVICE)))


def test_a_fused_truncation_does_not_shrink_the_pieces():
    program = programs.matmul(16560, 1536, 2016, ("bf16", "f32"), transposed=True)
    narrowed = fusions.with_consumer(program, "narrowed")
    whole, short = (chosen(each, "mi300x") for each in (program, narrowed))
    assert estimate_of(short).penalties["results in scratch memory"] == 1
    assert prod(short.tiling.share[:2]) == prod(whole.tiling.share[:2]) > 64 * 64


@pytest.mark.parametrize("target", ["a100", "rtx4090"])
@pytest.mark.parametrize("transposed", [False, True])
def test_nvidias_subgroups_load_no_more_than_irees(target, transposed):
    """Its default gives a subgroup 64 x 32 results. Across K, B is loaded by halves of words."""
    program = programs.matmul(4096, 4096, 4096, ("f16", "f32"), transposed=transposed)
    (rows, columns, _), loads = chosen(program, target).tiling.share, 1 if transposed else 2
    assert loads / rows + 1 / columns <= loads / 64 + 1 / 32


@pytest.mark.parametrize("terms", [576, 4096])
def test_a_matvec_loads_sixteen_bytes_at_a_time(terms):
    program = programs.matmul(1, 4096, terms, ("f16", "f32"), transposed=True)
    assert chosen(program, "a100").tiling.vector[-1] == 8


def test_a_record_gives_a_table_of_its_sound_configs(need):
    need(find_spec("scipy"), "scipy is not installed")
    from tools.calibration.recorded import table_of

    plan = chosen(programs.matmul(512, 512, 512, ("f16", "f32")), "mi300x")
    first, second, third, wrong = map(stored_text, shortlist(plan.kernel, plan.target, 4))
    seconds = {first: 9e-6, second: 6e-6, third: 7e-6, wrong: 1e-6, "": 2e-6, "junk": 3e-6}
    history = History(seconds=seconds, failures={wrong: "wrong"}, ranking={second: 5e-6})
    table = table_of(history, plan)
    assert sorted(table.seconds) == [5e-6, 7e-6, 9e-6]
    assert table.estimates(MATRIX_FIT)[table.seconds.argmax()] == estimate_of(plan).seconds

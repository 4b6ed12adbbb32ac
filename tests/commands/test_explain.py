"""`kconfig explain` in a pipe and on a terminal."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import kconfig
from kconfig.cli.main import main
from kconfig.schedule.arrays import select
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import choose, shortlist, tally
from kconfig.search.cost import estimate_seconds
from kconfig.search.tuning.keys import device_key, kernel_key
from kconfig.standalone.records import Key, append
from kconfig.strategies.judge import findings
from kconfig.strategies.portable import candidates as portable
from kconfig.targets.parse import parse_target
from kconfig.targets.table import named_target
from kconfig.words import duration
from tools.checks import compare
from tools.generators import programs

EXAMPLES = Path(__file__).parents[2] / "examples"
F32 = "f32", "f32"


def matmul(config="", size=1024):
    return programs.with_config(programs.matmul(size, size, size, F32), config)


def schedule(threads=256, more=""):
    return (
        f"kconfig.schedule = {{workgroup_size = [{threads}, 1, 1], tile = [32, 32, 32], "
        f"threads = [16, 16, 1]{more}}}"
    )


@pytest.fixture
def explain(tmp_path, capsys, monkeypatch):
    """Gives the exit status, stdout with its white space evened out, and stderr."""
    monkeypatch.delenv("FORCE_COLOR", raising=False)

    def run(text, *flags, raw=False):
        path = tmp_path / "in.mlir"
        path.write_text(text)
        status = main(["explain", str(path), *map(str, flags)])
        out, err = capsys.readouterr()
        return status, out if raw else " ".join(out.split()), err

    return run


def test_the_figures_are_those_of_the_config_that_is_written(explain, needs_iree):
    text = (EXAMPLES / "matmul.mlir").read_text()
    plan = compare.configured_plans(compare.configure(text, named_target("mi300x")))["ffn"]
    status, out, err = explain(text, "--target", "mi300x")
    assert (status, err) == (0, "")
    assert re.search(r" in @ffn_dispatch_0_\w+, line 6 \[configured\]", out)
    assert plan.tiling.intrinsic.name in out
    assert f"threads {plan.threads} 1024" in out
    assert f"shared memory, bytes {plan.shared_bytes} 65536" in out
    assert f"registers a thread (estimate) {plan.registers} " in out
    shown = float(re.search(r"Estimate ([\d.]+) us, bound by", out)[1])
    assert shown == pytest.approx(estimate_seconds(plan) * 1e6, rel=0.005)
    assert f"Of {choose(plan.kernel, plan.target).judged} candidates" in out
    assert len(re.findall(r"% slower: |a tie|has a warning", out)) >= 4


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, "100%, bounded by the subgroup slots: a compute unit holds 6 workgroups"),
        ({"max_workgroups_per_unit": 3}, "50%, bounded by the workgroup slots"),
        ({"registers_per_unit": 24576}, "33%, bounded by registers:"),
        ({"shared_bytes": 8192, "shared_bytes_per_unit": 10000}, "17%, bounded by shared memory:"),
    ],
)
def test_occupancy_names_what_bounds_it(explain, overrides, expected):
    target = json.dumps({"tag": "rtx3090", **overrides})
    config = schedule(more=", staged = [0, 1]")
    assert f"Occupancy is {expected}" in explain(matmul(config), "--target", target)[1]


def test_a_matvec_is_bound_by_memory_and_a_matmul_by_compute(explain):
    matvec = programs.with_config(programs.matmul(1, 8192, 8192, F32, transposed=True))
    assert "bound by memory" in explain(matvec, "--target", "webgpu")[1]
    assert "bound by compute" in explain(matmul(size=4096), "--target", "webgpu")[1]


def test_the_tally_equals_a_count_of_each_candidates_first_finding():
    target = parse_target('{"tag": "webgpu", "shared_bytes": 512, "max_threads": 64}')
    kernel = compare.configured_plans(compare.configure(matmul(size=16), target))["kernel"].kernel
    counted = {}
    for batch in portable.with_threads(kernel, target):
        for index in range(np.size(batch.threads)):
            found = findings(LaunchPlan(kernel, target, select(batch, index)))
            rule = found[0].rule if found else None
            counted[rule] = counted.get(rule, 0) + 1
    result = tally(kernel, target)
    assert result.removed
    assert {**result.removed, None: result.ranked} == counted
    assert shortlist(kernel, target, 3)[0] == choose(kernel, target).schedule


def test_a_kept_config_stands_beside_a_pick_that_can_be_pasted(explain):
    status, out, _ = explain(matmul(schedule()), "--target", "metal", raw=True)
    assert status == 0
    assert "[kept]" in out
    assert (
        re.search(r"the file's +32x32x32 +16x16x1 threads +256 .* slower: ", out)
        and "% slower" not in out
    )
    pick = re.search(r"kconfig\.schedule = .*", out)[0]
    assert "It is this very config." in explain(matmul(pick), "--target", "metal")[1]


def test_an_illegal_config_is_explained_and_fails(explain, tmp_path):
    page = tmp_path / "page.html"
    status, out, err = explain((EXAMPLES / "half-written.mlir").read_text(), "--html", page)
    assert status == 1
    for text in out, err, page.read_text():
        assert "rows 32..63 of each 64x128 tile are never written [thread-coverage]" in text
        assert "the nearest legal config has workgroup_size = [256, 1, 1]" in text
    assert "[illegal]" in out
    assert "kconfig's pick" in out
    assert "Occupancy" not in out


@pytest.mark.parametrize(
    ("config", "status", "said"),
    [
        (schedule(0), 1, "[positive-size]"),
        (schedule(2**40), 1, "[thread-limit]"),
        (schedule(more=", vector = [1]"), 1, "[list-length]"),
        ("kconfig.schedule = 3", 1, "[malformed-config]"),
        ("kconfig.schedule = {workgroup_size = [64, 1, 1]}", 0, "the config states no tile"),
        (schedule().replace("[32, 32", f"[{2**30}, {2**10}"), 0, "[masked-tile]"),
    ],
)
def test_odd_configs_get_words_and_a_page(explain, tmp_path, config, status, said):
    page = tmp_path / "page.html"
    result = explain(matmul(config), "--target", "metal", "--html", page)
    assert result[0] == status
    assert said in result[1]
    assert said in page.read_text()


def test_a_model_starts_with_its_kernels_by_cost(explain, tmp_path):
    sizes, page = (64, 512, None, 128, 512), tmp_path / "page.html"
    text = "".join(matmul(size=n).replace("@kernel", f"@f{i}") for i, n in enumerate(sizes))
    status, out, _ = explain(text, "--target", "webgpu", "--html", page, raw=True)
    cases = compare.configured_plans(compare.configure(text, named_target("webgpu")))
    table = out[out.index("\nkernel ") :].split("\n\n")[0]
    names = [row.split()[0] for row in table.splitlines()[2:]]
    assert status == 0 and sorted(names) == sorted(cases)
    seconds = [estimate_seconds(cases[name]) for name in names]
    assert seconds == sorted(seconds, reverse=True)
    assert page.stat().st_size < 250_000 and "\x1b" not in out


@pytest.mark.parametrize("target", ["h100", "llvmpipe"])
def test_it_explains_the_kernels_that_build_ships(explain, needs_iree, target):
    status, out, _ = explain(matmul(size=64), "--target", target)
    (dispatch,) = kconfig.build(matmul(size=64), target=target).dispatches
    assert status == 0 and dispatch.name in out and dispatch.reason in out
    assert f"Estimate {duration(dispatch.kconfig.estimated_seconds)}" in out


def test_user_text_stays_text(explain):
    name = "[bold red]a[/] [/oops] :smile: \\1B[2J"
    _, out, _ = explain(matmul().replace("@kernel", f'@"{name}"'), "--target", "webgpu")
    assert "@[bold red]a[/] [/oops] :smile: ?[2J, line" in out


@pytest.mark.parametrize("columns", [20, 60, 80])
def test_a_narrow_terminal_cuts_no_figure(explain, monkeypatch, columns):
    text = "".join(matmul(size=n).replace("@kernel", f"@{'f' * n}") for n in (64, 128))
    piped = explain(text, "--target", "webgpu", raw=True)[1]
    for name, value in ("FORCE_COLOR", "1"), ("TERM", "xterm"), ("COLUMNS", str(columns)):
        monkeypatch.setenv(name, value)
    styled = explain(text, "--target", "webgpu", raw=True)[1]
    assert "\x1b[" in styled
    figures = [
        sorted(re.findall(r"\d[\dx.%]*", re.sub(r"\x1b\[[\d;]*m", "", each.partition("\n")[2])))
        for each in (piped, styled)
    ]
    assert figures[0] == figures[1]


def test_failures_leave_files_as_they_were(explain, tmp_path):
    page = tmp_path / "page.html"
    page.write_text("old")
    status, out, err = explain("func.func @f( {", "--html", page)
    assert (status, out, page.read_text()) == (1, "", "old")
    assert "in.mlir:1:" in err
    status, _, err = explain(matmul(), "--target", "metal", "--html", tmp_path / "no" / "page")
    assert status == 1
    assert "cannot write" in err
    assert "unknown target" in explain(matmul(), "--target", "nothing")[2]


def test_an_error_without_a_config_is_told_beside_the_other_kernels(explain):
    unmet = matmul("kconfig.pin = {threads = 4096}").replace("@kernel", "@pinned")
    status, out, _ = explain(matmul() + unmet, "--target", "metal")
    assert status == 1
    assert "error: no config meets the op's pins" in out
    assert "@kernel, line 5 [configured]" in out
    assert "The file has no kernel." in explain("module {}", "--target", "metal")[1]


def test_a_tuning_records_winner_stands_beside_the_pick(explain, tmp_path):
    target, record = named_target("webgpu"), tmp_path / "record.jsonl"
    kernel = compare.configured_plans(compare.configure(matmul(), target))["kernel"].kernel
    key = Key(kernel_key(kernel), device_key(target), "card")
    append(str(record), key, target.name, "timed", config=schedule(), seconds=1)
    status, out, err = explain(matmul(), "--target", "webgpu", "--tuning-record", record)
    assert status == 0
    assert "the record's 32x32x32 16x16x1 threads" in out
    assert "measured on card" in err


def test_kernels_that_share_a_function_are_listed_by_op_and_loops(explain):
    out = explain((EXAMPLES / "layer.mlir").read_text(), "--target", "webgpu", raw=True)[1]
    assert re.search(r"^matmul \?x10x300 +9 .*\nsoftmax \?x10 +11 ", out, re.MULTILINE)


def test_the_shares_of_a_softmax_add_up_to_its_tile(explain):
    config = (
        "{kconfig.schedule = {workgroup_size = [16, 1, 1], tile = [8, 8], threads = [4, 4]}} dim"
    )
    text = (EXAMPLES / "layer.mlir").read_text().replace("softmax dim", f"softmax {config}")
    out = explain(text, "--target", "metal")[1]
    assert "a tile of 8x8 results at a time, in 2 steps. Each thread takes 2x2 of them." in out

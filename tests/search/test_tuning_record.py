"""The tuning record: what it survives, and how `kernel-config` applies it."""

import json
import subprocess
import sys

import pytest

from kconfig.ir.source import Source
from kconfig.ir.stored_config import stored_schedule, stored_text
from kconfig.passes import KernelConfig
from kconfig.search.choose import shortlist
from kconfig.search.tuning.keys import device_key, kernel_key
from kconfig.standalone.records import Key, RecordError, append, read_record
from kconfig.targets.table import built_through_spirv, named_target
from kconfig.workflows.configure import process
from tools.checks import compare
from tools.generators import programs, random_programs

WEBGPU = named_target("webgpu")
MATMUL = programs.with_config(programs.matmul(256, 256, 256, ("f32", "f32")))


def kernel_of(text=MATMUL, target=WEBGPU):
    (case,) = compare.configured_plans(compare.configure(text, target)).values()
    return case.kernel


def config(rows, threads=8):
    lists = f"tile = [{rows}, 8, 4], threads = [{threads}, 8, 1]"
    return f"kconfig.schedule = {{workgroup_size = [{8 * threads}, 1, 1], {lists}}}"


@pytest.fixture
def record(tmp_path):
    return tmp_path / "record.jsonl"


def add(record, event, adapter="card", target=WEBGPU, **details):
    key = Key(kernel_key(kernel_of(MATMUL, target)), device_key(target), adapter)
    append(str(record), key, target.name, event, **details)


def apply(record, text=MATMUL, target=WEBGPU, **options):
    result = process(Source("input", text), [KernelConfig(record=str(record), **options)], target)
    return result.text, "\n".join(each.message for each in result.diagnostics)


def test_the_fastest_applies_until_a_comparison_says_otherwise(record):
    add(record, "timed", config=config(8), seconds=2)
    add(record, "timed", config=config(24), seconds=1)
    text, said = apply(record)
    assert "tile = [24, 8, 4]" in text
    assert "decided 1 of 1 kernel (measured on card)" in said
    add(record, "ranked", ranking=[[config(8), 2], [config(24), 3]])
    assert "tile = [8, 8, 4]" in apply(record)[0]
    add(record, "failed", config=config(8), why="wrong numbers")
    assert "tile = [24, 8, 4]" in apply(record)[0]


def test_the_last_adapter_decides_but_never_one_that_timed_nothing(record):
    add(record, "timed", "old", config=config(8), seconds=1)
    add(record, "timed", "new", config=config(24), seconds=5)
    add(record, "ranked", "", ranking=[[config(40), None]])
    text, said = apply(record)
    assert "tile = [24, 8, 4]" in text
    assert "measured on new" in said


def test_a_config_that_breaks_a_rule_is_never_written(record):
    add(record, "timed", config=config(64, threads=64), seconds=1)
    text, said = apply(record)
    assert text == compare.configure(MATMUL, WEBGPU).text
    assert "nothing in" in said
    assert "[thread-limit]" in said
    add(record, "timed", config="kconfig.schedule = {tile = [", seconds=2)
    add(record, "timed", config=config(24), seconds=3)
    text, said = apply(record)
    assert "tile = [24, 8, 4]" in text
    assert "in place of a config that does not verify" in said


def test_times_of_shaders_are_not_taken_for_irees(record):
    target = built_through_spirv(named_target("llvmpipe"))
    add(record, "timed", target=target, config=config(24), seconds=1)
    assert "need `tune --backend iree`" in apply(record, target=target)[1]


def test_it_says_why_nothing_applied(record):
    add(record, "timed", config=config(24), seconds=1)
    configured = compare.configure(MATMUL, WEBGPU).text
    assert "no kernel of these ops" in apply(record, MATMUL.replace("256", "128"))[1]
    assert "tuned for webgpu" in apply(record, target=named_target("mali"))[1]
    assert apply(record, configured)[0] == configured
    assert "overwrite=true" in apply(record, configured)[1]
    assert "tile = [24, 8, 4]" in apply(record, configured, overwrite=True)[0]
    assert "cannot read the tuning record" in apply(record.with_name("absent"))[1]


def test_where_iree_has_won_the_op_ends_without_a_config(record):
    target = named_target("gfx942")
    add(record, "ranked", target=target, ranking=[["", 1]])
    text, said = apply(record, compare.configure(MATMUL, target).text, target, overwrite=True)
    assert text == MATMUL
    assert "IREE's own config" in said


def test_a_tear_at_any_byte_loses_only_that_line(record):
    add(record, "timed", config="a", seconds=1)
    line = record.read_bytes()
    ((key, _),) = read_record(str(record)).items()
    for length in range(0, len(line) - 1, 7):
        record.write_bytes(line + line.replace(b'"a"', b'"b"')[: length + 1])
        append(str(record), key, WEBGPU.name, "timed", config="c", seconds=3)
        assert read_record(str(record))[key].seconds.keys() - {"b"} == {"a", "c"}


def test_bom_crlf_and_joined_files_read_the_same(record):
    add(record, "timed", config=config(24), seconds=1)
    clean, saved = read_record(str(record)), record.read_bytes().replace(b"\n", b"\r\n")
    record.write_bytes((b"\xef\xbb\xbf" + saved + b"\r\n") * 2)
    assert read_record(str(record)) == clean


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MATMUL, "jsonl:1: this is no tuning record"),
        ('{\n  "target": {}\n}\n', "jsonl:1: this is no tuning record"),
        ("[" * 10**5, "no tuning record"),
        ('{"kconfig_record": 2, "all": "new"}', "has version 2, but this release reads version 1"),
        ('{"kconfig_record": 1}', "lacks 'kernel'"),
    ],
    ids=["mlir", "json", "deep", "later", "bare"],
)
def test_other_files_are_refused(record, text, message):
    record.write_text(text)
    with pytest.raises(RecordError, match=message):
        read_record(str(record))


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "fast", None, 10**400])
def test_a_time_that_is_none_is_refused(record, seconds):
    add(record, "timed", config=config(8), seconds=seconds)
    assert "jsonl:1: this line of the tuning record is wrong" in apply(record)[1]


def test_two_deaths_condemn_a_candidate_but_one_and_interrupts_do_not(record):
    for event in "started", "interrupted", "started", "interrupted", "started":
        add(record, event, config="x")
    (history,) = read_record(str(record)).values()
    assert not history.all_failures
    add(record, "started", config="x")
    (history,) = read_record(str(record)).values()
    assert "started twice" in history.all_failures["x"]


def test_two_processes_lose_no_line(record):
    script = """if True:
        import sys
        from kconfig.standalone.records import Key, append
        target, (path, name) = "webgpu", sys.argv[1:]
        print(flush=True), input()
        for n in range(100):
            append(path, Key("k", "d", "a"), target, "timed", config=f"{name * 999}{n}", seconds=1)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", script, record, n], **pipes) for n in "ab"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        writer.stdin.write(b"\n")
        writer.stdin.flush()
    for writer in writers:
        writer.communicate()
    assert len([json.loads(line) for line in record.read_text().splitlines() if line]) == 200
    assert len(read_record(str(record))[Key("k", "d", "a")].seconds) == 200


def test_the_key_goes_by_the_work_and_not_by_names():
    renamed = MATMUL.replace("%in0", "%x").replace("@kernel", "@other")
    assert kernel_key(kernel_of(renamed)) == kernel_key(kernel_of())
    others = [
        programs.matmul(256, 256, 256, ("f16", "f32")),
        programs.matmul(256, 256, 256, ("f32", "f32"), transposed=True),
        programs.matmul(None, 256, 256, ("f32", "f32")),
    ]
    keys = {kernel_key(kernel_of(text)) for text in (MATMUL, *map(programs.with_config, others))}
    assert len(keys) == 4


@pytest.mark.parametrize("name", ["webgpu", "gfx942", "sm_80"])
def test_every_candidate_comes_back_from_its_text(name):
    """Else a second run would measure it again."""
    target, checked = named_target(name), 0
    for seed in range(12):
        result = compare.configure(random_programs.draw(seed)[1], target)
        for case in compare.configured_plans(result).values():
            for schedule in shortlist(case.kernel, target, 6):
                assert stored_schedule(stored_text(schedule), case.kernel, target) == schedule
                checked += 1
    assert checked > 30


def test_a_winner_that_iree_builds_wrong_gives_way(record):
    target = named_target("gfx942")
    lists = (
        "workgroup = [1, 32, 0], partial_reduction = [0, 0, 8], thread = [1, 1, 1], "
        "lane_basis = [[1, 32, 2], [0, 1, 2]], subgroup_basis = [[1, 1, 4], [0, 1, 2]]"
    )
    winner = (
        f"lowering_config = #iree_gpu.lowering_config<{{{lists}}}>, "
        "translation_info = #iree_codegen.translation_info<pipeline = "
        "#iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>"
    )
    add(record, "timed", target=target, config=winner, seconds=1)
    text, said = apply(record, MATMUL, target)
    assert text == compare.configure(MATMUL, target).text
    assert "[lost-partial-sums]" in said

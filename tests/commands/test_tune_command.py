"""`kconfig tune` as a process, on wgpu's adapter."""

import json
import signal
import subprocess
import sys
from collections import Counter

import pytest

from kconfig.backends.data.inputs import random_job
from kconfig.backends.tuning.trial import checked_stopwatch
from kconfig.backends.webgpu.device import WgpuBackend
from kconfig.cli.main import main
from kconfig.ir.running.computation import computation_of
from kconfig.kernel.computation import CannotRunError
from kconfig.targets.table import named_target
from tools.checks import compare
from tools.generators import programs

PROGRAM = programs.with_config(programs.row_sum(None, 96, "f32"))
TWICE = PROGRAM + PROGRAM.replace("@kernel", "@again")
TUNE = [sys.executable, "-c", "import sys, kconfig.cli.main as m; sys.exit(m.main())", "tune"]
USUAL = "in.mlir", "--target", "webgpu", "--size", "50", "-o", "out.mlir"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "in.mlir").write_text(TWICE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def device(needs_adapter):
    return WgpuBackend(named_target("webgpu"))


def events(folder, kind):
    lines = map(json.loads, (folder / "kconfig-tuning.jsonl").read_text().splitlines())
    return [line for line in lines if line["event"] == kind]


def stopped_after_two(how):
    """Its status, and all that it said."""
    with subprocess.Popen(
        [*TUNE, *USUAL, "--budget", "600"],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as tuner:
        said, rows = "", 0
        while rows < 2 and (line := tuner.stderr.readline()):
            said, rows = said + line, rows + line.startswith("    ")
        tuner.send_signal(how)
        return tuner.wait(), said + tuner.stderr.read()


def test_it_goes_on_after_a_kill_and_after_ctrl_c(folder, device, capfd):
    (folder / "out.mlir").write_text("old")
    status, said = stopped_after_two(signal.SIGKILL)
    assert status == -signal.SIGKILL
    assert device.name in said
    assert "the record is kconfig-tuning.jsonl" in said
    assert "[1/1]" in said
    assert "2 launches, each ? taken as 50" in said
    status, said = stopped_after_two(signal.SIGINT)
    assert status == 130
    assert "candidates in the record" in said
    assert said.endswith("the next run goes on from there\n")
    assert "Traceback" not in said
    assert (folder / "out.mlir").read_text() == "old"

    assert main(["tune", *USUAL, "--budget", "1"]) == 0
    timed = Counter(line["config"] for line in events(folder, "timed"))
    assert len(timed) >= 4
    assert set(timed.values()) == {1}
    winner, text = events(folder, "ranked")[-1]["ranking"][0][0], (folder / "out.mlir").read_text()
    assert text.count(winner) == 2
    assert text.replace(f" {{{winner}}}", "") == TWICE

    record = (folder / "kconfig-tuning.jsonl").read_bytes()
    capfd.readouterr()
    assert main(["tune", *USUAL[:-2], "--budget", "0"]) == 0
    assert capfd.readouterr().out == text
    assert (folder / "kconfig-tuning.jsonl").read_bytes() == record


def test_a_candidate_with_one_wrong_number_gets_no_time(device):
    class Faulty:
        def prepare(self, job, plan):
            prepared = device.prepare(job, plan)
            right = prepared.outputs

            def outputs():
                ((number, array),) = right().items()
                array[-1] += 1
                return {number: array}

            prepared.outputs = outputs
            return prepared

    outcomes = compare.configure(PROGRAM, named_target("webgpu")).outcomes
    ((lifted, plan),) = ((each.lifted, each.plan) for each in outcomes if each.plan)
    job = random_job(computation_of(lifted))
    assert checked_stopwatch(device, job, plan.kernel, plan.target)(plan.schedule) > 0
    with pytest.raises(CannotRunError, match="1 of 37 elements differ"):
        checked_stopwatch(Faulty(), job, plan.kernel, plan.target)(plan.schedule)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--record", "notes"], "notes:1: this is no tuning record"),
        (["--record", "later.jsonl"], "has version 2"),
        (["--record", "."], "cannot read the tuning record"),
        (["--backend", "iree"], "IREE has no target for webgpu"),
        (["--target", "gfx9000"], "gfx9000"),
        (["-o", "absent/out.mlir"], "its folder does not exist"),
        (["-o", "."], "it is a folder"),
    ],
)
def test_errors_come_before_any_measuring_and_change_no_file(folder, capsys, arguments, message):
    (folder / "later.jsonl").write_text('{"kconfig_record": 2}\n')
    (folder / "notes").write_text("hours of work\n")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["tune", *USUAL, *arguments]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "arguments",
    [["--budget", "-1"], ["--budget", "nan"], ["--size", "0"], ["--record", "-"]],
)
def test_wrong_usage(folder, arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["tune", *USUAL, *arguments])

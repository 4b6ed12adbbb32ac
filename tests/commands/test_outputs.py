"""What every command does with the files and streams that it writes."""

import errno
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from runnable import PROGRAMS

from kconfig import passes
from kconfig.cli import files, main, opt
from kconfig.cli.output import OutputError, staged
from kconfig.ir.source import Source

EXAMPLES = Path(__file__).parents[2] / "examples"
WGSL = "emit in.mlir --target webgpu --format wgsl"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "square.mlir", "in.mlir")
    Path("link.mlir").symlink_to("in.mlir")
    Path("hard.mlir").hardlink_to("in.mlir")
    Path("to-kept").symlink_to("kept")
    for name in "gpu.json", "gpu":
        Path(name).write_text('{"tag": "webgpu"}')
    Path("kept").write_text("hours of work")
    return tmp_path


def run(line):
    command, *rest = line.split()
    try:
        return opt.main(rest) if command == "opt" else main.main([command, *rest])
    except SystemExit as stop:
        return stop.code


@pytest.mark.parametrize(
    "line",
    [
        f"{WGSL} -o in.mlir",
        f"{WGSL} -o link.mlir",
        f"{WGSL} -o hard.mlir",
        f"{WGSL} --launch ./in.mlir",
        "emit in.mlir --format wgsl --target gpu -o gpu",
        "run in.mlir --input new.npy kept --output to-kept",
        "tune in.mlir --record hard.mlir",
        "tune in.mlir --record gpu --target gpu",
        "opt in.mlir -p kernel-config{record=kept} -o to-kept",
        "opt in.mlir -p verify-kernel-config{target=gpu} --report gpu",
        "opt in.mlir --kernel-config --tuning-record kept -o kept",
        f"{WGSL} --launch new -o ./new",
        f"{WGSL} --tuning-record kept -o kept",
        "emit in.mlir --format tuning-spec -o in.mlir",
        "explain in.mlir --html in.mlir",
        "run in.mlir --output in.mlir",
        "run in.mlir --output new.npy new.npy",
        "tune in.mlir --record kept -o kept",
        "opt in.mlir --report in.mlir",
        "opt in.mlir --target gpu.json --report gpu.json",
        "opt in.mlir --verify-kernel-config --tuning-spec kept -o kept",
        "opt kept --verify-kernel-config --model in.mlir -o in.mlir",
    ],
)
def test_no_output_replaces_an_input_or_another_output(folder, capfd, line):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(line) == 2
    assert "would overwrite" in capfd.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    "rest", ["-o in.mlir", "-o /dev/null --report /dev/null", "--report -", "-o webgpu"]
)
def test_a_name_that_loses_nothing_may_be_given_twice(folder, rest):
    assert run(f"opt in.mlir --target webgpu {rest}") == 0


def test_another_spelling_of_a_folder_hides_nothing(folder, capfd):
    Path("here").symlink_to(".")
    Path("future").symlink_to("new")
    for rest in f"-o ../{folder.name}/here/in.mlir", "--launch here/new -o future":
        assert run(f"{WGSL} {rest}") == 2
        assert "would overwrite" in capfd.readouterr().err
    for name in "absent/../in.mlir", "in.mlir/.":
        assert run(f"{WGSL} -o {name}") != 0
    assert Path("in.mlir").read_text() == (EXAMPLES / "square.mlir").read_text()


def test_every_flag_that_takes_a_path_is_known_to_be_an_input_or_an_output():
    parsers, keys = [main._parser(), opt._parser()], set()
    for parser in parsers:
        for action in parser._actions:
            if isinstance(action.choices, dict):
                parsers += action.choices.values()
            elif action.nargs != 0 and not action.type:
                keys.add(action.dest)
    known = {*files._TEXTS, *files._INPUTS, *files._OUTPUTS}
    # `check` writes only its own inputs, with --fix.
    assert keys - known == {"function", "passes", "format", "ignore", "paths", "parameters"}
    options = (each for name in passes.__all__ for each in fields(getattr(passes, name)))
    assert {each.name for each in options if each.type is not bool} == {*files._PASS_OPTIONS}


@contextmanager
def redirected(descriptor, name, mode):
    """As a shell would do it."""
    saved = os.dup(descriptor)
    with open(name, mode) as file:
        os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "to-stdout"])
def test_a_log_on_stdout_is_added_to(folder, name):
    Path("to-stdout").symlink_to("/dev/stdout")
    with redirected(1, "kept", "a"):
        assert run(f"opt in.mlir -o {name}") == 0
    assert Path("kept").read_text() == "hours of work" + Path("in.mlir").read_text()


@pytest.mark.parametrize(
    ("line", "redirection"),
    [
        ("emit - --format tuning-spec -o in.mlir", (0, "in.mlir", "r")),
        ("emit /dev/stdin --format tuning-spec -o link.mlir", (0, "in.mlir", "r")),
        ("opt in.mlir", (1, "in.mlir", "a")),
        ("opt in.mlir -o /dev/stdout", (1, "in.mlir", "a")),
        ("split in.mlir --chunks 2", (1, "hard.mlir", "a")),
        ("opt in.mlir --report kept", (1, "kept", "a")),
    ],
)
def test_a_redirected_stream_counts_as_its_file(folder, capfd, line, redirection):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with redirected(*redirection):
        assert run(line) == 2
    assert "would overwrite" in capfd.readouterr().err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_results_on_stdout_are_not_mixed_with_the_verdict(folder, capfd):
    with redirected(1, "out.npy", "w"):
        assert run("run in.mlir --target webgpu --output /dev/stdout") == 0
    assert np.load("out.npy").shape == (256, 256)
    assert "matches numpy" in capfd.readouterr().err


@pytest.mark.parametrize("first", ["kept", "new", "dangling"])
def test_a_result_that_cannot_be_written_withholds_the_others(folder, first):
    Path("in.mlir").write_text(PROGRAMS["argmax"])
    Path("dangling").symlink_to("new")
    before = set(folder.iterdir())
    assert run(f"run in.mlir --target webgpu --output {first} absent/out") == 1
    assert set(folder.iterdir()) == before and Path("kept").read_text() == "hours of work"


def test_a_rewritten_file_keeps_its_other_names(folder):
    before = set(folder.iterdir())
    for content in b"longer " * 1000, b"short":
        with staged([("in.mlir", content)]):
            pass
        assert Path("hard.mlir").read_bytes() == content
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize("may_give_away", [True, False])
def test_a_rewritten_file_keeps_its_owner_and_mode(folder, monkeypatch, may_give_away):
    try:
        os.chown("kept", 1234, 5678)
    except OSError:
        pytest.skip("only root can make a file of another user's")
    Path("kept").chmod(0o664)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", Mock(side_effect=PermissionError))
    with staged([("kept", b"new")]):
        pass
    status = Path("kept").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o664)
    assert Path("kept").read_text() == "new"


def test_a_disk_that_fills_halfway_through_a_linked_file_loses_nothing(folder, monkeypatch):
    before, copy = {path: path.read_bytes() for path in folder.iterdir()}, shutil.copyfileobj

    def fill_up(source, file):
        if not source.name.endswith(".old") and not file.name.endswith(".old"):
            file.write(b"half")
            raise OSError(errno.ENOSPC, "full")
        copy(source, file)

    monkeypatch.setattr(shutil, "copyfileobj", fill_up)
    with pytest.raises(OutputError, match="full"), staged([("in.mlir", b"half and half")]):
        pass
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_command_that_is_told_to_end_leaves_no_draft(folder, number):
    os.mkfifo("unread")  # Opening it blocks, with the other output's draft on disk.
    before = set(folder.iterdir())
    script = "from kconfig.cli.opt import main; main('in.mlir -o kept --report unread'.split())"
    with subprocess.Popen(
        [sys.executable, "-c", script], preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as command:
        while set(folder.iterdir()) == before and command.poll() is None:
            time.sleep(0.01)
        command.send_signal(number)
    assert command.returncode == -number
    assert set(folder.iterdir()) == before and Path("kept").read_text() == "hours of work"


@pytest.mark.parametrize("first", ["kept", "new", "hard.mlir"])
def test_files_are_put_back_if_the_last_cannot_take_its_place(folder, first):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(OutputError, match="last"), staged([(first, b"1"), ("last", b"2")]):
        Path("last").mkdir()
    Path("last").rmdir()
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("output", ["in.mlir", "link.mlir"])
@pytest.mark.parametrize("command", ["opt", "tune"])
def test_an_edit_that_is_saved_meanwhile_stays(
    folder, capfd, monkeypatch, request, command, output
):
    load, edited = Source.decode, Path("in.mlir").read_text() + "// An afterthought.\n"

    def load_and_edit(*arguments, **options):
        source = load(*arguments, **options)
        Path("in.mlir").write_text(edited)
        return source

    if command == "tune":
        request.getfixturevalue("needs_adapter")
    monkeypatch.setattr(Source, "decode", load_and_edit)
    flags = "--budget 0" if command == "tune" else "--kernel-config"
    assert run(f"{command} in.mlir --target webgpu {flags} -o {output}") == 1
    assert "it has changed since it was read" in capfd.readouterr().err
    assert Path("in.mlir").read_text() == edited


def test_launch_data_is_not_dropped_in_silence(folder):
    assert run("emit in.mlir --format tuning-spec --launch new.json") == 2


@pytest.mark.parametrize(
    "line",
    [
        f"{WGSL} -o",
        f"{WGSL} --launch",
        "emit in.mlir --format tuning-spec -o",
        "explain in.mlir --html",
        "run in.mlir --output",
    ],
)
def test_an_unwritable_output_is_named_as_it_was_given(folder, capfd, line):
    assert run(f"{line} absent/out") == 1
    assert "error: cannot write absent/out: " in capfd.readouterr().err


@pytest.mark.parametrize("line", [f"{WGSL} --launch", "opt in.mlir --kernel-config --report"])
@pytest.mark.parametrize("rest", ["kept -o absent/out", "absent/out -o kept", "new -o /dev/full"])
def test_one_unwritable_output_leaves_the_others_as_they_were(folder, capfd, line, rest):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert run(f"{line} {rest}") == 1
    assert re.search("absent/out|/dev/full", capfd.readouterr().err)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_closed_stdout_is_an_error(folder, capfd, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", None)
        assert run(WGSL) == 1
    assert "cannot write the output: stdout is closed" in capfd.readouterr().err


def status_in_a_closed_pipe(*arguments):
    reader, writer = os.pipe()
    os.close(reader)
    code = "import sys; from kconfig.cli.main import main; sys.exit(main())"
    with open(writer, "w") as pipe:
        return subprocess.call([sys.executable, "-c", code, *arguments], stdout=pipe, stderr=pipe)


@pytest.mark.parametrize("line", ["explain", "explain --html -", "run --allow-illegal"])
def test_a_closed_pipe_hides_no_error(line):
    assert status_in_a_closed_pipe(*line.split(), EXAMPLES / "half-written.mlir") == 1


def test_a_run_into_a_closed_pipe_still_writes_its_results(folder):
    assert status_in_a_closed_pipe("run", "in.mlir", "--output", "out.npy") == 0
    assert Path("out.npy").stat().st_size > 256 * 256 * 4


def test_a_shader_into_a_closed_pipe_still_leaves_its_launch_data(folder):
    assert status_in_a_closed_pipe(*WGSL.split(), "--launch", "launch.json") == 0
    assert '"kernels"' in Path("launch.json").read_text()


def test_a_deleted_working_folder_ends_cleanly(folder, capfd):
    shutil.rmtree(folder)
    assert run("opt in.mlir --report new.json") == 1
    assert "cannot read the file" in capfd.readouterr().err


@pytest.mark.parametrize("fault", ["linalg.matmul {kconfig.chunks = 0}", "linalg.matmul )"])
def test_a_part_with_an_expected_error_stays_as_it_was(folder, fault):
    good = Path("in.mlir").read_text()
    bad = good.replace("  %d = linalg.matmul", "  // expected-error @+1 {{}}\n  %d = " + fault)
    Path("in.mlir").write_text(f"{good}// -----\n{bad}")
    assert (
        run("opt --kernel-config --split-input-file --verify-diagnostics in.mlir -o in.mlir") == 0
    )
    first, second = Path("in.mlir").read_text().split("// -----\n")
    assert first != good and second == bad

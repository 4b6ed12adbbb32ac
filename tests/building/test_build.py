"""`kconfig build`, with the real compiler. Faults go in through the search or the compiler."""

import codecs
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from building import built, matmul, spoil_ours

import kconfig
from kconfig.backends.iree import toolchain
from kconfig.backends.iree.cache import FOLDER_VARIABLE
from kconfig.backends.iree.processes import Processes
from kconfig.cli.main import main
from kconfig.targets.table import named_target
from tools.checks.compiler import compile_to, find_tool


@pytest.fixture(autouse=True)
def folder(needs_iree, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def commands(monkeypatch):
    seen, run = [], Processes.run

    def noting(self, command, *rest, **named):
        seen.append(" ".join(command))
        return run(self, command, *rest, **named)

    monkeypatch.setattr(Processes, "run", noting)
    return seen


def odd_compiler(folder, word, action="sleep 600 & echo $! > child.tmp; mv child.tmp child; wait"):
    """The real one, except on an input that has the word. By default it hangs, with a child."""
    script = folder / "iree-compile"
    script.write_text(f"""#!/bin/sh
grep -q {word} /dev/stdin && {{ {action}; }}
exec {find_tool()} "$@"
""")
    script.chmod(0o755)
    return str(script)


def has_ended(pid):
    for _ in range(100):
        try:
            if Path(f"/proc/{pid}/stat").read_text().split()[2] == "Z":
                return True
        except (FileNotFoundError, ProcessLookupError):
            return True
        time.sleep(0.05)
    return False


def test_the_command_writes_a_module_that_loads_and_its_reports(folder, capsys):
    from iree.runtime import VmInstance, VmModule

    (folder / "m.mlir").write_bytes(codecs.BOM_UTF8 + matmul().replace("\n", "\r\n").encode())
    line = "build m.mlir --target mi300x -o m.vmfb --save-mlir s.mlir --report r.json --execute"
    dumps = "--iree-hal-dump-executable-binaries-to dump --iree-hal-dump-executable-benchmarks-to=b"
    assert main(f"{line} -- {dumps}".split()) == 0
    assert ["translation_info" in p.read_text() for p in folder.glob("b/*")] == [True]
    module = VmModule.copy_buffer(VmInstance(), (folder / "m.vmfb").read_bytes())
    assert "main" in module.function_names and list(folder.glob("dump/*.hsaco"))
    (entry,) = json.loads((folder / "r.json").read_text())["dispatches"]
    assert (entry["chosen"], entry["launches"], entry["executed"]) == (
        "kconfig",
        1,
        "matches numpy",
    )
    assert entry["kconfig"]["matrix_instructions"] and entry["iree"]["registers"]
    assert entry["name"] in capsys.readouterr().out
    assert main(["check", "s.mlir", "--Werror"]) == 0


@pytest.mark.parametrize(("always", "chosen"), [(False, "kconfig"), (True, "iree")])
def test_a_pick_that_does_not_compile_is_replaced(monkeypatch, always, chosen):
    spoil_ours(monkeypatch, lambda text: text.replace("MFMA_", "MFMB_"), always)
    result = built(matmul(), cache=False)
    assert result.dispatches[0].chosen == chosen and "our pick does not compile (" in result.table


def test_a_pick_that_never_compiles_is_ended_and_not_remembered(folder, monkeypatch):
    text, tool = matmul(32, 64, 64), odd_compiler(folder, "endless")
    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "find_tool", lambda: tool)
        spoil_ours(patch, lambda text: text + "\n// endless")
        assert "was still compiling after 4 s; candidate 2" in built(text, time_limit=4).table
    assert has_ended(int((folder / "child").read_text()))
    assert "candidate 2" not in built(text, time_limit=4).table


def test_a_killed_compiler_fails_this_build_and_changes_no_later_one(folder, monkeypatch):
    text, tool = matmul(48, 64, 64), odd_compiler(folder, "compilation_info", "kill -9 $$")
    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "find_tool", lambda: tool)
        assert "ended from outside" in kconfig.build(text, target="mi300x").diagnostics[-1].message
    assert built(text).dispatches[0].reason.startswith("our pick")


def test_a_wrong_kernel_is_found_by_default_and_replaced(monkeypatch):
    spoil_ours(monkeypatch, lambda text: text.replace("0.000000e+00", "1.0"))
    (dispatch,) = built(matmul(), cache=False).dispatches
    assert "our pick is wrong when executed" in dispatch.reason
    assert (dispatch.chosen, dispatch.executed) == ("kconfig", "matches numpy")


def test_a_config_that_iree_has_changed_is_never_kept(monkeypatch):
    spoil_ours(monkeypatch, lambda text: re.sub(r"compilation_info = .*>>", "", text), True)
    (dispatch,) = built(matmul(), cache=False, execute=False).dispatches
    assert dispatch.chosen == "iree" and "dropped or changed" in dispatch.reason
    assert dispatch.executed.startswith("not executed")


def test_a_failing_ptxas_leaves_scratch_unknown(monkeypatch):
    monkeypatch.setattr(toolchain, "find_ptxas", lambda: "false")
    result = built(matmul(), "a100", execute=False)
    assert result.dispatches[0].kconfig.scratch_bytes is None
    assert "spills are not known" in str(result.diagnostics[-1])


def test_only_execute_fails_where_a_kernel_cannot_run():
    text = matmul().replace("f16", "f32")
    assert "1 kernel could not be executed" in built(text, "apple").table
    assert not kconfig.build(text, target="apple", execute=True).ok


def test_termination_ends_the_compilers_and_writes_nothing(folder):
    (folder / "m.mlir").write_text(matmul())
    code = f"""if True:
        from kconfig.backends.iree import toolchain
        from kconfig.cli.main import main
        toolchain.find_tool = lambda: {odd_compiler(folder, "compilation_info")!r}
        raise SystemExit(main("build m.mlir --target mi300x -o m.vmfb --no-cache".split()))"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        while not (folder / "child").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert (process.wait(20), process.stderr.read()) == (-signal.SIGTERM, b"")
    assert has_ended(int((folder / "child").read_text())) and not (folder / "m.vmfb").exists()


def test_a_default_that_is_known_to_be_wrong_is_never_kept(monkeypatch):
    text = matmul(64, 192, "?")
    assert "IREE's default is known to be wrong" in built(text).dispatches[0].reason
    spoil_ours(monkeypatch, lambda text: text.replace("pipeline<", "pipeline<No"), always=True)
    (error,) = kconfig.build(text, target="mi300x", cache=False).diagnostics
    assert "no correct build" in error.message and "known to be wrong" in error.notes[-1]


def test_a_written_config_is_verified_and_kept():
    text = kconfig.configure(matmul(), target="mi300x").text
    assert built(text).dispatches[0].chosen == "kept"
    result = kconfig.build(text.replace("size = [", "size = [99"), target="mi300x")
    assert not result.ok and result.diagnostics[0].line == 5


def test_a_tuning_record_comes_first(folder):
    (folder / "m.mlir").write_text(matmul())
    assert (
        main(["tune", "m.mlir", "--target", "mi300x", "--record", "r.jsonl", "-o", "t.mlir"]) == 0
    )
    assert "tuning record's winner" in built(matmul(), tuning_record="r.jsonl").table


def test_the_cache_serves_equal_dispatches_and_survives_damage(folder, monkeypatch, commands):
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder / "own"))

    def translations(text=None, **options):
        commands.clear()
        result = built(text or matmul(), **options)
        return result.module, sum("--compile-to=hal" in c for c in commands)

    module, count = translations()
    assert count == 2 and translations() == (module, 0)
    assert (folder / "own").stat().st_mode & 0o077 == 0
    assert translations(matmul().replace("@main", "@other"))[1] == 0
    assert translations(flags=["--iree-opt-level=O3"])[1] == 2
    with sqlite3.connect(folder / "own/cache.db") as database:
        database.execute("UPDATE Cache SET value = substr(value, 1, 500)")
    database.close()
    for path in (folder / "own").rglob("*.val"):
        path.write_bytes(path.read_bytes().replace(b"fadd", b"fsub") + b" ")
    assert translations() == (module, 2)
    (folder / "own/cache.db").write_bytes(os.urandom(9000))
    result = built(matmul())
    assert result.module == module and "cannot be used" in result.diagnostics[0].message


def test_softmax_and_a_blob_inside_a_dispatch():
    text = """func.func @main(%a: tensor<8x64xf32>, %b: tensor<4xf32>) -> (tensor<8x64xf32>, tensor<4xf32>) {
      %empty = tensor.empty() : tensor<8x64xf32>
      %soft = linalg.softmax dimension(1) ins(%a : tensor<8x64xf32>) outs(%empty : tensor<8x64xf32>) -> tensor<8x64xf32>
      %weights = arith.constant dense_resource<blob> : tensor<4xf32>
      %sum = arith.addf %b, %weights : tensor<4xf32>
      return %soft, %sum : tensor<8x64xf32>, tensor<4xf32>
    }
    {-# dialect_resources: {builtin: {blob: "0x040000000000803F000000400000404000008040"}} #-}
    """  # noqa: E501
    first = built(text)
    assert [each.chosen for each in first.dispatches] == ["kconfig", "kconfig"]
    again = built(first.mlir)
    assert "0000803F00000040" in again.mlir and again.dispatches[1].executed == "matches numpy"


def test_a_long_reduction_with_few_results_is_split():
    result = built(matmul(64, 64, 16384))
    assert len(result.dispatches) == 2 and "is split into" in result.diagnostics[0].message


def test_a_long_reduction_with_many_results_stays_whole():
    assert len(built(matmul(1024, 4096, 11008), "h100", execute=False).dispatches) == 1


def test_a_card_that_is_newer_than_iree():
    result = built(matmul(), "h100")
    assert b".target sm_8" in result.module and "IREE has no sm_90" in str(result.diagnostics[0])
    assert result.dispatches[0].iree.shared_bytes
    assert "needs a driver for CUDA 12.4" in str(result.diagnostics[1])


@pytest.mark.parametrize(
    ("target", "vulkan", "format"),
    [
        ("llvmpipe", False, b"vulkan"),
        ("gfx1100", True, b"vulkan"),
        ("apple/m1-gpu", False, b"metal"),
    ],
)
def test_graphics_apis(target, vulkan, format):
    assert format in built(matmul().replace("f16", "f32"), target, vulkan=vulkan).module


def test_after_an_error_the_output_stays(folder, capsys):
    (folder / "m.mlir").write_text(matmul().replace("return %c", "return %d"))
    (folder / "m.vmfb").write_text("old")
    line = ["build", "m.mlir", "--target", "mi300x", "-o", "m.vmfb"]
    assert main(line) == 1 and "m.mlir:6:10: error: " in capsys.readouterr().err
    assert main([*line, "--", "--compile-to=flow"]) == 2
    assert main([*line, "--", "--no-such"]) == 1 and "--no-such" in capsys.readouterr().err
    assert (folder / "m.vmfb").read_text() == "old"


def test_explain_counts_launches_and_shows_irees_config(folder, capsys):
    text = (
        matmul()
        .replace(
            "  return %c", "  %h = arith.truncf %c : tensor<64x64xf32> to tensor<64x64xf16>\n!"
        )
        .replace(
            "!", matmul().splitlines()[4].replace("%c", "%d").replace("%a", "%h") + "\nreturn %d"
        )
    )
    (folder / "m.mlir").write_text(built(text).mlir)
    assert main(["explain", "m.mlir", "--compare-iree", "--html", "page.html"]) == 0
    said = capsys.readouterr().out
    assert "launches" in said and "beside this one" in said
    assert "beside this one" in (folder / "page.html").read_text()
    (folder / "m.mlir").write_text(matmul().replace("f32", "f16"))
    assert main(["explain", "m.mlir", "--target", "mi300x"]) == 0
    assert "no matrix intrinsic: mi300x has none for f16 x f16 -> f16" in capsys.readouterr().out


def test_tune_takes_a_norm_whose_producer_iree_folds(folder, shared, capsys):
    text = (shared / "cases/hard/rms-norm-f16-gfx942.mlir").read_text()
    (folder / "m.mlir").write_text(compile_to("executable-sources", text, named_target("gfx942")))
    assert main(["tune", "m.mlir", "--record", "r.jsonl", "-o", "t.mlir"]) == 0
    assert "not tuned" not in capsys.readouterr().err


def test_tune_on_wgpu_writes_a_schedule_for_any_target(folder, needs_adapter):
    (folder / "m.mlir").write_text(matmul(16, 16, 16).replace("f16", "f32"))
    line = "tune m.mlir --target sm_75 --backend wgpu --budget 0.1 --record r.jsonl -o t.mlir"
    assert main(line.split()) == 0 and "kconfig.schedule" in (folder / "t.mlir").read_text()


def test_a_model_whose_dispatches_are_formed_already():
    formed = compile_to("executable-sources", matmul(), named_target("mi300x"))
    first = built(formed)
    assert [first.dispatches[0].chosen, built(first.mlir).dispatches[0].chosen] == [
        "kconfig",
        "kept",
    ]
    assert "is for gfx942" in kconfig.build(formed, target="gfx1100").diagnostics[0].message


def test_a_pin_is_met():
    result = built(matmul(attributes="{kconfig.pin = {threads = 128}}"))
    assert "workgroup_size = [128, 1, 1]" in result.mlir and not result.diagnostics


def swapped_matmul(k, attributes=""):
    """By default, IREE gives `mma.sync` the wrong elements of it."""
    maps = ", ".join(f"affine_map<(m, n, k) -> ({each})>" for each in ("k, n", "m, k", "m, n"))
    a, b = f"tensor<64x{k}xf16>", f"tensor<{k}x64xf16>"
    text = matmul(64, 64, k, attributes).replace("matmul", f"contract indexing_maps=[{maps}]")
    return text.replace(f"%a, %b : {a}, {b}", f"%b, %a : {b}, {a}")


LONE = "{lowering_config = #iree_gpu.lowering_config<{workgroup = [1, 32, 0]}>}"


@pytest.mark.parametrize(("k", "attributes"), [(8192, ""), (64, LONE)])
def test_neither_a_split_nor_a_lone_lowering_config_lets_a_wrong_default_in(k, attributes):
    (dispatch,) = built(swapped_matmul(k, attributes), "a100").dispatches
    assert dispatch.chosen == "kconfig" and "known to be wrong" in dispatch.reason


def test_a_split_of_irees_own_never_keeps_a_wrong_default():
    flags = ["--iree-dispatch-creation-enable-split-reduction"]
    parts = kconfig.build(swapped_matmul(16384), target="a100", flags=flags).dispatches
    assert [each.chosen for each in parts] == ["kconfig"] * 2
    assert "known to be wrong" in parts[0].reason


@pytest.mark.parametrize(("target", "place"), [("mi300x", "a@b,c=d"), ("a100", "b,c=d")])
def test_an_edit_to_a_tuning_spec_counts_wherever_it_lies(folder, target, place):
    (spec := folder / place / "spec.mlir").parent.mkdir()
    for threads in (64, 128):
        pinned = matmul(attributes=f"{{kconfig.pin = {{threads = {threads}}}}}")
        (folder / "m.mlir").write_text(pinned)
        assert main(f"emit m.mlir --target {target} --format tuning-spec -o {spec}".split()) == 0
        flags = [f"--iree-codegen-tuning-spec-path={spec}"]
        result = built(matmul(), target, flags=flags, execute=False)
        assert f"workgroup_size = [{threads}, 1, 1]" in result.mlir


def test_a_compiled_module_is_no_model(folder, capsys):
    (folder / "m.vmfb").write_bytes(built(matmul()).module)
    for command in ("build -o x", "run", "explain", "tune"):
        assert main([*command.split(), "m.vmfb", "--target", "mi300x"]) == 1
        assert "give the model that it was built from" in capsys.readouterr().err


def test_an_op_that_a_tuning_spec_sets_is_not_split(folder):
    text = matmul(64, 64, 8192)
    (folder / "m.mlir").write_text(kconfig.configure(text, target="mi300x").text)
    assert (
        main(["emit", "m.mlir", "--target", "mi300x", "--format", "tuning-spec", "-o", "spec.mlir"])
        == 0
    )
    (dispatch,) = built(text, flags=["--iree-codegen-tuning-spec-path=spec.mlir"]).dispatches
    assert dispatch.chosen == "kept"


@pytest.mark.parametrize("stage", ["stream", "executable-sources"])
@pytest.mark.parametrize("is_bytecode", [False, True])
def test_a_scheduled_model_keeps_its_launches(stage, is_bytecode):
    model = compile_to(stage, matmul(), named_target("mi300x")).encode()
    if is_bytecode:
        command = [find_tool("iree-opt"), "--emit-bytecode"]
        model = subprocess.run(command, input=model, capture_output=True, check=True).stdout
    assert [(each.chosen, each.launches) for each in built(model).dispatches] == [("kconfig", 1)]


def test_flags_that_would_be_lost_or_lose_a_file_are_refused(folder):
    (folder / "m.mlir").write_text(matmul())
    (folder / "w.irpa").write_text("weights")
    line = ["build", "m.mlir", "--target", "mi300x", "-o", "w.irpa", "--"]
    assert main([*line, "--iree-hal-substitute-executable-configurations-from=."]) == 2
    assert main([*line, "--iree-parameter-import=model=w.irpa"]) == 2
    assert (folder / "w.irpa").read_text() == "weights"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process")
def test_a_compiler_has_a_limit_that_outlasts_kconfig():
    assert Processes().run(["sh", "-c", "sleep 0.3; ulimit -t"], 5).output == "20\n"


def test_execute_runs_code_for_vulkan_on_the_device(needs_adapter):
    (dispatch,) = built(matmul(8, 32, 8).replace("f16", "f32"), "llvmpipe", execute=True).dispatches
    assert dispatch.executed == "matches numpy"

"""`kconfig build`, with the real compiler. Faults go in through the search or the compiler."""

import codecs
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
from kconfig.workflows.execute import KernelVerdict

import kconfig
from kconfig.backends.iree import stages
from kconfig.backends.iree.cache import FOLDER_VARIABLE
from kconfig.backends.iree.processes import Processes
from kconfig.cli.main import main
from kconfig.targets.table import named_target
from kconfig.workflows.building import candidates, choice
from tools.checks.compiler import compile_to, find_tool


def matmul(m=64, n=64, k=64, attributes=""):
    a, b, c = f"tensor<{m}x{k}xf16>", f"tensor<{k}x{n}xf16>", f"tensor<{m}x{n}xf32>"
    return f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : {c}
  %start = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
  %c = linalg.matmul {attributes} ins(%a, %b : {a}, {b}) outs(%start : {c}) -> {c}
  return %c : {c}
}}
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def folder(needs_iree, cache, tmp_path, monkeypatch):
    monkeypatch.setenv(FOLDER_VARIABLE, str(cache))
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


def built(text, target="mi300x", **options):
    result = kconfig.build(text, target=target, **options)
    assert result.ok, result.diagnostics
    return result


def spoil_pick(monkeypatch, spoil, always=False):
    """Changes the text of the first candidate, behind the back of the rules."""
    write, calls = candidates.Candidates._written, []

    def spoilt(self, *arguments, **named):
        candidate = write(self, *arguments, **named)
        if always or not calls:
            calls.append(candidate)
            candidate.written.text = spoil(self._source.text, candidate.written.text)
        return candidate

    monkeypatch.setattr(candidates.Candidates, "_written", spoilt)


def hanging_compiler(folder, word):
    """The real one, except that it hangs, with a child, on an executable that has the word."""
    script = folder / "iree-compile"
    script.write_text(f"""#!/bin/sh
[ "$1" = --version ] && exec {find_tool()} --version
cat > input.$$
if grep -q {word} input.$$; then sleep 600 & echo $! > child.tmp; mv child.tmp child; wait; fi
exec {find_tool()} "$@" < input.$$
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


def test_a_pick_that_spills_gives_way(monkeypatch):
    config = (
        "compilation_info = #iree_codegen.compilation_info<lowering_config = "
        "#iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_32x32x8_F16>, "
        "promote_operands = [0, 1], reduction = [0, 0, 1], subgroup = [4, 2, 0], "
        "workgroup = [512, 256, 0]}>, translation_info = #iree_codegen.translation_info<pipeline = "
        "#iree_gpu.pipeline<TileAndFuse> workgroup_size = [1024, 1, 1] subgroup_size = 64>>"
    )
    spoil_pick(monkeypatch, lambda bare, _: bare.replace(".matmul ", f".matmul {{{config}}} "))
    result = built(matmul(512, 256, 64))
    (dispatch,) = result.dispatches
    assert dispatch.chosen == "kconfig" and dispatch.kconfig.scratch_bytes == 0
    assert "our pick has" in result.table and "bytes of scratch; candidate 2" in result.table


@pytest.mark.parametrize(("always", "chosen"), [(False, "kconfig"), (True, "iree")])
def test_a_pick_that_does_not_compile_gives_way(monkeypatch, always, chosen):
    spoil_pick(monkeypatch, lambda _, text: text.replace("MFMA_", "MFMB_"), always)
    result = built(matmul())
    assert result.dispatches[0].chosen == chosen and "our pick does not compile (" in result.table


def test_a_pick_that_never_compiles_is_ended_and_gives_way(folder, monkeypatch):
    tool = hanging_compiler(folder, "endless")
    monkeypatch.setattr(stages, "find_tool", lambda: tool)
    spoil_pick(monkeypatch, lambda _, text: text + "\n// endless")
    result = built(matmul(), time_limit=4)
    assert "our pick was still compiling after 4 s; candidate 2" in result.table
    assert has_ended(int((folder / "child").read_text()))


def test_a_pick_that_is_wrong_on_the_emulator_gives_way(monkeypatch):
    verdicts = iter([KernelVerdict(None, "a race", True), KernelVerdict(None, "matches numpy")])
    monkeypatch.setattr(choice, "execute_text", lambda *_: [next(verdicts)])
    assert "wrong when executed (a race); candidate 2" in built(matmul(), execute=True).table


def test_termination_ends_the_compilers_and_writes_nothing(folder):
    (folder / "m.mlir").write_text(matmul())
    code = f"""if True:
        from kconfig.backends.iree import stages
        from kconfig.cli.main import main
        stages.find_tool = lambda: {hanging_compiler(folder, "compilation_info")!r}
        raise SystemExit(main("build m.mlir --target mi300x -o m.vmfb".split()))"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as process:
        while not (folder / "child").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert (process.wait(20), process.stderr.read()) == (130, b"")
    assert has_ended(int((folder / "child").read_text())) and not (folder / "m.vmfb").exists()


def test_a_default_that_is_known_to_be_wrong_is_never_kept(monkeypatch):
    text = matmul(64, 192, "?")
    assert "IREE's default is known to be wrong" in built(text).dispatches[0].reason
    spoil_pick(monkeypatch, lambda _, text: text.replace("pipeline<", "pipeline<No"), always=True)
    (error,) = kconfig.build(text, target="mi300x").diagnostics
    assert "no sound build" in error.message and "known to be wrong" in error.notes[-1]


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
    assert [each.chosen for each in built(text).dispatches] == ["kconfig", "kconfig"]


def test_a_long_reduction_with_few_results_is_split():
    result = built(matmul(64, 64, 16384))
    assert len(result.dispatches) == 2 and "is split into" in result.diagnostics[0].message


def test_a_card_that_is_newer_than_iree():
    result = built(matmul(), "h100")
    assert b".target sm_8" in result.module and "IREE has no sm_90" in str(result.diagnostics[0])
    assert result.dispatches[0].iree.shared_bytes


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
    assert Processes().run(["sh", "-c", "read _; ulimit -t"], b"\n", 5).stdout == b"20\n"


def test_execute_runs_code_for_vulkan_on_the_device(needs_adapter):
    (dispatch,) = built(matmul(8, 32, 8).replace("f16", "f32"), "llvmpipe", execute=True).dispatches
    assert dispatch.executed == "matches numpy"

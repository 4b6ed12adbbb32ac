"""`kconfig check`."""

import codecs
import json
import os
import re
from pathlib import Path

import attr
import pytest
import sarif_om

from kconfig.cli.main import main
from kconfig.targets.table import named_target
from kconfig.workflows.check import CheckRequest, check_file

BARE = """func.func @f(%a: tensor<64x64xf16>, %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
  // caf\u00e9
  %r = linalg.matmul ATTRIBUTES ins(%a, %a : tensor<64x64xf16>, tensor<64x64xf16>)
    outs(%c : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %r : tensor<64x64xf32>
}
"""
LEGAL = BARE.replace(
    "ATTRIBUTES",
    "{compilation_info = #iree_codegen.compilation_info<lowering_config = "
    "#iree_gpu.lowering_config<{mma_kind = #iree_gpu.mma_layout<MFMA_F32_16x16x16_F16>, "
    "promote_operands = [0, 1], reduction = [0, 0, 32], subgroup_basis = [[2, 2, 1], [0, 1, 2]], "
    "workgroup = [32, 32, 0]}>, translation_info = #iree_codegen.translation_info<pipeline = "
    "#iree_gpu.pipeline<VectorDistribute> workgroup_size = [256, 1, 1] subgroup_size = 64>>}",
)
ILLEGAL = LEGAL.replace("[256,", "[128,")
WASTEFUL = LEGAL.replace("[256,", "[512,")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def check(capsys):
    def run(*words, status=0, **files):
        for name, text in files.items():
            Path(f"{name}.mlir").write_text(text)
        assert main(["check", "--target", "gfx942", *words]) == status
        return capsys.readouterr()

    return run


def test_folders_are_searched_and_configs_counted(folder, check):
    (folder / ".hidden").mkdir()
    (folder / ".hidden/bad.mlir").write_text(ILLEGAL)
    assert "checked 2 configs in 2 files: 0 errors" in check(".", "a.mlir", a=LEGAL, b=LEGAL).out
    said = check(".", "absent.mlir", c="func.func @f(", status=1)
    assert "c.mlir:1:" in said.err and "absent.mlir: error" in said.err and "2 configs" in said.out


def test_finding_no_config_fails(check):
    assert "no config was found" in check(".", a=BARE.replace("ATTRIBUTES", ""), status=1).err
    check(".", "--allow-empty")


def test_a_tuning_spec_counts(check, shared):
    assert "checked 1 config " in check(str(shared / "cases/tuning-spec.mlir")).out


def test_silencing(check):
    rule = re.search(r"warning: .*\[(.*)\]", check(".", a=WASTEFUL).err)[1]
    check(".", "--Werror", status=1)
    check(".", "--Werror", "--ignore", rule)
    assert "did you mean" in check(".", "--ignore", rule[:-1], status=2).err
    silenced = WASTEFUL.replace("// caf", f"// kconfig: ignore {rule} caf")
    check(".", "--Werror", a=silenced)
    assert (
        "1 error" in check(".", "--Werror", a=silenced + WASTEFUL.replace("@f", "@g"), status=1).out
    )
    error = ILLEGAL.replace("// caf", "// kconfig: ignore thread-coverage caf")
    assert "silences only warnings" in check(".", a=error, status=1).err


def test_fix_changes_no_other_byte(folder, check):
    def dressed(text):
        return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() + b"// \xff"

    (folder / "a.mlir").write_bytes(dressed(ILLEGAL))
    assert "a.mlir:3:8: note: fixed thread-coverage" in check(".", "--fix").err
    assert (folder / "a.mlir").read_bytes() == dressed(LEGAL)
    misspelt = LEGAL.replace("{compilation_info", "{compilation_inf")
    assert "not fixed" in check(".", "--fix", a=misspelt, status=1).err
    assert (folder / "a.mlir").read_text() == misspelt


def test_fix_mends_each_illegal_case_or_says_why_not(folder, shared):
    cases = map(json.loads, (shared / "cases/legality.jsonl").read_text().splitlines())
    for case in (each for each in cases if not each["legal"]):
        (folder / "a.mlir").write_text(case["mlir"])
        target = named_target(case["target"])
        fixed = check_file("a.mlir", target, CheckRequest(fix=True))
        assert fixed.fixed == 1, [each.message for each in fixed.diagnostics]
        (folder / "a.mlir").write_bytes(b"".join(fixed.content))
        again = check_file("a.mlir", target, CheckRequest())
        assert again.configs == 1 and all(each.level != "error" for each in again.diagnostics)


def test_execute_adds_the_emulators_verdict(check, needs_iree):
    assert "1 executed and right" in check(".", "--execute", a=LEGAL).out
    said = check(".", "--execute", "--ignore", "thread-coverage", a=ILLEGAL, status=1).err
    assert "a.mlir:3:8: error: execution: " in said


def test_execute_fails_where_nothing_can_run(check, needs_iree):
    Path("m.mlir").write_text(LEGAL)
    assert main(["emit", "m.mlir", "--format=tuning-spec", "--target=gfx942", "-o", "s.mlir"]) == 0
    assert "no kernel was executed" in check("s.mlir", "--execute", status=1).err


SARIF_TYPES = {
    "runs": "Run",
    "tool": "Tool",
    "driver": "ToolComponent",
    "rules": "ReportingDescriptor",
    "shortDescription": "MultiformatMessageString",
    "invocations": "Invocation",
    "toolExecutionNotifications": "Notification",
    "results": "Result",
    "message": "Message",
    "locations": "Location",
    "physicalLocation": "PhysicalLocation",
    "artifactLocation": "ArtifactLocation",
    "region": "Region",
}


def as_sarif(value, kind):
    """Microsoft's classes are generated from the schema, and refuse unknown and missing keys."""
    if isinstance(value, list):
        return [as_sarif(each, kind) for each in value]
    made = getattr(sarif_om, kind)
    names = {each.metadata["schema_property_name"]: each.name for each in attr.fields(made)}
    inner = {k: as_sarif(v, SARIF_TYPES[k]) for k, v in value.items() if k in SARIF_TYPES}
    return made(**{names[key]: each for key, each in (value | inner).items()})


def test_formats_for_machines_keep_user_text_as_text(folder, check):
    (folder / "a,b: 1%\n::error::x.mlir").write_text(ILLEGAL)
    report = json.loads(check(".", "--format", "json", b="(", status=1).out)
    assert [(d["rule"], d["line"]) for d in report["diagnostics"]] == [
        ("thread-coverage", 3),
        (None, 1),
    ]
    log = as_sarif(json.loads(check(".", "--format", "sarif", status=1).out), "SarifLog")
    first, second = log.runs[0].results
    assert (first.rule_id, first.level, second.rule_id) == ("thread-coverage", "error", "input")
    uri = first.locations[0].physical_location.artifact_location.uri
    assert uri == "a%2Cb%3A%201%25%0A%3A%3Aerror%3A%3Ax.mlir"
    line, _ = check(".", "--format", "github", status=1).out.splitlines()
    assert line.startswith(
        "::error file=a%2Cb%3A 1%25%0A%3A%3Aerror%3A%3Ax.mlir,line=3,col=8,title="
    )


def test_fix_changes_nothing_for_a_device_that_is_only_assumed(folder, capsys):
    (folder / "a.mlir").write_text(ILLEGAL)
    assert main(["check", ".", "--fix"]) == 1
    assert "name the device with --target" in capsys.readouterr().err
    assert (folder / "a.mlir").read_text() == ILLEGAL


def test_a_folder_may_hold_an_editors_lock_and_a_pipe(folder, check):
    (folder / ".#a.mlir").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.mlir")
    assert "in 1 file: 0 errors" in check(".", a=LEGAL).out


@pytest.mark.parametrize("text", [ILLEGAL, "\0"])
def test_a_files_name_starts_no_line_of_its_own(folder, check, text):
    (folder / "a\n::error::\x1b[31m.mlir").write_text(text)
    said = check(".", status=1).err
    assert "a?::error::?[31m.mlir" in said and "\n::" not in said and "\x1b" not in said


def as_of_old(text):
    for new, old in (
        ("pipeline = #iree_gpu.pipeline<VectorDistribute>", "LLVMGPUVectorDistribute"),
        ("subgroup_basis = [[2, 1, 1], [0, 1, 2]]", "subgroup_m_count = 2, subgroup_n_count = 1"),
        ("prefetch_num_stages = 2", "prefetch_shared_memory = true"),
        ("MFMA_F32_16x16x16_F16", "MFMA_F16_16x16x16_F32"),
    ):
        assert new in text
        text = text.replace(new, old)
    return text


def test_fix_brings_old_spellings_up_to_date(check):
    options = "gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>"
    new = LEGAL.replace("[[2, 2, 1]", "[[2, 1, 1]").replace("[256,", "[128,")
    new = new.replace("= 64>>", f"= 64, {{{options}}}>>").replace("@f", "@thread_basis")
    new += "// Once LLVMGPUTileAndFuse.\n"
    Path("model.mlir").write_text(new)
    assert (
        main(["emit", "model.mlir", "--format=tuning-spec", "--target=gfx942", "-o", "spec.mlir"])
        == 0
    )
    for text in (new, Path("spec.mlir").read_text()):
        assert "[old-spelling]" in check("a.mlir", a=as_of_old(text)).err
        assert "0 warnings, 1 fixed" in check("a.mlir", "--fix").out
        assert Path("a.mlir").read_text() == text


def test_sarif_rules_have_the_texts_that_github_requires(check):
    said = check(".", "--format", "sarif", status=1, a=ILLEGAL, b=WASTEFUL, c="func.func @f(")
    rules = json.loads(said.out)["runs"][0]["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == ["input", "surplus-threads", "thread-coverage"]
    for rule in rules:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))

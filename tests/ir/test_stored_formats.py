"""Schedules and tuning records that users have saved.

The texts here stand for their files: add, but never edit.
"""

import json
import re

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.ir.source import Source
from kconfig.passes import KernelConfig
from kconfig.schedule.schedule import Schedule
from kconfig.standalone.records import Key, append
from kconfig.strategies.portable.strategy import Portable
from kconfig.targets.table import named_target
from kconfig.workflows.configure import Processed, process
from tools.checks import compare
from tools.generators import programs

TARGET = named_target("apple/m1-gpu")

VERSION_1 = """\
func.func @project(%a: tensor<1000x256xf16>, %b: tensor<256x512xf16>, %c: tensor<1000x512xf32>)
    -> tensor<1000x512xf32> {
  %0 = linalg.matmul {kconfig.schedule = {
      version = 1 : i64,
      workgroup_size = [32, 4, 1],
      subgroup_size = 32 : i64,
      tile = [32, 64, 16],
      threads = [8, 16, 1],
      vector = [2, 4, 4],
      order = [2, 0, 1],
      staged = [0, 1],
      fold = [10, 6]}}
    ins(%a, %b : tensor<1000x256xf16>, tensor<256x512xf16>)
    outs(%c : tensor<1000x512xf32>) -> tensor<1000x512xf32>
  return %0 : tensor<1000x512xf32>
}
"""


def errors(result: Processed) -> list[str]:
    return [each.message for each in result.diagnostics if each.level is Level.ERROR]


def test_version_1_verifies_with_the_same_figures() -> None:
    result = compare.verify(VERSION_1, TARGET)
    assert result.diagnostics == []
    (plan,) = (outcome.plan for outcome in result.outcomes if outcome.plan)
    strategy = Portable((32, 64, 16), (8, 16, 1), (2, 4, 4), (2, 0, 1), (0, 1), (10, 6))
    assert plan.schedule == Schedule((32, 4, 1), 32, strategy)
    assert plan.shared_bytes == (32 * 16 + 16 * 64) * 2
    assert plan.workgroups == 32 * 8
    assert plan.grid() == (10, 6, 5)


def test_version_1_is_kept_byte_for_byte() -> None:
    result = compare.configure(VERSION_1, TARGET)
    assert result.text == VERSION_1
    assert [outcome.status for outcome in result.outcomes] == ["kept"]


def test_the_sample_has_every_key_that_is_written_today() -> None:
    written = compare.configure(VERSION_1, TARGET, overwrite=True).text
    entries = written.partition("kconfig.schedule = {")[2].partition("}")[0]
    keys = re.findall(r"(\w+) = ", entries)
    assert re.search(r"version = 1\b", entries)
    assert [key for key in keys if f"  {key} = " not in VERSION_1] == []


@pytest.mark.parametrize(
    "later",
    [
        "version = 2 : i64,",
        "version = 2 : i64, swizzle = [4, 4],",
    ],
)
def test_a_later_version_is_refused_by_name(later: str) -> None:
    """Its new keys are no misspellings, so the version is the one thing to report."""
    text = VERSION_1.replace("version = 1 : i64,", later)
    for result in compare.verify(text, TARGET), compare.configure(text, TARGET):
        (error,) = errors(result)
        assert "kconfig.schedule has version 2" in error
        assert "reads version 1" in error
        assert (result.failed, result.text) == (True, text)


_APPLE_KEY = (
    '{"kconfig_record": 1, "kernel": "1000x512x256:02913b4e08edcc2c", '
    '"device": "apple:d8e706e8a4e8a4b5", "adapter": "Apple M1 on Metal", "target": "apple/m1-gpu", '
)
_SMALL, _LARGE = (
    f'"kconfig.schedule = {{workgroup_size = [64, 1, 1], tile = [{rows}, 32, 4], threads = '
    '[8, 8, 1], vector = [1, 4, 4], order = [0, 1, 2], staged = [1], fold = [999, 1], version = 1}"'
    for rows in (24, 40)
)
RECORD_VERSION_1 = (
    f'{_APPLE_KEY}"event": "started", "config": {_SMALL}}}\n'
    f'{_APPLE_KEY}"event": "interrupted", "config": {_SMALL}}}\n'
    f'{_APPLE_KEY}"event": "timed", "config": {_SMALL}, "seconds": 0.0011}}\n'
    f'{_APPLE_KEY}"event": "timed", "config": {_LARGE}, "seconds": 0.0012}}\n'
    f'{_APPLE_KEY}"event": "failed", "config": "kconfig.schedule = {{}}", "why": "it hung"}}\n'
    f'{_APPLE_KEY}"event": "ranked", "ranking": [[{_LARGE}, 0.0012], [{_SMALL}, 0.0013]]}}\n'
    '{"kconfig_record": 1, "kernel": "16x1024x64x1024x64:5e1a1afa0697b292", '
    '"device": "gfx942:7ade99522ea9706a", "adapter": "", "target": "gfx942", "event": "ranked", '
    '"ranking": [["translation_info = #iree_codegen.translation_info<pipeline = '
    "#iree_gpu.pipeline<VectorDistribute> workgroup_size = [128, 1, 1] subgroup_size = 64>, "
    "lowering_config = #iree_gpu.lowering_config<{promote_operands = [0, 1, 2], "
    "reduction = [0, 0, 0, 32, 0], workgroup = [1, 64, 0, 0, 64]}>, "
    "qk_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = "
    "#iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>, promote_operands = [0, 1], "
    "subgroup_basis = [[1, 2, 1, 1, 1], [0, 1, 2, 3]]}>}, "
    "pv_attrs = {lowering_config = #iree_gpu.lowering_config<{mma_kind = "
    "#iree_gpu.mma_layout<MFMA_F32_16x16x16_F16, col_major = true>, promote_operands = [1], "
    'subgroup_basis = [[1, 2, 1, 1, 1], [0, 1, 3, 4]]}>}", null], ["", null]]}\n'
)


@pytest.mark.parametrize(
    ("text", "target", "written"),
    [
        (VERSION_1, "apple/m1-gpu", "tile = [40, 32, 4]"),
        (
            programs.with_config(programs.attention(16, 1024, 1024, 64, "f16")),
            "gfx942",
            "reduction = [0, 0, 0, 32, 0], workgroup = [1, 64, 0, 0, 64]",
        ),
    ],
    ids=["portable", "iree"],
)
def test_a_tuning_record_of_version_1_applies(tmp_path, text, target, written):
    """This also pins the keys: a change to what they digest would orphan every record."""
    (record := tmp_path / "record.jsonl").write_text(RECORD_VERSION_1)
    tuned = KernelConfig(overwrite=True, record=str(record))
    result = process(Source("input", text), [tuned], named_target(target))
    assert "decided 1 of 1" in result.diagnostics[0].message
    assert written in result.text


def test_a_record_is_still_written_as_version_1(tmp_path):
    line = RECORD_VERSION_1.splitlines(keepends=True)[2]
    fields = json.loads(line)
    key = Key(fields["kernel"], fields["device"], fields["adapter"])
    append(
        str(tmp_path / "record"), key, TARGET.name, "timed", config=fields["config"], seconds=0.0011
    )
    assert (tmp_path / "record").read_text() == line

"""The cases, reports, workloads and models of `../shared`, read in place."""

import json
import re
from collections import Counter
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.parse import parse_target
from kconfig.targets.table import named_target, target_names
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed
from tools.checks import compare, compiler, conformance
from tools.checks.execution import Status, execute
from tools.generators import workload_table

REASONS = {
    "axis-limit": "axis-limit",
    "foreign-intrinsic": "intrinsic-target",
    "intrinsic-type": "intrinsic-type",
    "partial-subgroup": "whole-subgroups",
    "shared-memory": "shared-memory",
    "subgroup-size": "subgroup-size",
    "thread-limit": "thread-limit",
    "too-few-threads": "thread-coverage",
    "zero": "positive-size",
}
"""For each change that makes a case illegal, the rule that must say so."""
REPORTS = 20
MODELS = (
    "minilm.debuginfo",
    "minilm.dispatches",
    "minilm.input",
    "minilm.torch-mlir",
    "resnet18-f16.dispatches",
    "resnet18-f16.input",
)

Entry = dict[str, Any]


def messages(result: Processed, *levels: Level) -> list[str]:
    return [each.message for each in result.diagnostics if each.level in levels]


def plans_of(result: Processed) -> list[LaunchPlan]:
    return [outcome.plan for outcome in result.outcomes if outcome.plan]


@pytest.fixture(scope="module")
def legality(shared: Path) -> list[tuple[int, Entry, Processed]]:
    """Each case with its line number and the verifier's result."""
    entries = map(json.loads, (shared / "cases/legality.jsonl").read_text().splitlines())
    return [
        (line, entry, compare.verify(entry["mlir"], parse_target(entry["target"])))
        for line, entry in enumerate(entries, 1)
    ]


def test_every_case_gets_the_right_verdict(legality: list[tuple[int, Entry, Processed]]) -> None:
    assert len(legality) == 150
    assert [line for line, entry, result in legality if result.failed == entry["legal"]] == []


@pytest.mark.parametrize("change", REASONS)
def test_illegal_cases_are_refused_first_for_their_real_reason(
    change: str, legality: list[tuple[int, Entry, Processed]]
) -> None:
    said = {
        line: compare.rules_in(result, Level.ERROR)
        for line, entry, result in legality
        if entry["change"] == change
    }
    assert said
    assert {line: rules for line, rules in said.items() if rules[:1] != [REASONS[change]]} == {}


def test_legal_cases_pass_in_silence(legality: list[tuple[int, Entry, Processed]]) -> None:
    said = {line: messages(result, *Level) for line, entry, result in legality if entry["legal"]}
    assert len(said) == 56
    assert {line: words for line, words in said.items() if words} == {}


def test_shared_bytes_equal_the_assemblys(legality: list[tuple[int, Entry, Processed]]) -> None:
    figures = {
        line: ([plan.shared_bytes for plan in plans_of(result)], [entry["iree"]["shared_bytes"]])
        for line, entry, result in legality
        if entry["legal"] and "shared_bytes" in entry["iree"]
    }
    assert figures
    assert {line: pair for line, pair in figures.items() if pair[0] != pair[1]} == {}


@pytest.fixture(scope="module")
def reports(shared: Path) -> list[tuple[Entry, str, Target]]:
    folder = shared / "cases/reports"
    entries = json.loads((folder / "expected.json").read_text())
    assert {entry["file"] for entry in entries} == {path.name for path in folder.glob("*.mlir")}
    assert len(entries) == REPORTS
    return [(e, (folder / e["file"]).read_text(), parse_target(e["target"])) for e in entries]


def meets(plan: LaunchPlan, key: str, wanted: Any) -> bool:
    size, grid = plan.schedule.workgroup_size, plan.grid()
    return {
        "shared_max": lambda: plan.shared_bytes <= wanted,
        "intrinsic": lambda: bool(plan.tiling.intrinsic) == wanted,
        "workgroups_min": lambda: prod(grid) >= wanted,
        "count_max": lambda: all(n <= most for n, most in zip(grid, wanted, strict=True)),
        "threads_per_axis_below": lambda: all(
            count * threads < wanted for count, threads in zip(grid, size, strict=True)
        ),
        "threads_max": lambda: prod(size) <= wanted,
        "threads_multiple": lambda: prod(size) % wanted == 0,
    }[key]()


@pytest.mark.parametrize("number", range(REPORTS))
def test_report_has_its_expected_outcome(
    number: int, reports: list[tuple[Entry, str, Target]]
) -> None:
    entry, text, target = reports[number]
    result = compare.configure(text, target)
    errors = messages(result, Level.ERROR)
    if "error" in entry:
        named = [set(re.findall(r"\d+", error)) for error in errors]
        assert any(figures >= set(entry["error"]) for figures in named), (entry["file"], errors)
        assert (result.failed, result.text) == (True, text)
        return
    assert errors == [], entry["file"]
    if entry.get("may_skip") and not plans_of(result):
        assert result.text == text
        assert messages(result, Level.REMARK)
        return
    assert plans_of(result), entry["file"]
    for plan in plans_of(result):
        assert plan.schedule.workgroup_size[1:] == (1, 1), entry["file"]
        for key in entry.keys() - {"file", "target", "may_skip"}:
            assert meets(plan, key, entry[key]), (entry["file"], key, plan.schedule)


@pytest.mark.usefixtures("needs_iree")
def test_iree_builds_the_reports_with_our_configs(reports: list[tuple[Entry, str, Target]]) -> None:
    faults = {}
    for entry, text, target in reports:
        if not target.iree_codegen or "error" in entry or entry.get("may_skip"):
            continue
        result, flags = compare.configure(text, target), []
        if "config-dropped" in compare.rules_in(result, Level.WARNING) or not plans_of(result):
            dispatches = compiler.compile_to("executable-sources", text, target)
            result, flags = compare.configure(dispatches, target), [compare.FROM_DISPATCHES]
        assert compare.configured_plans(result), entry["file"]
        faults[entry["file"]] = compare.check_with_iree(result, target, *flags).faults
    assert len(faults) >= 9
    assert {file: found for file, found in faults.items() if found} == {}


def distinct_targets() -> list[str]:
    """One name for each set of limits. The figures left out only rank the legal configs."""
    speeds = "compute_units", "typical_compute_units", "clock_ghz", "memory_gb_per_second"
    rates = "vector_fma_per_clock", "matrix_fma_per_clock", "local_bytes_per_clock"
    occupancy = "max_subgroups_per_unit", "max_workgroups_per_unit", "shared_bytes_per_unit"
    granules = "register_granule", "shared_granule_bytes", "shared_reserved_bytes"
    naming = "name", "arch", "iree_target"
    ignored: dict[str, Any] = dict.fromkeys((*naming, *speeds, *rates, *occupancy, *granules))
    names = {replace(named_target(name), **ignored): name for name in reversed(target_names())}
    return sorted(names.values())


@pytest.mark.parametrize(("turn", "name"), list(enumerate(distinct_targets())))
def test_every_workload_gets_a_legal_flat_config(turn: int, name: str, shared: Path) -> None:
    """Each target takes a quarter of them, in turns."""
    workloads = workload_table.workloads(shared / "workloads.csv")
    assert len(workloads) == 36
    for row, text in workloads[turn % 4 :: 4]:
        result = compare.configure(text, named_target(name))
        assert messages(result, Level.ERROR) == [], row["name"]
        sizes = [plan.schedule.workgroup_size[1:] for plan in plans_of(result)]
        assert sizes == [(1, 1)], (row["name"], messages(result, *Level))


def is_subsequence(part: str, whole: str) -> bool:
    rest = iter(whole)
    return all(character in rest for character in part)


@pytest.mark.parametrize("model", MODELS)
def test_model_only_gains_attributes_and_only_once(model: str, shared: Path) -> None:
    text, target = (shared / f"models/{model}.mlir").read_text(), named_target("gfx942")
    first = compare.configure(text, target)
    assert messages(first, Level.ERROR) == []
    assert compare.configured_plans(first)
    pairs = zip(text.split("\n"), first.text.split("\n"), strict=True)
    for before, after in (pair for pair in pairs if pair[0] != pair[1]):
        assert is_subsequence(before, after)
        assert re.search(r"lowering_config|translation_info", after)
    second = compare.configure(first.text, target)
    assert second.text == first.text
    statuses = [Counter(outcome.status for outcome in each.outcomes) for each in (first, second)]
    assert statuses[1]["kept"] == statuses[0]["configured"]


def test_each_miscompiled_file_is_refused_and_our_pick_for_it_is_right(shared, needs_iree):
    paths = sorted((shared / "cases" / "miscompiled").glob("*.mlir"))
    assert paths
    for path in paths:
        text = path.read_text()
        flags = dict(re.findall(r"--(\w+) (\w+)", text.splitlines()[0]))
        target = named_target(flags["target"])
        assert compare.verify(text, target).failed, path.name
        ours = conformance.configure_as_advised(text, target)
        assert compare.configured_plans(ours), path.name
        executed = execute(ours.text, target, int(flags.get("dynamic", 75)))
        assert executed.status is Status.RIGHT, (path.name, executed.detail)

"""The kernels of `../shared/cases/hard`, configured as dispatches and built by IREE."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import pytest

from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.ir.diagnostics import SkipCause
from kconfig.schedule.schedule import LaunchPlan
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from kconfig.workflows.configure import Processed
from tools.benchmarks.against_iree import executables
from tools.benchmarks.traffic import traffic
from tools.checks import compare, compiler
from tools.checks.execution import Status, execute

CASES = """argmax-vocab-gfx942 attention-1370-a100 attention-1500-gfx942
    attention-decode-mask-gfx942 conv-96-channels-mi300x
    attention-f32-hd80-gfx1150 attention-paged-decode-gfx1100 attention-prefill-divisor-gfx942
    conv-dgrad-chwf-gfx942 layernorm-channels-gfx1100 layernorm-one-row-mi300x matmul-aligned-sm80
    matmul-deep-k-gfx950 matmul-gfx1250 matmul-int4-8-rows-gfx942 matmul-mxfp4-gfx950 matmul-sm120
    matvec-int4-gfx1100 rms-norm-f16-gfx942 twin-products-gfx942 widen-576-gfx942""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Dispatch:
    source: str
    result: Processed
    kernel: BuiltKernel
    assembly: str

    @property
    def plan(self) -> LaunchPlan:
        (plan,) = compare.configured_plans(self.result).values()
        return plan


@dataclass(frozen=True)
class Case:
    entry: dict[str, Any]
    expected: str
    target: Target
    dispatches: list[Dispatch]


class Cases(dict[str, Case]):
    """Each is built when it is first asked for."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.scratch = folder, scratch
        self.entries = {e["file"]: e for e in json.loads((folder / "expected.json").read_text())}

    def __missing__(self, name: str) -> Case:
        entry, text = self.entries[f"{name}.mlir"], (self.folder / f"{name}.mlir").read_text()
        target = parse_target(entry["target"])
        expected = "".join(re.findall(r"// Expected: (.*)", text))
        self[name] = Case(entry, expected, target, list(self._dispatches(name, text, target)))
        return self[name]

    def _dispatches(self, name: str, text: str, target: Target) -> Iterator[Dispatch]:
        for number, source in enumerate(executables(text, target, self.scratch)):
            result, folder = compare.configure(source, target), self.scratch / f"{name}{number}"
            kind = "intermediates" if target.family.has_assembly else "binaries"
            dump = f"--iree-hal-dump-executable-{kind}-to={folder}"
            output = "-o", str(self.scratch / "executable")
            compiler.run_compiler(
                result.text, target, ["--compile-mode=hal-executable", dump, *output]
            )
            assembly = "".join(path.read_text() for path in folder.glob("*.rocmasm"))
            yield Dispatch(source, result, next(compiler.kernels_in(folder)), assembly)


@pytest.fixture(scope="module")
def cases(shared: Path, needs_iree: None, tmp_path_factory: pytest.TempPathFactory) -> Cases:
    return Cases(shared / "cases/hard", tmp_path_factory.mktemp("hard"))


def test_no_case_is_left_out(cases: Cases) -> None:
    elsewhere = {"hand-conv-two-k-loops-gfx942", "matmul-small-deep-mi300x"}
    assert {file.removesuffix(".mlir") for file in cases.entries} == {*CASES, *elsewhere}


@pytest.mark.parametrize("name", CASES)
def test_case_has_its_expected_outcome(name: str, cases: Cases) -> None:
    case = cases[name]
    entry, dispatches = case.entry, case.dispatches
    assert not any(each.result.failed for each in dispatches)
    assert [each.kernel.scratch_bytes for each in dispatches] == [0] * len(dispatches)
    outcomes = [outcome for each in dispatches for outcome in each.result.outcomes]
    if "configured" in case.expected:
        assert any(outcome.plan for outcome in outcomes)
    if "kind" in entry:
        of_kind = [outcome for outcome in outcomes if outcome.kind == entry["kind"]]
        assert any(outcome.plan for outcome in of_kind)
        assert not any(outcome.skip for outcome in of_kind)
    if entry.get("intrinsic") or "matrix instructions" in case.expected:
        assert dispatches[0].kernel.matrix_instructions
    if "lacks" in entry:
        assert all(each.assembly for each in dispatches)
        assert not any(re.search(entry["lacks"], each.assembly) for each in dispatches)


@pytest.mark.parametrize(
    "name",
    [
        "attention-decode-mask-gfx942",
        "attention-f32-hd80-gfx1150",
        "attention-paged-decode-gfx1100",
        "layernorm-channels-gfx1100",
        "twin-products-gfx942",
    ],
)
def test_case_computes_the_right_numbers(name: str, cases: Cases) -> None:
    case = cases[name]
    executed = execute(case.dispatches[0].result.text, case.target, 75)
    assert executed.status is Status.RIGHT, executed.detail


def test_the_verifier_passes_irees_own_lists_for_a_convolution(shared: Path) -> None:
    text = (shared / "cases/hard/hand-conv-two-k-loops-gfx942.mlir").read_text()
    result = compare.verify(text, parse_target("gfx942"))
    assert not result.failed
    assert any(outcome.plan for outcome in result.outcomes)


def test_a_scaled_product_is_left_to_irees_scaled_intrinsic(cases: Cases) -> None:
    (dispatch,) = cases["matmul-mxfp4-gfx950"].dispatches
    assert [each.skip.cause for each in dispatch.result.outcomes if each.skip] == [
        SkipCause.NO_MODEL
    ]
    assert "v_mfma_scale" in dispatch.assembly


def test_paged_decode_has_as_many_threads_as_irees_default(cases: Cases) -> None:
    case = cases["attention-paged-decode-gfx1100"]
    plan, theirs = case.dispatches[0].plan, traffic(case.dispatches[0].source, case.target)
    subgroups = plan.threads // plan.subgroup_size
    assert subgroups >= theirs.subgroups // theirs.workgroups
    assert subgroups * plan.workgroups >= theirs.subgroups


def test_lanes_share_the_reduction_of_twin_products(cases: Cases) -> None:
    plan = cases["twin-products-gfx942"].dispatches[0].plan
    assert plan.tiling.workers[plan.kernel.root.reduction_loops[0]] >= plan.subgroup_size // 2


@pytest.mark.parametrize("name", ["widen-576-gfx942", "argmax-vocab-gfx942"])
def test_most_lanes_have_work(name: str, cases: Cases) -> None:
    plan = cases[name].dispatches[0].plan
    assert prod(plan.tiling.workers) > plan.threads / 2


def test_the_grid_of_a_split_reduction_counts_its_parts(cases: Cases) -> None:
    case = cases["layernorm-one-row-mi300x"]
    first = case.dispatches[0]
    assert first.plan.grid()[0] == traffic(first.result.text, case.target).workgroups > 1

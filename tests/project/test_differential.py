"""Small slices of what the tools in `tools/checks/` execute at length."""

from pathlib import Path

import pytest

from kconfig.targets.table import named_target
from tools.checks import compare, conformance, differential
from tools.checks.execution import Status, execute

pytestmark = pytest.mark.usefixtures("needs_iree")
AWKWARD = sorted((Path(__file__).parents[1] / "programs" / "awkward").glob("*.mlir"))


def test_the_verifier_agrees_with_the_executed_code_on_random_configs():
    rows = [differential.judge(seed) for seed in range(20)]
    assert {row.status for row in rows if not row.errors} >= {Status.RIGHT}
    assert {row.status for row in rows if row.errors} >= {Status.WRONG}
    assert differential.summarise(rows)


@pytest.mark.parametrize("seed", range(10))
def test_a_random_pick_is_right(seed):
    line, faults = conformance.check_random(seed)
    assert faults == []
    assert "skipped" not in line
    assert "not executed" not in line


@pytest.mark.parametrize("path", AWKWARD, ids=lambda path: path.stem)
def test_the_pick_for_an_awkward_program_is_right(path):
    text = path.read_text()
    target = named_target(text.splitlines()[0].removeprefix("// --target "))
    result = conformance.configure_as_advised(text, target, as_dispatches=True)
    assert compare.configured_plans(result)
    executed = execute(result.text, target)
    assert executed.status is Status.RIGHT, executed.detail

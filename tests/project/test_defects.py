"""The catalogue of defects, its reproducers, its page and the rules keep in step."""

import tomllib

import pytest

from kconfig.backends.iree.toolchain import Toolchain
from kconfig.ir.diagnostics import IreeStage
from kconfig.schedule.defects import Defect, catalogue
from kconfig.schedule.releases import NEWEST, RELEASES
from kconfig.workflows.building.choice import Cause
from kconfig.workflows.building.faults import rule_fault
from tools.checks import compare
from tools.checks.defects import FOLDER, ROOT, Reproducer, Seen, observe, page, state_of

SHOWN_LATER = {
    "promoted-pages": IreeStage.SOURCES,
    "split-loop": IreeStage.SOURCES,
    "fused-dequantisation": IreeStage.CONFIGURATIONS,
}
"""The verifier sees these only in a dispatch."""


def test_each_defect_has_a_report():
    assert sorted(path.stem for path in FOLDER.iterdir()) == sorted(catalogue())
    for name, defect in catalogue().items():
        reproducer = Reproducer.of(name)
        assert reproducer.field("Build").startswith(f"iree-compile {name}.mlir ")
        assert reproducer.summary and reproducer.field("Expected") and reproducer.field("Actual")
        assert defect.releases and set(defect.releases) <= set(RELEASES)


def test_the_page_is_the_catalogue():
    assert (ROOT / "docs" / "defects.md").read_text(encoding="utf-8") == page()


def test_the_extra_allows_the_known_releases():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    major, minor = NEWEST.split(".")
    for package in ("compiler", "runtime"):
        wanted = f"iree-base-{package}>={RELEASES[0]},<{major}.{int(minor) + 1}"
        assert wanted in project["optional-dependencies"]["iree"]


@pytest.mark.parametrize(
    "defect", [d for d in catalogue().values() if d.rule], ids=lambda d: d.name
)
def test_the_verifier_names_the_defect_and_a_build_heeds_it(defect: Defect, request):
    reproducer = Reproducer.of(defect.name)
    text = reproducer.text
    if stage := SHOWN_LATER.get(defect.name):
        request.getfixturevalue("needs_iree")
        text = Toolchain(reproducer.target).lower([text.encode()], stage).text
    verified = compare.verify(text, reproducer.target)
    named = [each for each in verified.diagnostics if each.defect is defect]
    assert named and named[0].message.endswith(f"(defect {defect.name}) [{defect.rule}]")
    if defect.spoils_results:
        assert rule_fault(verified).cause is Cause.KNOWN_WRONG


def test_the_check_tells_a_defect_that_is_gone(needs_iree):
    reproducer, defect = Reproducer.of("masked-cube"), catalogue()["masked-cube"]
    assert state_of(defect, observe(reproducer)[0]) == "present"
    assert state_of(defect, observe(Reproducer(reproducer.text.replace("40", "64")))[0]) == "gone"
    assert observe(Reproducer(reproducer.text.replace("linalg.matmul", "no.op")))[0] is Seen.UNKNOWN

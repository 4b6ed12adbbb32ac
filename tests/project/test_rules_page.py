"""docs/rules.md and test/lit/rules keep up with the catalogue of rules."""

import re
from pathlib import Path

import pytest

from kconfig.ir.diagnostics import Diagnostic
from kconfig.ir.source import Source
from kconfig.passes import VerifyKernelConfig
from kconfig.schedule.rules import ALL_RULES, Rule
from kconfig.targets.parse import parse_target
from kconfig.workflows.configure import process

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### (\S+)\n\n(.*?)(?=^##|\Z)", PAGE, re.MULTILINE | re.DOTALL))

each_rule = pytest.mark.parametrize("rule", ALL_RULES, ids=lambda rule: rule.name)


def severity(rule: Rule) -> str:
    return "error" if rule.is_error else "warning"


def code_block(text: str, language: str) -> str:
    (block,) = re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    return block


def verify(source: Source, target: str) -> list[Diagnostic]:
    return process(source, [VerifyKernelConfig()], parse_target(target)).diagnostics


def test_the_sections_are_the_rules() -> None:
    assert sorted(SECTIONS) == sorted(rule.name for rule in ALL_RULES)


@each_rule
def test_the_page_gives_the_severity(rule: Rule) -> None:
    assert SECTIONS[rule.name].startswith(f"{severity(rule).capitalize()}. ")


def test_the_opening_diagnostic_is_what_the_command_prints() -> None:
    command, *shown = code_block(PAGE, "console").splitlines()
    *_, target, path = command.split()
    source = Source(path, (ROOT / path).read_text(encoding="utf-8"))
    assert "\n".join(map(source.render, verify(source, target))) == "\n".join(shown)


@each_rule
def test_a_lit_file_has_both_sides_of_the_rule(rule: Rule) -> None:
    text = (ROOT / "test" / "lit" / "rules" / f"{rule.name}.mlir").read_text(encoding="utf-8")
    assert re.search(rf"expected-{severity(rule)}.*\[{rule.name}\]", text), "no case breaks it"
    assert any("// expected-" not in case for case in text.split("// -----")), "no case is legal"

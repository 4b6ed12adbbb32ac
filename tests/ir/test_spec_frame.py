"""Whether a spec loads and which entry points run, beside what IREE does with the same file."""

import re
from functools import cache

import pytest

from kconfig.ir.diagnostics import Level
from kconfig.ir.source import Source
from kconfig.targets.parse import parse_target
from kconfig.workflows.spec import tuning_spec
from tools.checks import compare, compiler
from tools.checks.tuning_specs import configured_by_iree, foreseen
from tools.generators import programs

TARGET = parse_target("gfx942")
OP, PARAM = "!transform.any_op", "!transform.any_param"
HAS_DEFAULT = ", iree_codegen.tuning_spec_with_default_entrypoint"
MARK = "attributes {iree_codegen.tuning_spec_entrypoint}"
PAIR = "@match_kernel -> @apply_config"
START = "transform.named_sequence @__kernel_config"
MODEL = programs.with_config(programs.matmul(64, 64, 64, ("f16", "f32")))
PLAIN, RENAMED = (HAS_DEFAULT, ""), ("@__kernel_config", "@main")
IDLE = (
    f"transform.named_sequence @idle(%v: {OP} {{transform.consumed}}) -> {OP} {MARK} {{\n"
    f"transform.yield %v : {OP}\n}}\n"
)


@cache
def spec(*changes):
    if not changes:
        return tuning_spec(Source("model", MODEL), TARGET)[0]
    text, (old, new) = spec(*changes[:-1]), changes[-1]
    assert old in text
    return text.replace(old, new)


def other():
    return spec(("%n, [64]", "%n, [128]"), ("@kconfig_spec", "@other"))


def wrapped(text):
    return f"module attributes {{transform.with_named_sequence}} {{\n{text}}}\n"


def with_two_matchers():
    matcher = re.search(r"transform.named_sequence @match_kernel.*?\n  }\n", spec(), re.DOTALL)[0]
    return spec((START, matcher + START))


APPLIED = {
    "as written": spec,
    "another name": lambda: spec(PLAIN, RENAMED),
    "no mark": lambda: spec(PLAIN, (MARK, "")),
    "two marks": lambda: spec(PLAIN, (START, IDLE + START)),
    "first of two modules": lambda: wrapped(spec() + other()),
    "no effect on the entry point": lambda: spec((" {transform.consumed}", "")),
    "odd names": lambda: spec(("%op", "%attributes"), ("@match_kernel", '@"a(->attributes"')),
}
IGNORED = {
    "does not run the entry point": lambda: wrapped(other() + spec()),
    "IREE does not run": lambda: spec(PLAIN, (MARK, ""), (START, IDLE + START)),
    "does not annotate": lambda: spec(('transform.annotate %op "compilation_info"', "//")),
}
REFUSED = {
    "must be one module": lambda: spec() + other(),
    "its module lacks": lambda: spec(("transform.with_named_sequence, ", "")),
    "nested module must be named": lambda: wrapped(spec(PLAIN, RENAMED)),
    "needs @__kernel_config": lambda: spec(RENAMED),
    "with the attribute iree_codegen": lambda: spec((MARK, "")),
    "no other sequence": lambda: spec((START, IDLE + START)),
    "nothing else": lambda: spec(("%done =", f"transform.print %dispatch : {OP}\n%done =")),
    "must return one": lambda: spec((f"consumed}}) -> {OP}", "consumed})"), (f"%done : {OP}", "")),
    "mark it": lambda: spec(("consumed", "readonly")),
    "each argument": lambda: spec((f"{PARAM} {{transform.readonly}}", PARAM)),
    "this yields": lambda: spec((f"%op, %compilation_info : {OP}, {PARAM}", f"%op : {OP}")),
    "but its action": lambda: spec((PAIR, "@apply_config -> @match_kernel")),
    "listed twice": lambda: spec((PAIR, f"{PAIR}, {PAIR}")),
    "defined twice": with_two_matchers,
}


@cache
def config_in_iree(text):
    return re.findall(r"lowering_config<.*?}>", configured_by_iree(text, MODEL, TARGET))


@pytest.mark.usefixtures("needs_iree")
@pytest.mark.parametrize("case", [*APPLIED, *IGNORED])
def test_an_entry_is_applied_where_iree_applies_it(case):
    text = (APPLIED | IGNORED)[case]()
    result = foreseen(text, MODEL, TARGET)
    assert not result.failed
    assert any(each.entry for each in result.outcomes) == (case in APPLIED)
    assert (config_in_iree(text) == config_in_iree(spec())) == (case in APPLIED)
    if case in IGNORED:
        said = compare.verify(text, TARGET).diagnostics
        assert any(case in each.message and each.level is Level.WARNING for each in said)


@pytest.mark.usefixtures("needs_iree")
@pytest.mark.parametrize("case", REFUSED)
def test_a_spec_that_iree_cannot_load_is_an_error(case):
    text = REFUSED[case]()
    for result in compare.verify(text, TARGET), foreseen(text, MODEL, TARGET):
        assert any(case in d.message and d.level is Level.ERROR for d in result.diagnostics)
    with pytest.raises(compiler.IreeError):
        configured_by_iree(text, MODEL, TARGET)


def test_a_matcher_with_too_few_results_is_not_read_by_position():
    said = compare.verify(spec(("%batch, %m,", "%m,")), TARGET).diagnostics
    assert any("does not understand" in each.message for each in said)
    assert not any("never applied" in each.message for each in said)

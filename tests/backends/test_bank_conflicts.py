"""The wider padding of NVIDIA's rows in shared memory."""

import pytest

pytest.importorskip("iree.compiler")

from kconfig.backends.iree.bank_conflicts import with_padding
from kconfig.ir.diagnostics import IreeStage
from kconfig.workflows.building.results import Chosen
from tools.checks.bank_conflicts import built_model, counts_of
from tools.generators import programs


@pytest.fixture(scope="module")
def built():
    program = programs.matmul(64, 64, 64, ("f16", "f32"), transposed=True)
    return built_model(programs.with_config(program), "a100")


def test_a_matmul_has_no_bank_conflicts(built):
    counts = counts_of(built)
    assert built.dispatches[0].verdict.is_sharp
    assert counts.shared_accesses and not counts.bank_conflicts


def test_the_saved_model_builds_to_the_same_code(built):
    again = built_model(built.configured.text, "a100")
    assert again.dispatches[0].chosen is Chosen.KEPT and again.dispatches[0].seconds
    assert again.executables[0].translated == built.executables[0].translated


def test_with_irees_padding_the_listed_passes_give_irees_code(built):
    (each,), toolchain = built.executables, built.toolchain
    usual = toolchain.translate(each.executable, each.kernels[0].written, IreeStage.SOURCES, 60)
    text = with_padding(usual.configured, "", toolchain, bits=64)
    listed = toolchain.translate(each.executable, text, IreeStage.CONFIGURATIONS, 60)
    assert listed.translated == usual.translated != each.translated

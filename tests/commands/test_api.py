import doctest
import json
import subprocess
import sys
from dataclasses import asdict, fields
from inspect import signature
from pathlib import Path

import numpy as np
import pytest
from xdsl.context import Context
from xdsl.dialects.func import Func
from xdsl.dialects.linalg import Linalg
from xdsl.parser import Parser

import kconfig
from kconfig.cli import opt
from tools.generators import programs

ROOT = Path(__file__).parents[2]
MATMUL = (ROOT / "examples/matmul.mlir").read_text()
HALF = "f16", "f32"


def test_the_manual_shows_what_happens(monkeypatch):
    monkeypatch.chdir(ROOT)
    page = str(ROOT / "docs/library.md")
    failed, tried = doctest.testfile(page, module_relative=False, optionflags=doctest.ELLIPSIS)
    assert tried and not failed


def test_released_names_stay():
    released = {
        "configure": "program target flat overwrite",
        "verify": "program target",
        "pick_matmul": "m n k target element accumulator batch transpose_b",
        "pick_convolution": "image filters target element accumulator layout strides dilations",
        "build": "model target flags tuning_record sizes execute vulkan jobs time_limit cache",
        "Build": "module mlir table dispatches diagnostics",
        "Dispatch": "name launches chosen reason kconfig iree executed sizes rows warnings",
        "Figures": "scratch_bytes registers shared_bytes matrix_instructions widest_load_bytes "
        "occupancy estimated_seconds measured_seconds failure",
        "Result": "text diagnostics kernels",
        "Diagnostic": "level message rule line column notes",
        "Kernel": "function op line kind status reason config",
        "Config": "target strategy intrinsic workgroup_size subgroup_size workgroup_count tile "
        "shared_bytes registers estimated_seconds attribute warnings",
    }
    for name, parameters in released.items():
        assert list(signature(getattr(kconfig, name)).parameters) == parameters.split()
    assert set(kconfig.__all__) == {*released, "KconfigError", "__version__"} <= set(dir(kconfig))


def test_importing_the_package_loads_nothing_else():
    code = "import sys, kconfig; print(*(m for m in sys.modules if m.startswith(('kc', 'xdsl'))))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "kconfig\n"


@pytest.mark.parametrize("target", ["gfx942", "webgpu"])
def test_text_and_kernels_are_those_of_the_command(target, tmp_path):
    out, report = tmp_path / "out", tmp_path / "report"
    flags = ["--kernel-config", "--target", target, "-o", str(out), "--report", str(report)]
    assert opt.main([str(ROOT / "examples/matmul.mlir"), *flags]) == 0
    result = kconfig.configure("\N{BYTE ORDER MARK}" + MATMUL, target=target)
    assert result.text == out.read_text()
    kernel, reported = result.kernels[-1], json.loads(report.read_text())["kernels"][-1]
    ours = json.loads(json.dumps(asdict(kernel) | asdict(kernel.config)))
    shared = {field.name for field in fields(kconfig.Config)} - {"attribute", "warnings"}
    assert all(ours[key] == reported[key] for key in (*shared, "op", "line", "kind", "status"))
    assert f"{{{kernel.config.attribute}}}" in result.text
    assert hash(result) == hash(kconfig.configure(MATMUL, target=target))


def test_a_fault_in_the_text_is_a_diagnostic(capfd):
    result = kconfig.configure(MATMUL.replace("ins(%x", "ins(%q"))
    assert (result.ok, result.text) == (False, None)
    assert list(map(str, result.diagnostics)) == ["7:11: error: use of undefined value %q"]
    assert capfd.readouterr() == ("", "")


def test_a_module_stays_as_it_was_after_an_error():
    context = Context()
    context.load_dialect(Func)
    context.load_dialect(Linalg)
    text = """!t = tensor<64x64xf32>
    func.func @f(%a: !t) -> !t {
      %b = linalg.matmul ins(%a, %a : !t, !t) outs(%a : !t) -> !t
      %c = linalg.matmul {kconfig.pin = {threads = 4096}} ins(%b, %a : !t, !t) outs(%a : !t) -> !t
      func.return %c : !t
    }"""
    module = Parser(context, text).parse_module()
    before = str(module)
    assert not kconfig.configure(module, target="webgpu").ok
    assert str(module) == before


@pytest.mark.parametrize("target", ["gfx942", "sm_80", "webgpu"])
def test_a_shape_gets_what_its_program_gets(target):
    pairs = [
        (
            kconfig.pick_matmul(np.int64(96), 512, 256, target=target),
            programs.matmul(96, 512, 256, HALF),
        ),
        (
            kconfig.pick_matmul(None, 80, 256, batch=4, transpose_b=True, target=target),
            programs.matmul(None, 80, 256, HALF, [4], transposed=True),
        ),
        (
            kconfig.pick_convolution(
                (2, 32, 57, 57), (64, 32, 3, 3), layout="nchw_fchw", strides=(2, 2), target=target
            ),
            programs.convolution(2, 28, 32, 64, 3, 2, HALF, "nchw_fchw"),
        ),
    ]
    for config, program in pairs:
        result = kconfig.configure(programs.with_config(program), target=target)
        assert result.kernels[-1].config == config
        pasted = kconfig.verify(programs.with_config(program, config.attribute), target=target)
        assert pasted.kernels[-1].config == config


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: kconfig.configure(Path("a.mlir")), "MLIR text"),
        (lambda: kconfig.verify("my models/a.mlir"), "not a file's name"),
        (lambda: kconfig.pick_matmul(8, 8, 8, element="f8", target="sm_80"), "element type"),
        (lambda: kconfig.verify("", target=80), "must be a string"),
        (lambda: kconfig.verify("", target="{"), "not valid JSON"),
        (lambda: kconfig.pick_matmul(8, 8, 8, target=None), "needs a target"),
        (lambda: kconfig.pick_matmul(0, 8, 8, target="sm_80"), "m must be"),
        (lambda: kconfig.pick_matmul(8, 8.0, 8, target="sm_80"), "n must be"),
        (lambda: kconfig.pick_matmul(8, 8, 10**5000, target="sm_80"), "k must be"),
        (lambda: kconfig.pick_matmul(2**40, 2**40, 8, target="sm_80"), "limit is 2"),
        (lambda: kconfig.pick_matmul(8, 8, 8, element="f16>)", target="sm_80"), "element type"),
        (lambda: kconfig.pick_matmul(8, 8, 8, element="float16", target="sm_80"), "element type"),
        (lambda: kconfig.pick_convolution((8, 8, 3), (3, 3, 3, 4), target="sm_80"), "4 numbers"),
        (lambda: kconfig.pick_convolution((1, 8, 8, 3), (3, 3, 5, 4), target="sm_80"), "channels"),
        (lambda: kconfig.pick_convolution((1, 8, 8, 3), (9, 3, 3, 4), target="sm_80"), "spans 9"),
        (lambda: kconfig.pick_convolution((), (), layout="NHWC", target="sm_80"), "layout"),
    ],
)
def test_a_bad_argument_names_its_cause(call, cause):
    with pytest.raises(kconfig.KconfigError, match=cause):
        call()


def test_a_name_with_escapes_outside_ascii_is_kept():
    text = (ROOT / "examples/square.mlir").read_text().replace("@square", r'@"carr\C3\A9"')
    assert kconfig.configure(text, target="webgpu").kernels[0].function == "carré"

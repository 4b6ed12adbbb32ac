"""What the tests of whole builds share."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import kconfig
from kconfig.backends.iree.toolchain import Toolchain


def matmul(m=64, n=64, k=64, attributes=""):
    a, b, c = f"tensor<{m}x{k}xf16>", f"tensor<{k}x{n}xf16>", f"tensor<{m}x{n}xf32>"
    return f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : {c}
  %start = linalg.fill ins(%zero : f32) outs(%empty : {c}) -> {c}
  %c = linalg.matmul {attributes} ins(%a, %b : {a}, {b}) outs(%start : {c}) -> {c}
  return %c : {c}
}}
"""


def built(text, target="mi300x", **options):
    result = kconfig.build(text, target=target, **options)
    assert result.ok, result.diagnostics
    return result


def spoil_ours(monkeypatch, spoil, always=False):
    """Changes the first config of ours on its way to the compiler. Build without the cache."""
    translate, spoilt = Toolchain.translate, []

    def spoiling(self, executable, text, *rest):
        if "compilation_info" in text and (always or not spoilt):
            spoilt.append(text := spoil(text))
        return translate(self, executable, text, *rest)

    monkeypatch.setattr(Toolchain, "translate", spoiling)


def run_module(module, *inputs, device="vulkan", env=None):
    """With IREE's own runner, in the current folder. A result goes to y.npy."""
    Path("model.vmfb").write_bytes(module)
    command = [Path(sys.executable).with_name("iree-run-module"), f"--device={device}"]
    for place, array in enumerate(inputs):
        np.save(f"{place}.npy", array)
        command.append(f"--input=@{place}.npy")
    command += ["--module=model.vmfb", "--function=main", "--output=@y.npy"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, env=env)


def result_on_vulkan(module, *inputs):
    done = run_module(module, *inputs)
    assert done.returncode == 0, done.stderr
    return np.load("y.npy")

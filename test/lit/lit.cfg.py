"""Runs the `RUN` lines of every .mlir and .test file below this folder."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import lit.formats

# lit runs this file with these two names already bound.
config, lit_config = globals()["config"], globals()["lit_config"]

here = Path(__file__).resolve().parent

config.name = "kconfig"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parents[1] / "build" / "lit")

path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
config.environment["PATH"] = path
config.environment["PYTHONPATH"] = str(here.parents[1])  # This checkout, and no installed one.

config.substitutions += [
    ("%{cases}", "--split-input-file --verify-diagnostics"),
    ("%{status}", f'"{sys.executable}" "{here / "driver" / "Inputs" / "status.py"}"'),
    ("%{iree-hip}", "iree-compile --iree-hal-target-device=hip --iree-rocm-target"),
    ("%{iree-cuda}", "iree-compile --iree-hal-target-device=cuda --iree-cuda-target"),
]

if shutil.which("iree-compile", path=path):
    config.available_features.add("iree")
elif os.environ.get("CI"):
    lit_config.fatal("iree-compile is missing, and CI skips no test: pip install -e '.[dev,iree]'")

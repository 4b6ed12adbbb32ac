"""Times a whole model on the Vulkan device, as IREE builds it alone and as kconfig builds it.

    python -m tools.benchmarks.vulkan minilm --size 128
    python -m tools.benchmarks.vulkan resnet18 --size 224 --target rx7900xtx

Both builds are compared with onnxruntime, and called in turns. On software Vulkan the times are
CPU times. It needs the `peers` extra; MiniLM's weights come from Hugging Face.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from kconfig.backends.iree.running.module import element_code
from kconfig.schedule.arrays import Array
from kconfig.standalone.device import Device, device_names
from kconfig.targets.parse import parse_target
from kconfig.targets.table import built_through_spirv, software_device
from kconfig.targets.target import Target
from tools.checks import compiler
from tools.generators import onnx_models

_TOLERANCE = 1e-3
_BUILD_SECONDS = 1800


def imported(model: Path) -> Path:
    out = model.with_suffix(".mlir")
    importer = sys.executable, "-m", "iree.compiler.tools.import_onnx"
    subprocess.run([*importer, model, "--opset-version", "17", "-o", out], check=True)
    return out


def build_default(model: Path, target: Target, out: Path) -> None:
    compiler.run_compiler(model.read_text(), target, ["-o", str(out)], _BUILD_SECONDS)


def kconfig(*command: Any) -> None:
    subprocess.run([Path(sys.executable).with_name("kconfig"), *command], check=True)


def caller(device: Device, module: Path, inputs: Sequence[Array]) -> Callable[[], Array]:
    """A call that returns once the first result, which is in f32, is on the host."""
    runtime, data = import_module("iree.runtime"), module.read_bytes()
    names = runtime.VmModule.copy_buffer(runtime.VmInstance(), data).function_names
    name = next(each for each in names if "$" not in each and each[0] != "_")
    call, arguments = device.load(data), list(map(partial(tensor_on, device), inputs))
    return lambda: device.contents(call(name, *arguments)[0])[0].view(np.float32)


def tensor_on(device: Device, array: Array) -> object:
    code = element_code(f"{array.dtype.kind}{8 * array.itemsize}")
    return device.tensor(np.ascontiguousarray(array).view(np.uint8).ravel(), array.shape, code)


def race(model: Path, inputs: dict[str, Array], modules: dict[str, Path], rounds: int) -> bool:
    """Prints the errors and times, and says whether the last module is right."""
    cards = device_names("vulkan")
    card = min(cards, key=lambda each: software_device(each) is not None)
    device = Device("vulkan", cards.index(card))
    print(f"{card}: these are CPU times" if software_device(card) else card)
    expected = import_module("onnxruntime").InferenceSession(model).run(None, inputs)[0].ravel()
    calls = {name: caller(device, path, list(inputs.values())) for name, path in modules.items()}
    errors = {name: float(np.abs(call() - expected).max()) for name, call in calls.items()}
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            wall, busy = time.perf_counter(), time.process_time()
            call()
            samples[name].append((time.perf_counter() - wall, time.process_time() - busy))
    medians = {name: list(map(median, zip(*own, strict=True))) for name, own in samples.items()}
    for name, (wall, busy) in medians.items():
        print(f"{name:8} {wall:.4f} s, {busy:.4f} s of CPU; largest error {errors[name]:.1e}")
    default, *_, ours = medians.values()
    print(f"{default[0] / ours[0]:.2f}x as fast; {default[1] / ours[1]:.2f}x by CPU time")
    return list(errors.values())[-1] <= _TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("model", choices=("minilm", "resnet18"))
    parser.add_argument("--size", type=int, default=128, help="tokens, or the image's side")
    parser.add_argument("--target", default="llvmpipe")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--onnx", type=Path, help="MiniLM's model.onnx, if it is at hand")
    parser.add_argument("--tune", metavar="PYTHON", help="also tune, with this to run the bundle")
    parser.add_argument("flags", nargs="*", help="for kconfig build, after --")
    arguments = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory(prefix="kconfig-") as folder:
        model = Path(folder, "model.onnx")
        if arguments.model == "minilm":
            inputs = onnx_models.minilm(model, arguments.size, arguments.onnx)
        else:
            inputs = onnx_models.resnet18(model, arguments.size)
        text, modules = imported(model), {n: Path(folder, f"{n}.vmfb") for n in ("IREE", "kconfig")}
        build_default(text, built_through_spirv(parse_target(arguments.target)), modules["IREE"])
        ours = text, "--target", arguments.target, *arguments.flags
        kconfig("build", *ours, "-o", modules["kconfig"])
        if arguments.tune:
            bundle, record, modules["tuned"] = (Path(folder, n) for n in ("b.zip", "r", "t.vmfb"))
            kconfig("tune", *ours, "--candidates", "4", "--bundle", bundle)
            subprocess.run([arguments.tune, bundle, "--record", record], check=True)
            kconfig("build", *ours, "--tuning-record", record, "-o", modules["tuned"])
        return int(not race(model, inputs, modules, arguments.rounds))


if __name__ == "__main__":
    sys.exit(main())

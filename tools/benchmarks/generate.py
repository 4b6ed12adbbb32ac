"""Generates tokens with a decode step on the Vulkan device, and times them.

    python -m tools.benchmarks.generate CASE MODULE.vmfb ... [--tokens 8]

CASE is a folder with the step's arguments as input0.npy and so on: token ids, positions, and each
layer's keys and values. The step returns logits and the longer caches.
On llvmpipe, times are CPU times.
"""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np

from kconfig.standalone.device import Device
from tools.benchmarks.vulkan import tensor_on


def generate(case: Path, module: Path, count: int) -> tuple[list[int], list[float]]:
    paths = (case / f"input{n}.npy" for n in range(len(list(case.glob("input*.npy")))))
    (ids, positions, *caches), device = map(np.load, paths), Device("vulkan")
    step, tokens, seconds = device.load(module.read_bytes()), [], []
    for _ in range(count):
        given = [tensor_on(device, each) for each in (ids, positions, *caches)]
        start = time.perf_counter()
        results = step("main", *given)
        seconds.append(time.perf_counter() - start)
        contents = map(device.contents, results)
        logits, *caches = (data.view(caches[0].dtype).reshape(shape) for data, shape in contents)
        ids, positions = logits.argmax(-1), positions + 1
        tokens.append(int(ids[0, 0]))
    return tokens, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path)
    parser.add_argument("modules", type=Path, nargs="+")
    parser.add_argument("--tokens", type=int, default=8)
    arguments = parser.parse_args()
    for module in arguments.modules:
        tokens, seconds = generate(arguments.case, module, arguments.tokens)
        # The driver compiles in the first call.
        print(f"{module.name}: {tokens}, {median(seconds[1:] or seconds):.2f} s a token")


if __name__ == "__main__":
    main()

"""Sets one module with a dynamic number of rows beside a static build for each number.

    python -m tools.benchmarks.ranges --target mi300x
    python -m tools.benchmarks.ranges --target llvmpipe

For llvmpipe the times are measured, and are CPU times. For any other target they are estimates.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from math import inf

import numpy as np

from kconfig.search.cost import estimate_seconds
from kconfig.standalone.device import Device
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from kconfig.workflows.building.candidates import plans_of, verified
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel
from tools.generators import programs

_ROWS = 1, 8, 64, 1024
_LAYERS = (
    *((576, 576), (1536, 576), (576, 1536)),  # SmolLM2-135M
    *((2048, 2048), (8192, 2048), (512, 2048)),  # Llama 3.2 1B
    *((4096, 4096), (14336, 4096), (4096, 14336), (128256, 4096)),  # Llama 3 8B
)
_SMALL_LAYERS = (
    *((576, 576), (192, 576), (1536, 576), (576, 1536)),  # SmolLM2-135M
    *((320, 960), (128, 896)),  # The keys of SmolLM2-360M and Qwen2.5-0.5B
    *((384, 384), (1536, 384), (512, 512), (768, 768)),  # MiniLM, T5-small, GPT-2
)
"""Each has its columns and its terms. A CPU would take minutes for one of the large ones."""
_MOST_ESTIMATED, _MOST_MEASURED = 1.3, 1.5
"""The project's goals."""
_LEAST_ROUNDS, _ROUNDS_SECONDS = 2, 1.0
_F16 = 0x21000010
"""IREE's code of the element type."""


def built_for(rows: int | None, layer: tuple[int, int], target: Target) -> BuiltModel:
    program = programs.matmul(rows, *layer, ("f16", "f32"), transposed=True)
    model = Model.of("layer", programs.with_config(program).encode())
    request = BuildRequest(execute=False, links=bool(target.lane_access_cycles))
    built, said = build(model, target, request)
    assert built, said
    return built


def estimated(built: BuiltModel, rows: int) -> float:
    total = 0.0
    for _, kernel in built.kernels:
        least, most = kernel.dispatch.rows or (1, None)
        if not kernel.dispatch.workload:
            total += kernel.dispatch.seconds
        elif least <= rows <= (most or rows):
            workload = (rows,) * len(kernel.dispatch.workload)
            plans = plans_of(verified(kernel.written, built.requested, workload))
            total += max(float(estimate_seconds(plan)) for plan in plans)
    return total


def measured(dynamic: BuiltModel, static: BuiltModel, rows: int, layer: tuple[int, int]) -> float:
    """The ratio of their best times, in turns."""
    device = Device("vulkan")
    shapes = (rows, layer[1]), layer
    given = [device.tensor(np.ones(s, np.float16).view(np.uint8).ravel(), s, _F16) for s in shapes]
    calls: list[Callable[[], object]] = []
    for built, sizes in ((dynamic, [rows]), (static, [])):
        assert built.module
        calls.append(partial(device.load(built.module[:]), "kernel", *given, *sizes))
    for call in calls:  # The driver compiles in the first call.
        call()
    best, rounds, start = [inf, inf], 0, time.perf_counter()
    while rounds < _LEAST_ROUNDS or time.perf_counter() - start < _ROUNDS_SECONDS:
        for place, call in enumerate(calls):
            began = time.perf_counter()
            call()
            best[place] = min(best[place], time.perf_counter() - began)
        rounds += 1
    return best[0] / best[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", type=parse_target, required=True)
    target: Target = parser.parse_args().target
    is_measured = bool(target.lane_access_cycles)
    most, ratios = _MOST_MEASURED if is_measured else _MOST_ESTIMATED, []
    print(f"{'columns x terms':>16}  kernels", *(f"{rows:6}" for rows in _ROWS))
    for layer in _SMALL_LAYERS if is_measured else _LAYERS:
        dynamic = built_for(None, layer, target)
        for rows in _ROWS:
            static = built_for(rows, layer, target)
            if is_measured:
                ratios.append(measured(dynamic, static, rows, layer))
            else:
                ratios.append(estimated(dynamic, rows) / estimated(static, rows))
        cells = (f"{ratio:6.2f}" for ratio in ratios[-len(_ROWS) :])
        print(f"{layer[0]:8} x {layer[1]:5}  {len(dynamic.kernels):7}", *cells, flush=True)
    within = sum(ratio <= most for ratio in ratios)
    print(f"{within} of {len(ratios)} are within {most} times; the worst is {max(ratios):.2f}")
    return int(within < len(ratios))


if __name__ == "__main__":
    sys.exit(main())

"""The GPU benchmark's `__main__`: the bundle's own run, and then its workloads beside cuBLAS."""

import json
import math
import sys
import time
import zipfile
from importlib import import_module
from importlib.util import find_spec
from statistics import geometric_mean, median
from typing import Any

from kconfig.standalone import bundle
from kconfig.standalone.columns import columns
from kconfig.standalone.table import Measured
from kconfig.words import duration

WORKLOADS = "workloads.json"
"""The table's rows, by the name of their function."""
_COLUMNS = "IREE's default", "untuned pick", "winner", "cuBLAS"
_REPEATS, _ROUNDS = 20, 11
_TYPES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32"}


def cublas_seconds(row: dict[str, str]) -> float | None:
    """As a CUDA graph, or Python's time for each launch would count against cuBLAS."""
    if row["op"] != "matmul" or row["type"] not in _TYPES or not find_spec("torch"):
        return None
    torch = import_module("torch")
    if not torch.cuda.is_available():
        return None
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    batch = [int(row["batch"])] if row.get("batch") else []
    (m, n, k), is_transposed = (int(row[key]) for key in "mnk"), row["transpose_b"] == "1"
    left, right = (
        torch.randn(*batch, *shape, device="cuda", dtype=getattr(torch, _TYPES[row["type"]]))
        for shape in ((m, k), (n, k) if is_transposed else (k, n))
    )
    right = right.transpose(-1, -2) if is_transposed else right
    result, graph = torch.matmul(left, right), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph):
        for _ in range(_REPEATS):
            torch.matmul(left, right, out=result)
    times = []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / _REPEATS)
    return median(times)


def seconds_of(function: str, measured: list[Measured]) -> list[float | None]:
    """Of IREE's default, the untuned pick and the winner. A split reduction has two dispatches."""
    own = [each for each in measured if each.entry["name"].startswith(f"{function}_dispatch_")]
    sums = (
        sum(each.seconds(each.configs[column]) or math.nan for each in own) for column in range(3)
    )
    return [each if each > 0 else None for each in sums]


def report(workloads: dict[str, Any], measured: list[Measured]) -> str:
    times = {
        row["name"]: [*seconds_of(function, measured), cublas_seconds(row)]
        for function, row in workloads.items()
    }
    rows = [(name, *(duration(t) if t else "-" for t in own)) for name, own in times.items()]
    lines = [columns([("workload", *_COLUMNS), *rows]), ""]
    for ours, theirs in ((1, 0), (2, 0), (2, 3)):
        pairs = ((own[ours], own[theirs]) for own in times.values())
        if ratios := [other / own for own, other in pairs if own and other]:
            lines.append(
                f"The {_COLUMNS[ours]} is {geometric_mean(ratios):.2f} times as fast as "
                f"{_COLUMNS[theirs]}, over {len(ratios)} of {len(times)} workloads "
                f"(from {min(ratios):.2f} to {max(ratios):.2f})."
            )
    return "\n".join(lines)


if __name__ == "__main__":
    found = bundle.main()
    with zipfile.ZipFile(sys.argv[0]) as archive:
        print(f"\n{report(json.loads(archive.read(WORKLOADS)), found)}")

"""Measured times of IREE's matmuls with intrinsics, and each row as the config that was timed."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from kconfig.targets.intrinsics import find_intrinsic
from tools.generators import programs

_PROBLEM = "device", "pipeline", "m", "n", "k", "type", "accumulator"


@dataclass(frozen=True)
class Sweep:
    name: str
    problem: str
    """Sweeps of one problem, on any device, are left out of a fit together."""
    device: str
    program: str
    """A function for each row."""
    seconds: list[float]
    default_seconds: float
    unconfigured: str
    """The problem alone."""


def read_sweeps(path: Path) -> list[Sweep]:
    groups = defaultdict(list)
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            groups[tuple(row[key] for key in _PROBLEM)].append(row)
    return [_sweep(rows) for rows in groups.values()]


def _sweep(rows: list[dict[str, str]]) -> Sweep:
    device, pipeline, m, n, k, element, accumulator = (rows[0][key] for key in _PROBLEM)
    matmul = programs.matmul(int(m), int(n), int(k), (element, accumulator), transposed=True)
    program = "".join(
        programs.with_config(matmul, _config(row)).replace("@kernel", f"@row{number}")
        for number, row in enumerate(rows)
    )
    problem, seconds = f"{m}x{n}x{k}", [float(row["time_us"]) / 1e6 for row in rows]
    name = f"{device} {pipeline} {problem} {element}"
    default = float(rows[0]["default_us"]) / 1e6
    return Sweep(name, problem, device, program, seconds, default, programs.with_config(matmul))


def _config(row: dict[str, str]) -> str:
    intrinsic = find_intrinsic(row["intrinsic"])
    assert intrinsic
    m, n, k = (int(row[f"tile_{loop}"]) for loop in "mnk")
    down, across = (int(row[f"subgroups_{loop}"]) for loop in "mn")
    lists = f"reduction = [0, 0, {k}], subgroup_basis = [[{down}, {across}, 1], [0, 1, 2]]"
    if row["pipeline"] == "TileAndFuse":
        rows, columns, depth = intrinsic.shape
        pieces = [m // down // rows, n // across // columns, 0]
        lists = f"reduction = [0, 0, {k // depth}], subgroup = {pieces}"
    lanes = intrinsic.subgroup_size
    return (
        "compilation_info = #iree_codegen.compilation_info<lowering_config = "
        f"#iree_gpu.lowering_config<{{mma_kind = #iree_gpu.mma_layout<{intrinsic.name}>, "
        f"promote_operands = [0, 1], workgroup = [{m}, {n}, 0], {lists}}}>, translation_info = "
        f"#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<{row['pipeline']}> "
        f"workgroup_size = [{down * across * lanes}, 1, 1] subgroup_size = {lanes}, "
        "{gpu_pipeline_options = #iree_gpu.pipeline_options<prefetch_num_stages = 2>}>>"
    )

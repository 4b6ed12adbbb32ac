"""Builds the GPU benchmark: a tuning bundle of a table's workloads, with cuBLAS beside it.

python -m tools.benchmarks.gpu_bundle [TABLE.csv ...] --target h100 -o bundle.zip [--candidates 5]
"""

import argparse
import io
import json
import re
import sys
import zipfile
from collections.abc import Sequence
from pathlib import Path

from kconfig.cli.models import progress_bar
from kconfig.kernel.computation import CannotRunError
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.tune import bundle_of
from kconfig.workflows.tune_request import TuneRequest
from tools.benchmarks import gpu_main
from tools.generators import workload_table

TABLE = Path(__file__).with_name("gpu_workloads.csv")
_MAIN = "__main__.py"


def benchmark(workloads: Sequence[tuple[dict[str, str], str]], target: Target, count: int) -> bytes:
    """Raises `CannotRunError`."""
    rows, functions = {}, []
    for place, (row, text) in enumerate(workloads):
        name = f"w{place}_{re.sub('[^0-9A-Za-z]', '_', row['name'])}"
        rows[name] = row
        functions.append(re.sub(r"func\.func @\w+", f"func.func @{name}", text, count=1))
    model = Model.of("workloads", "\n".join(functions).encode())
    with progress_bar() as progress:
        data, said = bundle_of(model, target, TuneRequest("", 0, candidates=count), progress)
    if not data:
        raise CannotRunError("\n".join(map(model.source.render, said)))
    print(*(f"{each.message}\n" for each in said), sep="", end="", file=sys.stderr)
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(data)) as plain,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in plain.namelist():
            if name != _MAIN:
                archive.writestr(name, plain.read(name))
        archive.write(gpu_main.__file__, _MAIN)
        archive.writestr(gpu_main.WORKLOADS, json.dumps(rows))
    return packed.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tables", type=Path, nargs="*", default=[TABLE], help="see docs/gpu-benchmark.md")
    add("-o", dest="bundle", type=Path, required=True)
    add("--target", type=parse_target, required=True, help="the chip that will run it")
    add("--candidates", type=int, default=5, help="of ours, the pick included")
    arguments = parser.parse_args()
    if arguments.candidates < 1:
        parser.error("--candidates must be at least 1")
    workloads = [each for table in arguments.tables for each in workload_table.workloads(table)]
    try:
        arguments.bundle.write_bytes(benchmark(workloads, arguments.target, arguments.candidates))
    except (CannotRunError, OSError) as error:
        sys.exit(f"error: {error}")
    print(f"{arguments.bundle}: {arguments.bundle.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()

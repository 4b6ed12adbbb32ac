"""Judges the cost model on the times in a tuning record, and fits its constants to them.

python -m tools.calibration.recorded MODEL RECORD.jsonl --target T [--size SIZES]...

A record knows kernels only by their digests, so the model and sizes are those that were tuned.
"""

import argparse
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from kconfig.cli.models import add_model
from kconfig.ir.stored_config import stored_schedule
from kconfig.schedule.schedule import LaunchPlan
from kconfig.schedule.structure import StructureError
from kconfig.search.cost import estimate_of
from kconfig.search.cost.fitted import MATRIX_FIT
from kconfig.search.cost.matrix import MatrixEstimate
from kconfig.search.tuning.keys import device_key
from kconfig.standalone.records import History, RecordError, read_record
from kconfig.targets.parse import parse_target
from kconfig.targets.target import TargetError
from kconfig.workflows.building.candidates import plans_of, verified
from kconfig.workflows.building.inputs import Model
from kconfig.workflows.building.model import BuildRequest, build
from kconfig.workflows.building.results import BuiltModel
from kconfig.workflows.errors import UnreadableError
from tools.calibration.cost import Table, constants, fitted, summarise

_FEWEST_CONFIGS = 3
"""Fewer say nothing of a ranking."""
_FEWEST_KERNELS = 6
"""Half of them are fitted on at a time."""


def table_of(history: History, plan: LaunchPlan) -> Table | None:
    """Of the configs that ran right and that today's rules allow. IREE's own has no text."""
    times = history.seconds | {config: time for config, time in history.ranking.items() if time}
    timed = []
    for config in sorted(times.keys() - history.all_failures.keys()):
        with suppress(StructureError):
            schedule = stored_schedule(config, plan.kernel, plan.target)
            timed.append((replace(plan, schedule=schedule), times[config]))
    return Table.of_unlike(*zip(*timed, strict=True)) if len(timed) >= _FEWEST_CONFIGS else None


def tables(built: BuiltModel, record: str) -> Iterator[tuple[str, Table]]:
    device = device_key(built.toolchain.target)
    kernels = {each.record_key: each for _, each in built.kernels}
    for key, history in read_record(record).items():
        if key.adapter and key.device == device and (own := kernels.get((key.kernel, key.size))):
            plans = plans_of(verified(own.written, built.requested, own.dispatch.workload))
            if len(plans) == 1 and (table := table_of(history, plans[0])):
                yield f"{own.dispatch.title} on {key.adapter}", table


def judge(found: Mapping[str, Table]) -> None:
    for name, table in found.items():
        print(f"  {name}, {table.seconds.size} configs: {table.score(MATRIX_FIT)}")
    summarise("as shipped", [table.score(MATRIX_FIT) for table in found.values()])
    products = [
        table
        for table in found.values()
        if all(isinstance(estimate_of(plan), MatrixEstimate) for plan, _ in table.batches)
    ]
    if len(products) < _FEWEST_KERNELS:
        print(f"a fit needs {_FEWEST_KERNELS} products on intrinsics; there are {len(products)}")
        return
    print(f"fitted on all products: {constants(fitted(MATRIX_FIT, products))}")
    halves = products[::2], products[1::2]
    fits = (fitted(MATRIX_FIT, half) for half in reversed(halves))
    scores = [table.score(fit) for half, fit in zip(halves, fits, strict=True) for table in half]
    summarise("products, as shipped", [table.score(MATRIX_FIT) for table in products])
    summarise("products, left out of the fit", scores)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_model(parser)
    parser.add_argument("record", metavar="RECORD.jsonl")
    parser.add_argument("--target", required=True)
    arguments = parser.parse_args(argv)
    request = BuildRequest(
        record=arguments.record, sizes=arguments.sizes, execute=False, links=False
    )
    try:
        read_record(arguments.record)
        model, target = Model.load(arguments.file), parse_target(arguments.target)
    except (RecordError, TargetError, UnreadableError) as error:
        sys.exit(str(error))
    built, said = build(model, target, request)
    if built is None:
        sys.exit("\n".join(map(model.source.render, said)))
    if not (found := dict(tables(built, arguments.record))):
        wanted = f"kernel of this model, target and sizes with {_FEWEST_CONFIGS} timed configs"
        sys.exit(f"{arguments.record} has no {wanted}")
    judge(found)
    return 0


if __name__ == "__main__":
    sys.exit(main())

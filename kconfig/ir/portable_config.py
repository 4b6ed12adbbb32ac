"""`kconfig.schedule`, read and written, and the user's requests on an op."""

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, i64
from xdsl.ir import Attribute, Operation

from kconfig.ir import structure
from kconfig.ir.fields import Record, value_of
from kconfig.ir.structure import StructureError
from kconfig.kernel.kernel import Requests
from kconfig.kernel.nest import LoopNest
from kconfig.schedule import rules
from kconfig.schedule.arrays import Sizes
from kconfig.schedule.checks.requests import NO_INTRINSIC
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Schedule, Strategy
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.schedule.strategies.portable import Portable

SCHEDULE = "kconfig.schedule"
VERSION = 1
_LAUNCH_KEYS = "version", "workgroup_size", "subgroup_size"
_LAYOUT_KEYS = "tile", "threads", "vector", "order", "staged", "fold"
_PIN, _CONSTRAINT, _CHUNKS, _MODE = (
    f"kconfig.{key}" for key in ("pin", "split_constraint", "chunks", "split_mode")
)


def encode_portable(schedule: Schedule, strategy: Portable) -> DictionaryAttr:
    def numbers(values: Sizes) -> Attribute:
        return ArrayAttr([IntegerAttr(int(value), i64) for value in values])

    entries: dict[str, Attribute] = {"workgroup_size": numbers(schedule.workgroup_size)}
    if schedule.subgroup_size is not None:
        entries["subgroup_size"] = IntegerAttr(schedule.subgroup_size, i64)
    for key in _LAYOUT_KEYS:
        if (values := getattr(strategy, key)) or key == "tile":
            entries[key] = numbers(values)
    return DictionaryAttr(entries | {"version": IntegerAttr(VERSION, i64)})


def portable_faults(record: Record) -> list[Finding]:
    if record.named.get("version", VERSION) != VERSION:
        return []  # Its keys are not ours to judge.
    return structure.unknown_keys(record, (*_LAUNCH_KEYS, *_LAYOUT_KEYS), SCHEDULE)


def decode_portable(record: Record, nest: LoopNest) -> Strategy:
    if (version := structure.integer(record, "version")) not in (None, VERSION):
        message = f"{SCHEDULE} has version {version}, but this release reads version {VERSION}"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    if not any(key in record.named for key in _LAYOUT_KEYS):
        return LaunchOnly("the config states no tile")
    tile, threads, vector = (
        structure.loop_sizes(record, key, nest.rank, least=1) for key in _LAYOUT_KEYS[:3]
    )
    order = tuple(range(nest.rank))
    if "order" in record.named:
        structure.loop_sizes(record, "order", nest.rank)
        order = structure.positions(record, "order", nest.rank, "loops")
    staged = structure.positions(record, "staged", len(nest.inputs), "inputs")
    if "fold" not in record.named:
        return Portable(tile, threads, vector, order, staged)
    fold = structure.integers(record.named["fold"], "fold")
    if len(fold) != 2 or min(fold) < 1:
        message = f"fold {list(fold)} must be two positive workgroup counts, for x and y"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    return Portable(tile, threads, vector, order, staged, (fold[0], fold[1]))


def read_requests(op: Operation, nest: LoopNest) -> Requests:
    """The op's pins and split attributes, by the loops of `nest`."""
    stated = Record(
        named={k: value_of(v) for k, v in op.attributes.items() if k.startswith("kconfig.")}
    )
    pin = stated.record(_PIN)
    for finding in structure.unknown_keys(pin, ("threads", "intrinsic", "tile"), _PIN):
        raise StructureError(finding.rule, finding.message)
    intrinsic, mode = pin.named.get("intrinsic"), stated.named.get(_MODE, "1d")
    if isinstance(intrinsic, Record) and intrinsic.positional:
        intrinsic = intrinsic.positional[0]
    if not isinstance(stated.named.get(_PIN, pin), Record) or not isinstance(intrinsic, str | None):
        message = f'{_PIN} must look like {{threads = 128, intrinsic = "NAME", tile = [64, 0, 0]}}'
        raise StructureError(rules.MALFORMED_CONFIG, message)
    if str(mode).lower() not in ("1d", "2d"):
        raise StructureError(rules.MALFORMED_CONFIG, f'{_MODE} must be "1d" or "2d"')
    threads, chunks = structure.integer(pin, "threads"), structure.integer(stated, _CHUNKS)
    for key, count in (("the pinned thread count", threads), (_CHUNKS, chunks)):
        if count is not None and count < 1:
            raise StructureError(rules.POSITIVE_SIZE, f"{key} is {count}, but must be at least 1")
    parallel = len(nest.parallel_loops)
    constraint = structure.loop_sizes(stated, _CONSTRAINT, parallel, described="parallel loops")
    tile = Record(named={f"{_PIN}'s tile": pin.named["tile"]} if "tile" in pin.named else {})
    return Requests(
        threads=threads,
        intrinsic=intrinsic and _canonical_name(intrinsic),
        tile=next((structure.loop_sizes(tile, key, nest.rank) for key in tile.named), ()),
        split_constraint=constraint if _CONSTRAINT in stated.named else (),
        chunks=chunks,
        split_in_2d=str(mode).lower() == "2d",
    )


def _canonical_name(name: str) -> str:
    return NO_INTRINSIC if name.lower() == NO_INTRINSIC else name.upper().replace("X", "x")

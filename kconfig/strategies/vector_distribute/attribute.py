"""The keys of the VectorDistribute pipeline."""

from dataclasses import replace

from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Matmul, attention_matmuls, first_product, is_twin_product
from kconfig.schedule import rules, structure
from kconfig.schedule.fields import Record, Value, numbers
from kconfig.schedule.schedule import Schedule, Strategy
from kconfig.schedule.structure import StructureError
from kconfig.strategies.common.config import PRODUCTS, ConfigRecords, entries_of
from kconfig.strategies.common.iree_keys import (
    Entries,
    decode_intrinsic,
    decode_options,
    decode_tiles,
    lowering_config,
    mma_kind,
    translation_info,
    unless_zero,
)
from kconfig.strategies.vector_distribute.strategy import Basis, Distribution, VectorDistribute
from kconfig.targets.target import Target

_FLUSHED_DENORMALS: dict[str, Value] = {
    "iree_codegen.denormal_fp_math_f32": Record(
        "#iree_codegen.denormal_fp_math", ['"preserve-sign"']
    )
}
"""IREE sets this for attention too. It spares each exponential the care for tiny results."""


def encode(schedule: Schedule, strategy: VectorDistribute) -> ConfigRecords:
    stages = strategy.distributions if len(strategy.distributions) > 1 else ()
    products: dict[str, Value] = {
        key: Record(named={"lowering_config": lowering_config(_entries(stage))})
        for key, stage in zip(PRODUCTS, stages, strict=False)
    }
    return ConfigRecords(
        translation_info(schedule, strategy.options, _FLUSHED_DENORMALS if stages else {}),
        _lowering(strategy, "reduction"),
        Record(named=products),
        tuple(_lowering(each, "serial") if each else Record() for each in strategy.row_passes),
    )


def _lowering(strategy: VectorDistribute, steps_key: str) -> Record:
    """`steps_key` names the steps where they keep no partial results."""
    entries = _entries(strategy.distributions[0]) if len(strategy.distributions) == 1 else {}
    entries["workgroup"] = unless_zero(strategy.workgroup)
    entries["partial_reduction" if strategy.partial else steps_key] = unless_zero(
        strategy.reduction
    )
    if strategy.promoted or strategy.keeps_config_when_split:
        entries["promote_operands"] = numbers(strategy.promoted)
    return lowering_config(entries)


def _entries(spread: Distribution) -> Entries:
    bases = {"subgroup_basis": spread.subgroups, "lane_basis": spread.lanes}
    entries: Entries = {k: [numbers(b.counts), numbers(b.mapping)] for k, b in bases.items() if b}
    entries["mma_kind"] = mma_kind(spread.intrinsic) if spread.intrinsic else None
    entries["promote_operands"] = numbers(spread.promoted) or None
    return entries | {"thread": numbers(spread.thread) if spread.lanes else None}


def decode(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    nest, entries = kernel.root, entries_of(config.lowering, kernel.root)
    old_schedule = config.settings.record("mma_schedule")
    if nest.form is Form.ATTENTION:
        distributions = tuple(
            _product(config, key, matmul, target)
            for key, matmul in zip(PRODUCTS, attention_matmuls(nest), strict=True)
        )
    else:
        loops = tuple(range(nest.rank))
        decode_tiles(entries, "workgroup", nest, config.described_loops)
        distributions = (_distribution(entries, old_schedule, loops, first_product(nest), target),)
    row_passes = []
    for position, own in zip(kernel.row_passes, config.row_passes, strict=True):
        op = kernel.fused[position]
        loops = tuple(range(op.rank))
        spread = own and _distribution(own.entries, Record(), loops, first_product(op), target)
        row_passes.append(_with_tiles(own.entries, op, (spread,)) if spread else None)
    return replace(
        _with_tiles(entries, nest, distributions, config.described_loops),
        promoted=structure.positions(entries, "promote_operands", len(nest.operands), "operands"),
        options=decode_options(config, entries, target),
        row_passes=tuple(row_passes),
        keeps_config_when_split=is_twin_product(nest) and "promote_operands" in entries.named,
    )


def _with_tiles(
    entries: Record, nest: LoopNest, spread: tuple[Distribution, ...], described: str = "loops"
) -> VectorDistribute:
    workgroup, whole, partial, serial = (
        decode_tiles(entries, key, nest, described)
        for key in ("workgroup", "reduction", "partial_reduction", "serial")
    )
    steps = tuple(a or b or c for a, b, c in zip(partial, whole, serial, strict=True))
    return VectorDistribute(workgroup, steps, spread, partial=any(partial))


def _product(config: ConfigRecords, key: str, matmul: Matmul, target: Target) -> Distribution:
    entries = config.decomposition.record(key).record("lowering_config").entries
    old_schedule = config.settings.record("mma_schedule")
    if not entries and not old_schedule:
        message = f"attention needs decomposition_config with a lowering_config in {key}"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    try:
        distribution = _distribution(
            entries, old_schedule, matmul.loops, matmul, target, " in this product"
        )
    except StructureError as error:
        raise StructureError(error.finding.rule, f"in {key}, {error.finding.message}") from None
    # Before products had configs of their own, Q, K and V were always promoted.
    always = (1,) if key == "pv_attrs" else (0, 1)
    return distribution if entries else replace(distribution, promoted=always)


def _distribution(
    entries: Record,
    old: Record,
    loops: tuple[int, ...],
    matmul: Matmul | None,
    target: Target,
    within: str = "",
) -> Distribution:
    intrinsic = decode_intrinsic(
        entries.named.get("mma_kind") or old.named.get("intrinsic"), matmul, target
    )
    subgroups = _basis(entries, "subgroup_basis", len(loops), within)
    counted = old if "subgroup_m_count" in old.named else entries
    if subgroups is None and "subgroup_m_count" in counted.named:
        inner = matmul.inner_loops if matmul else None
        stated = (structure.integer(counted, f"subgroup_{side}_count") for side in "mn")
        counts = dict(zip(inner or (), (1 if n is None else n for n in stated), strict=False))
        subgroups = _checked_basis("subgroup counts", [counts.get(d, 1) for d in loops], None)
    lanes = _basis(entries, "lane_basis", len(loops), within) or _basis(
        entries, "thread_basis", len(loops), within
    )
    if subgroups is None or not (intrinsic or lanes):
        missing = "subgroup_basis" if subgroups is None else "mma_kind or lane_basis"
        raise StructureError(rules.MALFORMED_CONFIG, f"VectorDistribute needs {missing}")
    promoted = structure.integers(entries.named.get("promote_operands", []), "promote_operands")
    if intrinsic:
        return Distribution(subgroups, intrinsic, promoted=promoted)
    thread = structure.tile_sizes(entries, "thread", len(loops), f"loops{within}")
    return Distribution(subgroups, None, lanes, thread, promoted)


def _basis(entries: Record, key: str, loops: int, within: str) -> Basis | None:
    value = entries.named.get(key)
    if value is None:
        return None
    if not isinstance(value, list) or len(value) != 2 or not isinstance(value[0], list):
        raise StructureError(rules.BASIS, f"{key} must be two lists: [[counts], [mapping]]")
    counts, mapping = (list(structure.integers(part, key)) for part in value)
    if len(mapping) != loops:
        message = f"{key} maps {len(mapping)} loops, but the op has {loops}{within}"
        raise StructureError(rules.LIST_LENGTH, message)
    return _checked_basis(key, counts, mapping)


def _checked_basis(key: str, counts: list[int], mapping: list[int] | None) -> Basis:
    mapping = list(range(len(counts))) if mapping is None else mapping
    if min(counts, default=1) < 1:
        message = f"{key} has the counts {counts}, but each must be at least 1"
        raise StructureError(rules.POSITIVE_SIZE, message)
    if len(set(mapping)) < len(mapping) or not all(0 <= at < len(counts) for at in mapping):
        raise StructureError(
            rules.BASIS,
            f"{key} has the mapping {mapping}, but each loop needs a position of its own among "
            f"the {len(counts)} counts: parts of each tile would have no owner",
        )
    return Basis(tuple(counts), tuple(mapping))

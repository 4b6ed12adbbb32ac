"""The keys that LLVMGPU's pipelines share: tiles, the intrinsic, and the pipeline's options."""

from collections.abc import Mapping
from types import MappingProxyType

from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import Matmul
from kconfig.schedule import rules, structure
from kconfig.schedule.arrays import Sizes
from kconfig.schedule.fields import Record, Value, numbers
from kconfig.schedule.releases import NEWEST
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Schedule
from kconfig.schedule.structure import StructureError
from kconfig.strategies.common.config import ConfigRecords, UncheckableError, first
from kconfig.strategies.common.intrinsic_rules import describe_missing
from kconfig.strategies.common.iree_buffers import PipelineOptions
from kconfig.strategies.common.spellings import up_to_date
from kconfig.targets.intrinsics import Intrinsic, find_intrinsic
from kconfig.targets.target import Target

Entries = dict[str, "Value | None"]

_DIRECT = "#iree_gpu.use_global_load_dma"
_SWIZZLE = Record("#iree_codegen.xor_shuffle", [64, 8])
"""What IREE has tuned for gfx950's intrinsics on 16 bits (GPUUtils.cpp)."""


def decode_tiles(entries: Record, key: str, nest: LoopNest, described: str) -> tuple[int, ...]:
    reduces = key in ("reduction", "partial_reduction")
    misfits = nest.parallel_loops if reduces else nest.reduction_loops if key == "workgroup" else ()
    return structure.tile_sizes(entries, key, nest.rank, described, misfits)


def decode_intrinsic(value: object, matmul: Matmul | None, target: Target) -> Intrinsic | None:
    if value is None:
        return None
    if not isinstance(value, Record):
        raise StructureError(rules.MALFORMED_CONFIG, "mma_kind must be #iree_gpu.mma_layout<NAME>")
    if value.name.endswith(("data_tiled_mma_layout", "scaled_mma_layout")):
        raise UncheckableError(f"kconfig has no model of {value.name}")
    if value.name not in ("#iree_gpu.mma_layout", "#iree_gpu.virtual_mma_layout", ""):
        message = f"mma_kind cannot be a {value.name}; did you mean #iree_gpu.mma_layout?"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    name = up_to_date(str(value.named.get("intrinsic") or first(value.positional)))
    if intrinsic := find_intrinsic(name):
        wanted = mma_kind(intrinsic).name
        if value.name not in (wanted, ""):
            message = f"IREE {NEWEST} cannot parse {value.name}<{name}>: write {wanted}<{name}>"
            raise StructureError(rules.MALFORMED_CONFIG, message)
        transposed = value.named.get("col_major") == "true"
        return intrinsic.with_column_major_result() if transposed else intrinsic
    if name in target.intrinsics or (name.startswith("VDMFMA") and target.intrinsics):
        raise UncheckableError(f"kconfig does not know the layout of {name}")
    raise StructureError(rules.INTRINSIC_TARGET, describe_missing(name, matmul, target))


def decode_options(config: ConfigRecords, entries: Record, target: Target) -> PipelineOptions:
    types, promoted = (entries.named.get(key) for key in ("promotion_types", "promote_operands"))
    if isinstance(types, list) and isinstance(promoted, list) and len(types) != len(promoted):
        message = (
            f"promotion_types has {len(types)} entries, but promote_operands has {len(promoted)}"
        )
        raise StructureError(rules.LIST_LENGTH, message)
    if types is not None and (promoted is None or not _are_attributes(types)):
        message = "promotion_types needs an attribute for each entry of promote_operands"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    options = config.settings.record("gpu_pipeline_options")
    return PipelineOptions(
        prefetch_stages=structure.integer(options, "prefetch_num_stages") or 0,
        pads_rows=options.named.get("no_reduce_shared_memory_bank_conflicts") != "true",
        direct_loads=target.direct_loads
        and any(map(_is_direct, types if isinstance(types, list) else ())),
        swizzled=tuple(swizzles(entries)),
    )


def swizzles(entries: Record) -> dict[int, Record]:
    """By their places in `promotion_types`."""
    types = entries.named.get("promotion_types")
    listed = enumerate(types if isinstance(types, list) else ())
    return {
        n: s for n, each in listed if isinstance(each, Record) and (s := each.record("swizzle"))
    }


def promotion_types(options: PipelineOptions, count: int) -> list[Value] | None:
    swizzled = Record(
        "#iree_gpu.swizzle_operand", [], {"copy_config": _DIRECT, "swizzle": _SWIZZLE}
    )
    types: list[Value] = [swizzled if n in options.swizzled else _DIRECT for n in range(count)]
    return types if options.direct_loads else None


def _is_direct(promotion: Value) -> bool:
    copy = promotion.named.get("copy_config") if isinstance(promotion, Record) else promotion
    return _DIRECT in (copy, isinstance(promotion, Record) and promotion.name)


def _are_attributes(types: Value) -> bool:
    return isinstance(types, list) and all(
        isinstance(each, Record) or str(each).startswith("#") for each in types
    )


def translation_info(
    schedule: Schedule,
    options: PipelineOptions = PipelineOptions(),
    others: Mapping[str, Value] = MappingProxyType({}),
    **flags: bool,
) -> Record:
    """`flags` go into the pipeline's options, and `others` beside them."""
    flags = {"no_reduce_shared_memory_bank_conflicts": not options.pads_rows} | flags
    stated: dict[str, Value] = {"prefetch_num_stages": options.prefetch_stages}
    stated = {k: v for k, v in stated.items() if v} | {k: "true" for k, on in flags.items() if on}
    pipeline_options = Record("#iree_gpu.pipeline_options", [], stated)
    settings = Record(
        named={"gpu_pipeline_options": pipeline_options, **others} if stated else {**others}
    )
    launch: dict[str, Value] = {
        "pipeline": Record("#iree_gpu.pipeline", [schedule.strategy.name]),
        "workgroup_size": numbers(schedule.workgroup_size),
        "subgroup_size": str(schedule.subgroup_size),
    }
    return Record("#iree_codegen.translation_info", [settings] if settings else [], launch)


def lowering_config(entries: Entries, *flags: str) -> Record:
    """The keys are sorted, as IREE prints them, and those with None left out."""
    named = {key: value for key, value in sorted(entries.items()) if value is not None}
    return Record("#iree_gpu.lowering_config", [Record("", [*flags], named)])


def unless_zero(sizes: Sizes) -> list[Value] | None:
    return numbers(sizes) if any(sizes) else None


def mma_kind(intrinsic: Intrinsic) -> Record:
    kind = "#iree_gpu.virtual_mma_layout" if intrinsic.virtual else "#iree_gpu.mma_layout"
    return Record(kind, [intrinsic.name], {"col_major": "true"} if intrinsic.column_major else {})


def swizzle_fault(swizzle: Record) -> Finding | None:
    numbers = [each for each in swizzle.positional if isinstance(each, int)]
    row, access, stride, per_phase = (*numbers, 0, 0, 0, 0)[:4]
    if min(row, access) < 1 or row % access:
        problem = "its access width must divide its row width"
    elif stride % row:
        problem = "its row width must divide its row stride"
    elif per_phase > row // access:
        problem = "it has more rows in a phase than accesses in a row"
    else:
        return None
    listed = ", ".join(map(str, numbers))
    return Finding(rules.MALFORMED_CONFIG, f"IREE refuses {swizzle.name}<{listed}>: {problem}")

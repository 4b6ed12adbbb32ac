"""The keys that both pipelines have: tiles, the intrinsic, and the pipeline's options."""

from kconfig.ir import structure
from kconfig.ir.fields import Record, Value
from kconfig.ir.iree_decode.config import IreeConfig, UncheckableError, first
from kconfig.ir.iree_decode.spellings import current_intrinsic
from kconfig.ir.structure import StructureError
from kconfig.kernel.nest import LoopNest
from kconfig.kernel.roles import Matmul
from kconfig.schedule import rules
from kconfig.schedule.checks.intrinsic import describe_missing
from kconfig.schedule.strategies.iree_buffers import PipelineOptions
from kconfig.targets.intrinsics import Intrinsic, find_intrinsic
from kconfig.targets.target import Target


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
    name = current_intrinsic(str(value.named.get("intrinsic") or first(value.positional)))
    if intrinsic := find_intrinsic(name):
        wanted = f"#iree_gpu.{'virtual_' * intrinsic.virtual}mma_layout"
        if value.name not in (wanted, ""):
            message = f"IREE 3.14 cannot parse {value.name}<{name}>: write {wanted}<{name}>"
            raise StructureError(rules.MALFORMED_CONFIG, message)
        transposed = value.named.get("col_major") == "true"
        return intrinsic.with_column_major_result() if transposed else intrinsic
    if name in target.intrinsics or (name.startswith("VDMFMA") and target.intrinsics):
        raise UncheckableError(f"kconfig does not know the layout of {name}")
    raise StructureError(rules.INTRINSIC_TARGET, describe_missing(name, matmul, target))


def decode_options(config: IreeConfig, entries: Record, target: Target) -> PipelineOptions:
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
        direct_loads=target.direct_loads and "use_global_load_dma" in repr(types),
    )


def _are_attributes(types: Value) -> bool:
    return isinstance(types, list) and all(
        isinstance(each, Record) or str(each).startswith("#") for each in types
    )

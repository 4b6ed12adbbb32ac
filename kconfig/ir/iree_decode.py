"""From IREE's `lowering_config` and `translation_info`, in old or new spelling, to a strategy."""

import re
from dataclasses import dataclass, replace

from kconfig.ir import structure
from kconfig.ir.fields import Record, Value
from kconfig.ir.structure import StructureError
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import Matmul, attention_matmuls, implicit_gemm, matmul_of
from kconfig.schedule import rules
from kconfig.schedule.checks.intrinsic import describe_missing
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Strategy
from kconfig.schedule.strategies.iree_buffers import PipelineOptions
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse
from kconfig.schedule.strategies.vector_distribute import Basis, Distribution, VectorDistribute
from kconfig.targets.intrinsics import Intrinsic, find_intrinsic
from kconfig.targets.target import Target

_LOWERING_KEYS = frozenset(
    """workgroup reduction partial_reduction serial thread subgroup lane mma_kind subgroup_basis
    lane_basis promote_operands promotion_types padding padding_conv convert_acc_gemm expand_dims
    workgroup_reordering_strategy ukernel thread_basis subgroup_m_count subgroup_n_count
    """.split()  # noqa: SIM905
)
_TRANSLATION_KEYS = "pipeline", "codegen_spec", "workgroup_size", "subgroup_size"
_OPTION_KEYS = (
    "prefetch_num_stages",
    "prefetch_shared_memory",
    "no_reduce_shared_memory_bank_conflicts",
    "use_igemm_convolution",
    "reorder_workgroups_strategy",
)
_PIPELINES = [
    "Default",
    "BaseLowering",
    "Distribute",
    "Vectorize",
    "VectorDistribute",
    "WinogradVectorize",
    "TileAndFuse",
]
_DECODED = "VectorDistribute", "TileAndFuse"
_PRODUCTS = "qk_attrs", "pv_attrs"


class _UncheckableError(Exception):
    """The config may be right, but only its launch can be judged."""


@dataclass(frozen=True)
class IreeConfig:
    """What a kernel's ops and function carry."""

    translation: Record
    lowering: Record
    decomposition: Record
    row_passes: tuple[Record, ...]
    described_loops: str = "loops"
    """How a message about a list's length speaks of the root's loops."""

    @property
    def pipeline(self) -> str:
        stated = self.translation.named.get("pipeline") or _first(self.translation.positional)
        if isinstance(stated, Record):
            name = str(_first(stated.positional))
            return name if stated.name == "#iree_gpu.pipeline" else f"{stated.name}<{name}>"
        return str(stated).removeprefix("LLVMGPU")

    @property
    def settings(self) -> Record:
        return self.translation.entries

    def faults(self) -> list[Finding]:
        """The faults that do not keep the config from being judged."""
        products = [self.decomposition.record(key).record("lowering_config") for key in _PRODUCTS]
        options = self.settings.record("gpu_pipeline_options")
        translation = Record(named=self.translation.named)
        found = structure.unknown_keys(translation, _TRANSLATION_KEYS, "translation_info")
        found += structure.unknown_keys(options, _OPTION_KEYS, "pipeline_options")
        found += structure.unknown_keys(
            self.decomposition, (*_PRODUCTS, "use_exp2"), "decomposition_config"
        )
        for config in (self.lowering, *products, *self.row_passes):
            if config.name == "#iree_gpu.lowering_config":
                found += structure.unknown_keys(config.entries, _LOWERING_KEYS, "lowering_config")
        if (
            self.pipeline == "TileAndFuse"
            and {"mma_kind", "thread"} <= self.lowering.entries.named.keys()
        ):
            message = "`thread` beside mma_kind moves the accumulator to shared memory"
            found.append(Finding(rules.FRAGILE_CONFIG, message))
        is_current = bool(self.translation.record("pipeline"))
        if (
            is_current
            and self.pipeline in _DECODED
            and "subgroup_size" not in self.translation.named
        ):
            message = "translation_info has no subgroup_size, which IREE needs here"
            found.append(Finding(rules.MALFORMED_CONFIG, message))
        return found


def decode_iree(config: IreeConfig, kernel: Kernel, target: Target) -> Strategy:
    decode = dict(zip(_DECODED, (_vector_distribute, _tile_and_fuse), strict=True))
    is_ours = config.translation.record("pipeline").name == "#iree_gpu.pipeline"
    if is_ours and config.pipeline not in _PIPELINES:
        advice = structure.suggestion(config.pipeline, _PIPELINES)
        raise StructureError(rules.UNKNOWN_KEY, f"there is no pipeline {config.pipeline}{advice}")
    try:
        if config.pipeline not in decode:
            raise _UncheckableError(f"kconfig has no model of the pipeline {config.pipeline}")
        if not config.lowering:
            raise _UncheckableError("no op has a lowering_config")
        if config.lowering.name not in (
            "#iree_gpu.lowering_config",
            "#iree_codegen.lowering_config",
        ):
            raise _UncheckableError(f"kconfig has no model of {config.lowering.name}")
        if kernel.root.form is Form.SOFTMAX:
            raise _UncheckableError("IREE takes linalg.softmax apart before it reads a config")
        return decode[config.pipeline](config, kernel, target)
    except _UncheckableError as reason:
        tiles = _entries(config.lowering, kernel.root).named.get("workgroup")
        known = isinstance(tiles, list) and all(isinstance(n, int) and n >= 0 for n in tiles)
        padded = (*structure.integers(tiles if known else [], "workgroup"), *[0] * kernel.root.rank)
        return LaunchOnly(str(reason), padded[: kernel.root.rank] if known else ())


def _first(values: list[Value]) -> Value:
    return values[0] if values else ""


def _entries(lowering: Record, nest: LoopNest) -> Record:
    """The config's keys. The oldest form has one list of `tile_sizes` for all loops."""
    levels = lowering.named.get("tile_sizes")
    if not isinstance(levels, list) or not isinstance(sizes := _first(levels), list):
        return lowering.entries
    steps = levels[1] if len(levels) > 1 and isinstance(levels[1], list) else sizes
    reduction: list[Value] = [n if d in nest.reduction_loops else 0 for d, n in enumerate(steps)]
    return Record(named={"workgroup": sizes, "reduction": reduction, "promote_operands": [0, 1]})


def _vector_distribute(config: IreeConfig, kernel: Kernel, target: Target) -> Strategy:
    nest, entries = kernel.root, _entries(config.lowering, kernel.root)
    old_schedule = config.settings.record("mma_schedule")
    if nest.form is Form.ATTENTION:
        distributions = tuple(
            _product(config, key, matmul, target)
            for key, matmul in zip(_PRODUCTS, attention_matmuls(nest), strict=True)
        )
    else:
        loops = tuple(range(nest.rank))
        structure.loop_sizes(entries, "workgroup", nest.rank, described=config.described_loops)
        distributions = (_distribution(entries, old_schedule, loops, matmul_of(nest), target),)
    row_passes = []
    for position, own in zip(kernel.row_passes, config.row_passes, strict=True):
        op = kernel.fused[position]
        loops = tuple(range(op.rank))
        spread = own and _distribution(own.entries, Record(), loops, matmul_of(op), target)
        row_passes.append(_with_tiles(own.entries, op, (spread,)) if spread else None)
    return replace(
        _with_tiles(entries, nest, distributions, config.described_loops),
        promoted=structure.positions(entries, "promote_operands", len(nest.operands), "operands"),
        options=_options(config, entries, target),
        row_passes=tuple(row_passes),
    )


def _with_tiles(
    entries: Record, nest: LoopNest, spread: tuple[Distribution, ...], described: str = "loops"
) -> VectorDistribute:
    workgroup, whole, partial, serial = (
        structure.loop_sizes(entries, key, nest.rank, described=described)
        for key in ("workgroup", "reduction", "partial_reduction", "serial")
    )
    steps = tuple(a or b or c for a, b, c in zip(partial, whole, serial, strict=True))
    return VectorDistribute(workgroup, steps, spread, partial=any(partial))


def _product(config: IreeConfig, key: str, matmul: Matmul, target: Target) -> Distribution:
    entries = config.decomposition.record(key).record("lowering_config").entries
    old_schedule = config.settings.record("mma_schedule")
    if not entries and not old_schedule:
        message = f"attention needs decomposition_config with a lowering_config in {key}"
        raise StructureError(rules.MALFORMED_CONFIG, message)
    try:
        distribution = _distribution(entries, old_schedule, matmul.loops, matmul, target)
    except StructureError as error:
        message = error.finding.message.replace("the op has", "this product has")
        raise StructureError(error.finding.rule, f"in {key}, {message}") from None
    # Before products had configs of their own, Q, K and V were always promoted.
    return distribution if entries else replace(distribution, promoted=(0, 1)[key == "pv_attrs" :])


def _distribution(
    entries: Record, old: Record, loops: tuple[int, ...], matmul: Matmul | None, target: Target
) -> Distribution:
    intrinsic = _intrinsic(
        entries.named.get("mma_kind") or old.named.get("intrinsic"), matmul, target
    )
    subgroups = _basis(entries, "subgroup_basis", len(loops))
    counted = old if "subgroup_m_count" in old.named else entries
    if subgroups is None and "subgroup_m_count" in counted.named:
        inner = matmul.inner_loops if matmul else None
        stated = (structure.integer(counted, f"subgroup_{side}_count") for side in "mn")
        counts = dict(zip(inner or (), (1 if n is None else n for n in stated), strict=False))
        subgroups = _checked_basis("subgroup counts", [counts.get(d, 1) for d in loops], None)
    lanes = _basis(entries, "lane_basis", len(loops)) or _basis(entries, "thread_basis", len(loops))
    if subgroups is None or not (intrinsic or lanes):
        missing = "subgroup_basis" if subgroups is None else "mma_kind or lane_basis"
        raise StructureError(rules.MALFORMED_CONFIG, f"VectorDistribute needs {missing}")
    promoted = structure.integers(entries.named.get("promote_operands", []), "promote_operands")
    if intrinsic:
        return Distribution(subgroups, intrinsic, promoted=promoted)
    thread = structure.loop_sizes(entries, "thread", len(loops))
    return Distribution(subgroups, None, lanes, thread, promoted)


def _basis(entries: Record, key: str, loops: int) -> Basis | None:
    value = entries.named.get(key)
    if value is None:
        return None
    if not isinstance(value, list) or len(value) != 2 or not isinstance(value[0], list):
        raise StructureError(rules.BASIS, f"{key} must be two lists: [[counts], [mapping]]")
    counts, mapping = (list(structure.integers(part, key)) for part in value)
    if len(mapping) != loops:
        message = f"{key} maps {len(mapping)} loops, but the op has {loops}"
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


def _intrinsic(value: object, matmul: Matmul | None, target: Target) -> Intrinsic | None:
    if value is None:
        return None
    if not isinstance(value, Record):
        raise StructureError(rules.MALFORMED_CONFIG, "mma_kind must be #iree_gpu.mma_layout<NAME>")
    if value.name not in ("#iree_gpu.mma_layout", "#iree_gpu.virtual_mma_layout", ""):
        raise _UncheckableError(f"kconfig has no model of {value.name}")
    name = _current_name(str(value.named.get("intrinsic") or _first(value.positional)))
    if intrinsic := find_intrinsic(name):
        transposed = value.named.get("col_major") == "true"
        return intrinsic.with_column_major_result() if transposed else intrinsic
    if name in target.intrinsics or (name.startswith("VDMFMA") and target.intrinsics):
        raise _UncheckableError(f"kconfig does not know the layout of {name}")
    raise StructureError(rules.INTRINSIC_TARGET, describe_missing(name, matmul, target))


def _current_name(name: str) -> str:
    """Old releases named the input type first, and RDNA 3's family plain WMMA."""
    name = re.sub(r"^(MFMA|WMMA)_(F16|I8)_([\dx]+)_(F32|I32)$", r"\1_\4_\3_\2", name)
    return re.sub(r"^WMMA_(?=\w+_16x16x16_)", "WMMAR3_", name)


def _options(config: IreeConfig, entries: Record, target: Target) -> PipelineOptions:
    types, promoted = (entries.named.get(key) for key in ("promotion_types", "promote_operands"))
    if isinstance(types, list) and isinstance(promoted, list) and len(types) != len(promoted):
        message = (
            f"promotion_types has {len(types)} entries, but promote_operands has {len(promoted)}"
        )
        raise StructureError(rules.LIST_LENGTH, message)
    options = config.settings.record("gpu_pipeline_options")
    return PipelineOptions(
        prefetch_stages=structure.integer(options, "prefetch_num_stages") or 0,
        pads_rows=options.named.get("no_reduce_shared_memory_bank_conflicts") != "true",
        direct_loads=target.direct_loads and "use_global_load_dma" in repr(types),
    )


def _tile_and_fuse(config: IreeConfig, kernel: Kernel, target: Target) -> Strategy:
    entries = _entries(config.lowering, kernel.root)
    options = config.settings.record("gpu_pipeline_options")
    nest, described = kernel.root, config.described_loops
    as_gemm = options.named.get("use_igemm_convolution") == "true"
    if as_gemm and (collapsed := implicit_gemm(nest)):
        nest, described = collapsed, "loops as an implicit GEMM"
    elif as_gemm and len(nest.reduction_loops) > 1:
        raise _UncheckableError("kconfig cannot tell how IREE collapses this op's loops")
    intrinsic = _intrinsic(entries.named.get("mma_kind"), matmul_of(nest), target)
    if intrinsic and "subgroup" not in entries.named:
        raise StructureError(rules.MALFORMED_CONFIG, "TileAndFuse with mma_kind needs `subgroup`")
    padding = structure.loop_sizes(entries, "padding", nest.rank, least=1, described=described)
    workgroup, reduction, subgroup, thread = (
        structure.loop_sizes(entries, key, nest.rank, described=described)
        for key in ("workgroup", "reduction", "subgroup", "thread")
    )
    structure.loop_sizes(entries, "padding_conv", kernel.root.rank)
    return TileAndFuse(
        workgroup,
        reduction,
        piece=subgroup if intrinsic else thread,
        intrinsic=intrinsic,
        # Any position past the inputs means the result, and IREE writes 2 for one input.
        promoted=structure.positions(
            entries, "promote_operands", max(len(nest.operands), 3), "operands"
        ),
        padding=padding if "padding" in entries.named else (),
        implicit_gemm=nest is not kernel.root,
        adds_initial_value_last="convert_acc_gemm" in entries.positional,
        options=_options(config, entries, target),
    )

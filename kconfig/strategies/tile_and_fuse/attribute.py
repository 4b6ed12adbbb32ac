"""The keys of the TileAndFuse pipeline."""

from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.roles import matmul_of
from kconfig.schedule import rules, structure
from kconfig.schedule.fields import numbers
from kconfig.schedule.rules import Finding
from kconfig.schedule.schedule import Schedule, Strategy
from kconfig.schedule.structure import StructureError
from kconfig.strategies.common.config import ConfigRecords, UncheckableError, entries_of
from kconfig.strategies.common.iree_keys import (
    Entries,
    decode_intrinsic,
    decode_options,
    decode_tiles,
    lowering_config,
    mma_kind,
    promotion_types,
    translation_info,
    unless_zero,
)
from kconfig.strategies.tile_and_fuse.strategy import TileAndFuse
from kconfig.targets.target import Target


def encode(schedule: Schedule, strategy: TileAndFuse) -> ConfigRecords:
    entries: Entries = {
        "workgroup": numbers(strategy.workgroup),
        "reduction": unless_zero(strategy.reduction),
        "subgroup" if strategy.intrinsic else "thread": numbers(strategy.piece),
        "mma_kind": mma_kind(strategy.intrinsic) if strategy.intrinsic else None,
        "padding": unless_zero(strategy.padding),
        "promote_operands": numbers(strategy.promoted) or None,
        "promotion_types": promotion_types(strategy.options, len(strategy.promoted)),
    }
    flags = ["convert_acc_gemm"] if strategy.adds_initial_value_last else []
    return ConfigRecords(
        translation_info(schedule, strategy.options, use_igemm_convolution=strategy.implicit_gemm),
        lowering_config(entries, *flags),
    )


def faults(config: ConfigRecords) -> list[Finding]:
    entries = config.lowering.entries.named
    thread = entries.get("thread")
    has_both = "mma_kind" in entries and isinstance(thread, list) and any(thread)
    return [rules.defect_if("thread-beside-intrinsic", True).finding()] if has_both else []


def decode(config: ConfigRecords, kernel: Kernel, target: Target) -> Strategy:
    entries = entries_of(config.lowering, kernel.root)
    options = config.settings.record("gpu_pipeline_options")
    nest, described = kernel.root, config.described_loops
    as_gemm = options.named.get("use_igemm_convolution") == "true"
    if as_gemm and (collapsed := implicit_gemm(nest)):
        nest, described = collapsed, "loops as an implicit GEMM"
    elif as_gemm and len(nest.reduction_loops) > 1:
        raise UncheckableError("kconfig cannot tell how IREE collapses this op's loops")
    intrinsic = decode_intrinsic(entries.named.get("mma_kind"), matmul_of(nest), target)
    if intrinsic and "subgroup" not in entries.named:
        raise StructureError(rules.MALFORMED_CONFIG, "TileAndFuse with mma_kind needs `subgroup`")
    padding = structure.loop_sizes(entries, "padding", nest.rank, least=1, described=described)
    workgroup, reduction, subgroup, thread = (
        decode_tiles(entries, key, nest, described)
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
        options=decode_options(config, entries, target),
    )

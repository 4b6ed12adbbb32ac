"""The keys of the TileAndFuse pipeline."""

from kconfig.ir import structure
from kconfig.ir.iree_decode.config import IreeConfig, UncheckableError, entries_of
from kconfig.ir.iree_decode.shared_keys import decode_intrinsic, decode_options, decode_tiles
from kconfig.ir.structure import StructureError
from kconfig.kernel.implicit_gemm import implicit_gemm
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.roles import matmul_of
from kconfig.schedule import rules
from kconfig.schedule.schedule import Strategy
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse
from kconfig.targets.target import Target


def decode_tile_and_fuse(config: IreeConfig, kernel: Kernel, target: Target) -> Strategy:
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

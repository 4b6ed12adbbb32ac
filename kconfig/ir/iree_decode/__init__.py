"""From IREE's `lowering_config` and `translation_info`, in old or new spelling, to a strategy."""

from kconfig.ir import structure
from kconfig.ir.iree_decode.config import DECODED, UKERNEL, IreeConfig, UncheckableError, entries_of
from kconfig.ir.iree_decode.tile_and_fuse import decode_tile_and_fuse
from kconfig.ir.iree_decode.vector_distribute import decode_vector_distribute
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form
from kconfig.schedule.schedule import Strategy
from kconfig.schedule.strategies.launch_only import LaunchOnly
from kconfig.targets.target import Target

__all__ = ["IreeConfig", "decode_iree"]


def decode_iree(config: IreeConfig, kernel: Kernel, target: Target) -> Strategy:
    decode = dict(zip(DECODED, (decode_vector_distribute, decode_tile_and_fuse), strict=True))
    try:
        if config.pipeline not in decode:
            raise UncheckableError(f"kconfig has no model of the pipeline {config.pipeline}")
        if not config.lowering:
            raise UncheckableError("no op has a lowering_config")
        if config.lowering.name not in (
            "#iree_gpu.lowering_config",
            "#iree_codegen.lowering_config",
        ):
            raise UncheckableError(f"kconfig has no model of {config.lowering.name}")
        if "lowering_strategy" in config.lowering.entries.named:
            raise UncheckableError("a lowering_strategy lowers the op in a way of its own")
        if "ukernel" in config.lowering.entries.named:
            raise UncheckableError(UKERNEL)
        if kernel.root.form is Form.SOFTMAX:
            raise UncheckableError("IREE takes linalg.softmax apart before it reads a config")
        return decode[config.pipeline](config, kernel, target)
    except UncheckableError as reason:
        tiles = entries_of(config.lowering, kernel.root).named.get("workgroup")
        known = isinstance(tiles, list) and all(isinstance(n, int) and n >= 0 for n in tiles)
        padded = (*structure.integers(tiles if known else [], "workgroup"), *[0] * kernel.root.rank)
        return LaunchOnly(str(reason), padded[: kernel.root.rank] if known else ())

"""From a schedule to the text of IREE 3.14's attributes."""

from collections.abc import Mapping

from kconfig.schedule.arrays import Sizes
from kconfig.schedule.schedule import Schedule, Strategy
from kconfig.schedule.strategies.tile_and_fuse import TileAndFuse
from kconfig.schedule.strategies.vector_distribute import Basis, Distribution, VectorDistribute
from kconfig.targets.intrinsics import Intrinsic

_Entries = dict[str, str | None]
"""None is a bare flag."""


def compilation_info(schedule: Schedule) -> str:
    return (
        f"#iree_codegen.compilation_info<lowering_config = {lowering_config(schedule.strategy)}, "
        f"translation_info = {translation_info(schedule)}>"
    )


def translation_info(schedule: Schedule) -> str:
    strategy = schedule.strategy
    assert isinstance(strategy, VectorDistribute | TileAndFuse)
    options = []
    if strategy.options.prefetch_stages:
        options.append(f"prefetch_num_stages = {strategy.options.prefetch_stages}")
    if not strategy.options.pads_rows:
        options.append("no_reduce_shared_memory_bank_conflicts = true")
    if isinstance(strategy, TileAndFuse) and strategy.implicit_gemm:
        options.append("use_igemm_convolution = true")
    settings = f", {{gpu_pipeline_options = #iree_gpu.pipeline_options<{', '.join(options)}>}}"
    return (
        f"#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<{type(strategy).__name__}> "
        f"workgroup_size = {_list(schedule.workgroup_size)} "
        f"subgroup_size = {schedule.subgroup_size}{settings if options else ''}>"
    )


def lowering_config(strategy: Strategy, steps_key: str = "reduction") -> str:
    """`steps_key` names the steps where they keep no partial results."""
    if isinstance(strategy, TileAndFuse):
        return _lowering_config(_tile_and_fuse(strategy))
    assert isinstance(strategy, VectorDistribute)
    entries = _sizes(workgroup=strategy.workgroup) | _promoted(strategy.promoted)
    entries |= _sizes(
        **{"partial_reduction" if strategy.partial else steps_key: strategy.reduction}
    )
    if len(strategy.distributions) == 1:
        entries = _distribution(strategy.distributions[0]) | entries
    return _lowering_config(entries)


def product_configs(strategy: Strategy) -> dict[str, str]:
    """The `lowering_config` of each of attention's products; none for any other op."""
    if not isinstance(strategy, VectorDistribute) or len(strategy.distributions) == 1:
        return {}
    configs = (_lowering_config(_distribution(each)) for each in strategy.distributions)
    return dict(zip(("qk_attrs", "pv_attrs"), configs, strict=True))


def _tile_and_fuse(strategy: TileAndFuse) -> _Entries:
    entries = _sizes(reduction=strategy.reduction, padding=strategy.padding)
    entries |= {"workgroup": _list(strategy.workgroup)} | _promoted(strategy.promoted)
    entries["subgroup" if strategy.intrinsic else "thread"] = _list(strategy.piece)
    if strategy.intrinsic:
        entries["mma_kind"] = _mma_kind(strategy.intrinsic)
    if strategy.adds_initial_value_last:
        entries["convert_acc_gemm"] = None
    return entries


def _distribution(distribution: Distribution) -> _Entries:
    entries = _promoted(distribution.promoted)
    entries["subgroup_basis"] = _basis(distribution.subgroups)
    if distribution.intrinsic:
        entries["mma_kind"] = _mma_kind(distribution.intrinsic)
    if distribution.lanes:
        entries |= {"lane_basis": _basis(distribution.lanes), "thread": _list(distribution.thread)}
    return entries


def _lowering_config(entries: Mapping[str, str | None]) -> str:
    items = (key if text is None else f"{key} = {text}" for key, text in sorted(entries.items()))
    return f"#iree_gpu.lowering_config<{{{', '.join(items)}}}>"


def _mma_kind(intrinsic: Intrinsic) -> str:
    kind = "virtual_mma_layout" if intrinsic.virtual else "mma_layout"
    return f"#iree_gpu.{kind}<{intrinsic.name}{', col_major = true' * intrinsic.column_major}>"


def _sizes(**lists: Sizes) -> _Entries:
    return {key: _list(sizes) for key, sizes in lists.items() if any(sizes)}


def _promoted(positions: tuple[int, ...]) -> _Entries:
    return {"promote_operands": _list(positions)} if positions else {}


def _basis(basis: Basis) -> str:
    return f"[{_list(basis.counts)}, {_list(basis.mapping)}]"


def _list(sizes: Sizes) -> str:
    return str([int(size) for size in sizes])

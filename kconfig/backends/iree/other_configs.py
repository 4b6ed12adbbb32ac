"""Configs for a scatter or a sort, which the search has no model of. Execution judges them."""

import re

from kconfig.targets.target import ConfigFormat, Target

_SCATTER = re.compile(
    r"(= iree_linalg_ext\.scatter )(.*unique_indices\(true\) ins\(.* : tensor<([^,]*)>, )"
)
_SORT = "= iree_linalg_ext.sort "


def other_configs(executable: str, target: Target) -> list[str]:
    """The executable with each, best first: a thread for each update, and one thread for all."""
    if "translation_info" in executable:
        return []
    if not (found := _SCATTER.search(executable)):
        return _sort_on_one_thread(executable, target)
    in_turn = executable.replace("unique_indices(true)", "unique_indices(false)")
    if target.config_format is not ConfigFormat.LLVMGPU:
        return [in_turn]
    lanes, ones = target.subgroup_size, [1] * found[3].count("x")
    tiles = f"thread = {ones}, workgroup = {[*ones[1:], lanes]}"
    launch = f"workgroup_size = [{lanes}, 1, 1] subgroup_size = {lanes}"
    config = (
        f"{{compilation_info = #iree_codegen.compilation_info<"
        f"lowering_config = #iree_gpu.lowering_config<{{{tiles}}}>, translation_info = "
        f"#iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> {launch}>>}} "
    )
    return [executable[: found.end(1)] + config + executable[found.end(1) :], in_turn]


def _sort_on_one_thread(executable: str, target: Target) -> list[str]:
    """On SPIR-V, all of a workgroup's threads would sort a single row at once."""
    if not target.is_spirv or executable.count(_SORT) != 1:
        return []
    config = (
        "{compilation_info = #iree_codegen.compilation_info<lowering_config = "
        "#iree_codegen.lowering_config<tile_sizes = [[1], [1]]>, translation_info = "
        "#iree_codegen.translation_info<pipeline = #iree_gpu.spirv_pipeline<BaseDistribute> "
        "workgroup_size = [1, 1, 1]>>} "
    )
    return [executable.replace(_SORT, _SORT + config)]

"""Configs for a scatter, which the search has no model of. Execution judges them."""

import re

from kconfig.targets.target import ConfigFormat, Target

_SCATTER = re.compile(
    r"(= iree_linalg_ext\.scatter )(.*unique_indices\(true\) ins\(.* : tensor<([^,]*)>, )"
)


def other_configs(executable: str, target: Target) -> list[str]:
    """The executable with each, best first: a thread for each update, and one thread for all."""
    if not (found := _SCATTER.search(executable)) or "translation_info" in executable:
        return []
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

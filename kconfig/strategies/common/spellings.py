"""The names of pipelines, and what older releases of IREE spelt otherwise."""

import re
from dataclasses import dataclass

from kconfig.schedule import rules, structure
from kconfig.schedule.fields import Record, printed
from kconfig.schedule.rules import Finding
from kconfig.strategies.common.config import GPU_PIPELINE, SPIRV_PIPELINE, ConfigRecords, first

_PIPELINES = {
    GPU_PIPELINE: "Default|BaseLowering|Distribute|Vectorize|VectorDistribute|WinogradVectorize"
    "|TileAndFuse",
    SPIRV_PIPELINE: "BaseLowering|BaseDistribute|BaseVectorize|SubgroupReduce"
    "|MatmulPromoteVectorize|CooperativeMatrixVectorize|WinogradVectorize",
}
"""From IREEGPUEnums.td."""
_CPU_PIPELINES = "#iree_cpu.pipeline", "#iree_codegen.vmvx_pipeline"
_KEY = r"(?:pipeline\s*=\s*)?"
"""The oldest releases had no key before the pipeline."""
_REMOVED = (
    "LLVMGPU(?:MatmulSimt|MatmulTensorCore(?:MmaSync)?|TransposeSharedMem|WarpReduction|PackUnPack"
    "|PadAndVectorDistribute)|Custom"
)
_BASIS = "subgroup_basis = [[counts], [loops]]"
_TILE_SIZES = "#iree_gpu.lowering_config<{workgroup = [...], reduction = [...], ...}>"


@dataclass(frozen=True)
class Spelling:
    replaced_by: str
    """A release that has the new spelling: the first of those whose compilers were searched."""
    old: str
    """A regular expression for whole words."""
    new: str
    is_exact: bool = True
    """Whether `new` can take the place of `old` and means the same. Otherwise it is advice."""

    @property
    def pattern(self) -> str:
        return rf"(?<![\w.$%@#])(?:{self.old})(?![\w.$])"


SPELLINGS = (
    Spelling(
        "3.12", f"{_KEY}LLVMGPU({_PIPELINES[GPU_PIPELINE]})", rf"pipeline = {GPU_PIPELINE}<\1>"
    ),
    Spelling(
        "3.12", f"{_KEY}SPIRV({_PIPELINES[SPIRV_PIPELINE]})", rf"pipeline = {SPIRV_PIPELINE}<\1>"
    ),
    Spelling("3.12", r"pipeline\s*=\s*None", "pipeline = #iree_codegen.no_pipeline"),
    Spelling(
        "3.12",
        f"{_KEY}TransformDialectCodegen",
        "pipeline = #iree_codegen.transform_dialect_codegen",
    ),
    Spelling("3.12", _REMOVED, f"another pipeline, such as {GPU_PIPELINE}<TileAndFuse>", False),
    Spelling("3.10", r"prefetch_shared_memory\s*=\s*true", "prefetch_num_stages = 2"),
    Spelling("3.10", r"prefetch_shared_memory\s*=\s*false", "prefetch_num_stages = 0"),
    Spelling("3.8", "mma_schedule", f"mma_kind and {_BASIS} in the lowering_config", False),
    Spelling("3.8", "subgroup_m_count", _BASIS, False),
    Spelling("3.7", "thread_basis", "lane_basis"),
    Spelling("3.0", r"(MFMA|WMMA)_(F16|I8)_([\dx]+)_(F32|I32)", r"\1_\4_\3_\2"),
    Spelling("3.3", r"WMMA_(\w+_16x16x16_\w+)", r"WMMAR3_\1"),
)


def up_to_date(text: str) -> str:
    """With each old spelling replaced that has an exact equivalent."""
    for spelling in SPELLINGS:
        if spelling.is_exact:
            text = re.sub(spelling.pattern, spelling.new, text)
    return text


def old_spellings(config: ConfigRecords, is_modelled: bool) -> list[Finding]:
    """`is_modelled` says whether it is for a pipeline that has lost its `tile_sizes`."""
    text, changes = printed([config.launch, *config.lowerings]), []
    for spelling in SPELLINGS:
        for found in re.finditer(spelling.pattern, text):
            new = up_to_date(found[0]) if spelling.is_exact else spelling.new
            old = found[0].removeprefix("pipeline = ")
            changes.append(f"for {old} write {new} (IREE {spelling.replaced_by} and later)")
    if is_modelled and "tile_sizes" in config.lowering.named:
        changes.append(f"for tile_sizes write {_TILE_SIZES}")
    message = f"IREE no longer reads this spelling: {'; '.join(dict.fromkeys(changes))}"
    return [Finding(rules.OLD_SPELLING, message)] if changes else []


def check_pipeline(config: ConfigRecords) -> None:
    """Raises `StructureError` for a name that no release has for a GPU."""
    stated = "" if config.is_portable else config.stated_pipeline
    if (kind := stated.name if isinstance(stated, Record) else stated) in _CPU_PIPELINES:
        message = f"{kind} is for CPUs: IREE cannot compile it for a GPU"
        raise structure.StructureError(rules.MALFORMED_CONFIG, message)
    if isinstance(stated, Record) and stated.name in _PIPELINES:
        name, attribute = str(first(stated.positional)), stated.name
        if name in _PIPELINES[attribute].split("|"):
            return
    elif isinstance(stated, str) and stated and not stated.startswith("#"):
        if any(re.search(each.pattern, f"pipeline = {stated}") for each in SPELLINGS):
            return
        name, attribute = stated, SPIRV_PIPELINE if stated.startswith("SPIRV") else GPU_PIPELINE
    else:
        return  # The grammar judges other attributes.
    bare = re.sub("^(LLVMGPU|SPIRV)", "", name)
    near = structure.nearest(bare, _PIPELINES[attribute].split("|"))
    advice = f"; did you mean {attribute}<{near}>?" if near else ""
    raise structure.StructureError(rules.UNKNOWN_KEY, f"there is no pipeline {name}{advice}")

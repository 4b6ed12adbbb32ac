"""What a kernel's ops and function carry, before it is known which pipeline it is for."""

from dataclasses import dataclass, field

from kconfig.kernel.nest import LoopNest
from kconfig.schedule import rules, structure
from kconfig.schedule.fields import Record, Value
from kconfig.schedule.rules import Finding
from kconfig.targets.target import ConfigFormat

_LOWERING_KEYS = frozenset(
    """workgroup reduction partial_reduction serial thread subgroup lane mma_kind subgroup_basis
    lane_basis promote_operands promotion_types padding padding_conv convert_acc_gemm expand_dims
    workgroup_reordering_strategy ukernel thread_basis subgroup_m_count subgroup_n_count
    lowering_strategy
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
DISTINCTIVE_KEYS = tuple(
    key for key in (*sorted(_LOWERING_KEYS), *_TRANSLATION_KEYS, *_OPTION_KEYS) if "_" in key
)
"""The keys inside a config that are no common words, so that they can mean nothing else."""
GPU_PIPELINE, SPIRV_PIPELINE = "#iree_gpu.pipeline", "#iree_gpu.spirv_pipeline"
_TELLING_PASSES = {
    "iree-llvmgpu-vector-distribute": "VectorDistribute",
    "iree-codegen-gpu-fuse-and-hoist-parallel-loops": "TileAndFuse",
}
SCHEDULE = "kconfig.schedule"
PRODUCTS = "qk_attrs", "pv_attrs"
UKERNEL_KEY = "iree_codegen.ukernel"
UKERNEL = "a ukernel computes it, with threads and buffers of its own"


class UncheckableError(Exception):
    """The config may be right, but only its launch can be judged."""


@dataclass(frozen=True)
class ConfigRecords:
    launch: Record
    """The `translation_info`, or all of a `kconfig.schedule`."""
    lowering: Record = field(default_factory=Record)
    decomposition: Record = field(default_factory=Record)
    row_passes: tuple[Record, ...] = ()
    described_loops: str = "loops"
    """How a message about a list's length speaks of the root's loops."""
    is_portable: bool = False

    @property
    def compilation_info(self) -> Record:
        parts: dict[str, Value] = {
            "lowering_config": self.lowering,
            "translation_info": self.launch,
        }
        return Record("#iree_codegen.compilation_info", named=parts)

    @property
    def stated_pipeline(self) -> Value:
        return self.launch.named.get("pipeline") or first(self.launch.positional)

    @property
    def lowerings(self) -> list[Record]:
        products = [self.decomposition.record(key).record("lowering_config") for key in PRODUCTS]
        return [self.lowering, *products, *self.row_passes]

    @property
    def pipeline(self) -> str:
        """The name of its strategy."""
        stated = "Portable" if self.is_portable else self.stated_pipeline
        if isinstance(stated, Record):
            name = str(first(stated.positional))
            if stated.name == "#iree_codegen.pass_pipeline":  # As `kconfig build` writes it.
                known = (own for step, own in _TELLING_PASSES.items() if step in name)
                return next(known, stated.name)
            is_for_gpus = stated.name in (GPU_PIPELINE, SPIRV_PIPELINE)
            return name if is_for_gpus else f"{stated.name}<{name}>"
        return str(stated).removeprefix("LLVMGPU").removeprefix("SPIRV")

    @property
    def format(self) -> ConfigFormat:
        if self.is_portable:
            return ConfigFormat.PORTABLE
        stated = self.stated_pipeline
        name = stated.name if isinstance(stated, Record) else str(stated)
        is_spirv = name == SPIRV_PIPELINE or name.startswith("SPIRV")
        return ConfigFormat.SPIRV if is_spirv else ConfigFormat.LLVMGPU

    @property
    def settings(self) -> Record:
        return self.launch.entries

    def faults(self) -> list[Finding]:
        """Those of one of IREE's configs that hold for any pipeline."""
        options = self.settings.record("gpu_pipeline_options")
        translation = Record(named=self.launch.named)
        found = structure.unknown_keys(translation, _TRANSLATION_KEYS, "translation_info")
        found += structure.unknown_keys(options, _OPTION_KEYS, "pipeline_options")
        found += structure.unknown_keys(
            self.decomposition, (*PRODUCTS, "use_exp2"), "decomposition_config"
        )
        found += self._misplaced_settings()
        for config in self.lowerings:
            if config.name == "#iree_gpu.lowering_config":
                found += structure.unknown_keys(config.entries, _LOWERING_KEYS, "lowering_config")
        return found

    def _misplaced_settings(self) -> list[Finding]:
        """Other keys may be for another pipeline, so only those that belong elsewhere count."""
        homes = dict.fromkeys(_OPTION_KEYS, "gpu_pipeline_options")
        homes |= dict.fromkeys(_LOWERING_KEYS, "lowering_config")
        homes |= dict.fromkeys(_TRANSLATION_KEYS, "translation_info itself, before the dictionary")
        keys = () if self.settings is self.launch else self.settings.named
        return [
            Finding(rules.UNKNOWN_KEY, f"IREE ignores {key} here: it belongs in {homes[bare]}")
            for key in keys
            if (bare := key.rpartition(".")[2]) in homes
        ]


def first(values: list[Value]) -> Value:
    return values[0] if values else ""


def entries_of(lowering: Record, nest: LoopNest) -> Record:
    """The config's keys. The oldest form has one list of `tile_sizes` for all loops."""
    levels = lowering.named.get("tile_sizes")
    if not isinstance(levels, list) or not isinstance(sizes := first(levels), list):
        return lowering.entries
    steps = levels[1] if len(levels) > 1 and isinstance(levels[1], list) else sizes
    reduction: list[Value] = [n if d in nest.reduction_loops else 0 for d, n in enumerate(steps)]
    return Record(named={"workgroup": sizes, "reduction": reduction, "promote_operands": [0, 1]})

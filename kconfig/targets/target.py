"""One GPU: the limits that a launch must respect, and the figures that steer the search."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

from kconfig.targets.families import Family, families
from kconfig.targets.intrinsics import Intrinsic, find_intrinsic

Axes = tuple[int, int, int]


class TargetError(ValueError):
    """A target that is unknown or wrongly described."""


class ConfigFormat(Enum):
    LLVMGPU = auto()
    """`compilation_info`, for IREE's ROCm and CUDA back ends."""
    SPIRV = auto()
    """`compilation_info`, for IREE's Vulkan and Metal back ends."""
    PORTABLE = auto()
    """`kconfig.schedule`, for kconfig's own shaders."""


@dataclass(frozen=True)
class Target:
    """A field's name is also its key in the data files, in overrides and in JSON output."""

    name: str
    arch: str
    """The architecture. Chips that share it can stand in for each other in a file."""
    family: Family
    iree_codegen: bool
    """Whether IREE's LLVMGPU back end compiles for it. Other code asks `config_format`."""
    iree_target: str
    """The name that `iree-compile` is given, where that is not `arch`: a chip that it knows, or an
    older architecture whose code the card runs. Behind a portable API, "" if IREE has none."""

    max_threads: int
    """Threads per workgroup, as the product of all three axes."""
    max_workgroup_size: Axes
    max_workgroup_count: Axes
    max_grid_threads: int | None
    """Workgroups times threads on any one axis of the grid."""
    shared_bytes: int
    """Shared memory per workgroup."""
    subgroup_sizes: tuple[int, ...]
    """The first is the preferred one."""
    subgroup_operations: bool
    """Whether lanes can exchange values. Without that the subgroup size is nominal."""
    max_buffers: int | None
    max_registers: int | None
    """32-bit registers that one thread can have; None where private memory is unchecked."""
    max_virtual_threads: int | None
    """Strided tiles that one thread should run."""
    max_loop_iterations: int | None
    """Of one thread in all its loops, where the driver ends them in silence after that many."""
    intrinsics: tuple[str, ...]

    compute_units: int | None
    """CUs, WGPs or SMs. Only a chip has a count; an architecture has none."""
    typical_compute_units: int
    """What the cost model assumes where `compute_units` is unknown."""
    simds_per_unit: int
    max_subgroups_per_unit: int
    max_workgroups_per_unit: int
    registers_per_unit: int
    register_granule: int
    """A thread's registers are allocated in multiples of this."""
    shared_bytes_per_unit: int
    shared_granule_bytes: int
    shared_reserved_bytes: int
    """What the driver adds to each workgroup's shared memory."""
    fast_shared_memory: bool
    """False where shared memory is ordinary cached RAM, so that staging gains nothing."""
    direct_loads: bool
    """Whether IREE can load straight from global into shared memory."""
    vector_bytes: int
    """The widest load of one thread."""
    cache_line_bytes: int
    local_bytes_per_clock: int
    """What shared memory or the first cache delivers to one compute unit's registers."""
    lane_access_cycles: int | None
    """Set for a CPU that stands in for a GPU: its cycles to load or store one lane's element."""
    clock_ghz: float
    memory_gb_per_second: float
    vector_fma_per_clock: int
    """f32 multiply-adds per compute unit and clock, without intrinsics."""
    matrix_fma_per_clock: tuple[int, int, int]
    """The same with intrinsics, on inputs of 8, 16 and 32 bits."""
    cache_bytes: int
    """The last cache before memory."""
    units_per_die: int | None
    """Set where the chip is several dies, each with a second cache of its own."""

    is_spirv: bool = False
    """Whether IREE builds for it through Vulkan or Metal. That is no figure of the device."""
    sources: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """For each field, where its value comes from or why it was chosen."""

    @property
    def config_format(self) -> ConfigFormat:
        if self.is_spirv:
            return ConfigFormat.SPIRV
        return ConfigFormat.LLVMGPU if self.iree_codegen else ConfigFormat.PORTABLE

    @property
    def is_for_iree(self) -> bool:
        """Whether IREE will read the configs, and so first rewrite the ops."""
        return self.config_format is not ConfigFormat.PORTABLE

    def for_shaders(self) -> "Target":
        """The same GPU behind a graphics API, where `kconfig.schedule` is the config."""
        return replace(self, iree_codegen=False, is_spirv=False)

    def through_spirv(self) -> "Target":
        """The same GPU as IREE drives it through Vulkan, or if it is Apple's, through Metal."""
        family = families()[self.family.through_spirv or self.family.name]
        shared = min(self.shared_bytes, family.most_shared_bytes or self.shared_bytes)
        own = replace(self, iree_codegen=False, is_spirv=True, family=family, shared_bytes=shared)
        count = family.workgroups_per_axis
        return replace(own, max_workgroup_count=(count, count, count)) if count else own

    @property
    def iree_flags(self) -> list[str]:
        """What tells `iree-compile` to build for it. The chip is named where IREE knows it, since
        the default configs depend on that, and described where IREE has no name for it."""
        family = self.family
        if family.described_types:
            return [f"--iree-hal-target-device=__device_0={self._described()}", *family.flags]
        flags = [f"--iree-hal-target-device={family.device}"]
        if family.target_flag:
            flags.append(f"{family.target_flag}={self.iree_target or self.arch}")
        return [*flags, *family.flags]

    def _described(self) -> str:
        unit = (
            f"{self.family.described_types}, "
            f"subgroup = {'shuffle|arithmetic' if self.subgroup_operations else 'none'}, "
            f"subgroup_size_choices = {list(self.subgroup_sizes)}, "
            f"max_workgroup_sizes = {list(self.max_workgroup_size)}, "
            f"max_thread_count_per_workgroup = {self.max_threads}, "
            f"max_workgroup_memory_bytes = {self.shared_bytes}, "
            f"max_workgroup_counts = {list(self.max_workgroup_count)}"
        )
        gpu = f'arch = "{self.arch}", features = "spirv:v1.6,cap:Shader", wgp = <{unit}>'
        info = f"{{iree_codegen.target_info = #iree_gpu.target<{gpu}>}}"
        executable = f'#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb", {info}>'
        return f'#hal.device.target<"vulkan", [{executable}]>'

    @property
    def subgroup_size(self) -> int:
        return self.subgroup_sizes[0]

    @property
    def planned_compute_units(self) -> int:
        return self.compute_units or self.typical_compute_units

    @cached_property
    def usable_intrinsics(self) -> tuple[Intrinsic, ...]:
        """The intrinsics whose layouts are known."""
        return tuple(filter(None, map(find_intrinsic, self.intrinsics)))

"""Vendor families, and how IREE is told to build for each, from `data/families.toml`."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Family:
    name: str
    vendor: str
    device: str
    """IREE's name for the device, and for the driver that runs what it builds."""
    target_flag: str
    spec_flag: str
    """The flag of `iree-compile` that takes a tuning spec."""
    flags: tuple[str, ...] = ()
    """Further ones that `iree-compile` needs."""
    described_types: str = ""
    """Set for Vulkan devices that IREE has no name for: their types, in IREE's words."""
    through_spirv: str = ""
    """The family of the same GPUs under Vulkan, where that is another."""
    most_shared_bytes: int = 0
    """What the API lets a workgroup have, where that is less than some GPUs do."""
    workgroups_per_axis: int = 0
    """What the API allows, where a target's own figure is the lower one of WebGPU and IREE."""
    arch_prefix: str = ""
    arch_number: str = ""
    """A pattern for what follows the prefix in an architecture's name."""
    has_assembly: bool = False
    """Whether IREE writes the final machine code, with its registers and spills."""
    has_prefetching: bool = False
    """Whether IREE heeds `prefetch_num_stages`."""

    def has_arch(self, arch: str) -> bool:
        return bool(self.arch_prefix and re.fullmatch(self.arch_prefix + self.arch_number, arch))


@cache
def families() -> dict[str, Family]:
    tables = tomllib.loads((Path(__file__).parent / "data" / "families.toml").read_text("utf-8"))
    for table in tables.values():
        table.update(tables.get(table.pop("extends", ""), {}) | table)
        table["flags"] = tuple(table.get("flags", ()))
    return {name: Family(name, **table) for name, table in tables.items()}


def family_of_arch(arch: str) -> Family:
    """For an architecture that is not in the table of devices."""
    return next((f for f in families().values() if f.has_arch(arch)), families()["generic"])

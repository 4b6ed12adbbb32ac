"""The machine's GPU as wgpu sees it. Only this module and `program` touch the wgpu package."""

import os
import tempfile
from dataclasses import replace
from functools import cache
from typing import Any

from kconfig.kernel.computation import CannotRunError
from kconfig.targets.overrides import with_overrides
from kconfig.targets.table import named_target, software_device
from kconfig.targets.target import Target

SUBGROUP_FEATURES = {"subgroups", "subgroup"}
"""The standard's name, and wgpu's own."""
_WANTED_FEATURES = {"shader-f16", "timestamp-query", *SUBGROUP_FEATURES}
_AXES = [f"max-compute-workgroup-size-{axis}" for axis in "xyz"]
_THREADS = "max-compute-invocations-per-workgroup"
_GRID = "max-compute-workgroups-per-dimension"
_BUFFERS = "max-storage-buffers-per-shader-stage"
SHARED_BYTES = "max-compute-workgroup-storage-size"


@cache
def find_adapter() -> Any:
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except ImportError:
        raise CannotRunError(
            "the wgpu package is missing: run `pip install '.[wgpu]'` in kconfig's folder"
        ) from None
    # Without it, Mesa prints errors about a display that no kernel needs.
    os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    set_instance_extras(backends=["Vulkan", "Metal", "DX12"])
    try:
        return wgpu.gpu.request_adapter_sync(power_preference="high-performance")
    except (RuntimeError, ValueError, wgpu.GPUError):
        raise CannotRunError(
            "wgpu finds no Metal, Vulkan or D3D12 adapter: install the GPU's Vulkan driver or, to "
            "run on the CPU, Mesa's (on Debian, `apt install mesa-vulkan-drivers`)"
        ) from None


def adapter_name() -> str:
    info = find_adapter().info
    software = ", in software" if info["adapter_type"] == "CPU" else ""
    return f"{info['device']} on {info['backend_type']}{software}"


def is_software_vulkan() -> bool:
    return software_device(find_adapter().info["device"]) is not None


def local_target() -> Target:
    """The adapter's limits. It reports nothing about its speed, so those figures are typical."""
    limits = find_adapter().limits
    figures = {
        "max_threads": limits[_THREADS],
        "max_workgroup_size": [limits[axis] for axis in _AXES],
        "max_workgroup_count": [limits[_GRID]] * len(_AXES),
        "shared_bytes": limits[SHARED_BYTES],
        "max_buffers": limits[_BUFFERS],
    }
    base = software_device(find_adapter().info["device"]) or named_target("webgpu")
    source = f"reported by {adapter_name()}"
    target = with_overrides(base, figures, source)
    return replace(target, name="local", sources=target.sources | dict.fromkeys(figures, source))


@cache
def open_device(target: Target) -> Any:
    """With the target's limits, so that wgpu refuses what that device would."""
    adapter = find_adapter()
    wanted = {
        _THREADS: target.max_threads,
        **dict(zip(_AXES, target.max_workgroup_size, strict=True)),
        _GRID: max(target.max_workgroup_count),
        SHARED_BYTES: target.shared_bytes,
        _BUFFERS: target.max_buffers or adapter.limits[_BUFFERS],
    }
    return adapter.request_device_sync(
        required_features=sorted(_WANTED_FEATURES & adapter.features),
        required_limits={key: min(value, adapter.limits[key]) for key, value in wanted.items()},
    )

"""A target with some figures replaced by the user's, under our field names or TVM's."""

from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from kconfig.targets.figures import FIELD_TYPES, checked_count, checked_figure
from kconfig.targets.target import Target, TargetError

BASE_KEYS = "tag", "kind", "arch", "mcpu", "device", "keys"
"""The keys that choose the target to start from."""

_TVM_NAMES = {
    "max_num_threads": "max_threads",
    "max_threads_per_block": "max_threads",
    "max_shared_memory_per_block": "shared_bytes",
    "thread_warp_size": "subgroup_sizes",
    "max_function_args": "max_buffers",
    "max_per_stage_descriptor_storage_buffer": "max_buffers",
    "registers_per_block": "registers_per_unit",
    "supports_subgroups": "subgroup_operations",
    "max_vthread_extent": "max_virtual_threads",
    "vector_unit_bytes": "vector_bytes",
    "num_cores": "compute_units",
}
_TVM_AXES = "max_block_size_x", "max_block_size_y", "max_block_size_z"
_TVM_WITHOUT_EFFECT = frozenset(
    """model libs host from_device mtriple mattr features
    l2_cache_size_bytes texture_spatial_limit texture_depth_limit image_base_address_alignment
    supports_float16 supports_float32 supports_float64 supports_int8 supports_int16 supports_int32
    supports_int64 supports_8bit_buffer supports_16bit_buffer supports_push_descriptor
    supports_storage_buffer_storage_class supports_dedicated_allocation supports_cooperative_matrix
    supports_integer_dot_product supported_subgroup_operations max_push_constants_size
    max_uniform_buffer_range max_storage_buffer_range device_type device_name driver_name
    driver_version vulkan_api_version max_spirv_version""".split()  # noqa: SIM905
)
"""Attributes of TVM targets that do not bear on a launch config."""
_WEBGPU_SUBGROUP_SIZE = 32
"""What TVM forces the warp size to once `supports_subgroups` is set."""


def field_of(key: str) -> str:
    return _TVM_NAMES.get(key, key)


def with_overrides(base: Target, overrides: Mapping[str, Any], source: str) -> Target:
    """`base` with the given figures. One that changes nothing keeps the source that it had."""
    values = _stated_figures(overrides)
    _limit_axes(base, overrides, values)
    _apply_webgpu_subgroups(base, overrides, values)
    derived = _derived_figures(base, values)
    changed = [name for name, value in values.items() if value != getattr(base, name)]
    sources = dict.fromkeys(changed, source) | dict.fromkeys(derived, f"follows a limit {source}")
    return replace(base, **values, **derived, sources=base.sources | sources)


def _stated_figures(overrides: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, raw in overrides.items():
        if key in _TVM_WITHOUT_EFFECT or key in _TVM_AXES:
            continue
        name = field_of(key)
        if name not in FIELD_TYPES:
            raise _unknown_field(key)
        value = checked_figure(key, name, raw)
        earlier = values.get(name)
        if isinstance(earlier, tuple) and earlier != value:
            raise TargetError(f"the target states {name} as {list(earlier)} and as {list(value)}")
        # Of two keys that state one limit, the lower wins.
        values[name] = min((v for v in (earlier, value) if v is not None), default=None)
    return values


def _unknown_field(key: str) -> TargetError:
    known = [*FIELD_TYPES, *_TVM_NAMES, *_TVM_AXES, *BASE_KEYS, *sorted(_TVM_WITHOUT_EFFECT)]
    nearest = get_close_matches(key, known, 1)
    advice = f"did you mean {nearest[0]}?" if nearest else "`kconfig targets show` lists them"
    return TargetError(f"unknown target field {key!r}; {advice}")


def _limit_axes(base: Target, overrides: Mapping[str, Any], values: dict[str, Any]) -> None:
    if not any(key in overrides for key in _TVM_AXES):
        return
    stated = values.get("max_workgroup_size")
    axes = list(stated or _widened_axes(base, values))
    for axis, key in enumerate(_TVM_AXES):
        if key in overrides:
            limit = checked_count(key, overrides[key])
            axes[axis] = min(limit, axes[axis]) if stated else limit
    values["max_workgroup_size"] = tuple(axes)


def _widened_axes(base: Target, values: Mapping[str, Any]) -> tuple[int, ...]:
    """Devices that allow more threads than the guarantee allow them on x and y too."""
    x, y, z = base.max_workgroup_size
    threads = values.get("max_threads", 0)
    return (max(x, threads), max(y, threads), z) if threads > base.max_threads else (x, y, z)


def _apply_webgpu_subgroups(
    base: Target, overrides: Mapping[str, Any], values: dict[str, Any]
) -> None:
    if base.arch != "webgpu":
        return
    sizes = values.get("subgroup_sizes", base.subgroup_sizes)
    if overrides.get("supports_subgroups") and sizes == (1,):
        values["subgroup_sizes"] = (_WEBGPU_SUBGROUP_SIZE,)
    has_subgroups = values.get("subgroup_operations", base.subgroup_operations)
    if "thread_warp_size" in overrides and sizes != (1,) and not has_subgroups:
        raise TargetError(f"thread_warp_size={sizes[0]} on webgpu needs supports_subgroups")


def _derived_figures(base: Target, values: Mapping[str, Any]) -> dict[str, Any]:
    """The figures that would otherwise take back what the user has granted."""
    reserved = values.get("shared_reserved_bytes", base.shared_reserved_bytes)
    least_per_unit = values.get("shared_bytes", 0) + reserved
    wanted = {
        "max_workgroup_size": _widened_axes(base, values),
        "shared_bytes_per_unit": max(base.shared_bytes_per_unit, least_per_unit),
    }
    return {k: v for k, v in wanted.items() if k not in values and v != getattr(base, k)}

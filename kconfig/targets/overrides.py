"""A target with some figures replaced by the user's, under our field names or TVM's."""

from collections.abc import Mapping
from dataclasses import fields, replace
from difflib import get_close_matches
from math import isfinite
from typing import Any

from kconfig.targets.target import Axes, Target, TargetError

_LARGEST = 2**32
"""No device limit is larger, and products of two such figures still fit the rules' arithmetic."""
_MAY_BE_ZERO = {"shared_bytes", "shared_reserved_bytes"}
_FIELD_TYPES = {f.name: f.type for f in fields(Target) if f.name not in ("arch", "sources")}

_TVM_NAMES = {
    "max_num_threads": "max_threads",
    "max_threads_per_block": "max_threads",
    "max_shared_memory_per_block": "shared_bytes",
    "thread_warp_size": "subgroup_sizes",
    "max_function_args": "max_buffers",
    "max_per_stage_descriptor_storage_buffer": "max_buffers",
    "supports_subgroups": "subgroup_operations",
    "max_vthread_extent": "max_virtual_threads",
    "vector_unit_bytes": "vector_bytes",
    "num_cores": "compute_units",
}
_TVM_AXES = "max_block_size_x", "max_block_size_y", "max_block_size_z"
_TVM_WITHOUT_EFFECT = frozenset(
    """keys model libs host from_device mtriple mattr features registers_per_block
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


def with_overrides(base: Target, overrides: Mapping[str, Any], source: str) -> Target:
    """`base` with the given figures. Of two keys that state one limit, the lower wins."""
    values: dict[str, Any] = {}
    for key, value in overrides.items():
        if key in _TVM_WITHOUT_EFFECT or key in _TVM_AXES:
            continue
        name = _TVM_NAMES.get(key, key)
        if name not in _FIELD_TYPES:
            nearest = get_close_matches(key, [*_FIELD_TYPES, *_TVM_NAMES, *_TVM_AXES, "tag"], 1)
            advice = f"did you mean {nearest[0]}?" if nearest else "see `kconfig targets show`"
            raise TargetError(f"unknown target field {key!r}; {advice}")
        checked = _checked(key, name, value)
        values[name] = checked if values.get(name) is None else min(checked, values[name])
    _follow_dependent_figures(base, overrides, values)
    return replace(base, **values, sources=base.sources | dict.fromkeys(values, source))


def _follow_dependent_figures(
    base: Target, overrides: Mapping[str, Any], values: dict[str, Any]
) -> None:
    axes = list(values.get("max_workgroup_size", base.max_workgroup_size))
    if "max_workgroup_size" not in values and values.get("max_threads", 0) > axes[0]:
        # Devices that allow more threads than the guarantee allow them on x and y too.
        axes[:2] = [values["max_threads"]] * 2
    for axis, key in enumerate(_TVM_AXES):
        if key in overrides:
            axes[axis] = _count(key, overrides[key])
    if tuple(axes) != base.max_workgroup_size:
        values["max_workgroup_size"] = tuple(axes)
    if overrides.get("supports_subgroups") and base.subgroup_sizes == (1,):
        values.setdefault("subgroup_sizes", (_WEBGPU_SUBGROUP_SIZE,))
    if values.get("shared_bytes", 0) > base.shared_bytes_per_unit:
        values.setdefault("shared_bytes_per_unit", values["shared_bytes"])


def _checked(key: str, name: str, value: Any) -> Any:
    kind: object = _FIELD_TYPES[name]
    if kind is bool:
        if value not in (True, False):
            raise TargetError(f"{key} must be true or false, not {value!r}")
        return bool(value)
    if kind is float:
        if type(value) not in (int, float) or not 0 < value < _LARGEST or not isfinite(value):
            raise TargetError(f"{key} must be a positive number, not {value!r}")
        return float(value)
    if kind is str:
        return _text(key, value)
    if kind is int or kind == int | None:
        return None if value is None and kind is not int else _count(key, value, name)
    items = value if isinstance(value, list | tuple) else [value]
    if kind == tuple[str, ...]:
        return tuple(_text(key, item).upper() for item in items)
    if not items or (kind == Axes and len(items) != 3):
        raise TargetError(f"{key} must list {'three' if kind == Axes else 'some'} numbers")
    return tuple(_count(key, item) for item in items)


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TargetError(f"{key} must be text, not {value!r}")
    return value


def _count(key: str, value: Any, name: str = "") -> int:
    least = 0 if name in _MAY_BE_ZERO else 1
    if type(value) is not int or not least <= value <= _LARGEST:
        raise TargetError(f"{key} must be a whole number from {least} to {_LARGEST}, not {value!r}")
    return value

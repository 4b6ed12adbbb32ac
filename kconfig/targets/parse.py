"""The spellings of a target: a name, TVM's option string, JSON, or a TOML or JSON file."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kconfig.targets.overrides import with_overrides
from kconfig.targets.table import find_target, named_target
from kconfig.targets.target import Target, TargetError

STATED = "stated by the user"
_KINDS = "cuda", "rocm", "metal", "webgpu", "vulkan", "opencl"
_REQUIRED_WITHOUT_BASE = "max_threads", "shared_bytes", "subgroup_sizes"
_BASE_OF_OWN_DEVICE = "vulkan"
"""Supplies what a description without `tag` or `kind` leaves out: its limits are the safest."""


def parse_target(text: str) -> Target:
    """The target that `text` names or describes. Raises `TargetError`."""
    text = text.strip()
    if text.startswith("{"):
        return _from_mapping(_decode(text, json.loads, "the target's JSON"))
    if text.lower().endswith((".toml", ".json")):
        return _from_file(Path(text))
    name, *options = text.split() or [""]
    if options and options[0].startswith("-"):
        base = "kind" if name.lower() in _KINDS else "tag"
        return _from_mapping(_unique([(base, name), *map(_option, options)]))
    return named_target(text)


def _from_file(path: Path) -> Target:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise TargetError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise TargetError(f"{path} is not UTF-8 text") from None
    description = _decode(
        text, tomllib.loads if path.suffix.lower() == ".toml" else json.loads, path
    )
    try:
        return _from_mapping(description)
    except TargetError as error:
        raise TargetError(f"{path}: {error}") from None


def _decode(text: str, loads: Any, where: object) -> dict[str, Any]:
    try:
        value = loads(text)
    except (ValueError, RecursionError) as error:
        raise TargetError(f"{where}: {error}") from None
    if not isinstance(value, dict):
        raise TargetError(f"{where}: expected an object of target fields")
    return value


def _option(text: str) -> tuple[str, Any]:
    if not text.startswith("-"):
        raise TargetError(f"expected -key=value in the target, not {text!r}")
    key, has_value, value = text.lstrip("-").partition("=")
    items = [_option_value(item) for item in value.strip("'\"").split(",")]
    return key.replace("-", "_"), (items if len(items) > 1 else items[0]) if has_value else True


def _option_value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except (ValueError, RecursionError):
        return text


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    keys = [key for key, _ in pairs]
    if repeated := next((key for key in keys if keys.count(key) > 1), None):
        raise TargetError(f"the target states {repeated} twice")
    return dict(pairs)


def _from_mapping(description: Mapping[str, Any]) -> Target:
    # `sources` lets the output of `kconfig targets show --json` serve as a description.
    figures = _unique([(k.lower(), v) for k, v in description.items() if k != "sources"])
    tag, kind, arch, mcpu, device = (
        str(figures.pop(key, "") or "").lower() for key in ("tag", "kind", "arch", "mcpu", "device")
    )
    if tag:
        base = named_target(tag)
        if arch and named_target(arch).arch != base.arch:
            raise TargetError(f"{tag} is {base.arch}, not {arch}")
    elif kind:
        base = _tvm_kind(kind, arch or mcpu, device)
    elif arch or mcpu:
        base = named_target(arch or mcpu)
    else:
        return _own_device(figures)
    return with_overrides(base, figures, STATED)


def _tvm_kind(kind: str, arch: str, device: str) -> Target:
    base = named_target(kind)
    if device == "mali" and base.name == "opencl":
        return named_target("mali")
    if not arch or base.name not in ("cuda", "rocm"):
        return base
    prefix = "sm_" if base.name == "cuda" else "gfx"
    if not arch.startswith(prefix):
        raise TargetError(f"a {kind} architecture begins with {prefix}, but this is {arch!r}")
    # An architecture that the table lacks keeps the kind's cautious defaults.
    return find_target(arch) or replace(base, arch=arch)


def _own_device(figures: dict[str, Any]) -> Target:
    if base := find_target(str(figures.get("name", ""))):
        return with_overrides(base, figures, STATED)
    target = with_overrides(named_target(_BASE_OF_OWN_DEVICE), {"name": "custom"} | figures, STATED)
    if missing := [name for name in _REQUIRED_WITHOUT_BASE if target.sources[name] != STATED]:
        raise TargetError(
            f"a target needs a `tag` or `kind` to start from, or {', '.join(missing)}"
        )
    return replace(target, arch=target.name)

"""Targets as tables and as JSON."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from kconfig.standalone.columns import columns
from kconfig.targets.figures import FIELD_TYPES
from kconfig.targets.table import target_aliases
from kconfig.targets.target import Target

_FIGURES = tuple(name for name in FIELD_TYPES if name != "name")
_LINE_WIDTH = 100


def target_json(target: Target) -> dict[str, Any]:
    """Every field, and under `sources` where each comes from. Valid as a target file."""
    figures = {name: getattr(target, name) for name in _FIGURES}
    return {
        "name": target.name,
        "arch": target.arch,
        **{name: list(v) if isinstance(v, tuple) else v for name, v in figures.items()},
        "sources": {name: target.sources[name] for name in _FIGURES if name in target.sources},
    }


def target_list_json(targets: Sequence[Target]) -> dict[str, Any]:
    aliases = {alias: each.name for each in targets for alias in target_aliases(each.name)}
    return {"targets": list(map(target_json, targets)), "aliases": aliases}


def target_text(target: Target) -> str:
    rows = [(name, _shown(target, name), target.sources.get(name, "")) for name in _FIGURES]
    parts = [
        f"{target.name} (architecture {target.arch})",
        columns([("field", "value", "source or reason"), *rows]),
    ]
    if target.intrinsics:
        names = " ".join(target.intrinsics)
        parts.append(fill(f"intrinsics: {names}", _LINE_WIDTH, subsequent_indent="  "))
    return "\n\n".join(parts)


def target_list_text(targets: Sequence[Target]) -> str:
    heading = "name", "arch", "threads", "shared", "subgroup", "buffers", "units", "other names"
    shown = "max_threads", "shared_bytes", "subgroup_sizes", "max_buffers", "compute_units"
    rows = [
        (t.name, t.arch, *(_shown(t, name) for name in shown), " ".join(target_aliases(t.name)))
        for t in targets
    ]
    return f"{columns([heading, *rows])}\n\n`kconfig targets show NAME` gives each figure's source."


def _shown(target: Target, name: str) -> str:
    value = getattr(target, name)
    if value is None:
        return "no limit" if name.startswith("max_") else "unknown"
    if name == "intrinsics":
        return f"{len(value)}, listed below" if value else "none"
    return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value).lower()

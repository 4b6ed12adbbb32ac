"""The built-in devices, read from the files in `data/`."""

import re
import tomllib
from dataclasses import dataclass, replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from kconfig.targets.families import families, family_of_arch
from kconfig.targets.figures import checked_figure
from kconfig.targets.target import Target, TargetError

_FILES = "amd.toml", "nvidia.toml", "portable.toml"
_ROOT = "_gpu"
"""The entry that every other one extends in the end. A leading `_` hides an entry."""
_BRANDS = (
    r"(?:(?:NVIDIA|GeForce|Tesla|AMD|Radeon|Instinct|AI|PRO|Intel|Apple)(?: ?\((?:R|TM)\))? )*"
)
_DRIVER_NOTES = r"(?: Graphics| OAM| VF| Dual Slot)?(?: ?\(.*\))?"
"""What follows a model without making it another, as in "RX 7900 XTX (RADV NAVI31)"."""


@dataclass(frozen=True)
class _Entry:
    extends: str | None
    aliases: tuple[str, ...]
    is_architecture: bool
    family: str | None
    card: str | None
    """A pattern for the model in the names that drivers report."""
    figures: dict[str, tuple[Any, str]]
    """Each field's value and source."""


def target_names() -> list[str]:
    return [name for name in _entries() if not name.startswith("_")]


def target_aliases(name: str) -> tuple[str, ...]:
    return _entries()[name].aliases


def find_target(name: str) -> Target | None:
    """The device with that name or alias, in any letter case."""
    wanted = name.strip().lower()
    if wanted in target_names():
        return _build(wanted)
    for known in target_names():
        if any(fnmatchcase(wanted, alias) for alias in target_aliases(known)):
            return _build(known)
    return None


def named_target(name: str) -> Target:
    """As `find_target`, but an unknown name is an error that suggests the nearest ones."""
    if target := find_target(name):
        return target
    known = [n for entry in target_names() for n in (entry, *target_aliases(entry)) if "[" not in n]
    wanted = name.strip().lower()
    nearest = get_close_matches(wanted, known) or [n for n in known if wanted and wanted in n][:3]
    advice = f"did you mean {' or '.join(nearest)}?" if nearest else "see `kconfig targets list`"
    raise TargetError(f"unknown target {name!r}; {advice}")


def unlisted_target(arch: str, subgroup_size: object) -> Target:
    """What may be assumed of an architecture that is not in the table, by its vendor alone."""
    by_vendor = {"amd": f"_unlisted_wave{32 if subgroup_size == 32 else 64}", "nvidia": "cuda"}
    return _build(by_vendor.get(family_of_arch(arch).vendor, "vulkan"))


def on_older_architecture(target: Target) -> Target:
    """A card that is newer than IREE as IREE can build for it: with its own occupancy and speed,
    but with the limits and intrinsics of an older architecture. Any other target stays as it is."""
    older = None if target.iree_codegen else find_target(target.iree_target)
    if older is None or not older.iree_codegen or older.arch == target.arch:
        return target
    taken = {name: older.sources[name] for name in ("iree_codegen", "shared_bytes", "intrinsics")}
    return replace(
        target,
        arch=older.arch,
        iree_codegen=True,
        shared_bytes=min(target.shared_bytes, older.shared_bytes),
        intrinsics=older.intrinsics,
        sources=target.sources | taken,
    )


def built_through_spirv(target: Target) -> Target:
    """The device as `iree-compile` builds for it through Vulkan or Metal: where IREE knows it by
    another architecture's name, with that one's subgroups. Raises `TargetError`."""
    if not (target.iree_codegen or target.iree_target):
        raise TargetError(f"IREE has no Vulkan or Metal target for {target.name}")
    known = find_target(target.iree_target)
    if known and known.arch != target.arch:
        target = replace(
            target,
            arch=known.arch,
            subgroup_sizes=known.subgroup_sizes,
            subgroup_operations=known.subgroup_operations,
            intrinsics=known.intrinsics,
        )
    return target.through_spirv()


def for_iree(target: Target) -> Target:
    """A device that IREE drives only through Vulkan or Metal, as that. Any other stays as it is."""
    has_no_other = target.family == target.through_spirv().family and not target.is_for_iree
    return built_through_spirv(target) if has_no_other and target.iree_target else target


def card_pattern(target: Target) -> str | None:
    """A regular expression, anchored and for any letter case, for the names that drivers report
    for the chip. None for an architecture, and for a device that is not in the table."""
    entry = _entries().get(target.name) or _entries().get(target.arch)
    if entry is None:
        return None
    if entry.card:
        model = entry.card
    elif entry.is_architecture or entry.extends is None:
        return None
    elif "/" in target.name or not target.compute_units:  # A tag, or a profile of an API.
        return card_pattern(_build(entry.extends))
    else:
        model = "[ -]?".join(re.findall(r"[a-z]+|\d+", target.name))
    return rf"(?i)^\s*{_BRANDS}(?:{model}){_DRIVER_NOTES}\s*$"


def chip_of_card(card: str) -> Target | None:
    """The GPU that a driver calls `card`, such as "NVIDIA GeForce RTX 3090 Ti". Where several
    answer to it, as to "MI250X/MI250", the one with the longest name; a tag comes last."""
    chips = [chip for chip in _answering_to(card) if not chip.lane_access_cycles]
    tags = [chip for chip in chips if "/" in chip.name]
    own = [chip for chip in chips if chip not in tags]
    return max(own, key=lambda chip: len(chip.name)) if own else next(iter(tags), None)


def software_device(card: str) -> Target | None:
    """The CPU that stands in for a GPU, in a name such as "llvmpipe (LLVM 15.0.6, 256 bits)"."""
    return next((each for each in _answering_to(card) if each.lane_access_cycles), None)


def _answering_to(card: str) -> list[Target]:
    patterns = {target: card_pattern(target) for target in map(_build, target_names())}
    return [target for target, pattern in patterns.items() if pattern and re.match(pattern, card)]


@cache
def known_intrinsics() -> tuple[str, ...]:
    """Every intrinsic that some device has."""
    return tuple(dict.fromkeys(i for name in target_names() for i in _build(name).intrinsics))


@cache
def _build(name: str) -> Target:
    chain = [name]
    while parent := _entries()[chain[-1]].extends:
        chain.append(parent)
    figures = {
        key: figure for n in reversed(chain) for key, figure in _entries()[n].figures.items()
    }
    values = {key: checked_figure(key, key, value) for key, (value, _) in figures.items()}
    values["name"] = name
    values["arch"] = next(n for n in chain if _entries()[n].is_architecture)
    values["family"] = families()[next(filter(None, (_entries()[n].family for n in chain)))]
    values["sources"] = {key: source for key, (_, source) in figures.items()}
    return Target(**values)


@cache
def _entries() -> dict[str, _Entry]:
    entries = {}
    for file in _FILES:
        data = tomllib.loads((Path(__file__).parent / "data" / file).read_text("utf-8"))
        sources = data.pop("sources")
        for name, table in data.items():
            entries[name] = _Entry(
                extends=table.pop("extends", None if name == _ROOT else _ROOT),
                aliases=tuple(table.pop("aliases", ())),
                is_architecture=table.pop("architecture", False),
                family=table.pop("family", None),
                card=table.pop("card", None),
                figures={
                    key: (value, sources[source])
                    for source, figures in table.items()
                    for key, value in figures.items()
                },
            )
    return entries

"""Puts a schedule on a launch's ops."""

import re

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr, UnregisteredAttr, i64
from xdsl.ir import Attribute, Operation
from xdsl.irdl import irdl_attr_definition

from kconfig.ir import iree_encode
from kconfig.ir.launches import CONFIG_KEYS
from kconfig.ir.ops import op_attribute
from kconfig.ir.portable_config import SCHEDULE, encode_portable
from kconfig.ir.site import Site
from kconfig.schedule.rules import OLD_SPELLING
from kconfig.schedule.schedule import Schedule
from kconfig.schedule.strategies.portable import Portable
from kconfig.schedule.strategies.vector_distribute import VectorDistribute

_WORKGROUP_SIZE = re.compile(r"(\bworkgroup_size\s*=\s*)\[[^\]]*\]")


@irdl_attr_definition(init=False)
class _DialectAttr(UnregisteredAttr):
    """One of IREE's attributes, which xDSL carries as text."""


def write_schedule(site: Site, schedule: Schedule) -> None:
    """Replaces whatever config the launch has."""
    launch, strategy = site.launch, schedule.strategy
    root, function = launch.root, site.function_with_translation
    remove_schedule(site)
    if isinstance(strategy, Portable):
        root.attributes[SCHEDULE] = encode_portable(schedule, strategy)
        return
    row_passes = strategy.row_passes if isinstance(strategy, VectorDistribute) else ()
    for op, row_pass in zip(site.row_pass_ops, row_passes, strict=False):
        assert row_pass is not None
        config = iree_encode.lowering_config(row_pass, steps_key="serial")
        op.attributes["lowering_config"] = _attribute(config)
    if row_passes and launch.is_dispatch and root.parent_op() is launch.function:
        function = launch.function
    if function:
        function.attributes["translation_info"] = _attribute(iree_encode.translation_info(schedule))
        root.attributes["lowering_config"] = _attribute(iree_encode.lowering_config(strategy))
    else:
        root.attributes["compilation_info"] = _attribute(iree_encode.compilation_info(schedule))
    if products := iree_encode.product_configs(strategy):
        _write_products(root, products)


def attributes_of(schedule: Schedule) -> dict[str, Attribute]:
    """What a root op needs for one of IREE's schedules."""
    attributes = {"compilation_info": _attribute(iree_encode.compilation_info(schedule))}
    if products := iree_encode.product_configs(schedule.strategy):
        attributes["decomposition_config"] = _with_products(None, products)
    return attributes


def carried_attributes(site: Site) -> dict[str, Attribute]:
    """The launch's config for IREE as it is written, in the form that stands on the root alone."""
    root, function, stated = site.launch.root, site.function_with_translation, site.stated()
    info, lowering = (root.attributes.get(key) for key in ("compilation_info", "lowering_config"))
    if not info and function and lowering:
        parts = f"{lowering}, translation_info = {function.attributes['translation_info']}"
        info = _attribute(f"#iree_codegen.compilation_info<lowering_config = {parts}>")
    if info is None:
        return {}
    if stated.case and stated.is_decoded and any(f.rule is OLD_SPELLING for f in stated.faults):
        return attributes_of(stated.case.schedule)
    products = op_attribute(root, "decomposition_config")
    return {"compilation_info": info} | ({"decomposition_config": products} if products else {})


def remove_schedule(site: Site) -> None:
    """Takes the config off the launch's ops. The function's `translation_info` stays."""
    for op in site.launch.ops:
        for key in CONFIG_KEYS:
            op.attributes.pop(key, None)


def config_text(schedule: Schedule) -> str:
    """The attributes as a person would paste them."""
    if isinstance(schedule.strategy, Portable):
        entries = str(encode_portable(schedule, schedule.strategy)).replace(" : i64", "")
        return f"{SCHEDULE} = {entries}"
    products = iree_encode.product_configs(schedule.strategy).items()
    inner = ", ".join(f"{key} = {{lowering_config = {text}}}" for key, text in products)
    outer = f"compilation_info = {iree_encode.compilation_info(schedule)}"
    return f"{outer} with decomposition_config = {{{inner}}}" if inner else outer


def write_workgroup_size(site: Site, size: tuple[int, int, int]) -> None:
    """Changes the stated size, wherever the launch states it, and nothing else."""
    for op in filter(None, (*site.launch.ops, site.function_with_translation)):
        for key in ("compilation_info", "translation_info"):
            if key in op.attributes:
                text = _WORKGROUP_SIZE.sub(rf"\g<1>{list(size)}", str(op.attributes[key]))
                op.attributes[key] = _attribute(text)
        if SCHEDULE in op.attributes:
            numbers = ArrayAttr([IntegerAttr(extent, i64) for extent in size])
            op.attributes[SCHEDULE] = _updated(op.attributes[SCHEDULE], workgroup_size=numbers)


def _write_products(root: Operation, configs: dict[str, str]) -> None:
    # Old syntax keeps the op's own entries among the attributes.
    own = root.attributes if "indexing_maps" in root.attributes else root.properties
    old = op_attribute(root, "decomposition_config")
    own["decomposition_config"] = _with_products(old, configs)


def _with_products(old: Attribute | None, configs: dict[str, str]) -> DictionaryAttr:
    entries = old.data if isinstance(old, DictionaryAttr) else {}
    products = {
        key: _updated(entries.get(key), lowering_config=_attribute(text))
        for key, text in configs.items()
    }
    return _updated(old, **products)


def _updated(old: Attribute | None, **entries: Attribute) -> DictionaryAttr:
    return DictionaryAttr({**(old.data if isinstance(old, DictionaryAttr) else {}), **entries})


def _attribute(text: str) -> Attribute:
    name, _, body = text.removeprefix("#").removesuffix(">").partition("<")
    return _DialectAttr(name, False, False, body)

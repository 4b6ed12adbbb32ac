"""What IREE has made of a config, read from its own output."""

import re
from collections import Counter

from kconfig.backends.iree.mlir import parse
from kconfig.kernel.computation import CannotRunError

_CONFIG = re.compile(
    r"lowering_config<(\{.*?\}|tile_sizes = .*?)>(?=[,}])"
    r"|(pipeline = \S+ workgroup_size = \[.*?\])"
)
_THREAD_ID = re.compile(r"workitem\.id|sreg\.tid|LocalInvocationId|lane_id|mbcnt")
_WORKGROUP_SIZE = re.compile(r"workgroup_size = \[(\d+) : index, (\d+) : index, (\d+) : index\]")


def keeps_config(written: str, configured: str, *, is_ours: bool) -> bool:
    """Whether all that is written on an executable is still there once IREE has configured it."""
    if is_ours and "ukernel" in configured.partition("builtin.module")[2]:
        return False
    try:
        wanted = _configs(parse(written).get_asm(use_local_scope=True))
    except CannotRunError:
        return False
    return wanted <= _configs(configured)


def repeats_updates(source: str, translated: str) -> bool:
    """Whether threads that all do the same work update one tensor, each on top of the others."""
    has_threads = any(set(sizes) != {"1"} for sizes in _WORKGROUP_SIZE.findall(translated))
    updates = "iree_linalg_ext.scatter" in source or "iree_linalg_ext.sort" in source
    return updates and has_threads and not _THREAD_ID.search(translated)


def _configs(text: str) -> Counter[tuple[str, str]]:
    return Counter(_CONFIG.findall(text))

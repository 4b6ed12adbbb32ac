"""Pads the rows that NVIDIA's matrix instructions read from shared memory by 128 bits.

IREE pads by 64, so that the eight rows of a fragment meet in pairs in a bank. No key of a config
sets the padding, but a config may list its pipeline's passes with their options.
"""

import re
from functools import cache

from iree.compiler import ir, passmanager

from kconfig.backends.iree.executables import Executable
from kconfig.backends.iree.toolchain import Compiled, RefusedError, Toolchain
from kconfig.ir.diagnostics import IreeStage

_PIPELINE = re.compile(r"#iree_gpu\.pipeline<\w+>")
_OPTIONS = re.compile(r"#iree_gpu\.pipeline_options<.*?>(?=[,}])")
_RUNS_THE_PIPELINE = "iree-llvmgpu-lower-executable-target"
_FOLLOWS_THE_PIPELINE = "iree-codegen-verify-workgroup-distribution"
_STRUCTURE = "llvm.cond_br", "nvvm.barrier"
_HEAP = "@malloc"
"""Listed by name, IREE's bufferisation puts a thread's own buffers there, and never frees them."""
_PADDING = re.compile(r"(reduce-bank-conflicts\{padding-bits=)\d+")
_PADDING_BITS = 128
"""The four words that a fragment takes of a row, so that each row starts where the last ends."""


def padded(
    executable: Executable, usual: Compiled, toolchain: Toolchain, seconds: float
) -> Compiled | None:
    """None where that does not apply, does not compile, or changes the loops or the buffers."""
    if "NV_MMA_SYNC" not in usual.configured.partition("builtin.module")[2]:
        return None
    if not (text := with_padding(usual.configured, executable.resources, toolchain, _PADDING_BITS)):
        return None
    compiled = toolchain.translate(executable, text, IreeStage.CONFIGURATIONS, seconds)
    # Passes that merge loops had to be left out, and a listed one copies without barriers.
    is_alike = all(compiled.translated.count(n) == usual.translated.count(n) for n in _STRUCTURE)
    is_sound = is_alike and _HEAP not in compiled.translated
    return compiled if compiled.translated and is_sound else None


def with_padding(configured: str, resources: str, toolchain: Toolchain, bits: int) -> str | None:
    """The executable with the installed compiler's passes in place of its pipeline's name."""
    if len(pipelines := _PIPELINE.findall(configured)) != 1:
        return None
    kind = " ".join([*pipelines, *_OPTIONS.findall(configured)])
    try:
        passes = toolchain.passes_on(configured + resources, kind)
    except RefusedError:
        return None
    listed = "\n".join(passes).partition(_RUNS_THE_PIPELINE)[2].partition(_FOLLOWS_THE_PIPELINE)[0]
    own = ",".join(filter(_can_be_listed, listed.splitlines()[1:]))
    own, count = _PADDING.subn(rf"\g<1>{bits}", own)
    if not count:
        return None
    return configured.replace(pipelines[0], f'#iree_codegen.pass_pipeline<"{own}">')


@cache
def _can_be_listed(step: str) -> bool:
    """A few clean-ups are not registered, or not for any kind of op."""
    try:
        passmanager.PassManager.parse(f"builtin.module({step})", ir.Context())
    except ValueError:
        return False
    return True

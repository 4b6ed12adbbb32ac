"""Shaders as one WGSL module, from which each can also be cut out."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from kconfig.backends.webgpu.functions import declarations_for
from kconfig.backends.webgpu.shader import Shader

_ENABLE_F16 = "enable f16;"


def module_text(shaders: Sequence[Shader], launches: Sequence[Mapping[str, Any]] = ()) -> str:
    """With the extension and functions that they use, and any launch data as comments."""
    comments = [f"// launch: {json.dumps(each)}\n" for each in launches] or [""] * len(shaders)
    parts = [comment + shader.text for comment, shader in zip(comments, shaders, strict=True)]
    return "\n\n".join([*_header(shaders), *parts, *_functions(shaders)]) + "\n"


def own_lines(shaders: Sequence[Shader]) -> list[list[list[int]]]:
    """For each shader, the first and last lines of the parts that make a module of it alone.

    They count from 1, in the text that has launch data. WGSL can enable f16 only for a whole
    module, so this is how a device without it gets at the other kernels.
    """
    first, spans = 1 + 2 * len(_header(shaders)), []
    for shader in shaders:
        spans.append([first, first + shader.text.count("\n") + 1])
        first = spans[-1][1] + 2
    functions = "\n\n".join(_functions(shaders))
    shared = [[first, first + functions.count("\n")]] if functions else []
    return [[[1, 1]] * s.uses_f16 + [span] + shared for s, span in zip(shaders, spans, strict=True)]


def _header(shaders: Sequence[Shader]) -> list[str]:
    return [_ENABLE_F16] if any(shader.uses_f16 for shader in shaders) else []


def _functions(shaders: Sequence[Shader]) -> list[str]:
    return declarations_for("\n".join(shader.text for shader in shaders))

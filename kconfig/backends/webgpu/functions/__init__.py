"""The WGSL functions that shaders call. A module gets only those that it uses.

In the files, a blank line ends a declaration. None has a loop, which would count toward llvmpipe's
limit, and none uses f16, so that kernels without f16 can share them.
"""

import re
from functools import cache
from importlib.resources import files

_FILES = "floats", "elementary", "trigonometry", "softmax", "integers", "wide_integers"


def declarations_for(code: str) -> list[str]:
    """What `code` refers to, directly or through other functions."""
    known, used, pending = _declarations(), set[str](), [code]
    while pending:
        words = re.findall(
            r"(?<!\.)\b(?:[a-z]\w*(?=\()|[A-Z_]+\b)", without_comments(pending.pop())
        )
        new = (known.keys() & words) - used
        used |= new
        pending += [known[name] for name in new]
    return [text for name, text in known.items() if name in used]


def without_comments(code: str) -> str:
    return re.sub(r"//.*", "", code)


@cache
def _declarations() -> dict[str, str]:
    texts = (files(__name__).joinpath(f"{name}.wgsl").read_text("ascii") for name in _FILES)
    return {
        match[1]: block.strip()
        for text in texts
        for block in text.split("\n\n")
        if (match := re.search(r"^(?:fn|const) (\w+)", block, re.MULTILINE))
    }

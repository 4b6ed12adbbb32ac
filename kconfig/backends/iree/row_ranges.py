"""Joins kernels for different numbers of rows into one executable, which picks at run time."""

import re
from collections.abc import Sequence

_EXPORT = re.compile(
    r"^ {4}hal\.executable\.export .*?^ {4}\}[^\n{]*(?:\{[^\n]*\})?\n(?= {4}builtin)", re.M | re.S
)
_MODULE = re.compile(r"^ {4}builtin\.module[^\n]*\n(.*)^ {4}\}\n", re.M | re.S)
_COUNT = re.compile(r" count\(([^)]*)\)")
_DEFINITION = re.compile(r"^ {6}(?:llvm\.mlir\.global|memref\.global) [^@\n]*@([\w$.]+)", re.M)
_DECLARATION = re.compile(r"^ {6}llvm\.func [^\n]*(?<!\{)\n", re.M)


def has_one_kernel(executable: str) -> bool:
    is_conditional = " condition(" in executable
    return executable.count("hal.executable.export ") == 1 and not is_conditional


def joined(texts: Sequence[str], name: str, limits: Sequence[int], ordinals: Sequence[int]) -> str:
    """`texts` are one executable at one stage, whose entry point is `name`, with several configs.

    Each but the last serves up to its limit of rows: the product of the workload at `ordinals`.
    """
    names = [name, *(f"{name}_over_{limit}" for limit in limits)]
    exports, bodies, declared = [], [], set()
    for place, (text, own) in enumerate(zip(texts, names, strict=True)):
        text = re.sub(rf"@{re.escape(name)}(?![\w$.])", lambda _, own=own: f"@{own}", text)  # type: ignore[misc]
        for symbol in _DEFINITION.findall(text) if place else ():
            text = re.sub(rf"@{re.escape(symbol)}(?![\w$.])", rf"\g<0>{place}_", text)
        export, module = _EXPORT.search(text), _MODULE.search(text)
        assert export and module, "IREE has printed it"
        exports.append(export[0].replace(" ordinal(0) ", f" ordinal({place}) ", 1))
        if place < len(limits):
            exports[-1] = _with_condition(exports[-1], limits[place], ordinals, names[place + 1])
        body = module[1]
        for line in _DECLARATION.findall(body):
            body = body.replace(line, "") if line in declared else body
            declared.add(line)
        bodies.append(body)
    first = texts[0]
    export, module = _EXPORT.search(first), _MODULE.search(first)
    assert export and module
    between = first[export.end() : module.start(1)]
    return "".join([first[: export.start()], *exports, between, *bodies, first[module.end(1) :]])


def _with_condition(export: str, limit: int, ordinals: Sequence[int], fallback: str) -> str:
    count = _COUNT.search(export)
    assert count
    sizes = re.findall(r"(%\w+): index", count[1])
    lines = ["%rows0 = arith.constant 1 : index"]
    for done, ordinal in enumerate(ordinals):
        lines.append(f"%rows{done + 1} = arith.muli %rows{done}, {sizes[ordinal]} : index")
    lines += [
        f"%limit = arith.constant {limit} : index",
        f"%serves = arith.cmpi ule, %rows{len(ordinals)}, %limit : index",
        "hal.return %serves : i1",
    ]
    body = "".join(f"      {line}\n" for line in lines)
    condition = f" condition({count[1]}) -> i1 {{\n{body}    }} fallback(@{fallback})"
    return export[: count.start()] + condition + export[count.start() :]

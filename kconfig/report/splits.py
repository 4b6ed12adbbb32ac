"""Splits as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from kconfig.kernel.nest import Extent
from kconfig.schedule.regions import Access
from kconfig.schedule.split import Box
from kconfig.standalone.columns import columns
from kconfig.words import counted, op_place, printable
from kconfig.workflows.split import KernelChunk, KernelSplit


def range_json(chunks: Sequence[Box]) -> dict[str, Any]:
    return {"chunks": list(map(_box_json, chunks))}


def range_text(chunks: Sequence[Box]) -> str:
    rows = [(f"chunk {n}", str(box), f"size {_by(box.size)}") for n, box in enumerate(chunks)]
    return columns(rows)


def kernels_json(splits: Sequence[KernelSplit]) -> dict[str, Any]:
    kernels = [
        {
            "function": split.function,
            "op": split.op,
            "line": split.line,
            "chunks": [_chunk_json(split, chunk) for chunk in split.chunks],
        }
        for split in splits
    ]
    only = {"chunks": kernels[0]["chunks"]} if len(kernels) == 1 else {}
    return only | {"kernels": kernels}


def kernels_text(splits: Sequence[KernelSplit]) -> str:
    return "\n\n".join("\n".join(_kernel_lines(split)) for split in splits)


def _chunk_json(split: KernelSplit, chunk: KernelChunk) -> dict[str, Any]:
    def listed(accesses: Sequence[Access]) -> list[dict[str, Any]]:
        return [{"operand": split.name_of(a), **_box_json(a.region)} for a in accesses]

    return {
        **_box_json(chunk.range),
        "grid": list(chunk.grid),
        "reads": listed(chunk.regions.reads),
        "writes": listed(chunk.regions.writes),
    }


def _box_json(box: Box) -> dict[str, Any]:
    return {"offset": list(box.offset), "size": list(box.size)}


def _kernel_lines(split: KernelSplit) -> Iterator[str]:
    place = printable(op_place(split.op, split.function, split.line))
    yield f"{place}: {counted(len(split.chunks), 'chunk')}"
    for number, chunk in enumerate(split.chunks):
        yield f"  chunk {number}: {chunk.range}, grid {_by(chunk.grid)}"
        modes = ("reads", chunk.regions.reads), ("writes", chunk.regions.writes)
        rows = [(f"    {verb}", split.name_of(a), str(a.region)) for verb, of in modes for a in of]
        yield from columns(rows).splitlines()


def _by(sizes: Sequence[Extent]) -> str:
    return " x ".join("?" if size is None else str(size) for size in sizes)

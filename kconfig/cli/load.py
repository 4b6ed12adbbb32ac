"""Configures a file for the commands that work on its kernels."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute

from kconfig.cli.messages import say
from kconfig.cli.target_flag import resolve_target
from kconfig.ir.diagnostics import InputError, Level
from kconfig.ir.launches import find_launches
from kconfig.ir.reader import Document
from kconfig.ir.source import Source
from kconfig.passes import KernelConfig, VerifyKernelConfig
from kconfig.passes.driver import Result, process
from kconfig.passes.kernel_config import ConfigureInMemory
from kconfig.passes.run import Outcome
from kconfig.schedule.rules import UNREAD_CONFIG


@dataclass(frozen=True)
class Loaded:
    source: Source
    document: Document
    result: Result


def configure_file(
    path: str,
    target: str | None,
    *,
    chunks: int | None = None,
    in_2d: bool | None = None,
    constraint: tuple[int, ...] = (),
    record: str | None = None,
    configuring: type[KernelConfig] = ConfigureInMemory,
) -> list[Outcome] | None:
    """Configures as if each kernel carried these split attributes. None after printing errors."""
    loaded = load_file(
        path,
        target,
        chunks=chunks,
        in_2d=in_2d,
        constraint=constraint,
        record=record,
        weights_aside=True,
        configuring=configuring,
    )
    return None if loaded is None or loaded.result.failed else loaded.result.outcomes


def load_file(
    path: str,
    target: str | None,
    *,
    chunks: int | None = None,
    in_2d: bool | None = None,
    constraint: tuple[int, ...] = (),
    record: str | None = None,
    weights_aside: bool = False,
    configuring: type[KernelConfig] | None = KernelConfig,
) -> Loaded | None:
    """As `configure_file`, but None only for a file that cannot be read."""
    documents: list[Document] = []
    requests: dict[str, Attribute] = {}
    if chunks is not None:
        requests["kconfig.chunks"] = IntegerAttr(chunks, i64)
    if in_2d is not None:
        requests["kconfig.split_mode"] = StringAttr("2d" if in_2d else "1d")
    if constraint:
        requests["kconfig.split_constraint"] = ArrayAttr([IntegerAttr(n, i64) for n in constraint])

    def add_requests(document: Document) -> None:
        documents.append(document)
        for launch in list(find_launches(document.module, lambda _: True)) if requests else ():
            if not launch.obstacle:
                launch.root.attributes |= requests

    source = Source(path, "")
    try:
        source = Source.load(path, weights_aside=weights_aside)
    except InputError as error:
        say(source.render(error.diagnostic))
        return None
    passes = [configuring(record=record) if configuring else VerifyKernelConfig()]
    result = process(source, passes, resolve_target(target), prepare=add_requests)
    for diagnostic in result.diagnostics:
        # Other warnings speak of the config that would be written, and none is.
        is_unread = diagnostic.message.endswith(f"[{UNREAD_CONFIG.name}]")
        if diagnostic.level in (Level.ERROR, Level.NOTE) or is_unread:
            say(source.render(diagnostic))
    return Loaded(source, documents[0], result) if documents else None

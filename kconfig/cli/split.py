"""Cuts the kernels of a file, or a bare range, into chunks for several devices."""

import argparse
import re
from functools import partial

from kconfig.cli.files import Files
from kconfig.cli.messages import say
from kconfig.cli.numbers import NUMBER, whole_number
from kconfig.report.json_text import json_text
from kconfig.report.splits import range_json, range_text
from kconfig.schedule.split import MOST_CHUNKS, split_range

SUMMARY = "cut a kernel or a range into chunks"
EXAMPLES = """\
examples:
  kconfig split model.mlir --target mi300x --chunks 4
  kconfig split model.mlir --chunks 8 --mode 2d --constraint 64,1 --json
  kconfig split --global 192 --local 32 --constraint 3 --chunks 4

With FILE, --chunks, --mode and --constraint default to each op's own kconfig.chunks,
kconfig.split_mode and kconfig.split_constraint."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("file", nargs="?", metavar="FILE", help="an MLIR file, or - for stdin")
    sizes = partial(parser.add_argument, type=_sizes, default=(), metavar="N[,N..]")
    source.add_argument(
        "--global", dest="size", type=_sizes, metavar="N[,N..]", help="the size of a bare range"
    )
    parser.add_argument(
        "--chunks",
        type=whole_number(1, MOST_CHUNKS),
        metavar="N",
        help=f"how many to make, up to {MOST_CHUNKS}",
    )
    parser.add_argument(
        "--mode", type=str.lower, choices=("1d", "2d"), help="cut one dimension (default) or two"
    )
    sizes("--constraint", help="what a chunk's size must be a multiple of, in each dimension")
    sizes("--local", help="with --global: the workgroup's size")
    sizes("--offset", help="with --global: where the range starts")
    parser.add_argument("--target", metavar="T", help="with FILE: the device; see kconfig targets")
    parser.add_argument("--json", action="store_true", help="write JSON")
    parser.set_defaults(run=partial(_run, parser))


def _sizes(text: str) -> tuple[int, ...]:
    if not re.fullmatch(f"{NUMBER}(,{NUMBER})*", text):
        raise argparse.ArgumentTypeError(f"expected sizes such as 128,64, not {text!r}")
    return tuple(map(int, text.split(",")))


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace, _: Files) -> int:
    if arguments.file is None:
        if arguments.chunks is None:
            parser.error("--global needs --chunks")
        if arguments.target is not None:
            parser.error("--target goes with FILE, not with --global")
        return _split_range(arguments)
    if arguments.local or arguments.offset:
        parser.error("--local and --offset go with --global; a file's ops give their own")
    # Only a file needs xDSL and numpy, which take most of a second to import.
    from kconfig.cli.split_file import split_file

    return split_file(arguments)


def _split_range(arguments: argparse.Namespace) -> int:
    chunks = split_range(
        arguments.size,
        arguments.chunks,
        local=arguments.local,
        constraint=arguments.constraint,
        offset=arguments.offset,
        in_2d=arguments.mode == "2d",
    )
    if len(chunks) < arguments.chunks:
        shortfall = f"the range gives only {len(chunks)} of the {arguments.chunks} chunks wanted"
        say(f"kconfig: note: {shortfall}")
    print(json_text(range_json(chunks)) if arguments.json else range_text(chunks))
    return 0

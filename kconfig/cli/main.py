"""The `kconfig` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from kconfig import __version__
from kconfig.cli import split, targets

_SUBCOMMANDS = targets, split
_INTERRUPTED = 130
"""What a shell reports for a command ended by SIGINT."""
_EXAMPLES = """\
examples:
  kconfig targets list
  kconfig targets show apple/m1-gpu
  kconfig split model.mlir --target mi300x --chunks 4
  kconfig split --global 192 --local 32 --constraint 3 --chunks 4

To write or verify configs in a file, use kconfig-opt.
Exit status: 0 for success, 1 for an error in the input, 2 for wrong usage."""


def main(argv: Sequence[str] | None = None) -> int:
    try:
        try:
            arguments = _parser().parse_args(argv)
            return int(arguments.run(arguments))
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return 0  # The reader has all that it wants, as with `| head`.
    except (OSError, UnicodeEncodeError) as error:
        _discard_output()
        print(f"kconfig: error: cannot write the output: {error}", file=sys.stderr)
        return 1


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kconfig",
        description="Shows GPU targets, and splits kernels over several devices.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"kconfig {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _SUBCOMMANDS:
        module.add_arguments(
            commands.add_parser(
                module.__name__.rpartition(".")[2],
                help=module.SUMMARY,
                description=module.__doc__,
                epilog=module.EXAMPLES,
                formatter_class=argparse.RawDescriptionHelpFormatter,
            )
        )
    return parser


def _discard_output() -> None:
    """Python flushes stdout once more as it exits, and would report the same failure again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

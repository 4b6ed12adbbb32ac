"""The `kconfig` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module

from kconfig import __version__
from kconfig.cli.files import Files, OverwriteError
from kconfig.cli.messages import discard, fail, say
from kconfig.cli.output import OutputError
from kconfig.cli.signals import ending_as_interrupt
from kconfig.workflows.errors import REFUSALS, UnreadableError, UsageError

_SUBCOMMANDS = "build", "check", "targets", "explain", "run", "tune", "emit", "split"
"""Each module imports its workflow only as it runs: xDSL and numpy take most of a second."""
_BUILDING = "build", "run", "explain", "tune"
_INTERRUPTED = 130
"""What a shell reports for a command ended by SIGINT."""
_EXAMPLES = """\
examples:
  kconfig build model.mlir --target mi300x -o model.vmfb
  kconfig targets show apple/m1-gpu
  kconfig explain model.mlir --target mi300x --html model.html
  kconfig run model.mlir --target local --backend wgpu
  kconfig tune model.mlir --target local --budget 60 -o tuned.mlir
  kconfig check tuned.mlir --target local
  kconfig emit model.mlir --target webgpu --format wgsl -o model.wgsl
  kconfig split model.mlir --target mi300x --chunks 4

To write or verify configs in a file, use kconfig-opt.
Exit status: 0 for success, 1 for an error in the input, 2 for wrong usage."""


def main(argv: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # Or print() falls back to stdout.
    try:
        try:
            arguments = _parse(list(sys.argv[1:] if argv is None else argv))
            files = Files(arguments, rewrites=arguments.rewrites)
            with ending_as_interrupt():
                return int(arguments.run(arguments, files))
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except UnreadableError as error:
        say(str(error))
        return 1
    except REFUSALS as error:
        return fail(error)
    except (OverwriteError, UsageError) as error:
        return fail(error, 2)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard(sys.stdout)
        return 0  # The reader has all that it wants, as with `| head`.
    except OutputError as error:
        name = "the output" if error.filename == "-" else error.filename
        return fail(f"cannot write {name}: {error.strerror}")
    except (OSError, UnicodeEncodeError) as error:
        discard(sys.stdout)
        return fail(f"cannot write the output: {error}")


def _parse(words: list[str]) -> argparse.Namespace:
    """Where a model is built, what follows `--` belongs to IREE."""
    end = words.index("--") if "--" in words and words[0] in _BUILDING else len(words)
    return _parser().parse_args(words[:end], argparse.Namespace(passed_on=words[end + 1 :]))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kconfig",
        description="Builds, checks, explains, runs, tunes, emits and splits MLIR kernels.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"kconfig {__version__}")
    parser.set_defaults(rewrites=False)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _SUBCOMMANDS:
        module = import_module(f"kconfig.cli.{name}")
        command = commands.add_parser(
            name,
            help=module.SUMMARY,
            description=module.__doc__,
            epilog=module.EXAMPLES,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=module.run, wrong_usage=command.error)
        module.add_arguments(command)
    return parser

"""`kconfig-opt`: runs passes over an MLIR file, in the manner of `mlir-opt`."""

import argparse
import gc
import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace

from kconfig import __version__
from kconfig.cli.files import Files, OverwriteError
from kconfig.cli.messages import discard, say
from kconfig.cli.output import OutputError
from kconfig.cli.signals import ending_as_interrupt

_PASSES = {
    "kernel-config": "give each kernel a config, and verify it",
    "verify-kernel-config": "check the configs that are in the file",
    "flatten-workgroup-size": "rewrite legal non-flat sizes as flat ones",
}
_EXAMPLES = """examples:
  kconfig-opt --kernel-config --target mi300x model.mlir -o configured.mlir
  kconfig-opt --verify-kernel-config --Werror tuned.mlir -o /dev/null
  kconfig-opt --verify-kernel-config dispatches.mlir --tuning-spec spec.mlir -o /dev/null
  kconfig-opt -p 'kernel-config{flat=false overwrite=true}' --target sm_80 model.mlir

exit status: 0 success (warnings allowed), 1 an error in the input, 2 wrong usage"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kconfig-opt",
        description="Chooses and verifies GPU launch configs. Passes run in the order given.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("file", nargs="?", default="-", metavar="FILE", help="MLIR text (default: stdin)")
    add("-o", dest="output", default="-", metavar="OUT", help="where IR goes (default: stdout)")
    add("--target", metavar="T", help="the device (default: the file's own, else gfx942)")
    for name, summary in _PASSES.items():
        add(f"--{name}", dest="passes", action="append_const", const=name, help=summary)
    add("-p", "--passes", action="append", metavar="PIPELINE", help="passes with options")
    add("--report", metavar="FILE.json", help="write what became of each op")
    add("--tuning-record", metavar="FILE", help="prefer the configs that `kconfig tune` measured")
    pair = parser.add_mutually_exclusive_group().add_argument
    pair("--tuning-spec", metavar="SPEC", help="verify this spec on FILE, which is a model")
    pair("--model", metavar="MODEL", help="verify FILE, which is a tuning spec, on this model")
    add("--split-input-file", action="store_true", help="treat parts between `// -----` apart")
    add("--verify-diagnostics", action="store_true", help="match `expected-error` and its kin")
    add("--Werror", action="store_true", help="make warnings errors")
    add("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    sys.stderr = sys.stderr or io.StringIO()  # Or print() falls back to stdout.
    parser = _parser()
    arguments = parser.parse_args(argv)
    # Starting OpenBLAS's threads and collecting garbage that never arises would add a third.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.disable()
    from kconfig.workflows.errors import REFUSALS, UnreadableError, UsageError

    try:
        with ending_as_interrupt():
            return _run(parser, arguments)
    except (OverwriteError, UsageError) as error:
        parser.error(str(error))
    except REFUSALS as error:
        return _fail(f"kconfig-opt: error: {error}")
    except UnreadableError as error:
        return _fail(str(error))
    except OutputError as error:
        return _fail(f"{error.filename}: error: cannot write: {error.strerror}")
    except BrokenPipeError:
        discard(sys.stdout)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()
        gc.enable()


def _check_usage(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, passes: set[str]
) -> None:
    if arguments.tuning_record is not None and "kernel-config" not in passes:
        parser.error("--tuning-record has no effect without --kernel-config")
    other = arguments.tuning_spec if arguments.model is None else arguments.model
    flag = "--tuning-spec" if arguments.model is None else "--model"
    if other is None:
        return
    if "verify-kernel-config" not in passes:
        parser.error(f"{flag} has no effect without --verify-kernel-config")
    if other == arguments.file == "-":
        parser.error("the model and the spec cannot both come from stdin")
    if arguments.split_input_file and arguments.model is None:
        parser.error("--split-input-file does not go with --tuning-spec; give the spec as FILE")


def _run(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> int:
    """With a spec, the output is still FILE's text, and the report has the model's ops."""
    from kconfig.workflows.configure import load, parse_passes, process
    from kconfig.workflows.targets import resolve_target

    passes = parse_passes(arguments.passes or [], arguments.tuning_record)
    _check_usage(parser, arguments, {each.name for each in passes})
    files, is_spec = Files(arguments, passes, rewrites=True), arguments.model is not None
    target = resolve_target(arguments.target)
    strictness = {"warnings_are_errors": arguments.Werror}
    options = strictness | {
        "split_input_file": arguments.split_input_file,
        "verify_diagnostics": arguments.verify_diagnostics,
    }
    source = load(arguments.model if is_spec else arguments.file)
    result = process(source, passes, target, **(strictness if is_spec else options))
    say(*map(source.render, result.diagnostics))
    if result.failed:
        return 1
    written = replace(source, text=result.text)
    if is_spec or arguments.tuning_spec is not None:
        from kconfig.workflows.spec import verify_on_model

        spec = load(arguments.file if is_spec else arguments.tuning_spec)
        answer = verify_on_model(spec, written, target or result.target, **options)
        result = answer.value
        say(*map(written.render, answer.diagnostics), *map(spec.render, result.diagnostics))
        if answer.failed or result.failed:
            return 1
        written = spec if is_spec else written
    outputs = [(arguments.output, written.encoded(written.text))]
    if arguments.report:
        from kconfig.report.kernels import report_json

        report = json.dumps(report_json(result.target, result.outcomes), indent=2)
        outputs.insert(0, (arguments.report, written.encoded(report + "\n")))
    files.write(outputs)
    return 0


def _fail(message: str) -> int:
    say(message)
    return 1

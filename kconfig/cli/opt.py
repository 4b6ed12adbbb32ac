"""`kconfig-opt`: runs passes over an MLIR file, in the manner of `mlir-opt`."""

import argparse
import gc
import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from kconfig import __version__
from kconfig.cli.files import Files, OverwriteError
from kconfig.cli.messages import discard, say
from kconfig.cli.output import OutputError

if TYPE_CHECKING:
    from xdsl.passes import ModulePass

    from kconfig.ir.diagnostics import Diagnostic
    from kconfig.ir.source import Source
    from kconfig.passes.driver import Result
    from kconfig.targets.target import Target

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
    try:
        passes = _pipeline(parser, arguments.passes or [])
        if arguments.tuning_record is not None:
            passes = _with_option(
                parser, passes, "kernel-config", "--tuning-record", record=arguments.tuning_record
            )
        _check_spec_usage(parser, arguments, passes)
        return _run(arguments, passes, Files(arguments, passes, rewrites=True))
    except OverwriteError as error:
        parser.error(str(error))
    except BrokenPipeError:
        discard(sys.stdout)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        gc.freeze()
        gc.enable()


def _pipeline(parser: argparse.ArgumentParser, specs: list[str]) -> list["ModulePass"]:
    from xdsl.utils.arg_spec import parse_pipeline
    from xdsl.utils.exceptions import ArgSpecParseError

    from kconfig import passes

    known = {each.name: each for each in (getattr(passes, name) for name in passes.__all__)}
    pipeline = []
    try:
        for spec in (spec for text in specs for spec in parse_pipeline(text)):
            if spec.name not in known:
                parser.error(f"unknown pass {spec.name!r}; there are {', '.join(_PASSES)}")
            for option, values in spec.parameters.items():
                if option in ("flat", "overwrite") and list(values) not in ([True], [False]):
                    parser.error(f"in the pipeline: write {option}=true or {option}=false")
            pipeline.append(known[spec.name].from_spec(spec))
    except (ArgSpecParseError, ValueError) as error:
        parser.error(f"in the pipeline: {str(error).splitlines()[-1].strip()}")
    return pipeline


def _with_option(
    parser: argparse.ArgumentParser, passes: list["ModulePass"], name: str, flag: str, **option: str
) -> list["ModulePass"]:
    """Sets an option, which `flag` stands for, on each pass of this name."""
    if all(each.name != name for each in passes):
        parser.error(f"{flag} has no effect without --{name}")
    return [replace(each, **option) if each.name == name else each for each in passes]


def _check_spec_usage(
    parser: argparse.ArgumentParser, arguments: argparse.Namespace, passes: list["ModulePass"]
) -> None:
    other = arguments.tuning_spec if arguments.model is None else arguments.model
    flag = "--tuning-spec" if arguments.model is None else "--model"
    if other is None:
        return
    if all(each.name != "verify-kernel-config" for each in passes):
        parser.error(f"{flag} has no effect without --verify-kernel-config")
    if other == arguments.file == "-":
        parser.error("the model and the spec cannot both come from stdin")
    if arguments.split_input_file and arguments.model is None:
        parser.error("--split-input-file does not go with --tuning-spec; give the spec as FILE")


def _run(arguments: argparse.Namespace, passes: list["ModulePass"], files: Files) -> int:
    from kconfig.cli.target_flag import resolve_target
    from kconfig.passes.driver import process
    from kconfig.targets.target import TargetError

    try:
        target = resolve_target(arguments.target)
    except TargetError as error:
        return _fail(f"kconfig-opt: error: {error}")
    is_spec = arguments.model is not None
    if not (source := _load(arguments.model if is_spec else arguments.file)):
        return 1
    result = process(
        source,
        passes,
        target,
        split_input_file=arguments.split_input_file and not is_spec,
        verify_diagnostics=arguments.verify_diagnostics and not is_spec,
        warnings_are_errors=arguments.Werror,
    )
    if not _show(source, result.diagnostics):
        return 1
    if not is_spec and arguments.tuning_spec is None:
        return _write(arguments, files, source, result)
    return _run_spec(arguments, files, replace(source, text=result.text), target or result.target)


def _run_spec(
    arguments: argparse.Namespace, files: Files, model: "Source", target: "Target"
) -> int:
    """The output is FILE's text, and the report has the model's ops with the spec applied."""
    from kconfig.cli.dispatches import form_dispatches
    from kconfig.ir.diagnostics import Level
    from kconfig.passes.driver import process
    from kconfig.passes.spec.on_model import SpecOnModel

    is_spec = arguments.model is not None
    if not (spec := _load(arguments.file if is_spec else arguments.tuning_spec)):
        return 1
    formed, said = form_dispatches(model, target)
    result = process(
        spec,
        [SpecOnModel(formed or model, has_lines=formed is None)],
        target,
        split_input_file=arguments.split_input_file,
        verify_diagnostics=arguments.verify_diagnostics,
        warnings_are_errors=arguments.Werror,
    )
    if arguments.Werror:
        said = [replace(d, level=Level.ERROR) if d.level is Level.WARNING else d for d in said]
    if not all([_show(model, said), _show(spec, result.diagnostics)]):
        return 1
    written = spec if is_spec else model
    return _write(arguments, files, written, replace(result, text=written.text))


def _load(path: str) -> "Source | None":
    from kconfig.ir.diagnostics import InputError
    from kconfig.ir.source import Source

    try:
        return Source.load(path, weights_aside=True)
    except InputError as error:
        _fail(Source(path, "").render(error.diagnostic))
        return None


def _show(source: "Source", diagnostics: list["Diagnostic"]) -> bool:
    """Says whether all is well."""
    for diagnostic in diagnostics:
        say(source.render(diagnostic))
    return all(diagnostic.level != "error" for diagnostic in diagnostics)


def _write(arguments: argparse.Namespace, files: Files, source: "Source", result: "Result") -> int:
    from kconfig.report.kernels import report_json

    outputs = [(arguments.output, source.encoded(result.text))]
    if arguments.report:
        report = json.dumps(report_json(result.target, result.outcomes), indent=2)
        outputs.insert(0, (arguments.report, source.encoded(report + "\n")))
    try:
        files.write(outputs)
    except OutputError as error:
        return _fail(f"{error.filename}: error: cannot write: {error.strerror}")
    return 0


def _fail(message: str) -> int:
    say(message)
    return 1

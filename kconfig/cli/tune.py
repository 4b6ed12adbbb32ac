"""Finds the fastest configs by measuring: on this machine's device, or with --bundle on any other.

What follows `--` is passed to iree-compile."""

import argparse
import os

from kconfig.cli.files import ChangedError, Files
from kconfig.cli.messages import fail, say
from kconfig.cli.models import add_model, progress_bar, refuse_unwritable
from kconfig.cli.numbers import not_negative, whole_number
from kconfig.workflows.limits import TUNING_CANDIDATES
from kconfig.workflows.targets import resolve_target

SUMMARY = "find the fastest configs by measuring"
EXAMPLES = """\
examples:
  kconfig tune model.mlir --target local --budget 120 -o tuned.mlir
  kconfig tune model.onnx --target h100 --size 0=1,1=128 --bundle tune.zip

Every measurement goes into the record at once, so Ctrl-C loses nothing, and the next run goes on
from there. `kconfig build` and `kconfig-opt` apply a record with --tuning-record FILE."""

_DEFAULT_RECORD = "kconfig-tuning.jsonl"
_DEFAULT_BUDGET_SECONDS = 60
_MOST_CANDIDATES = 200
"""As many as the search ranks."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add("--target", metavar="T", help="the device, or `local` (default: the file's own)")
    add(
        "--budget",
        type=not_negative,
        default=_DEFAULT_BUDGET_SECONDS,
        metavar="SECONDS",
        help="for the whole file (default: %(default)s); 0 only applies the record",
    )
    add("-o", dest="output", default="-", metavar="OUT", help="for the MLIR (default: stdout)")
    add(
        "--record",
        default=_DEFAULT_RECORD,
        metavar="FILE",
        help="where measurements are kept (default: %(default)s)",
    )
    add(
        "--backend",
        type=str.lower,
        choices=("wgpu", "iree"),
        help="default: iree for the targets that IREE compiles for, and else wgpu",
    )
    add(
        "--bundle",
        metavar="OUT.zip",
        help="measure nothing, but write a file that does so anywhere",
    )
    add("--vulkan", action="store_true", help="tune for Vulkan on an AMD or NVIDIA card")
    add(
        "--candidates",
        type=whole_number(1, _MOST_CANDIDATES),
        default=TUNING_CANDIDATES,
        metavar="N",
        help="of ours for each dispatch, with IREE (default: %(default)s)",
    )
    parser.set_defaults(rewrites=True)


def run(arguments: argparse.Namespace, files: Files) -> int:
    if arguments.record in ("", "-"):
        arguments.wrong_usage("--record needs the name of a file")
    if arguments.bundle and (arguments.backend == "wgpu" or arguments.output != "-"):
        arguments.wrong_usage("--bundle goes with neither --backend wgpu nor -o")
    try:
        return _tune(arguments, files)
    except ChangedError as error:
        advice = "the same command with --budget 0 applies the measurements to it"
        return fail(f"cannot write {error.filename}: {error.strerror}; {advice}")
    except KeyboardInterrupt:
        kept = f"; {arguments.record} has all measurements, and the next run goes on from there"
        say(f"kconfig: interrupted{kept * os.path.isfile(arguments.record)}")
        raise


def _tune(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.workflows.building.inputs import Model
    from kconfig.workflows.tune import bundle_of, tune
    from kconfig.workflows.tune_request import TuneRequest

    refuse_unwritable(arguments.bundle, arguments.output if arguments.output != "-" else None)
    is_local = (arguments.target or "").strip().lower() == "local"
    request = TuneRequest(
        arguments.record,
        arguments.budget,
        arguments.backend or ("wgpu" if is_local and not arguments.bundle else None),
        arguments.sizes,
        arguments.passed_on,
        arguments.candidates,
        arguments.vulkan,
    )
    target, model = resolve_target(arguments.target), Model.load(arguments.file)
    if arguments.bundle:
        with progress_bar() as progress:
            data, said = bundle_of(model, target, request, progress)
        say(*map(model.source.render, said))
        if data:
            files.write([(arguments.bundle, data)])
            name = os.path.basename(arguments.bundle)
            say(f"kconfig: on the machine with the GPU, run: python {name}")
        return int(data is None)
    with progress_bar() as progress:
        answer = tune(model, target, request, say, progress)
    say(*map(model.source.render, answer.diagnostics))
    if tuned := answer.value:
        files.write([(arguments.output, tuned.encoded(tuned.text))])
    return int(answer.failed)

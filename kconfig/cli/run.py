"""Runs the module that `kconfig build` would ship, and judges each of its kernels.

With --input, --expected or --output the model runs whole. Otherwise each kernel gets random data.
What follows `--` is passed to iree-compile."""

import argparse
from functools import partial

from kconfig.cli.files import Files
from kconfig.cli.messages import fail, say, show
from kconfig.cli.models import add_model, progress_bar, refuse_unwritable
from kconfig.cli.numbers import chunk_count, not_negative, whole_number
from kconfig.cli.output import Data
from kconfig.workflows.targets import resolve_target

SUMMARY = "run the kernels, and check their results"
EXAMPLES = """\
examples:
  kconfig run model.mlir --target mi300x
  kconfig run model.onnx --target h100 --input ids.npy mask.npy --expected logits.npy
  kconfig run model.mlir --target local --backend wgpu --input a.npy b.npy --output c.npy
  kconfig run model.mlir --target webgpu --chunks 4 --mode 2d
  kconfig run tuned.mlir --allow-illegal

The exit status is 1 if a result is wrong or cannot be judged."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add("--target", metavar="T", help="the device, or local for this one (default: the file's own)")
    add(
        "--backend",
        type=str.lower,
        choices=("emulator", "simulator", "wgpu", "vulkan"),
        help="the code that IREE builds, on the CPU (default where it can run); kconfig's model of "
        "the config; a WGSL shader on this machine's GPU; or IREE's code on its Vulkan device "
        "(default for a file that is for Vulkan)",
    )
    flag = partial(add, action="store_true")
    flag("--iree-default", help="leave the kernels without a config to IREE, and emulate its code")
    flag("--whole", help="emulate every workgroup of a large kernel, and not a sample")
    flag("--count", help="print what the emulated code does that costs a GPU time")
    add("--tuning-record", metavar="FILE", help="take the winners that kconfig tune has measured")
    add("--function", metavar="NAME", help="run only this function (default: all)")
    paths = partial(add, action="extend", nargs="+", default=[])
    paths("--input", metavar="A.npy", help="the arguments in order; a scalar may be a number")
    paths("--output", dest="results", metavar="C.npy", help="where the results go, in order")
    paths("--expected", metavar="B.npy", help="what the results should be, in order")
    add("--rtol", type=not_negative, help="of --expected (default: by the model's narrowest float)")
    add("--atol", type=not_negative, help="(default: rtol times each array's root mean square)")
    add(
        "--parameters",
        action="append",
        default=[],
        metavar="[SCOPE=]FILE",
        help="the model's weights",
    )
    add(
        "--save-dispatch",
        metavar="FILE.mlir",
        help="write the first launch at fault, with its inputs",
    )
    number = partial(add, metavar="N")
    number("--seed", type=whole_number(0, 2**63), default=0, help="of random data")
    number("--chunks", type=chunk_count, help="split each kernel, and launch the chunks one by one")
    add("--mode", type=str.lower, choices=("1d", "2d"), help="cut one loop (default) or two")
    flag("--allow-illegal", help="run a config that the verifier refuses, and show what goes wrong")


def run(arguments: argparse.Namespace, files: Files) -> int:
    is_scheduled = arguments.backend in ("simulator", "wgpu")
    if (arguments.iree_default and is_scheduled) or (
        arguments.count and arguments.backend not in (None, "emulator")
    ):
        arguments.wrong_usage("--iree-default and --count need --backend emulator")
    if arguments.count:
        arguments.backend = "emulator"
    if arguments.iree_default and arguments.tuning_record:
        arguments.wrong_usage("--iree-default takes no config from --tuning-record")
    try:
        return _run_file(arguments, files)
    except MemoryError:
        return fail("the run needs more memory than there is")


def _run_file(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.report.runs import report_run
    from kconfig.workflows.building.inputs import Model
    from kconfig.workflows.configure import SplitRequest
    from kconfig.workflows.run import Run
    from kconfig.workflows.run_data import npy_bytes
    from kconfig.workflows.run_request import RunRequest

    refuse_unwritable(*arguments.results, arguments.save_dispatch)
    request = RunRequest(
        arguments.backend,
        arguments.seed,
        arguments.sizes,
        arguments.whole,
        arguments.count,
        SplitRequest(arguments.chunks, arguments.mode),
        record=arguments.tuning_record,
        function=arguments.function,
        inputs=arguments.input,
        outputs=arguments.results,
        expected=arguments.expected,
        rtol=arguments.rtol,
        atol=arguments.atol,
        parameters=arguments.parameters,
        saves_dispatch=bool(arguments.save_dispatch),
        iree_default=arguments.iree_default,
        allow_illegal=arguments.allow_illegal,
        flags=arguments.passed_on,
    )
    target, model = resolve_target(arguments.target), Model.load(arguments.file)
    with progress_bar() as progress:
        run = Run(model, target, request, progress)
        report_run(run, model.source, say if files.takes_stdout else show, say)
    outputs: list[tuple[str, Data]] = []
    if not run.failed:
        outputs += zip(arguments.results, map(npy_bytes, run.results), strict=False)
    if run.saved_dispatch:
        outputs.append(
            (arguments.save_dispatch, run.saved_dispatch.encode(errors="surrogateescape"))
        )
    elif arguments.save_dispatch:
        say("kconfig: no launch was at fault, so none is saved")
    files.write(outputs)
    return int(run.failed)

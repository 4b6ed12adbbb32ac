"""Compiles a model with IREE, and gives each dispatch the config that holds up when compiled.

Our pick and IREE's default are both built, and compared by their machine code. Each kernel is
executed before it is kept.
What follows `--` is passed to iree-compile."""

import argparse

from kconfig.cli.files import Files
from kconfig.cli.messages import say, show
from kconfig.cli.models import add_model, progress_bar, refuse_unwritable
from kconfig.cli.numbers import whole_number
from kconfig.cli.output import Data
from kconfig.workflows.limits import COMPILE_SECONDS, MOST_COMPILE_SECONDS, MOST_JOBS
from kconfig.workflows.targets import named_or_local

SUMMARY = "compile a model with IREE, with checked configs"
EXAMPLES = """\
examples:
  kconfig build model.mlir --target mi300x -o model.vmfb
  kconfig build model.mlirbc --target h100 -o model.vmfb --report build.json -- --iree-opt-level=O3
  kconfig build model.onnx --target gfx1100 --vulkan -o model.vmfb
  kconfig build decode.mlir --target mi300x -o decode.vmfb --size 0=1,2=512 --size 0=32,2=512

Each compiled dispatch is cached at once, so Ctrl-C loses only those in hand.
KCONFIG_CACHE_DIR names the cache's folder."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model(parser)
    add("--target", metavar="T", required=True, help="the device")
    add("-o", dest="output", metavar="OUT.vmfb", required=True, help="for the module")
    add("--save-mlir", metavar="FILE", help="write the model with the chosen configs")
    add("--report", metavar="FILE.json", help="write the table's figures")
    add(
        "--input",
        action="extend",
        nargs="+",
        default=[],
        metavar="A.npy",
        help="arguments whose sizes it will serve",
    )
    add("--function", metavar="NAME", help="the one that takes --input, if there are several")
    add(
        "--execute",
        action=argparse.BooleanOptionalAction,
        help="fail if a kernel cannot be executed here, or execute none (default: all that can be)",
    )
    add("--tuning-record", metavar="FILE", help="try the winners of `kconfig tune` first")
    add("--vulkan", action="store_true", help="build for Vulkan on an AMD or NVIDIA card")
    jobs = whole_number(1, MOST_JOBS)
    add("--jobs", "-j", type=jobs, metavar="N", help="compilers at once (default: one a processor)")
    add(
        "--time-limit",
        type=whole_number(1, MOST_COMPILE_SECONDS),
        default=COMPILE_SECONDS,
        metavar="SECONDS",
        help="for one compile of one dispatch (default: %(default)s)",
    )
    add("--no-cache", action="store_true", help="neither read nor write the cache")


def run(arguments: argparse.Namespace, files: Files) -> int:
    from kconfig.workflows.building.inputs import Model, require_iree

    require_iree()
    from kconfig.report.builds import build_json, build_text
    from kconfig.report.json_text import json_text
    from kconfig.workflows.building.model import BuildRequest, build

    refuse_unwritable(arguments.output, arguments.save_mlir, arguments.report)
    target, model = named_or_local(arguments.target), Model.load(arguments.file)
    request = BuildRequest(
        seconds=arguments.time_limit,
        flags=arguments.passed_on,
        record=arguments.tuning_record,
        execute=arguments.execute,
        vulkan=arguments.vulkan,
        jobs=arguments.jobs,
        cache=not arguments.no_cache,
        sizes=arguments.sizes,
        inputs=arguments.input,
        function=arguments.function,
    )
    with progress_bar() as progress:
        built, said = build(model, target, request, progress)
    say(*map(model.source.render, said))
    if built is None:
        return 1
    assert built.module
    outputs: list[tuple[str, Data]] = [(arguments.output, [memoryview(built.module)])]
    if arguments.save_mlir:
        configured = built.configured
        outputs.append((arguments.save_mlir, configured.encoded(configured.text)))
    if arguments.report:
        outputs.append((arguments.report, f"{json_text(build_json(built))}\n".encode()))
    files.write(outputs)
    (say if files.takes_stdout else show)(build_text(built))
    return 0

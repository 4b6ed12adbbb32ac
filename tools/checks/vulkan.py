"""Executes our picks, or hand-written configs that the verifier passes, on the Vulkan device.

    python -m tools.checks.vulkan picks --seed 0 --count 300
    python -m tools.checks.vulkan written --seed 0 --count 200

Each random program is configured as a dispatch, built by IREE and compared with numpy.
"""

import argparse
import re
import sys
from collections import Counter
from itertools import count, islice
from pathlib import Path
from random import Random

from kconfig.ir.diagnostics import Level
from kconfig.targets.parse import parse_target
from kconfig.targets.table import built_through_spirv
from kconfig.targets.target import Target
from tools.checks import compare, compiler
from tools.checks.execution import Status, dynamic_size, execute
from tools.generators import programs, spirv_configs

_OUR_CONFIG = re.compile(
    r"compilation_info = #iree_codegen\.compilation_info<.*?workgroup_size = \[.*?\](?:[^>]*)>>"
)
_TRIES = 8
"""Configs to write for one program, until the verifier passes one."""


def case(mode: str, seed: int, target: Target, tally: Counter[str]) -> tuple[str, str] | None:
    """A title and the configured dispatches, unless there is nothing to execute."""
    random = Random(seed)
    title, text = spirv_configs.program(random)
    # A softmax can take a config only once IREE has taken it apart.
    stage = "executable-configurations" if title == "softmax" else "executable-sources"
    try:
        dispatches = compiler.compile_to(stage, programs.with_config(text), target)
    except compiler.IreeError:
        tally["IREE forms no dispatch"] += 1
        return None
    picked = compare.configure(dispatches, target, overwrite=True)
    if picked.failed:
        raise SystemExit(f"seed {seed}: {picked.diagnostics}")
    if not (plans := list(compare.configured_plans(picked).values())):
        tally["left to IREE"] += 1
        return None
    title += f" {plans[0].kernel.root.extents}"
    if mode == "picks":
        return f"{title} {plans[0].schedule.strategy.name}", picked.text
    for _ in range(_TRIES * (len(plans) == 1 and bool(_OUR_CONFIG.search(picked.text)))):
        config = spirv_configs.config(random, plans[0].kernel.root, target.subgroup_size)
        written = _OUR_CONFIG.sub(config, picked.text)
        verdict = compare.verify(written, target)
        if not verdict.failed and not compare.rules_in(verdict, Level.REMARK):
            sizes = " ".join(re.findall(r"(?:tile_sizes = |pipeline<|size = )([^>]*)", config))
            return f"{title} {sizes} {compare.rules_in(verdict, Level.WARNING)}", written
        tally["refused, or not checked in full"] += 1
    return None


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", choices=("picks", "written"))
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--count", type=int, default=100, help="of the cases to execute")
    parser.add_argument("--target", default="llvmpipe")
    parser.add_argument("--keep", type=Path, help="a folder for the cases that are not right")
    arguments = parser.parse_args()
    target = built_through_spirv(parse_target(arguments.target))
    tally: Counter[str] = Counter()
    drawn = ((n, case(arguments.mode, n, target, tally)) for n in count(arguments.seed))
    cases = ((seed, *made) for seed, made in drawn if made)
    for seed, title, text in islice(cases, arguments.count):
        executed = execute(text, target, dynamic_size(seed))
        tally[executed.status] += 1
        is_right = executed.status is Status.RIGHT
        print(f"{seed} {executed.status}: {title}", executed.detail * (not is_right), flush=True)
        if arguments.keep and not is_right:
            arguments.keep.mkdir(exist_ok=True)
            (arguments.keep / f"{arguments.mode}-{seed}.mlir").write_text(text)
    print(", ".join(f"{number} {what}" for what, number in tally.most_common()))
    return int(bool(tally[Status.WRONG] or tally[Status.NOT_BUILT]))


if __name__ == "__main__":
    sys.exit(main())

"""Feeds mutated programs and targets to kconfig, and looks for three kinds of fault.

They are: an exception, more than 2 seconds of CPU time, and an output that `iree-opt` refuses
although it accepts the input.

python -m tools.checks.fuzz [MORE.mlir ...] [--first 0] [--count 100000] [--keep FOLDER]
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from kconfig.ir.diagnostics import InputError
from kconfig.ir.source import Source, encode
from kconfig.passes import FlattenWorkgroupSize, KconfigPass, KernelConfig, VerifyKernelConfig
from kconfig.report.kernels import report_json
from kconfig.report.targets import target_json
from kconfig.targets.parse import parse_target
from kconfig.targets.table import find_target, named_target
from kconfig.targets.target import TargetError
from kconfig.workflows.configure import process
from tools.checks import compare
from tools.checks.compiler import find_tool
from tools.generators import random_programs
from tools.generators.mutations import mutate

MOST_SECONDS = 2
_HANG_SECONDS = 10
_ROOT = Path(__file__).parents[2]
_FOLDERS = "examples", "test/lit", "tests/programs"
_RANDOM_PROGRAMS = 40
_BATCH = 500
_TARGET_SHARE = 0.1
_DEVICES = "gfx942", "gfx942", "gfx1100", "sm_80", "webgpu", "apple/m1-gpu"
_TARGET_TEXTS = (
    b"cuda -arch=sm_86 -max_num_threads=512 -max_shared_memory_per_block=49152",
    b"opencl -device=mali -thread_warp_size=4 -max_block_size_x=256 -keys=mali,gpu",
    b'{"tag": "rtx3090", "compute_units": 72, "max_workgroup_size": [1024, 1024, 64]}',
    b'name = "mine"\nmax_threads = 256\nshared_bytes = 16384\nsubgroup_sizes = [16, 32]\n',
)
_PIPELINES: tuple[list[KconfigPass], ...] = (
    [KernelConfig()],
    [KernelConfig(overwrite=True)],
    [KernelConfig(overwrite=True, flat=False), FlattenWorkgroupSize()],
    [FlattenWorkgroupSize(), VerifyKernelConfig()],
)
_SEPARATOR = b"// -----"


@dataclass(frozen=True)
class Trial:
    seed: int
    program: bytes
    target: bytes
    passes: list[KconfigPass]


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[tuple[Trial, str]] = field(default_factory=list)
    slowest_seconds: float = 0


class Corpus:
    """Programs as written, as configured and in generic form, each with a device for it."""

    def __init__(self, more: Iterable[Path] = ()) -> None:
        random = Random(0)
        own = [path for name in _FOLDERS for path in sorted((_ROOT / name).rglob("*.mlir"))]
        written = [part for path in (*own, *more) for part in _parts(path, random)]
        for _, text, target in map(random_programs.draw, range(_RANDOM_PROGRAMS)):
            written.append((encode(text), target.name))
        configured = [
            (encode(result.text), device)
            for text, device in written
            if (result := compare.configure(text.decode(), parse_target(device))).text
            and encode(result.text) != text
        ]
        some = written[::4] + configured[::4]
        generic = iree_opt([text for text, _ in some], "--mlir-print-op-generic")
        printed = [(text, device) for text, (_, device) in zip(generic, some, strict=True) if text]
        self.programs = written + configured + printed
        self.texts = [text for text, _ in self.programs]
        described = [dict(target_json(named_target(name)), sources=None) for name in _DEVICES[1:]]
        self.targets = [*_TARGET_TEXTS, *(json.dumps(each).encode() for each in described)]

    def trial(self, seed: int) -> Trial:
        random = Random(seed)
        (program, device), passes = random.choice(self.programs), random.choice(_PIPELINES)
        if random.random() < _TARGET_SHARE:
            target = mutate(random, random.choice(self.targets), self.targets)
            return Trial(seed, program, target, passes)
        return Trial(seed, mutate(random, program, self.texts), device.encode(), passes)


def _parts(path: Path, random: Random) -> Iterator[tuple[bytes, str]]:
    data = path.read_bytes()
    names = re.findall(r'(?:--target[ =]|arch = ")([\w/-]+)', data.decode())
    devices = [name for name in names if find_target(name)] or _DEVICES
    for part in data.split(_SEPARATOR):
        # A change within a comment would test nothing.
        if (code := re.sub(rb"(?m)^\s*//.*\n", b"", part)).strip():
            yield code, random.choice(devices)


def iree_opt(texts: Sequence[bytes], *flags: str) -> list[bytes]:
    """What it prints for each text; nothing for one that it refuses."""
    if not texts:
        return []
    command = [find_tool("iree-opt"), *flags, *["--split-input-file"] * (len(texts) > 1)]
    joined = (b"\n" + _SEPARATOR + b"\n").join(texts)
    done = subprocess.run(command, input=joined, capture_output=True)
    if len(texts) == 1:
        return [b"" if done.returncode else done.stdout]
    outputs = [part.strip() for part in done.stdout.split(_SEPARATOR)]
    if done.returncode in (0, 1) and len(outputs) == len(texts):
        return outputs
    half = len(texts) // 2  # It has crashed, or a text holds a separator of its own.
    return iree_opt(texts[:half], *flags) + iree_opt(texts[half:], *flags)


def _output(trial: Trial, target_file: Path) -> bytes | None:
    """Does what kconfig-opt does. None if the input is refused."""
    spelling = trial.target.decode("utf-8", "surrogateescape")
    if "\n" in spelling or "\0" in spelling:
        target_file.write_bytes(trial.target)
        spelling = str(target_file)
    try:
        target = parse_target(spelling)
        source = Source.decode("input", trial.program, weights_aside=True)
    except (TargetError, InputError):
        return None
    result = process(source, trial.passes, target)
    for diagnostic in result.diagnostics:
        source.render(diagnostic)
    if result.failed:
        return None
    json.dumps(report_json(result.target, result.outcomes), allow_nan=False)
    return b"".join(source.encoded(result.text))


def _timed_output(trial: Trial, target_file: Path, tally: Tally) -> bytes | None:
    start, output = time.process_time(), None
    signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
    try:
        output = _output(trial, target_file)
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if "kconfig" in f.filename]
        place = "".join(f" at {Path(f.filename).name}:{f.lineno}" for f in frames[-1:])
        tally.faults.append((trial, f"{type(error).__name__}{place}: {error}"[:200]))
    signal.setitimer(signal.ITIMER_PROF, 0)
    if (seconds := time.process_time() - start) > MOST_SECONDS:
        tally.faults.append((trial, f"took {seconds:.1f} s"))
    tally.slowest_seconds = max(tally.slowest_seconds, seconds)
    return output


def fuzz(trials: Iterable[Trial], tally: Tally) -> None:
    signal.signal(signal.SIGPROF, lambda *_: sys.exit("it hangs"))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        outputs = [(each, _timed_output(each, Path(folder, "target"), tally)) for each in trials]
    changed = [(trial, text) for trial, text in outputs if text and text != trial.program]
    printed = iree_opt([text for _, text in changed])
    refused = [trial for (trial, _), text in zip(changed, printed, strict=True) if not text]
    for trial, text in zip(refused, iree_opt([each.program for each in refused]), strict=True):
        if text:
            tally.faults.append((trial, "iree-opt accepts the input, but not the output"))
    tally.counts["inputs"] += len(outputs)
    tally.counts["accepted"] += sum(text is not None for _, text in outputs)
    tally.counts["changed"] += len(changed)
    tally.counts["of those valid for iree-opt"] += len(changed) - len(refused)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("more", nargs="*", type=Path, help="more programs to mutate")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where faulty inputs go")
    arguments = parser.parse_args(argv)
    corpus, tally = Corpus(arguments.more), Tally()
    seeds = range(arguments.first, arguments.first + arguments.count)
    for start in range(0, len(seeds), _BATCH):
        known = len(tally.faults)
        fuzz(map(corpus.trial, seeds[start : start + _BATCH]), tally)
        for trial, fault in tally.faults[known:]:
            print(f"seed {trial.seed}, pipeline {_PIPELINES.index(trial.passes)}: {fault}")
            if arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / f"{trial.seed}.mlir").write_bytes(trial.program)
                (arguments.keep / f"{trial.seed}.target").write_bytes(trial.target)
        counts = ", ".join(f"{count} {what}" for what, count in tally.counts.items())
        summary = f"{counts}; slowest {tally.slowest_seconds:.2f} s; {len(tally.faults)} faults"
        print(summary, flush=True)
    return int(bool(tally.faults))


if __name__ == "__main__":
    sys.exit(main())

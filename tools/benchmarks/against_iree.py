"""Builds kconfig's picks and IREE's defaults, and sets their machine code side by side.

python -m tools.benchmarks.against_iree matmuls FIRST_SEED COUNT [--targets mi300x ...]
python -m tools.benchmarks.against_iree files MODEL.mlir ... [--targets ...] [--cache FOLDER]
python -m tools.benchmarks.against_iree files MODEL.mlir ... --sectors [elementwise]

A file is configured as `kconfig-opt` configures its dispatches, with no look at what is built.
`--sectors` compares the memory traffic and the grid of reductions, norms and matvecs instead.
"""

import argparse
import hashlib
import json
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from random import Random

from kconfig.backends.iree.machine_code import BuiltKernel
from kconfig.kernel.computation import CannotRunError
from kconfig.kernel.roles import Kind
from kconfig.strategies.common.options import is_wide_product
from kconfig.targets.parse import parse_target
from kconfig.targets.target import Target
from tools.benchmarks.traffic import Traffic, traffic
from tools.checks import compare, compiler
from tools.checks.execution import in_parallel
from tools.generators import programs

_TARGETS = "mi300x", "mi355x", "gfx1100", "gfx1201", "a100"
_ALONE = "--compile-mode=hal-executable"
_PREFETCH = "iree-llvmgpu-prefetch-shared-memory"
_ALIGNMENT = 64
"""Of the random matmuls' sides. Some are multiples of 256, as most layers' are."""
_MOST_SECTORS = 1.1
"""Of IREE's. The sample of workgroups is not exact at a tensor's edges."""


@dataclass(frozen=True)
class Build:
    kernel: BuiltKernel | None
    seconds: float
    failure: str = ""

    def __str__(self) -> str:
        if not (k := self.kernel):
            return f"fails ({self.failure[:80]})"
        return (
            f"{k.threads} threads, {k.registers} registers, {k.scratch_bytes} scratch, "
            f"{k.matrix_instructions} matrix, loads {list(k.load_bytes)}, {self.seconds:.1f} s"
        )


def _key(text: str, target: Target) -> str:
    return hashlib.sha256(f"{target.iree_target or target.arch} {text}".encode()).hexdigest()


def built(text: str, target: Target, cache: Path) -> Build:
    """Of one executable. The time is the compiler's, when it first built this text."""
    path = cache / _key(text, target)
    if not path.exists():
        start = time.perf_counter()
        try:
            kernel, failure = compiler.build(text, target, _ALONE)[0], ""
        except compiler.IreeError as error:
            kernel, failure = None, str(error)
        path.write_text(json.dumps(asdict(Build(kernel, time.perf_counter() - start, failure))))
    stored = json.loads(path.read_text())
    return Build(**stored | {"kernel": stored["kernel"] and BuiltKernel(**stored["kernel"])})


def executables(text: str, target: Target, cache: Path) -> list[str]:
    """A program's dispatches, each as a file of its own. A comment may name IREE's flags."""
    folder = cache / f"sources-{_key(text, target)}"
    if not folder.exists():
        flags = "".join(re.findall(r"^// IREE flags:(.*)", text, re.MULTILINE)).split()
        dump = f"--iree-hal-dump-executable-sources-to={folder}"
        compiler.compile_to("executable-sources", text, target, dump, *flags)
    return [path.read_text() for path in sorted(folder.glob("*.mlir"))]


@dataclass(frozen=True)
class Row:
    name: str
    has_reduction: bool
    ours: Build | None
    theirs: Build

    @property
    def faults(self) -> Iterator[str]:
        ours, theirs = self.ours and self.ours.kernel, self.theirs.kernel
        if not self.ours:
            if self.has_reduction:
                yield "left to IREE"
        elif not ours:
            # A constant in a `dense_resource` stays behind in the model, for both builds.
            if self.ours.failure != self.theirs.failure:
                yield "not built"
        elif theirs:
            if (ours.scratch_bytes or 0) > (theirs.scratch_bytes or 0):
                yield "more scratch"
            if theirs.matrix_instructions and not ours.matrix_instructions:
                yield "no matrix"


def name_of(executable: str) -> str:
    return str(re.findall(r"hal\.executable\.export \w+ @(\S+)", executable)[0])


def row_of(source: str, target: Target, cache: Path) -> Row:
    result = compare.configure(source, target)
    has_reduction = any(each.kind not in (None, "elementwise") for each in result.outcomes)
    ours = built(result.text, target, cache) if result.text != source else None
    return Row(name_of(source), has_reduction, ours, built(source, target, cache))


def compare_file(path: Path, target: Target, cache: Path, is_verbose: bool) -> bool:
    sources = executables(path.read_text(), target, cache)
    rows = list(in_parallel(partial(row_of, target=target, cache=cache), sources))
    for row in (each for each in rows if is_verbose or any(each.faults)):
        print(f"  {row.name} {list(row.faults)}\n    ours: {row.ours}\n    IREE: {row.theirs}")
    faults = Counter(fault for row in rows for fault in row.faults)
    ratio = sum((r.ours or r.theirs).seconds for r in rows) / sum(r.theirs.seconds for r in rows)
    print(
        f"{path.name} {target.name}: {len(rows)} kernels, {sum(r.has_reduction for r in rows)} "
        f"with a reduction, built in {ratio:.2f} of IREE's time; {dict(faults) or 'no fault'}",
        flush=True,
    )
    return not faults.keys() - {"left to IREE"}


def counted(text: str, target: Target, cache: Path) -> Traffic | None:
    """None if the executable cannot be built or run alone."""
    path = cache / f"traffic-{_key(text, target)}"
    if not path.exists():
        try:
            path.write_text(json.dumps(asdict(traffic(text, target))))
        except CannotRunError:
            return None
    return Traffic(**json.loads(path.read_text()))


def compare_traffic(path: Path, target: Target, cache: Path, kind: str, is_verbose: bool) -> bool:
    kinds = [Kind.ELEMENTWISE] if kind == "elementwise" else [Kind.REDUCTION, Kind.CONTRACTION]
    ratios, faults = [], Counter[str]()
    for source in executables(path.read_text(), target, cache):
        result = compare.configure(source, target)
        kernels = (plan.kernel for plan in compare.configured_plans(result).values())
        if not any(each.kind in kinds and not is_wide_product(each.root) for each in kernels):
            continue
        if not (theirs := counted(source, target, cache)):
            continue
        found = {"not run": True}
        if ours := counted(result.text, target, cache):
            ratios.append(ours.sectors / theirs.sectors)
            (units, simds), (their_units, their_simds) = ours.fill(target), theirs.fill(target)
            found = {"more sectors": ratios[-1] > _MOST_SECTORS}
            if kind != "elementwise":
                found |= {"fewer units": units < their_units, "fewer SIMDs": simds < their_simds}
        faults.update(own := [name for name, is_so in found.items() if is_so])
        if own or is_verbose:
            print(f"  {name_of(source)} {own}\n    ours: {ours}\n    IREE: {theirs}")
    span = f" move {min(ratios):.2f} to {max(ratios):.2f} of IREE's sectors" if ratios else ""
    verdict = dict(faults) or "no fault"
    print(f"{path.name} {target.name}: {len(ratios)} kernels{span}; {verdict}", flush=True)
    return not faults


def matmul_faults(seed: int, target: Target) -> list[str]:
    random = Random(seed)
    unit = random.choice((_ALIGNMENT, 2 * _ALIGNMENT, 4 * _ALIGNMENT))
    m, n, k = (round(512 * 32 ** random.random() / unit) * unit for _ in range(3))
    program = programs.matmul(m, n, k, ("f16", "f32"), transposed=random.random() < 0.5)
    text = compare.configure(programs.with_config(program), target).text
    with tempfile.TemporaryDirectory() as tree:
        changes = f"--mlir-print-ir-after={_PREFETCH}", "--mlir-print-ir-after-change"
        (kernel,) = compiler.build(text, target, *changes, f"--mlir-print-ir-tree-dir={tree}")
        has_prefetched = any(path.stat().st_size for path in Path(tree).rglob("*.mlir"))
    faults = {
        "narrow loads": list(kernel.load_bytes) != [16],
        "scratch": bool(kernel.scratch_bytes),
        "no intrinsic": not kernel.matrix_instructions,
        "no prefetch": target.family.has_prefetching and not has_prefetched,
    }
    return [f"seed {seed}, {m}x{n}x{k}: {name}" for name, is_so in faults.items() if is_so]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["matmuls", "files"])
    parser.add_argument("inputs", nargs="+")
    parser.add_argument("--targets", nargs="+", default=_TARGETS)
    parser.add_argument("--cache", type=Path, help="keeps IREE's answers for the next run")
    parser.add_argument(
        "--sectors", nargs="?", const="reductions", choices=["reductions", "elementwise"]
    )
    parser.add_argument("--verbose", action="store_true", help="print every kernel")
    arguments = parser.parse_args(argv)
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        (cache := arguments.cache or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for target in map(parse_target, arguments.targets):
            if arguments.what == "files":
                kind, is_verbose = arguments.sectors, arguments.verbose
                met += [
                    compare_traffic(path, target, cache, kind, is_verbose)
                    if kind
                    else compare_file(path, target, cache, is_verbose)
                    for path in map(Path, arguments.inputs)
                ]
                continue
            first, count = map(int, arguments.inputs)
            seeds = range(first, first + count)
            failed = list(filter(None, in_parallel(partial(matmul_faults, target=target), seeds)))
            print(f"{target.name}: {len(failed)} of {count} have a fault", *failed, sep="\n  ")
            met.append(not failed)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())

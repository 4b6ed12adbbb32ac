"""What a kernel's machine code says of its speed: AMD assembly, or PTX and `ptxas`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

_AMD_LOAD = re.compile(r"^\s*(?:global|buffer|flat)_load_(\w+)", re.MULTILINE)
_AMD_WIDTHS = {"dwordx4|b128": 16, "dwordx3|b96": 12, "dwordx2|b64": 8, "dword|b32": 4}
_PTX_LOAD = re.compile(r"\bld\.global[\w.:]*?(?:\.v(\d))?\.[a-z](\d+)\s")
_MATRIX = re.compile(r"^\s*(?:v_s?mfma|v_s?wmma|mma\.sync|wmma\.mma)", re.MULTILINE)


@dataclass(frozen=True)
class BuiltKernel:
    name: str
    threads: int
    shared_bytes: int
    registers: int | None
    """None for PTX without `ptxas`."""
    scratch_bytes: int | None
    """Of one thread: spills and private arrays. Without `ptxas` only the arrays are known."""
    matrix_instructions: int = 0
    """As they stand in the code, whatever the loops."""
    load_bytes: tuple[int, ...] = ()
    """What a lane takes in each load from global memory, widest first, each width once."""
    cuda_version: tuple[int, ...] = ()
    """Of the oldest driver that loads it."""


def amd_kernels(assembly: str) -> Iterator[BuiltKernel]:
    for metadata in re.split(r"\n  - (?=\.)", assembly)[1:]:
        values = dict(re.findall(r"^ *\.(\w+):\s+(\S+)$", metadata, re.MULTILINE))
        name = values["symbol"].strip("'").removesuffix(".kd")
        code = assembly.partition(f"\n{name}:")[2].partition("\n.Lfunc_end")[0]
        keys = "max_flat_workgroup_size", "group_segment_fixed_size", "vgpr_count"
        threads, shared, registers = (int(values[key]) for key in keys)
        scratch, widths = int(values["private_segment_fixed_size"]), _AMD_LOAD.findall(code)
        loads = tuple(sorted(set(map(_amd_width, widths)), reverse=True))
        yield BuiltKernel(
            name, threads, shared, registers, scratch, len(_MATRIX.findall(code)), loads
        )


def _amd_width(suffix: str) -> int:
    narrow = 2 if re.search("short|[uib]16$", suffix) else 1
    return next((n for pattern, n in _AMD_WIDTHS.items() if re.search(pattern, suffix)), narrow)


def ptx_kernels(ptx: str, report: str, shared_bytes: int) -> Iterator[BuiltKernel]:
    """`report` is that of `ptxas -v`, or empty. IREE asks for shared memory at launch."""
    for code in ptx.split(".entry ")[1:]:
        name = code.partition("(")[0]
        own = report.partition(f"entry function '{name}'")[2]
        threads = prod(map(int, re.findall(r"\d+", _first(r"\.(?:max|req)ntid ([\d, ]+)", code))))
        registers, frame = (_first(p, own) for p in (r"Used (\d+) reg", r"(\d+) bytes stack frame"))
        # For an array that cannot exist, ptxas reports a frame of 0.
        scratch = max(int(frame or 0), int(_first(r"depot\d*\[(\d+)\]", code) or 0))
        widths = {int(count or 1) * int(bits) // 8 for count, bits in _PTX_LOAD.findall(code)}
        yield BuiltKernel(
            name,
            threads,
            shared_bytes,
            int(registers) if registers else None,
            scratch if scratch or frame else None,
            len(_MATRIX.findall(code)),
            tuple(sorted(widths, reverse=True)),
            _cuda_version(ptx),
        )


def ptx_architecture(ptx: str) -> str:
    return _first(r"\.target (\w+)", ptx)


def _cuda_version(ptx: str) -> tuple[int, int]:
    """PTX 7.x came with CUDA 11.x, and so on, but CUDA 12.6 kept PTX 8.5 (the PTX ISA's notes)."""
    major, minor = map(int, _first(r"\.version (\d+\.\d+)", ptx).split("."))
    return major + 4, minor + 1 if major == 8 and minor > 5 else minor


def _first(pattern: str, text: str) -> str:
    return match[1] if (match := re.search(pattern, text)) else ""

"""Decodes the ops of the ROCDL and NVVM dialects that touch no memory."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kconfig.backends.iree.emulator import arithmetic, lanes, matrix
from kconfig.backends.iree.emulator.operation import Operation, reinterpret
from kconfig.backends.iree.emulator.program import Registers, ValueKind
from kconfig.backends.iree.emulator.scalars import (
    Scalar,
    UnknownOpError,
    converted,
    floating,
    integer,
)
from kconfig.schedule.arrays import Array

_Decode = Callable[..., Sequence[int]]
"""Takes the op, and the groups of its name's pattern."""
_DECODERS: list[tuple[re.Pattern[str], _Decode]] = []
_F32 = floating("f32")
_SPECIAL_REGISTERS = {
    "workitem.id": "thread",
    "tid": "thread",
    "workgroup.id": "workgroup",
    "ctaid": "workgroup",
    "ntid": "threads",
    "nctaid": "workgroups",
    "laneid": "lane",
    "wave.id": "subgroup",
    "__ockl_get_num_groups": "workgroups",
    "__ockl_get_local_size": "threads",
}
_EIGHT_BIT_FLOATS = {
    **dict.fromkeys(("fp8", "e4m3", "fp8_e4m3"), "f8E4M3FN"),
    **dict.fromkeys(("bf8", "e5m2", "fp8_e5m2"), "f8E5M2"),
}
_WITHOUT_NEGATIVE_ZERO = "gfx940", "gfx941", "gfx942"
"""On CDNA 3 the same instructions mean the FNUZ formats."""


def decode_vendor_op(op: Operation) -> Sequence[int]:
    name = op.attribute("callee") if op.name == "llvm.call" else op.name
    for pattern, decode in _DECODERS:
        if match := pattern.fullmatch(name):
            return decode(op, *match.groups())
    raise UnknownOpError(op.attribute("intrin", name))


def _decodes(pattern: str) -> Callable[[_Decode], _Decode]:
    def register(decode: _Decode) -> _Decode:
        _DECODERS.append((re.compile(pattern), decode))
        return decode

    return register


@_decodes(r"rocdl\.(?:sched\..*|iglp\.opt|s\.(?:setprio|wait.*|nop|barrier\.signal)|wave\.barrier)")
def _hint(op: Operation) -> Registers:
    """Other memory operations complete at once here, and a subgroup runs in lockstep."""
    return ()


@_decodes(r"rocdl\.(?:s\.)?barrier(?:\.wait)?|nvvm\.barrier0?")
def _barrier(op: Operation) -> Registers:
    if op.operands:
        raise UnknownOpError("named barriers")
    return op.builder.effect(ValueKind.BARRIER, type(None))


@_decodes(
    r"(?:rocdl|nvvm\.read\.ptx\.sreg)\.(work\w+\.id|wave\.id|n?tid|n?ctaid|laneid)(?:\.([xyz]))?"
)
def _place(op: Operation, name: str, axis: str | None) -> Registers:
    return _special_register(op, name, "xyz".index(axis or "x"))


@_decodes(r"(__ockl_get_(?:num_groups|local_size))")
def _launch_size(op: Operation, name: str) -> Registers:
    return _special_register(op, name, op.builder.number(op.operands[0][0]) or 0)


def _special_register(op: Operation, name: str, axis: int) -> Registers:
    read = lanes.special_register(_SPECIAL_REGISTERS[name], axis)
    word = op.builder.across_lanes(read, (), kind=ValueKind.MOVE)
    return op.builder.pure(
        arithmetic.cast("zext", integer(32), op.result_types[0]), word, 1, ValueKind.MOVE
    )


@_decodes(r"rocdl\.mbcnt\.(lo|hi)")
def _count_lanes(op: Operation, half: str) -> Registers:
    count = lanes.count_lower_lanes(0 if half == "lo" else 32)
    return op.builder.across_lanes(count, sum(op.operands, ()), kind=ValueKind.ARITHMETIC)


def _elementwise(op: Operation, run: arithmetic.Function, vectors: int) -> Registers:
    """The first so many operands may be vectors, which move element by element."""
    rest = sum(op.operands[vectors:], ())
    elements = zip(*op.operands[:vectors], strict=True)
    return tuple(op.builder.across_lanes(run, (*each, *rest))[0] for each in elements)


@_decodes(r"rocdl\.(readlane|readfirstlane|ds_swizzle|ds_bpermute)")
def _read_lanes(op: Operation, name: str) -> Registers:
    moves: dict[str, arithmetic.Function] = {
        "readlane": lanes.read_lane,
        "readfirstlane": lanes.read_first_lane,
        "ds_swizzle": lanes.swizzle,
        "ds_bpermute": lanes.permute,
    }
    return _elementwise(op, moves[name], 1)


@_decodes(r"rocdl\.update\.dpp")
def _data_parallel_move(op: Operation) -> Registers:
    settings = map(op.attribute, ("dppCtrl", "rowMask", "bankMask", "boundCtrl"))
    return _elementwise(op, lanes.data_parallel_move(*settings), 2)


@_decodes(r"rocdl\.permlanex16")
def _other_row(op: Operation) -> Registers:
    return _elementwise(
        op, lanes.from_other_row(op.attribute("fi"), op.attribute("boundControl")), 2
    )


@_decodes(r"rocdl\.permlane(16|32)\.swap")
def _swap(op: Operation, size: str) -> Registers:
    return op.builder.across_lanes(lanes.swap_blocks(int(size)), sum(op.operands, ()), 2)


@_decodes(r"rocdl\.ballot|nvvm\.vote\.sync")
def _ballot(op: Operation) -> Sequence[int]:
    if op.attribute("kind", "ballot") != "ballot":
        raise UnknownOpError(f"the vote {op.attribute('kind')}")
    (bits,) = op.builder.across_lanes(lanes.ballot, op.operands[-1])
    bits = op.builder.one(arithmetic.cast("trunc", integer(64), op.result_types[0]), bits)
    # NVIDIA's first operand names the lanes that take part.
    return [op.builder.one(np.bitwise_and, bits, *op.operands[0]) if op.operands[1:] else bits]


@_decodes(r"nvvm\.shfl\.sync")
def _shuffle(op: Operation) -> Registers:
    both = op.builder.across_lanes(lanes.shuffle(op.attribute("kind")), sum(op.operands[1:], ()), 2)
    return both[: len(op.result_types)]


def _element(op: Operation, name: str) -> Scalar:
    """The type that an instruction's name spells so."""
    if name in _EIGHT_BIT_FLOATS:
        name = _EIGHT_BIT_FLOATS[name]
        return floating(
            name.removesuffix("FN") + "FNUZ" if op.arch in _WITHOUT_NEGATIVE_ZERO else name
        )
    if name in ("fp4", "fp4_e2m1"):
        return floating("f4E2M1FN")
    if name in ("f16", "bf16", "f32", "f64"):
        return floating(name)
    if name in ("i8", "iu8", "s8", "u8"):
        return integer(8)
    raise UnknownOpError(f"{op.name} on {name}")


def _numbers(op: Operation, positions: range, name: str, is_signed: bool = True) -> matrix.Factor:
    """Operands as the numbers that they pack."""
    element = _element(op, name)
    registers = sum((op.reinterpreted(position, element) for position in positions), ())
    if element.is_float:
        return registers, element
    widen = arithmetic.cast("sitofp" if is_signed else "uitofp", element, _F32)
    return tuple(op.builder.pure(widen, [each], 1, ValueKind.MOVE)[0] for each in registers), _F32


def _product(
    op: Operation,
    layout: matrix.Layout,
    a: matrix.Factor,
    b: matrix.Factor,
    c: range,
    total: Scalar,
) -> Registers:
    initial = sum((op.reinterpreted(position, total) for position in c), ())
    sums = matrix.multiply(op.builder, layout, a, b, initial, total)
    return reinterpret(op.builder, sums, total, op.result_types[0])


def _mfma(op: Operation, size: str, depth: str, a: matrix.Factor, b: matrix.Factor) -> Registers:
    result = op.result_types[0]
    layout = matrix.mfma(int(size), int(depth), len(op.result_types), result.bits)
    return _product(op, layout, a, b, range(2, 3), result)


@_decodes(r"rocdl\.mfma\.[fi]\d+\.(\d+)x\d+x(\d+)\.?(\w+)(?:\.1k|\.(\w+))?")
def _plain_mfma(op: Operation, size: str, depth: str, left: str, right: str | None) -> Registers:
    if op.attribute("cbsz") or op.attribute("abid") or op.attribute("blgp") not in ("none", 0):
        raise UnknownOpError(f"{op.name} with broadcasts")
    a, b = _numbers(op, range(1), left), _numbers(op, range(1, 2), right or left)
    return _mfma(op, size, depth, a, b)


@_decodes(r"rocdl\.mfma\.scale\.f32\.(\d+)x\d+x(\d+)\.f8f6f4")
def _scaled_mfma(op: Operation, size: str, depth: str) -> Registers:
    """LLVM takes two constant zeros to mean the form without scales."""
    a, b = (_numbers(op, range(n, n + 1), op.attribute(k)) for n, k in enumerate(("cbsz", "blgp")))
    if any(op.builder.number(scale) != 0 for (scale,) in op.operands[3:]):
        a, b = _scaled(op, a, 3, "opselA"), _scaled(op, b, 4, "opselB")
    return _mfma(op, size, depth, a, b)


def _scaled(op: Operation, factor: matrix.Factor, position: int, selector: str) -> matrix.Factor:
    """A lane's 32 elements of fp4 are one block, and one byte of its word is their exponent."""
    registers, element = factor
    if element.bits != 4:
        raise UnknownOpError(f"{op.name} with scales on other types than fp4")
    exponent = op.reinterpreted(position, integer(8))[op.attribute(selector)]
    scale = op.builder.pure(_power_of_two, [exponent], 1, ValueKind.MOVE)
    times = _scaling(np.multiply, _F32)
    return tuple(op.builder.pure(times, (r, *scale), 1, ValueKind.MOVE)[0] for r in registers), _F32


def _power_of_two(exponent: Array) -> Array:
    """Of an E8M0 byte, or of an f32's exponent."""
    biased = exponent if exponent.itemsize == 1 else (exponent.view(np.uint32) >> 23) & 0xFF
    return np.where(biased == 0xFF, np.nan, np.exp2(biased - 127.0))


@cache
def _scaling(apply: arithmetic.Function, result: Scalar) -> arithmetic.Function:
    return lambda values, scale: apply(converted(values, float), scale).astype(result.dtype)


@_decodes(r"rocdl\.wmma\.(\w+)\.16x16x(\d+)\.([a-z0-9]+)(?:_(\w+))?")
def _wmma(op: Operation, output: str, depth: str, left: str, right: str | None) -> Registers:
    if op.attribute("clamp"):
        raise UnknownOpError(f"{op.name} with saturation")
    if op.attribute("modC", "none") != "none":
        raise UnknownOpError(f"{op.name} with a modified accumulator")
    a = _numbers(op, range(1), left, op.attribute("signA"))
    b = _numbers(op, range(1, 2), right or left, op.attribute("signB"))
    result = integer(32) if output == "i32" else floating(output)
    layout = matrix.wmma_in_halves(int(depth), _element(op, left).bits)
    if len(a[0]) == int(depth):  # RDNA 3 gives each lane a whole row.
        layout = matrix.wmma_rdna3(32 // result.bits, int(op.attribute("opsel", 0)))
    return _product(op, layout, a, b, range(2, 3), result)


@_decodes(r"nvvm\.mma\.sync")
def _mma_sync(op: Operation) -> Registers:
    left, right = (op.attribute(f"multiplicand{side}PtxType") for side in "AB")
    bits = _element(op, left).bits
    depth = 256 // bits
    if op.attribute("shape") != f"m = 16, n = 8, k = {depth}":
        raise UnknownOpError(f"mma.sync with {op.attribute('shape')}")
    a = _numbers(op, range(4), left, left != "u8")
    b = _numbers(op, range(4, 6), right, right != "u8")
    return _product(op, matrix.mma_sync(depth, bits), a, b, range(6, len(op.operands)), op.types[6])


@_decodes(r"rocdl\.cvt(\.pk)?\.f32\.(fp8|bf8)")
def _widen(op: Operation, is_pair: str | None, name: str) -> Sequence[int]:
    first = 2 * op.attribute("wordSel") if is_pair else op.attribute("byteSel")
    chosen = _numbers(op, range(1), name)[0][first : first + len(op.result_types)]
    widen = arithmetic.cast("fpext", _element(op, name), op.result_types[0])
    return [op.builder.one(widen, register) for register in chosen]


@_decodes(r"rocdl\.cvt\.pk\.(fp8|bf8)\.f32")
def _narrow(op: Operation, name: str) -> Registers:
    element, first = _element(op, name), 2 * op.attribute("wordSel")
    narrow = arithmetic.cast("fptrunc", op.types[0], element)
    word = list(op.reinterpreted(2, element))
    word[first : first + 2] = (op.builder.one(narrow, *operand) for operand in op.operands[:2])
    return reinterpret(op.builder, tuple(word), element, op.result_types[0])


@_decodes(r"rocdl\.cvt\.scalef32\.pk\.(?:f32|b?f16)\.(fp4|fp8|bf8)")
def _widen_scaled(op: Operation, name: str) -> Sequence[int]:
    """A pair of the word's elements, times the scale's power of two."""
    first = 2 * op.attribute("srcSelIndex" if name == "fp4" else "srcLoHiSel")
    scale = op.builder.one(_power_of_two, *op.operands[1])
    pair = _numbers(op, range(1), name)[0][first : first + 2]
    return [op.builder.one(_scaling(np.multiply, op.result_types[0]), x, scale) for x in pair]


@_decodes(r"rocdl\.cvt\.scalef32\.pk\.(fp4|fp8|bf8)\.(?:f32|b?f16)")
def _narrow_scaled(op: Operation, name: str) -> Registers:
    """Two numbers, divided by the scale's power of two, replace a pair of the old word's."""
    element = _element(op, name)
    first = 2 * op.attribute("dstSelIndex" if name == "fp4" else "dstLoHiSel")
    word = list(op.reinterpreted(0, element))
    scale = op.builder.one(_power_of_two, *op.operands[-1])
    pair = sum(op.operands[1:-1], ())
    word[first : first + 2] = (op.builder.one(_scaling(np.divide, element), x, scale) for x in pair)
    return reinterpret(op.builder, tuple(word), element, op.result_types[0])


@_decodes(r"rocdl\.(fdot2|sdot4|sudot4|udot4)(?:\.\w+\.(\w+))?")
def _dot(op: Operation, name: str, inputs: str | None) -> Registers:
    if op.attribute("clamp"):
        raise UnknownOpError(f"{op.name} with saturation")
    result, element = op.result_types[0], inputs or ("f16" if name == "fdot2" else "i8")
    a, b = (
        _numbers(op, range(n, n + 1), element, op.attribute(f"sign{side}", name != "udot4"))[0]
        for n, side in enumerate("AB")
    )

    def run(start: Array, *factors: Array) -> Array:
        pairs = zip(factors[: len(a)], factors[len(a) :], strict=True)
        total = np.asarray(sum(x.astype(float) * y.astype(float) for x, y in pairs))
        if result.is_float:
            return np.asarray(total + start.astype(float), result.dtype)
        return np.asarray(start + result.wrapped(total.astype(np.int64)))

    return op.builder.pure(run, (*op.operands[2], *a, *b))

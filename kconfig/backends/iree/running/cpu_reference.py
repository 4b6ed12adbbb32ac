"""The reference for a dispatch that numpy has no model of: the same one, built for IREE's CPU.

It shares IREE's front end with the kernel under test, and none of its GPU code. No error bound
comes with it, so the tolerance follows from how far its results move when its inputs are rounded
otherwise.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.harness import Harness
from kconfig.backends.iree.mlir import all_named, insert, parse, replace_op, symbol_of, walk
from kconfig.backends.iree.running.interface import Interface
from kconfig.backends.iree.running.on_device import CPU, Caller, launch_on
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.iree.toolchain import RefusedError, Toolchain
from kconfig.backends.reference.comparison import Comparison, Mismatch
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

NAME = "IREE's CPU code"
_CONFIG_KEYS = "compilation_info", "lowering_config", "translation_info", "iree_codegen.ukernel"
_FOR_GPUS = {
    r", #iree_encoding\.layout<\[.*?>\]>": "",
    r", #iree_encoding\.encoding<.*?\]>(?=>)": "",
    r"iree_encoding\.(?:un)?set_encoding (%[\w#]+)[^:]*: (\S+) -> ([^\s{]+).*": (
        r"tensor.cast \1 : \2 to \3"
    ),
    r"#amdgpu\.address_space<fat_raw_buffer>": "#hal.descriptor_type<storage_buffer>",
    r"amdgpu\.fat_raw_buffer_cast (%[\w#]+)[^:]*: (.*) to .*": r"memref.cast \1 : \2 to \2",
}
"""Layouts and buffer descriptors, which change no value."""
_PLAIN_LOOPS = "#iree_codegen.translation_info<pipeline = #iree_cpu.pipeline<Default>>"
"""For an FFT, whose stages IREE otherwise unrolls, and then compiles for minutes."""
_ULPS = 4
"""What a result may be off by in any case. GPUs' exp and sin are that inexact."""
_FINEST_ULP = 2.0**-20
"""A GPU's approximations lose a few bits even of an f32."""
_SPREAD = 4
"""Times what other roundings have done to the results."""
_SHAKES = 3
_FP4 = "f4E2M1FN"
_limits: Any = ml_dtypes.finfo


class CpuReference:
    def __init__(self, source: str, toolchain: Toolchain, call: Caller) -> None:
        self._source, self._toolchain, self._call = source, toolchain, call

    def results(self, before: Interface, shake: int = 0) -> dict[int, Array]:
        """By subspan. `before` has the inputs, and is left as it is. Raises `CannotRunError`."""
        launch = before.launch
        function = next(
            f for f in all_named(self._plain, "func.func") if symbol_of(f) == launch.export
        )
        twin, random = Interface(function, launch).allocate(), np.random.default_rng(shake)
        for own, other in zip(twin.subspans, before.subspans, strict=True):
            values, place = before.place_of(other).raw(), twin.place_of(own)
            if shake and place.scalar.is_float and values.size > 1:
                steps = random.choice(np.array([-1, 1], np.float32), values.shape)
                shaken = values.astype(np.float64) * (1 + _ulp(values.dtype) * steps)
                values = np.where(np.isfinite(shaken.astype(values.dtype)), shaken, values)
            place.write(values)
        text = Harness(self._text, launch, len(twin.regions)).for_cpu()
        try:
            module = self._toolchain.harness(text, for_cpu=True)
        except RefusedError as error:
            why = f"numpy has no model of it, and IREE does not build it for the CPU ({error})"
            raise CannotRunError(why) from None
        launch_on(CPU, module, twin, self._call)
        return {number: place.raw() for number, place in twin.outputs().items()}

    def bounds(self, before: Interface, expected: Mapping[int, Array]) -> dict[int, Array]:
        """What each element may be off by."""
        others = [self.results(before, shake) for shake in range(1, _SHAKES + 1)]
        bounds = {}
        for number, values in expected.items():
            moved = np.max([_distance(each[number], values) for each in others], axis=0)
            if values.dtype.kind in "ub":  # Such as an index, or a quantised value.
                bounds[number] = np.where(moved > 0, np.inf, 0)
                continue
            usual = np.sqrt(np.mean(np.square(moved[np.isfinite(moved)]))) if moved.size else 0
            bounds[number] = _least_bound(values) + _SPREAD * (moved + np.nan_to_num(usual))
        return bounds

    def compare(
        self,
        before: Interface,
        expected: Mapping[int, Array],
        outputs: Mapping[int, Place],
        checked: Mapping[int, Array] | None,
    ) -> Comparison:
        """`checked` has masks of the elements that were computed, where that is not all."""
        bounds = {number: _least_bound(values) for number, values in expected.items()}
        if (strict := _compared(expected, bounds, outputs, checked)).ok:
            return strict
        return _compared(expected, self.bounds(before, expected), outputs, checked)

    @cached_property
    def _text(self) -> str:
        module = parse(self._source)
        for op in walk(module):
            for key in (key for key in _CONFIG_KEYS if key in op.attributes):
                del op.attributes[key]
        for op in all_named(module, "func.func"):
            if all_named(op, "iree_linalg_ext.fft"):
                op.attributes["translation_info"] = ir.Attribute.parse(_PLAIN_LOOPS, op.context)
        for op in all_named(module, "arith.truncf", "arith.scaling_truncf"):
            if str(op.results[0].type) == _FP4:
                _round_first(op)
        text: str = all_named(module, "hal.executable")[0].get_asm(use_local_scope=True)
        for pattern, replacement in _FOR_GPUS.items():
            text = re.sub(pattern, replacement, text)
        return text + "".join(self._source.partition("\n{-#")[1:])

    @cached_property
    def _plain(self) -> Any:
        return parse(self._text)


def _round_first(op: Any) -> None:
    """IREE's own conversion to fp4 turns what lies between 0.75 and 1 into 0."""
    kind, scaled = op.operands[0].type, "%x = arith.mulf %0, %one"
    if len(op.operands) > 1:
        scaled = f"""%unit = arith.constant 1.0 : {_FP4}
            %scale = arith.scaling_extf %unit, %1 : {_FP4}, {op.operands[1].type} to {kind}
            %x = arith.divf %0, %scale"""
    body = f"""%one = arith.constant 1.0 : {kind}
        %half = arith.constant 0.5 : {kind}
        {scaled} : {kind}
        %halves = arith.divf %x, %half : {kind}
        %whole = math.roundeven %halves : {kind}
        %rounded = arith.mulf %whole, %half : {kind}
        %size = math.absf %x : {kind}
        %is_small = arith.cmpf olt, %size, %one : {kind}
        %safe = arith.select %is_small, %rounded, %x : {kind}
        %narrow = arith.truncf %safe : {kind} to {_FP4}
        util.return %narrow : {_FP4}"""
    replace_op(op, insert(op, list(op.operands), body))


def _compared(
    expected: Mapping[int, Array],
    bounds: Mapping[int, Array],
    outputs: Mapping[int, Place],
    checked: Mapping[int, Array] | None,
) -> Comparison:
    total = Comparison(0, 0, 0, None, reference=NAME)
    for number, place in outputs.items():
        actual, mask = place.raw(), checked[number] if checked else np.ones(place.shape, bool)
        error = np.where(mask, _distance(actual, expected[number]), 0)
        beyond, first = error > bounds[number], total.first_wrong
        if first is None and beyond.any():
            at = np.unravel_index(beyond.argmax(), beyond.shape)
            values = (float(each[at]) for each in (actual, expected[number], bounds[number]))
            first = Mismatch(place.buffer.name, tuple(map(int, at)), *values)
        total = replace(
            total,
            elements=total.elements + int(mask.sum()),
            wrong=total.wrong + int(beyond.sum()),
            max_error=max(total.max_error, float(error.max(initial=0))),
            first_wrong=first,
        )
    return total


def _ulp(dtype: np.dtype[Any]) -> float:
    return max(float(_limits(dtype).eps), _FINEST_ULP)


def _least_bound(values: Array) -> Array:
    if values.dtype.kind in "ub":
        return np.zeros(values.shape)
    # A type of a byte or less has so few values that the next one is a fault.
    ulps = _ULPS if values.dtype.itemsize > 1 else 0
    sizes = np.nan_to_num(np.abs(values.astype(np.float64)), posinf=0)
    tiny = float(_limits(values.dtype).smallest_normal) if ulps else 0
    return np.asarray(ulps * _ulp(values.dtype) * sizes + tiny)


def _distance(actual: Array, expected: Array) -> Array:
    if expected.dtype.kind in "ub":
        return np.asarray(actual != expected, np.float64)
    with np.errstate(all="ignore"):
        first, second = actual.astype(np.float64), expected.astype(np.float64)
        same = (first == second) | (np.isnan(first) & np.isnan(second))
        return np.where(same, 0, np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf))

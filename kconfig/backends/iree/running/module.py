"""Calls a linked module on this machine's device, through IREE's runtime."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kconfig.backends.iree.running.host import inputs_of
from kconfig.backends.iree.running.numbers import is_number
from kconfig.backends.iree.running.on_device import Caller, vulkan_device
from kconfig.backends.iree.running.survey import Survey
from kconfig.backends.iree.running.tensors import from_bytes, to_bytes
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.standalone.device import Device
from kconfig.targets.target import Target

_KINDS = {"i": 0x10, "si": 0x11, "ui": 0x12, "f": 0x21, "bf": 0x22, "complex<f": 0x23}
_BOOLEAN = 0x13 << 24 | 8
"""IREE's code of an element type has its kind above its bits (buffer_view.h)."""


def call_module(
    module: bytes,
    function: Any,
    arrays: Sequence[Array],
    found: Survey,
    target: Target,
    parameters: Sequence[str],
    call: Caller,
) -> list[Array | None]:
    """None stands for a result that is no tensor of its own. Raises `CannotRunError`."""
    name = function.attributes["sym_name"].value
    given: list[object] = []
    for number, (value, array) in enumerate(zip(inputs_of(function), arrays, strict=True)):
        if is_number(value):
            given.append(array.item())
        elif kind := found.inputs.get((name, number)):
            given.append((to_bytes(array, kind), array.shape, element_code(str(kind.element_type))))
        else:
            given.append((np.zeros(0, np.uint8), (0,), element_code("i8")))
    results = call(_call, target, module, name, given, parameters)
    pairs = zip(results, found.results[name], strict=True)
    return [
        from_bytes(result[0], known[0], result[1]) if known else None for result, known in pairs
    ]


def element_code(element: str) -> int:
    parts = re.fullmatch(r"(\D+)(\d+)>?", element)
    if not parts or parts[1] not in _KINDS:
        raise CannotRunError(f"kconfig cannot pass {element} to IREE's runtime")
    bits = int(parts[2]) * (2 if element.startswith("complex") else 1)
    return _BOOLEAN if element == "i1" else _KINDS[parts[1]] << 24 | bits


def _call(
    target: Target, module: bytes, name: str, given: Sequence[Any], parameters: Sequence[str]
) -> list[Any]:
    device = Device("vulkan", vulkan_device(target)[0])
    arguments = [device.tensor(*each) if isinstance(each, tuple) else each for each in given]
    results = device.load(module, parameters)(name, *arguments)
    return [each if isinstance(each, int | float) else device.contents(each) for each in results]

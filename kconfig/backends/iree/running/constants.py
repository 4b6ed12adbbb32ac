"""The bytes of a model's weights: those in its text, and those in parameter files."""

import binascii
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator.memory import Buffer
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.mlir import Parsed, walk
from kconfig.backends.iree.running.tensors import placed
from kconfig.ir import weights
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array
from kconfig.standalone.device import parameter_indices

_NUMBER = re.compile(r"[^\[\](), ]+")


class Parameters:
    def __init__(self, files: Sequence[str]) -> None:
        """Each is `FILE` or `SCOPE=FILE`, as for iree-run-module. Raises `CannotRunError`."""
        self.files = files
        self._entries = {
            (scope, key): entry
            for scope, index in parameter_indices(files).items()
            for key, entry in index.items()
        }

    def refuse_missing(self, model: Parsed) -> None:
        """Raises `CannotRunError` if the model lacks weights that no file can be holding."""
        ops = [op for op in walk(model.module) if op.name.startswith("stream.cmd.parameter.")]
        if ops and not self.files:
            raise CannotRunError(
                "the model takes its weights from files: give --parameters SCOPE=FILE"
            )

    def read(self, scope: str, name: str, start: int, length: int) -> Array:
        if not (entry := self._entries.get((scope, name))):
            flag = f"--parameters {scope}=FILE" if scope else "--parameters FILE"
            raise CannotRunError(f"the model needs the parameter {name!r}: give {flag}")
        if start + length > entry.length:
            raise CannotRunError(
                f"the parameter {name!r} has {entry.length} bytes, not {start + length}"
            )
        if entry.is_splat:
            return np.resize(np.frombuffer(entry.splat_pattern, np.uint8), entry.length)[start:][
                :length
            ]
        return np.frombuffer(entry.file_view, np.uint8)[start:][:length]


def constant_bytes(attribute: Any, model: Parsed) -> Array:
    """As IREE writes them into a module. The bindings show most of these kinds only as text."""
    if isinstance(attribute, ir.StringAttr):
        return np.frombuffer(attribute.value_bytes, np.uint8)
    text = str(attribute)
    composite = re.fullmatch(r"#util\.composite<(\d+)xi8, \[(.*)\]>", text, re.S)
    if not composite:
        return _part(text, attribute.context, model)
    data, done = np.zeros(int(composite[1]), np.uint8), 0
    for line in filter(None, (each.strip(" ,") for each in composite[2].splitlines())):
        part = _part(line, attribute.context, model)
        data[done : done + len(part)] = part
        done += len(part)
    return data


def _part(text: str, context: Any, model: Parsed) -> Array:
    value, _, type_text = text.rpartition(" : ")
    kind, (name, _, inside) = ir.Type.parse(type_text, context), value[:-1].partition("<")
    place = placed(Buffer("", 0), 0, kind, tuple(kind.shape)).apart()
    digits: bytes | memoryview | None = inside[3:-1].encode() if inside.startswith('"0x') else None
    if name == "dense_resource" and (digits := model.digits_of(inside)) is None:
        raise CannotRunError(f"the model does not hold its weights ({inside})")
    if digits is not None:
        data = np.frombuffer(binascii.a2b_hex(digits), np.uint8)
        weights.release([digits])
        if len(data) == place.size:
            return data
        place.write(np.resize(data.view(place.scalar.dtype), place.shape))  # A byte for each.
    elif name == "dense":
        element = getattr(kind.element_type, "element_type", kind.element_type)
        numbers = [_number(each, element, context) for each in _NUMBER.findall(inside)]
        place.write(np.resize(np.concatenate([place.scalar.of(n) for n in numbers]), place.shape))
    elif name == "#util.byte_pattern":
        place.buffer.bytes[:] = int(inside)
    elif not value.startswith("#util.uninitialized"):
        raise UnknownOpError(f"a constant of the kind {name}")
    return place.buffer.bytes


def _number(text: str, element: Any, context: Any) -> float:
    typed = text if text in ("true", "false") else f"{text} : {element}"
    number: float = ir.Attribute.parse(typed, context).value
    return number

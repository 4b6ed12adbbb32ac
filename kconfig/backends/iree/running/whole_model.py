"""Runs a model's host code on real data, with each launch left to the caller."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from kconfig.backends.iree.emulator.memory import Buffer, Region
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.scalars import POISON_BYTE, UnknownOpError
from kconfig.backends.iree.mlir import Parsed, operand_groups
from kconfig.backends.iree.running.constants import Parameters, constant_bytes
from kconfig.backends.iree.running.host import Argument, HostCode, Launch
from kconfig.backends.iree.running.numbers import is_number, scalar_of
from kconfig.backends.iree.running.tensors import from_bytes, to_bytes
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

Launcher = Callable[[str, Launch, Sequence[Region]], None]
"""Takes an executable's name, and leaves the results in the regions."""
_WRITES = 2
"""The bit in a binding's access."""
_WORD_BYTES = 4
"""Kernels may touch the whole word in which a tensor of narrow elements ends."""
_WITHOUT_EFFECT = (
    "stream.timepoint.",
    "stream.resource.dealloca",
    "stream.resource.retain",
    "stream.resource.release",
    "stream.cmd.flush",
    "stream.cmd.invalidate",
    "stream.cmd.discard",
    "stream.tensor.trace",
    "hal.fence.",
    "hal.devices.get",
    "hal.element_type",
    "hal.encoding_type",
    "hal.buffer_view.assert",
    "util.null",
    "util.status.check_ok",
)


class WholeModel(HostCode):
    """A resource is an array of bytes. Commands run as they are met, which is in a valid order."""

    def __init__(self, model: Parsed, parameters: Parameters, launcher: Launcher) -> None:
        super().__init__(model.module)
        self._model, self._parameters, self._launcher = model, parameters, launcher
        self._inputs: Sequence[Array] = ()
        self._memory_ops: dict[str, Callable[[Any], Iterable[Any]]] = {
            "cf.assert": self._assert,
            "stream.cmd.copy": self._copy,
            "stream.cmd.fill": self._fill,
            "stream.cmd.parameter.gather": self._gather_parameters,
            "stream.cmd.parameter.load": self._load_parameters,
            "stream.cmd.parameter.read": self._read_parameter,
            "stream.file.constant": lambda op: [self._part(op.operands[0], op.operands[2])],
            "stream.file.read": self._read_file,
            "stream.resource.alloc": self._allocate,
            "stream.resource.alloca": self._allocate,
            "stream.resource.load": self._load,
            "stream.resource.store": self._store,
            "stream.resource.subview": lambda op: [self._part(op.operands[0], op.operands[2])],
            "stream.resource.try_map": lambda op: [np.ones(1, bool), self._part(*op.operands[:2])],
            "stream.tensor.export": self._export,
            "stream.tensor.import": self._import,
            "util.buffer.constant": lambda op: [constant_bytes(op.attributes["value"], model)],
        }

    def results(self, function: Any, inputs: Sequence[Array]) -> list[Array]:
        """`inputs` must fit the function. Raises `CannotRunError`."""
        self._inputs = inputs
        self.initialise()
        returned = self.call(function, lambda n, value: scalar_of(value).of(inputs[n].item()))
        kinds = function.attributes["function_type"].value.results
        return [self._result(each, kind) for each, kind in zip(returned, kinds, strict=True)]

    def size(self, tensor: Any, axis: int) -> int:
        return int(self._array(tensor).shape[axis])

    def launch(self, executable: str, launch: Launch, op: Any) -> None:
        _, _, resources, _, offsets, lengths = operand_groups(op)
        regions: list[Region] = []
        accesses = op.attributes["resource_accesses"]
        for resource, offset, length, access in zip(
            resources, offsets, lengths, accesses, strict=True
        ):
            buffer = Buffer(f"binding {len(regions)}", 0)
            buffer.bytes = self._part(resource, offset)[: _in_words(self.numbers.whole(length))]
            writes = bool(access.value & _WRITES)
            regions.append(Region(Space.GLOBAL, buffer, 0, len(buffer.bytes), writes))
        self._launcher(executable, launch, regions)

    def other(self, op: Any) -> Iterable[Any]:
        if op.name in self._memory_ops:
            return self._memory_ops[op.name](op)
        if op.name.startswith(_WITHOUT_EFFECT):
            return [scalar_of(value).of(0) if is_number(value) else None for value in op.results]
        raise UnknownOpError(f"{op.name} in host code")

    def _array(self, tensor: Any) -> Array:
        return self._inputs[tensor.number] if isinstance(tensor, Argument) else np.asarray(tensor)

    def _result(self, value: Any, kind: Any) -> Array:
        if str(kind) == "!hal.buffer_view":
            return self._array(value)
        signed = value.view(f"i{value.itemsize}") if value.dtype.kind == "u" else value
        return np.asarray(signed).reshape(())

    def _part(self, resource: Any, offset: Any, length: Any = None) -> Array:
        rest = self.values[resource][self.numbers.whole(offset) :]
        return np.asarray(rest if length is None else rest[: self.numbers.whole(length)])

    def _allocate(self, op: Any) -> list[Any]:
        return [np.full(_in_words(self.numbers.whole(op.operands[0])), POISON_BYTE, np.uint8)]

    def _import(self, op: Any) -> list[Any]:
        size, tensor = self.numbers.whole(op.operands[-1]), self.values[op.operands[0]]
        resource = np.zeros(_in_words(size), np.uint8)
        if tensor is not None:  # Else it is storage that the caller lends.
            data = to_bytes(self._array(tensor), op.attributes["result_encoding"].value)
            resource[: len(data)] = data[:size]
        return [resource]

    def _export(self, op: Any) -> list[Any]:
        kind = op.attributes["source_encoding"].value
        shape = tuple(self.numbers.mixed(kind.shape, op.operands[1:-1]))
        return [from_bytes(self.values[op.operands[0]], kind, shape)]

    def _load(self, op: Any) -> list[Any]:
        dtype = scalar_of(op.results[0]).dtype
        return [self._part(op.operands[0], op.operands[2])[: dtype.itemsize].copy().view(dtype)]

    def _store(self, op: Any) -> list[Any]:
        data = self.numbers.value(op.operands[3]).view(np.uint8)
        self._part(op.operands[0], op.operands[2])[: len(data)] = data
        return []

    def _fill(self, op: Any) -> list[Any]:
        target, _, offset, length, pattern = op.operands
        part = self._part(target, offset, length)
        part[:] = np.resize(self.numbers.value(pattern).view(np.uint8), len(part))
        return []

    def _copy(self, op: Any) -> list[Any]:
        source, _, start, target, _, offset, length = op.operands
        self._part(target, offset, length)[:] = self._part(source, start, length)
        return []

    def _read_file(self, op: Any) -> list[Any]:
        file, start, target, _, offset, length = list(op.operands)[:6]
        self._part(target, offset, length)[:] = self._part(file, start, length)
        return []

    def _load_parameters(self, op: Any) -> list[Any]:
        scope, keys, starts, sizes = operand_groups(op)[:4]
        return [self._parameter(scope, *each) for each in zip(keys, starts, sizes, strict=True)]

    def _read_parameter(self, op: Any) -> list[Any]:
        scope, (key,), (start,), (target,), _, (offset,), (length,) = operand_groups(op)[:7]
        self._part(target, offset, length)[:] = self._parameter(scope, key, start, length)
        return []

    def _gather_parameters(self, op: Any) -> list[Any]:
        scope, keys, starts, (target,), _, offsets, lengths = operand_groups(op)[:7]
        for key, start, offset, length in zip(keys, starts, offsets, lengths, strict=True):
            self._part(target, offset, length)[:] = self._parameter(scope, key, start, length)
        return []

    def _parameter(self, scope: Sequence[Any], key: Any, start: Any, length: Any) -> Array:
        scope_name = self.values[scope[0]].tobytes().decode() if scope else ""
        name = self.values[key].tobytes().decode()
        return self._parameters.read(scope_name, name, *self.numbers.wholes([start, length]))

    def _assert(self, op: Any) -> list[Any]:
        if not self.numbers.whole(op.operands[0]):
            raise CannotRunError(f"the model asserts: {op.attributes['msg'].value}")
        return []


def _in_words(size: int) -> int:
    return -(-size // _WORD_BYTES) * _WORD_BYTES

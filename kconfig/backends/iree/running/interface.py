"""Where the tensors of a dispatch lie in its bindings, in one launch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from iree.compiler import ir

from kconfig.backends.iree.emulator.memory import Buffer, Region
from kconfig.backends.iree.emulator.program import Space
from kconfig.backends.iree.emulator.scalars import UnknownOpError
from kconfig.backends.iree.mlir import all_named, maker_of, operand_groups, users_of
from kconfig.backends.iree.running.host import Launch
from kconfig.backends.iree.running.numbers import Numbers, scalar_of
from kconfig.backends.iree.running.tensors import Place, placed
from kconfig.kernel.computation import CannotRunError
from kconfig.schedule.arrays import Array

SUBSPAN = "hal.interface.binding.subspan"
CONSTANT_LOAD = "hal.interface.constant.load"
ORDINAL = "iree_tensor_ext.dispatch.workload.ordinal"
STORES = "iree_tensor_ext.dispatch.tensor.store", "iree_codegen.store_to_buffer"
_SAME_ELEMENTS = frozenset(
    """amdgpu.fat_raw_buffer_cast memref.assume_alignment iree_codegen.load_from_buffer tensor.cast
    memref.cast iree_encoding.set_encoding iree_encoding.unset_encoding arith.trunci arith.extui
    """.split()  # noqa: SIM905
)
"""The last two turn the bytes that hold an i1 into it, and back."""
_SLICES = "iree_tensor_ext.dispatch.tensor.load", "tensor.extract_slice", "memref.subview"
_ALIGNMENT_BYTES = 256
"""A made-up buffer starts at a multiple of this in its binding, so sectors fall as on a GPU."""
_READ_ONLY = 1
"""The bit in a subspan's flags."""
_MOST_BYTES = 2**32
"""Of a made-up launch's tensors together."""


class Interface:
    def __init__(self, function: Any, launch: Launch, regions: Sequence[Region] = ()) -> None:
        """Without `regions`, only shapes are known until `allocate` is called."""
        self.function, self.launch, self.regions = function, launch, list(regions)
        self.numbers = Numbers(self._open_value)
        self._is_made_up = False

    @cached_property
    def subspans(self) -> list[Any]:
        return all_named(self.function, SUBSPAN)

    @cached_property
    def _flags(self) -> list[str]:
        layout = str(self.subspans[0].attributes["layout"]) if self.subspans else ""
        return re.findall(r"\.binding<([^>]*)>", layout)

    @property
    def writable(self) -> list[bool]:
        """By binding."""
        return ["ReadOnly" not in flags for flags in self._flags]

    def holds_weights(self, binding: int) -> bool:
        """IREE binds all else indirectly, since it changes from call to call."""
        return not self.writable[binding] and "Indirect" not in self._flags[binding]

    def spans(self, binding: int) -> list[range]:
        """The bytes of each of its tensors. A model's weights all share one binding."""
        places = (self._unbound(op) for op in self.subspans if binding_of(op) == binding)
        return [range(place.offset, place.offset + place.size) for place in places]

    def allocate(self, grain: int = 1) -> "Interface":
        """The same launch on buffers of zeros. Writers are tracked for each `grain` bytes."""
        regions = []
        if sum(self._unbound(op).size for op in self.subspans) > _MOST_BYTES:
            raise CannotRunError(f"its tensors take more than {_MOST_BYTES >> 30} GiB")
        for binding, writable in enumerate(self.writable):
            spans = self.spans(binding) or [range(0)]
            start = min(each.start for each in spans) // _ALIGNMENT_BYTES * _ALIGNMENT_BYTES
            # IREE reads and writes narrow elements by whole words, and pads buffers to suit.
            end = -(-max(each.stop for each in spans) // 4) * 4
            buffer = Buffer(f"binding {binding}", end - start, grain, poisoned=False)
            regions.append(Region(Space.GLOBAL, buffer, -start, end, writable, lowest=start))
        twin = Interface(self.function, self.launch, regions)
        twin._is_made_up = True
        return twin

    def place_of(self, subspan: Any) -> Place:
        place = self._unbound(subspan)
        if not self.regions:
            return place
        region = self.regions[binding_of(subspan)]
        if place.offset + place.size > region.size:
            raise CannotRunError("a tensor reaches past the end of its binding at these sizes")
        return replace(place, buffer=region.buffer, offset=int(region.start) + place.offset)

    def outputs(self) -> dict[int, Place]:
        """By subspan, the tensors that it may write."""
        return {n: self.place_of(op) for n, op in enumerate(self.subspans) if is_written(op)}

    def copy(self) -> "Interface":
        """With its own copy of what the launch may change."""
        twin = self.allocate()
        twin._is_made_up = False
        for binding, (own, other) in enumerate(zip(self.regions, twin.regions, strict=True)):
            if not own.writable:
                twin.regions[binding] = own
                continue
            for span in self.spans(binding):
                start, place = int(own.start) + span.start, int(other.start) + span.start
                other.buffer.bytes[place:][: len(span)] = own.buffer.bytes[start:][: len(span)]
        return twin

    def shape_of(self, value: Any) -> tuple[int, ...]:
        if value.type.has_static_shape:
            return tuple(value.type.shape)
        op = maker_of(value)
        if op.name == "tensor.empty":
            return tuple(self.numbers.mixed(value.type.shape, op.operands))
        if op.name.startswith(
            ("linalg.", "iree_linalg_ext.")
        ):  # A result has the shape of what it starts from.
            return self.shape_of(op.operands[value.result_number - len(op.results)])
        return self.source(value).shape

    def is_in_memory(self, value: Any) -> bool:
        name = maker_of(value).name
        is_shaped = isinstance(value.type, ir.ShapedType)
        return name == "tensor.extract" or (is_shaped and name != "arith.constant")

    def _open_value(self, value: Any) -> Array:
        op = maker_of(value)
        if op and op.name == CONSTANT_LOAD:
            return scalar_of(value).of(self.launch.constants[op.attributes["ordinal"].value])
        if op and op.name == "tensor.extract":
            return scalar_of(value).of(self.source(value).raw().item() if self.regions else 0)
        if op and op.name in ("tensor.dim", "memref.dim"):
            axis = self.numbers.whole(op.operands[1])
            return scalar_of(value).of(self.source(op.operands[0]).shape[axis])
        raise UnknownOpError(f"the value of {op.name if op else 'a loop counter'} in a dispatch")

    def _unbound(self, subspan: Any) -> Place:
        (offset, dynamic), kind = operand_groups(subspan), tensor_type(subspan)
        shape = tuple(self.numbers.mixed(kind.shape, dynamic))
        if min(shape, default=0) < 0:
            raise CannotRunError("a size is negative at these sizes")
        return placed(_NOWHERE, sum(self.numbers.wholes(offset)), kind, shape)

    def source(self, value: Any) -> Place:
        """Where the value's elements are read from."""
        op = maker_of(value)
        if op.name == SUBSPAN:
            return self.place_of(op)
        if op.name == "iree_linalg_ext.gather":
            return self._gathered(op)
        is_view = op.name in (*_SAME_ELEMENTS, *_SLICES, "tensor.extract") or op.name.endswith(
            "_shape"
        )
        if not is_view:
            raise UnknownOpError(f"the elements of {op.name} in a dispatch")
        place = self.source(op.operands[0])
        if op.name == "tensor.extract":
            return place.narrowed(
                np.asarray(place.numbers[tuple(self.numbers.wholes(op.operands[1:]))])
            )
        if op.name in _SLICES:
            return self._slice(place, op, value.type)
        return place if op.name in _SAME_ELEMENTS else self._reshaped(place, op)

    def _gathered(self, op: Any) -> Place:
        """Rows of a pool. Where the data is made up, distinct ones are chosen here."""
        pool, indices = self.source(op.operands[0]), self.source(op.operands[1])
        is_by_row = list(op.attributes["dimension_map"]) == [0] and len(op.operands) == 3
        if not is_by_row or len(indices.shape) + len(pool.shape) - 1 != op.results[0].type.rank:
            raise UnknownOpError("the elements of this gather in a dispatch")
        rows = np.random.default_rng(0).permutation(pool.shape[0])
        chosen = np.resize(rows, indices.shape)
        if self._is_made_up:
            indices.write(chosen)
        elif self.regions:
            chosen = indices.raw()
            if (chosen >= len(rows)).any():
                raise CannotRunError("an index of its gather is out of range")
        return pool.narrowed(pool.numbers[chosen])

    def destination(self, value: Any) -> Place:
        """Where the value's elements are stored."""
        for op in users_of(value):
            if op.name in STORES:
                place = self.source(op.operands[1])
                return self._slice(place, op, value.type) if op.name == STORES[0] else place
            if op.name in _SAME_ELEMENTS or op.name.endswith("_shape"):
                return self.destination(op.results[0])
        raise UnknownOpError("where the dispatch stores its result")

    def _slice(self, place: Place, op: Any, kind: Any) -> Place:
        lists = (op.attributes[f"static_{name}"] for name in ("offsets", "sizes", "strides"))
        offsets, sizes, strides = map(self.numbers.mixed, lists, operand_groups(op)[-3:])
        if tuple(sizes) == place.shape and len(sizes) == kind.rank:
            return place
        spans = zip(offsets, sizes, strides, place.shape, strict=True)
        if any(n and not 0 <= at <= at + (n - 1) * step < end for at, n, step, end in spans):
            raise CannotRunError("a slice leaves its tensor at these sizes")
        ranges = (
            slice(at, at + n * step, step)
            for at, n, step in zip(offsets, sizes, strides, strict=True)
        )
        numbers = place.numbers[tuple(ranges)]
        # A slice may drop dimensions of size 1, which the result's type tells.
        while len(sizes) > kind.rank:
            differs = (
                n
                for n, size in enumerate(sizes)
                if size == 1 and (n >= kind.rank or kind.shape[n] != 1)
            )
            del sizes[next(differs)]
        return place.narrowed(numbers.reshape(sizes))

    def _reshaped(self, place: Place, op: Any) -> Place:
        if op.name.endswith("expand_shape"):
            shape = self.numbers.mixed(op.attributes["static_output_shape"], op.operands[1:])
        else:
            groups = (
                [place.shape[axis.value] for axis in group]
                for group in op.attributes["reassociation"]
            )
            shape = [int(np.prod(group)) for group in groups]
        if place.part is None:
            return replace(place, whole=tuple(shape))
        return place.narrowed(place.part.reshape(shape))


_NOWHERE = Buffer("", 0)


def binding_of(subspan: Any) -> int:
    return int(subspan.attributes["binding"].value)


def is_read(subspan: Any) -> bool:
    if isinstance(subspan.results[0].type, ir.MemRefType):
        return True  # Its type does not tell.
    return "<writeonly:" not in str(subspan.results[0].type)


def is_written(subspan: Any) -> bool:
    stated = subspan.attributes
    flags = stated["descriptor_flags"] if "descriptor_flags" in stated else 0  # noqa: SIM401
    return "<readonly:" not in str(subspan.results[0].type) and not int(flags) & _READ_ONLY


def tensor_type(subspan: Any) -> Any:
    kind = subspan.results[0].type
    if isinstance(kind, ir.MemRefType):
        return kind
    # The bindings show a dispatch tensor's type only as text.
    return ir.Type.parse(str(kind).partition(":")[2][:-1], subspan.context)

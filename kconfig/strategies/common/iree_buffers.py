"""How IREE sizes the buffers that it puts in shared memory."""

from collections.abc import Sequence
from dataclasses import dataclass

from kconfig.kernel.nest import Element
from kconfig.schedule.arrays import Ints, Sizes, ceil_div, product, round_up, where

_ALIGNMENT_BYTES = 16
"""Of each buffer's start, as seen in AMD assembly."""
_ROW_PADDING_BITS = 64
"""Added to each row against bank conflicts (GPUReduceBankConflicts.cpp)."""


@dataclass(frozen=True)
class PipelineOptions:
    """The entries of `#iree_gpu.pipeline_options` and `promotion_types` that bear on memory."""

    prefetch_stages: int = 0
    pads_rows: bool = True
    direct_loads: bool = False
    """Whether inputs go straight from global to shared memory, one buffer a stage."""
    swizzled: tuple[int, ...] = ()
    """Places in `promote_operands`."""


PREFETCHING = PipelineOptions(prefetch_stages=2)
"""Loads the next step's inputs into registers during this one, as IREE's own configs do."""


@dataclass(frozen=True)
class SharedBuffer:
    shape: Sizes
    element: Element
    copies: Ints = 1

    def bytes(self, padded: bool) -> Ints:
        row = self.shape[-1] if self.shape else 1
        bits = row * self.element.bits + (_ROW_PADDING_BITS if padded else 0)
        return self.copies * ceil_div(product(self.shape[:-1]) * bits, 8)


def input_buffer(shape: Sizes, element: Element, options: PipelineOptions) -> SharedBuffer:
    return SharedBuffer(
        shape, element, max(options.prefetch_stages, 1) if options.direct_loads else 1
    )


def total_bytes(buffers: Sequence[SharedBuffer], options: PipelineOptions) -> tuple[Ints, Ints]:
    """Without padding, and with as much as the options ask for."""
    return _packed(buffers, padded=False), _packed(buffers, options.pads_rows)


def _packed(buffers: Sequence[SharedBuffer], padded: bool) -> Ints:
    end: Ints = 0
    for buffer in buffers:
        size = buffer.bytes(padded)
        end = where(size > 0, round_up(end, _ALIGNMENT_BYTES) + size, end)
    return end

"""A kernel, and what IREE will have done to it by the time that it generates code."""

from dataclasses import dataclass, fields
from functools import cached_property

from kconfig.kernel.kernel import Kernel


@dataclass(frozen=True)
class IreeKernel(Kernel):
    stays_named: bool = False
    """Whether IREE generates the root's code from its named form, and not from a generic."""
    adds_initial_value_last: bool = False
    """Whether IREE starts the root from zero, and adds its initial value in a consumer."""
    starts_from_producer: bool = False
    """Whether another op of the kernel still computes the root's initial value."""
    is_fusion_open: bool = False
    """Whether IREE has yet to choose between the root and other ops for the root's consumers."""
    is_fused_otherwise: bool = False
    """Whether it did not choose as `fused` says: it left the consumers out, or took one in."""
    has_wrapping_bound: bool = False
    """Whether a dynamic size's promised limit is 2^63 or more."""
    row_offsets: frozenset[tuple[int, int]] = frozenset()
    """For SPIR-V: where loads or stores begin within longer rows, and those rows' lengths."""
    is_on_buffers: bool = False
    """For SPIR-V: whether it is on memrefs, as IREE's own copies are once they have a config."""

    @cached_property
    def starts_from_fill(self) -> bool:
        return super().starts_from_fill or self.adds_initial_value_last

    @property
    def starts_from_zero(self) -> bool:
        return self.fills_with_zero or self.adds_initial_value_last

    @cached_property
    def stores_root(self) -> bool:
        is_stored = super().stores_root and not self.adds_initial_value_last
        return is_stored != self.is_fused_otherwise

    @cached_property
    def has_consumer(self) -> bool:
        return super().has_consumer or self.adds_initial_value_last


def in_iree(kernel: Kernel) -> IreeKernel:
    """A plain kernel is taken as one that IREE leaves as it is."""
    if isinstance(kernel, IreeKernel):
        return kernel
    return IreeKernel(*(getattr(kernel, field.name) for field in fields(kernel)))

"""Asks IREE to split the long reductions whose results are too few to fill the device."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil

from xdsl.dialects.builtin import ArrayAttr, IndexType, IntegerAttr
from xdsl.ir import Operation

from kconfig.decide.state import ModuleState
from kconfig.decide.winners import Winners
from kconfig.ir.iree.default_config import defect_of_default
from kconfig.ir.iree.dispatch_formation import Outline, outline_of
from kconfig.ir.iree.policy import unsafe_default
from kconfig.ir.lifted_kernel import LiftedKernel
from kconfig.kernel.kernel import Kernel
from kconfig.kernel.nest import Form, LoopNest
from kconfig.kernel.roles import window_loops
from kconfig.schedule.schedule import LaunchPlan
from kconfig.search.choose import choose
from kconfig.search.cost import estimate_of

_ATTRIBUTE = "iree_linalg_ext.split_reduction"
_MAPPING = "#iree_linalg_ext.split_reduction_mapping"
"""Marks the loop over the parts, whoever has asked for the split."""
_LEAST_PRODUCT_TERMS = 8192
_LEAST_ROW_TERMS = 2**17
"""Shorter reductions take little longer than the second launch that a split adds. A row's terms
are shared by all threads of a workgroup, so it may be longer."""
_MOST_PARTS = 1024
"""The sum of the parts is itself a reduction of this length."""
_LEAST_PART_SHARE = 16
"""A part has at least 1/16 of the least length that is split, so that its loop still pays."""
_PART_ALIGNMENT = 64
"""Keeps each part a whole number of intrinsics and of the widest loads."""
_TILE_RESULTS = 64 * 64
"""The least tile that reuses a product's inputs well."""


def _shape(nest: LoopNest) -> Outline | None:
    if nest.form is not Form.STRUCTURED or None in nest.extents or len(nest.outputs) != 1:
        return None
    if len(nest.reduction_loops) != 1 or window_loops(nest):
        return None
    return outline_of(nest)


def _is_open(lifted: LiftedKernel) -> bool:
    """Whether the op is modelled, and the user has said nothing about it."""
    has_requests = any(k.startswith("kconfig.") or k == _ATTRIBUTE for k in lifted.root.attributes)
    return not (lifted.obstacle or lifted.group.is_configured or has_requests)


def is_unsafe_part(lifted: LiftedKernel, executable: str) -> bool:
    """Whether IREE's default is wrong for one part of a split op, which no rule judges."""
    nest = lifted.group.nests.get(lifted.root)
    if not nest or _MAPPING not in executable or not lifted.target.is_for_iree:
        return False
    return defect_of_default(Kernel(nest), lifted.target, is_dispatch=True) is not None


def kept_whole(kernels: Iterable[LiftedKernel], record: Winners) -> set[Outline | None]:
    """The parts get IREE's default, which must be neither wrong nor in a tuned config's place."""
    bound = (k for k in filter(_is_open, kernels) if unsafe_default(k) or record.has(k))
    return {_shape(each.kernel.root) for each in bound}


def part_lengths(kernels: Iterable[LiftedKernel]) -> dict[Outline, int]:
    """The terms of one part, for each dispatch that is worth splitting."""
    lengths = {}
    for lifted in filter(_is_open, kernels):
        kernel, target = lifted.kernel, lifted.target
        shape, units = _shape(kernel.root), target.planned_compute_units
        if not shape or not shape.results or kernel.row_passes:
            continue
        least = _LEAST_PRODUCT_TERMS if shape.is_wide_product else _LEAST_ROW_TERMS
        tiles = ceil(shape.results / _TILE_RESULTS) if shape.is_wide_product else shape.results
        # With tiles enough, a pick leaves units idle only because larger ones are better.
        if shape.terms < least or tiles >= units:
            continue
        pick = choose(kernel, target).schedule
        if not pick or estimate_of(LaunchPlan(kernel, target, pick)).workgroups >= units:
            continue
        most = min(shape.terms * _LEAST_PART_SHARE // least, _MOST_PARTS)
        counts = [n for n in range(2, most + 1) if shape.terms % (n * _PART_ALIGNMENT) == 0]
        if counts:
            lengths[shape] = shape.terms // next(
                (n for n in counts if n * tiles >= units), counts[-1]
            )
    return lengths


@dataclass(eq=False)
class MarkSplits:
    """An action on the model just before IREE forms its dispatches."""

    lengths: dict[Outline, int]

    def __post_init__(self) -> None:
        self.marked: dict[Outline, int] = {}

    def __call__(self, state: ModuleState, module: Operation) -> None:
        for lifted in filter(_is_open, list(state.kernels(module))):
            if (shape := _shape(lifted.group.nests[lifted.root])) and shape in self.lengths:
                length = self.marked[shape] = self.lengths[shape]
                lifted.root.attributes[_ATTRIBUTE] = ArrayAttr([IntegerAttr(length, IndexType())])

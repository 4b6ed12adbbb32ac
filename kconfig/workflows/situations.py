"""The sizes that a user says a module will serve."""

from collections.abc import Mapping

from kconfig.backends.iree.sizes import Sizes
from kconfig.kernel.nest import ASSUMED_EXTENT

__all__ = ["Sizes", "by_axis", "uniform"]


def uniform(size: int) -> Sizes:
    """For every dynamic size. What the model does not allow moves to the nearest that it does."""
    return Sizes(size, is_users=True)


def by_axis(axes: Mapping[int, int]) -> Sizes:
    return Sizes(ASSUMED_EXTENT, {(None, axis): size for axis, size in axes.items()}, is_users=True)

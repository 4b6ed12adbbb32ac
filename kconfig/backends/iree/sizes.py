"""The dynamic sizes of a model's inputs in one situation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

_Key = tuple[int | None, int | None]
"""An input's number or None for all, and an axis or None for a scalar."""


@dataclass(frozen=True)
class Sizes:
    others: int
    """For whatever is neither stated nor moved."""
    stated: Mapping[_Key, int] = field(default_factory=dict)
    """By the user."""
    moved: Mapping[_Key, int] = field(default_factory=dict)
    """To meet what the model assumes."""
    is_users: bool = False

    @staticmethod
    def of_inputs(inputs: Sequence[tuple[int, ...] | int | None], others: int) -> "Sizes":
        """Takes each tensor's shape, and each whole number's value."""
        stated: dict[_Key, int] = {}
        for number, each in enumerate(inputs):
            if isinstance(each, tuple):
                stated |= {(number, axis): size for axis, size in enumerate(each)}
            elif each is not None:
                stated[number, None] = each
        return Sizes(others, stated, is_users=True)

    @property
    def text(self) -> str:
        """As --size takes it."""
        axes = [f"{axis}={size}" for (number, axis), size in self.stated.items() if number is None]
        return ",".join(axes) or str(self.others)

    def of(self, number: int | None, axis: int | None) -> int:
        keys = (number, axis), (None, axis)
        found = (known[key] for known in (self.stated, self.moved) for key in keys if key in known)
        return next(found, self.others)

    def is_stated(self, number: int | None, axis: int | None) -> bool:
        return (number, axis) in self.stated or (None, axis) in self.stated

    def moving(self, number: int | None, axis: int | None, size: int) -> "Sizes":
        return replace(self, moved={**self.moved, (number, axis): size})

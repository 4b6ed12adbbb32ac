"""Arithmetic that serves one schedule and a batch of them alike.

In a batch, any number of a schedule may be an array with one entry per candidate. Plain ints stay
plain, so that one schedule is judged exactly whatever its sizes.
"""

from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
import numpy.typing as npt

Array: TypeAlias = npt.NDArray[Any]
Ints: TypeAlias = int | Array
Floats: TypeAlias = float | Array
Mask: TypeAlias = bool | Array
Sizes: TypeAlias = tuple[Ints, ...]

_T = TypeVar("_T")


def _any_array(*values: object) -> bool:
    return any(isinstance(value, np.ndarray) for value in values)


def minimum(a: Ints, b: Ints) -> Ints:
    return np.minimum(a, b) if _any_array(a, b) else min(int(a), int(b))


def maximum(a: Ints, b: Ints) -> Ints:
    return np.maximum(a, b) if _any_array(a, b) else max(int(a), int(b))


def where(mask: Mask, a: Ints, b: Ints) -> Ints:
    if isinstance(mask, np.ndarray):
        return np.where(mask, a, b)
    return a if mask else b


def negate(mask: Mask) -> Mask:
    return ~mask if isinstance(mask, np.ndarray) else not mask


def any_of(masks: Iterable[Mask]) -> Mask:
    result: Mask = False
    for mask in masks:
        result = result | mask
    return result


def product(values: Iterable[Ints]) -> Ints:
    result: Ints = 1
    for value in values:
        result = result * value
    return result


def total(values: Iterable[Ints]) -> Ints:
    return sum(values, 0)


def ceil_div(a: Ints, b: Ints) -> Ints:
    return -(-a // b)


def round_up(a: Ints, multiple: Ints) -> Ints:
    return ceil_div(a, multiple) * multiple


def round_up_to_power_of_two(value: Ints) -> Ints:
    if isinstance(value, np.ndarray):
        return np.asarray(1 << np.frexp(value - 1)[1].astype(np.int64))
    return 1 << (value - 1).bit_length()


def is_zero(value: Ints) -> bool:
    """Whether a size is left out. Candidates of one batch all leave out the same sizes."""
    return isinstance(value, int) and value == 0


def select(value: _T, which: int | Array) -> _T:
    """The candidates at `which` of a batch; for one index, a schedule of plain ints."""
    if isinstance(value, np.ndarray):
        return cast(_T, int(value[which]) if isinstance(which, int) else value[which])
    if isinstance(value, np.integer):
        return cast(_T, int(value))
    if isinstance(value, tuple):
        return cast(_T, tuple(select(item, which) for item in value))
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: select(getattr(value, field.name), which) for field in fields(value)}
        return replace(value, **parts)
    return value

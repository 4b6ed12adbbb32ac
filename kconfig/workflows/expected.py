"""Compares a model's results with the arrays that the user expects."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from kconfig.kernel.nest import shape_text
from kconfig.schedule.arrays import Array
from kconfig.workflows.run_request import Compared

_RELATIVE = {r"x(?:bf16|f[468]E)": 0.1, "xf16": 0.02}
"""By the narrowest float in the model: some twenty of its roundings, as layers add up theirs."""
_RELATIVE_IN_F32 = 1e-3
"""Far more than its roundings, for GPUs' approximate exp and tanh."""
_MASKED = -9000
"""Models mask a score by adding -10,000 or less."""


def usual_tolerance(model: str) -> float:
    return next(
        (own for kind, own in _RELATIVE.items() if re.search(kind, model)), _RELATIVE_IN_F32
    )


def compared(
    results: Sequence[Array],
    expected: dict[int, tuple[str, Array]],
    rtol: float,
    atol: float | None,
) -> Iterator[Compared]:
    """Without `atol`, it is `rtol` times each expected array's usual size."""
    for place, (path, wanted) in expected.items():
        actual = np.asarray(results[place])
        if actual.shape != wanted.shape:
            shapes = f"{shape_text(actual.shape)}, but {path} is {shape_text(wanted.shape)}"
            yield Compared(path, False, f"result {place} is {shapes}")
        else:
            yield _compared(f"result {place}", actual, path, wanted, rtol, atol)


def _usual_size(actual: Array, wanted: Array) -> float:
    """The root mean square, without a mask's values, which would let any error pass."""
    values = wanted[np.isfinite(wanted) & (actual != wanted)]
    unmasked = values[values.real > _MASKED]
    values = unmasked if unmasked.size else values
    return float(np.sqrt(np.mean(np.square(np.abs(values))))) if values.size else 0


def _compared(
    name: str, actual: Array, path: str, wanted: Array, rtol: float, atol: float | None
) -> Compared:
    if actual.dtype.kind in "fc":
        wide = wanted.astype(np.result_type(wanted, np.float64))
        atol = rtol * _usual_size(actual, wide) if atol is None else atol
        is_close = np.isclose(actual, wide, rtol, atol, equal_nan=True)
        with np.errstate(invalid="ignore"):
            errors = np.where(is_close & ~np.isfinite(wide), 0, np.abs(actual - wide))
        how = f"within {atol:.2g} + {rtol:.2g} * |expected|"
        how += (
            f", largest error {np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0):.2g}"
        )
    else:  # MLIR's integers have no sign.
        is_same_size = wanted.dtype.kind in "iu" and wanted.itemsize == actual.itemsize
        is_close, how = (
            actual == (wanted.astype(actual.dtype) if is_same_size else wanted),
            "exactly",
        )
    if np.all(is_close):
        return Compared(path, True, f"{name} matches {path} {how}")
    at = np.unravel_index(np.argmin(is_close), np.shape(is_close))
    count = f"{np.count_nonzero(~is_close)} of {actual.size} elements"
    first = f"{list(map(int, at))} is {actual[at]:.6g}, and not {wanted[at]:.6g}"
    return Compared(path, False, f"{name} does not match {path} {how}: {count} differ; {first}")

"""Makes a Job from given arrays, from seeded random ones, or from some of each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from kconfig.backends.data.elements import as_element, dtype_of
from kconfig.backends.data.random_data import ordinary, random_inputs, steering_inputs
from kconfig.backends.data.shapes import Shape, resolve_shapes
from kconfig.backends.job import Job
from kconfig.kernel.computation import CannotRunError, Computation, Tensor
from kconfig.kernel.nest import type_text
from kconfig.schedule.arrays import Array

DEFAULT_SIZE = 37
"""For dynamic sizes. No tile divides a prime, so the masks at the edges are tried."""
MOST_ELEMENTS = 2**28
"""In all tensors of a job. The check keeps some 24 bytes for each, which makes 6 GiB."""


def random_job(computation: Computation, seed: int = 0, size: int = DEFAULT_SIZE) -> Job:
    return job_of(computation, {}, seed=seed, size=size)


def job_of(
    computation: Computation,
    given: Mapping[int, Array],
    shapes: Mapping[int, Shape] | None = None,
    seed: int = 0,
    size: int = DEFAULT_SIZE,
) -> Job:
    """Inputs that are not `given` are random. `shapes` fixes those of further tensors.

    Raises `CannotRunError` for arrays that do not fit the ops or each other.
    """
    refuse_if_huge(sum(array.size for array in given.values()))
    arrays = {
        number: checked(array, computation.tensors[number]) for number, array in given.items()
    }
    known = {number: array.shape for number, array in arrays.items()}
    job = Job(computation, {}, resolve_shapes(computation, {**known, **(shapes or {})}, size))
    refuse_if_huge(sum(map(prod, job.shapes)))
    is_random = not any(array.ndim for array in arrays.values())
    arrays |= random_inputs(job, [n for n in computation.inputs if n not in arrays], seed)
    return replace(
        job, inputs={number: arrays[number] for number in computation.inputs}, is_random=is_random
    )


def redrawn(job: Job, seed: int, scale: float = 1) -> Job:
    """With random values wherever any value will do: not for sizes, subscripts and the like."""
    sizes = {n for n, array in job.inputs.items() if not array.ndim and array.dtype.kind != "f"}
    free = job.inputs.keys() - sizes - steering_inputs(job)
    drawn = random_inputs(job, [*free], seed, scale)
    return replace(job, inputs={**job.inputs, **drawn}, is_random=True)


def random_array(tensor: Tensor, seed: Sequence[int], size: int) -> Array:
    """For a tensor that no kernel reads directly. An index is taken to be a size."""
    if tensor.element.name == "index" and not tensor.shape:
        return np.array(size)
    shape = tuple(size if extent is None else extent for extent in tensor.shape)
    refuse_if_huge(prod(shape))
    return as_element(ordinary(tensor.element, np.random.default_rng(seed), shape), tensor.element)


def refuse_if_huge(elements: int) -> None:
    if elements > MOST_ELEMENTS:
        raise CannotRunError(f"it holds {elements:.3g} elements, but the limit for a run is 2^28")


def checked(array: Array, tensor: Tensor) -> Array:
    """The array as the tensor's type. Floats may be rounded to it, but integers must fit."""
    element = tensor.element
    wanted = type_text(tensor.shape, element.name)
    found = type_text(array.shape, str(array.dtype))
    fits = array.ndim == len(tensor.shape) and all(
        static in (None, actual) for static, actual in zip(tensor.shape, array.shape, strict=True)
    )
    if not fits or array.dtype.kind not in ("biuf" if element.is_float else "biu"):
        raise CannotRunError(f"{tensor.name} is {wanted}, but its array is {found}")
    converted = as_element(array, element)
    if element.is_float:
        lost = np.isfinite(array) & ~np.isfinite(converted)
    else:  # MLIR's integers have no sign, so an i8 may be given as -1 or as 255.
        lost = (array < -(2 ** (element.bits - 1))) | (array > 2**element.bits - 1)
    if lost.any():
        raise CannotRunError(f"{tensor.name} is {wanted}, but its array holds {array[lost][0]}")
    return np.asarray(converted, dtype_of(element), order="C")

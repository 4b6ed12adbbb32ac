"""The arrays that a model's function is called with: the user's, or random ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kconfig.backends.data.inputs import checked, refuse_if_huge
from kconfig.backends.iree.mlir import Parsed
from kconfig.backends.iree.running.host import inputs_of, public_functions
from kconfig.backends.iree.running.numbers import is_number
from kconfig.backends.iree.running.survey import OPEN_FLOAT, survey
from kconfig.backends.iree.running.tensors import element_of
from kconfig.backends.iree.sizes import Sizes
from kconfig.ir.source import Source
from kconfig.kernel.computation import CannotRunError, Tensor
from kconfig.kernel.nest import type_text
from kconfig.schedule.arrays import Array
from kconfig.words import some_of
from kconfig.workflows.errors import UsageError
from kconfig.workflows.run_data import read_array


@dataclass(frozen=True)
class Arguments:
    function: str
    arrays: list[Array]
    sizes: Sizes
    result_count: int
    invented: dict[str, Array]
    """The scalars that the user has left out."""


def function_named(module: Any, name: str | None) -> str:
    """Raises `UsageError`."""
    functions = public_functions(module)
    listed = some_of([f"@{each}" for each in functions])
    if not functions:
        raise UsageError("the file has no public function to call")
    if name is None and len(functions) > 1:
        raise UsageError(f"--input and --output need one --function of {listed}")
    if name is not None and name.removeprefix("@") not in functions:
        raise UsageError(
            f"there is no public function @{name.removeprefix('@')}, but these: {listed}"
        )
    return name.removeprefix("@") if name else next(iter(functions))


def arguments_for(
    formed: Source, name: str | None, texts: Sequence[str], sizes: Sizes, seed: int = 0
) -> Arguments:
    """`texts` has one for each input, one for each that is no scalar, or none for random ones."""
    module = Parsed(formed).module
    name = function_named(module, name)
    function, found = public_functions(module)[name], survey(module, sizes, name)
    values = inputs_of(function)
    kinds = [v.type if is_number(v) else found.inputs.get((name, n)) for n, v in enumerate(values)]
    tensors = [_tensor(number, kind) for number, kind in enumerate(kinds)]
    shaped = [number for number, value in enumerate(values) if not is_number(value)]
    numbers = range(len(values)) if len(texts) == len(values) else shaped
    if texts and len(texts) != len(numbers):
        listed = some_of([type_text(t.shape, t.element.name) if t else "unused" for t in tensors])
        scalars = f", or {len(shaped)} without its scalars" if 0 < len(shaped) < len(values) else ""
        raise UsageError(
            f"--input has {len(texts)} values, but @{name}({listed}) takes {len(values)}{scalars}"
        )
    given = {n: _read(text, tensors[n], kinds[n]) for n, text in zip(numbers, texts, strict=False)}
    dynamic = (
        a.shape[t.shape.index(None)]
        for n, a in given.items()
        if (t := tensors[n]) and None in t.shape
    )
    sizes, random = (
        replace(found.sizes, others=next(dynamic, found.sizes.others)),
        np.random.default_rng(seed),
    )
    arrays = [
        given[n] if n in given else _made_up(n, t, n in shaped, sizes, random)
        for n, t in enumerate(tensors)
    ]
    stated = [
        a.shape if n in shaped else int(a) if a.dtype.kind == "i" else None
        for n, a in enumerate(arrays)
    ]
    invented = {f"input {n}": array for n, array in enumerate(arrays) if texts and n not in given}
    results = len(function.attributes["function_type"].value.results)
    return Arguments(name, arrays, Sizes.of_inputs(stated, sizes.others), results, invented)


def _tensor(number: int, kind: Any) -> Tensor | None:
    """None for an input that the model never reads."""
    if kind is None:
        return None
    shape = tuple(size if size >= 0 else None for size in getattr(kind, "shape", ()))
    return Tensor(f"input {number}", element_of(kind), shape)


def _read(text: str, tensor: Tensor | None, kind: Any) -> Array:
    array = read_array(text)
    try:
        if tensor and "complex<" in str(kind):
            return np.asarray(checked(array.real, tensor) + 1j * checked(array.imag, tensor))
        return checked(array, tensor) if tensor else array
    except CannotRunError as error:
        raise CannotRunError(f"{text}: {error}") from None


def _made_up(
    number: int, tensor: Tensor | None, is_tensor: bool, sizes: Sizes, random: np.random.Generator
) -> Array:
    if tensor is None:
        return np.zeros(0)
    if not is_tensor:
        return np.array(OPEN_FLOAT if tensor.element.is_float else sizes.of(number, None))
    shape = [
        sizes.of(number, axis) if size is None else size for axis, size in enumerate(tensor.shape)
    ]
    refuse_if_huge(int(np.prod(shape, dtype=object)))
    # An integer may well be an index, and nearly every tensor has the elements 0 and 1.
    drawn = (
        random.standard_normal(shape) if tensor.element.is_float else random.integers(0, 2, shape)
    )
    return checked(np.asarray(drawn), tensor)

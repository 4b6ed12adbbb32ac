"""The `.npy` files and the numbers that `kconfig run` reads and writes."""

import io
import re
from collections.abc import Iterator, Sequence
from tokenize import TokenError

import numpy as np
from xdsl.ir import Operation, SSAValue

from kconfig.backends.data.inputs import checked, refuse_if_huge
from kconfig.ir.ops import function_name
from kconfig.ir.running.constants import NUMBER
from kconfig.ir.running.functions import arguments_of, returned_by, tensor_of
from kconfig.kernel.computation import CannotRunError, Tensor
from kconfig.kernel.nest import type_text
from kconfig.schedule.arrays import Array
from kconfig.workflows.errors import UsageError
from kconfig.workflows.run_request import RunRequest


def read_inputs(function: Operation, texts: Sequence[str]) -> dict[SSAValue, Array]:
    """One for each argument, or one for each that is no scalar."""
    if not texts:
        return {}
    typed = {value: tensor for value in arguments_of(function) if (tensor := tensor_of(value))}
    shaped = {value: tensor for value, tensor in typed.items() if tensor.shape}
    wanted = typed if len(texts) == len(typed) else shaped
    if len(texts) != len(wanted):
        listed = ", ".join(
            f"{t.name}: {type_text(t.shape, t.element.name)}" for t in typed.values()
        )
        scalars = f", or {len(shaped)} without its scalars" if shaped and shaped != typed else ""
        takes = f"@{function_name(function)}({listed}) takes {len(typed)}{scalars}"
        raise UsageError(f"--input has {len(texts)} values, but {takes}")
    return {value: _read(text, wanted[value]) for value, text in zip(wanted, texts, strict=True)}


def output_values(function: Operation, request: RunRequest) -> tuple[SSAValue, ...]:
    results = returned_by(function) if request.wants_results else ()
    request.check_result_count(function_name(function), len(results))
    return results


def npy_bytes(array: Array) -> Iterator[memoryview]:
    """Made only when it is written, so that one result at a time is in memory twice."""
    data = io.BytesIO()
    np.save(data, array)
    yield data.getbuffer()


def _read(text: str, tensor: Tensor) -> Array:
    array = read_array(text)
    try:
        return checked(array, tensor)
    except CannotRunError as error:
        raise CannotRunError(f"{text}: {error}") from None


def read_array(text: str) -> Array:
    """A number, or a `.npy` file. Raises `CannotRunError`."""
    try:
        if re.fullmatch(rf"{NUMBER}|[-+]?(\.[0-9]+|inf|nan)", text.strip(), re.IGNORECASE):
            return _number(text.strip().lower())
        array = np.lib.format.open_memmap(text, "r")  # Nothing is read until its size is known.
        refuse_if_huge(array.size)
        if array.dtype.kind not in "biufc":
            raise ValueError(f"its elements are {array.dtype}")
        return np.array(array)
    except CannotRunError as error:
        raise CannotRunError(f"{text}: {error}") from None
    except OSError as error:
        raise CannotRunError(f"cannot read {text}: {error.strerror or error}") from None
    except (ValueError, EOFError, OverflowError, SyntaxError, TokenError) as error:
        raise CannotRunError(f"{text} is no .npy file of numbers: {error}") from None


def _number(text: str) -> Array:
    if text in ("true", "false"):
        return np.array(text == "true")
    is_whole = "x" in text or text.lstrip("+-").isdecimal()
    return np.array(int(text, 16 if "x" in text else 10) if is_whole else float(text))

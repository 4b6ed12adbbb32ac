"""Numbers on the command line."""

import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress

from kconfig.workflows.split import MOST_CHUNKS

NUMBER = r"\s*[0-9]{1,19}\s*"
"""As many digits as a 64-bit size has."""


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(NUMBER, text) or not least <= int(text) <= most:
            raise ArgumentTypeError(f"expected a number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


def not_negative(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(text)) < math.inf:
            return number
    raise ArgumentTypeError(f"expected a number from 0 on, not {text!r}")


chunk_count = whole_number(1, MOST_CHUNKS)
dynamic_size = whole_number(1, 2**28)
"""Up to as many elements as a run may have."""

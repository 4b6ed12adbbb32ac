"""Defaults and bounds that the command line shows before it loads a workflow."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Takes the present step, how many of its parts are done, and how many it has if that is known."""

COMPILE_SECONDS = 30
"""A kernel takes up to three seconds; some configs make IREE unroll for hours."""
MOST_COMPILE_SECONDS = 24 * 3600
"""Twenty times this must still fit the system's timers."""
MOST_JOBS = 1024
"""More than any machine has processors."""
TUNING_CANDIDATES = 8
"""In measured sweeps, the best of the first five is within 4% of the fastest."""

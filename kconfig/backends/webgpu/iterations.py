"""How often one thread of a shader goes round its loops, which llvmpipe limits."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from math import prod

from kconfig.backends.webgpu.code import Trips
from kconfig.kernel.computation import CannotRunError

_LARGEST_SIZE = 2**31
"""No tensor of a shader has more elements."""


@dataclass(frozen=True)
class Iterations:
    nests: tuple[tuple[Trips, ...], ...]
    """Each loop, after those around it."""

    @property
    def sizes(self) -> set[str]:
        """The launch parameters that the count depends on."""
        return {t.size for nest in self.nests for t in nest if isinstance(t.size, str)}

    def count(self, sizes: Mapping[str, float]) -> int:
        """In all, with the last test of each loop."""

        def trips_of(trips: Trips) -> int:
            size = trips.size if isinstance(trips.size, int) else int(sizes[trips.size])
            return -(-size // trips.step)

        return sum(prod(map(trips_of, nest[:-1])) * (trips_of(nest[-1]) + 1) for nest in self.nests)

    def count_at(self, size: int) -> int:
        return self.count(dict.fromkeys(self.sizes, size))

    def refuse_past(self, limit: int, sizes: Mapping[str, float], device: str) -> None:
        if (count := self.count(sizes)) > limit:
            raise CannotRunError(
                f"each thread loops {count} times, but {device} stops loops in silence after "
                f"{limit}: give the reduction more threads or a longer step"
            )

    def largest_size(self, limit: int) -> int:
        """Up to which all dynamic sizes may grow together."""
        sizes = range(1, _LARGEST_SIZE + 1)
        return bisect_right(sizes, limit, key=self.count_at)

    def __str__(self) -> str:
        """`count` in WGSL, as an f32 so that it cannot wrap around."""
        return " + ".join(
            "".join(f"f32({trips}) * " for trips in nest[:-1]) + f"(f32({nest[-1]}) + 1.0)"
            for nest in self.nests
        )

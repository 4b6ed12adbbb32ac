"""A config of which kconfig understands the launch, but not how the work is laid out."""

from dataclasses import dataclass

from kconfig.kernel.kernel import Kernel
from kconfig.schedule.arrays import Ints, Sizes
from kconfig.schedule.schedule import Case, Strategy
from kconfig.schedule.tiling import Tiling, clamped, stated_tiles


@dataclass(frozen=True)
class LaunchOnly(Strategy):
    why: str
    """What keeps the rest from being checked; empty where an error has said so."""
    workgroup: Sizes = ()
    """The workgroup tile, if the config states it in a form that is known."""

    def tiling(self, kernel: Kernel) -> Tiling:
        nest = kernel.root
        untiled, ones = (0,) * nest.rank, (1,) * nest.rank
        stated = stated_tiles(nest, self.workgroup or untiled, untiled)
        return Tiling(nest, stated, clamped(nest, stated), ones, ones, tuple(range(nest.rank)))

    def shared_bytes(self, case: Case) -> tuple[Ints, Ints]:
        return 0, 0

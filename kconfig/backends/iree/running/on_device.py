"""Launches one executable through IREE's runtime: on this machine's Vulkan device, or its CPU."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any, TypeVar

from kconfig.backends.iree.effort import Effort
from kconfig.backends.iree.harness import Harness
from kconfig.backends.iree.running.interface import Interface
from kconfig.backends.iree.running.tensors import Place
from kconfig.backends.iree.toolchain import Toolchain
from kconfig.backends.iree.vulkan_guards import most_trips, uses_subgroups
from kconfig.backends.job import Execution
from kconfig.kernel.computation import CannotRunError
from kconfig.standalone.checking import LAUNCH
from kconfig.standalone.device import Bytes, Contents, Device, device_names
from kconfig.targets.table import card_pattern, chip_of_card, software_device
from kconfig.targets.target import Target

_T = TypeVar("_T")
Caller = Callable[..., Any]
"""Calls a function with arguments, perhaps in a process that a bad kernel may crash."""
CPU = "local-sync", 0


def directly(function: Callable[..., _T], *arguments: object) -> _T:
    return function(*arguments)


class OnVulkan:
    def __init__(self, translated: str, toolchain: Toolchain, call: Caller) -> None:
        """Raises `CannotRunError` where this machine has no device on which the test is fair."""
        self._translated, self._toolchain, self._call = translated, toolchain, call
        target = toolchain.target
        number, card = call(vulkan_device, target)
        self._device, self._software = ("vulkan", number), software_device(card)
        self.name = f"{card}, in the code built for {target.arch}"
        known = self._software or chip_of_card(card)
        lanes = known.subgroup_sizes if known else ()
        is_own = known is None and not target.lane_access_cycles and not card_pattern(target)
        if uses_subgroups(translated) and target.subgroup_size not in lanes and not is_own:
            raise CannotRunError(
                f"its code is for subgroups of {target.subgroup_size} lanes, which {card} lacks"
            )
        if self._software and "CooperativeMatrix" in translated.rpartition("spirv.module")[2]:
            raise CannotRunError(f"{card} has no cooperative matrices")

    def run(self, interface: Interface, outputs: Mapping[int, Place], effort: Effort) -> Execution:
        """The time is that of a first call, in which the driver may still compile."""
        limit = self._software.max_loop_iterations if self._software else None
        if limit and most_trips(self._translated, [interface.launch]) > limit:
            raise CannotRunError(f"llvmpipe would end its loops after {limit} iterations")
        harness = Harness(self._translated, interface.launch, len(interface.regions))
        module = self._toolchain.harness(harness.for_device("vulkan", harness.launcher()))
        seconds = launch_on(self._device, module, interface, self._call)
        return Execution(
            {n: place.raw() for n, place in outputs.items()}, seconds, backend=self.name
        )


def vulkan_device(target: Target) -> tuple[int, str]:
    """The number and name of the one that is most like the target."""

    def unlikeness(card: str) -> tuple[bool, bool]:
        chip = software_device(card) or chip_of_card(card)
        is_software = software_device(card) is not None
        return is_software != bool(target.lane_access_cycles), not chip or chip.arch != target.arch

    return min(enumerate(_names("vulkan")), key=lambda each: unlikeness(each[1]))


def launch_on(device: tuple[str, int], module: bytes, interface: Interface, call: Caller) -> float:
    """The results go into the interface's buffers. Returns the seconds."""
    contents, wanted, homes = [], [], []
    for binding, region in enumerate(interface.regions):
        spans = interface.spans(binding)
        parts = [region.buffer.bytes[region.start + s.start : region.start + s.stop] for s in spans]
        size = int(region.size)
        contents.append(Contents(size, [(s.start, p) for s, p in zip(spans, parts, strict=True)]))
        if region.writable:
            wanted += [(binding, span) for span in spans]
            homes += parts
    numbers = [*interface.launch.workload, *interface.launch.constants]
    results, seconds = call(_launch, device, module, contents, numbers, wanted)
    for home, result in zip(homes, results, strict=True):
        home[:] = result
    return float(seconds)


def _launch(
    device: tuple[str, int],
    module: bytes,
    contents: Sequence[Contents],
    numbers: Sequence[int],
    wanted: Sequence[tuple[int, range]],
) -> tuple[list[Bytes], float]:
    opened, call = (_kept_loaded if device == CPU else _loaded)(device, module)
    buffers, start = [opened.upload(each) for each in contents], time.perf_counter()
    call(LAUNCH, *buffers, *(each.size for each in contents), *numbers)
    seconds = time.perf_counter() - start
    return [opened.read(buffers[n], span.start, len(span)) for n, span in wanted], seconds


_names = cache(device_names)


def _loaded(device: tuple[str, int], module: bytes) -> tuple[Device, Callable[..., list[Any]]]:
    opened = Device(*device)
    return opened, opened.load(module)


_kept_loaded = lru_cache(maxsize=256)(_loaded)
"""Not for Vulkan, where an open device keeps a processor busy even while it waits."""

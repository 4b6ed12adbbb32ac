"""The entry point through which `xdsl-opt` finds the passes."""

from collections.abc import Callable
from importlib import import_module

from xdsl.passes import ModulePass
from xdsl.universe import Universe


def _lazily(name: str) -> Callable[[], type[ModulePass]]:
    return lambda: getattr(import_module("kconfig.passes"), name)


UNIVERSE = Universe(
    all_passes={
        "kernel-config": _lazily("KernelConfig"),
        "verify-kernel-config": _lazily("VerifyKernelConfig"),
        "flatten-workgroup-size": _lazily("FlattenWorkgroupSize"),
    }
)

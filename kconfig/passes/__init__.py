"""The xDSL passes. These three classes and their fields are public."""

from kconfig.passes.flatten_workgroup_size import FlattenWorkgroupSize
from kconfig.passes.kernel_config import KernelConfig
from kconfig.passes.verify_kernel_config import VerifyKernelConfig

__all__ = ["FlattenWorkgroupSize", "KernelConfig", "VerifyKernelConfig"]

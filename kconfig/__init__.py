"""GPU launch configs for the tensor ops in an MLIR file.

The supported interface is the command line and the three xDSL passes in `kconfig.passes`.
Every other module is internal.
"""

__version__ = "0.1.0"

__all__ = ["__version__"]

"""Everything that touches MLIR."""

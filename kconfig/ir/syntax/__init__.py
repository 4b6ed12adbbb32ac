"""The parts of MLIR's text syntax, for the reader and the splice writer."""

"""The ways of laying a kernel over threads, each with its own loops and footprint."""

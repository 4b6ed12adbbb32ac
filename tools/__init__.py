"""Benchmarks, and checks against IREE that take too long for the tests."""

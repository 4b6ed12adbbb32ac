"""Checks and times the candidates of a tuning run: shaders at once, and IREE's in a bundle."""

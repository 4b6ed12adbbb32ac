"""Devices and their matrix intrinsics."""

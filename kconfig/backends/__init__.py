"""Consumers of a schedule."""

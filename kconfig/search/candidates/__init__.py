"""Batches of schedules worth judging, from one generator for each strategy."""

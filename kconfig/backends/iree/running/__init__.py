"""Executes what IREE has built, one launch or a whole model, and judges the results."""

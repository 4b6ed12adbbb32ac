"""How a kernel is laid over threads, and the rules that such a choice must obey."""

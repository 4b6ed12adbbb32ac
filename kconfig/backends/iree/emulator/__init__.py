"""Executes the GPU code that IREE builds with numpy, one array element for each thread.

It shares no belief with the verifier: it knows instructions, and nothing of configs or layouts.
"""

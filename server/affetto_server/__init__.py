"""Launching Triton, and the Python steps that run inside it."""

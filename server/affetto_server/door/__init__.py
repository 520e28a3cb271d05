"""The front door: all that callers reach. It checks keys and sizes, and alone calls Triton."""

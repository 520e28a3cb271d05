"""The GPU check: `python benchmarks/gpu_check.py`."""

"""Checks and times the CUDA kernel, and then every stage in PyTorch. Run it from a clone.

The kernel's part needs only torch, numpy, nvcc and a GPU. It prints one JSON line for each result,
and exits with 1 if a check fails. With --tune, it chooses the kernel's shapes for this GPU instead.
"""

import argparse
import json
import sys
import time
from pathlib import Path

BUDGET_S = 450


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tune", action="store_true")
    tune = parser.parse_args().tune
    sys.path[:0] = [str(path.parent) for path in Path(__file__).parents[1].glob("*/affetto_*")]
    import torch

    from affetto_benchmarks.gpu import kernel, stages, tuning

    if not torch.cuda.is_available():
        sys.exit("gpu_check: torch sees no GPU")
    print(json.dumps({"gpu": torch.cuda.get_device_name(), "torch": torch.__version__}))
    deadline, passed = time.monotonic() + BUDGET_S, True
    checks = kernel.errors, kernel.sanitise, kernel.speeds, stages.stages
    for part in [tuning.tiers] if tune else checks:
        for result in part():
            print(json.dumps({"part": part.__name__, **result}), flush=True)
            passed &= result.get("ok", True)
            if time.monotonic() > deadline:
                sys.exit("gpu_check: out of time")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

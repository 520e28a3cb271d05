"""Timing on the GPU with no launch overhead."""

from collections.abc import Callable
from functools import cache
from statistics import median

import torch

WARM_UPS, REPEATS = 3, 9


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def microseconds(work: Callable[[], object], calls: int = 20) -> float:
    """Return the median time of one call, replayed from a CUDA graph."""
    graph = torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(_side_stream()):
        for _ in range(WARM_UPS):
            work()
        torch.cuda.synchronize()
        graph.capture_begin()
        try:
            for _ in range(calls):
                work()
        finally:
            graph.capture_end()
    times = []
    for _ in range(REPEATS):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(1000 * start.elapsed_time(end) / calls)
    return float(median(times))

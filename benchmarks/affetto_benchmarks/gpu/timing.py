"""Timing on the GPU with no launch overhead."""

from collections.abc import Callable
from statistics import median

import torch

WARM_UPS, REPEATS = 3, 9


def microseconds(work: Callable[[], object], calls: int = 20) -> float:
    """Return the median time of one call, replayed from a CUDA graph."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(WARM_UPS):
            work()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for _ in range(calls):
            work()
    times = []
    for _ in range(REPEATS):
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(1000 * start.elapsed_time(end) / calls)
    return float(median(times))

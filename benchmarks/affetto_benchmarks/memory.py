"""The memory of some processes and all of their descendants."""

import re
from collections.abc import Sequence
from pathlib import Path

import psutil

MB = 1e6


def memory_mb(pids: Sequence[int]) -> dict[str, float]:
    """PSS counts a shared page once. The peaks count it in every process, so they bound it."""
    roots = map(psutil.Process, pids)
    family = [member for root in roots for member in (root, *root.children(recursive=True))]
    statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in family)
    return {
        "pss": sum(process.memory_full_info().pss for process in family) / MB,
        "sum_of_peak_rss": sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) * 1024 / MB,
    }

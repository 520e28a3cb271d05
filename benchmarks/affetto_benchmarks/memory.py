"""The memory of a process and all of its descendants."""

import re
from pathlib import Path

import psutil

MB = 1e6


def memory_mb(pid: int) -> dict[str, float]:
    """PSS counts a shared page once. The peaks count it in every process, so they bound it."""
    root = psutil.Process(pid)
    family = [root, *root.children(recursive=True)]
    statuses = "".join(Path(f"/proc/{process.pid}/status").read_text() for process in family)
    return {
        "pss": sum(process.memory_full_info().pss for process in family) / MB,
        "sum_of_peak_rss": sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) * 1024 / MB,
    }

"""The memory that a process holds."""

import re
from pathlib import Path


def held_bytes(pid: int) -> int:
    """Count its heap and shared memory, but not the mapped files that the kernel can drop."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+)", status)))

"""Where a private server's CPU time goes: into its graphs, or around them."""

import struct
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from affetto_server.common.run_folder import GRAPH_CLOCK

if TYPE_CHECKING:
    from affetto_server.launch.launcher import Server

TRITON = "tritonserver"


def _cpu_s(process: psutil.Process, with_readers: bool) -> float:
    family = [process, *(process.children() if with_readers else ())]
    # Linux numbers a process's CPU clock so. It counts nanoseconds, where /proc counts 10 ms.
    return sum(time.clock_gettime(~member.pid << 3 | 2) for member in family)


@dataclass
class Usage:
    """Several runs may add to it."""

    by_process_s: Counter[str] = field(default_factory=Counter)
    graphs_s: float = 0.0

    def summary(self, audio_s: float) -> dict[str, float]:
        if not (audio_s and (total_s := self.by_process_s.total())):
            return {}
        shares = {"outside_graphs_percent": 100 * (1 - self.graphs_s / total_s)}
        return {"cpu_ms_per_audio_s": 1000 * total_s / audio_s} | (shares if self.graphs_s else {})

    def percent_by_process(self) -> dict[str, float]:
        total_s = self.by_process_s.total()
        return {name: 100 * s / total_s for name, s in sorted(self.by_process_s.items()) if s}


@dataclass(frozen=True)
class CpuMeter:
    """Measures nothing unless it is given a private server's processes and run folder."""

    pids: tuple[int, ...] = ()
    """Triton's, and then the door's."""
    run: Path | None = None

    @classmethod
    def of(cls, server: "Server | None") -> "CpuMeter":
        if server is None:
            return cls()
        return cls(tuple(p.pid for p in (server.process, *server.site.doors.processes)), server.run)

    @contextmanager
    def measuring(self, into: Usage) -> Iterator[None]:
        before = self._read()
        yield
        after = self._read()
        into.by_process_s += after.by_process_s - before.by_process_s
        into.graphs_s += after.graphs_s - before.graphs_s

    def _read(self) -> Usage:
        if self.run is None:
            return Usage()
        root, *doors = map(psutil.Process, self.pids)
        # A model process has its instance's name as its last argument but one.
        named = {TRITON: root} | {child.cmdline()[-2]: child for child in root.children()}
        named |= {f"door_{number}": door for number, door in enumerate(doors)}
        clocks = (path.read_bytes() for path in self.run.glob(f"*{GRAPH_CLOCK}"))
        return Usage(
            Counter({name: _cpu_s(process, name != TRITON) for name, process in named.items()}),
            sum(struct.unpack("d", clock)[0] for clock in clocks),
        )

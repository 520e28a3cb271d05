"""Fitting a repository's instances and limits to the machine that is about to serve it.

The configs' own counts suit two cores. Their parameters say how each grows with more.
"""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from affetto_export import configs
from affetto_export.repository import stages_in
from affetto_spec.limits import MAX_REQUESTS, WINDOW_BUCKETS
from affetto_spec.manifest import LOCAL_CALLS, Deployment

CGROUP = Path("/sys/fs/cgroup")
BYTES_PER_CORE, MAX_CORES = 1.25e9, 32
"""More instances than these allow would cost more in memory and start-up than they give."""
GPU_FACTOR = 4
"""With the graphs on a GPU, a core serves this many times the requests, within those caps."""
LOCAL_FACTOR = 2
"""A public model that runs its own steps holds Python's lock longer, so it has more instances."""


def _affordable_cores() -> int:
    """Return the most to size for, within the memory or a container's quota of it."""
    memory = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # There is no such file, or it says "max".
        memory = min(memory, int((CGROUP / "memory.max").read_text()))
    return min(math.ceil(memory / BYTES_PER_CORE), MAX_CORES)


def usable_cores() -> int:
    """Return those that this process may run on, within a container's quotas of CPU and memory."""
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = map(int, (CGROUP / "cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return min(cores, _affordable_cores())


@dataclass(frozen=True)
class Sizing:
    cores: int
    deployment: Deployment = field(default_factory=Deployment)
    cuda_graphs: bool = False
    max_requests: int | None = None
    front_instances: int | None = None
    ceiling: bool = False
    """The graphs are empty and stand for a GPU's, so they are called as a GPU's would be."""

    def apply(self, repository: Path) -> None:
        """Rewrite the configs."""
        paths = [*repository.glob(f"*/{configs.CONFIG}")]
        paths += repository.glob(f"*/{configs.TENSORRT_CONFIG}")
        read = {path: configs.read_config(path) for path in paths}
        fronts = [config for config in read.values() if "max_requests" in config.parameters]
        for config in read.values():
            self._scale(config)
        for stage in stages_in(repository) if self.cuda_graphs else ():
            configs.capture_cuda_graphs(
                read[repository / stage.name / configs.TENSORRT_CONFIG], stage
            )
        limits = [_number(front, "max_requests") for front in fronts]
        for path, config in read.items():
            if config.sequence_batching.state:
                # Each request or live stream holds one inner sequence.
                oldest = config.sequence_batching.oldest
                oldest.max_candidate_sequences = max(
                    oldest.max_candidate_sequences, max(limits) + 1
                )
                if not self.deployment.native:
                    # Our backend holds the state, and Triton would copy zeros to it in every call.
                    config.sequence_batching.ClearField("state")
            configs.write_config(path, config)

    def _scale(self, config: Any) -> None:
        parameters = config.parameters
        gpu, local = self.deployment.gpu, not self.deployment.triton_ensembles
        cores = max(self.cores, 2)
        if gpu and config.backend == "python":
            cores = max(cores, min(cores * GPU_FACTOR, _affordable_cores()))
        if "cores_per_instance" in parameters:
            (group,) = config.instance_group
            each = _number(config, "cores_per_instance")
            if local and "max_requests" in parameters:
                each = math.ceil(each / LOCAL_FACTOR)
            group.count = max(group.count, cores // each)
        if "max_requests" not in parameters:
            return
        if self.front_instances:
            config.instance_group[0].count = self.front_instances
        limit = _number(config, "max_requests")
        if "max_requests_per_core" in parameters:
            limit = min(cores * _number(config, "max_requests_per_core"), MAX_REQUESTS)
        parameters["max_requests"].string_value = str(self.max_requests or limit)
        share = math.ceil(cores / config.instance_group[0].count)
        if local:  # Over its share, since Triton does not deal requests out evenly.
            parameters[LOCAL_CALLS].string_value = str(min(2 * share, cores))
        if "max_long_calls" in parameters:
            parameters["max_long_calls"].string_value = str(share)
        if (gpu or self.ceiling) and "window_frames" in parameters:
            # A GPU makes a sentence in about the time of its opening.
            parameters["window_frames"].string_value = str(WINDOW_BUCKETS[-1])


def _number(config: Any, parameter: str) -> int:
    return int(config.parameters[parameter].string_value)

"""What converting a whole recording costs, as it grows."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

from affetto_benchmarks.live import speech
from affetto_client import Client
from affetto_client.encoding import FORMATS, Encoder
from affetto_spec.arrays import Samples
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared.mel import SAMPLE_RATE

LENGTHS_S = (6, 60, 600)


def as_wav(samples: Samples) -> bytes:
    return Encoder(FORMATS["wav"], SAMPLE_RATE, streamed=False).push(samples, last=True)


def run_recordings(
    connection: Mapping[str, Any], model: str, pids: Sequence[int], longest_s: float
) -> dict[str, Any]:
    rows: dict[str, dict[str, float]] = {}
    options: dict[str, Any] = (
        {"reference": as_wav(speech(3))} if PIPELINES[model].needs_one_of else {}
    )
    with Client(**connection, retries=0) as client:
        client.convert(as_wav(speech(LENGTHS_S[0])), model=model, **options)
        for seconds in (s for s in LENGTHS_S if s <= max(longest_s, LENGTHS_S[0])):
            source, started = as_wav(speech(seconds)), time.perf_counter()
            client.convert(source, model=model, timeout_s=10 * seconds, **options)
            taken_s = time.perf_counter() - started
            rows[f"{seconds} s"] = row = {"seconds": taken_s, "real_time_factor": taken_s / seconds}
            if pids:
                from affetto_benchmarks.memory import memory_mb

                row |= {f"{name}_mb": value for name, value in memory_mb(pids).items()}
    return {"rows": rows}

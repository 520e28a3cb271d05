"""The server's Prometheus metrics. Each name follows `affetto_`."""

from typing import NamedTuple

from affetto_spec.errors import AffettoError, RefusalError

SECONDS = [0.005, 0.01, 0.02, 0.035, 0.05, 0.1, 0.16, 0.25, 0.5, 1, 2, 4, 8, 16, 32]
FACTORS = [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 4]
OUTCOMES = ("ok", "invalid", "cancelled", "failed", "full", "too_slow", "stopping", "quota")
"""The last four are refusals, which are safe to retry."""


def outcome_of(error: AffettoError) -> str:
    if isinstance(error, RefusalError):
        return error.cause
    if error.status in ("INVALID_ARGUMENT", "NOT_FOUND", "UNAUTHENTICATED"):
        return "invalid"
    return "cancelled" if error.status in ("CANCELLED", "DEADLINE_EXCEEDED") else "failed"


class Metric(NamedTuple):
    kind: str
    description: str
    buckets: list[float] | None = None


METRICS = {
    "requests_total": Metric("Counter", "Requests, or chunks of live streams, by outcome"),
    "audio_seconds_total": Metric("Counter", "Audio made"),
    "key_requests_total": Metric("Counter", "The same requests, by the name of their key"),
    "key_audio_seconds_total": Metric("Counter", "The same audio, by the name of its key"),
    "language_requests_total": Metric("Counter", "Requests that were spoken, by their language"),
    "first_audio_seconds": Metric("Histogram", "From a request to its first response", SECONDS),
    "chunk_seconds": Metric("Histogram", "The wait for each later or live chunk", SECONDS),
    "real_time_factor": Metric("Histogram", "A request's time over its audio's", FACTORS),
    "late_chunks_total": Metric("Counter", "Chunks that came after the audio before ran out"),
    "in_flight": Metric("Gauge", "Requests being served"),
    "live_streams": Metric("Gauge", "Live conversion streams that are open"),
    "sequence_states": Metric("Gauge", "Sequences whose state a step graph's backend holds"),
}

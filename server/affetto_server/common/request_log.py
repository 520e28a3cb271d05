"""The log has one line of JSON for each request. It never holds a caller's text or key."""

import json
import logging
import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

log = logging.getLogger(__name__)

LEVEL_VARIABLE = "AFFETTO_LOG_LEVEL"
LEVELS = {"ok": logging.INFO, "invalid": logging.INFO, "cancelled": logging.INFO}
LEVELS["failed"] = logging.ERROR
"""The other outcomes are refusals, which are warnings."""


def request_id(given: str | None) -> str:
    """Keep the caller's id if it is safe in a header and a log, and otherwise make one."""
    usable = given and re.fullmatch(r"[\w.:=+/-]{1,128}", given, re.ASCII)
    return given if given and usable else secrets.token_hex(8)


@dataclass
class Record:
    id: str
    model: str
    key: str | None = None
    """The name of the caller's key."""
    voice: str | None = None
    input_bytes: int = 0
    output_bytes: int = 0
    audio_s: float = 0.0
    queued_s: float = 0.0
    first_audio_s: float | None = None
    arrived: float = field(default_factory=time.monotonic)

    @property
    def elapsed_s(self) -> float:
        return time.monotonic() - self.arrived

    def write(self, outcome: str) -> None:
        if not log.isEnabledFor(level := LEVELS.get(outcome, logging.WARNING)):
            return
        line = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "id": self.id,
            "model": self.model,
            "key": self.key,
            "voice": self.voice,
            "outcome": outcome,
            "input_bytes": self.input_bytes,
            "output_bytes": self.output_bytes,
            "audio_s": round(self.audio_s, 3),
            "queued_ms": round(1000 * self.queued_s, 1),
            "first_audio_ms": self.first_audio_s and round(1000 * self.first_audio_s, 1),
            "total_ms": round(1000 * self.elapsed_s, 1),
        }
        log.log(level, "%s", json.dumps(line))

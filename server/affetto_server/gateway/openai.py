"""OpenAI's speech request, and what its names stand for here."""

import reprlib
from typing import Literal

from pydantic import BaseModel, ConfigDict

from affetto_client import Catalogue, InvalidArgumentError, NotFoundError, SpeechOptions
from affetto_spec.pipelines import SPEAKING

RATE = 24_000
MODEL_PREFIXES = ("tts-1", "gpt-4o-mini-tts")
PREFERRED = ("emoq_tts", "diemo_tts", "dets")
VOICES = {
    **dict.fromkeys(("alloy", "marin"), "heart"),
    **dict.fromkeys(("coral", "nova"), "jessica"),
    **dict.fromkeys(("fable", "sage", "shimmer"), "emma"),
    **dict.fromkeys(("cedar", "onyx"), "michael"),
    **dict.fromkeys(("ballad", "verse"), "eric"),
    **dict.fromkeys(("ash", "echo"), "liam"),
}


class Speech(BaseModel):
    model_config = ConfigDict(extra="forbid")

    input: str
    model: str = MODEL_PREFIXES[0]
    voice: str | None = None
    response_format: str = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"
    speed: float | None = None
    volume_db: float | None = None
    instructions: str | None = None
    emotion: str | None = None
    intensity: float | list[float] | None = None
    seed: int | None = None
    sample_rate: int | None = None

    def translate(self, catalogue: Catalogue) -> tuple[str, SpeechOptions]:
        served = {name: entry for name, entry in catalogue["models"].items() if name in SPEAKING}
        if self.model.startswith(MODEL_PREFIXES):
            fitting = [name for name in PREFERRED if name in served]
            fitting.sort(key=lambda name: self.voice not in served[name]["voices"])
        else:
            fitting = [name for name in served if name == self.model]
        if not fitting:
            known = ", ".join([*served, *MODEL_PREFIXES])
            raise NotFoundError(
                f"the model {reprlib.repr(self.model)} is unknown; there are {known}"
            )
        entry, voice, emotion = served[fitting[0]], self.voice, self.emotion
        if voice in VOICES and voice not in entry["voices"]:
            voice = VOICES[voice] if VOICES[voice] in entry["voices"] else None
        if instructed := (self.instructions or "").strip(" .\n").lower():
            if emotion or instructed not in entry["emotions"]:
                raise InvalidArgumentError(
                    "instructions can only name an emotion, in place of `emotion`; "
                    f"{fitting[0]} has {', '.join(entry['emotions']) or 'none'}"
                )
            emotion = instructed
        telephone = self.response_format == "mulaw"
        return fitting[0], {
            "voice": voice,
            "speed": self.speed,
            "volume_db": self.volume_db,
            "emotion": emotion,
            "intensity": self.intensity,
            "seed": self.seed,
            "format": self.response_format,
            "output_rate": RATE if self.sample_rate is None and not telephone else self.sample_rate,
        }

"""OpenAI's speech request, and what its names stand for here."""

from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from affetto_client import SpeechOptions
from affetto_client.encoding import format_named
from affetto_server.gateway.backend import Backend
from affetto_spec.emotions import emotion_in

RATE = 24_000
MODEL_PREFIXES = ("tts-1", "gpt-4o-mini-tts")
PREFERRED = ("emoq_tts", "diemo_tts")
"""OpenAI's models stand for the first of these that can serve the request."""
VOICES = {
    **dict.fromkeys(("alloy", "marin"), "heart"),
    **dict.fromkeys(("coral", "nova"), "jessica"),
    **dict.fromkeys(("fable", "sage", "shimmer"), "emma"),
    **dict.fromkeys(("cedar", "onyx"), "michael"),
    **dict.fromkeys(("ballad", "verse"), "eric"),
    **dict.fromkeys(("ash", "echo"), "liam"),
}


class VoiceObject(BaseModel):
    id: str


class Voicing(BaseModel):
    """These fields say how text is spoken, over HTTP and over a WebSocket."""

    model_config = ConfigDict(extra="forbid")

    model: str = Field(MODEL_PREFIXES[0], description="One of ours, or one of OpenAI's")
    voice: str | VoiceObject | None = None
    response_format: str = "pcm"
    sample_rate: int | None = None
    speed: float | None = Field(None, description="0.25 to 4")
    volume_db: float | None = None
    instructions: str | None = Field(None, max_length=10_000, description="It may name an emotion")
    emotion: str | None = None
    intensity: float | list[float] | None = None
    reference: Base64Bytes | None = Field(None, description="An audio file, whose emotion is taken")
    seed: int | None = None
    lexicon: dict[str, str] | None = None
    timestamps: bool = False

    async def translate(self, backend: Backend, text: str = "") -> tuple[str, SpeechOptions]:
        models = (await backend.catalogue())["models"]
        named = None if self.model.startswith(MODEL_PREFIXES) else self.model
        speaking = (
            m for name, m in models.items() if m["task"] == "speech" and named in (None, name)
        )
        offered = {voice for model in speaking for voice in model["voices"]}
        voice = self.voice.id if isinstance(self.voice, VoiceObject) else self.voice
        if voice in VOICES and voice not in offered:
            voice = VOICES[voice] if VOICES[voice] in offered else None
        own_rate = format_named(self.response_format).default_rate == 8000
        options: Any = self.model_dump(
            include={"speed", "volume_db", "emotion", "intensity", "seed"}
        )
        options |= {
            "voice": voice,
            "reference": self.reference,
            "lexicon": self.lexicon,
            "format": self.response_format,
            "output_rate": RATE if self.sample_rate is None and not own_rate else self.sample_rate,
            "words": self.timestamps,
        }
        model = await backend.choose(named, "speech", options | {"text": text}, PREFERRED)
        if self.instructions and self.emotion is None and self.reference is None:
            options["emotion"] = emotion_in(self.instructions, models[model]["emotions"])
        return model, options


class Speech(Voicing):
    input: str
    response_format: str = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"

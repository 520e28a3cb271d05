"""OpenAI's speech request, and what its names stand for here."""

from typing import Any, Literal

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from affetto_client import SpeechOptions
from affetto_client.encoding import format_named
from affetto_server.gateway.backend import Backend
from affetto_spec.emotions import emotion_in

RATE = 24_000
MODEL_PREFIXES = ("tts-1", "gpt-4o-mini-tts", "kokoro")
"""OpenAI's models stand for the first of these that can serve the request."""


class VoiceObject(BaseModel):
    id: str


class Voicing(BaseModel):
    """These fields say how text is spoken, over HTTP and over a WebSocket."""

    model_config = ConfigDict(extra="forbid")

    model: str = Field(MODEL_PREFIXES[0], description="One of ours, or one of OpenAI's")
    voice: str | VoiceObject | None = None
    preferred_voice: str | None = Field(None, description="It gives way to the language")
    language: str | None = Field(None, description="Such as es or pt-BR; else the text decides")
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
        named = None if self.model.startswith(MODEL_PREFIXES) else self.model
        name = self.voice.id if isinstance(self.voice, VoiceObject) else self.voice
        implied = await backend.voice(name, named)
        own_rate = format_named(self.response_format).default_rate == 8000
        options: Any = self.model_dump(
            include={"speed", "volume_db", "emotion", "intensity", "seed", "preferred_voice"}
        )
        options |= {
            **implied.options(self.language),
            "reference": self.reference,
            "lexicon": self.lexicon,
            "format": self.response_format,
            "output_rate": RATE if self.sample_rate is None and not own_rate else self.sample_rate,
            "words": self.timestamps,
            "allow_empty": True,
        }
        unset = self.emotion is None and self.reference is None
        if unset:
            options["emotion"] = implied.emotion
        asked = options | {"text": text}
        model = await backend.choose(named or implied.model, "speech", asked)
        if self.instructions and unset:
            emotions = (await backend.catalogue())["models"][model]["emotions"]
            options["emotion"] = emotion_in(self.instructions, emotions) or implied.emotion
        return model, options


class Speech(Voicing):
    input: str
    response_format: str = "mp3"
    stream_format: Literal["audio", "sse"] = "audio"

"""DiEmo-TTS's sizes beside the backbone's."""

from affetto_models.config import Config
from affetto_models.shared.fastspeech.config import BackboneConfig


class ListenerConfig(Config):
    """The first layers of a Whisper encoder, which stay as they were published, and a head."""

    hub: str = "openai/whisper-base"
    layers: int = 2
    width: int = 512
    heads: int = 8
    head_width: int = 128
    sharpness: float = 3.0
    """The power to which the emotions' probabilities are raised. An even mixture of several
    emotions is heard as none of them.
    """
    strengths: tuple[float, float] = (0.5, 1.25)
    """The range to which a reference's strength is held."""


class DiemoConfig(BackboneConfig):
    listener: ListenerConfig | None = None
    """A checkpoint with none has an encoder on the mel in its place."""

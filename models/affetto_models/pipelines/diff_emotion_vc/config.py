"""DiffEmotionVC's sizes, and where its features come from."""

from affetto_models.config import Config
from affetto_models.shared.fastspeech.config import StackConfig


class HubConfig(Config):
    model: str = "facebook/wav2vec2-base-960h"
    """This is a name on the Hugging Face hub, or a folder."""
    content_layer: int = 4
    emotion_layer: int = 3
    width: int = 768


class Sizes(Config):
    width: int
    """This is a multiple of the attention's head width, 64."""
    memory_slots: int
    emotion_layers: int
    decoder: StackConfig
    denoiser_width: int
    denoiser: StackConfig


class DiffEmotionConfig(Config):
    sizes: Sizes
    hub: HubConfig
    emotions: tuple[str, ...]
    """Neutral comes first."""
    guidance: float = 1.0
    """This multiplies the change that an emotion makes to the spectrum."""


def _stack(filters: int, dilations: tuple[int, ...]) -> StackConfig:
    return StackConfig(filters=filters, kernel=3, dilations=dilations, attention_reach=0)


SIZES = {
    "compact": Sizes(
        width=192,
        memory_slots=16,
        emotion_layers=1,
        decoder=_stack(352, (1, 2, 1, 3, 1)),
        denoiser_width=160,
        denoiser=_stack(192, (1, 2, 1)),
    ),
    # The paper gives only the width.
    "paper": Sizes(
        width=384,
        memory_slots=64,
        emotion_layers=4,
        decoder=_stack(1024, (1, 2, 4, 1, 2, 4)),
        denoiser_width=384,
        denoiser=_stack(1024, (1, 2, 4, 1, 2, 4)),
    ),
}

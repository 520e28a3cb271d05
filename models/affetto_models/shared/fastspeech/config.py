"""The backbone's sizes, and what it knows of the corpus that it was trained on."""

from pydantic import Field

from affetto_models.config import Config


class StackConfig(Config):
    filters: int
    kernel: int
    dilations: tuple[int, ...]
    """There is one for each block."""
    attention_reach: int
    """These are steps that self-attention sees to either side; 0 leaves it out."""

    @property
    def reach(self) -> int:
        return sum(self.attention_reach + d * (self.kernel // 2) for d in self.dilations)


class Sizes(Config):
    width: int
    heads: int
    emotion_width: int
    encoder: StackConfig
    styler: StackConfig
    """These are the encoder's last blocks, which see the speaker and the emotion."""
    predictor: StackConfig
    decoder: StackConfig
    reference: StackConfig
    reference_width: int
    colour_width: int = 0
    """This is the width of the layer by which the emotion colours the decoder's output; 0 leaves it
    out.
    """
    deepest_cut: float | None = 0.8
    """The most that the colour may cut a band, in nepers. The recipes set none; the default is for
    checkpoints that were trained against an emotion critic, which dug notches.
    """


class Inventory(Config):
    espeak_voice: str
    phoneme_ids: dict[str, tuple[int, ...]]
    speakers: tuple[str, ...]
    voices: dict[str, int]
    """These are the speakers that requests may ask for, by name."""
    emotions: tuple[str, ...]
    """Neutral comes first."""
    languages: dict[str, str] = Field(default_factory=dict)
    """The language of each voice that does not speak `espeak_voice`."""


class BackboneConfig(Config):
    sizes: Sizes
    inventory: Inventory


def _stack(filters: int, kernel: int, dilations: tuple[int, ...], reach: int = 0) -> StackConfig:
    return StackConfig(filters=filters, kernel=kernel, dilations=dilations, attention_reach=reach)


SIZES = {
    "compact": Sizes(
        width=160,
        heads=2,
        emotion_width=16,
        encoder=_stack(320, 3, (1, 2, 1), reach=16),
        styler=_stack(320, 3, (1,)),
        predictor=_stack(128, 3, (1, 3)),
        decoder=_stack(416, 3, (1, 2, 3, 1, 2, 1)),
        reference=_stack(128, 3, (1, 2, 4)),
        reference_width=96,
        colour_width=128,
    ),
    # FastSpeech 2's sizes.
    "paper": Sizes(
        width=256,
        heads=2,
        emotion_width=128,
        encoder=_stack(1024, 9, (1, 1), reach=64),
        styler=_stack(1024, 9, (1, 1), reach=64),
        predictor=_stack(256, 3, (1, 1)),
        decoder=_stack(1024, 9, (1, 1, 1, 1), reach=8),
        reference=_stack(512, 5, (1, 2, 4)),
        reference_width=256,
        colour_width=256,
    ),
}

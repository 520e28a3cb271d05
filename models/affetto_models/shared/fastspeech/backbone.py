"""Encoder, phoneme-level variance adaptor and mel decoder. Tensors are channels last."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from affetto_models.shared.fastspeech.blocks import Conditioner, Stack
from affetto_models.shared.fastspeech.colour import EmotionColour
from affetto_models.shared.fastspeech.config import BackboneConfig, Sizes
from affetto_models.shared.harmonics import HarmonicRipple
from affetto_spec.shared.mel import BANDS, MEL_CENTRE
from affetto_spec.shared.mel_tts import PITCH_KNOTS, TIMING_FEATURES
from affetto_spec.shared.mel_tts import PITCH_UNIT as PITCH_UNIT

SYMBOLS = 256


class Variances(NamedTuple):
    """Each is `(batch, tokens, n)`."""

    pitch: Tensor
    """This is given at each of the token's knots, in PITCH_UNITs from the speaker's neutral mean.
    """
    energy: Tensor
    log_frames: Tensor


class Blend(NamedTuple):
    """Rows of a table and the share of each, both `(batch, parts)`."""

    rows: Tensor
    shares: Tensor


Speaker = Tensor | Blend


def _of(speaker: Speaker, table: Tensor) -> Tensor:
    """Return the speaker's row of the table, as `(batch, 1, n)`."""
    rows = speaker.rows if isinstance(speaker, Blend) else speaker[:, None]
    found = table.index_select(0, rows.flatten()).reshape(*rows.shape, math.prod(table.shape[1:]))
    return speaker.shares[:, None] @ found if isinstance(speaker, Blend) else found


class VariancePredictor(nn.Module):
    """The emotion joins the input, and also scales and shifts the contour that comes out.

    Corpora of acted emotion have a handful of sentences, and the voices have no emotions at all.
    The second path sees neither text nor speaker, so what it learns carries over to any.
    """

    def __init__(self, sizes: Sizes, outputs: int) -> None:
        super().__init__()
        self.stack = Stack(sizes.width, sizes.heads, sizes.predictor)
        self.out = nn.Linear(sizes.width, outputs)
        self.emotion_affine = nn.Linear(sizes.emotion_width, 2, bias=False)
        self.emotion_in = nn.Linear(sizes.emotion_width, sizes.width, bias=False)
        nn.init.zeros_(self.emotion_affine.weight)
        nn.init.zeros_(self.emotion_in.weight)

    def forward(self, x: Tensor, emotion: Tensor, mask: Tensor) -> Tensor:
        scale, shift = self.emotion_affine(emotion).float().chunk(2, dim=-1)
        x = self.stack(x + self.emotion_in(emotion), mask)
        out: Tensor = self.out(x).float() * (1 + scale) + shift
        return out


class Backbone(nn.Module):
    """`emotion` is `(batch, tokens or 1, emotion_width)`, and 0 is neutral."""

    mean_log_f0: Tensor

    def __init__(self, config: BackboneConfig, conditioner: Conditioner | None = None) -> None:
        super().__init__()
        sizes, speakers = config.sizes, len(config.inventory.speakers)
        width, heads = sizes.width, sizes.heads
        self.reach_frames = sizes.decoder.reach
        self.phonemes = nn.Embedding(SYMBOLS, width)
        self.encoder = Stack(width, heads, sizes.encoder)
        self.speakers = nn.Embedding(speakers, width)
        nn.init.normal_(self.speakers.weight, std=0.2)
        self.register_buffer("mean_log_f0", torch.zeros(speakers))
        self.pitch = VariancePredictor(sizes, len(PITCH_KNOTS))
        self.energy = VariancePredictor(sizes, 1)
        self.duration = VariancePredictor(sizes, 1)
        self.pitch_in = nn.Linear(len(PITCH_KNOTS), width)
        self.energy_in = nn.Linear(1, width)
        self.emotion_in = nn.Linear(sizes.emotion_width, width, bias=False)
        nn.init.zeros_(self.emotion_in.weight)
        self.styler = Stack(width, heads, sizes.styler, conditioner)
        self.ripple = HarmonicRipple()
        self.frame_in = nn.Linear(BANDS + 1 + TIMING_FEATURES, width)
        self.decoder_speakers = nn.Linear(width, width)
        self.decoder = Stack(width, heads, sizes.decoder, conditioner)
        self.out = nn.Linear(width, 2 * BANDS)
        self.emotion_colour = EmotionColour(sizes) if sizes.colour_width else None
        self.hidden_width = width + sizes.emotion_width * bool(sizes.colour_width)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Encode ids `(batch, tokens)` under a `(batch, tokens, 1)` mask."""
        text: Tensor = self.encoder(_compute_type(self.phonemes(ids)), mask)
        return text

    def predict(self, text: Tensor, mask: Tensor, speaker: Speaker, emotion: Tensor) -> Variances:
        """Duration comes last, and sees the predictions even in training.

        True energy gives a token's length away, and flat speech would come out hurried.
        """
        x = text + _compute_type(_of(speaker, self.speakers.weight))
        pitch, energy = self.pitch(x, emotion, mask), self.energy(x, emotion, mask)
        x = x + self.pitch_in(pitch.detach()) + self.energy_in(energy.detach())
        return Variances(pitch, energy, self.duration(x, emotion, mask))

    def adapt(
        self,
        text: Tensor,
        mask: Tensor,
        speaker: Speaker,
        emotion: Tensor,
        given: Variances | None = None,
    ) -> tuple[Tensor, Variances]:
        """Return the decoder's input for each token, and the predictions.

        In training the decoder sees `given` in place of the predictions.
        """
        voice, predicted = (
            _of(speaker, self.speakers.weight),
            self.predict(text, mask, speaker, emotion),
        )
        pitch, energy, _ = given or predicted
        x = text + _compute_type(voice) + self.emotion_in(emotion)
        x = x + self.pitch_in(pitch.detach()) + self.energy_in(energy.detach())
        hidden = self.styler(x, mask, voice, emotion)
        if self.emotion_colour:  # Each token carries its emotion to the decoder's output.
            hidden = torch.cat([hidden, emotion.expand(*hidden.shape[:2], -1)], dim=2)
        return hidden, predicted

    def log_f0(self, pitch: Tensor, speaker: Speaker) -> Tensor:
        return pitch * PITCH_UNIT + _of(speaker, self.mean_log_f0)

    def decode(
        self,
        hidden: Tensor,
        timing: Tensor,
        f0_hz: Tensor,
        mask: Tensor,
        speaker: Speaker,
        *emotion: Tensor,
    ) -> Tensor:
        """Frame-rate inputs to a log mel that is `reach_frames` shorter at both ends."""
        voice, (ripple, pitch) = _of(speaker, self.speakers.weight), self.ripple.conditioning(f0_hz)
        x = self.frame_in(torch.cat([pitch, timing], dim=-1))
        hidden, carried = hidden[..., : x.shape[2]], hidden[..., x.shape[2] :]
        x = self.decoder(x + hidden + self.decoder_speakers(voice), mask, voice, *emotion)
        middle = slice(self.reach_frames, -self.reach_frames)
        with torch.autocast(x.device.type, enabled=False):
            envelope, depth = self.out(x := x[:, middle].float()).chunk(2, dim=-1)
            mel: Tensor = MEL_CENTRE + 2 * envelope + (1 + depth) * ripple[:, middle]
            if self.emotion_colour:
                mel = mel + self.emotion_colour(x, envelope, carried[:, middle].float())
        return mel


def _compute_type(x: Tensor) -> Tensor:
    """Autocast leaves embeddings in fp32, which would hold the whole residual stream there."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x

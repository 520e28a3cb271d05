"""A backbone says a recording again, frame for frame, with its timing, pitch and energy."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_models.shared.fastspeech.backbone import Backbone, Variances
from affetto_spec.arrays import Samples, excerpt, mask
from affetto_spec.shared.mel_tts import timing
from affetto_training.corpus.features import Clip
from affetto_training.fastspeech.examples import Corpus, Example


@torch.no_grad()
def say_again(
    backbone: Backbone, example: Example, speakers: Sequence[int], pitch_ratios: Samples
) -> Tensor:
    """Return neutral mels `(speakers, frames, bands)`, at the usual level."""
    device = backbone.mean_log_f0.device
    neutral = torch.zeros(1, 1, backbone.emotion_in.in_features, device=device)
    # Rounding lengths up spares the matrix library a new plan for every recording.
    tokens, total = (0, -(-len(example.ids) // 32) * 32), int(example.counts.sum())
    frames = -backbone.reach_frames, -(-total // 64) * 64 + backbone.reach_frames
    ids, token_mask, pitch, energy, owner, clock, frame_mask = (
        torch.from_numpy(array).to(device).expand(len(speakers), *array.shape)
        for array in (
            excerpt(example.ids, *tokens),
            mask(len(example.ids), *tokens)[:, None],
            excerpt(example.pitch, *tokens),
            excerpt(example.energy, *tokens),
            excerpt(np.arange(len(example.ids)).repeat(example.counts), *frames),
            excerpt(timing(example.counts), *frames),
            mask(total, *frames)[:, None],
        )
    )
    f0_hz = neutral.new_tensor(np.outer(pitch_ratios, example.f0_hz(np.arange(*frames))))
    voices = ids.new_tensor(speakers)
    text, given = backbone.encode(ids[:1], token_mask[:1]), Variances(pitch, energy, energy)
    hidden, _ = backbone.adapt(text, token_mask, voices, neutral, given)
    return backbone.decode(hidden[:, owner[0]], clock, f0_hz, frame_mask, voices)[:, :total]


def predictor(checkpoint: Path, corpus: Corpus) -> Callable[[Clip], Samples | None]:
    """EmoQ-TTS's mel of a recording by one of its voices, at that recording's own level."""
    model = EmoqTts.load(checkpoint)
    inventory = model.config.inventory
    rows = {inventory.speakers[row]: row for row in inventory.voices.values()}
    examples = {e.clip.recording.path: e for e in corpus.examples if not e.emotion}

    def predict(clip: Clip) -> Samples | None:
        example, row = examples.get(clip.recording.path), rows.get(clip.recording.speaker)
        if example is None or row is None:
            return None
        (said,) = say_again(model.backbone, example, [row], np.ones(1, np.float32)).numpy()
        mel = clip.mel.astype(np.float32)
        mel[example.first_frame :][: len(said)] = said - example.log_gain
        return mel

    return predict

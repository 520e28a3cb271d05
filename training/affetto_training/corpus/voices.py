"""Which of a corpus's speakers become voices, and how often training should draw each clip."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from affetto_training.corpus.features import Clip

VOICE_SHARE_OF_LONGEST = 0.5


def choose_voices(clips: Sequence[Clip]) -> dict[str, str]:
    """Voice name to speaker, for those with at least half as much audio as the best-recorded.

    The other speakers only lend their words and emotions. A prefix such as `arctic_` is dropped.
    """
    frames = Counter[str]()
    for clip in clips:
        frames[clip.recording.speaker] += len(clip.mel)
    least = VOICE_SHARE_OF_LONGEST * max(frames.values())
    speakers = sorted(speaker for speaker, count in frames.items() if count >= least)
    short = {speaker.rpartition("_")[2]: speaker for speaker in speakers}
    return short if len(short) == len(speakers) else {speaker: speaker for speaker in speakers}


def balanced(weights: Tensor, groups: Tensor, shares: Sequence[float]) -> Tensor:
    """Rescale `weights` so that each group sums to its share."""
    totals = torch.zeros(len(shares)).index_add(0, groups, weights)
    return weights * (torch.tensor(shares) / totals)[groups]

"""Which of a corpus's speakers become voices, and how often training should draw each clip."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor

from affetto_training.corpus.features import Clip

VOICE_SHARE_OF_LONGEST = 0.5


def choose_voices(clips: Sequence[Clip]) -> dict[str, str]:
    """Voice name to speaker, for those with at least half as much audio as the best-recorded.

    The teacher's speakers are all voices, and come first, in the order in which it was given them.
    The other speakers only lend their words and emotions. A prefix such as `arctic_` is dropped.
    """
    frames = Counter[str]()
    for clip in clips:
        frames[clip.recording.speaker] += len(clip.mel) * (not clip.recording.lesson)
    least = max(VOICE_SHARE_OF_LONGEST * max(frames.values()), 1)
    taught = sorted(
        (c.recording.path.name, c.recording.speaker) for c in clips if c.recording.lesson
    )
    speakers = list(dict.fromkeys(speaker for _, speaker in taught))
    speakers += sorted(speaker for speaker, count in frames.items() if count >= least)
    short = {speaker.rpartition("_")[2]: speaker for speaker in speakers}
    return short if len(short) == len(speakers) else {speaker: speaker for speaker in speakers}


def balanced(weights: Tensor, groups: Tensor, shares: Sequence[float]) -> Tensor:
    """Rescale `weights` so that each group sums to its share."""
    totals = torch.zeros(len(shares)).index_add(0, groups, weights)
    return weights * (torch.tensor(shares) / totals)[groups]

"""A manner is all that the teacher changes to play an emotion, as one vector. 0 is neutral."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from affetto_spec.errors import InvalidArgumentError
from affetto_training.teacher.kokoro import style_of
from affetto_training.teacher.network import HALF

SOUND = slice(0, 40)
"""The change of the style's first half, in standard deviations along the axes of real voices."""
COLOUR = slice(40, 47)
"""A filter's gain at each of COLOUR_HZ, in dB."""
EFFORT, CONTRAST = 47, 48
"""What is added to Kokoro's energy curve, and how much its swings grow."""
PROSODY = slice(49, 61)
"""The change of the style's second half."""
SHAPE = slice(61, 65)
"""The fields of `melody.Shape`."""
HEIGHT, SPREAD, FALL, ACCENT = range(61, 65)
LENGTH, STRESS, CLOSURE = range(65, 68)
"""Logs of how much longer the whole line is, its stressed vowels, and its obstruents."""
LEVEL = 68
"""In dB."""
SIZE = 69
TIMBRE = slice(0, PROSODY.stop)
"""All that is not pitch, timing or level."""
COLOUR_HZ = (0, 300, 700, 1400, 2600, 4500, 8000)

SAMPLED_TOKENS = (16, 40, 100)
BORROWED_NAMES = frozenset(
    ["alloy", "aoede", "echo", "fable", "fenrir", "kore", "nova", "onyx", "puck", "sky"]
)
"""Voices that are named after other companies' are left out."""
MIN_VOICES = 8


def voice_axes(voices: Sequence[str]) -> Tensor:
    """Return `(SIZE, style width)`, which turns a manner into a change of style.

    Its rows are the principal axes along which voices of one sex differ.
    """
    kept = [v for v in voices if Path(v).stem.partition("_")[2] not in BORROWED_NAMES]
    if len(kept) < MIN_VOICES:
        raise InvalidArgumentError(
            f"to find emotions, the folder of the first --voice must hold {MIN_VOICES} or more of "
            f"Kokoro's voices; it has {len(kept)}"
        )
    styles = torch.tensor(np.array([[style_of(v, n) for n in SAMPLED_TOKENS] for v in kept]))
    female = torch.tensor([Path(voice).stem[1:2] == "f" for voice in kept])
    offsets = torch.cat([x - x.mean(dim=(0, 1)) for x in (styles[female], styles[~female])])
    axes = torch.zeros(SIZE, 2 * HALF)
    for part, half in ((SOUND, slice(HALF)), (PROSODY, slice(HALF, None))):
        rows = offsets.flatten(0, 1)[:, half]
        _, sizes, directions = torch.linalg.svd(rows, full_matrices=False)
        found = (sizes[:, None] * directions / len(rows) ** 0.5)[: part.stop - part.start]
        axes[part][: len(found), half] = found
    return axes

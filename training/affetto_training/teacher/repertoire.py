"""Every emotion that the teacher plays: those of the actors, and three that no actor gave."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from affetto_training.teacher import manner as parts

WHISPER = "whisper"
BORROWED_TIMBRES: Mapping[str, Mapping[str, float]] = {
    "calm": {"sad": 0.25, "bored": 0.25},
    "surprised": {"happy": 0.6, "fear": 0.25},
    WHISPER: {},
}
"""The shares of acted emotions' changes of timbre that each of these takes."""
DELIVERIES: Mapping[str, Mapping[int, float]] = {
    "calm": {parts.HEIGHT: -1.2, parts.SPREAD: -0.25, parts.LENGTH: 0.12, parts.LEVEL: -5.0},
    "surprised": {
        parts.HEIGHT: 4.0,
        parts.SPREAD: 0.35,
        parts.FALL: -2.5,
        parts.ACCENT: 2.5,
        parts.STRESS: 0.25,
        parts.LENGTH: 0.03,
        parts.LEVEL: 4.0,
    },
    WHISPER: {parts.LENGTH: 0.06, parts.LEVEL: -16.0},
}


def repertoire(emotions: Sequence[str], found: Tensor) -> dict[str, Tensor]:
    """Return each emotion's manners `(voices, SIZE)`. Neutral, the first, is left out."""
    manners = dict(zip(emotions[1:], found[1:], strict=True))
    for name, delivery in DELIVERIES.items():
        made = torch.zeros_like(found[0])
        for other, share in BORROWED_TIMBRES[name].items():
            made[:, parts.TIMBRE] += share * manners.get(other, found[0])[:, parts.TIMBRE]
        made[:, list(delivery)] = torch.tensor(list(delivery.values()))
        manners.setdefault(name, made)
    return manners

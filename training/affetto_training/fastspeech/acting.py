"""How strongly actors played each recording, judged by its pitch and its level."""

import numpy as np
from numpy.typing import NDArray

STRENGTHS = (0.25, 1.9)


def strengths_of(
    arousal: NDArray[np.float64], speakers: NDArray[np.int64], emotions: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return 0 for neutral, and 1 for an emotion's median change from its speaker's neutral.

    `arousal` is `(recordings, 2)`: the logs of the pitch and of the level.
    """
    arousal, strengths = arousal.copy(), np.zeros(len(arousal))
    for own in (speakers == speaker for speaker in np.unique(speakers)):
        neutral = own & (emotions == 0)
        arousal[own] -= arousal[neutral if neutral.any() else own].mean(axis=0)
    arousal /= arousal.std(axis=0) + 1e-6
    for own in (emotions == emotion for emotion in np.unique(emotions) if emotion):
        # Where an emotion hardly moves either, they say little of its strength, which stays near 1.
        usual = np.median(arousal[own], axis=0)
        strengths[own] = np.clip(
            1 + (arousal[own] - usual) @ usual / (usual @ usual + 0.5), *STRENGTHS
        )
    return strengths

"""How each emotion is to be played, where copying the actors is not best.

Chosen by the emotion judge and speaker similarity, on sentences that evaluation does not use.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Direction(NamedTuple):
    strength: float = 1.0
    """Of what the ear asks for."""
    height: float = 0.55
    """Of the actors' rise in pitch. At their 8 semitones, no voice is recognised any more."""
    stretch: float = 1.0
    """Of their durations, or in conversion of the source's."""
    served: float = 1.0
    """Of the trained emotion, in EmoQ-TTS's table or DiEmo-TTS's embedding."""
    spread: float = 0.17
    """The standard deviation of log F0 towards which conversion brings a source."""
    contrast: float = 1.0
    """Of the differences of level in a conversion."""
    prior: float = 0.0
    """Added to its logit in conversion's probe, which is slow to hear a rare emotion."""


Directions = Mapping[str, Direction]

# Listeners mostly take acted sadness for neutral, and anger differs from joy by more than pitch.
EMOQ_TTS: Directions = {
    "sad": Direction(strength=1.7, stretch=1.16, served=1.12),
    "angry": Direction(height=0.36, served=0.94),
    "happy": Direction(strength=0.75, height=0.5),
}
DIEMO_TTS: Directions = {
    "sad": Direction(strength=1.5, stretch=1.1),
    "angry": Direction(height=0.3, served=0.7),
    "happy": Direction(strength=0.75, height=0.5),
}
DIFF_EMOTION_VC: Directions = {
    "neutral": Direction(spread=0.125),
    "sad": Direction(stretch=1.24, spread=0.16, contrast=0.85, prior=1.0),
    "angry": Direction(strength=0.85, height=0.27, stretch=1.15, spread=0.14, contrast=1.3),
    "happy": Direction(strength=0.75, height=0.5, stretch=0.95, spread=0.23),
    "bored": Direction(stretch=1.1, spread=0.11),
    "disgust": Direction(stretch=1.1),
}

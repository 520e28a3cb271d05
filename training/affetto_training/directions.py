"""How each emotion is to be played, where copying the actors is not best.

Chosen by the emotion judge and speaker similarity, on sentences that evaluation does not use.
"""

from typing import NamedTuple


class Direction(NamedTuple):
    strength: float = 1.0
    """Of what the ear asks for."""
    height: float = 0.55
    """Of the actors' rise in pitch. At their 8 semitones, no voice is recognised any more."""
    stretch: float = 1.0
    """Of their durations."""
    served: float = 1.0
    """Of the trained emotion, in EmoQ-TTS's table."""


# Listeners mostly take acted sadness for neutral, and anger differs from joy by more than pitch.
_DIRECTIONS = {
    "sad": Direction(strength=1.7, stretch=1.16, served=1.12),
    "angry": Direction(height=0.36, served=0.94),
    "happy": Direction(strength=0.75, height=0.5),
}


def direction(emotion: str) -> Direction:
    return _DIRECTIONS.get(emotion, Direction())

"""How each emotion is to be played, where copying the actors is not best.

Chosen by the emotion judge and speaker similarity, on sentences that evaluation does not use.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Direction(NamedTuple):
    strength: float = 1.0
    """Scales the change in voice quality that the emotion critic asks for."""
    height: float = 0.55
    """This is the share of the actors' rise in pitch that is learnt."""
    stretch: float = 1.0
    """Scales the actors' durations, or in conversion the source's."""
    melody: float = 1.0
    """Scales the range of the pitch, beyond what the actors do to it."""
    level_db: float | None = None
    """This is the change of level, where the recordings do not tell it."""
    prior: float = 0.0
    """This is added to its logit in conversion's probe, which is slow to hear a rare emotion."""


Directions = Mapping[str, Direction]

# Listeners mostly take acted sadness for neutral, and anger differs from joy by more than pitch.
# EmoDB, the only source of boredom, was recorded with the gain set anew for each take.
SPEECH: Directions = {
    "sad": Direction(strength=1.5, height=1.0, stretch=1.17, melody=0.75),
    "angry": Direction(strength=0.7, height=0.55, stretch=0.92),
    "happy": Direction(strength=0.85, height=0.8, stretch=0.96, melody=1.35),
    "fear": Direction(height=0.8),
    "bored": Direction(level_db=-2.0, melody=0.6),
}
DIFF_EMOTION_VC: Directions = {
    "sad": Direction(stretch=1.24, prior=1.0),
    "angry": Direction(strength=0.85, height=0.3, stretch=1.15),
    "happy": Direction(strength=0.75, stretch=0.95),
    "bored": Direction(stretch=1.1),
    "disgust": Direction(stretch=1.1),
}

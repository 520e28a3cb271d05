"""How the converter plays each emotion, where copying the actors is not best.

Chosen by the emotion judge and speaker similarity, on sentences that evaluation does not use.
"""

from typing import NamedTuple

from affetto_training.fastspeech.examples import Corpus


class Direction(NamedTuple):
    strength: float = 1.0
    """Scales the change in voice quality that the emotion critic asks for."""
    height: float = 0.55
    """This is the share of the actors' rise in pitch that is learnt."""
    stretch: float = 1.0
    """Scales the source's durations."""
    prior: float = 0.0
    """This is added to its logit in the probe, which is slow to hear a rare emotion."""


DIRECTIONS = {
    "sad": Direction(stretch=1.24, prior=1.0),
    "angry": Direction(strength=0.85, height=0.3, stretch=1.15),
    "happy": Direction(strength=0.75, stretch=0.95),
    "bored": Direction(stretch=1.1),
    "disgust": Direction(stretch=1.1),
}


def direction_of(corpus: Corpus, emotion: int) -> Direction:
    return DIRECTIONS.get(corpus.inventory.emotions[emotion], Direction())

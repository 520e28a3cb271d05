"""Intelligibility, sound quality and variety of any text-to-speech function."""

from collections.abc import Callable, Sequence
from statistics import fmean, stdev

from affetto_client import Audio
from affetto_training.evaluation.judges import Judges

Speak = Callable[[str, int], Audio]
"""Text and a seed to audio."""

VARIETY_SENTENCES, VARIETY_SEEDS = 8, 10


def score_speech(
    speak: Speak, sentences: Sequence[str], judges: Judges, seeded: bool = True
) -> dict[str, float]:
    clips = [speak(sentence, seed) for seed, sentence in enumerate(sentences)]
    return {
        **judges.scores(sentences, clips),
        "mean_seconds": fmean(clip.seconds for clip in clips),
    } | ({"length_spread_percent": _length_spread_percent(speak, sentences)} if seeded else {})


def _length_spread_percent(speak: Speak, sentences: Sequence[str]) -> float:
    """Return the standard deviation of one sentence's length over seeds, as a share of its mean."""
    spreads = []
    for sentence in sentences[:VARIETY_SENTENCES]:
        lengths = [speak(sentence, seed).seconds for seed in range(VARIETY_SEEDS)]
        spreads.append(100 * stdev(lengths) / fmean(lengths))
    return fmean(spreads)

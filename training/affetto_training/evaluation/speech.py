"""Intelligibility, sound quality and variety of any text-to-speech function."""

from collections.abc import Callable, Sequence
from statistics import fmean, stdev
from typing import Any

from affetto_client import Audio
from affetto_training.evaluation.judges import Judges

Speak = Callable[[str, int], Audio]
"""Text and a seed to audio."""
Say = Callable[[int, str, float], Audio]
"""From a number, which picks the voice and the seed, a text and a speed, to audio."""

_WORDS = {
    "test": "Done. Run! Skip. Yes. Stop! Next. Hello. Thanks. Sorry. Help! Go! Back. Start. Open. "
    "Close. Save. Send. Play. Left. Down. Good. Fine. Sure. Never. Maybe. Please. Again. Cancel. "
    "Welcome. Goodbye. Listen. Look! Come. Sit. Jump! Push. Drink. Water. Morning. Today. Correct. "
    "Wrong. Finish. Enter. Print. Search. Careful! Quick!",
    "dev": "Catch! Drop. Move! Turn. Stay. Keep. Speak. Smile. Sleep. Walk. Join. Leave. Call. "
    "Check. Black. Green. Hot. Cold. Slow. Fast. Later. Always. Dinner. Coffee. Delete. Repeat. "
    "Perfect! Enough! Hurry! Fire! Home. Lunch. Music. Paper. Thirsty. Strange. Nice. Bad. Lift. "
    "Swim. Stand. Think. Watch! Follow. Begin. Exit. Empty. Safe.",
}
WORDS = {split: words.split() for split, words in _WORDS.items()}
"""None of them sounds just like another common word."""
FAST = 2.0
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


def clarity(say: Say, sentences: Sequence[str], split: str, judges: Judges) -> dict[str, Any]:
    """Whisper hears each word on its own. A short evaluation has two words for each sentence."""
    words = WORDS[split][: 2 * len(sentences)]
    heard = judges.transcribe([say(n, word, 1.0) for n, word in enumerate(words)])
    missed = {
        word: text.strip()
        for word, text in zip(words, heard, strict=True)
        if judges.normalise(word).split() != judges.normalise(text).split()
    }
    fast = [say(n, text, FAST) for n, text in enumerate(sentences)]
    return {
        "single_words_heard_percent": 100 * (1 - len(missed) / len(words)),
        "single_words_missed": missed,
        "wer_at_speed_2_percent": judges.wer_percent(sentences, fast),
    }

"""These words name or plainly imply each of the bundled emotions."""

import re

_WORDS = {
    "neutral": "neutral calm calmly matter-of-fact",
    "happy": "happy happily happiness joy joyful joyous cheerful cheerfully cheery excited "
    "excitedly enthusiastic enthusiastically upbeat delighted lively elated",
    "angry": "angry angrily anger furious furiously mad irate annoyed irritated enraged shouting",
    "sad": "sad sadly sadness sorrowful unhappy mournful melancholy melancholic gloomy depressed "
    "disappointed tearful somber sombre",
    "fear": "fear fearful afraid scared frightened terrified anxious nervous panicked",
    "disgust": "disgust disgusted revolted repulsed",
    "bored": "bored boredom uninterested indifferent monotone",
}
EMOTION_WORDS = {word: emotion for emotion, words in _WORDS.items() for word in words.split()}
_NEGATED = re.compile(
    r"\b(?:not|never|no|without|avoid|less|\w+n't)\b[^.,;:!\n]*?(?=\bbut\b|[.,;:!\n]|$)"
)


def emotion_in(instructions: str, emotions: list[str]) -> str | None:
    """Return the first of `emotions` that free text asks for, unless it asks not to have it."""
    for word in re.findall(r"[\w-]+", _NEGATED.sub("", instructions.lower())):
        if (emotion := word if word in emotions else EMOTION_WORDS.get(word)) in emotions:
            return emotion
    return None

"""The words that name or plainly imply each of the bundled emotions."""

import re
from collections.abc import Sequence

_WORDS = {
    "neutral": "neutral matter-of-fact",
    "calm": "calm calmly soothing soothingly relaxed serene peaceful tranquil gentle gently",
    "happy": "happy happily happiness joy joyful joyous cheerful cheerfully cheery excited "
    "excitedly enthusiastic enthusiastically upbeat delighted lively elated",
    "angry": "angry angrily anger furious furiously mad irate annoyed irritated enraged shouting "
    "shout shouted yell yelling",
    "sad": "sad sadly sadness sorrowful unhappy mournful melancholy melancholic gloomy depressed "
    "disappointed tearful somber sombre",
    "fear": "fear fearful fearfully afraid scared frightened terrified anxious nervous panicked",
    "disgust": "disgust disgusted revolted repulsed",
    "bored": "bored boredom uninterested indifferent monotone",
    "surprised": "surprised surprise amazed astonished shocked startled",
    "whisper": "whisper whispers whispered whispering whispery hushed",
}
EMOTION_WORDS = {word: emotion for emotion, words in _WORDS.items() for word in words.split()}
_STAND_INS = {"calm": "neutral"}
"""What is said in place of an emotion that a model lacks."""
_NEGATED = re.compile(
    r"\b(?:not|never|no|without|avoid|less|\w+n['\u2019]t)\b[^.,;:!\n]*?(?=\bbut\b|[.,;:!\n]|$)"
)


def is_common(emotion: str) -> bool:
    """Tell whether it is among those most often asked for. A corpus's own name counts as one."""
    return EMOTION_WORDS.get(emotion, "neutral") in ("neutral", "happy", "angry", "sad")


def emotion_named(word: str, emotions: Sequence[str]) -> str | None:
    """Return the one of a model's `emotions` that has this name, or else means the same."""
    if (word := word.lower()) in emotions:
        return word
    if not (meant := EMOTION_WORDS.get(word)):
        return None
    alike = [meant, *(e for e in emotions if EMOTION_WORDS.get(e) == meant), _STAND_INS.get(meant)]
    return next((emotion for emotion in alike if emotion in emotions), None)


def emotion_in(instructions: str, emotions: Sequence[str]) -> str | None:
    """Return the first of `emotions` that free text asks for, unless it asks not to have it.

    A whisper comes before any other: "a sad whisper" is whispered.
    """
    names = sorted({*emotions, *EMOTION_WORDS}, key=len, reverse=True)
    pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])"
    words = re.findall(pattern, _NEGATED.sub("", instructions.lower()))
    words.sort(key=lambda word: EMOTION_WORDS.get(word) != "whisper")
    return next(filter(None, (emotion_named(word, emotions) for word in words)), None)

"""What a voice's name means, on every protocol of the gateway.

A name is ours, as `voice`, `voice.emotion` or `model.voice.emotion`, or an operator's alias, or one
of OpenAI's, Riva's or Kokoro's. It may also be a blend of such names.
"""

import re
import reprlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from affetto_spec.capabilities import ModelEntry, split_voice
from affetto_spec.emotions import emotion_named
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.blends import blend_in

Models = Mapping[str, ModelEntry]

WOMAN, MAN = "heart", "michael"
OPENAI = {
    **dict.fromkeys(("alloy", "marin"), WOMAN),
    **dict.fromkeys(("coral", "nova"), "jessica"),
    **dict.fromkeys(("fable", "sage", "shimmer"), "emma"),
    **dict.fromkeys(("cedar", "onyx"), MAN),
    **dict.fromkeys(("ballad", "verse"), "eric"),
    **dict.fromkeys(("ash", "echo"), "liam"),
}
RIVA = {
    **dict.fromkeys(("aria", "female"), WOMAN),
    **dict.fromkeys(("isabela", "sofia"), "jessica"),
    **dict.fromkeys(("louise", "mia"), "emma"),
    **dict.fromkeys(("leo", "male"), MAN),
    **dict.fromkeys(("diego", "jason"), "eric"),
    **dict.fromkeys(("pascal", "ray"), "liam"),
}
KOKORO_LANGUAGES = {"e": "es", "f": "fr", "h": "hi", "i": "it", "j": "ja", "p": "pt", "z": "zh"}
"""By a voice's first letter. The others are English, and leave the language to the text."""
MAX_NAME_CHARACTERS = 200
_RIVA = re.compile(
    r"(?:magpie|chatterbox|english)-[\w-]+(?:\.(?P<language>[a-z]{2})-[a-z]{2})?"
    r"(?:\.(?P<speaker>[a-z]+)(?:-\d+)?(?:[.-](?P<emotion>\w+))?)?"
)
_KOKORO = re.compile(r"[abefhijpz](?P<sex>[fm])_(?P<speaker>[a-z\d]+)(?:\.(?P<emotion>[a-z]+))?")


class Named(NamedTuple):
    model: str | None = None
    voice: str | None = None
    emotion: str | None = None
    borrowed: bool = False
    """The name is another system's, whose voices speak many languages."""
    language: str | None = None

    def options(self, language: str | None) -> dict[str, str | None]:
        voice = "preferred_voice" if self.borrowed else "voice"
        return {voice: self.voice, "language": language or self.language}


def speaking(models: Models, with_clones: bool = True) -> dict[str, ModelEntry]:
    """Return the speech models. Cloned voices are real people's, and are not shown to strangers."""
    found = {}
    for name, model in models.items():
        if model["task"] == "speech":
            shown = [v for v in model["voices"] if with_clones or v not in model["cloned"]]
            languages = {voice: model["languages"][voice] for voice in shown}
            found[name] = model | {"voices": shown, "languages": languages}
    return found


def voices_of(models: Models) -> list[str]:
    return list(dict.fromkeys(voice for model in models.values() for voice in model["voices"]))


def with_emotions(model: ModelEntry, language: str | None = None) -> list[str]:
    """Return a name for each voice in each emotion, for clients that can only choose a voice."""
    endings = ["", *(f".{emotion}" for emotion in model["emotions"][1:])]
    own = (voice for voice in model["voices"] if language in (None, model["languages"][voice]))
    return [voice + ending for voice in own for ending in endings]


def languages_of(model: ModelEntry) -> list[str]:
    return list(dict.fromkeys(model["languages"].values()))


def resolve(name: str | None, models: Models, aliases: Mapping[str, str]) -> Named:
    """`aliases` has its names in lower case. They come first, and other systems' names last."""
    if not name:
        return Named()
    if len(name) <= MAX_NAME_CHARACTERS:
        target = _aliased(name, aliases)
        if named := _own(target, models) or _borrowed(target.lower(), models):
            return named
        stem, emotion = split_voice(target)
        if re.search(r"[+,:]|\)$", stem) and all(weights := blend_in(stem, "VOICE")):
            parts = [
                (resolve(_aliased(x, aliases), models, {}), weight) for x, weight in weights.items()
            ]
            return _blended(parts)._replace(emotion=emotion)
    raise InvalidArgumentError(
        f"VOICE {reprlib.repr(name)} is unknown; give one of {', '.join(voices_of(models))}, "
        "with an emotion after a dot if you want one"
    )


def _blended(parts: Sequence[tuple[Named, float]]) -> Named:
    """The first part is the heaviest, and gives all but the voice."""
    voice = "+".join(f"{part.voice}({round(weight, 4)})" for part, weight in parts if part.voice)
    return parts[0][0]._replace(voice=voice or None)


def _aliased(name: str, aliases: Mapping[str, str]) -> str:
    stem, _, emotion = name.lower().rpartition(".")
    if name.lower() not in aliases and stem in aliases:
        return f"{split_voice(aliases[stem])[0]}.{emotion}"
    return aliases.get(name.lower(), name)


def _own(name: str, models: Models) -> Named | None:
    voices = {voice.lower(): voice for voice in voices_of(models)}
    # Riva's own lists join a voice and its emotion with a hyphen.
    for parts in (name.split("."), re.split(r"[.-]", name)):
        model = parts.pop(0).lower() if parts[0].lower() in models else None
        if not parts:
            return Named(model)
        if len(parts) <= 2 and parts[0].lower() in voices:
            voice, emotion = [*parts, ""][:2]
            exact = voice in voices_of(models)
            return Named(model, voice if exact else voices[voice.lower()], emotion.lower() or None)
    return None


def _borrowed(name: str, models: Models) -> Named | None:
    """These clients often hide an error, so what the models lack gives way to their default."""
    voices, (stem, emotion) = voices_of(models), split_voice(name)
    language = None
    if stem in OPENAI:
        voice = OPENAI[stem]
    elif match := _KOKORO.fullmatch(name):
        stock = voices_of(speaking(models, with_clones=False))
        voice, emotion = match["speaker"], match["emotion"]
        language = KOKORO_LANGUAGES.get(name[0])
        if voice not in stock:
            voice = WOMAN if match["sex"] == "f" else MAN
    elif match := _RIVA.fullmatch(name):
        voice, emotion = RIVA.get(match["speaker"], WOMAN), match["emotion"]
        language = None if match["language"] == "en" else match["language"]
    else:
        return None
    emotions = [
        e for model in models.values() if voice in model["voices"] for e in model["emotions"]
    ]
    felt = emotion_named(emotion or "", emotions)
    return Named(None, voice if voice in voices else None, felt, True, language)

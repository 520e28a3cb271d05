"""A request's voice and language decide each other, and its text decides what they leave open."""

import math
import reprlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from affetto_client.text.structure import Structure, Tag, nested
from affetto_client.text.tracked import Tracked
from affetto_frontend.text.languages.detection import other_language
from affetto_spec.capabilities import split_voice
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import LANGUAGES, code_of, language_of


class Role(NamedTuple):
    voice: str
    language: str


@dataclass(frozen=True)
class Cast:
    """A model's voices, and the one that a request names."""

    model: str
    languages: Mapping[str, str]
    """Each voice's language. The first voice of a language is its default."""
    pitches_hz: Mapping[str, float] = field(default_factory=dict)
    named: str | None = None
    optional: bool = False
    """Whether the named voice gives way to one that speaks the language."""

    def role(self, language: str | None, structure: Structure) -> Role:
        """Return who reads the text outside any element that says otherwise.

        A language that is named is believed, whatever the text looks like.
        """
        language, texts = _unmarked(structure, language)
        for voice, text in texts.items():
            if voice in self.languages:
                self._detected(str(voice), text, bound=True)
        voice = self.named or next(iter(self.languages))
        bound = self.named is not None and not self.optional
        if language is None:
            return self._detected(voice, texts[None], bound)
        return self.checked(voice, language) if bound else self.in_language(language, self.named)

    def checked(self, voice: str, tag: str | None) -> Role:
        if tag is not None and code_of(tag) != self.languages[voice]:
            raise self._refusal(f"the language is {reprlib.repr(tag)}", code_of(tag), voice)
        return Role(voice, self.languages[voice])

    def in_language(self, tag: str, like: str | None) -> Role:
        """Return the voice of this language whose pitch is nearest to that of another."""
        if not (voices := self._speaking(code := code_of(tag))):
            raise self._refusal(f"the language is {reprlib.repr(tag)}", code)
        if like is not None and like in self.pitches_hz:
            wanted_hz = self.pitches_hz[like]
            voices.sort(key=lambda v: (v != like, abs(math.log(self.pitches_hz[v] / wanted_hz))))
        return Role(voices[0], code)

    def _detected(self, voice: str, text: str, bound: bool) -> Role:
        own = self.languages[voice]
        guess = other_language(text, language_of(own))
        if guess and not bound and self._speaking(guess.code):
            return self.in_language(guess.code, self.named)
        if guess and guess.plain:
            error = self._refusal(f"TEXT seems to be in {_name(guess.code)}", guess.code, voice)
            raise InvalidArgumentError(
                f"{error}. To have it read as {_name(own)}, give the language {own}"
            )
        return Role(voice, own)

    def _speaking(self, code: str) -> list[str]:
        return [voice for voice, language in self.languages.items() if language == code]

    def _refusal(self, cause: str, code: str, voice: str = "") -> InvalidArgumentError:
        if voice and (others := self._speaking(code)):
            return InvalidArgumentError(
                f"{cause}, but the voice {voice} speaks {_name(self.languages[voice])}; "
                f"name {' or '.join(others[:3])}, or no voice"
            )
        spoken = (f"{_name(own)} ({own})" for own in dict.fromkeys(self.languages.values()))
        return InvalidArgumentError(f"{cause}, but {self.model} speaks only {', '.join(spoken)}")


def language_in(attributes: Mapping[str, str]) -> str | None:
    return attributes.get("xml:lang") or attributes.get("language") or None


def _unmarked(
    structure: Structure, language: str | None
) -> tuple[str | None, dict[str | None, str]]:
    """Return the document's language, and the text that has none, by the voice that SSML names."""
    texts = defaultdict[str | None, str](str)
    if not structure.tags:
        return language, {None: structure.text.text}
    around: list[tuple[str | None, bool]] = [(None, False)]
    for piece in structure._replace(tags=list(nested(structure.tags, list[Tag]()))).pieces():
        voice, marked = around[-1]
        if isinstance(piece, Tracked):
            texts[voice] += "" if marked else piece.text
        elif piece.attributes is None:
            around.pop()
        else:
            tag = language_in(piece.attributes)
            if piece.name == "speak":
                language = tag or language
            elif piece.name == "voice" and "name" in piece.attributes:
                voice, marked = split_voice(piece.attributes["name"])[0], False
            around.append((voice, marked or tag is not None))
    return language, texts


def _name(code: str) -> str:
    if code in LANGUAGES:
        return LANGUAGES[code].name
    from babel import Locale  # Its data takes 5 MB, which only an error needs.

    return str(Locale("en").languages.get(code, code))

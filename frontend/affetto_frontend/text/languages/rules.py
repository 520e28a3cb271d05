"""The rules that turn a language's text into words."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from affetto_client.text.tracked import Tracked
from affetto_frontend.text.document import Spoken
from affetto_frontend.text.english import latex, rules, sentences, sounds
from affetto_frontend.text.english.numeric import codes, dates, numbers
from affetto_frontend.text.ssml.say_as import Kinds
from affetto_spec.languages import Language, english, language_of


@dataclass(frozen=True)
class Rules:
    """The defaults leave everything to espeak-ng."""

    language: Language
    sentence_ends: Callable[[str], Iterable[int]] = lambda line: ()
    expand: Callable[[Tracked], Tracked] = lambda sentence: sentence
    """It puts a sentence's written forms in words."""
    assign: Callable[[list[Spoken]], list[Spoken]] = list
    """It gives their sounds to the words that espeak-ng would misread."""
    formula: Callable[[str], str] = lambda source: re.sub(r"[\\{}]", " ", source)
    say_as: Kinds | None = None
    latin: bool = False
    """Whether text in another script is refused, and single words of one are transliterated."""


class _EnglishKinds:
    def characters(self, text: str) -> str:
        return numbers.dictated(text)

    def cardinal(self, text: str) -> str | None:
        if not re.fullmatch(rf"-?(?:{numbers.NUMBER})", text):
            return None
        return "minus " * (text[0] == "-") + numbers.quantity(text.lstrip("-"))

    def ordinal(self, text: str) -> str | None:
        match = re.fullmatch(r"(\d[\d,]{0,14})(?:st|nd|rd|th)?", text)
        return numbers.ordinal(match[1]) if match else None

    def fraction(self, text: str) -> str | None:
        match = re.fullmatch(r"(?:(\d{1,9})[+ ])?(\d{1,9})/(\d{1,9})", text)
        return numbers.fraction(*match.groups()) if match else text

    def telephone(self, text: str) -> str | None:
        return codes.telephone(text)

    def year(self, text: str) -> str:
        return numbers.year(text)

    def date(self, day: str | None, month: int, year: str | None, day_first: bool) -> str | None:
        if day is None:
            return f"{dates.MONTHS[month - 1]} {year or ''}"
        return dates.date(month, day, year, day_first)


@cache
def rules_of(code: str) -> Rules:
    if (language := language_of(code)) is english.LANGUAGE:
        steps = sentences.sentence_ends, rules.expand, sounds.assign, latex.spoken
        return Rules(language, *steps, _EnglishKinds(), latin=True)
    if language.wording is None:
        return Rules(language)
    from affetto_frontend.text.forms.rules import Forms  # An English server never loads these.

    forms = Forms(language, language.wording)
    return Rules(language, forms.sentence_ends, forms.expand, say_as=forms.say_as, latin=True)

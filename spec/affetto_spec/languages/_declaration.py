"""What reading needs to know of a language. Training, serving and the client use one object."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_CLAUSE = re.compile(r"(?s)(.*?)(\?[?!]*(?!\w)|[.,;:!](?!\w)|[\u00a1\u00bf\u2014]|$)")


def word_set(spaced: str) -> frozenset[str]:
    return frozenset(spaced.split())


@dataclass(frozen=True, eq=False)
class Wording:
    """The words for written forms that CLDR lacks. A pattern here is matched in lower case."""

    signs: Mapping[str, str]
    """Each sign's name. That of "-" is a hyphen's, and that of "\u2212" a negative number's."""
    to: str
    """The word between the ends of a range, or the sides of a score."""
    to_after: Mapping[str, str]
    """What takes its place in a range that follows one of these words."""
    over: str
    """The word for a slash between numbers that make neither a date nor a fraction."""
    times: str
    """The plural noun for the x in 12x."""
    of: tuple[str, str]
    """The word between millions and what they count, before a consonant and before a vowel."""
    conjunction: str
    cents: Mapping[str, tuple[str, str]]
    """One hundredth and several, by currency code; those under "" serve the other currencies."""
    before_cents: str
    scales: Mapping[str, int]
    """The power of ten that each abbreviation after an amount stands for."""
    fractions: Mapping[int, tuple[str, str]]
    """One part and several, by denominator, where an ordinal does not name them."""
    half: tuple[str, str]
    """A half after a whole number, of a masculine noun and of a feminine one."""
    half_alone: tuple[str, str]
    before_minutes: str
    clock_says_hours: bool
    day_parts: Mapping[int, str]
    """What stands for a.m. or p.m., from each hour of the day on."""
    first_of_month: bool
    """Whether a month's first day is an ordinal."""
    before_dates: str
    """A pattern for the word after which 3/4 is a date, and no fraction."""
    before_clocks: str
    """A pattern for the words after which 9.30 is a time."""
    before_codes: str
    """A pattern for the start of a word after which groups of digits are no amount."""
    before_ordinals: str
    """A pattern for the word after which a degree sign marks an ordinal."""
    ordinal_marks: Mapping[str, str]
    """The pattern for what follows a number, by the ending of the name of CLDR's rule set."""
    roman_marks: str
    """A pattern for those of the marks that may follow a Roman numeral."""
    before_romans: str
    """A pattern for the words, beside names, that a Roman numeral may follow."""
    last_roman_ordinal: int
    """A king or a century with a higher numeral takes a cardinal."""
    feminine: str
    """A pattern for feminine nouns, in the singular and the plural."""
    feminine_articles: str
    plural: str
    """A pattern for the end of a plural noun with which a number above one agrees."""
    small_words: frozenset[str]
    """Words that follow a number without being what it counts."""
    titles: Mapping[str, str]
    """Abbreviations that stand before a name."""
    labels: Mapping[str, str]
    """Abbreviations that stand before a number."""
    abbreviations: Mapping[str, str]
    """The others, which may end a sentence."""
    units: Mapping[str, str]
    """CLDR's name of the unit, for each everyday symbol that CLDR lacks."""
    letters: Mapping[str, str]
    """The names of those letters that, standing alone, would be read as words."""
    number_fixes: tuple[tuple[str, str], ...] = ()
    """Patterns in CLDR's spelling of numbers, each with what espeak-ng reads better."""


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    """Its code in ISO 639-1."""
    name: str
    tag: str
    """The BCP 47 tag of the accent that its voices are trained in."""
    espeak_voice: str
    asks_what: str
    """A pattern for the first words, in lower case, of a question that yes or no cannot answer."""
    code_notice: str = "Code block."
    """What is said in place of a block of code."""
    own_words: frozenset[str] = frozenset()
    """Common words that its neighbours lack."""
    wording: Wording | None = None
    """English has rules of its own instead."""

    def rises(self, text: str) -> Iterator[bool]:
        """Tell, for each question in the text, whether it asks for yes or no.

        Its last clause decides, unless that is only a name or a tag.
        """
        asks_what, before = re.compile(rf"\W*(?:{self.asks_what})\b").match, ""
        for clause, mark in _CLAUSE.findall(text.lower()) if "?" in text else ():
            if mark.startswith("?"):
                yield not (asks_what(clause) or (len(clause.split()) < 3 and asks_what(before)))
            before = clause if mark in ",;:\u2014" else ""

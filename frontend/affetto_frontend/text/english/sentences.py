"""Where English sentences end."""

import re
from collections.abc import Iterator

from affetto_client.text.sentences import (
    CLOSERS,
    OPENERS,
    certain_ends,
    is_abbreviation,
    is_never_last,
    word_before,
)
from affetto_frontend.text.english import places, sounds
from affetto_frontend.text.english.numeric import dates, units
from affetto_frontend.text.english.words import abbreviations, dictionary

_CANDIDATE = re.compile(f"(?<![.!?])([.!?]{{1,20}})[{CLOSERS}]{{0,6}}(?=\\s)")
_WORD_AFTER = re.compile(r"[\s\"'(\[$£€#\u00a7&]{1,12}(\w{0,12})(\.?)")

MAX_SHORTENED_LETTERS = 6
_BEFORE_NAMES = "dep", "arr", "def", "opp", "nr", "ref", "vit"
_IN_AN_ADDRESS = "Apt", "Suite", "Ste", "Unit", "Floor", "Code", "Court", "Reserve"
_AFTER_A_TIME = re.compile(r"[A-Z]{2,4}$|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific")
_SAYING_NO = re.compile(r"(?i)\b(said|says?|is|was|answer(ed)?|voted?|or|yes|oh) no$")


def sentence_ends(text: str) -> Iterator[int]:
    """Yield the offset after each sentence of a line that more text follows."""
    certain, start = set(certain_ends(text)), 0
    for match in _CANDIDATE.finditer(text):
        following = _WORD_AFTER.match(text, match.end())
        before = text[max(match.start() - 24, start) : match.start()].lstrip()
        if match.end() in certain or (
            following
            and not (match[0] == "." and re.fullmatch(r"\d{1,3}", before))
            and _ends(before, match[0], following[1], bool(following[2]))
        ):
            yield (start := match.end())


def _ends(before: str, mark: str, after: str, dotted: bool) -> bool:
    quoted = mark[-1] not in ".!?"
    if mark.startswith(".."):
        return after[:1].isupper() and after != "I"
    if not mark.startswith(".") or quoted:
        return not (quoted and after[:1].islower())  # It goes on in `"Stop!" he said`.
    return _stop_ends(before, after, dotted)


def _is_shortened(word: str) -> bool:
    named = word in places.STREETS or word in places.COUNTIES or f"{word}." in places.STATES
    dated = word in dates.SHORT_DAYS or (word in dates.SHORT_MONTHS and word != "May")
    return named or dated or is_abbreviation(word) or abbreviations.is_known(word)


def _stop_ends(before: str, after: str, dotted: bool) -> bool:
    """With `dotted`, the word after the stop has a stop too."""
    key = (word := word_before(before, len(before)).rpartition("/")[2]).lower()
    if not word or word[-1].isdecimal():
        return True
    measure = bool(re.search(r"\d ?(?:linear )?[\w/]+$", before)) and (
        key == "in" or bool(units.simple(key))
    )
    shortened = _is_shortened(word) and key not in sounds.KNOWN
    if is_never_last(word):
        return False
    if key in abbreviations.NUMBERED and re.match(r"[A-Z]{0,4}\d|[IVX]{2,5}$", after):
        return word == "no" and bool(_SAYING_NO.search(before))
    if not after[:1].isupper():
        # A stop before a small letter or a digit ends a sentence only after a whole word.
        unknown = len(word) <= MAX_SHORTENED_LETTERS and not dictionary.phones(key)
        short_name = word.istitle() and len(word) < 5 and after.islower() and " " in before
        return not (shortened or (measure and after[:1].isalpha()) or unknown or short_name)
    if after.lower() in OPENERS and not (dotted and len(after) == 1):
        return True
    if dotted and word[0].isupper() and len(word) < 6 and (len(after) == 1 or _is_shortened(after)):
        return False  # As in "Fed. R. Civ. P."
    if key in ("a.m", "p.m"):
        return not _AFTER_A_TIME.match(after)
    if len(word) == 1:  # An initial starts a name or follows one, which "plan B" does not.
        initial = re.search(
            r"(?:^|[A-Z][a-z]*\.? |\b(?:by|of|to|and|with) |[\d,:] |\()[A-Z]$", before
        )
        return len(after) > 1 and (measure or not initial) and not re.search(r"\d [NSEW]$", before)
    if key in _BEFORE_NAMES or (
        after.isupper()
        and key in abbreviations.WITH_A_STOP
        and not measure
        and key not in ("min", "max")
        and not dictionary.has(key)
    ):
        return False
    if measure or not shortened or (word.islower() and "." not in word and len(after) > 1):
        return not (key in abbreviations.NUMBERED and len(after) == 1)
    closes_a_name = (
        word in abbreviations.AFTER_NAMES or word in places.STREETS or dictionary.has(word)
    )
    goes_on = word in abbreviations.TITLES or after.isupper() or after in _IN_AN_ADDRESS
    return closes_a_name and "." not in word and not goes_on

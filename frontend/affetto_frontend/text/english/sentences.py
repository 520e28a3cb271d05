"""Where English sentences end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from affetto_client.text.sentences import (
    CLOSERS,
    OPENERS,
    certain_ends,
    is_abbreviation,
    is_never_last,
    word_before,
)
from affetto_frontend.text.english import places
from affetto_frontend.text.english.numeric import dates, units
from affetto_frontend.text.english.words import abbreviations, dictionary, terms

_CANDIDATE = re.compile(f"(?<![.!?])([.!?]{{1,20}})[{CLOSERS}]{{0,6}}(?=\\s)")
_WORD_AFTER = re.compile(r"[\s\"'(\[$£€#\u00a7&]{1,12}(\w{0,12})(\.?)")

_BRACKETED_NUMBER = re.compile(r" \([$£€]?\d(?!\d?\))")

MAX_SHORTENED_LETTERS = 6
MAX_WORDLIKE_LETTERS = 4
"""An abbreviation this short may be in the dictionary, as "opt" and "no" are."""
_INITIAL = re.compile(
    r"(?:^|[A-Z][a-z']*\.? |\b(?:by|of|to|and|with|c/o|for|from) |[\d,:] |\()[A-Z]$"
)
"""An initial starts a name or follows one, which "plan B" does not."""
_BEFORE_NAMES = "dep", "arr", "def", "opp", "nr", "ref", "vit"
_IN_AN_ADDRESS = "Apt", "Suite", "Ste", "Unit", "Floor", "Code", "Court", "Reserve"
_LAWS = "Code", "Stat", "Laws", "Ann"
_AFTER_A_TIME = re.compile(r"[A-Z]{2,4}$|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific")
_SAYING_NO = re.compile(r"(?i)\b(said|says?|is|was|answer(ed)?|voted?|or|yes|oh) no$")


class _Stop(NamedTuple):
    before: str
    """The end of the sentence so far."""
    word: str
    after: str
    """The next word."""
    dotted: bool
    """The next word has a stop too."""
    cased: bool
    """The sentence began with a capital, so the next one would."""

    @property
    def ends_measure(self) -> bool:
        unit = self.word == "in" or units.simple(self.word.lower())
        return bool(unit and re.search(r"\d(?:[a-z]{2})? ?(?:linear )?[\w/]+$", self.before))


def sentence_ends(text: str) -> Iterator[int]:
    """Yield the offset after each sentence of a line that more text follows."""
    certain, start = set(certain_ends(text)), 0
    for match in _CANDIDATE.finditer(text):
        if match.end() in certain or _ends(match, start):
            yield (start := match.end())


def _ends(mark: re.Match[str], start: int) -> bool:
    if not (following := _WORD_AFTER.match(text := mark.string, mark.end())):
        return False
    after, quoted = following[1], mark[0][-1] not in ".!?"
    if mark[0].startswith(".."):
        return after[:1].isupper() and after != "I"
    if mark[0] != ".":
        return not (quoted and after[:1].islower())  # It goes on in `"Stop!" he said`.
    before = text[max(mark.start() - 24, start) : mark.start()].lstrip()
    word = word_before(before, len(before)).rpartition("/")[2]
    if not word or word[-1].isdecimal():
        return not re.fullmatch(r"\d{1,3}", before)  # That would be an item's number.
    if is_never_last(word):
        return False
    if word.islower() and _BRACKETED_NUMBER.match(text, mark.end()):
        return len(word) > MAX_WORDLIKE_LETTERS and dictionary.has(word)
    if word.lower() in abbreviations.NUMBERED and re.match(r"[A-Z]{0,4}\d|[IVX]{2,5}$", after):
        return word == "no" and bool(_SAYING_NO.search(before))
    cased = text[start : start + 4].lstrip(" \"'(")[:1].isupper()
    stop = _Stop(before, word, after, bool(following[2]), cased)
    return _ends_before_a_capital(stop) if after[:1].isupper() else _ends_before_others(stop)


def _is_shortened(word: str) -> bool:
    named = word in places.STREETS or word in places.COUNTIES or f"{word}." in places.STATES
    dated = word in dates.SHORT_DAYS or (word in dates.SHORT_MONTHS and word != "May")
    known = named or dated or is_abbreviation(word) or abbreviations.is_known(word)
    return known and word.lower() not in terms.NOISES


def _ends_before_others(stop: _Stop) -> bool:
    """A stop before a small letter or a digit ends a sentence only after a whole word."""
    before, word, after, _, cased = stop
    if _is_shortened(word) or (stop.ends_measure and after[:1].isalpha()):
        return False
    if len(word) <= MAX_SHORTENED_LETTERS and not dictionary.phones(word.lower()):
        return False
    if after[:1].isdecimal() and word.title() in dates.SHORT_MONTHS:
        return word.title() == "May"
    could_start = not (after.islower() and cased)
    return could_start or len(word) > MAX_WORDLIKE_LETTERS or " " not in before


def _ends_before_a_capital(stop: _Stop) -> bool:
    before, word, after, dotted, _ = stop
    key, initial_follows = word.lower(), len(after) == 1
    if dotted and after in ("No", "Nos") and word.istitle() and len(word) < 5:
        return False  # As in "Pat. No. 7".
    if after.lower() in OPENERS and not (dotted and initial_follows):
        return True
    if dotted and word.istitle() and len(word) < 6 and (initial_follows or _is_shortened(after)):
        return False  # As in "Fed. R. Civ. P."
    if dotted and f"{word}." in places.STATES and len(after) < 6 and not dictionary.has(after):
        return False
    if key in ("a.m", "p.m"):
        return not _AFTER_A_TIME.match(after)
    if len(word) == 1:
        measured = stop.ends_measure and word not in places.COMPASS
        return not initial_follows and (measured or not _INITIAL.search(before))
    if word == "St" and re.search(r"\d[A-Z]? St$", before):
        return False  # After a house's number, it is a saint.
    if stop.ends_measure:
        return not re.fullmatch("[NS][EW]|[NSEW]", after)
    if re.search(r"\d-[a-z]{2,3}$", before) or (after in _LAWS and not dictionary.has(word)):
        return False  # As in "a 220-lb. QB" and "Veh. Code".
    if key in _BEFORE_NAMES or re.search(r"(?:,|\bin) Co$", before):
        return False
    if not _is_shortened(word):
        return not (key in abbreviations.NUMBERED and initial_follows)
    if word.islower() and "." not in word:
        return not (initial_follows or (after.isupper() and not dictionary.has(key)))
    last = word in abbreviations.AFTER_NAMES or word in places.STREETS or dictionary.has(word)
    goes_on = word in abbreviations.TITLES or after.isupper() or after in _IN_AN_ADDRESS
    return last and "." not in word and not goes_on

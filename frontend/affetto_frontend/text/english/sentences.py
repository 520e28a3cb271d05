"""Where English sentences end."""

import re
from collections.abc import Iterator

from affetto_client.text.sentences import (
    CLOSERS,
    OPENERS,
    certain_ends,
    is_abbreviation,
    is_never_last,
    numbers_an_item,
    word_before,
)

_CANDIDATE = re.compile(f"(?<![.!?])([.!?]{{1,20}})[{CLOSERS}]{{0,6}}(?=\\s)")
_WORD_AFTER = re.compile(r"[\s\"'(\[$£€#]{1,12}(\w{0,12})")

# fmt: off
BEFORE_A_NUMBER = {
    "no", "nos", "fig", "figs", "vol", "ch", "sec", "p", "pp", "apt", "ext", "art", "eq", "ver",
    "tel", "ref", "est", "op", "rm", "ste", "c", "max", "min", "avg", "pg", "para", "ep",
    "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec",
    "mon", "tue", "tues", "wed", "thu", "thur", "thurs", "fri", "sat", "sun",
}
OFTEN_INSIDE = {
    "etc", "inc", "ltd", "corp", "co", "jr", "sr", "st", "dr", "ave", "rd", "blvd", "ln", "hwy",
    "ct", "pl", "dept", "govt", "univ", "bros", "al", "a.m", "p.m", "ft", "lb", "lbs", "oz", "hr",
    "hrs", "mins", "tsp", "tbsp", "sq", "yr", "yrs", "mi", "pt", "qt", "gal", "mph", "misc",
    "jan", "feb", "apr", "aug", "sept", "oct", "nov", "dec", "mon", "tue", "tues", "thu", "thurs",
    "fri",
}
# fmt: on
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
            and not (match[0] == "." and numbers_an_item(before, len(before)))
            and _ends(before, match[0], following[1])
        ):
            yield (start := match.end())


def _ends(before: str, mark: str, after: str) -> bool:
    quoted = mark[-1] not in ".!?"
    if mark.startswith(".."):
        return after[:1].isupper() and after != "I"
    if not mark.startswith(".") or quoted:
        return not (quoted and after[:1].islower())  # It goes on in `"Stop!" he said`.
    key = (word := word_before(before, len(before))).lower()
    if not (is_abbreviation(word) or key in BEFORE_A_NUMBER or key in OFTEN_INSIDE):
        return True
    opens = after[:1].isupper() and after.lower() in OPENERS
    if is_never_last(word):
        return False
    if after[:1].isdecimal() and key in BEFORE_A_NUMBER:
        return word == "no" and bool(_SAYING_NO.search(before))
    if word in ("Sat", "Sun", "Wed") and after[:1].islower():
        return False
    if key in ("a.m", "p.m") and _AFTER_A_TIME.match(after):
        return False
    if key in ("dr", "st") or ("." in word and key not in OFTEN_INSIDE):
        return opens
    if len(word) == 1:  # An initial starts a name or follows one, which "plan B" does not.
        initial = re.search(r"(?:^|[A-Z][a-z]*\.? |\b(?:by|of|to|and|with) |\d )[A-Z]$", before)
        return opens or (after[:1].isupper() and len(after) > 1 and not initial)
    return key not in OFTEN_INSIDE or (after[:1].isupper() and after not in ("Apt", "Suite"))

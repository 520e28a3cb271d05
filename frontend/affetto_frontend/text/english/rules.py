"""The rules for one sentence run in this order, with the most specific first."""

import re

from affetto_client.text.tracked import Rewrite, Tracked
from affetto_frontend.text.english import abbreviations, addresses, capitals, signs
from affetto_frontend.text.english.context import follows
from affetto_frontend.text.english.numeric import amounts, codes, dates, numerals, pairs
from affetto_frontend.text.english.numeric.numbers import (
    NUMBER,
    bare,
    ordinal,
    plural,
    quantity,
    year,
)

_COUNTS = r" (?:people|men|women|children|(?!(?:was|has|is|as|\w+ss|[a-z]+ies)\b)[a-z]{3,}s)\b"


def _number(match: re.Match[str]) -> str:
    """A number such as 1500 is a year, unless it counts something."""
    counts = re.match(_COUNTS, match.string[match.end() : match.end() + 24])
    dated = follows(match, r"\b(?i:in|the|since|of|by|from|until|his|her|its|their) ")
    return quantity(match[0]) if counts and not dated and len(match[0]) == 4 else bare(match[0])


_WITH_DIGITS: list[tuple[str, Rewrite]] = [
    *abbreviations.BEFORE_NUMBERS,
    *dates.NUMERIC_RULES,
    *codes.TELEPHONE_RULES,
    *pairs.RANGE_RULES,
    *dates.RULES,
    *addresses.STREET_RULES,
    *codes.LABEL_RULES,
    *pairs.SIGN_RULES,
    *amounts.RULES,
    *pairs.SLASH_RULES,
    (r"'?\b([12]\d\d0|[1-9]0)'?s\b", lambda match: plural(year(match[1]))),
    (r"\b(\d{1,3}(?:,\d{3}){1,4}|\d{1,12})(?i:st|nd|rd|th)\b", lambda match: ordinal(match[1])),
    (r"(?<!\w)'(\d\d)\b", lambda match: year(match[1])),
    (r"(?<=\d) ?/ ?(?=\d)", "over"),
    (r"(?<=\d):(?=\d)", "to"),
    *codes.MIXED_RULES,
    (NUMBER, _number),
]


def expand(sentence: Tracked) -> Tracked:
    """Return the sentence in words. Letters that are said by name are joined by hyphens."""
    had_digits = any(map(str.isdecimal, sentence.text))
    if re.search(r"[.@/\\:]\S", sentence.text):
        sentence = sentence.rewritten(addresses.RULES, apart=True)
    sentence = sentence.rewritten([*signs.BEFORE_NUMBERS, *dates.NAME_RULES], apart=True)
    if had_digits:
        # The sign stays for now, since it shows that the digits name something.
        sentence = sentence.sub(r"(?i)(?:\bnumber )?#(?=\d)", "number #", apart=True)
        sentence = sentence.rewritten(_WITH_DIGITS, apart=True).sub(r"(?<=number )#", "")
    for rules in (abbreviations.RULES, numerals.RULES, capitals.RULES, signs.RULES):
        sentence = sentence.rewritten(rules, apart=True)
    return sentence.rewritten(signs.PAUSES)

"""The rules for one sentence run in this order, with the most specific first."""

import re

from affetto_client.text.tracked import Rewrite, Tracked
from affetto_frontend.text.english import addresses, places, signs
from affetto_frontend.text.english.context import PLURAL, follows, precedes
from affetto_frontend.text.english.numeric import (
    codes,
    dates,
    measures,
    money,
    notation,
    numerals,
    pairs,
    slashes,
)
from affetto_frontend.text.english.numeric.numbers import (
    NUMBER,
    bare,
    digits,
    ordinal,
    paired,
    plural,
    quantity,
    year,
)
from affetto_frontend.text.english.words import abbreviations, capitals, shorthand, voiced

_CITED = r"\b(?!Ratio|Mix|Dilute|Use)[A-Z][a-z]+\.? (?!1$)\d+"
"""A chapter and a verse are not a ratio."""
Rules = list[tuple[str, Rewrite]]


def _number(match: re.Match[str]) -> str:
    """A number such as 1500 is a year, unless it counts something."""
    number = match[0]
    counts = precedes(match, rf" (?![a-z]+ies\b){PLURAL}")
    dated = follows(match, r"\b(?i:in|the|since|of|by|from|until|his|her|its|their) ")
    if re.fullmatch(r"\d{3,4}(?!00)\d\d", number) and not codes.counts(match):
        return digits(number)  # An amount this long would have commas.
    if (
        re.fullmatch(r"10\d\d", number)
        and (follows(match, "[Ii]n ") or precedes(match, r" A\.?D"))
        and not counts
    ):
        return year(number)
    return quantity(number) if counts and not dated and len(number) == 4 else bare(number)


_NUMBERS: Rules = [
    # The sign stays for now, since it shows that the digits name something.
    (r"(?i)(?:\bnumber )?# ?(?=[A-Z]{0,4}-?\d)", "number #"),
    (r"\u00a7(\u00a7?) ?", lambda match: f"section{'s' * len(match[1])} "),
    *notation.RULES,
    *dates.NUMERIC_RULES,
    *codes.TELEPHONE_RULES,
    *places.DIGIT_RULES,
    *pairs.RANGE_RULES,
    *dates.RULES,
    *pairs.SIGN_RULES,
    *money.RULES,
    *codes.LABEL_RULES,
    *notation.BASE_RULES,
    *measures.RULES,
    *notation.POWER_RULES,
    *slashes.RULES,
    (r"\b1(00|,?000)s\b", lambda match: "hundreds" if match[1] == "00" else "thousands"),
    (r"'?\b([12]\d\d0|[1-9]0)'?s\b", lambda match: plural(year(match[1]))),
    (r"(?<![A-Za-z\d.])(\d{1,3})s\b", lambda match: plural(paired(match[1]))),
    (r"\b(\d{1,3}(?:,\d{3}){1,4}|\d{1,12})(?i:st|nd|rd|th)\b", lambda match: ordinal(match[1])),
    (r"(?<!\w)'(\d\d)\b", lambda match: year(match[1])),
    (r"(?<=\d) ?/ ?(?=\d)", "slash"),
    (r"(?<=\d):(?=\d)", lambda match: "," if follows(match, _CITED) else "to"),
    *codes.MIXED_RULES,
    (NUMBER, _number),
    (r"(?<=number )#", ""),
]
_REPEATED: Rules = [
    # A contract says a number twice, as in "two (2) years".
    (
        r" \((\d{1,3})\)",
        lambda m: "" if follows(m, rf"(?i:\b{quantity(m[1]).replace(' ', '.')})") else None,
    ),
]
_STEPS: list[tuple[str, Rules]] = [
    (r"[A-Za-z]-[A-Za-z]", voiced.HYPHEN_RULES),
    (r"\*", voiced.STAR_RULES),
    (r"[.@/\\:]\w", addresses.RULES),
    (r"[^\w\s.,'\"!?;:-]|\s[-:]|v\d", signs.BEFORE_NUMBERS),
    (r"BIC|SWIFT", codes.BANK_RULES),
    (r".[A-Z]", places.RULES),
    (r"\.[ ,)\w]", abbreviations.DOTTED_RULES),
    (r"[A-Z][A-Za-z]{1,5}\.? ", abbreviations.TITLE_RULES),
    (r"\d", shorthand.DIGIT_RULES),
    (r"[A-Z][-+\u2212]", shorthand.SIGN_RULES),
    (
        r"(?i)([a-z])\1\1|[ahkowy]{2}|[aeo]h|h[ae]h|lol|[hr]m|mh|ss?t\b|ft\b|rr\b|ssh|gh\b|mm\b|hh",
        voiced.RULES,
    ),
    ("", [*shorthand.RULES, *abbreviations.RULES]),
    (r"[A-Z]| (?:mon|tue|wed|thu|fri|sat)", dates.NAME_RULES),
    (r"[a-z] \(\d", _REPEATED),
    (r"\$\D|[A-Z]/[A-Z]", money.SIGN_RULES),
    (r"\d", _NUMBERS),
    (r"\^", notation.POWER_RULES),
    (r"illion|ousand|per |s a |/", measures.LATER_RULES),
    (r"\b(?:[IVXLCDM]|WW|[ivx]{1,4}\b)", numerals.RULES),
    (r"[A-Z][A-Z.&/']|[a-z][A-Z]", capitals.RULES),
    (r"[^A-Za-z\s.,'\"!?;:-]|[a-z]\.[a-z]", signs.RULES),
]
"""Rules run only on a sentence in which their pattern is found, so ordinary text passes few."""
_COMPILED = [(re.compile(needed), rules) for needed, rules in _STEPS]


def expand(sentence: Tracked) -> Tracked:
    """Return the sentence in words. Letters that are said by name are joined by hyphens."""
    for needed, rules in _COMPILED:
        if needed.search(sentence.text):
            sentence = sentence.rewritten(rules, apart=True)
    return sentence.rewritten(signs.PAUSES)

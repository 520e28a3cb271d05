"""Other ways to write a number are put into the usual one, or into words, before it is read."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import follows, mentions, precedes, starts_noun
from affetto_frontend.text.english.numeric.numbers import digits, letters, ordinal, paired

_CALIBRES = "22", "32", "38", "44", "45", "357"


def _grouped(match: re.Match[str]) -> str | None:
    """Groups of three may be divided by stops, apostrophes or spaces."""
    whole, decimals = match.groups()
    spaced, dotted = " " in whole, whole.count(".") == 1
    priced = (follows(match, r"(?:[$£€]|\b[A-Z]{3}) ?") and len(whole) < 7) or precedes(
        match, " ?(?:€|EUR|kr)"
    )
    if (spaced and not (whole.endswith("000") or priced)) or (dotted and not decimals):
        return None
    return re.sub(r"\D", ",", whole) + (f".{decimals[1:]}" if decimals else "")


def _power(match: re.Match[str]) -> str | None:
    exponent = match[1].strip("()").replace("\u2212", "-")
    if charge := re.fullmatch(r"(\d?)([+-])", exponent):
        return f" {charge[1]} {'plus' if charge[2] == '+' else 'minus'}"
    if exponent.isdecimal() and follows(match, r"[a-z]{4}[.,;]?|[.,;\"]"):
        return ""  # This marks a footnote.
    if follows(match, r"(?:^|\s)") and precedes(match, "[A-Z]"):
        return f"{exponent} "  # This is an isotope's mass.
    named = {"2": " squared", "3": " cubed"}.get(exponent)
    return named or f" to the power of {exponent.replace('-', 'minus ').replace('+', '')}"


def _masked(match: re.Match[str]) -> str:
    told = follows(match, r"(?i:ending|ends)(?: in| with)? ")
    return "ending in " * (not told) + digits(match[1])


def _subsections(match: re.Match[str]) -> str:
    """Read a provision such as 12(b)(6) in one breath."""
    parts = re.findall(r"\w+", match[2])
    said = (
        letters(part)
        if len(part) == 1 and part.isalpha() and part != "i"
        else f"({part})"
        if part == "i"
        else part
        for part in parts
    )
    number = paired(match[1]) if match[1].isdecimal() else match[1]
    return " ".join([number, *said]).replace("(i)", "one")


def _average(match: re.Match[str]) -> str | None:
    batting = mentions(
        match, r"bat\w*|hit\w*|slugg\w+|average|OPS|OBP|percentage|over|under|above|below"
    )
    if len(match[1]) == 3 and (
        batting or precedes(match, " (?:average|batting|hitter|record|ball)")
    ):
        return None if follows(match, r"\bp\b.{0,20}") else paired(match[1])
    calibre = precedes(match, r"[ -](?:calib|Magnum|Special|revolver|rifle|pistol)")
    calibre = calibre or (match[1] in _CALIBRES and follows(match, r"\b(?:an?|the|his|her|my) "))
    return paired(match[1]) if calibre and not precedes(match, r" (?:level|percent)|%") else None


def _before_a_number(match: re.Match[str]) -> str | None:
    """The stop is silent in ID.4 and F.4th, and n.7 is a note."""
    if match[1] == "n":
        return "note "
    return None if precedes(match, r"\d\d\b") and len(match[1]) == 1 else f"{match[1]} "


def _starred(match: re.Match[str]) -> str | None:
    if precedes(match, " (?:hotel|resort|review|rating|restaurant)"):
        return " star"
    return (
        " not out" if mentions(match, r"on|made|scored|hit|with|unbeaten|stumps|innings") else None
    )


_EXPONENT = r"\^(\d?[+-](?![\w(])|[-+\u2212]?(?:\d{1,9}(?:\.\d+)?|[A-Za-z]\w{0,9})|\([^()]{1,20}\))"
_MASK = r"(?:[*\u2022#]{2,20}|[xX]{3,20})"
RULES: list[tuple[str, Rewrite]] = [
    (
        rf"(?<![\w*])\(?{_MASK}(?:[-) ]{{1,2}}(?:{_MASK}|[xX]{{2}})){{0,4}}[- ]?(\d{{2,6}})\b",
        _masked,
    ),
    (
        r"(?:(?<=account )|(?<=card )|(?<=ending )|(?<=ending in ))(?:\.{3}|[x*-]|xx|XX)(\d{4})\b",
        _masked,
    ),
    (
        r"(?<![\d.,])(?<!\d )([1-9]\d{0,2}(?:(?:\.\d{3}){1,4}|(?:'\d{3}){1,4}|(?: \d{3}){1,4}))"
        r"(,\d\d?|(?<!\.\d{3})\.\d\d?)?(?![\d']|[ .,]\d)",
        _grouped,
    ),
    (
        r"(?<![\d.,])(\d{1,9}),(\d\d?)(?= ?(?:€|EUR|%|kg\b|km\b))"
        r"|(?:(?<=[€$])|(?<=[€$] ))(\d{1,9}),(\d\d)(?![\d,])",
        lambda match: match[0].replace(",", "."),
    ),
    (
        r"(?<![\w.-])(\d+(?:\.\d+)?)[eE]"
        r"([-+\u2212]\d{1,3}|(?<=\.\de)\d\d?|(?<=\.\d\de)\d\d?|(?<=\.\d{3}e)\d\d?|(?<=\.\d{4}e)\d\d?"
        r"|(?<=\b\de)\d\d?)\b(?![\w-])",
        r"\1 times 10^\2",
    ),
    (r"(?<=\d) ?[x\u00d7*\u00b7] ?(?=10[\^\u00b2\u00b3])", " times "),
    (
        r"(?<![\w.])(\d{1,4}(?:\.\d{1,4})?[A-Za-z]?)"
        r"((?:\((?:\d{1,2}|[A-Za-z]|[ivx]{2,4})\)){1,5})(?<!\d-\d\(\d\))",
        _subsections,
    ),
    (r"(?<![\w.])\.(\d{3})/\.(\d{3})/\.(\d{3})\b", lambda m: ", ".join(map(paired, m.groups()))),
    (
        r"(?:(?<=\b[A-Z]\.)|(?<=Supplement )|(?<=Restatement \()|(?<=\bSo\. ))([23])d\b",
        lambda match: f" {ordinal(match[1])}",
    ),
    (r"(?<![\w.])([A-Z]{1,3}|n)\.(?=\d{1,2}(?:th|d)?\b(?!\.\d))", _before_a_number),
    (r"(?<=\d) ?[\u2605\u2b50]", lambda match: " star" if starts_noun(match) else " stars"),
    (r"(?<![\w.])\.(\d{2,3})\b", _average),
    (r"(?<=\d)\*(?![\w*(]| ?\d)", _starred),
]
BASE_RULES: list[tuple[str, Rewrite]] = [(rf"(?<=\d){_EXPONENT}", _power)]
"""A number's exponent is read before its unit, and any other after, since it may be a unit's."""
POWER_RULES: list[tuple[str, Rewrite]] = [
    (_EXPONENT, _power),
]

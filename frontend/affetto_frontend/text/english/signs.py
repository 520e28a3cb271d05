"""Symbols are read as words, and dashes, brackets and ellipses as pauses."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import either, follows, precedes
from affetto_frontend.text.english.numeric.numbers import letters

# fmt: off
WORDS = {
    "<=": "is less than or equal to", ">=": "is greater than or equal to",
    "\u2264": "at most",
    "\u2265": "at least", "!=": "is not equal to", "\u2260": "is not equal to", "\u2248": "about",
    "\u00b1": "plus or minus", "+/-": "plus or minus", "->": "to", "=>": "to", "\u2192": "to",
    "==": "equals", "=": "equals", "\u00f7": "divided by", "\u00d7": "times", "&&": "and",
    "\u221a": "the square root of", "\u00b2": "squared", "\u00b3": "cubed", "\u2122": "",
    "\u00ae": "",
}
# fmt: on
_AMOUNT = r" ?[$£€]?\.?\d"


def _comparison(match: re.Match[str]) -> str | None:
    if precedes(match, _AMOUNT) or (precedes(match, r" ?\w\b") and follows(match, r"\b\w ?")):
        counted = not follows(match, r"(?:\b\w|\d) ?")
        return "less than" if match[0] == "<" else "more than" if counted else "greater than"
    return "," if match[0] == ">" and follows(match, r"\w ") else " "


def _star(match: re.Match[str]) -> str:
    if (
        follows(match, r"\w ")
        and precedes(match, r" \w")
        and not follows(match, r"(?i:press|dial|the|an?|enter|key|select|by|with) ")
    ):
        return "times"
    return "star" if follows(match, r"(?:^|[\s(\"]|\b\d)") else ""


BEFORE_NUMBERS: list[tuple[str, Rewrite]] = [
    (r"\b([A-Z]{2,4})v(?=\d)", lambda match: letters(f"{match[1]}v")),
    (r"(?:^|(?<=\bis )|(?<=\bare )|(?<=\bbe ))([<>])=", lambda m: WORDS[m[0]].removeprefix("is ")),
    (r"\b([CF])#|\b(C)\+\+", lambda m: f"{m[1]} sharp" if m[1] else "C plus plus"),
    (
        r"(?<=[\w)])\^(-?\w+)",
        lambda m: {"2": "squared", "3": "cubed"}.get(m[1], f"to the power of {m[1]}"),
    ),
    (r"(?<![\w-])--(?=[a-z]{2})", "dash dash "),
    (r"(?<=\w )-([a-zA-Z]{1,2})\b(?!-)", lambda match: f"dash {letters(match[1])}"),
    (r"~ ?(?=[$£€]?\d)", "about "),
    (r"(?<![<=>-])[<>](?![<=>])", _comparison),
]
RULES: list[tuple[str, Rewrite]] = [
    (either(WORDS), lambda match: WORDS[match[0]]),
    (r"\+", "plus"),
    (r"&", "and"),
    (r"\*", _star),
    (r"(?<!\w)#(?=[A-Za-z])", "hashtag"),
    (r"(?<![^ ])#(?![^ .,])", "the pound key"),
    (r"(?<=\b(?:his|him))/(?=her\b)|(?<=\bhe)/(?=she\b)|(?<=\byes)/(?=no\b)", "or"),
    (r"(?<=[\w ])/(?=[\w ])", "slash"),
    (r"(?<=[^\W_])_(?=[^\W_])", " "),
    (r"(?<=[a-z]{2})\.(?=[a-z]{2})", "dot"),
]
PAUSES: list[tuple[str, Rewrite]] = [
    (r"\(\)|\[\]", ""),
    (r"(?<=\w)\((s)\)", 1),
    (r"\.{2,}(?=[\"')]*$)", "."),
    (r" ?(?:\.{2,}|\. \. \.|[\u2013\u2014\u2015]+|-{2,}| - |[()\[\]{}]) ?", ", "),
    (r"\.(?= )", ""),
    (r"(?<=[,;:!?])(?: ?,)+|^[, ]+|,[, ]*(?=[.;:!?]|\"[.,]|\"$)|, $", ""),
    (r" +(?=,)", ""),
]

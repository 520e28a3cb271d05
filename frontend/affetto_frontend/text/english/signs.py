"""Symbols are read as words, and dashes, brackets and ellipses as pauses."""

import re
import unicodedata

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text import espeak
from affetto_frontend.text.english.context import either, follows, precedes
from affetto_frontend.text.english.numeric import money
from affetto_frontend.text.english.numeric.numbers import letters

# fmt: off
WORDS = {
    "<=": "is less than or equal to", ">=": "is greater than or equal to",
    "\u2264": "at most",
    "\u2265": "at least", "!=": "is not equal to", "\u2260": "is not equal to", "\u2248": "about",
    "\u00b1": "plus or minus", "+/-": "plus or minus", "->": "to", "=>": "to", "\u2192": "to",
    "==": "equals", "=": "equals", "\u00f7": "divided by", "\u00d7": "times", "&&": "and",
    "\u221a": "the square root of", "\u00b2": "squared", "\u00b3": "cubed", "\u2122": "",
    "\u00ae": "", "-->": "to", "\u21d2": "implies", "\u2194": "to and from",
    "\u21cc": "is in equilibrium with",
    "\u2191": "up", "\u2193": "down", "\u2208": "in", "\u2211": "the sum of", "\u2206": "delta",
    "\u222b": "the integral of", "\u221d": "is proportional to", "\u2234": "therefore",
    "\u00a7\u00a7": "sections", "\u00b6\u00b6": "paragraphs", "\u2020": "", "\u2021": "",
    "\u266f": "sharp", "\u266d": "flat", "\u2609": "sun", "\u22c5": "times", "\u2713": "check",
    "^": "caret", "|": ",", "@": "at", "\u2212": "minus",
}
# fmt: on
_AMOUNT = r" ?[-$£€]?\.?\d"
_COMPARED = r"(?:\b(?:is|are|was|be|of|if|for|aged?|\d+|[a-z])|s) "
_KEYED = r"(?i:press|dial|enter|hit|by|with|then|or|and|the) "
_PEOPLE = (
    r"(?i:child|children|baby|babies|infants?|kids|adults|patients|those|aged?s?|anyone|people"
    r"|women|men) "
)


def _comparison(match: re.Match[str]) -> str:
    """Before a number or between two letters the sign is always said."""
    name = {"<": "less than ", ">": "greater than "}[match[0]]
    letter_before = follows(match, r"(?:\b[A-Za-z]|\d) ?")
    if not (precedes(match, _AMOUNT) or (letter_before and precedes(match, r" ?[A-Za-z]\b"))):
        spaced = follows(match, r"\w ") and precedes(match, r" \w")
        path = precedes(match, " [A-Z][a-z]") and match[0] == ">"
        return " " if not spaced else "," if path else name
    if letter_before:
        has_verb = not follows(
            match, r"(?i:\b(?:if|when|while|and|or|then|since|so|that|where|is) )\w+ ?"
        )
        return name if has_verb or follows(match, r"\bis \w+ ?") else f"is {name}"
    aged = precedes(match, r" ?\d\d? ?(?:years?|months?|weeks?|yrs?|y/?o)") and follows(
        match, _PEOPLE
    )
    return {"<": "under", ">": "over"}[match[0]] if aged else name.replace("greater", "more")


def _heart(match: re.Match[str]) -> str | None:
    if precedes(match, r" (?:you|u|it|this|her|him|them|ya)\b") and follows(match, r"\b(?i:i|we) "):
        return "love"
    closes = follows(
        match,
        r"(?:^|[.!?,] ?|\b(?:you|u|ya|it|this|thanks|much|too|bye|night|all|guys|soon|best|lol) )",
    )
    closes = closes or (match.string[0].islower() and not follows(match, _COMPARED))
    return "" if closes and precedes(match, r"[.!?]*$| [A-Z]") else None


def _symbol(match: re.Match[str]) -> str | None:
    """espeak-ng names most symbols and emoji. For the others it says nothing, or their number."""
    if unicodedata.category(match[0])[0] != "S":
        return None
    said = "".join(clause.phonemes for clause in espeak.clauses(match[0], "en-us"))
    return (
        None if said and not said.startswith("sɪmbəl") else unicodedata.name(match[0], "").lower()
    )


def _between_letters(match: re.Match[str]) -> str | None:
    """A bond joins two elements, as in a C-H bond, and is no range."""
    bond = precedes(match, " (?:bond|stretch)")
    return None if bond or match[1] >= match[2] else f"{letters(match[1])} to {letters(match[2])}"


def _star(match: re.Match[str]) -> str:
    if (
        follows(match, r"\w ")
        and precedes(match, r" \w")
        and not follows(match, r"(?i:press|dial|the|an?|enter|key|select|by|with|or|and|then|hit) ")
        and (follows(match, r"\b\w |\) ") or precedes(match, r" \w\b") or follows(match, r"=.*"))
    ):
        return "times"
    if follows(match, r"[\w)]") and precedes(match, r"[\w(]"):
        return "times"
    return "star" if follows(match, r"(?:^|[\s(\"]|\b\d|\b[A-Z])") else ""


BEFORE_NUMBERS: list[tuple[str, Rewrite]] = [
    (r"\b([A-Z]{2,4})v(?=\d)", lambda match: letters(f"{match[1]}v")),
    (r"(?:^|(?<=\bis )|(?<=\bare )|(?<=\bbe ))([<>])=", lambda m: WORDS[m[0]].removeprefix("is ")),
    (r"[\u2605\u2b50]{2,7}\u2606*", lambda m: f"{len(m[0].rstrip(chr(0x2606)))}\u2605"),
    (r"(?<=[\u03b1-\u03c9])/(?=\d)", " over "),
    (r"\[(\d{1,3})\]([-\u2013])\[(\d{1,3})\]", r"\1\2\3"),
    (r"\b([A-Z])\u2013([A-Z])\b", _between_letters),
    (r"(?<=[A-Z][a-z]{2})\.?\u2013(?=\d)|(?<=Sept)\.?\u2013(?=\d)", " to "),
    (r"(?<![\w/])f/(?=\d)", "F "),
    (r"(?<= ):(?=[0-5]\d\b)", ""),
    (
        r"\((OH|[A-Z][A-Za-z]?\d?O\d)\)(?=\d)|\b(OH)(?=\^)",
        lambda m: f" {m[1] or m[2]} ".replace("OH", "O-H"),
    ),
    (r"\b([CF])#|\b(C)\+\+", lambda m: f"{m[1]} sharp" if m[1] else "C plus plus"),
    (r"(?<![\w-])--(?=[a-z]{2})", "dash dash "),
    (r"(?<=\w )-([a-zA-Z]{1,2})\b(?!-)", lambda match: f"dash {letters(match[1])}"),
    (r"\b([fghP])\((\w)\)", lambda match: f"{match[1].upper()} of {match[2].upper()}"),
    (
        r"(?<=\b[A-Za-z] )[\u2264\u2265]",
        lambda match: {"\u2264": "less", "\u2265": "greater"}[match[0]] + " than or equal to",
    ),
    (r"~ ?(?=[$£€]?\d)", "about "),
    (r"(?<!\S)<3+(?![\w%]|[.,]\d)", _heart),
    (
        r"(?<![\w'])a(?= ?[<>=+*^/\u2264\u2265\u2260\u00b2] ?[\w(]|\))(?<![<>=+] a(?= [a-z]{2}))"
        r"(?! \+\d)|(?<=[<>=+*^/(])a\b(?! [a-z]{2})",
        "A",
    ),
    (r"<{1,2}/?([A-Za-z][\w.:-]{0,40})>{1,2}", r" \1 "),
    (r"(?<![<=>-])[<>](?![<=>])", _comparison),
]
RULES: list[tuple[str, Rewrite]] = [
    (either(WORDS), lambda match: WORDS[match[0]]),
    (r"[\u2190-\u2bff\U0001f000-\U0001f1e5\U0001f200-\U0001faff]", _symbol),
    (r"(?<=\w)\u00b7(?=\w)", " "),
    (r"[<>]+", " "),
    (r"%ile\b", "percentile"),
    (r"\+", "plus"),
    (r"&", "and"),
    (r"\*", _star),
    (r"(?<!\w)#(?=[A-Za-z])", "hashtag"),
    (
        r"(?<![^ ])#(?![^ .,])",
        lambda m: (
            "number"
            if precedes(m, " (?:of|is)") or not follows(m, _KEYED)
            else "pound"
            if follows(m, "the ")
            else "the pound key"
        ),
    ),
    (
        r"(?<=\b(?:his|him))/(?=her\b)|(?<=\bhe)/(?=she\b)|(?<=\byes)/(?=no\b)"
        r"|(?<=\b[Yy])/(?=[Nn]\b)",
        "or",
    ),
    (r"(?<=\w)/(?=[$£€](?!\d))(.)", lambda m: f"per {money.CURRENCIES[m[1]]}"),
    (r"(?<=[\w ])/(?=[\w ])", "slash"),
    (r"(?<=[^\W_])_(?=[^\W_])", " "),
    (r"(?<=[a-z]{2})\.(?=[a-z]{2})", "dot"),
]
PAUSES: list[tuple[str, Rewrite]] = [
    (r"\(\)|\[\]", ""),
    (r"(?<=\w )\(([A-Za-z])\)(?=[.,;])", lambda match: letters(match[1])),
    (r"(?<=\w)\((s)\)", 1),
    (r"\.{2,}(?=[\"')]*$)", "."),
    (r" ?(?:\.{2,}|\. \. \.|[\u2013\u2014\u2015]+|-{2,}| - |[()\[\]{}]) ?", ", "),
    (r"\.(?=[ ,;:])", ""),
    (r"(?<=[,;:!?])(?: ?,)+|^[, ]+|,[, ]*(?=[.;:!?]|\"[.,]|\"$)|, $", ""),
    (r" +(?=,)", ""),
]

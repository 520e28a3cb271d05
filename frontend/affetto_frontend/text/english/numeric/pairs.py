"""Two numbers with a sign between them may be a range, a sum, a size or a code."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import (
    follows,
    follows_a_name,
    mentions,
    precedes,
)
from affetto_frontend.text.english.numeric import codes, money, scores
from affetto_frontend.text.english.numeric.numbers import bare, paired, quantity, year

_SPANS = (
    r"from|between|about|around|roughly|range[sd]?|ranging|normal|aged?|every|within|approximately"
)


def _is_range(match: re.Match[str]) -> bool:
    """A dash between plain numbers means "to" only where the second could end a range."""
    first, dash, second = match["first"], match["dash"], match["second"]
    if not (first.isdecimal() and second.isdecimal()):
        return not re.fullmatch(r"[\d.]+(?![ghkmsxKLMVW])[A-Za-z]", first)
    if (first[0] == "0" and len(first) > 1) or second[0] == "0":
        return "\u2013" in dash
    if (codes.is_identified(match) and "-" in dash) or (len(first), len(second)) == (5, 4):
        return False
    low, high = int(first), int(second)
    counted = codes.counts(match) and (low < high or len(first) == len(second))
    if "\u2013" in dash or counted or precedes(match, r" ?(?i:[ap]\.?m|BCE?)\b"):
        return True
    if follows(match, rf"(?i:\b(?:{_SPANS}|open|hours|work|\w+day|a|pages|sections|lines),?:?) "):
        hours = high <= 12 and precedes(match, " (?:job|shift|day|schedule|week)")
        return low < high < 100 or hours or not follows(match, r"\ba ")
    if low >= high or codes.may_be_identified(match):
        return False
    years = 1000 < low < high < 2200 or precedes(match, " (?:AD|CE)")
    rounded = not (low % 5 or high % 5) or (low < 2 and not high % 10)
    plural = follows(match, r"[a-z]s ")
    return (
        years
        or plural
        or (
            (high < 100 or rounded or high < 2 * low < 1000)
            and not (high > 99 and follows_a_name(match))
        )
    )


def _range(match: re.Match[str]) -> str | None:
    if not _is_range(match):
        return None
    return f"{match['sign'] or ''}{match['first']} to {match['again'] or ''}{match['second']}"


def _years(match: re.Match[str]) -> str | None:
    first, second = match.groups()
    later = 0 < (int(second) - int(first)) % 100 < 60 and not codes.is_identified(match)
    return f"{first} to {year(second)}" if later and not codes.may_be_identified(match) else None


def _not_a_range(match: re.Match[str]) -> str:
    """Whatever these groups of digits are, each is said, with no word that adds a meaning."""
    groups = re.split("[-\u2013]", match[0])
    if codes.is_identified(match) or codes.may_be_identified(match) or max(map(len, groups)) > 4:
        return codes.telephone(match[0])
    if max(map(len, groups)) > 2:
        return (" " if len(groups) == 2 and len(groups[0]) == 3 else ", ").join(
            bare(g) if len(g) == 4 and g[:2] in ("19", "20") else paired(g) for g in groups
        )
    return " ".join(map(quantity, groups))


def _how_often(match: re.Match[str]) -> str:
    times = {"1": "once", "2": "twice"}.get(match[1], f"{quantity(match[1])} times")
    periods = {"d": "day", "w": "week", "m": "month", "y": "year"}
    return f"{times} a {periods[match[2][0]]}"


def _how_many(match: re.Match[str]) -> str | None:
    packed = precedes(match, r"\d+ ?\w+ (?:bag|bottle|can|jar|pack|tin|box|case|piece)")
    return f"{quantity(match[1])}, " if packed else None


def _times(match: re.Match[str]) -> str:
    computed = "*" in match[0] or precedes(
        match, r"[\d.,]+(?: ?[-+x\u00d7*/] ?[\d.]+)* ?(?:=|is \d|equals)"
    )
    computed = computed or precedes(match, r"[$£€]|[\d.]+ ?(?:mg|mcg|g|kg|m[lL]|L|oz|lbs?)\b")
    return " times " if computed or follows(match, r"(?i:what is|what's) [\d.,]+") else " by "


_BOUND = r"\d{1,20}+(?:[,.:/]\d{1,9}){0,5}+"
RANGE_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<=[\d)]) ?[-\u2212] ?(?=\d)",
        lambda m: (
            " minus "
            if precedes(m, r"[-\d\s.,+*/x\u00d7()]+=") or follows(m, r"= ?[\d.]+")
            else None
        ),
    ),
    (r"(?<![\w-])(1\d{3}|20\d\d)[-\u2013](\d\d)\b(?![-.]\d)", _years),
    *scores.RULES,
    (r"\b([A-Z]{1,2})(\d\d?)\u2013(?=\1\d)", r"\1\2 to "),
    (
        rf"(?<![\w.:,/])(?<!\w-)(?P<sign>{money.SIGN})?"
        rf"(?P<first>{_BOUND}(?: ?(?i:[ap]\.?m\.?)|[A-Za-z%\u00b0\u03bc]{{1,4}}"
        r"| (?:k?g|mg|[kcm]?m|lbs?|oz|ft|min|m[lL]))?)(?P<dash>-| - | ?\u2013 ?)"
        rf"(?P<again>{money.SIGN})?"
        rf"(?P<second>{_BOUND})(?![\d]|[,.:]\d|[-\u2013]\d)",
        _range,
    ),
    (r"(?<![\w.:,$-])\d{1,20}(?:[-\u2013]\d{1,20}){1,8}(?![\w-]|[.,:/]\d)", _not_a_range),
]
SIGN_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<=\d\d)/(?=\d{2,3} ?mm ?Hg)", " over "),
    (
        rf"(?:(?<![^\s(\[=/,:\"])|(?<=UTC|GMT))[-\u2212\u2013](?=(?:{money.SIGN})?\.?\d)"
        rf"(?!\d{{5}})|\u2212",
        "minus ",
    ),
    (rf"({money.SIGN})[-\u2212](?=\d)", r"minus \1"),
    (r"\b(\d{3,4}) ?[x\u00d7] ?(\d{3,4})\b(?! ?=)", lambda m: f"{paired(m[1])} by {paired(m[2])}"),
    (r"(?<![\d.])([1-9]) ?[x\u00d7] ?(?=\d+ ?(?:kg|g|m[lL]|L|oz|lb) [a-z])", _how_many),
    (
        r"(?:(?<=[\d\"'])|(?<=\d[cm]m)|(?<=\d (?:[cm]m|in|ft))|(?<=\d m))(?<!\b0) ?[x\u00d7*] ?"
        r"(?=[$£€]?\d)",
        _times,
    ),
    (r"(?<![\d.])(\d{1,2}) ?[x\u00d7] ?/ ?(day|d|week|wk|month|mo|year|yr)\b", _how_often),
    (r"(?<=\d)x(?= ?[-+=^\u00b2]| minus)|(?<=[-+=] \d)x\b", " X"),
    (r"(?<=\d)[x\u00d7](?!\w)", lambda m: None if mentions(m, "sections?") else " times"),
]

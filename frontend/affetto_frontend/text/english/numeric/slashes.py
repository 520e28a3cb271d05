"""Two numbers with a slash between them may be a date, a fraction, a score or a reading."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import concerns, follows, mentions, precedes
from affetto_frontend.text.english.numeric import codes, dates
from affetto_frontend.text.english.numeric.numbers import fraction, paired, quantity, year

_RATES = r"scor\w+|rat(?:ed|es?|ings?)|gave|give|giving|got|gets|grade|marks?|stars?|reviews?|solid"
_DATED = (
    r"\b(?i:on|due|by|until|till|since|before|after|through|starting|starts|dated|date|from|for"
    r"|received|paid|posted|sent|signed|filed|issued|shipped|cleared|born|died|seen|updated|as of"
    rf"|between|effective|ends|opens|closes|{dates.WEEKDAY}),?:? (?:is )?"
)
_LABELLED = r"\b(?i:unit|flat|apartment|suite|lot|shop|size|rule|regulation|directive|model) "
_BETTING = r"odds|priced|bookmakers?|bookies|horse|backed"
_USUAL_DENOMINATORS = {2, 3, 4, 5, 6, 8, 10, 16}
_IDIOMS = {
    "24/7": "twenty four seven",
    "9/11": "nine eleven",
    "50/50": "fifty fifty",
    "20/20": "twenty twenty",
}
_CRICKET = r"stumps|innings|overs|wickets?|declared|bowl\w+|batt\w+|chas\w+|Test|all out|figures"
_BOWLED = r"[A-Z][a-z]+ (?:took|takes|claimed|finished with) "


def _is_fraction(top: str, bottom: str) -> bool:
    return "." not in top and 0 < int(top) < int(bottom)


def _dated(match: re.Match[str], top: str, bottom: str) -> str | None:
    """Read a card's expiry, a season or a day."""
    if "." in top or follows(match, _LABELLED):
        return None
    first, second = int(top), int(bottom)
    if first <= 12 and (
        len(bottom) == 4 or (len(bottom) == 2 and mentions(match, r"exp\w*|valid"))
    ):
        return f"{year(top) if len(top) == 2 else quantity(top)}, {year(bottom)}"
    if 1800 < first < 2200:
        season = second in (first + 1, (first + 1) % 100)
        return f"{year(top)} to {year(bottom)}" if season else f"{year(top)} slash {paired(bottom)}"
    if precedes(match, r" (?:of|the|stars|rating)\b") or mentions(match, _RATES):
        return None
    unusual = second > 12 and second not in _USUAL_DENOMINATORS and not codes.counts(match)
    cued = follows(match, _DATED) or follows(match, r"\d/\d\d? (?:and|to) ") or top[0] == "0"
    return dates.either_way(match, top, bottom, None) if cued or (unusual and first <= 12) else None


def _joint(match: re.Match[str], top: str, bottom: str) -> str | None:
    """Return the word that stands for the slash, or None for a fraction."""
    first, second, counted = float(top), int(bottom), precedes(match, r" (?:of|the)\b")
    if (follows(match, _LABELLED) and not _is_fraction(top, bottom)) or precedes(match, r" ?Z?R\d"):
        return ","
    if follows(match, _LABELLED) and second not in _USUAL_DENOMINATORS:
        return " slash"
    if precedes(match, r" (?:odds|favou?rite|shot|outsider)") or mentions(match, _BETTING):
        return " to"
    if precedes(match, r" (?:ARM|vision|split)\b") or mentions(match, "vision|acuity|split"):
        return ","
    if min(first, second) <= 10 < max(first, second) and (first > 60 or concerns(match, _CRICKET)):
        return " for"
    if first <= 10 < second and follows(match, _BOWLED) and not counted:
        return " for"
    if follows(match, r"\b(?i:step|page|part|question|slide|episode) "):
        return " of"
    rated = mentions(match, _RATES) or precedes(match, " (?:stars|rating)") or second in (10, 100)
    usual = _is_fraction(top, bottom) and (first == 1 or second in _USUAL_DENOMINATORS or counted)
    if first <= second and (not usual or (rated and not counted)):
        return " out of"
    if usual:
        return None
    if second == 10 and first < 20:
        return " out of"
    pressure = 70 <= first <= 260 and 30 <= second < 150
    return " over" if pressure or mentions(match, "equals") else " slash"


def _slash(match: re.Match[str]) -> str | None:
    whole, top, bottom = match.groups()
    if whole and _is_fraction(top, bottom) and int(bottom) in _USUAL_DENOMINATORS:
        return fraction(whole, top, bottom)
    if not (said := _IDIOMS.get(f"{top}/{bottom}") or _dated(match, top, bottom)):
        joint = _joint(match, top, bottom)
        said = (
            f"{quantity(top)}{joint} {quantity(bottom)}" if joint else fraction(None, top, bottom)
        )
    return f"{whole} {said}" if whole else said  # A later rule reads the whole number.


RULES: list[tuple[str, Rewrite]] = [
    (r"\b24/7/365\b", "twenty four seven, three sixty five"),
    (
        r"(?<![\d./,])(?:(\d{1,4}) {1,2})?(\d{1,4}(?:\.\d\d?)?)/(\d{1,4})(?i:th)?\b(?![/.,]\d)",
        _slash,
    ),
]

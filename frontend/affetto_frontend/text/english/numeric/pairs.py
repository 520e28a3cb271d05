"""Two numbers with a sign between them may be a range, a score, a date, a fraction or a sum."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import follows, mentions, precedes
from affetto_frontend.text.english.numeric import amounts, dates
from affetto_frontend.text.english.numeric.numbers import fraction, paired, quantity, year

_SCORES = (
    r"won|wins?|winning|beat|beats|beating|lost|loses?|loss|defeat\w*|victory|leads?|led|leading"
    r"|trail\w*|drew|draw|tied|final|score|sets?|finished|ended|edged|thrashed|half-?time|aggregate"
)
_RATES = r"scor\w+|rat(?:ed|es?|ings?)|gave|give|giving|got|gets|grade|marks?|stars?|reviews?|solid"
_DATED = (
    r"\b(?i:on|due|by|until|till|since|before|after|through|starting|starts|dated|date|from|for"
    rf"|ends|opens|closes|{dates.WEEKDAY}),?:? (?:is )?"
)
_USUAL_DENOMINATORS = {2, 3, 4, 5, 6, 8, 10, 16}
_IDIOMS = {
    "24/7": "twenty four seven",
    "9/11": "nine eleven",
    "50/50": "fifty fifty",
    "20/20": "twenty twenty",
}
_SINGLE_SIGNS = "".join(sign for sign in amounts.CURRENCIES if len(sign) == 1)


def _slash(match: re.Match[str]) -> str | None:
    whole, top, bottom = match.groups()
    lead = f"{whole} " if whole else ""  # A later rule reads it.
    if idiom := _IDIOMS.get(f"{top}/{bottom}"):
        return lead + idiom
    over, under = float(top), int(bottom)
    proper = "." not in top and 0 < over < under
    counted = precedes(match, r" (?:of|the)\b")
    if whole and proper and under in _USUAL_DENOMINATORS:
        return fraction(whole, top, bottom)
    if (
        over <= 12
        and len(bottom) in (2, 4)
        and "." not in top
        and (len(bottom) == 4 or mentions(match, r"exp\w*|valid"))
    ):
        return f"{lead}{year(top) if len(top) == 2 else quantity(top)}, {year(bottom)}"
    if len(top) == 4 and "." not in top and over > 1800:
        return f"{lead}{year(top)} to {year(bottom) if len(bottom) in (2, 4) else quantity(bottom)}"
    rated = mentions(match, _RATES) or precedes(match, " (?:stars|rating)")
    day = dates.date(int(over), bottom, None) if "." not in top and not counted else None
    if (
        day
        and not rated
        and (follows(match, _DATED) or top.startswith("0") or under not in _USUAL_DENOMINATORS)
    ):
        return lead + day
    if follows(match, r"\b(?i:step|page|part|question|slide|episode) "):
        return f"{lead}{quantity(top)} of {quantity(bottom)}"
    if (
        over <= under
        and not counted
        and (rated or under in (10, 100) or "." in top or over == under)
    ):
        return f"{lead}{quantity(top)} out of {quantity(bottom)}"
    if proper:
        return lead + fraction(None, top, bottom)
    return (
        f"{lead}{quantity(top)} {'for' if over >= 20 and under <= 10 else 'over'} "
        f"{quantity(bottom)}"
    )


def _dash(match: re.Match[str]) -> str | None:
    first, second = match.groups()
    if precedes(
        match,
        rf" ?(?:{amounts.UNIT})(?!\w)| (?:years|days|weeks|months|hours|minutes|seconds"
        r"|people|times|points|goals|games)\b",
    ):
        return None
    in_a_set = precedes(match, r",? \d\d?[-\u2013]\d\d?\b") or follows(
        match, r"\b\d\d?[-\u2013]\d\d?(?:\(\d+\))?,? "
    )
    in_a_set = in_a_set and max(int(first), int(second)) in (6, 7)
    record = precedes(match, r" (?:this season|record|on the (?:season|year)|overall)") or follows(
        match, r"\b(?:improved?s?|f[ae]ll|dropped) to |\brecord (?:of|is|to) "
    )
    if record and not in_a_set:
        return f"{quantity(first)} and {quantity(second)}"
    named = precedes(match, r" (?:win|victory|lead|loss|defeat|draw|tie)\b")
    if not (in_a_set or named or mentions(match, _SCORES)):
        return None
    if max(int(first), int(second)) > 9:
        return f"{quantity(first)} to {quantity(second)}"
    zero = "love" if in_a_set else "nil"
    return " ".join(zero if number == "0" else quantity(number) for number in (first, second))


def _times(match: re.Match[str]) -> str:
    computed = "*" in match[0] or precedes(
        match, r"[\d.,]+(?: ?[-+x\u00d7*/] ?[\d.]+)* ?(?:=|is \d|equals)"
    )
    return " times " if computed or follows(match, r"(?i:what is|what's) [\d.,]+") else " by "


RANGE_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<=[\d)]) ?[-\u2212] ?(?=\d)",
        lambda m: (
            " minus "
            if precedes(m, r"[-\d\s.,+*/x\u00d7()]+=") or follows(m, r"= ?[\d.]+")
            else None
        ),
    ),
    (r"(?<=\b\d{4})[-\u2013](\d\d)\b", lambda match: f"to {year(match[1])}"),
    (
        r"(?<![\w.:,$-])(\d(?:-\d){2,3})(?![\w-])",
        lambda m: " ".join(map(quantity, m[1].split("-"))),
    ),
    (r"(?<![\w.:,$/-])(\d{1,3})[-\u2013](\d{1,3})(?![\w%-]|[.,:/]\d)", _dash),
    (
        rf"(?<![\w.:,-])[{_SINGLE_SIGNS}]?\d[\d,.:]{{0,20}}"
        rf"(?: ?(?i:[ap]\.?m\.?)|[sk]|st|nd|rd|th| ?(?:{amounts.UNIT}))?(?:-| - | ?\u2013 ?)"
        rf"(?=(?:{amounts.SIGN})?\d[\d,.:]{{0,20}}(?![\d,.:]*-\d))",
        lambda match: match[0].rstrip("-\u2013 ") + " to ",
    ),
]
SIGN_RULES: list[tuple[str, Rewrite]] = [
    (rf"(?<![\w)%-])[-\u2212](?=(?:{amounts.SIGN})?\.?\d)", "minus "),
    (r"\b(\d{3,4}) ?[x\u00d7] ?(\d{3,4})\b(?! ?=)", lambda m: f"{paired(m[1])} by {paired(m[2])}"),
    (r"(?<=[\d\"])(?<!\b0) ?[x\u00d7*] ?(?=\d)", _times),
    (r"(?<=\d)[x\u00d7](?!\w)", "times"),
]
SLASH_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\d./,])(?:(\d{1,4}) {1,2})?(\d{1,4}(?:\.\d\d?)?)/(\d{1,4})(?i:th)?\b(?![/.,]\d)",
        _slash,
    ),
]

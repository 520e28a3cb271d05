"""Two numbers with a sign between them may be a range, a score, a date, a fraction or a sum."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import (
    concerns,
    follows,
    follows_a_name,
    mentions,
    precedes,
)
from affetto_frontend.text.english.numeric import codes, dates, measures, money
from affetto_frontend.text.english.numeric.numbers import bare, fraction, paired, quantity, year

_SCORES = (
    r"won|wins?|winning|beat|beats|beating|lost|loses?|loss|defeat\w*|victory|leads?|led|leading"
    r"|trail\w*|drew|draw|tied|final|score|sets?|finished|ended|edged|thrashed|half-?time|aggregate"
    r"|up|down|ahead|behind|voted?|ruled|fell|routed|downed|topped|passed|failed|series|penalties"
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
_CRICKET = (
    r"stumps|innings|overs?|wickets?|declared|bowl\w+|batt\w+|chas\w+|Test|all out|posted"
    r"|reached|were"
)
_SPANS = (
    r"from|between|about|around|roughly|range[sd]?|ranging|normal|aged?|every|within|approximately"
)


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
        season = under in (int(over) + 1, (int(over) + 1) % 100)
        return f"{lead}{year(top)} {f'to {year(bottom)}' if season else f'slash {paired(bottom)}'}"
    if precedes(match, r" (?:odds|favou?rite|shot|outsider|chance)") or mentions(
        match, r"odds|priced|bookmakers?"
    ):
        return f"{lead}{quantity(top)} to {quantity(bottom)}"
    if precedes(match, r" (?:ARM|vision|split|mg)\b") or mentions(match, "vision|acuity|split"):
        return f"{lead}{quantity(top)}, {quantity(bottom)}"
    innings = under <= 10 < over and (over > 60 or concerns(match, _CRICKET))
    if innings or (over <= 10 < under and concerns(match, "figures|wickets|overs|bowl\\w+")):
        return f"{lead}{quantity(top)} for {quantity(bottom)}"
    rated = mentions(match, _RATES) or precedes(match, " (?:stars|rating)")
    day = dates.date(int(over), bottom, None) if "." not in top and not counted else None
    if (
        day
        and not rated
        and (
            follows(match, _DATED)
            or top.startswith("0")
            or (under > 12 and under not in _USUAL_DENOMINATORS and not codes.counts(match))
        )
    ):
        return lead + day
    if follows(match, r"\b(?i:step|page|part|question|slide|episode) "):
        return f"{lead}{quantity(top)} of {quantity(bottom)}"
    if (
        over <= under
        and not counted
        and (
            rated or under in (10, 100) or "." in top or over == under or (under > 16 and over > 1)
        )
    ):
        return f"{lead}{quantity(top)} out of {quantity(bottom)}"
    if proper and (over == 1 or under in _USUAL_DENOMINATORS or counted):
        return lead + fraction(None, top, bottom)
    if "." not in top and follows(match, _DATED) and (day := dates.date(under, top, None, True)):
        return lead + day
    pressure = 70 <= over <= 260 and 30 <= under < min(over, 150)
    joint = (
        "out of"
        if proper and under < 20
        else "over"
        if pressure or mentions(match, "equals")
        else "slash"
    )
    return f"{lead}{quantity(top)} {joint} {quantity(bottom)}"


def _score(match: re.Match[str]) -> str | None:
    first, second, tiebreak = match.groups()
    low, high = sorted((int(first), int(second)))
    rising = int(first) < int(second)
    if measures.has_unit(match) or (
        rising and codes.counts(match) and not precedes(match, " (?:winners|losers)")
    ):
        return None
    if low <= 10 and int(first) > 60 and concerns(match, "overs|wickets|innings|stumps|declared"):
        return f"{quantity(first)} for {quantity(second)}"
    in_a_set = high in (6, 7) and (
        tiebreak
        or precedes(match, r",? \d\d?[-\u2013]\d\d?\b")
        or follows(match, r"\b\d\d?[-\u2013]\d\d?(?: ?\([\d-]+\))?,? ")
    )
    record = precedes(
        match, r" (?:this season|record|start|on the (?:season|year|road)|overall|at home)"
    ) or follows(match, r"\b(?:improv\w+|f[ae]ll|dropp?\w*|mov\w+) to |\brecord (?:of|is|to) ")
    record = record or (
        not rising
        and follows(match, r"\b(?:are|is|went|now|finished) |[a-z]s \(")
        and not mentions(match, "score|it|game|match")
    )
    record = record or follows(match, r"\b[Tt]he (?:[A-Z]\w+ )?[A-Z\d]\w+s \(")
    if record and not in_a_set:
        return f"{quantity(first)} and {quantity(second) if int(second) else 'oh'}"
    if not rising and precedes(match, r" (?:from the|shooting|at the plate)"):
        return None
    named = precedes(
        match, r" (?:win|victory|lead|loss|defeat|draw|tie|vote|decision|ruling|majority|winners)\b"
    )
    teams = follows(match, r"[A-Z][a-z]+ ") and precedes(match, r" [A-Z][a-z]")
    if not (
        in_a_set
        or named
        or teams
        or (mentions(match, _SCORES) and not follows(match, rf"(?:{_SPANS}|by|to) "))
    ):
        return None
    if high > 9 and low:
        return f"{quantity(first)} to {quantity(second)}"
    zero = "love" if in_a_set else "nil"
    said = " ".join(zero if number == "0" else quantity(number) for number in (first, second))
    return said + (
        f", {tiebreak} in the tiebreak"
        if tiebreak and "-" in tiebreak
        else f", {tiebreak}"
        if tiebreak
        else ""
    )


def _is_range(match: re.Match[str]) -> bool:
    """A dash between plain numbers means "to" only where the second could end a range."""
    first, dash, second = match["first"], match["dash"], match["second"]
    if not (first.isdecimal() and second.isdecimal()):
        return not re.fullmatch(r"\d+(?![ghkmsxKLMVW])[A-Za-z]", first)
    if (first[0] == "0" and len(first) > 1) or second[0] == "0":
        return "\u2013" in dash
    if (codes.is_identified(match) and "-" in dash) or (len(first), len(second)) == (5, 4):
        return False
    if "\u2013" in dash or codes.counts(match) or precedes(match, r" ?(?i:[ap]\.?m|BCE?)\b"):
        return True
    low, high = int(first), int(second)
    if follows(match, rf"(?i:\b(?:{_SPANS}|open|hours|work|\w+day|a|pages|sections|lines),?:?) "):
        return low < high < 100 or high <= 12 or not follows(match, r"\ba ")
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
    (
        r"(?<![\w.:,$/-])(\d{1,3})[-\u2013](\d{1,3})(?: ?\((\d\d?(?:-\d\d?)?)\))?"
        r"(?![\w%-]|[.,:/]\d)",
        _score,
    ),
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
    (
        r"(?:(?<=[\d\"'])|(?<=\d[cm]m)|(?<=\d (?:[cm]m|in|ft))|(?<=\d m))(?<!\b0) ?[x\u00d7*] ?"
        r"(?=[$£€]?\d)",
        _times,
    ),
    (r"(?<![\d.])(\d{1,2}) ?[x\u00d7] ?/ ?(day|d|week|wk|month|mo|year|yr)\b", _how_often),
    (r"(?<=\d)x(?= ?[-+=^\u00b2]| minus)|(?<=[-+=] \d)x\b", " X"),
    (r"(?<=\d)[x\u00d7](?!\w)", " times"),
]
SLASH_RULES: list[tuple[str, Rewrite]] = [
    (r"\b24/7/365\b", "twenty four seven, three sixty five"),
    (
        r"(?<![\d./,])(?:(\d{1,4}) {1,2})?(\d{1,4}(?:\.\d\d?)?)/(\d{1,4})(?i:th)?\b(?![/.,]\d)",
        _slash,
    ),
]

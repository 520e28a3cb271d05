"""Dates, times of day and the names of days."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import REACH, either, follows, precedes
from affetto_frontend.text.english.numeric.numbers import ordinal, quantity, spelled, year

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
SHORT_DAYS = {name[:3]: name for name in WEEKDAYS}
SHORT_DAYS |= {"Tues": "Tuesday", "Weds": "Wednesday", "Thur": "Thursday", "Thurs": "Thursday"}
SHORT_MONTHS = {name[:3]: name for name in MONTHS} | {"Sept": "September"}

WEEKDAY = either([*WEEKDAYS, *SHORT_DAYS])
_MONTH_NAME = either([*MONTHS, *SHORT_MONTHS])
_MONTH = rf"(?P<month>(?i:{_MONTH_NAME}))\b"
_MONTH_SHORT = rf"(?P<month>(?i:{either(SHORT_MONTHS)}))"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?i:st|nd|rd|th)?(?:\b|(?=[A-Z]{3}\d))"
_YEAR = r"(?:,? (?P<year>[12]\d{3})\b(?!:| hours))?"
_ZONE = r"(?P<zone>(?i:[ecmp]\.?[sd]\.?t|utc|gmt)|[ECMP]T|[BIJ]ST|CES?T|AE[SD]T)\b"
_BOOKS = r"\b(?:Genesis|Exodus|Psalms?|Ps\.|Proverbs|Isaiah|Matthew|Romans|Corinthians|Revelation) "


def date(month: int, day: str, in_year: str | None, day_first: bool = False) -> str | None:
    if not (1 <= month <= len(MONTHS) and 1 <= int(day) <= 31):
        return None
    name, nth = MONTHS[month - 1], ordinal(day)
    said = f"the {nth} of {name}" if day_first else f"{name} {nth}"
    return f"{said} {year(in_year)}" if in_year else said


def _month(match: re.Match[str]) -> int:
    return MONTHS.index(SHORT_MONTHS[match["month"][:3].title()]) + 1


def either_way(match: re.Match[str], first: str, second: str, in_year: str | None) -> str | None:
    """The month comes first, as in the United States, unless it cannot in some date nearby."""
    month_first, day_first = (
        date(int(first), second, in_year),
        date(int(second), first, in_year, True),
    )
    nearby = match.string[max(match.start() - REACH, 0) : match.end() + REACH]
    if re.search(r"(?<![\d/.])(?:1[3-9]|2\d|3[01])/(?:0?\d|1[0-2])\b", nearby):
        return day_first or month_first
    return month_first or day_first


def _numeric_date(match: re.Match[str]) -> str | None:
    """Those who write a date with stops put its day first."""
    dotted = match[2] == "." and date(int(match[3]), match[1], match[4], day_first=True)
    return dotted or either_way(match, match[1], match[3], match[4])


def _named_date(match: re.Match[str]) -> str | None:
    rate = match["month"] == "APR" and not match["year"]
    if rate or (match["month"] in ("may", "march", "mar") and not match["year"]):
        return None  # These are verbs in "Those 5 may leave."
    return date(
        _month(match), match["day"], match["year"], match.start("day") < match.start("month")
    )


def _days_of_a_month(match: re.Match[str]) -> str | None:
    first = date(_month(match), match["day"], None)
    ending = f" {year(match['year'])}" if match["year"] else ""
    return first and f"{first} to {ordinal(match['last'])}{ending}"


def _days_before_a_month(match: re.Match[str]) -> str | None:
    last = date(_month(match), match["day"], match["year"], day_first=True)
    return last and f"the {ordinal(match['first'])} to {last}"


def _between_dates(match: re.Match[str]) -> str | None:
    a, b, c, d = match.groups()
    if max(map(int, (a, c))) < 4 and {b, d} <= set("2348"):
        return None  # These are fractions, as in "1/4-1/2 cup".
    for days in (
        [date(int(a), b, None), date(int(c), d, None)],
        [date(int(b), a, None, True), date(int(d), c, None, True)],
    ):
        if all(days):
            return " to ".join(filter(None, days))
    return None


def _military(match: re.Match[str]) -> str | None:
    hour, minute, unit = match.groups()
    if not (
        (unit and follows(match, r"\b(?:at|by|from|until|to|and) "))
        or (
            hour[0] == "0"
            and (unit or follows(match, r"\b(?:at|by|until) "))
            and not precedes(match, r"[ -]\d")
        )
    ):
        return None
    ending = " Zulu" if unit == "Z" else " hours" if unit else ""
    return f"{year(hour)} {year(minute) if int(minute) else 'hundred'}{ending}"


def _period(match: re.Match[str]) -> str:
    """Read a quarter, a half or a fiscal year, such as Q3'24, 1H25 or FY2024."""
    name = " ".join(
        quantity(x) if x.isdecimal() else spelled(x) for x in re.findall(r"\d|[A-Z]+", match[1])
    )
    return f"{name} {year(match[2])}"


def _clock(hour: str, minute: str | None, on_the_hour: str) -> str:
    past = year(minute) if minute and int(minute) else on_the_hour
    return f"{quantity(str(int(hour)))} {past}".strip()


def _count(number: str, unit: str) -> str:
    return f"{quantity(str(int(number)))} {unit}{'s' * (int(number) != 1)}"


def _time(match: re.Match[str]) -> str | None:
    hour, minute, second, half = (match[name] for name in ("hour", "minute", "second", "half"))
    timetabled = minute and hour[0] == "0" and len(hour) == 2  # As in 08.01.
    if not (half or timetabled or match["mark"] == ":"):
        return None
    if hour == "0" and minute and precedes(match, " (?:left|remaining|to go)"):
        return _count(minute, "second")
    if not half and follows(match, _BOOKS):
        return f"{quantity(hour)}, {quantity(minute.lstrip('0') or '0')}"
    if not half and (
        precedes(match, r" (?:ratio|aspect|scale|dilution|split)")
        or follows(match, r"ratio (?:of|is) ")
    ):
        return f"{quantity(hour)} to {quantity(minute)}"
    if second and not (half or match["zone"] or follows(match, r"\bat |, ")):
        return f"{_count(hour, 'hour')} {_count(minute, 'minute')} and {_count(second, 'second')}"
    words = [
        _clock(hour, minute, "" if half else "o'clock" if 0 < int(hour) <= 12 else "hundred"),
        second and int(second) and f"and {_count(second, 'second')}",
        half and spelled(f"{half}m"),
        match["zone"] and spelled(match["zone"].replace(".", "")),
    ]
    return " ".join(word for word in words if isinstance(word, str))


def _race_time(match: re.Match[str]) -> str:
    seconds = quantity(f"{int(match[2])}.{match[3]}")
    return f"{_count(match[1], 'minute')} {seconds} seconds"


def _iso_time(match: re.Match[str]) -> str:
    """This leaves a date and a time that later rules read."""
    zone = match["zone"] or ""
    if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", zone):
        sign = "plus" if offset[1] == "+" else "minus"
        zone = f"UTC {sign} {_clock(offset[2], offset[3], '')}"
    named = precedes(match, r".*\bUTC\b")
    return (
        f"{match['date']}, {match['time']} {'UTC' * (not named) if zone == 'Z' else zone}".strip()
    )


def _weekday(match: re.Match[str]) -> str | None:
    """Some of these are ordinary words too, and need another sign that they are days."""
    calendar = rf"\.?,? (?:\d|at \d|(?:{_MONTH_NAME})\b|(?:and|or|to|through|&) (?:{WEEKDAY})\b)|/"
    leading = (
        r"(?:\b|\d)(?:on|next|last|this|every|by|until|st|nd|rd|th|first|second|third"
        rf"|(?:{WEEKDAY})\.?(?:,| and| or| to| through| &)) |/"
    )
    if match[1] in ("Sat", "Sun", "Wed") and not (
        precedes(match, calendar) or follows(match, leading)
    ):
        return None
    return SHORT_DAYS[match[1]]


def _span(match: re.Match[str]) -> str:
    names = SHORT_DAYS | SHORT_MONTHS
    return " to ".join(names.get(name, name) for name in match.groups())


NAME_RULES: list[tuple[str, Rewrite]] = [
    (rf"\b({WEEKDAY})\.? ?[-\u2013] ?({WEEKDAY})\b\.?", _span),
    (rf"\b({_MONTH_NAME})\.? ?[-\u2013] ?({_MONTH_NAME})\b", _span),
    (rf"\b({_MONTH_NAME})\.?/({_MONTH_NAME})\b", lambda m: _span(m).replace(" to ", " and ")),
    (rf"\b({either(SHORT_DAYS)})\b\.?", _weekday),
    (
        r"(?<=[a-z] )(?:mon|tues?|wed|thurs?|fri|sat)\b",
        lambda m: (
            SHORT_DAYS[m[0].title()]
            if m[0] not in ("sat", "wed", "mon")
            or follows(m, r"\b(?:on|due|next|this|by|til|till|until|about|for) ")
            else None
        ),
    ),
    (r"\bM/?W/?F\b", "Monday, Wednesday and Friday"),
    (r"\bM[-\u2013]F\b", "Monday to Friday"),
    (
        r"\b(Jan|Mar|Jun|Jul)\b\.(?=,| [a-z])"
        r"|(?:(?<=\bin )|(?<=\bsince )|(?<=\buntil ))(Jan|Mar|Jun|Jul)\b(?! [A-Z\d])",
        lambda m: SHORT_MONTHS[m[1] or m[2]],
    ),
    (
        r"\b(Feb|Aug|Sept?|Oct|Nov|Dec|Apr)\b(?!\.? ?-?\d)(?<!\d \w{3})(?<!\d Sept)\.?",
        lambda m: SHORT_MONTHS[m[1]],
    ),
]
NUMERIC_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<![\w/.])(\d\d?)/(\d\d?) ?[-\u2013] ?(\d\d?)/(\d\d?)(?![\w/])", _between_dates),
    (
        r"(?<![\d:])(\d):([0-5]\d):([0-5]\d\.\d{1,3})\b",
        lambda m: f"{_count(m[1], 'hour')} {m[2]}:{m[3]}",
    ),
    (rf"\b{_DAY}[-/]?{_MONTH_SHORT}[-/]?(?P<year>(?:19|20)?\d\d)\b", _named_date),
    (r"\b(Q[1-4]|H[12]|[1-4]Q|[12]H|FY|CY)(?: ?'|(?<=[A-Z]) ?)((?:19|20)?\d\d)\b", _period),
    (r"(?<![\w.,$#-])([01]\d|2[0-3])([0-5]\d)(?: ?(hrs|hours|Z|h))?\b(?![.,]\d)", _military),
    (
        r"\b([01]?\d|2[0-3])h([0-5]\d)\b(?! ?m)",
        lambda m: f"{m[1]}:{m[2]}" if follows(m, r"\bat ") else f"{m[0]}m",
    ),
    (
        rf"(?:\b[Tt]he )?(?<![\w.,$:])(?P<first>[12]?\d|30)(?:st|nd|rd|th)? ?[-\u2013] ?{_DAY} "
        rf"(?:of )?{_MONTH}\.?+{_YEAR}",
        _days_before_a_month,
    ),
    (r"(?<![\d:])(\d\d?):([0-5]\d)\.(\d{1,3})\b", _race_time),
    (
        r"\b(?P<date>\d{4}-\d\d-\d\d)T(?P<time>\d\d:\d\d(?::\d\d)?)(?:\.\d{1,9})?"
        r"(?P<zone>Z|[+-]\d\d:?\d\d)?",
        _iso_time,
    ),
    (r"(?<![\w-])([12]\d{3})([-/.])(\d\d?)\2(\d\d?)\b", lambda m: date(int(m[3]), m[4], m[1])),
    (
        r"(?<![\w./])(?<![^\d]-)(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|(?<=/)\d\d)\b"
        r"(?![-/]\d\d?\b(?!/))",
        _numeric_date,
    ),
    (
        rf"\b{_MONTH}\.? {_DAY} ?[-\u2013] ?(?P<last>3[01]|[12]\d|[1-9])(?:st|nd|rd|th)?\b"
        rf"(?![:.]\d| ?[ap]\.?m){_YEAR}",
        _days_of_a_month,
    ),
]
RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\d:.$])(?P<hour>2[0-4]|[01]?\d)"
        r"(?:(?P<mark>[:.])(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
        rf"(?: ?(?P<half>[apAP])(?:\.[mM]\b\.?|[mM]\b|(?<=:\d\d[ap])\b))?(?: ?{_ZONE})?"
        r"(?!\d|:\d|,\d{3}\b)",
        _time,
    ),
    (
        rf"(?:\b[Tt]he )?(?<![\w.,$]){_DAY} (?:of )?{_MONTH}"
        rf"(?:(?<=\b\w{{3}})\.|(?<=ept)\.)?{_YEAR}(?! \d)",
        _named_date,
    ),
    (rf"\b{_MONTH}\.?[ -]{_DAY}(?![:.,]\d){_YEAR}", _named_date),
    (rf"\b{_MONTH}\.?(?= [12]\d{{3}}\b| '\d\d\b)", lambda match: MONTHS[_month(match) - 1]),
]

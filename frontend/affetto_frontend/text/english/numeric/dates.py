"""Dates, times of day and the names of days."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import either, follows, precedes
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
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?i:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>[12]\d{3})\b)?"
_ZONE = r"(?P<zone>(?i:[ecmp]\.?[sd]\.?t|utc|gmt)|[ECMP]T)\b"


def date(month: int, day: str, in_year: str | None, day_first: bool = False) -> str | None:
    if not (1 <= month <= len(MONTHS) and 1 <= int(day) <= 31):
        return None
    name, nth = MONTHS[month - 1], ordinal(day)
    said = f"the {nth} of {name}" if day_first else f"{name} {nth}"
    return f"{said} {year(in_year)}" if in_year else said


def _month(match: re.Match[str]) -> int:
    return MONTHS.index(SHORT_MONTHS[match["month"][:3].title()]) + 1


def _numeric_date(match: re.Match[str]) -> str | None:
    """The month comes first, as in the United States, unless it cannot."""
    first, _, second, in_year = match.groups()
    return date(int(first), second, in_year) or date(int(second), first, in_year, True)


def _named_date(match: re.Match[str]) -> str | None:
    if match["month"] in ("may", "march", "mar") and not match["year"]:
        return None  # These are verbs in "Those 5 may leave."
    return date(
        _month(match), match["day"], match["year"], match.start("day") < match.start("month")
    )


def _days_of_a_month(match: re.Match[str]) -> str | None:
    first = date(_month(match), match["day"], None)
    ending = f" {year(match['year'])}" if match["year"] else ""
    return first and f"{first} to {ordinal(match['last'])}{ending}"


def _clock(hour: str, minute: str | None, on_the_hour: str) -> str:
    past = year(minute) if minute and int(minute) else on_the_hour
    return f"{quantity(str(int(hour)))} {past}".strip()


def _count(number: str, unit: str) -> str:
    return f"{quantity(str(int(number)))} {unit}{'s' * (int(number) != 1)}"


def _time(match: re.Match[str]) -> str | None:
    hour, minute, second, half = (match[name] for name in ("hour", "minute", "second", "half"))
    if not half and match["mark"] != ":":
        return None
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
        rf"\b(?:on|next|last|this|every|by|until|(?:{WEEKDAY})\.?(?:,| and| or| to| through| &)) |/"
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
    (rf"\b({either(SHORT_DAYS)})\b\.?", _weekday),
    (
        r"\b(Feb|Aug|Sept?|Oct|Nov|Dec|Apr)\b(?!\.? ?-?\d)(?<!\d \w{3})(?<!\d Sept)\.?",
        lambda m: SHORT_MONTHS[m[1]],
    ),
]
NUMERIC_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<![\d:])(\d\d?):([0-5]\d)\.(\d{1,3})\b", _race_time),
    (
        r"\b(?P<date>\d{4}-\d\d-\d\d)T(?P<time>\d\d:\d\d(?::\d\d)?)(?:\.\d{1,9})?"
        r"(?P<zone>Z|[+-]\d\d:?\d\d)?",
        _iso_time,
    ),
    (r"\b(\d{4})([-/.])(\d\d?)\2(\d\d?)\b", lambda m: date(int(m[3]), m[4], m[1])),
    (r"(?<![\w./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)\b(?![-/])", _numeric_date),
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
        rf"(?: ?(?P<half>[apAP])(?:\.[mM]\b\.?|[mM]\b))?(?: ?{_ZONE})?(?!\d|:\d)",
        _time,
    ),
    (
        rf"(?:\b[Tt]he )?(?<![\w.,$]){_DAY} (?:of )?{_MONTH}"
        rf"(?:(?<=\b\w{{3}})\.|(?<=ept)\.)?{_YEAR}(?! \d)",
        _named_date,
    ),
    (rf"\b{_MONTH}\.?[ -]{_DAY}(?![:.,]\d){_YEAR}", _named_date),
    (rf"\b{_MONTH}\.?(?= [12]\d{{3}}\b)", lambda match: MONTHS[_month(match) - 1]),
]

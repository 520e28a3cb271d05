"""Dates and times. The names of months and days, and their order, are CLDR's."""

import re

from affetto_frontend.text.forms.amounts import Amounts
from affetto_frontend.text.forms.context import LETTER, Rules, either, follows, word_after
from affetto_frontend.text.forms.numbers import Number, Numbers

_START, _END = r"(?<![\d/])(?<!\d[.,:-])", r"(?![.,:/-]?\d)"
_DAY, _MONTH = r"(3[01]|[12]\d|0?[1-9])", r"(1[0-2]|0?[1-9])"
_HOUR, _SIXTY = r"(?P<hour>2[0-4]|[01]?\d)", r"[0-5]\d"
_HOURS = r"(?P<unit> ?(?:h|hs|hrs?)\b(?![/'])| (?:horas|heures)\b)?"
_HALF_DAY = r"(?: ?(?P<half>[apAP])(?:\. ?[mM]\b\.?|[mM]\b))"


class Dates:
    def __init__(self, numbers: Numbers, amounts: Amounts) -> None:
        self._numbers, self._amounts, self._wording = numbers, amounts, numbers.wording
        locale = numbers.locale
        self._months = dict(locale.months["format"]["wide"])
        self._pattern = locale.date_formats["long"].pattern.replace("'", "")
        self._short_months = {
            name.rstrip("."): number
            for number, name in locale.months["format"]["abbreviated"].items()
        }
        self._short_months |= {
            name[:3]: number
            for number, name in self._months.items()
            if sum(other[:3] == name[:3] for other in self._months.values()) == 1
        }
        days = locale.days["format"]
        self._weekdays = {days["abbreviated"][n].rstrip("."): days["wide"][n] for n in range(7)}

    def rules(self) -> Rules:
        of, short = self._wording.of[0], either(self._short_months)
        months = either(self._months.values())
        return [
            (
                rf"(?<![\w/])(?<!\d )(?<!\d {of})((?i:{either(self._weekdays)}))\.(?=,? \d\d?\b)",
                lambda match: self._weekdays[match[1].lower()],
            ),
            (
                rf"{_START}(\d{{4}})([-/]){_MONTH}\2{_DAY}{_END}",
                lambda m: self.date(m[4], m[3], m[1]),
            ),
            (rf"{_START}{_DAY}[º°]?([-/.]){_DAY}\2(\d{{4}}|\d\d){_END}", self._numeric),
            (rf"{_START}{_DAY}/{_MONTH}{_END}", self._day_and_month),
            (rf"{_START}{_MONTH}/((?:19|20)\d\d){_END}", lambda m: self.date(None, m[1], m[2])),
            (
                rf"{_START}{_DAY}(?:\.?[º°]|er)?[ /-]({of})?((?i:{short}))\b(\.)?"
                rf"(?:[ /-](?:{of})?(\d{{4}})\b)?",
                self._abbreviated,
            ),
            (
                rf"\b((?i:{short}))\.(?= (?:{of})?\d{{4}}\b)",
                lambda match: self._months[self._short_months[match[1].lower()]],
            ),
            (
                rf"{_START}{_DAY}[º°]?(?= (?:{of})?(?i:{months})\b)",
                lambda match: self._day(match[1]),
            ),
            (r"(?:(?<=\d[:h]\d\d)|(?<=\dh)) ?[-\u2013] ?(?=\d\d?[:h])", f" {self._wording.to} "),
            (
                rf"{_START}{_HOUR}:(?P<minute>{_SIXTY})(?::(?P<second>{_SIXTY}))?(?![:.,]?\d)"
                rf"{_HOURS}{_HALF_DAY}?",
                self._time,
            ),
            (
                rf"{_START}{_HOUR}(?P<unit> ?h ?)(?P<minute>{_SIXTY})(?: ?min\b|m\b|\b){_END}",
                self._time,
            ),
            (
                rf"{_START}{_HOUR}[.,](?P<minute>{_SIXTY}){_END}{_HOURS}{_HALF_DAY}?",
                self._dotted_time,
            ),
            (rf"{_START}(?P<hour>1[0-2]|0?[1-9]){_HALF_DAY}(?!{LETTER})", self._time),
        ]

    def date(self, day: str | None, month: str | int, year: str | None) -> str:
        pattern = self._pattern[0 if day else self._pattern.index("M") :]
        pattern = pattern if year else pattern[: pattern.rindex("M") + 1]
        fields = {
            "d": self._day(day) if day else "",
            "MMMM": self._months[int(month)],
            "y": self._year(year) if year else "",
        }
        return " ".join(fields.get(part, part) for part in pattern.split())

    def _day(self, day: str) -> str:
        first = int(day) == 1 and self._wording.first_of_month
        return self._numbers.ordinal(1) if first else self._numbers.spell(int(day))

    def _year(self, year: str) -> str:
        return self._numbers.digits(year) if year[0] == "0" else self._numbers.spell(int(year))

    def _numeric(self, match: re.Match[str]) -> str | None:
        """The day comes first, unless only the other order makes a date."""
        day, mark, month, year = match.groups()
        if mark == "." and len(year) == 2 and not follows(match, self._wording.before_dates):
            return None  # It may be a version.
        if int(month) > len(self._months):
            day, month = month, day
        return self.date(day, month, year) if int(month) <= len(self._months) else None

    def _day_and_month(self, match: re.Match[str]) -> str | None:
        padded = any(field[0] == "0" for field in match.groups())
        share = int(match[1]) < int(match[2]) and word_after(match) == self._wording.of[0].strip()
        dated = padded or (follows(match, self._wording.before_dates) and not share)
        return self.date(match[1], match[2], None) if dated else None

    def _abbreviated(self, match: re.Match[str]) -> str | None:
        """Several of these are words too, as "mar" and "set" are."""
        day, of, month, stop, year = match.groups()
        if of or stop or year or follows(match, self._wording.before_dates):
            return self.date(day, self._short_months[month.lower()], year)
        return None

    def _dotted_time(self, match: re.Match[str]) -> str | None:
        timed = match["half"] or follows(match, self._wording.before_clocks)
        return self._time(match) if timed else None

    def _time(self, match: re.Match[str]) -> str:
        fields, wording = match.groupdict(), self._wording
        hour, minute, second = (int(fields.get(name) or 0) for name in ("hour", "minute", "second"))
        if second:
            spans = zip((hour, minute, second), ("hour", "minute", "second"), strict=True)
            hours, minutes, seconds = (self._amounts.measure(Number(str(n)), u) for n, u in spans)
            return f"{hours}, {minutes} {wording.conjunction} {seconds}"
        unit_first = fields.get("unit") and (
            not minute or match.start("unit") < match.start("minute")
        )
        if wording.clock_says_hours or unit_first:
            words = [self._amounts.measure(Number(str(hour)), "hour")]
        else:
            words = [self._numbers.counting(Number(str(hour)), True)]
        if minute:
            feminine = self._numbers.is_feminine(self._amounts.name("minute", "one"))
            said = self._numbers.counting(Number(str(minute)), True) if feminine else None
            words += [wording.before_minutes, said or self._numbers.spell(minute)]
        if (half := fields.get("half")) and hour <= 12:
            of_day = hour % 12 + 12 * (half in "pP")
            words.append(wording.day_parts[max(h for h in wording.day_parts if h <= of_day)])
        return " ".join(filter(None, words))

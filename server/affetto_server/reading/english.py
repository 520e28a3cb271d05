"""English written forms as a person reads them. The rules run in order, the most specific first."""

import re

from affetto_server.reading import amounts
from affetto_server.reading.numbers import (
    NUMBER,
    bare,
    digits,
    fraction,
    ordinal,
    plural,
    quantity,
    spelled,
    year,
)
from affetto_server.reading.tracked import Rewrite, Tracked

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
TITLES = {
    "Dr": "Doctor",
    "Mr": "Mister",
    "Mrs": "Missus",
    "Ms": "Miz",
    "Prof": "Professor",
    "St": "Saint",
    "Mt": "Mount",
    "Gen": "General",
    "Sen": "Senator",
    "Gov": "Governor",
    "Capt": "Captain",
    "Lt": "Lieutenant",
    "Sgt": "Sergeant",
    "Rev": "Reverend",
}
STREETS = {
    "St": "Street",
    "Ave": "Avenue",
    "Rd": "Road",
    "Blvd": "Boulevard",
    "Dr": "Drive",
    "Ln": "Lane",
    "Hwy": "Highway",
    "Ct": "Court",
    "Pl": "Place",
}
CLOSING = {"etc": "et cetera", "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation"}
CLOSING |= {"Jr": "Junior", "Sr": "Senior", "Co": "Company"}
LEADING = {"e.g": "for example", "i.e": "that is", "vs": "versus", "approx": "approximately"}
LEADING |= {"dept": "department"}
NUMBERED = {"no": "number", "apt": "apartment", "fig": "figure", "vol": "volume", "p": "page"}
NUMBERED |= {"pp": "pages", "ext": "extension"}
COMPASS = {"N": "North", "S": "South", "E": "East", "W": "West"}
IN_ADDRESSES = {
    ".": "dot",
    "@": "at",
    "/": "slash",
    ":": "colon",
    "-": "dash",
    "_": "underscore",
    "&": "ampersand",
    "?": "question mark",
    "=": "equals",
    "#": "hash",
    "%": "percent",
    "+": "plus",
    "~": "tilde",
}
DOMAINS = "com|org|net|edu|gov|io|ai|dev|app|info|co|uk|de|fr|ca|au"

_MONTH = "(?P<month>(?i:" + "|".join([*MONTHS, "Sept", *(m[:3] for m in MONTHS)]) + r"))\b"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?i:st|nd|rd|th)?\b"
_YEAR = r"(?:,? (?P<year>[12]\d{3})\b)?"
_ZONE = r"(?P<zone>(?i:[ecmp]\.?[sd]\.?t|utc|gmt))\b"
_SHORT = "|".join(m[:3] for m in MONTHS)
_CALENDAR = rf"(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|{_SHORT}"


def _stop(match: re.Match[str]) -> str:
    """An abbreviation's full stop may end the sentence too."""
    rest = match.string[match.end() : match.end() + 12]
    ends = re.match(rf"\s*$|\s+(?!{_CALENDAR}|Apt|Suite)[A-Z]", rest)
    return "." if ends and match[0].endswith(".") else ""


def _address(match: re.Match[str]) -> str:
    def part(text: str) -> str:
        if text.isdecimal():
            return digits(text)
        unsayable = text.isalpha() and len(text) < 6 and not re.search("(?i)[aeiouy]", text)
        return spelled(text) if unsayable else IN_ADDRESSES.get(text, text)

    parts = [part(text) for text in re.findall(r"\d+|[^\W\d_]+|.", match[0])]
    if len(parts[-1]) == 2 and parts[-2] == "dot":
        parts[-1] = spelled(parts[-1])
    return " ".join(parts)


def telephone(text: str) -> str:
    groups = (
        "eight hundred" if group == "800" else digits(group) if group.isdecimal() else group.title()
        for group in re.findall(r"\d+|[^\W\d_]+", text)
    )
    return "plus " * text.startswith("+") + ", ".join(groups)


def _local_number(match: re.Match[str]) -> str | None:
    round_numbers = not int(match[1]) % 10 and not int(match[2]) % 10 and match[2][0] != "0"
    return None if round_numbers else telephone(match[0])


def date(month: int, day: str, in_year: str | None, day_first: bool = False) -> str | None:
    if not (1 <= month <= len(MONTHS) and 1 <= int(day) <= 31):
        return None
    name, nth = MONTHS[month - 1], ordinal(day)
    said = f"the {nth} of {name}" if day_first else f"{name} {nth}"
    return f"{said} {year(in_year)}" if in_year else said


def _month(match: re.Match[str]) -> int:
    return [name[:3] for name in MONTHS].index(match["month"][:3].title()) + 1


def _numeric_date(match: re.Match[str]) -> str | None:
    """Month first, as in the United States, unless it cannot be."""
    first, _, second, in_year = match.groups()
    return date(int(first), second, in_year) or date(int(second), first, in_year, True)


def _named_date(match: re.Match[str]) -> str | None:
    if match["month"] in ("may", "march", "mar") and not match["year"]:
        return None  # "Those 5 may leave."
    day_first = match.start("day") < match.start("month")
    said = date(_month(match), match["day"], match["year"], day_first)
    return said and said + _stop(match)


def _time(match: re.Match[str]) -> str | None:
    hour, minute, second, half = (match[name] for name in ("hour", "minute", "second", "half"))
    if not half and match["mark"] != ":":
        return None
    if second:
        pairs = zip((hour, minute, second), ("hour", "minute", "second"), strict=True)
        h, m, s = (f"{quantity(str(int(n)))} {unit}{'s' * (int(n) != 1)}" for n, unit in pairs)
        words = [h, m, "and", s]
    elif minute and int(minute):
        words = [quantity(str(int(hour))), year(minute)]
    else:
        words = [
            quantity(str(int(hour))),
            "" if half else "o'clock" if int(hour) <= 12 else "hundred",
        ]
    words += [
        half and spelled(f"{half}m"),
        match["zone"] and spelled(match["zone"].replace(".", "")),
    ]
    return " ".join(filter(None, words)) + _stop(match)


def _house(match: re.Match[str]) -> str:
    number, name = match["house"], match["name"]
    if len(number) in (3, 4) and not number.endswith("00"):
        number = f"{quantity(number[:-2])} {year(number[-2:])}"
    heading = f" {COMPASS[match['heading']]}" if match["heading"] else ""
    return f"{number}{heading}{name} {STREETS.get(match['kind'], match['kind'])}{_stop(match)}"


def _fraction(match: re.Match[str]) -> str | None:
    whole, top, bottom = match.groups()
    if (int(top) >= int(bottom) and not whole) or int(bottom) < 2:
        return None
    return (f"{quantity(whole)} and " if whole else "") + fraction(top, bottom)


def _any(table: dict[str, str]) -> str:
    return "|".join(map(re.escape, table))


_PATH = r"(?:[/?#][\w./?=&#%+~:@-]{0,600}[\w/]|/)?"
_HOST = r"[\w-]{1,63}(?:\.[\w-]{1,63}){0,8}"
RULES: list[tuple[str, Rewrite]] = [
    (rf"(?<![\w.&+-])[\w.&+-]{{1,64}}@{_HOST}\.\w{{2,24}}{_PATH}", _address),
    (rf"\b(?:[a-z]{{2,8}}:///?|www\.){_HOST}(?::\d{{1,5}})?{_PATH}", _address),
    (rf"(?<![\w.-]){_HOST}\.(?:{DOMAINS})(?:\.[a-z]{{2}})?\b{_PATH}", _address),
    (r"(?<![\d.])(?:\d{1,3}\.){3}\d{1,3}(?::\d{1,5})?(?!\.?\d)", _address),
    (r"\b(\d{4})([-/.])(\d\d?)\2(\d\d?)\b", lambda m: date(int(m[3]), m[4], m[1])),
    (r"(?<![\w./-])(\d\d?)([-/.])(\d\d?)\2(\d{4}|(?<=/)\d\d)\b(?![-/])", _numeric_date),
    (
        r"(?<![\w$])(?:\+?\d{1,3}[- .]?)?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}(?:-\d{1,4})?\b"
        r"|(?<!\w)\+\d{1,3}(?:[- ]\d{2,5}){2,5}\b"
        r"|\b\d{3}-\d\d-\d{4}\b|\b1-8\d\d(?:-[A-Z\d]{1,7}){1,3}\b",
        lambda match: telephone(match[0]),
    ),
    (rf"(?<![\w$.,-])(\d{{3}})-(\d{{4}})\b(?! ?(?:{amounts.UNIT})(?!\w))", _local_number),
    (r"(?<=\b\d{4})[-\u2013](?=\d\d\b)", "to"),
    (
        rf"(?<![\w.:,-])[{''.join(s for s in amounts.CURRENCIES if len(s) == 1)}]?\d[\d,.:]{{0,20}}"
        rf"(?: ?(?i:[ap]\.?m\.?)|s|st|nd|rd|th|{amounts.UNIT})?(?:-| ?\u2013 ?)"
        rf"(?=(?:{amounts.SIGN})?\d[\d,.:]{{0,20}}(?![\d,.:]*-\d))",
        lambda match: match[0].rstrip("-\u2013 ") + " to ",
    ),
    (
        r"(?<![\d:.$])(?P<hour>2[0-4]|[01]?\d)"
        r"(?:(?P<mark>[:.])(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?"
        rf"(?: ?(?P<half>[apAP])(?:\.[mM]\b\.?|[mM]\b))?(?: ?{_ZONE})?(?![\d:])",
        _time,
    ),
    (
        rf"(?:\b[Tt]he )?(?<![\w.,$]){_DAY} (?:of )?{_MONTH}"
        rf"(?:(?<=\b\w{{3}})\.|(?<=ept)\.)?{_YEAR}(?! \d)",
        _named_date,
    ),
    (rf"\b{_MONTH}\.?[ -]{_DAY}(?![:.,]\d){_YEAR}", _named_date),
    (rf"\b{_MONTH}\.?(?= [12]\d{{3}}\b)", lambda match: MONTHS[_month(match) - 1]),
    (
        r"\b(?P<house>\d{1,5})(?: (?P<heading>[NSEW])\b\.?)?"
        r"(?P<name>(?: (?:[A-Z][a-z]+|\d+[a-z]{2})){1,3}?) "
        rf"(?P<kind>{_any(STREETS)}|{'|'.join(STREETS.values())})\b\.?",
        _house,
    ),
    (
        r"(?:(?<=, [A-Z]{2} )(?=\d{5}\b)|(?<=ending in )|(?<=\bPIN )|(?<=\bcode ))\d{3,10}\b",
        lambda match: digits(match[0]),
    ),
    (rf"(?<![\w)%-])[-\u2212](?=(?:{amounts.SIGN})?\.?\d)", "minus "),
    (r"(?<=\d) ?[x\u00d7*] ?(?=\d)", lambda match: " times " if "*" in match[0] else " by "),
    (r"(?<![\d./,])(?:(\d{1,4}) {1,2})?(\d{1,3})/(\d{1,4})(?i:th)?\b(?![/.,]\d)", _fraction),
    *amounts.RULES,
    (r"'?\b([12]\d\d0|[2-9]0)'?s\b", lambda match: plural(year(match[1]))),
    (r"\b(\d{1,3}(?:,\d{3}){1,4}|\d{1,12})(?i:st|nd|rd|th)\b", lambda match: ordinal(match[1])),
    (
        rf"(?<=[a-z] )(?<!\bthe )({_any(STREETS)})\b\.?+(?! [A-Z])",
        lambda m: STREETS[m[1]] + _stop(m),
    ),
    (rf"\b({_any(TITLES)})\b\.?(?= [A-Z])", lambda match: TITLES[match[1]]),
    (r"\b(DR|MR|MRS)\.(?= [A-Z])", lambda match: TITLES[match[1].title()].upper()),
    (rf"\b({_any(CLOSING)})\.", lambda match: CLOSING[match[1]] + _stop(match)),
    (rf"(?i)\b({_any(LEADING)})\b\.?", lambda match: LEADING[match[1].lower()]),
    (rf"(?i)\b({_any(NUMBERED)})\. ?(?=\d)", lambda match: NUMBERED[match[1].lower()]),
    (
        r"\b(?:[A-Z]\.){2,6}|\bPh\.D\.",
        lambda m: spelled(m[0].replace(".", "")) + "." * (m.end() == len(m.string)),
    ),
    (r"(?<=\b[A-HJ-Z])\.(?= [A-Z](?:[a-z]|\.))", lambda m: "" if _initial(m) else None),
    (r"#(?=\d)", "number"),
    (r"~ ?(?=\d)", "about"),
    (r"(?<=\d)\+(?=\d)|(?<= )\+(?= )", "plus"),
    (
        r"(?<=\w )<=?(?= \w)|(?<=\d)<=?(?=\d)",
        lambda m: "less than" + " or equal to" * ("=" in m[0]),
    ),
    (
        r"(?<=\w )>=?(?= \w)|(?<=\d)>=?(?=\d)",
        lambda m: "greater than" + " or equal to" * ("=" in m[0]),
    ),
    (r"(?<= )/(?= )", "slash"),
    (r"(?<=\d)/(?=\d)", " "),
    (r"(?<=\d):(?=\d)", "to"),
    (
        r"(?<![\d.])\d{1,4}(?:\.\d{1,4}){2,5}",
        lambda m: " point ".join(map(quantity, m[0].split("."))),
    ),
    (NUMBER, lambda match: bare(match[0])),
    (r"(?<=[^\W_])_(?=[^\W_])", " "),
]


def _initial(match: re.Match[str]) -> bool:
    """As in "J. K. Rowling" or "John F. Kennedy", but not "plan B. Then"."""
    before = match.string[max(match.start() - 24, 0) : match.start() - 1]
    after = match.string[match.end() : match.end() + 3]
    return bool(re.search(r"(?:^|[A-Z][a-z]*\.? )$", before) or re.match(r" [A-Z]\.", after))


def read_aloud(text: Tracked) -> Tracked:
    return text.rewritten(RULES, apart=True)

"""These read the text of SSML's `say-as`. Each returns None for text that is not of its kind."""

import re
from collections.abc import Callable

from affetto_frontend.text.english.numeric import codes, dates, numbers

Reader = Callable[[str, str | None], str | None]
"""It takes the text, and the element's `format`."""


def _date(text: str, order: str | None) -> str | None:
    fields = re.findall(r"\d+", text)
    if order is None or re.search(r"[^\W\d]", text):
        return text
    order = "".join(dict.fromkeys(re.findall("[dmy]", order.lower())))  # Google writes yyyymmdd.
    if len(fields) != len(order) or max(map(len, fields), default=9) > 4:
        return None
    named = dict(zip(order, fields, strict=True))
    if "m" not in named or not 1 <= int(named["m"]) <= len(dates.MONTHS):
        return numbers.year(named["y"]) if order == "y" else None
    if "d" not in named:
        return f"{dates.MONTHS[int(named['m']) - 1]} {named.get('y', '')}"
    return dates.date(int(named["m"]), named["d"], named.get("y"), order[0] == "d")


def _cardinal(text: str, _: str | None) -> str | None:
    if not re.fullmatch(rf"-?(?:{numbers.NUMBER})", text):
        return None
    return "minus " * (text[0] == "-") + numbers.quantity(text.lstrip("-"))


def _ordinal(text: str, _: str | None) -> str | None:
    match = re.fullmatch(r"(\d[\d,]{0,14})(?:st|nd|rd|th)?", text)
    return numbers.ordinal(match[1]) if match else None


def _fraction(text: str, _: str | None) -> str | None:
    match = re.fullmatch(r"(?:(\d{1,9})[+ ])?(\d{1,9})/(\d{1,9})", text)
    return numbers.fraction(*match.groups()) if match else text


_SPELLED = "characters", "spell-out", "verbatim", "digits", "number_digit", "alphanumeric"
_AS_WRITTEN = "time", "duration", "currency", "unit", "address", "name"
READERS: dict[str, Reader] = {
    **dict.fromkeys(_SPELLED, lambda text, _: numbers.spelled(text)),
    **dict.fromkeys(("cardinal", "number"), _cardinal),
    "ordinal": _ordinal,
    "fraction": _fraction,
    "telephone": lambda text, _: codes.telephone(text),
    "date": _date,
    **dict.fromkeys(_AS_WRITTEN, lambda text, _: text),
}

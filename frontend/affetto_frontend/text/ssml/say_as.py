"""SSML's `say-as`, in any language."""

import re
from collections.abc import Callable
from typing import Protocol

MONTHS = 12


class Kinds(Protocol):
    """A language's way to read each kind. None means that the text is not of that kind."""

    def characters(self, text: str) -> str | None: ...

    def cardinal(self, text: str) -> str | None: ...

    def ordinal(self, text: str) -> str | None: ...

    def fraction(self, text: str) -> str | None: ...

    def telephone(self, text: str) -> str | None: ...

    def year(self, text: str) -> str | None: ...

    def date(
        self, day: str | None, month: int, year: str | None, day_first: bool
    ) -> str | None: ...


Reader = Callable[[Kinds, str, str | None], str | None]
"""It takes the text, and the element's `format`."""


def _date(kinds: Kinds, text: str, order: str | None) -> str | None:
    fields = re.findall(r"\d+", text)
    if order is None or re.search(r"[^\W\d]", text):
        return text
    order = "".join(dict.fromkeys(re.findall("[dmy]", order.lower())))  # Google writes yyyymmdd.
    if len(fields) != len(order) or max(map(len, fields), default=9) > 4:
        return None
    named = dict(zip(order, fields, strict=True))
    if "m" not in named or not 1 <= int(named["m"]) <= MONTHS:
        return kinds.year(named["y"]) if order == "y" else None
    return kinds.date(named.get("d"), int(named["m"]), named.get("y"), order[0] == "d")


_SPELLED = "characters", "spell-out", "verbatim", "digits", "number_digit", "alphanumeric"
_AS_WRITTEN = "time", "duration", "currency", "unit", "address", "name"
READERS: dict[str, Reader] = {
    **dict.fromkeys(_SPELLED, lambda kinds, text, _: kinds.characters(text)),
    **dict.fromkeys(("cardinal", "number"), lambda kinds, text, _: kinds.cardinal(text)),
    "ordinal": lambda kinds, text, _: kinds.ordinal(text),
    "fraction": lambda kinds, text, _: kinds.fraction(text),
    "telephone": lambda kinds, text, _: kinds.telephone(text),
    "date": _date,
    **dict.fromkeys(_AS_WRITTEN, lambda kinds, text, _: text),
}

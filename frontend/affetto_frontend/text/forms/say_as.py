"""Each kind of SSML's `say-as`."""

import re

from affetto_frontend.text.forms.dates import Dates
from affetto_frontend.text.forms.numbers import MAX_DIGITS, NUMBER, Number, Numbers
from affetto_frontend.text.forms.numerals import Numerals


class SayAs:
    def __init__(self, numbers: Numbers, numerals: Numerals, dates: Dates) -> None:
        self._numbers, self._numerals, self._dates = numbers, numerals, dates
        self._wording = numbers.wording

    def characters(self, text: str) -> str:
        names = {**self._wording.signs, **self._wording.letters}
        return ", ".join(names.get(c.lower(), c.upper()) for c in text if not c.isspace())

    def cardinal(self, text: str) -> str | None:
        if not (match := re.fullmatch(rf"(-?)({NUMBER})", text)):
            return None
        minus = self._wording.signs["\N{MINUS SIGN}"] + " "
        return minus * len(match[1]) + self._numbers.alone(Number.parse(match[2]))

    def ordinal(self, text: str) -> str | None:
        marks = "|".join(self._wording.ordinal_marks.values())
        if not (match := re.fullmatch(rf"(\d{{1,{MAX_DIGITS}}})({marks})?", text)):
            return None
        number = int(match[1])
        return (
            self._numerals.marked(number, match[2]) if match[2] else self._numbers.ordinal(number)
        )

    def fraction(self, text: str) -> str:
        return text.replace("+", " ")

    def telephone(self, text: str) -> str:
        return text if re.search(r"[^\W\d]", text) else self._numerals.telephone(text)

    def year(self, text: str) -> str:
        return self._numbers.alone(Number(text))

    def date(self, day: str | None, month: int, year: str | None, day_first: bool) -> str:
        """The language has one order, whichever the text had."""
        return self._dates.date(day, month, year)

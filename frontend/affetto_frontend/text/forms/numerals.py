"""Ordinals, Roman numerals, fractions, ranges, and digits that name rather than count."""

import re

from affetto_frontend.text.forms.context import LETTER, Rules, follows, text_before, word_after
from affetto_frontend.text.forms.numbers import MAX_ORDINAL_DIGITS, NUMBER, Number, Numbers

MIN_CODE_DIGITS, LAST_YEAR = 7, 2100
_ROMAN = r"(?=[IVXL])(?:XL|L?X{0,3})(?:IX|IV|V?I{0,3})"
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50}
_NOT_NUMERALS = ("L", "XL", "XXX", "LI", "VI", "X", "I", "V")
"""These are numerals only after a name or a word that calls for one."""
_GROUPS = (
    r"(?<![\w,.])(?:\+ ?)?(?:\(\d{1,4}\) ?)?\d++(?:(?:[ ./-]| ?\(\d{1,4}\) ?)\d++){0,11}(?!,\d)"
)


class Numerals:
    def __init__(self, numbers: Numbers) -> None:
        self._numbers, self._wording = numbers, numbers.wording

    def code_rules(self) -> Rules:
        return [
            (r"(?<![\w'])'(?=\d)", ""),
            (_GROUPS, self._code),
            (rf"(?<![\w/-])({NUMBER}[%º°ª]?) ?[-\u2013] ?(?={NUMBER}(?!-\d))", self._range),
            (
                r"(?<![\w)%])(?<!\d )[-\u2212\u2013](?=(?:R?\$|[€£])? ?\d)(?! \d)",
                self._wording.signs["\u2212"] + " ",
            ),
        ]

    def rules(self) -> Rules:
        marks = "|".join(self._wording.ordinal_marks.values())
        return [
            (rf"(?<![\w.,])(\d{{1,{MAX_ORDINAL_DIGITS}}})({marks})(?!\w| [CF]\b)", self._ordinal),
            (
                r"(?<![\w/,.])(?:(\d{1,3}) )?([1-9]\d?)/([1-9]\d{0,3})(?![\w/]|[.,]\d)",
                self._fraction,
            ),
            (r"(?<=\d) ?[x\u00d7] ?(?=\d)", f" {self._wording.signs[chr(0xD7)]} "),
            (r"(?<=\d)x\b", self._wording.times),
        ]

    def roman_rules(self) -> Rules:
        return [(rf"(?<![\w-])({_ROMAN})({self._wording.roman_marks})?(?![\w'-])", self._roman)]

    def last_rules(self) -> Rules:
        return [
            (NUMBER, self._numbers.in_context),
            (r"(?<=\d)\.(?=\d)", self._wording.signs["."]),
            (r"(?<=\d),(?=\d)", ", "),
            (r"\d+", self._numbers.in_context),
        ]

    def telephone(self, written: str) -> str:
        """Pairs are read as numbers, and longer groups digit by digit."""
        groups = (
            self._numbers.spell(int(group))
            if len(group) == 2 and group[0] != "0"
            else self._numbers.digits(group)
            for group in re.findall(r"\d+", written)
        )
        return f"{self._wording.signs['+']} " * written.startswith("+") + ", ".join(groups)

    def _range(self, match: re.Match[str]) -> str:
        after = self._wording.to_after.items()
        return f"{match[1]} {next((to for w, to in after if follows(match, w)), self._wording.to)}"

    def _code(self, match: re.Match[str]) -> str | None:
        written, groups = match[0], re.findall(r"\d+", match[0])
        if sum(map(len, groups)) < MIN_CODE_DIGITS:
            return None
        if re.fullmatch(NUMBER, written.removeprefix("+")):
            announced = re.search(
                rf"\b(?:{self._wording.before_codes})", text_before(match).lower()
            )
            dialled = written[0] == "+" and written[1:].isdecimal()
            counts = word_after(match) not in ("", *self._numbers.small_words)
            spaced = announced and written[3:4] == " " and groups[-1] != "000" and not counts
            return self.telephone(written) if dialled or spaced else None
        if _is_a_range(written) or re.fullmatch(r"\d+(\.\d+){3}|[\d.]+/\d+|\d+ \d{1,4}", written):
            return None
        return self.telephone(written)

    def _ordinal(self, match: re.Match[str]) -> str | None:
        number, mark = int(match[1]), match[2]
        if mark == "°" and not follows(match, self._wording.before_ordinals):
            noun = word_after(match)
            if not noun or noun in self._numbers.small_words or number > 10:
                return None
        if mark == "º" and number > 10 and word_after(match) in ("", *self._numbers.small_words):
            return None  # It is typed for a degree sign.
        return self.marked(number, mark)

    def marked(self, number: int, mark: str) -> str:
        marks = self._wording.ordinal_marks
        kind = next(kind for kind, pattern in marks.items() if re.fullmatch(pattern, mark))
        return self._numbers.spell(number, f"ordinal-{kind}")

    def _fraction(self, match: re.Match[str]) -> str | None:
        whole, above, below = match[1], int(match[2]), int(match[3])
        if above >= below or not (said := self._numbers.fraction(above, below)):
            return None
        noun = word_after(match)
        if below == 2 and (whole or (noun and noun not in self._numbers.small_words)):
            halves = self._wording.half if whole else self._wording.half_alone
            said = halves[self._numbers.is_feminine(noun)]
        if whole:
            count = self._numbers.counting(Number(whole), self._numbers.is_feminine(noun))
            return f"{count} {self._wording.conjunction} {said}"
        return said

    def _roman(self, match: re.Match[str]) -> str | None:
        values = [_ROMAN_VALUES[letter] for letter in match[1]]
        number = sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))
        before, after = text_before(match), word_after(match)
        if match[2]:
            return self.marked(number, match[2]) if match[1] != "L" else None
        counted = re.search(rf"\b({self._wording.before_romans}) (?:\S+ \w )?$", before.lower())
        name = re.search(rf"\b({LETTER}{{3,}}) $", before)
        named = name and name[1].istitle() and match[1] not in ("X", "L", "XL")
        if re.fullmatch(self._wording.before_romans, after) and not counted:
            return self._numbers.ordinal(number, self._numbers.is_feminine(after))
        if name and (counted or named) and not (match[1] == "I" and after.istitle()):
            if number > self._wording.last_roman_ordinal:
                return self._numbers.spell(number)
            return self._numbers.ordinal(number, self._numbers.is_feminine(name[1]))
        if match[1] in _NOT_NUMERALS and not counted:
            return None
        if after and not counted and after not in self._numbers.small_words:
            return self._numbers.ordinal(number, self._numbers.is_feminine(after))
        low = number <= self._wording.last_roman_ordinal
        return self._numbers.ordinal(number) if counted and low else self._numbers.spell(number)


def _is_a_range(written: str) -> bool:
    ends = written.split("-")
    if len(ends) != 2 or not all(re.fullmatch(NUMBER, end) and end[0] != "0" for end in ends):
        return False
    low, high = (Number.parse(end).value for end in ends)
    return low < high and (high <= LAST_YEAR or low % 50 == high % 50 == 0)

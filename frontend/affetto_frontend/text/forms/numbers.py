"""Numbers are spelt out by CLDR's rules, in the gender of what they count."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from babel import Locale
from unicode_rbnf import RbnfEngine

from affetto_frontend.text.forms.context import follows, word_after
from affetto_spec.languages import Wording

MAX_DIGITS, MAX_ORDINAL_DIGITS, MAX_DECIMALS_AS_A_NUMBER = 15, 4, 3
_GROUPED = r"[1-9]\d{0,2}(?:(?:\.\d{3}){1,4}|(?: \d{3}){1,4}|(?:'\d{3}){1,4})(?:,\d+)?"
_AS_IN_ENGLISH = r"[1-9]\d{0,2}(?:(?:,\d{3}){2,4}(?:\.\d+)?|,\d{3}\.\d+|,000)"
NUMBER = rf"(?<!\d)(?<!\d[.,])(?:{_GROUPED}|{_AS_IN_ENGLISH}|\d++(?:[.,]\d++)?)(?![.,]?\d)"


class Number(NamedTuple):
    whole: str
    mark: str = ""
    decimals: str = ""

    @classmethod
    def parse(cls, written: str) -> "Number":
        """A point before three digits groups thousands. Before any other count it is decimal."""
        if re.fullmatch(_GROUPED, written):
            written = re.sub("[. ']", "", written)
        elif re.fullmatch(_AS_IN_ENGLISH, written):
            written = written.replace(",", "")
        return cls(*re.split("([.,])", written))

    @property
    def value(self) -> Decimal:
        """Only its last digits are kept, which are all that the rules for plurals look at."""
        return Decimal(f"{self.whole[-MAX_DIGITS:]}.{self.decimals[:MAX_DIGITS]}")


class Numbers:
    def __init__(self, code: str, wording: Wording) -> None:
        self.locale, self.wording = Locale.parse(code), wording
        signs = (name.split()[0] for name in wording.signs.values())
        self.small_words = wording.small_words | {wording.over, *signs}
        labels = [*wording.labels.values(), wording.before_romans, wording.signs["#"]]
        self._naming = "|".join(labels)
        """After one of these, a number counts nothing, as in "chapter 1 says"."""
        self._engine = RbnfEngine.for_language(code)
        self.spell = lru_cache(4096)(self._spell)

    def _spell(self, number: int, rules: str = "numbering") -> str:
        words = self._engine.format_number(number, ruleset_names=[f"spellout-{rules}"]).text
        for pattern, better in self.wording.number_fixes:
            words = re.sub(pattern, better, words)
        return words

    def digits(self, written: str) -> str:
        return " ".join(self.spell(int(digit)) for digit in written if digit.isdecimal())

    def is_feminine(self, noun: str) -> bool:
        return bool(re.fullmatch(self.wording.feminine, noun.lower().partition(" ")[0]))

    def has_rules(self, rules: str) -> bool:
        return f"spellout-{rules}" in self._engine.rulesets

    def ordinal(self, number: int, feminine: bool = False) -> str:
        return self.spell(number, "ordinal-feminine" if feminine else "ordinal-masculine")

    def alone(self, number: Number) -> str:
        """Read a number that counts nothing."""
        whole, mark, decimals = number
        said = self.digits(whole) if len(whole) > MAX_DIGITS else self.spell(int(whole))
        if not decimals:
            return said
        significant = decimals.lstrip("0")
        if not significant or len(decimals) > MAX_DECIMALS_AS_A_NUMBER:
            return f"{said} {self.wording.signs[mark]} {self.digits(decimals)}"
        zeros = [self.spell(0)] * (len(decimals) - len(significant))
        return " ".join([said, self.wording.signs[mark], *zeros, self.spell(int(significant))])

    def counting(self, number: Number, feminine: bool) -> str:
        """Read a number that stands before a noun."""
        if number.decimals or len(number.whole) > MAX_DIGITS:
            return self.alone(number)
        if (count := int(number.whole)) > 1 and not re.search(self.wording.plural, "s"):
            return self.spell(count)
        return self.spell(count, "cardinal-feminine" if feminine else "cardinal-masculine")

    def in_context(self, match: re.Match[str]) -> str:
        """Read a number as the words beside it call for."""
        number, noun = Number.parse(match[0]), word_after(match).lower()
        if match[0].isdecimal() and _is_a_code(match[0]):
            return self.digits(match[0])
        agrees = number.whole == "1" or re.search(f"(?:{self.wording.plural})$", noun)
        if noun and agrees and noun not in self.small_words and not follows(match, self._naming):
            return self.counting(number, self.is_feminine(noun))
        if len(number.whole) <= 2 and follows(match, self.wording.feminine_articles):
            return self.counting(number, True)
        return self.alone(number)

    def fraction(self, above: int, below: int) -> str | None:
        if below in self.wording.fractions:
            part = self.wording.fractions[below][above > 1]
        elif 1 < below <= 10 or below in (100, 1000):
            plural = "ordinal-masculine-plural"
            part = self.ordinal(below)
            if above > 1:
                part = self.spell(below, plural) if self.has_rules(plural) else part + "s"
        else:
            return None
        return f"{self.counting(Number(str(above)), False)} {part}"


def _is_a_code(digits: str) -> bool:
    return (len(digits) > 1 and digits[0] == "0") or (len(digits) > 6 and digits[-3:] != "000")

"""The rules for one sentence run in this order, with the most specific first."""

import re

from affetto_client.text.sentences import SHORTENED_ABROAD, certain_ends
from affetto_client.text.tracked import Tracked
from affetto_frontend.text.english.signs import PAUSES
from affetto_frontend.text.forms import sentences, words
from affetto_frontend.text.forms.amounts import Amounts
from affetto_frontend.text.forms.dates import Dates
from affetto_frontend.text.forms.numbers import Numbers
from affetto_frontend.text.forms.numerals import Numerals
from affetto_frontend.text.forms.say_as import SayAs
from affetto_spec.languages import Language, Wording

_SPELLINGS = [(r"(?<=\d)'(?=\d\d?\b)", ","), (r"(?<=\d) ?m(?=\d\d\b)", " m ")]
"""These make 1'5 and 1m80 into forms that the rules know."""


class Forms:
    def __init__(self, language: Language, wording: Wording) -> None:
        self._numbers = Numbers(language.code, wording)
        amounts, self._abbreviations = Amounts(self._numbers), words.Abbreviations(wording)
        self._dates, self._numerals = Dates(self._numbers, amounts), Numerals(self._numbers)
        self.say_as = SayAs(self._numbers, self._numerals, self._dates)
        self._first = [
            *words.address_rules(wording),
            (self._abbreviations.pattern, self._abbreviations.said),
            *self._numerals.roman_rules(),
        ]
        self._with_digits = [
            *self._dates.rules(),
            *self._numerals.code_rules(),
            *self._numerals.rules(),
        ]
        self._signs, self._amounts = words.sign_rules(wording), amounts.rules()

    def sentence_ends(self, text: str) -> list[int]:
        found = sentences.sentence_ends(text, self._abbreviations, self._numbers.small_words)
        return sorted({*found, *certain_ends(text, SHORTENED_ABROAD)})

    def expand(self, sentence: Tracked) -> Tracked:
        """Return the sentence in words."""
        sentence = sentence.rewritten(_SPELLINGS).rewritten(self._first, apart=True)
        if re.search(r"[\d€$£]", sentence.text):
            rules = [
                *self._with_digits,
                *self._signs,
                *self._amounts,
                *self._numerals.last_rules(),
            ]
        else:
            rules = self._signs
        return sentence.rewritten(rules, apart=True).sub(" {2,}", " ").rewritten(PAUSES)

"""Roman numerals are told from words and initialisms by the word before them."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import before, follows, precedes
from affetto_frontend.text.english.numeric.numbers import letters, ordinal, quantity

VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_VALID = re.compile("M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_TITLES = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Prince|Sultan|Pharaoh|Kaiser"
_RULERS = (
    "Henry|Edward|George|William|Richard|Charles|James|Elizabeth|Mary|Louis|Philip|Felipe"
    "|Peter|Paul"
    "|John|Leo|Pius|Benedict|Gregory|Clement|Urban|Innocent|Alexander|Nicholas|Catherine|Ivan|Otto"
    "|Frederick|Wilhelm|Napoleon|Ferdinand|Alfonso|Ramesses|Ramses|Constantine|Francis"
    "|Gustav|Harald"
    "|Abdullah|Mohammed|Mehmed|Leopold|Albert|Margrethe|Darius|Ptolemy|Cleopatra|Isabella|Carlos"
)
_LABELS = (
    "war|chapter|part|book|volume|vol|act|scene|section|article|title|appendix|annex|schedule|phase"
    "|stage|type|class|level|grade|tier|division|bowl|episode|series|mark|mk|table|figure"
    "|psalm|canto"
    "|category|group|round|vatican|apollo|saturn|olympiad|wrestlemania|fantasy|factor"
    "|amendment|count|exhibit|protocol|basel|solvency|nerve|lead|paragraph|subpart|item|rule|zone"
)


def value_of(numeral: str) -> str:
    values = [VALUES[letter] for letter in numeral.upper()]
    signed = (-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True))
    return str(sum(signed))


def _range(match: re.Match[str]) -> str | None:
    first, last = map(value_of, match.groups())
    labelled = follows(match, rf"(?i:\b(?:{_LABELS})s?) ")
    return f"{quantity(first)} to {quantity(last)}" if labelled and int(first) < int(last) else None


def _numeral(match: re.Match[str]) -> str | None:
    numeral = match[0]
    coded = len(numeral) == 1 and precedes(match, r" (?:one|two|three|four|five|six|eight)\b")
    if coded or not _VALID.fullmatch(numeral):
        return None
    small = set(numeral) <= set("IVX")
    titled = follows(match, rf"\b(?:{_TITLES}) (?:[A-Z]\w+ ){{1,2}}")
    if small and (titled or follows(match, rf"\b(?:{_RULERS}) ")):
        # In "I told Mary I would", the name is an object and the I a pronoun.
        subject = follows(match, rf"(?:^|\b(?:of|by|under|and|when) )(?:{_RULERS}) ")
        if (
            len(numeral) > 1
            or titled
            or (subject and not precedes(match, r"'[mdv]|\. [A-Z]| (?:am|think|love|have|don't)\b"))
            or (numeral == "V" and not precedes(match, r"\. [A-Z]"))
        ):
            return f"the {ordinal(value_of(numeral))}"
        return None
    label = re.search(rf"(?i)\b({_LABELS})s?\.? (?:[IVX]+(?:,| and| or| to) )?$", before(match))
    if label and (
        len(numeral) > 1
        or numeral == "V"
        or (
            numeral in "IX"
            and (
                label[1][0].isupper()
                or precedes(match, r"[.,)]| (?:and|or|to) I[IV]| diabetes| disease| trial")
            )
        )
    ):
        return (
            quantity(value_of(numeral))
            if small or label[1].lower() in ("bowl", "chapter", "psalm", "olympiad")
            else None
        )
    if len(numeral) == 1 or not small or numeral in ("XX", "XXX"):
        return None
    if (
        numeral in ("II", "III", "IV")
        and follows(match, r"\b[A-Z][a-z]+ (?:[A-Z]\.? )?[A-Z][a-z]+,? ")
        and not follows(match, r"\b(?:The|Star|Theft) \w+ ")
    ):
        return f"the {ordinal(value_of(numeral))}"
    titled = follows(
        match,
        r"\b(?!(?:The|An?|Give|Start|Use|Her|His|No|On|For|With|Continue|Stop|Push|Run"
        r"|Administer|Infuse|Check)\b)[A-Z][a-z]+ ",
    )
    drip = precedes(
        match, r" (?:fluids?|lines?|drip|push|antibiotics|access|bolus|infusion|every|over|drug|\d)"
    )
    if numeral == "IV" and (drip or not (titled or follows(match, r"^|\("))):
        return letters(numeral)
    return quantity(value_of(numeral))


RULES: list[tuple[str, Rewrite]] = [
    (r"\bWW ?(II?|[12])\b", lambda match: f"World War {'one' if match[1] in 'I1' else 'two'}"),
    (r"\b([IVX]{1,5})[-\u2013]([IVX]{2,5}|V)\b", _range),
    (
        r"\b(I{1,3}|IV)([A-Ca-c])\b",
        lambda m: (
            f"{quantity(value_of(m[1]))} {letters(m[2])}"
            if follows(m, rf"(?i:\b(?:{_LABELS})s?) ")
            else None
        ),
    ),
    (r"(?<=[IVX]{2})\.(?=[A-Z]\b)", " "),
    (r"(?<![\w&.-])[IVXLCDM]{1,9}(?![\w&]|-\w|\.[A-Z])", _numeral),
    (
        r"(?<![\w'-])(?:ii|iii|iv|vii|viii|ix|xi[iv]+|xv|xvi+|xix|(?<=\()(?:i|v|vi)(?=\)))"
        r"(?![\w'-])",
        lambda m: quantity(value_of(m[0])),
    ),
]

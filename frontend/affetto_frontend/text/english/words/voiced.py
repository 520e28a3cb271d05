"""Writing that shows how something was said: spelt out, stammered, drawn out or bleeped."""

import re
from itertools import islice, product

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import precedes
from affetto_frontend.text.english.numeric.numbers import dictated
from affetto_frontend.text.english.words import dictionary

NOISES = {
    "m+-?h+m+|uh-?huh": "uh-huh",
    "h+m+": "hmm",
    "m{3,}": "mmm",
    "s+h{2,}": "shh",
    "p+s{2,}[th]+": "psst",
    "p+f+t+": "pfft",
    "br{2,}": "brr",
    "gr{2,}": "grr",
    "a+r+g+h+|a{2,}gh+": "argh",
    "u+g+h+": "ugh",
    "a{2,}h*|ah{2,}": "ah",
    "a+w{2,}": "aw",
    "o+w{2,}": "ow",
    "e+w{2,}": "ew",
    "o{2,}h+": "ooh",
    "oh{2,}": "oh",
    "u+h{2,}": "uh",
    "u+m{2,}": "um",
    "e+r{3,}|e+r+m+": "er",
    "z{3,}": "zzz",
    "a?(?:ha){2,}h?": "ha ha",
    "(?:he){2,}h?": "hee hee",
    "lo{2,}l|(?:lo){2,}l": "lol",
}
"""Each noise has one spelling, however long it is written."""
_NOISE = "|".join(f"({pattern})" for pattern in NOISES)
_NOT_STAMMERED = re.compile(
    r"(?i)t-test|d-day|s-shape|c-clamp|c-class|b-ball|b-boy|f-factor|t-top|e-en|g-group"
)
_END_DOUBLED = {"too", "see", "free", "three", "well", "all", "will", "off", "miss", "boo", "woo"}
MAX_STRETCHES = 16


def _spelt_out(match: re.Match[str]) -> str | None:
    letters = match[0].replace("-", "")
    return (
        None
        if len(set(letters.lower())) == 1
        else dictated(letters) + "," * precedes(match, r" \w")
    )


def _stammer(match: re.Match[str]) -> str | None:
    """Each false start keeps its hyphen, by which it later gets its sound."""
    *starts, word = match[0].split("-")
    if _NOT_STAMMERED.match(match[0]) or not all(
        word.lower().startswith(s.lower()) for s in starts
    ):
        return None
    if starts[0] == "I":
        return ", ".join([*starts, word])
    sounds = all(
        re.fullmatch(r"(?i)[^aeiou]{1,3}|[cstw]h[aeiou]|[aeiou]", start) for start in starts
    )
    return (
        " ".join([*(f"{s.lower()}-" for s in starts), word])
        if sounds and len(word) > len(starts[0]) and not word.isupper()
        else None
    )


def _noise(match: re.Match[str]) -> str | None:
    if (
        match[0].isupper()
        and (len(match[0]) < 5 or len(set(match[0])) == 1)
        and not precedes(match, "!")
    ):
        return None
    return None if match[0] == "hm" else list(NOISES.values())[(match.lastindex or 1) - 1]


def _stretched(match: re.Match[str]) -> str | None:
    """Shorten each run of one letter until the word is in the dictionary."""
    word = match[0].lower()
    tripled = re.search(r"(.)\1\1", word)
    if word != "soo" and (dictionary.phones(word) or (not tripled and not match[0].islower())):
        return None
    if len(set(word)) == 1 or re.fullmatch("[ivxlcdm]+|iii[abc]|ieee", word) or match[0] == "Soo":
        return None
    runs = [run[0] for run in re.finditer(r"(.)\1*", word)]
    lengths = [(run[:2], run[0]) if len(run) > 1 else (run,) for run in runs]
    if "".join(run[:2] for run in runs) not in _END_DOUBLED:
        lengths[-1] = lengths[-1][::-1]
    spellings = map("".join, islice(product(*lengths), MAX_STRETCHES))
    plain = next(filter(dictionary.has, spellings), None)
    if not plain and tripled and not match[0].isupper() and re.search("[aeiouy]", word):
        plain = re.sub(r"(.)\1{2,}", r"\1", word)
    return plain.capitalize() if plain and match[0].istitle() else plain


HYPHEN_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<![\w-])[A-Za-z](?:-[A-Za-z]){2,40}(?![\w'-])", _spelt_out),
    (r"(?<![\w-])(?:[A-Za-z]{1,3}-){1,5}[A-Za-z][A-Za-z']{0,30}(?![\w-])", _stammer),
]
RULES: list[tuple[str, Rewrite]] = [
    (rf"(?i)(?<![\w'-])(?<!\d )(?:{_NOISE})(?![\w'-])", _noise),
    (
        r"(?i)(?<![\w'])(?=[a-z]{0,20}(?:([a-z])\1\1|([ahkowy])\2\b))[a-z]{3,40}(?![\w'])",
        _stretched,
    ),
]
STAR_RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\w*])(?:[A-Za-z]{1,2}\*{2,6}[a-z]{0,4}|(?i:f|sh|b|d)\*(?i:ck|t|tch|mn)[a-z]{0,3})"
        r"(?![\w*])",
        "bleep",
    ),
]

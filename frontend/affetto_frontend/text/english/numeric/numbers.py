"""Digits as English words."""

import re
from functools import lru_cache

from num2words import num2words

_INDIAN = r"\d\d?(?:,\d\d){1,4},\d{3}"
NUMBER = rf"(?:(?:\d{{1,3}}(?:,\d{{3}}){{1,5}}|{_INDIAN})(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
MAX_DIGITS, MAX_UNGROUPED_DIGITS, MAX_INDIAN_DIGITS = 18, 6, 10
_DIGITS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905


@lru_cache(4096)
def _words(value: int, kind: str, language: str = "en") -> str:
    return str(num2words(value, to=kind, lang=language)).replace(",", "").replace("-", " ")


def digits(text: str) -> str:
    return " ".join(_DIGITS[int(character)] for character in text if character.isdecimal())


def letters(text: str) -> str:
    """Letters that are joined by hyphens are read by name, so a lone A gets a hyphen too."""
    return "-".join(text.upper()) + "-" * (text in ("a", "A"))


def spelled(text: str) -> str:
    runs = re.findall(r"\d+|[^\W\d_]+", text)
    return " ".join(digits(run) if run.isdecimal() else letters(run) for run in runs)


def dictated(text: str) -> str:
    """Spell a code with a pause after each letter, so that a listener can write it down."""
    runs = re.findall(r"\d+|[^\W\d_]", text)
    return ", ".join(digits(run) if run.isdecimal() else letters(run) for run in runs)


def paired(text: str) -> str:
    """Read a room's or a flight's number: 214 is "two fourteen", and 404 "four oh four"."""
    if len(text) > 4 or text.startswith("0"):
        return digits(text)
    if len(text) < 3 or text.endswith("000") or (len(text) == 3 and text.endswith("00")):
        return quantity(text)
    return f"{quantity(text[:-2])} {'hundred' if text.endswith('00') else year(text[-2:])}"


def quantity(text: str) -> str:
    whole, point, decimals = text.replace(",", "").partition(".")
    indian = re.match(_INDIAN, text) and len(whole) <= MAX_INDIAN_DIGITS
    padded = len(whole) > 1 and whole.startswith("0")
    spoken = (
        digits(whole)
        if padded or not 0 < len(whole) <= MAX_DIGITS
        else _words(int(whole), "cardinal", "en_IN" if indian else "en")
    )
    return f"{spoken} point {digits(decimals)}".strip() if point else spoken


def ordinal(text: str) -> str:
    return _words(int(text.replace(",", "")), "ordinal")


def year(text: str) -> str:
    if len(text) == 2:
        return f"oh {digits(text[1])}" if text[0] == "0" else quantity(text)
    return _words(int(text), "year")


def bare(text: str) -> str:
    """With nothing beside it to say what it counts: a year, an identifier or a quantity."""
    if text.isdecimal() and len(text) == 4 and 1100 <= int(text) < 2100:
        return year(text)
    if text.isdecimal() and len(text) > MAX_UNGROUPED_DIGITS and not text.endswith("000"):
        return digits(text)
    return quantity(text)


def fraction(whole: str | None, top: str, bottom: str) -> str:
    one, many = {"2": ("half", "halves"), "4": ("quarter", "quarters")}.get(
        bottom, (part := ordinal(bottom), f"{part}s")
    )
    if whole:
        part = (
            f"{'an' if one[0] == 'e' else 'a'} {one}" if top == "1" else f"{quantity(top)} {many}"
        )
        return f"{quantity(whole)} and {part}"
    return f"{quantity(top)} {one if top == '1' else many}"


def plural(words: str) -> str:
    if words.endswith("x"):
        return words + "es"
    return words[:-1] + "ies" if words.endswith("y") else words + "s"

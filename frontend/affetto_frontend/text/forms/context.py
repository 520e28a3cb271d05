"""The words beside a match, and patterns made of tables."""

import re
from collections.abc import Iterable

from affetto_client.text.tracked import Rewrite

Rules = list[tuple[str, Rewrite]]
LETTER = r"[^\W\d_ºª²³]"
REACH = 40


def either(words: Iterable[str]) -> str:
    """Match the longest of these that fits. A space after a stop may be left out."""
    escaped = map(re.escape, sorted(words, key=len, reverse=True))
    return "(?:" + "|".join(word.replace(r"\.\ ", r"\. ?") for word in escaped) + ")"


def text_before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - REACH, 0) : match.start()]


def follows(match: re.Match[str], words: str) -> bool:
    return bool(re.search(rf"\b(?:{words}):?[ ']$", text_before(match).lower()))


def word_after(match: re.Match[str]) -> str:
    found = re.match(rf" ({LETTER}+)", match.string[match.end() : match.end() + REACH])
    return found[1] if found else ""

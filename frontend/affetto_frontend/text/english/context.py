"""Rules look at the words round a match with these. They see only a short way."""

import re
from collections.abc import Iterable

REACH = 60
_FUNCTION_WORD = (
    "of|per|a|an|the|and|or|but|to|in|on|at|for|from|by|with|is|was|are|were|will|has|had|have|that"
    "|which|each|off|back|he|she|it|we|they|you|I|more|less|ago|away|if|as|than|can|would|goes|went"
)


def either(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


def before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - REACH, 0) : match.start()]


def follows(match: re.Match[str], pattern: str) -> bool:
    """Tell whether the match comes straight after `pattern`."""
    return bool(re.search(rf"(?:{pattern})$", before(match)))


def precedes(match: re.Match[str], pattern: str) -> bool:
    return bool(re.match(pattern, match.string[match.end() : match.end() + REACH]))


def mentions(match: re.Match[str], words: str) -> bool:
    """Tell whether one of `words` comes shortly before the match, in the same clause."""
    return bool(
        re.search(rf"(?i)\b(?:{words})\b", re.split(r"[a-z][,;] (?=[a-z])", before(match))[-1])
    )


def starts_noun(match: re.Match[str]) -> bool:
    return precedes(match, rf" (?!(?:{_FUNCTION_WORD})\b)\w")

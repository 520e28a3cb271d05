"""Rules look at the words round a match with these. They see only a short way."""

import re
from collections.abc import Iterable
from functools import cache

REACH = 60
FUNCTION_WORD = (
    "of|per|a|an|the|and|or|but|to|in|on|at|for|from|by|with|is|was|are|were|will|has|had|have|that"
    "|which|each|off|back|he|she|it|we|they|you|I|more|less|ago|away|if|as|than|can|would|goes|went"
    "|after|before|over|under|every|into|when|while|so|then|now|today|daily|twice|once|plus|until"
)
PLURAL = (
    r"(?:people|men|women|children|feet|(?!(?:is|was|has|does|as|this|yes|his|its|thus|plus|versus"
    r"|always|perhaps|arrives|ships|expires|leaves|departs|works|shows|starts|thanks|lands|boards"
    r"|says|means|needs|opens|closes|runs|comes|goes|gets|uses|takes|applies|requires|remains)\b)"
    r"[a-z]{2,}[a-rt-z]s)\b"
)
_CLAUSE_END = re.compile(r"[a-z]{3}[,;] (?=[a-z]{2})")
"""A stream may be cut here, so no rule looks for a topic across it."""
_compiled = cache(re.compile)


def table(entries: str) -> dict[str, str]:
    """Read `written=said` entries, which commas or lines divide. Bars divide spellings."""
    pairs = (entry.strip().split("=") for entry in re.split("[,\n]", entries) if entry.strip())
    return {written: said for spellings, said in pairs for written in spellings.split("|")}


def either(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True)))


def before(match: re.Match[str]) -> str:
    return match.string[max(match.start() - REACH, 0) : match.start()]


def after(match: re.Match[str]) -> str:
    return match.string[match.end() : match.end() + REACH]


def follows(match: re.Match[str], pattern: str) -> bool:
    """Tell whether the match comes straight after `pattern`."""
    return bool(_compiled(rf"(?:{pattern})$").search(before(match)))


def precedes(match: re.Match[str], pattern: str) -> bool:
    return bool(_compiled(pattern).match(after(match)))


def mentions(match: re.Match[str], words: str) -> bool:
    """Tell whether one of `words` comes shortly before the match, in the same clause."""
    return bool(_compiled(rf"(?i)\b(?:{words})\b").search(_CLAUSE_END.split(before(match))[-1]))


def concerns(match: re.Match[str], words: str) -> bool:
    """Tell whether one of `words` is on either side of the match, in the same clause."""
    later = _CLAUSE_END.split("xxx" + after(match))[0][3:]
    return mentions(match, words) or bool(_compiled(rf"(?i)\b(?:{words})\b").search(later))


def starts_noun(match: re.Match[str]) -> bool:
    return precedes(match, rf" (?!(?:{FUNCTION_WORD})\b)\w")


def follows_a_name(match: re.Match[str]) -> bool:
    """Tell whether a name comes just before. A sentence's first word has a capital anyway."""
    return follows(match, r"(?:[\w,] [A-Z][A-Za-z]+|\b[A-Z][A-Z&]+|\b[a-z][A-Z][a-z]+) ")

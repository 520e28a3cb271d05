"""Scores and teams' records are told from ranges by the words round them."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import concerns, follows, mentions, precedes
from affetto_frontend.text.english.numeric import codes, measures
from affetto_frontend.text.english.numeric.numbers import quantity

_SCORES = (
    r"won|wins?|winning|beat|beats|beating|lost|loses?|loss|defeat\w*|victory|leads?|led|leading"
    r"|trail\w*|drew|draw|tied|final|score|sets?|finished|ended|edged|thrashed|half-?time|aggregate"
    r"|up|down|ahead|behind|voted?|ruled|fell|routed|downed|topped|passed|failed|series|penalties"
)
_RESULTS = r" (?:win|victory|lead|loss|defeat|draw|tie|vote|decision|ruling|majority|winners)\b"
_SPANS = r"\b(?:from|between|about|around|roughly|range[sd]?|aged?s?|every|within|by|to) "


def _is_record(match: re.Match[str], rising: bool) -> bool:
    if precedes(
        match, r" (?:this season|record|start|on the (?:season|year|road)|overall|at home)"
    ):
        return True
    if follows(match, r"\b(?:improv\w+|f[ae]ll|dropp?\w*|mov\w+) to |\brecord (?:of|is|to) "):
        return True
    if follows(match, r"\b[Tt]he (?:[A-Z]\w+ )?[A-Z\d]\w+s \("):
        return True
    stands = follows(match, r"\b(?:are|is|went|now|finished|to go) |[A-Z][a-z]+ \(")
    return stands and not rising and not mentions(match, "score|it|game|match")


def _is_set(match: re.Match[str]) -> bool:
    return precedes(match, r",? \d\d?[-\u2013]\d\d?\b") or follows(
        match, r"\b\d\d?[-\u2013]\d\d?(?: ?\([\d-]+\))?,? "
    )


def _is_result(match: re.Match[str]) -> bool:
    teams = follows(match, r"[A-Z][a-z]+ ") and precedes(match, r" [A-Z][a-z]")
    told = mentions(match, _SCORES) and not follows(match, _SPANS)
    return teams or told or precedes(match, _RESULTS)


def _score(match: re.Match[str]) -> str | None:
    first, second, tiebreak = match.groups()
    (low, high), rising = sorted((int(first), int(second))), int(first) < int(second)
    if measures.has_unit(match) or (
        rising and codes.counts(match) and not precedes(match, _RESULTS)
    ):
        return None
    joint, zero = " ", "nil"
    if low <= 10 and int(first) > 60 and concerns(match, "overs|wickets|innings|stumps|declared"):
        joint, zero = " for ", "none"
    elif high in (6, 7) and (tiebreak or _is_set(match)):
        zero = "love"
    elif _is_record(match, rising):
        joint, zero = " and ", "oh"
    elif not _is_result(match):
        return None
    elif high > 9 and low:
        joint = " to "
    said = joint.join(zero if number == "0" else quantity(number) for number in (first, second))
    return f"{said}, {tiebreak} in the tiebreak" if tiebreak else said


RULES: list[tuple[str, Rewrite]] = [
    (
        r"(?<![\w.:,$/-])(\d{1,3})[-\u2013](\d{1,3})(?: ?\((\d\d?(?:-\d\d?)?)\))?"
        r"(?![\w%-]|[.,:/]\d)",
        _score,
    ),
]

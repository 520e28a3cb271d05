"""Digits that name something are not read as amounts: telephones, codes, rooms and versions."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import (
    PLURAL,
    follows,
    follows_a_name,
    mentions,
    precedes,
)
from affetto_frontend.text.english.numeric import measures
from affetto_frontend.text.english.numeric.numbers import (
    dictated,
    digits,
    letters,
    paired,
    quantity,
)
from affetto_frontend.text.english.words import dictionary

_FILLER = (
    r"(?:[ :#]+(?:number|no\.?|num|id|code|is|was|reads|us|me|them|on|at|as|now)\b\.?){0,3}[ :#]+"
)
_IDENTIFIES = (
    r"code|pin|passcode|password|otp|cvv|cvc|zip|postcode|id|serial|reference|ref\.?|tracking"
    r"|confirmation|extension|ext\.?|isbn|sku|(?<!year )(?<!quarter )(?:ending|ends) (?:in|with)"
    r"|last four(?: digits)?(?: are)?|dial|hotline|iban|ssn|ein|npi|mrn|vin|imei|bsb|ndc|cpt|docket"
    r"|routing|ending|telephone|fax"
)
_MAY_IDENTIFY = (
    "order|account|ticket|case|invoice|policy|booking|member|membership|card|claim|call"
    "|calling|called"
    "|text|phone|ring|enter|type|press|reply|routing|licen[cs]e|badge|transaction|reservation"
    "|check|cheque|loan|passport|patent|permit|file|record|lot|batch|item|part|model|customer|wire"
)
_LABELS = (
    r"room|rm\.?|suite|apartment|apt\.?|unit|flight|route|highway|interstate|bus|port|gate|error"
    r"|status(?: code)?|error code|http|returns?|boeing|airbus|formula|channel|sections?|form"
    r"|rtx|gtx"
    r"|box|rule|article|title|train|platform|cabin|exit|model|series|building|iso|chapter|bill|prop"
)
_MONTH_OR_DAY = r"(?:day|uary|March|April|May|June|July|August|ber) "
_PRODUCTS = (
    r"version|ver\.?|release|update|firmware|build|upgrade to|python|ios|ipados|macos"
    r"|android|ubuntu"
    r"|node|java|php|ruby|go|rust|kubernetes|cuda|pytorch|django|postgres(?:ql)?|linux"
    r"|kernel|section"
)


def counts(match: re.Match[str]) -> bool:
    """Tell whether a number is followed by what it counts or measures."""
    things = rf" (?:(?:new|more|other|extra|bonus) )?{PLURAL}| (?:of|more|percent|[mb]illion)\b"
    return measures.has_unit(match) or precedes(match, things)


def is_identified(match: re.Match[str]) -> bool:
    """Tell whether the words before some digits say that they are a code."""
    return follows(match, rf"(?i:\b(?:{_IDENTIFIES}){_FILLER}|\bnumber(?: is| was|:)? (?:# )?)")


def may_be_identified(match: re.Match[str]) -> bool:
    return follows(match, rf"(?i:\b(?:{_MAY_IDENTIFY}){_FILLER})")


def telephone(text: str) -> str:
    groups = (
        "eight hundred" if group == "800" else digits(group) if group.isdecimal() else group.title()
        for group in re.findall(r"\d+|[^\W\d_]+", text)
    )
    return "plus " * text.startswith("+") + ", ".join(groups)


def _local_number(match: re.Match[str]) -> str | None:
    round_numbers = not int(match[1]) % 10 and not int(match[2]) % 10 and match[2][0] != "0"
    ranged = round_numbers or counts(match) or follows(match, r"(?:pages|lines|from|between) ")
    return None if ranged and not is_identified(match) else telephone(match[0])


def _groups(match: re.Match[str]) -> str | None:
    years = all(1900 < int(group) < 2100 for group in re.findall(r"\d+", match[0]))
    return None if years else telephone(match[0])


def _by_its_label(match: re.Match[str]) -> str | None:
    number = match[0]
    if len(number) <= 4 and (
        (follows(match, rf"(?i:\b(?:{_LABELS})){_FILLER}") and not counts(match))
        or (
            len(number) == 3
            and precedes(match, r" (?i:errors?|status|response|page|not found|forbidden)\b")
            and number[0] in "2345"
        )
        or follows(match, r"\bS&P |\bI-|\bH\.R\. ")
    ):
        return paired(number)
    ranked = (
        len(number) < 4 and follows(match, r"\bnumber (?:# )?") and not may_be_identified(match)
    )
    if is_identified(match) and not (ranked or precedes(match, r" (?:people|times)\b")):
        return digits(number)
    doubtful = number.endswith("00") or counts(match)
    if not doubtful and may_be_identified(match):
        return digits(number)
    coded = precedes(
        match, r" (?:is|as) your (?:\w+ ){0,2}(?i:code|pin)\b| (?:call|operator|emergency)\b"
    )
    texted = len(number) > 4 and follows(match, r"\bto ") and mentions(match, "text|reply|send")
    if coded or texted or (len(number) > 3 and follows(match, "# ")):
        return digits(number)
    dated = len(number) == 4 and 1100 <= int(number) < 2100
    if follows_a_name(match) and not (counts(match) or dated or follows(match, _MONTH_OR_DAY)):
        return paired(number)  # As in "Peugeot 208" and "UA 4549".
    return None


def _version(match: re.Match[str]) -> str | None:
    prefix, number, stage, count = match.groups()
    named = follows(match, rf"(?i:\b(?:{_PRODUCTS})) ") and not measures.has_unit(match)
    if not (prefix or number.count(".") > 1 or named):
        return None
    lead = "version " if prefix and not follows(match, "(?i:version) ") else ""
    parts = ("X" if part == "x" else quantity(part) for part in number.split("."))
    ending = (
        f" {letters(stage) if len(stage) < 3 else stage} {quantity(count) if count else ''}"
        if stage
        else ""
    )
    return (lead + " point ".join(parts) + ending).strip()


def _mixed(match: re.Match[str]) -> str | None:
    """Read letters and digits that are run together, such as B12, BA2490, 5G or X7K-92B."""
    runs = re.findall(r"\d+|[A-Za-z]+", token := match[0])
    numbers = [run for run in runs if run.isdecimal()]
    if len(numbers) in (0, len(runs)):
        return None
    if re.fullmatch(r"\d+(?:-[a-z]{2,})+", token):
        return None  # This is an amount, as in "a 14-month lease".
    wordy = any(len(run) > 2 and not run.isupper() and dictionary.has(run) for run in runs)
    long = any(len(number) > 4 for number in numbers)
    turns = max(len(re.findall(r"\d+|\D+", group)) for group in token.split("-"))
    jumbled = (
        (turns > 3 or (turns == 3 and (len(runs) > 3 or len(token) > 9)))
        and token.isupper()
        and not _FORMULA.fullmatch(token)
    )
    jumbled = jumbled or any(
        len(run) > 5 and run.isupper() and not dictionary.has(run) for run in runs
    )
    rounded = any(len(number) > 2 and number.endswith("00") for number in numbers)
    if not wordy and (is_identified(match) or long or (jumbled and not rounded)):
        return ", ".join(map(dictated, token.split("-")))
    return " ".join(map(_run, runs))


def _run(run: str) -> str:
    if run.isdecimal():
        return paired(run)
    if len(run) > 2:
        return run  # Later rules tell a word from letters.
    return run if run in ("by", "in", "of", "on", "to", "up") else letters(run)


def _bank(match: re.Match[str]) -> str | None:
    return dictated(match[0]) if follows(match, rf"\b(?:BIC|SWIFT){_FILLER}") else None


def _iban(match: re.Match[str]) -> str:
    return ", ".join(map(dictated, match[0].split()))


_FORMULA = re.compile(r"(?:[CHNOPS]\d{0,2})+")
TELEPHONE_RULES: list[tuple[str, Rewrite]] = [
    (r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?\b", _iban),
    (
        r"\b(\d):(\d\d)-([a-z]{2})-(\d{3,6})\b",
        lambda m: f"{m[1]}, {m[2]}, {letters(m[3])}, {digits(m[4])}",
    ),
    (
        r"(?<=\d{4}),? ?(?:x|ext\.?) ?(\d{1,5})\b",
        lambda m: f", extension {digits(m[1])}" if follows(m, r"\d{3}[-. ]\d{4}") else None,
    ),
    (r"(?<![\w.,+-])(?<!\d )\d{3,6}(?:(?:-\d{3,7}){2,5}|(?: \d{4,6}){2,4})\b", _groups),
    (
        r"(?<![\w$])(?:\+?\d{1,3}[- .]?)?(?:\(\d{3}\)[ -]?|\d{3}[-. ])\d{3}[-. ]\d{4}"
        r"(?:-\d{1,4})?\b"
        r"|(?<!\w)\+\d{1,3}(?:[- ](?:\(0\) ?)?\d{1,6}){2,5}\b|\(?\b0\d{1,4}\)?(?: \d{3,6}){1,2}\b"
        r"|\b\d{3}-\d\d-\d{4}\b|\b1-8\d\d(?:-[A-Z\d]{1,7}){1,3}\b",
        lambda match: telephone(match[0]),
    ),
    (r"(?<![\w$.,-])(\d{3})-(\d{4})\b", _local_number),
    (
        r"(?<![\w$.,-])\d{2,6}(?:[ -]\d{2,6}){1,3}\b(?![.,:]\d)",
        lambda match: telephone(match[0]) if is_identified(match) else None,
    ),
    (
        r"(?<![\w.])(v)?(\d{1,4}(?:\.(?:\d{1,4}|x\b)){1,5}|(?<=v)\d\d?)(?:-?(rc|alpha"
        r"|beta)\.?(\d{0,3}))?\b(?![%])",
        _version,
    ),
    (r"(?<![\w*])\*(\d{2,3})\b(?!\*)", lambda match: f"star {digits(match[1])}"),
]
BANK_RULES: list[tuple[str, Rewrite]] = [(r"\b[A-Z]{6}[A-Z\d]{2}(?:XXX)?\b", _bank)]
LABEL_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<![\w$£€.,/:])\d{3,20}(?![\w%/]|[.,:-]\d)", _by_its_label),
]
MIXED_RULES: list[tuple[str, Rewrite]] = [
    (r"\b49ers\b", "forty niners"),
    (r"\b([A-Z])\.(\d{2,3})\b", lambda match: f"{letters(match[1])} {paired(match[2])}"),
    (r"\b76ers\b", "seventy sixers"),
    (r"(?<=[a-z] )[x\u00d7](?=\d{1,3}\b)(?!86|64)", "times "),
    (r"(?<![\w-])(?<!\d[.,])[A-Za-z\d]{1,40}(?:-[A-Za-z\d]{1,20}){0,6}(?![\w-]|[.,]\d)", _mixed),
]

"""Digits that name something are not read as amounts: telephones, codes, rooms and versions."""

import re

from affetto_client.text.tracked import Rewrite
from affetto_frontend.text.english.context import follows, mentions, precedes
from affetto_frontend.text.english.numeric import amounts
from affetto_frontend.text.english.numeric.numbers import digits, letters, paired, quantity, spelled

_FILLER = (
    r"(?:[ :#]+(?:number|no\.?|num|id|code|is|was|reads|us|me|them|on|at|as|now)\b\.?){0,3}[ :#]+"
)
_IDENTIFIES = (
    r"code|pin|passcode|password|otp|cvv|cvc|zip|postcode|id|serial|reference|ref\.?|tracking"
    r"|confirmation|extension|ext\.?|isbn|sku|(?<!year )(?<!quarter )(?:ending|ends) (?:in|with)"
    r"|last four(?: digits)?(?: are)?|dial|hotline"
)
_MAY_IDENTIFY = (
    "order|account|ticket|case|invoice|policy|booking|member|membership|card|claim|call"
    "|calling|called"
    "|text|phone|ring|enter|type|press|reply|routing|licen[cs]e|badge|transaction|reservation"
)
_LABELS = (
    r"room|rm\.?|suite|apartment|apt\.?|unit|flight|route|highway|interstate|bus|port|gate|error"
    r"|status(?: code)?|error code|http|returns?|boeing|airbus|formula|channel|section|form|rtx|gtx"
)
_COUNTS = (
    rf" ?(?:(?:{amounts.UNIT})(?!\w)|(?!(?:is|was|has|does|as|this|yes|\w+ss|arrives|ships"
    r"|expires|leaves|departs|works|shows|starts|unless|thanks)\b)[a-z]+s\b|people\b|of\b"
    r"|more\b)"
)
_PRODUCTS = (
    r"version|ver\.?|release|update|firmware|build|upgrade to|python|ios|ipados|macos"
    r"|android|ubuntu"
    r"|node|java|php|ruby|go|rust|kubernetes|cuda|pytorch|django|postgres(?:ql)?|linux"
    r"|kernel|section"
)


def telephone(text: str) -> str:
    groups = (
        "eight hundred" if group == "800" else digits(group) if group.isdecimal() else group.title()
        for group in re.findall(r"\d+|[^\W\d_]+", text)
    )
    return "plus " * text.startswith("+") + ", ".join(groups)


def _local_number(match: re.Match[str]) -> str | None:
    round_numbers = not int(match[1]) % 10 and not int(match[2]) % 10 and match[2][0] != "0"
    return None if round_numbers else telephone(match[0])


def _groups(match: re.Match[str]) -> str | None:
    years = all(1900 < int(group) < 2100 for group in re.findall(r"\d+", match[0]))
    return None if years else telephone(match[0])


def _by_its_label(match: re.Match[str]) -> str | None:
    number = match[0]
    if len(number) <= 4 and (
        (follows(match, rf"(?i:\b(?:{_LABELS})){_FILLER}") and not precedes(match, _COUNTS))
        or (
            len(number) == 3
            and precedes(match, r" (?i:errors?|status|response|page|not found|forbidden)\b")
            and number[0] in "2345"
        )
        or follows(match, r"\bS&P |\bI-")
    ):
        return paired(number)
    if follows(
        match, rf"(?i:\b(?:{_IDENTIFIES}){_FILLER}|\bnumber(?: is| was|:) )"
    ) and not precedes(match, r" (?:people|times)\b"):
        return digits(number)
    doubtful = number.endswith("00") or precedes(match, _COUNTS)
    if not doubtful and follows(match, rf"(?i:\b(?:{_MAY_IDENTIFY}){_FILLER})"):
        return digits(number)
    coded = precedes(
        match, r" (?:is|as) your (?:\w+ ){0,2}(?i:code|pin)\b| (?:call|operator|emergency)"
    )
    texted = len(number) > 4 and follows(match, r"\bto ") and mentions(match, "text|reply|send")
    return digits(number) if coded or texted or (len(number) > 3 and follows(match, "#")) else None


def _version(match: re.Match[str]) -> str | None:
    prefix, number, stage, count = match.groups()
    if not (prefix or number.count(".") > 1 or follows(match, rf"(?i:\b(?:{_PRODUCTS})) ")):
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
    if (
        token.isalpha()
        or not any(run.isalpha() for run in runs)
        or not any(map(str.isdecimal, runs))
    ):
        return None
    wordy = [run for run in runs if len(run) > 2 and run.isalpha() and not run.isupper()]
    if not wordy and (len(runs) > 3 or any(len(run) > 4 and run.isdecimal() for run in runs)):
        return ", ".join(map(spelled, token.split("-")))
    if re.fullmatch(r"\d+(?:-[a-z]+)+", token):
        return None  # This is an amount, as in "a 14-month lease".
    return " ".join(_run(run, runs) for run in runs)


def _run(run: str, runs: list[str]) -> str:
    if run.isdecimal():
        return paired(run)
    return (
        letters(run)
        if len(run) == 1 or (len(run) == 2 and run.islower() and len(runs) == 2)
        else run
    )


TELEPHONE_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<![\w.,+-])(?<!\d )\d{3,6}(?:(?:-\d{3,7}){2,5}|(?: \d{4,6}){2,4})\b", _groups),
    (
        r"(?<![\w$])(?:\+?\d{1,3}[- .]?)?(?:\(\d{3}\)[ -]?|\d{3}[-. ])\d{3}[-. ]\d{4}"
        r"(?:-\d{1,4})?\b"
        r"|(?<!\w)\+\d{1,3}(?:[- ](?:\(0\))?\d{1,6}){2,5}\b|\b0\d{2,4}(?: \d{3,6}){1,2}\b"
        r"|\b\d{3}-\d\d-\d{4}\b|\b1-8\d\d(?:-[A-Z\d]{1,7}){1,3}\b",
        lambda match: telephone(match[0]),
    ),
    (rf"(?<![\w$.,-])(\d{{3}})-(\d{{4}})\b(?! ?(?:{amounts.UNIT})(?!\w))", _local_number),
    (
        r"(?<![\w$.,-])\d{2,6}(?:[ -]\d{2,6}){1,3}\b(?![.,:]\d)",
        lambda m: telephone(m[0]) if follows(m, rf"(?i:\b(?:{_IDENTIFIES}){_FILLER})") else None,
    ),
    (
        r"(?<![\w.])(v)?(\d{1,4}(?:\.(?:\d{1,4}|x\b)){1,5}|(?<=v)\d\d?)(?:-?(rc|alpha"
        r"|beta)\.?(\d{0,3}))?\b(?![%])",
        _version,
    ),
    (r"(?<![\w*])\*(\d{2,3})\b(?!\*)", lambda match: f"star {digits(match[1])}"),
]
LABEL_RULES: list[tuple[str, Rewrite]] = [
    (r"(?<=, [A-Z]{2} )\d{5}(?:-\d{4})?\b", lambda match: telephone(match[0])),
    (r"(?<![\w$£€.,/:])\d{3,20}(?![\w%/]|[.,:-]\d)", _by_its_label),
]
MIXED_RULES: list[tuple[str, Rewrite]] = [
    (r"\b49ers\b", "forty niners"),
    (r"\b76ers\b", "seventy sixers"),
    (r"(?<![\w.,-])[A-Za-z\d]{1,40}(?:-[A-Za-z\d]{1,20}){0,6}(?![\w-]|[.,]\d)", _mixed),
]

"""Where English sentences end. The server reads by this, and the client cuts long text by it."""

import re
from collections.abc import Iterator

CLOSERS = "\"')\\]\u2019\u201d\u00bb*_`"
ENDS_SENTENCE = re.compile(f"[.!?\u2026][{CLOSERS}]*$")
_CANDIDATE = re.compile(f"(?<![.!?])([.!?]{{1,20}})[{CLOSERS}]{{0,6}}(?=\\s)")
_WORD_BEFORE = re.compile(r"(?:[^\W_]|(?<=\w)['./](?=\w))*$")
_WORD_AFTER = re.compile(r"[\s\"'(\[*_\u2018\u201c]{1,12}(\w{0,12})")

# fmt: off
BEFORE_A_NAME = {
    "mr", "mrs", "ms", "mx", "prof", "gen", "sen", "rep", "gov", "capt", "lt", "sgt", "col", "maj",
    "cpl", "adm", "rev", "fr", "hon", "pres", "det", "supt", "mt", "messrs", "mme", "mlle",
}
NEVER_LAST = {"e.g", "i.e", "vs", "v", "cf", "approx", "viz", "incl", "excl", "ca", "esp"}
BEFORE_A_NUMBER = {
    "no", "nos", "fig", "figs", "vol", "ch", "sec", "p", "pp", "apt", "ext", "art", "eq", "ver",
    "tel", "ref", "est", "op", "rm", "ste", "c", "max", "min", "avg", "pg", "para", "ep",
    "jan", "feb", "mar", "apr", "jun", "jul", "aug", "sep", "sept", "oct", "nov", "dec",
    "mon", "tue", "tues", "wed", "thu", "thur", "thurs", "fri", "sat", "sun",
}
OFTEN_INSIDE = {
    "etc", "inc", "ltd", "corp", "co", "jr", "sr", "st", "dr", "ave", "rd", "blvd", "ln", "hwy",
    "ct", "pl", "dept", "govt", "univ", "bros", "al", "a.m", "p.m", "ft", "lb", "lbs", "oz", "hr",
    "hrs", "mins", "tsp", "tbsp", "sq", "yr", "yrs", "mi", "pt", "qt", "gal", "mph", "misc",
    "jan", "feb", "apr", "aug", "sept", "oct", "nov", "dec", "mon", "tue", "tues", "thu", "thurs",
    "fri",
}
OPENERS = {
    "the", "a", "an", "i", "he", "she", "it", "we", "they", "you", "this", "that", "these", "those",
    "then", "but", "and", "so", "if", "in", "on", "at", "there", "please", "what", "why", "how",
    "when", "my", "our", "your", "his", "her", "their", "its", "no", "yes", "now", "do", "is",
    "for", "see", "call", "take", "use", "let", "don", "we're", "after", "next", "thanks",
    "however",
}
# fmt: on
"""A capitalised word from OPENERS starts a sentence, even after an initial."""
_AFTER_A_TIME = re.compile(r"[A-Z]{2,4}$|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Eastern|Pacific")
_SAYING_NO = re.compile(r"(?i)\b(said|says?|is|was|answer(ed)?|voted?|or|yes|oh) no$")


def is_abbreviation(word: str) -> bool:
    """Tell whether a full stop after this word might not end a sentence."""
    lists = BEFORE_A_NAME, NEVER_LAST, BEFORE_A_NUMBER, OFTEN_INSIDE
    dotted = bool(re.fullmatch(r"(?:[^\W\d]{1,2}\.)+[^\W\d]", word))
    return (len(word) == 1 and word.isalpha()) or dotted or any(word.lower() in x for x in lists)


def sentence_ends(text: str) -> Iterator[int]:
    """Yield the offset after each sentence that more text follows."""
    for match in _CANDIDATE.finditer(text):
        following = _WORD_AFTER.match(text, match.end())
        before = text[max(match.start() - 24, 0) : match.start()]
        if following and _ends(before, match[0], following[1]):
            yield match.end()


def _ends(before: str, mark: str, after: str) -> bool:
    quoted = mark[-1] not in ".!?"
    if mark.startswith(".."):
        return after[:1].isupper() and after != "I"
    if not mark.startswith(".") or quoted:
        return not (quoted and after[:1].islower())  # It goes on in `"Stop!" he said`.
    found = _WORD_BEFORE.search(before)
    if not is_abbreviation(word := found[0] if found else ""):
        return True
    key, opens = word.lower(), after[:1].isupper() and after.lower() in OPENERS
    if key in NEVER_LAST or (key in BEFORE_A_NAME and word[0].isupper()):
        return False
    if after[:1].isdecimal() and key in BEFORE_A_NUMBER:
        return word == "no" and bool(_SAYING_NO.search(before))
    if word in ("Sat", "Sun", "Wed") and after[:1].islower():
        return False
    if key in ("a.m", "p.m") and _AFTER_A_TIME.match(after):
        return False
    if key in ("dr", "st") or ("." in word and key not in OFTEN_INSIDE):
        return opens
    if len(word) == 1:  # An initial starts a name or follows one, which "plan B" does not.
        initial = re.search(r"(?:^|[A-Z][a-z]*\.? |\b(?:by|of|to|and|with) |\d )[A-Z]$", before)
        return opens or (after[:1].isupper() and len(after) > 1 and not initial)
    return key not in OFTEN_INSIDE or (after[:1].isupper() and after not in ("Apt", "Suite"))

"""Where a sentence surely ends, in any language. Text that comes in fragments is cut there.

A language may find more ends than these, but must keep these. So a word that is listed here
needlessly only makes speech wait for the next sentence.
"""

import re
from collections.abc import Collection, Iterator

from affetto_spec.languages import LANGUAGES

CLOSERS = "\"')\\]\u2019\u201d\u00bb"
ENDS_SENTENCE = re.compile(f"[.!?\u2026][{CLOSERS}]*$")
_END = re.compile(
    rf"(?<![.!?])(?:[!?]{{1,20}}|\.)[{CLOSERS}]{{0,6}}"
    rf"(?= +[\"'(\u2018\u201c\u00ab\u00bf\u00a1]{{0,3}}(\w))"
)
_WORD_BEFORE = re.compile(r"(?:[^\W_]|(?<=\w)['\u2019./](?=\w))*\Z")

# fmt: off
TITLES = {
    "mr", "mrs", "ms", "mx", "prof", "gen", "sen", "rep", "gov", "capt", "lt", "sgt", "col", "maj",
    "cpl", "adm", "rev", "fr", "hon", "pres", "det", "supt", "mt", "messrs", "mme", "mlle", "pvt",
    "cmdr", "cdr", "brig", "insp", "atty", "amb", "msgr", "cllr", "rt", "ofc", "asst", "adj",
}
CONNECTIVES = {"e.g", "i.e", "vs", "v", "cf", "approx", "viz", "incl", "excl", "ca", "esp", "attn"}
CONNECTIVES |= {"a.k.a", "f.k.a"}
_SHORTENED = {
    "etc", "inc", "corp", "co", "ave", "dept", "govt", "univ", "bros", "al", "oz", "mins", "mi",
    "gal", "misc", "est", "min", "max", "avg", "ext", "apt", "ref", "acct", "sec", "mo", "amt",
    "appt", "assoc", "assn", "admin", "natl", "intl", "ed", "eds", "fig", "vol", "tel", "temp",
    "dep", "arr", "bal", "inv", "acc", "exp", "opp", "def", "orig", "prev", "cust", "avail",
    "comm", "const", "supp", "suppl", "calif", "constr", "distrib", "subpara", "sra", "srta",
}
OPENERS = {
    "the", "a", "an", "i", "he", "she", "it", "we", "they", "you", "this", "that", "these", "those",
    "then", "but", "and", "so", "if", "in", "on", "at", "there", "please", "what", "why", "how",
    "when", "my", "our", "your", "his", "her", "their", "its", "no", "yes", "now", "do", "is",
    "for", "see", "call", "take", "use", "let", "don", "after", "next", "thanks", "thank", "here",
    "however", "can", "could", "would", "are", "did", "does", "where", "who", "which", "all",
}
"""With a capital, one of these starts a sentence even after an abbreviation."""
_REPLIES = {
    "Hi", "Hello", "Hey", "Yes", "Yeah", "Okay", "OK", "Sure", "Great", "Good", "Sorry", "Right",
    "Done",
}
# fmt: on
MAX_ABBREVIATION_LETTERS = 5
SHORTENED_ABROAD = frozenset(
    part.lower().removesuffix(".")
    for language in LANGUAGES.values()
    if language.wording
    for short in (
        *language.wording.titles,
        *language.wording.labels,
        *language.wording.abbreviations,
    )
    for part in short.split()
    if "." in part
)
"""Some of these are whole words in English, as "on" and "rod" are."""


def word_before(text: str, end: int) -> str:
    found = _WORD_BEFORE.search(text[max(end - 24, 0) : end])
    return found[0] if found else ""


def is_never_last(word: str) -> bool:
    title = word.lower() in TITLES and word[0].isupper()
    return title or word.lower() in CONNECTIVES


def is_abbreviation(word: str) -> bool:
    """Tell whether a word with a full stop after it is known as one, or has the shape of one."""
    shaped = re.fullmatch(
        r"[^\W\d]|(?:[^\W\d]{1,2}\.)+[^\W\d]{1,2}"
        r"|[B-DF-HJ-NP-TV-Xb-df-hj-np-tv-x][b-df-hj-np-tv-x]{1,5}",
        word,
    )
    return bool(shaped) or word.lower() in _SHORTENED or is_never_last(word)


def may_be_abbreviation(word: str) -> bool:
    short_name = word.istitle() and word.isalpha() and len(word) <= MAX_ABBREVIATION_LETTERS
    return is_abbreviation(word) or (short_name and word not in _REPLIES)


def starts_sentence(text: str, at: int) -> bool:
    word = re.match(r"[A-Z][a-z]*(?=[ ,'\u2019])", text[at : at + 12])
    return bool(word and word[0].lower() in OPENERS)


def certain_ends(text: str, shortened: Collection[str] = ()) -> Iterator[int]:
    """Yield the offset after each sentence that ends there whatever text is added."""
    for match in _END.finditer(text):
        word, following = word_before(text, match.start()), match[1]
        if not following.isupper():
            continue
        if match[0] != ".":
            yield match.end()
        elif re.split("['\u2019]", word.lower())[-1] in shortened:
            continue
        elif may_be_abbreviation(word):
            if starts_sentence(text, match.start(1)) and not is_never_last(word):
                yield match.end()
        elif not numbers_an_item(text, match.start()):
            yield match.end()


def numbers_an_item(text: str, stop: int) -> bool:
    """Tell whether the full stop here follows a number that is all of its sentence so far."""
    return bool(re.search(r"(?:\A|[.!?:]\s|[^\S ])\s*\d{1,3}\Z", text[max(stop - 12, 0) : stop]))

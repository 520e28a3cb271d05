"""People also lay text out in ways that Markdown lacks: wrapped lines, ornaments and emoji."""

import re

from affetto_client.text.structure import GAPS, LINE, SCENE, Structure
from affetto_client.text.tracked import Rewrite, Tracked

WRAPPED_LINE_CHARACTERS, LISTED_WORDS = 55, 3
_PICTURE = (
    "(?:(?![\u2609\u266d-\u266f])(?!(?<=\\d)[\u2605\u2b50])"
    "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff])"
)
"""A sharp, a flat or a rating's star is part of a word, and not one of these."""
_EMOJI = rf"(?:{_PICTURE}[\ufe0f\u200d\U000e0020-\U000e007f]{{0,8}}+)++"
_ORNAMENT = (
    r"[-=*_~#+^ \u00a7\u00b0\u00b6\u00b7\u2013-\u2015\u2022\u2042\u2051\u221e\u22c4-\u22c6"
    r"\u2500-\u27bf\u2b00-\u2bff\ufe0f\U0001f300-\U0001f67f]"
)
_SPACE = rf"[^\S\n{GAPS}]"
_KEEPS_ITS_HYPHEN = re.compile(
    r"(?i)(?:-\w+|\b(?:well|self|half|all|non|ill|(?:twen|thir|for|fif|six|seven|eigh|nine)ty))\Z"
)


def _ornament(match: re.Match[str]) -> str | None:
    line, text, at = match[0], match.string, match.start()
    if re.fullmatch("-{2,}|={2,}", line) and text[max(at - 2, 0) : at].strip():
        return None  # This underlines a heading.
    few_emoji = re.fullmatch("(?:[\U0001f300-\U0001f67f\u2705\u274c\u2764]\ufe0f? ?){1,2}", line)
    return "" if few_emoji or re.match(r"\+[-=]", line) else f"\n{SCENE}\n"


_BEFORE: list[tuple[str, Rewrite]] = [
    # Indentation would make a book's paragraphs into code.
    (rf"{_SPACE}{{2,}}|(?! ){_SPACE}", " "),
    (r"(?m)^ | (?=\n)", ""),
    (rf"(?m)^{_ORNAMENT}++$", _ornament),
    (r"(?m)^[\u2022\u25e6\u25aa\u25cf\u2023] ?", "- "),
    (r"(?m)^>(?==? ?[$£€]?\d(?!\d?[.)] ))", r"\\>"),
]


def prepared(text: Tracked) -> Tracked:
    return text.rewritten(_BEFORE)


def _hyphen(match: re.Match[str]) -> str:
    """A word that was broken at a line's end is joined."""
    before, after = match.string[max(match.start() - 20, 0) : match.start()], match[2]
    if after in ("and", "or", "to") and match[1] == "-":  # As in "pre- and post-war".
        return "- "
    compound = not (after.islower() and before[-1].isalpha()) or _KEEPS_ITS_HYPHEN.search(before)
    return "-" if compound and match[1] != "\u00ad" else ""


def _line_break(match: re.Match[str]) -> str:
    """A line break ends a sentence, unless the text was only wrapped there."""
    text, at = match.string, match.start()
    line = re.split(f"[\n{GAPS}]", text[max(at - WRAPPED_LINE_CHARACTERS, 0) : at])[-1]
    following = re.split(f"[\n{GAPS}]", text[at + 1 : at + 40])[0].lstrip(" *_")
    if re.match(r"\d{1,3}[.)] |\|", following) or line.endswith("|"):
        return LINE
    if len(line) == WRAPPED_LINE_CHARACTERS:
        return " "
    if not following[:1].islower():
        return LINE
    listed = max(len(line.split()), len(following.split())) <= LISTED_WORDS
    return ", " if listed and line[-1:].isalnum() else " "


_AFTER: list[tuple[str, Rewrite]] = [
    # What is left of emphasis that never closed.
    (r"~{2,}|(?<![^\W_])_++|_++(?![^\W_])|(?<![\w*])\*{2,}+|(?<!\*)\*{2,}+(?!\w)", ""),
    (r"(?<![\w*])\*(?=[^\W\d]|[\"'(\u201c\u2018])|(?<=[^\s\d(\"'A])\*(?!\w)", ""),
    # Between two words, an emoji stands for one; espeak-ng knows its name.
    (rf"(\w ?{_EMOJI}(?= ?[a-z]))|{_EMOJI}", lambda match: None if match[1] else " "),
    (r"(?<!\S)(?:[:;]-?[()DPp/]|:'\(|xD|\^_?\^)(?!\S)", ""),
    (r"(?<=[^\W_])([-\u2010\u00ad])\n(?=(\w[\w-]{0,30}))", _hyphen),
    (r"\n", _line_break),
    (rf"(?<![^{GAPS}])[ |]++|(?<![ |])[ |]++(?=[{GAPS}])|(?<![ |]) ?\|[ |]*+\Z", ""),
    (r"(?<=[.,;:!?]) ++(?:[|\u2022\u00b7] ++)++", " "),
    (r"(?<! ) ++(?:[|\u2022\u00b7] ++)++", ", "),
    (r"(?<! ) ++(?=[.,!?](?:\s|\Z))(?<=  )", ""),
]


def tidied(text: Tracked) -> Tracked:
    return text.rewritten(_AFTER)


def emoji_alone(text: str, offset: int = 0) -> Structure:
    """Where emoji are all that there is to say, they are what was meant."""
    source = Tracked(text, range(offset, offset + len(text)))
    return Structure(source.sub(rf"(?s)({_EMOJI})|.", lambda m: None if m[1] else " "), [])

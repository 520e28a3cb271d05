"""Markdown, HTML, emoji and typography are on the page, but not in the speech.

Markdown parsers report no positions inside a line, which timestamps need, so these are patterns.
Each repeat is bounded, so that no text can make them slow.
"""

import html
import re
import unicodedata

from affetto_frontend.text import latex
from affetto_frontend.text.tracked import Rewrite, Tracked

_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u201e\u00ab\u00bb\u2010\u2011\u2044", '\'\'\'"""""--/'
)
_EMOJI = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff]"
# NFKC would turn these into bare digits, and a square metre into "m2".
_KEPT = "\u00b2\u00b3\u00ba\u2122\u2032\u2033"


def _plain(match: re.Match[str]) -> str | None:
    cluster = match[0]
    if (category := unicodedata.category(cluster[0])) in ("Cf", "Co") or cluster in _KEPT:
        return None if cluster in _KEPT else ""
    if category in ("Cc", "Zs"):
        return " "
    plain = unicodedata.normalize("NFKC", cluster).translate(_PUNCTUATION)
    return f" {plain}" if category == "No" else plain


CHARACTERS: list[tuple[str, Rewrite]] = [
    ("\r\n?|[\x0b\x0c\x85\u2028\u2029]", "\n"),
    ("[\ufe0e\ufe0f\u20e3]", ""),
    ("[^\n -~][\u0300-\u036f]{0,8}|[A-Za-z][\u0300-\u036f]{1,8}", _plain),
    (r" {2,}", " "),
]


def plain_characters(text: str) -> str:
    return Tracked(text, range(len(text))).rewritten(CHARACTERS).text


# fmt: off
_BLOCK_TAGS = (
    "p|div|h[1-6]|li|ul|ol|tr|table|thead|tbody|blockquote|section|article|header|footer|main|nav"
    "|hr|html|head|body|title|dl|dt|dd|figure|figcaption|details|summary|caption|s|speak"
)
_INLINE_TAGS = (
    "a|b|i|u|em|strong|span|code|kbd|mark|small|big|sub|sup|del|ins|strike|font|img|abbr|cite|q"
    "|time|label|button|center|var|wbr|meta|link|input|think|thinking|answer|prosody|emphasis"
    "|voice|say-as|phoneme|emotion|lang|audio|bookmark|w|[a-z]{2,8}:[\\w-]{1,20}"
)
# fmt: on
_ATTRIBUTES = (
    r"(?:\s+[\w:-]{1,40}(?:=(?:\"[^\"]{0,600}\"|'[^']{0,600}'|[^\s<>]{1,600}))?){0,20}\s?/?>"
)
CODE_NOTICE = "\n\nCode block.\n\n"
_HTML: list[tuple[str, Rewrite]] = [
    (r"(?is)<(think|thinking|reasoning|script|style)(?:\s[^<>]{0,200})?>.*?(?:</\1>|\Z)", "\n\n"),
    (r"(?is)<pre(?:\s[^<>]{0,200})?>.*?(?:</pre>|\Z)", CODE_NOTICE),
    (r"(?s)<!--.*?(?:-->|\Z)|<!DOCTYPE[^<>]{0,200}>|<\?xml[^<>]{0,200}>", ""),
    (rf"(?i)</?(?:{_BLOCK_TAGS}|br){_ATTRIBUTES}", "\n\n"),
    (rf"(?i)</t[dh]>|<break{_ATTRIBUTES}", ", "),
    (rf"(?i)</?(?:{_INLINE_TAGS}|t[dh]){_ATTRIBUTES}|</[\w:-]{{1,30}}>", ""),
    (r"(?i)<[\w:-]{1,30}\s+[\w:-]{1,40}=[\"'][^<>]{0,600}>", ""),
    (r"<((?:https?|mailto):[^<>\s]{1,600}|[A-Za-z][\w -]{0,30}(?<! ))>", 1),
]
_ENTITY = r"&(?:[A-Za-z]\w{1,30}|#\d{1,7}|#[xX][\da-fA-F]{1,6});"

_ITEM = r" ?(?:#{1,6} |[-*+\u2022] |\d{1,3}[.)] |\|)"
WRAPPED_LINE_CHARACTERS, LISTED_WORDS = 55, 3


def _line_break(match: re.Match[str]) -> str | None:
    """A line break stays, and ends a sentence, unless the text was only wrapped there."""
    text, at = match.string, match.start()
    line = text[max(at - 200, 0) : at].rpartition("\n")[2]
    following = text[at + 1 : at + 40].partition("\n")[0].lstrip()
    if not (line and following) or re.match(_ITEM, following) or re.match(r" ?[#|]", line):
        return None
    if len(line) >= WRAPPED_LINE_CHARACTERS:
        return " "
    if not following[0].islower():
        return None
    return ", " if max(len(line.split()), len(following.split())) <= LISTED_WORDS else " "


_MARKDOWN: list[tuple[str, Rewrite]] = [
    (r"(?m)^[ |:]{0,4}[-=*_][-=*_ |:]{2,400}$", ""),
    (r"(?m)^(?: ?>){1,8}(?!=? ?\$?\d) ?", ""),
    # Between two words, an emoji stands for one; espeak-ng knows its name.
    (rf"(?<!\w )(?<!\w){_EMOJI}+|{_EMOJI}+(?! ?[a-z])|(?<!\S)(?:[:;]-?[()DP]|<3)(?!\S)", " "),
    (r"(?m) ?\|? ?$", ""),
    (r"\n", _line_break),
    (r"(?m)^ ?(?:#{1,6} |[-*+\u2022] (?:\[[ xX]\] )?|\| ?)", ""),
    (r"(?m)(?:(?<=^\d)|(?<=^\d\d)|(?<=^ \d)|(?<=^ \d\d))[.)](?= )", ","),
    (r" [|\u2022\u00b7] ", ", "),
    (
        r"!?\[([^\[\]\n]{0,300})\]\((?:[^()\s]|\([^()\s]{0,80}\)){1,600}(?: \"[^\"\n]{0,200}\")?\)",
        1,
    ),
    (
        r" ?(?:\[\^?\d{1,3}(?:[,\u2013-] ?\d{1,3}){0,8}\]|\[\^\w{1,20}\]|\[citation needed\]"
        r"|\u3010[^\u3011\n]{0,60}\u3011)",
        "",
    ),
    (r"`+|~~|\*{2,3}|(?<![^\W_])_+|_+(?![^\W_])", ""),
    (r"(?<![\w*])\*(?=[^\W\d]|[\"'(])|(?<=[^\s\d])\*(?!\w)", ""),
    (r"\\([\\*_#`\[\]$])", 1),
]


def stripped(text: Tracked) -> Tracked:
    """Return the text without its markup. Each line break that is left ends a sentence."""
    text = text.sub(r"(?ms)^ ?(```|~~~).*?(?:\1|\Z)", CODE_NOTICE)
    if "<" in text.text:
        text = text.rewritten(_HTML)
    text = text.sub(_ENTITY, lambda match: plain_characters(html.unescape(match[0])))
    return text.sub(latex.FORMULA, latex.spoken).rewritten(_MARKDOWN)

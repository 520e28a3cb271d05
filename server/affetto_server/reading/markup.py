"""What is on the page and not in the speech: Markdown, emoji, typography and capitals.

Markdown parsers report no positions inside a line, which timestamps need, so these are patterns.
Each repeat is bounded, so that no text can make them slow.
"""

import re
import unicodedata

from affetto_server.reading.tracked import Rewrite, Tracked

_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u201e\u00ab\u00bb\u2010\u2011\u2044", '\'\'\'"""""--/'
)
_EMOJI = "[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u231a-\u23ff]"
# NFKC would turn these into bare digits, and a square metre into "m2".
_KEPT = "\u00b2\u00b3\u00ba\u2122"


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


def _ended(match: re.Match[str]) -> str | None:
    return None if re.search(r"[.!?:;,][\"')*_` ]*$", match.string[: match.start()][-8:]) else "."


_BLOCK = r"(?m)^ ?(?:#{1,6} |[-*+\u2022] |\d{1,3}[.)] |\|)"


def _end_block(match: re.Match[str]) -> str | None:
    """A heading, a list item, a row and a paragraph each end a sentence."""
    text, end = match.string, match.start()
    line, rest = text[text.rfind("\n", 0, end) + 1 : end], text[end + 1 : end + 12]
    block = re.match(_BLOCK, line) or re.match(_BLOCK, rest) or re.match(" ?\n", rest)
    return _ended(match) if block and any(map(str.isalnum, line)) else None


MARKDOWN: list[tuple[str, Rewrite]] = [
    (r"(?m)^ ?(?:```|~~~)[\w+#-]{0,20} ?$", ""),
    (r"(?m)^[ |:]{0,4}[-=*_][-=*_ |:]{2,400}$", ""),
    (r"(?m)^(?: ?>){1,8} ?", ""),
    # Between two words, an emoji stands for one; espeak knows its name.
    (rf"(?<!\w )(?<!\w){_EMOJI}+|{_EMOJI}+(?! ?[a-z])", " "),
    (r"(?m) ?\|? ?$", ""),
    (r"(?=\n)", _end_block),
    (r"(?m)^ ?(?:#{1,6} |[-*+\u2022] (?:\[[ xX]\] )?|\| ?)", ""),
    (r"(?m)(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )", ","),
    (r" \| ", ", "),
    (
        r"!?\[([^\[\]\n]{0,300})\]\((?:[^()\s]|\([^()\s]{0,80}\)){1,600}(?: \"[^\"\n]{0,200}\")?\)",
        1,
    ),
    (r"<((?:https?|mailto):[^<>\s]{1,600})>", 1),
    (r"(?i)<br ?/?>", ", "),
    (
        r"`+|~~|(?<![\d*])\*{1,3}(?=[^\s*])|(?<=[^\s*])\*{1,3}(?![\d*])|(?<![^\W_])_+|_+(?![^\W_])",
        "",
    ),
    (r"\\([\\*_#`\[\]$])", 1),
]


def _lower(match: re.Match[str]) -> str | None:
    """A run of capitals is shouting, unless it is a short list of initialisms."""
    words = re.findall(r"[A-Z']+", match[0])
    whole = not any(map(str.islower, match.string))
    shouted = whole or (len(words) > 2 and "," not in match[0]) or max(map(len, words)) > 4
    return match[0].lower() if shouted else None


def unshouted(text: Tracked) -> Tracked:
    return text.sub(r"(?<![\w-])[A-Z][A-Z']*(?:[,.!?]? [A-Z][A-Z']*(?![\w-]))+", _lower)

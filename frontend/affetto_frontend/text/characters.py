"""Typography is on the page, but not in the speech."""

import re
import unicodedata

from affetto_client.text.structure import GAPS
from affetto_client.text.tracked import Rewrite, Tracked

_PUNCTUATION = str.maketrans(
    "\u2018\u2019\u02bc\u201c\u201d\u201e\u00ab\u00bb\u2010\u2011\u2044", '\'\'\'"""""--/'
)
# NFKC would turn these into bare digits, and a square metre into "m2".
_KEPT = "\u00b2\u00b3\u00aa\u00ba\u2122\u2032\u2033"


def _cluster(match: re.Match[str]) -> str | None:
    cluster = match[0]
    if (category := unicodedata.category(cluster[0])) in ("Cf", "Co") or cluster in _KEPT:
        return None if cluster in _KEPT else ""
    if category in ("Cc", "Zs"):
        return " "
    same = unicodedata.normalize("NFKC", cluster).translate(_PUNCTUATION)
    return f" {same}" if category == "No" and not "\u2080" <= cluster <= "\u2089" else same


def _raised(match: re.Match[str]) -> str | None:
    """An exponent must not run into its base."""
    raised = unicodedata.normalize("NFKC", match[0]).replace("\u2212", "-")
    return None if match[0] in ("\u00b2", "\u00b3") else f"^{raised}"


_RULES: list[tuple[str, Rewrite]] = [
    ("[\u00b2\u00b3\u00b9\u2070\u2074-\u207b]+", _raised),
    ("[\ufe0e\ufe0f\u20e3]", ""),
    (f"[^ -~{GAPS}][\u0300-\u036f]{{0,8}}|[A-Za-z][\u0300-\u036f]{{1,8}}", _cluster),
    (r" {2,}", " "),
]


def plain(text: Tracked) -> Tracked:
    usual = text.text.isascii() and text.text.isprintable() and "  " not in text.text
    return text if usual else text.rewritten(_RULES)


def plain_characters(text: str) -> str:
    return plain(Tracked(text, range(len(text)))).text

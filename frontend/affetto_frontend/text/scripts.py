"""A voice reads a few words of another script by their Latin spelling."""

import re
import unicodedata
from collections.abc import Sequence

from anyascii import anyascii

from affetto_client.text.tracked import Tracked
from affetto_spec.errors import InvalidArgumentError

_FOREIGN_LETTER = r"[^\W\d_\x00-\u02ff\u1e00-\u1eff]"
_FOREIGN_WORD = rf"{_FOREIGN_LETTER}(?:{_FOREIGN_LETTER}|[\u0900-\u0eff\u064b-\u065f])*"
_NAMED_ALONE = re.compile("[\u0391-\u03c9]")
"""espeak-ng knows the names of the Greek letters."""


def check(texts: Sequence[str], language: str) -> None:
    words = [w for w in re.findall(_FOREIGN_WORD, " ".join(texts)) if not _NAMED_ALONE.fullmatch(w)]
    foreign = sum(map(len, words))
    if words and 2 * foreign > sum(sum(map(str.isalpha, text)) for text in texts):
        name = unicodedata.name(words[0][0], "an unnamed letter")
        raise InvalidArgumentError(
            f"TEXT is mostly in another script, starting with {name}; this voice reads {language}"
        )


def transliterated(text: Tracked) -> Tracked:
    if text.text.isascii():
        return text
    return text.sub(_FOREIGN_WORD, _latin, apart=True)


def _latin(match: re.Match[str]) -> str | None:
    if _NAMED_ALONE.fullmatch(match[0]):
        return None
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", anyascii(match[0])).lower().replace("`", "")

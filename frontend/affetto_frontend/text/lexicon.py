"""A lexicon gives words their pronunciations, for a whole server or for one request."""

import json
import re
import reprlib
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from affetto_client.text.tracked import Tracked
from affetto_frontend.text import pronunciation
from affetto_frontend.text.characters import plain_characters
from affetto_frontend.text.document import Document
from affetto_frontend.text.symbols import Alphabet
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.tables import read_table

SERVER_LEXICON = "lexicon.json"
"""The launcher writes the operator's lexicon into the repository under this name."""
MAX_ENTRY_CHARACTERS, MAX_ENTRIES_WITH_ONE_START = 200, 200
_TOKEN = re.compile(r"[^\W_]+|\S")
_STRESSED = re.compile(r"(?=.*[a-z])(?=(?:.*-)?[A-Z]{2,}(?:-|$))[A-Za-z]+(?:-[A-Za-z]+)+")
_IPA_ONLY = re.compile("[\u0250-\u02ff]")


class Lexicon:
    """An entry in lower case matches any case. One with a capital matches only itself."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._by_start = defaultdict[str, list[tuple[str, str]]](list)
        for word, sounds in sorted(entries.items(), key=lambda e: (-len(e[0]), e[0].islower())):
            same_start = self._by_start[_TOKEN.findall(word)[0].lower()]
            if len(same_start) >= MAX_ENTRIES_WITH_ONE_START:
                raise InvalidArgumentError(
                    f"the lexicon has over {len(same_start)} entries that start as {word!r} does"
                )
            same_start.append((word, sounds))

    def apply(self, text: Tracked, document: Document) -> Tracked:
        if not self._by_start:
            return text
        parts, done = list[Tracked](), 0
        for token in _TOKEN.finditer(text.text):
            start = token.start()
            for word, sounds in self._by_start.get(token[0].lower(), ()) if start >= done else ():
                written = text.text[start : (end := start + len(word))]
                runs_on = word[-1].isalnum() and text.text[end : end + 1].isalnum()
                if word in (written, written.lower()) and not runs_on:
                    if _gives_sounds(sounds):
                        sounds = document.placeholder(written, sounds)
                    parts += text[done:start], Tracked.standing_for(sounds, text.origins[start:end])
                    done = end
                    break
        return Tracked.join([*parts, text[done:]])


def _gives_sounds(entry: str) -> bool:
    return entry.startswith("/") or bool(_STRESSED.fullmatch(entry))


def _entry(word: object, sounds: object, where: str) -> tuple[str, str]:
    if not (isinstance(word, str) and isinstance(sounds, str)):
        raise InvalidArgumentError(f"{where} must give each word its pronunciation as text")
    word = plain_characters(word).strip()
    if len(word) + len(sounds) > MAX_ENTRY_CHARACTERS:
        raise InvalidArgumentError(
            f"{where} has an entry of over {MAX_ENTRY_CHARACTERS} characters"
        )
    if not (word and (sounds := unicodedata.normalize("NFC", sounds).strip()).strip("/ ")):
        raise InvalidArgumentError(
            f"{where} has an empty word or pronunciation {reprlib.repr(word)}"
        )
    if sounds.startswith("/") or _IPA_ONLY.search(sounds):
        return word, f"/{sounds.strip('/')}/"
    return word, plain_characters(sounds)


@lru_cache(16)
def parse_lexicon(text: str) -> Lexicon:
    """Read the LEXICON of a request, which is a JSON object."""
    try:
        entries = json.loads(text or "{}").items()
    except (ValueError, AttributeError, RecursionError):
        raise InvalidArgumentError("LEXICON must be a JSON object of words and sounds") from None
    return Lexicon(dict(_entry(word, sounds, "LEXICON") for word, sounds in entries))


def read_lexicon_file(
    path: Path, alphabets: Mapping[str, Alphabet] | None = None
) -> dict[str, str]:
    """Read a user's table of words and pronunciations, which these models must be able to say."""
    entries: dict[str, str] = {}
    for row in read_table(path, ("word", "pronunciation")):
        word, sounds = _entry(row.get("word"), row.get("pronunciation"), row.where)
        for model, alphabet in (alphabets or {}).items() if _gives_sounds(sounds) else ():
            pronunciation.check(sounds, alphabet, f"for {model}, {row.where}")
        if entries.setdefault(word, sounds) != sounds:
            raise InvalidArgumentError(f"{row.where} gives {word!r} a second pronunciation")
    Lexicon(entries)
    return entries


def server_lexicon(path: Path | None) -> Lexicon:
    return _stored(path, path.stat().st_mtime_ns) if path and path.exists() else parse_lexicon("")


@lru_cache(1)
def _stored(path: Path, _: int) -> Lexicon:
    return Lexicon(json.loads(path.read_text("utf-8")))

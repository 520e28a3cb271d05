"""What reading needs to know of a language. Training and serving use the same object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_CLAUSE = re.compile(r"(?s)(.*?)(\?[?!]*(?!\w)|[.,;:!](?!\w)|[\u00a1\u00bf\u2014]|$)")


@dataclass(frozen=True)
class Language:
    code: str
    """ISO 639-1."""
    name: str
    espeak_voice: str
    """The accent that a voice is trained in, unless its checkpoint names another."""
    asks_what: str
    """A pattern for the first words, in lower case, of a question that yes or no cannot answer."""

    def rises(self, text: str) -> Iterator[bool]:
        """Tell, for each question in the text, whether it asks for yes or no.

        Its last clause decides, unless that is only a name or a tag.
        """
        asks_what, before = re.compile(rf"\W*(?:{self.asks_what})\b").match, ""
        for clause, mark in _CLAUSE.findall(text.lower()) if "?" in text else ():
            if mark.startswith("?"):
                yield not (asks_what(clause) or (len(clause.split()) < 3 and asks_what(before)))
            before = clause if mark in ",;:\u2014" else ""

"""Text that remembers, through every rewrite, where each character came from."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

Rewrite = str | int | Callable[[re.Match[str]], str | None]
"""This is a template; the number of the one group to keep; or a function, whose None changes
nothing.
"""
_compiled = cache(re.compile)


def _set_apart(new: str, match: re.Match[str]) -> str:
    """A digit that stays at the edge keeps its neighbour, as the last one of "1st-3rd" must."""
    text, (start, end) = match.string, match.span()
    joins_before = new[:1] in (" ", ",") or (new[:1].isdecimal() and match[0][:1] == new[0])
    joins_after = new[-1:] == " " or (new[-1:].isdecimal() and match[0][-1:] == new[-1])
    before = text[start - 1 : start].isalnum() and not joins_before
    return " " * before + new + " " * (text[end : end + 1].isalnum() and not joins_after)


@dataclass(frozen=True)
class Tracked:
    text: str
    origins: Sequence[int]
    """Each character has an offset in the caller's text. They never fall."""

    @classmethod
    def standing_for(cls, text: str, origins: Sequence[int]) -> "Tracked":
        """Spread evenly over what it replaces."""
        return cls(text, [origins[i * len(origins) // len(text)] for i in range(len(text))])

    @classmethod
    def join(cls, parts: Iterable["Tracked"]) -> "Tracked":
        pieces = list(parts)
        return cls(
            "".join(p.text for p in pieces), [*chain.from_iterable(p.origins for p in pieces)]
        )

    def __getitem__(self, span: slice) -> "Tracked":
        return Tracked(self.text[span], self.origins[span])

    def stripped(self) -> "Tracked":
        return self[len(self.text) - len(self.text.lstrip()) : len(self.text.rstrip())]

    def sub(self, pattern: str, rewrite: Rewrite, apart: bool = False) -> "Tracked":
        """With `apart`, a space keeps the new text from running into a word beside it."""
        parts, done = [], 0
        for match in _compiled(pattern).finditer(self.text):
            start, end = match.span()
            if isinstance(rewrite, int):
                parts += [self[done:start], self[slice(*match.span(rewrite))]]
            elif (new := rewrite(match) if callable(rewrite) else match.expand(rewrite)) is None:
                continue
            else:
                new = _set_apart(new, match) if apart else new
                origins = self.origins[start:end] or self.origins[max(start - 1, 0) :][:1]
                parts += [self[done:start], Tracked.standing_for(new, origins)]
            done = end
        return Tracked.join([*parts, self[done:]]) if parts else self

    def rewritten(self, rules: Iterable[tuple[str, Rewrite]], apart: bool = False) -> "Tracked":
        for pattern, rewrite in rules:
            self = self.sub(pattern, rewrite, apart)
        return self

"""When each of the caller's words is spoken."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from affetto_server.reading.script import Script
from affetto_server.text import Segment
from affetto_spec.wire import Word


class Timeline:
    def __init__(self, script: Script, segments: Sequence[Segment]) -> None:
        self._script = script
        self._last_segment = {
            word.word: index
            for index, segment in enumerate(segments)
            for word, sounds in zip(segment.words, segment.sounds, strict=True)
            if sounds
        }
        # A word may have no sound of its own, as "million" in "$5 million" might not. It then
        # shares the time of the one before.
        self._sharing: dict[int, list[int]] = {word: [] for word in self._last_segment}
        owner = min(self._sharing, default=None)
        for word, (start, end) in enumerate(script.words):
            owner = word if word in self._sharing else owner
            if owner == word or (
                owner is not None and any(map(str.isalnum, script.text[start:end]))
            ):
                self._sharing[owner].append(word)
        self._spans_s: dict[int, tuple[float, float]] = {}

    def completed_by(
        self, index: int, segment: Segment, edges_s: NDArray[np.float64]
    ) -> list[Word]:
        """`edges_s` are the times between this segment's tokens, and at both of its ends."""
        for token in np.flatnonzero(segment.sounds):
            word = segment.words[token].word
            start_s = self._spans_s.get(word, (edges_s[token],))[0]
            self._spans_s[word] = start_s, edges_s[token + 1]
        done = [word for word in self._spans_s if self._last_segment[word] == index]
        return [entry for word in done for entry in self._entries(word, *self._spans_s.pop(word))]

    def _entries(self, owner: int, start_s: float, end_s: float) -> list[Word]:
        spans = [self._script.words[word] for word in self._sharing[owner]]
        shares = np.cumsum([0, *(end - start for start, end in spans)])
        # Rounded down, so that none can end past the audio.
        times = (
            np.floor((start_s + (end_s - start_s) * shares / shares[-1]) * 1000) / 1000
        ).tolist()
        return [
            Word(text=self._script.text[a:b], start=a, end=b, start_s=times[i], end_s=times[i + 1])
            for i, (a, b) in enumerate(spans)
        ]

"""A timeline says when each of the caller's words is spoken, and when each mark is passed."""

import math
from bisect import bisect_right
from collections import deque
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from affetto_frontend.text.document import Reading, Spoken, Written
from affetto_spec.wire import Word


class Timeline:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._marks = reading, deque(reading.marks)
        self._starts = [word.start for word in reading.words]
        self._last_segment = {
            self._written(word): index
            for index, segment in enumerate(reading.segments)
            for word, sounds in zip(segment.words, segment.sounds, strict=True)
            if sounds
        }
        # A word may have no sound of its own, as "million" in "$5 million" might not. It then
        # shares the time of the one before.
        self._sharing: dict[int, list[Written]] = {word: [] for word in self._last_segment}
        owner = min(self._sharing, default=None)
        for number, word in enumerate(reading.words):
            owner = number if number in self._sharing else owner
            if owner is not None and (owner == number or any(map(str.isalnum, word.text))):
                self._sharing[owner].append(word)
        self._spans_s: dict[int, tuple[float, float]] = {}

    def _written(self, word: Spoken) -> int:
        return max(bisect_right(self._starts, word.origin) - 1, 0)

    def completed_by(self, index: int, edges_s: NDArray[np.float64]) -> list[Word]:
        """`edges_s` are the times between this segment's tokens, and at both of its ends."""
        segment, entries = self._reading.segments[index], list[Word]()
        for token in np.flatnonzero(segment.sounds):
            word = self._written(segment.words[token])
            start_s = self._spans_s.get(word, (edges_s[token],))[0]
            self._spans_s[word] = start_s, edges_s[token + 1]
        for word in [word for word in self._spans_s if self._last_segment[word] == index]:
            for entry in self._entries(word, *self._spans_s.pop(word)):
                entries += [*self._marks_before(entry["start"], entry["start_s"]), entry]
        if index == len(self._reading.segments) - 1:
            entries += self._marks_before(math.inf, math.floor(edges_s[-1] * 1000) / 1000)
        return entries

    def _marks_before(self, offset: float, time_s: float) -> list[Word]:
        passed = []
        while self._marks and self._marks[0].offset <= offset:
            name, at = self._marks.popleft()
            passed.append(Word(text="", start=at, end=at, start_s=time_s, end_s=time_s, mark=name))
        return passed

    def _entries(self, owner: int, start_s: float, end_s: float) -> list[Word]:
        if not (words := [word for word in self._sharing[owner] if word.text]):
            return []  # The voice said something that was not written, such as "Code block."
        shares = np.cumsum([0, *(len(word.text) for word in words)])
        # Times are rounded down, so that none can end past the audio.
        times = (
            np.floor((start_s + (end_s - start_s) * shares / shares[-1]) * 1000) / 1000
        ).tolist()
        entries = []
        for (text, start, end, starts_line), (from_s, to_s) in zip(
            words, pairwise(times), strict=True
        ):
            entries.append(Word(text=text, start=start, end=end, start_s=from_s, end_s=to_s))
            if starts_line:
                entries[-1]["starts_line"] = True
        return entries

"""Which voice says which line, and how."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from affetto_spec.emotions import is_common
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.layouts import NEUTRAL
from affetto_training.evaluation.speech import WORDS
from affetto_training.prompts import NAMING_RULE, lines_in, whole_sentences
from affetto_training.teacher.kokoro import tokens
from affetto_training.teacher.languages import language_of
from affetto_training.teacher.performer import Line

TEST_EVERY, WORD_EVERY = 50, 11
VARIED_SHARE = 0.3
"""The share of neutral lines whose pitch and tempo are moved."""
COMMON_WEIGHT = 2.5
"""Neutral and each common emotion get this many times the lines of any other."""
STRENGTHS = (1.0,) * 10 + (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.15, 1.2)
SHORT_TOKENS, CARRIER_TOKENS = 40, range(25, 70)
"""Kokoro fills the silence around a short line with phantom sounds, so one follows a carrier."""


class Task(NamedTuple):
    number: int
    text: str
    line: Line
    heard: bool
    """Whether to render it, which takes sixteen times as long as its timing and melody."""
    split: str

    def cast(self, emotions: Sequence[str]) -> tuple[str, float, bool]:
        """Return its emotion, its strength, and whether it is varied instead."""
        draw = random.Random(f"{Path(self.line.voice).stem} {self.number}")
        if not self.heard or self.split == "test":
            return NEUTRAL, 0.0, False
        if emotions:
            names = [NEUTRAL, *emotions]
            (name,) = draw.choices(names, [COMMON_WEIGHT if is_common(n) else 1 for n in names])
            if name != NEUTRAL:
                return name, draw.choice(STRENGTHS), False
        return NEUTRAL, 0.0, draw.random() < VARIED_SHARE


def _words(lines: Sequence[str]) -> list[str]:
    """Return the text's words to be said alone, but for those that evaluation asks for."""
    asked = {word.lower().strip(".!?") for words in WORDS.values() for word in words}
    counts = Counter(re.findall(r"(?<= )[^\W\d_]{3,}(?=[ ,.!?])", " ".join(lines)))
    words = [
        word
        for word, _ in counts.most_common(len(lines) // 4)
        if word.islower() and word not in asked
    ]
    draw = random.Random(0)
    return [word.capitalize() + draw.choice("....!!?") for word in draw.sample(words, len(words))]


def write_script(
    texts: Sequence[Path], voices: Sequence[str], heard: int, total: int
) -> list[Task]:
    """Deal `total` lines to each voice, of which the first `heard` are to be rendered.

    A longer script starts as a shorter one does, so a corpus can be extended.
    """
    tasks = []
    for language in dict.fromkeys(map(language_of, voices)):
        own = [voice for voice in voices if language_of(voice) == language]
        lines = lines_in(texts, language)
        sentences, words = (whole_sentences(x, language) for x in (lines, _words(lines)))
        carrier = ""
        for turn, voice in itertools.product(range(1, total + 1), own):
            split = "test" if turn <= heard and turn % TEST_EVERY == 0 else "train"
            word = next(words, None) if turn % WORD_EVERY == 0 else None
            if not (chosen := word or next(sentences, None)):
                raise InvalidArgumentError(
                    f"no --text has a whole sentence for {voice}; {NAMING_RULE}"
                )
            number = (turn - 1) * len(voices) + voices.index(voice)
            line = Line(voice, *tokens(chosen[1], language))
            if len(line.ids) < SHORT_TOKENS and carrier:
                carried = tokens(f"{carrier} {chosen[1]}", language)
                line = Line(voice, *carried, len(tokens(carrier, language)[0]) - 2)
            elif len(line.ids) in CARRIER_TOKENS:
                carrier = chosen[1]
            tasks.append(Task(number, chosen[0], line, turn <= heard, split))
    return sorted(tasks)


def some_lines(lines: Sequence[Line], lengths: range, count: int) -> list[Line]:
    """Return this many lines, preferring those with a number of tokens in `lengths`."""
    return sorted(lines, key=lambda line: bool(line.carrier) or len(line.ids) not in lengths)[
        :count
    ]

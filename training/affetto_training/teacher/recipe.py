"""The teacher's step: Kokoro speaks a corpus into a folder, and continues where it stopped."""

import itertools
import logging
import os
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from affetto_client import Audio
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.lessons import SUFFIX, UNIT_S, Lesson, audio_of, steadily_voiced
from affetto_training.prompts import read_prompts
from affetto_training.teacher import melody
from affetto_training.teacher.kokoro import SAMPLE_RATE, Kokoro, phonemes_of, styles

log = logging.getLogger(__name__)

VARIED_SHARE, SEMITONES, SPREADS, SPEEDS = 0.55, (-3.0, 8.0), (0.6, 1.6), (0.85, 1.15)
TEST_EVERY, REPORT_EVERY = 20, 60


class Task(NamedTuple):
    number: int
    voice: str
    text: str
    phonemes: str
    heard: bool
    """This tells whether to render it, which takes sixteen times as long as its timing and melody.
    """
    split: str


def voice_name(voice: str) -> str:
    return Path(voice).stem


def _sentences(texts: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Take lines from each file in turn. Only whole sentences teach true endings."""
    pools = [random.Random(0).sample(lines, len(lines)) for lines in map(read_prompts, texts)]
    for text in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*pools))):
        if not text[0].islower() and text.rstrip("\"')")[-1:] in (".", "?", "!"):
            try:
                (phonemes,) = phonemes_of(text)
            except (InvalidArgumentError, ValueError):
                continue
            yield text, phonemes


def _give(kokoro: Kokoro, folder: Path, task: Task) -> Lesson:
    name = voice_name(task.voice)
    path = folder / name / f"{task.number:05}{SUFFIX}"
    if path.exists() and (audio_of(path).exists() or not task.heard):
        return Lesson.read(path)
    draw = random.Random(task.number)
    varied = task.heard and task.split == "train" and draw.random() < VARIED_SHARE
    speed = draw.uniform(*SPEEDS) if varied else 1.0
    ids, spans = kokoro.tokens(task.phonemes)
    symbols = [
        "" if span == before else task.phonemes[span.start : span.stop]
        for before, span in itertools.pairwise([range(0), *spans])
    ]
    prosody = kokoro.prosody(ids, task.voice, speed)
    lesson = Lesson(name, task.text, symbols, prosody.units.tolist(), [], varied, task.split)
    if not steadily_voiced(prosody.f0_hz).any():
        return lesson
    f0_hz = melody.with_rises(prosody.f0_hz, symbols, lesson.edges())
    if varied:
        f0_hz = melody.transposed(f0_hz, draw.uniform(*SEMITONES), draw.uniform(*SPREADS))
    path.parent.mkdir(parents=True, exist_ok=True)
    if task.heard:
        wave = kokoro.render(ids, task.voice, f0_hz, speed)
        Audio(wave / 2, SAMPLE_RATE).save(audio_of(path))
    replace(lesson, f0_hz=f0_hz.round().astype(int).tolist()).write(path)
    return lesson


def teach(
    folder: Path, texts: Sequence[Path], voices: Sequence[str], heard: int, sentences: int
) -> None:
    """Each voice gives the prosody of `sentences` sentences, and the sound of `heard` of them.

    Questions, exclamations and single words are rare, so the prosody of all of those is added.
    """
    for voice in voices:
        styles(voice)
    if heard > sentences:
        raise InvalidArgumentError(f"cannot render {heard} of only {sentences} sentences")
    # Each kind starts from its own end of the text, so that a run can be extended in either.
    lines = list(_sentences(texts))
    if len(lines) < sentences * len(voices):
        raise InvalidArgumentError(
            f"the text has {len(lines)} whole sentences; {sentences * len(voices)} are needed"
        )
    rendered, silent = heard * len(voices), (sentences - heard) * len(voices)
    tasks = []
    rare = (n for n, (text, _) in enumerate(lines) if text[-1] != "." or " " not in text)
    for number in dict.fromkeys([*range(rendered), *range(len(lines) - silent, len(lines)), *rare]):
        (turn, place), (text, phonemes) = divmod(number, len(voices)), lines[number]
        split = "test" if number < rendered and (turn + 1) % TEST_EVERY == 0 else "train"
        tasks.append(Task(number, voices[place], text, phonemes, number < rendered, split))
    kokoro, seconds = Kokoro(), Counter[bool]()
    _give(kokoro, folder, tasks[0])  # Loads both halves before the threads could each load them.
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        lessons = pool.map(lambda task: _give(kokoro, folder, task), tasks)
        for done, (task, lesson) in enumerate(zip(tasks, lessons, strict=True), 1):
            seconds[task.heard] += round(sum(lesson.units) * UNIT_S)
            if done % REPORT_EVERY == 0 or done == len(tasks):
                log.info(
                    "%d of %d sentences: %d s of sound, and %d s more of prosody",
                    *(done, len(tasks), seconds[True], seconds[False]),
                )
    finally:
        pool.shutdown(cancel_futures=True)

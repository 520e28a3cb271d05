"""The teacher's step: Kokoro speaks a corpus into a folder, and continues where it stopped."""

import logging
import os
import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch
from torch import Tensor

from affetto_client import Audio
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_training.corpus.features import audio_key, load_clips
from affetto_training.corpus.layouts import NEUTRAL, list_corpus
from affetto_training.corpus.lessons import SUFFIX, Lesson, audio_of, steadily_voiced
from affetto_training.teacher import manner as parts
from affetto_training.teacher.finding.actors import study
from affetto_training.teacher.finding.ears import Ears
from affetto_training.teacher.finding.search import search
from affetto_training.teacher.kokoro import SAMPLE_RATE, STYLE_WIDTH, styles, voices_beside
from affetto_training.teacher.languages import language_of
from affetto_training.teacher.network import UNIT_SAMPLES
from affetto_training.teacher.performer import Performer, at_level
from affetto_training.teacher.repertoire import WHISPER, repertoire
from affetto_training.teacher.script import Task, write_script
from affetto_training.teacher.whispering import whispered
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

VARIED = {parts.HEIGHT: (-3.0, 8.0), parts.SPREAD: (-0.5, 0.45), parts.LENGTH: (-0.3, 0.15)}
"""How far a varied line is moved, so that a voice stays clean at any pitch and speed."""
GPU_BATCH, REPORT_EVERY = 16, 25
LEAD_UNITS = 4
"""How much of the silence after a carrier is kept."""

Manners = Mapping[str, Mapping[str, Tensor]]
"""By emotion, and then by voice."""


def find_manners(
    trainer: Trainer, performer: Performer, tasks: Sequence[Task], actors: Sequence[Path]
) -> Manners:
    recordings = [recording for corpus in actors for recording in list_corpus(corpus)]
    voices = list(dict.fromkeys(task.line.voice for task in tasks))
    trainer.claim({"--actors": audio_key(recordings), "--voice": voices})

    def find() -> dict[str, Tensor]:
        acting = study(load_clips(recordings), ears := Ears(trainer.device))
        script = [
            [t.line for t in tasks if (t.line.voice, t.split) == (v, "train")] for v in voices
        ]
        return repertoire(acting.emotions, search(trainer, performer, ears, acting, script))

    found = trainer.cached("manners", find)
    return {emotion: dict(zip(voices, rows, strict=True)) for emotion, rows in found.items()}


def _path(folder: Path, task: Task) -> Path:
    return folder / Path(task.line.voice).stem / f"{task.number:05}{SUFFIX}"


def _direct(task: Task, manners: Manners) -> tuple[Tensor, str, float, bool]:
    """Return a line's manner, and its emotion, its strength and whether it is varied."""
    emotion, strength, varied = task.cast(sorted(manners))
    strength = 1.0 if emotion == WHISPER else strength
    if emotion != NEUTRAL:
        return strength * manners[emotion][task.line.voice], emotion, strength, False
    manner, draw = torch.zeros(parts.SIZE), random.Random(task.number)
    if varied:
        manner[list(VARIED)] = torch.tensor([draw.uniform(*span) for span in VARIED.values()])
    return manner, emotion, strength, varied


@torch.no_grad()
def _give(
    performer: Performer, tasks: Sequence[Task], manners: Manners
) -> Iterator[tuple[Task, Lesson, Samples | None]]:
    """Either all of the tasks are heard, or none is."""
    directed, lines = [_direct(task, manners) for task in tasks], [task.line for task in tasks]
    vectors = torch.stack([manner for manner, *_ in directed]).to(performer.device)
    score, waves = performer.plan(lines, vectors), None
    if tasks[0].heard:
        sound = performer.render(lines, vectors, score)
        if hushed := [row for row, (_, name, *_) in enumerate(directed) if name == WHISPER]:
            sound[hushed] = at_level(whispered(sound[hushed]), vectors[hushed, parts.LEVEL])
        waves = sound.cpu().numpy()
    for row, (task, (_, emotion, strength, varied)) in enumerate(zip(tasks, directed, strict=True)):
        units, symbols = score.units[row, : len(task.line.ids)].copy(), task.line.symbols
        stop = units.sum()
        if carrier := task.line.carrier:
            units, symbols = units[carrier + 1 :], ["", *symbols[carrier + 2 :]]
            units[0] += LEAD_UNITS
        start = stop - units.sum()
        if steadily_voiced(f0_hz := score.f0_hz[row, 2 * start : 2 * stop]).any():
            lesson = Lesson(
                voice=Path(task.line.voice).stem,
                text=task.text,
                symbols=symbols,
                units=units.tolist(),
                f0_hz=f0_hz.round().astype(int).tolist(),
                varied=varied,
                split=task.split,
                emotion=emotion,
                strength=strength,
                language=language_of(task.line.voice),
                whispered=emotion == WHISPER,
            )
            samples = slice(start * UNIT_SAMPLES, stop * UNIT_SAMPLES)
            yield task, lesson, None if waves is None else waves[row, samples]


def _write(path: Path, lesson: Lesson, wave: Samples | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lesson.write(path)
    if wave is not None:
        Audio(wave, SAMPLE_RATE).save(audio_of(path))


def give_lessons(
    folder: Path, performer: Performer, tasks: Sequence[Task], manners: Manners, scale: int
) -> None:
    """Give the lessons that the folder lacks, in batches of like length."""
    batches = []
    size = GPU_BATCH * scale if performer.device.type == "cuda" else 1  # More slows a CPU down.
    for heard, made in ((True, audio_of), (False, Path)):
        left = [t for t in tasks if t.heard == heard and not made(_path(folder, t)).exists()]
        left.sort(key=lambda task: len(task.line.ids))
        batches += [left[at : at + size] for at in range(0, len(left), size)]
    cores = min(len(os.sched_getaffinity(0)), 2 * scale)
    with ProcessPoolExecutor(cores, get_context("fork")) as writers:
        writes = []
        for done, batch in enumerate(batches, 1):
            for task, lesson, wave in _give(performer, batch, manners):
                writes.append(writers.submit(_write, _path(folder, task), lesson, wave))
            if done % REPORT_EVERY == 0 or done == len(batches):
                log.info("%d of %d batches of sentences", done, len(batches))
                while writes:
                    writes.pop().result()


def teach(
    folder: Path,
    texts: Sequence[Path],
    voices: Sequence[str],
    counts: tuple[int, int],
    actors: Sequence[Path],
    trainer: Trainer,
) -> None:
    """`counts` are the sentences that each voice says aloud, and all whose prosody it gives.

    With `actors`, the voices learn their emotions, and play them in over half of what is heard.
    """
    for voice in voices:
        styles(voice)
    if counts[0] > counts[1]:
        raise InvalidArgumentError(f"cannot render {counts[0]} of only {counts[1]} sentences")
    tasks = write_script(texts, voices, *counts)
    axes = (
        parts.voice_axes(voices_beside(voices[0]))
        if actors
        else torch.zeros(parts.SIZE, STYLE_WIDTH)
    )
    performer = Performer(axes, trainer.device)
    manners = find_manners(trainer, performer, tasks, actors) if actors else {}
    give_lessons(folder, performer, tasks, manners, trainer.scale)

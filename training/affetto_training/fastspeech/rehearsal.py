"""A checkpoint's voices say sentences, from which its successor learns to keep them as they are.

So a model gains voices and emotions with none of the recordings that it was first trained on.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch

from affetto_frontend.text.symbols import END, START
from affetto_models.catalogue import read_header
from affetto_models.pipelines.diemo_tts.model import DiemoTts
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_models.shared.fastspeech.backbone import Backbone
from affetto_models.shared.fastspeech.config import Inventory
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.languages import code_of
from affetto_spec.shared.mel_tts import f0_contour, heard_spans, timing
from affetto_training.corpus.alignment import Integers
from affetto_training.corpus.features import Clip
from affetto_training.corpus.layouts import Recording
from affetto_training.corpus.phonemes import ID, phoneme_ids
from affetto_training.fastspeech.examples import Corpus, Example
from affetto_training.prompts import NAMING_RULE, lines_in, whole_sentences

LINES = 450
"""How many sentences each voice is given."""
MIN_PHONEMES = 45
"""Shorter lines are left to the corpus, since a model is at its worst on them."""
MOVED_SHARE, SEMITONES, SPEEDS = 0.3, (-5.0, 8.0), (0.75, 1.45)
"""The share of lines that are said at another pitch, and at another speed, as callers may ask."""
TOKEN_BUCKET, FRAME_BUCKET = 16, 64
"""Rounding lengths up spares the matrix library a new plan for every line."""


class Rehearsal:
    def __init__(self, checkpoint: Path) -> None:
        kind = DiemoTts if read_header(checkpoint).model == DiemoTts.name else EmoqTts
        model = kind.load(checkpoint)
        self._path, self._backbone, self._known = checkpoint, model.backbone, model.config.inventory
        self.mean_log_f0 = {
            self._known.speakers[row]: float(self._backbone.mean_log_f0[row])
            for row in self._known.voices.values()
        }
        """By speaker. A corpus's pitches must be relative to these, as the model's own are."""

    def join(self, corpus: Corpus, texts: Sequence[Path]) -> Corpus:
        """Return the corpus with the checkpoint's voices, which come first."""
        old, new = self._known, corpus.inventory
        speakers = tuple(dict.fromkeys([*new.speakers, *self.mean_log_f0]))
        voices = {name: speakers.index(old.speakers[row]) for name, row in old.voices.items()}
        if taken := [name for name, row in new.voices.items() if voices.get(name, row) != row]:
            raise InvalidArgumentError(
                f"{self._path} has another voice named {taken[0]}; rename the corpus's speaker"
            )
        languages = _languages(new) | _languages(old)
        usual = code_of(old.espeak_voice)
        inventory = Inventory(
            espeak_voice=old.espeak_voice,
            phoneme_ids=phoneme_ids(chain(*old.phoneme_ids.values(), *new.phoneme_ids.values())),
            speakers=speakers,
            voices=voices | new.voices,
            emotions=new.emotions,
            languages={name: code for name, code in languages.items() if code != usual},
        )
        sentences = {
            code: whole_sentences(lines_in(texts, code), code) for code in _languages(old).values()
        }
        said = {
            row: list(self._lines(name, row, sentences[languages[name]]))
            for name, row in voices.items()
        }
        added = range(len(new.speakers), len(speakers))
        mels = (np.concatenate([example.clip.mel for example in said[row]]) for row in added)
        pitches = (self.mean_log_f0[speakers[row]] for row in added)
        return replace(
            corpus,
            examples=[*corpus.examples, *(example for own in said.values() for example in own)],
            inventory=inventory,
            mean_log_f0=np.array([*corpus.mean_log_f0, *pitches], np.float32),
            mean_mel=np.array([*corpus.mean_mel, *(x.mean(0, float) for x in mels)], np.float32),
        )

    def _lines(
        self, voice: str, speaker: int, sentences: Iterator[tuple[str, str]]
    ) -> Iterator[Example]:
        draw, row = random.Random(voice), self._known.voices[voice]
        if not (chosen := [one for one in islice(sentences, LINES) if len(one[1]) >= MIN_PHONEMES]):
            raise InvalidArgumentError(
                f"--rehearse has no whole sentence for {voice}; {NAMING_RULE}"
            )
        for text, phonemes in chosen:
            semitones = draw.uniform(*SEMITONES) if draw.random() < MOVED_SHARE else 0
            speed = draw.uniform(*SPEEDS) if draw.random() < MOVED_SHARE else 1
            recording = Recording(self._path, self._known.speakers[row], text)
            ids = np.array([ID[symbol] for symbol in START + phonemes + END])
            example = _say(self._backbone, row, recording, ids, 2 ** (semitones / 12), speed)
            yield replace(example, speaker=speaker)


def _languages(inventory: Inventory) -> dict[str, str]:
    usual = code_of(inventory.espeak_voice)
    return {name: inventory.languages.get(name, usual) for name in inventory.voices}


@torch.no_grad()
def _say(
    backbone: Backbone, row: int, recording: Recording, ids: Integers, ratio: float, speed: float
) -> Example:
    """Say a line in neutral speech as the server would, at `ratio` times its pitch."""
    speaker, neutral = torch.tensor([row]), torch.zeros(1, 1, backbone.emotion_in.in_features)
    padded = torch.from_numpy(np.pad(ids, (0, -len(ids) % TOKEN_BUCKET)))[None]
    mask = (torch.arange(padded.shape[1]) < len(ids)).float()[None, :, None]
    hidden, predicted = backbone.adapt(backbone.encode(padded, mask), mask, speaker, neutral)
    pitch, energy, log_frames, log_f0 = (
        x[0, : len(ids)].numpy() for x in (*predicted, backbone.log_f0(predicted.pitch, speaker))
    )
    spans = heard_spans(np.exp(log_frames[:, 0]))
    counts = np.diff((spans.cumsum() / speed).round(), prepend=0).astype(np.int64)
    total, reach = int(counts.sum()), backbone.reach_frames
    f0_hz = f0_contour(log_f0 + np.log(ratio), counts)
    frames = np.arange(-reach, total + -total % FRAME_BUCKET + reach)
    rows = frames.clip(0, total - 1)
    owners, clock, contour, inside = (
        torch.from_numpy(x)[None]
        for x in (
            np.arange(len(ids)).repeat(counts)[rows],
            timing(counts)[rows],
            f0_hz[rows],
            (frames == rows).astype(np.float32)[:, None],
        )
    )
    mel = backbone.decode(hidden[:, owners[0]], clock, contour, inside, speaker, neutral)
    silence, voiced = np.zeros(0, np.float16), np.ones(total, np.bool_)
    clip = Clip(recording, silence, mel[0, :total].half().numpy(), f0_hz, voiced)
    return Example(clip, row, 0, ids, counts, 0, 0.0, pitch, energy, speed != 1, rehearsed=True)

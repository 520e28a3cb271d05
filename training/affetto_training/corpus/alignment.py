"""Forced alignment with no pretrained model, so that it fits espeak's phonemes in any language.

A small frame classifier starts from evenly spread phonemes. Each round trains it on the current
alignment, then aligns again by Viterbi search. A sound has two states, its first half and its
second, since with one the search squeezes many sounds into a single frame.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from affetto_models.shared.fastspeech.backbone import SYMBOLS
from affetto_spec.cache.entries import cached_folder
from affetto_spec.shared.mel import BANDS
from affetto_training.corpus.features import Clip, audio_key
from affetto_training.corpus.phonemes import LONG, PAUSES, STRESSES
from affetto_training.trainer import adamw, has_fast_bf16, optimise

log = logging.getLogger(__name__)
Integers = NDArray[np.int64]

VERSION = 2
ROUNDS, MAX_STEPS, BATCH = 10, 350, 1024
CLIPS_PER_ROUND = 2500
CONTEXT_FRAMES, WIDTH = 2, 256
SILENCE, STATES = 0, 2


def _viterbi(scores: NDArray[np.float32], optional: NDArray[np.bool_]) -> Integers:
    """Return frames for each state on the best path through `(frames, states)` log scores.

    States come in order and take at least one frame, unless they are optional.
    """
    frames, states = scores.shape
    best = np.full(states + 1, -np.inf)  # Entry 0 is the start, before any state.
    best[0] = 0.0
    came_from = np.zeros((frames, states + 1), np.int32)
    for frame in range(frames):
        entering, source = best[0], 0
        best[0] = -np.inf
        for state in range(1, states + 1):
            staying = best[state]
            came_from[frame, state] = state if staying >= entering else source
            best[state] = max(staying, entering) + scores[frame, state - 1]
            if not optional[state - 1] or staying > entering:
                entering, source = staying, state
    state = last = states
    while last > 1 and optional[last - 1]:
        last -= 1
        if best[last] > best[state]:
            state = last
    counts = np.zeros(states, np.int64)
    if best[state] > -np.inf:
        for frame in range(frames - 1, -1, -1):
            counts[state - 1] += 1
            state = came_from[frame, state]
    return counts


viterbi = cast(Callable[..., Integers], numba.njit(_viterbi))


def align(clips: Sequence[Clip], transcripts: Sequence[Integers]) -> list[Integers]:
    """Return frames for each token; all 0 for a clip with too few frames for its text."""
    digest = hashlib.sha256(f"{VERSION} {audio_key([c.recording for c in clips])}".encode())
    digest.update(np.concatenate(transcripts).tobytes())

    def fill(folder: Path) -> None:
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            np.save(folder / "frames.npy", np.concatenate(_Aligner(clips, transcripts).run()))

    counts = np.load(cached_folder(f"alignment-{digest.hexdigest()[:20]}", fill) / "frames.npy")
    return np.split(counts, np.cumsum([len(ids) for ids in transcripts])[:-1])


class _Aligner:
    """Here an alignment is `(tokens, STATES)` of frames."""

    def __init__(self, clips: Sequence[Clip], transcripts: Sequence[Integers]) -> None:
        self._clips = clips
        self._classes, self._timed = [], []
        for ids in transcripts:
            pause, stress = np.isin(ids, PAUSES), np.isin(ids, STRESSES)
            self._classes.append(np.stack([np.where(pause, SILENCE, ids), ids + SYMBOLS], axis=1))
            self._timed.append(np.stack([~stress, ~(stress | pause | (ids == LONG))], axis=1))
        means = defaultdict(list)
        for clip in clips:
            means[clip.recording.speaker].append(clip.mel.mean(axis=0, dtype=np.float32))
        self._means = {speaker: np.mean(rows, axis=0) for speaker, rows in means.items()}
        self._network = nn.Sequential(
            nn.Linear((2 * CONTEXT_FRAMES + 1) * BANDS, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, STATES * SYMBOLS),
        )
        self._optimiser = adamw(self._network.parameters(), 2e-3)
        self._log_prior = torch.zeros(STATES * SYMBOLS)
        self._autocast = torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bf16("cpu"))

    def run(self) -> list[Integers]:
        for number in range(ROUNDS):
            chosen = torch.randperm(len(self._clips))[:CLIPS_PER_ROUND].tolist()
            counts = map(self._search if number else self._spread, chosen)
            aligned = [(i, c) for i, c in zip(chosen, counts, strict=True) if c.any()]
            if aligned:
                log.info(
                    "alignment: round %d of %d, loss %.2f", number + 1, ROUNDS, self._learn(aligned)
                )
        return [self._search(index).sum(axis=1) for index in range(len(self._clips))]

    def _search(self, index: int) -> Integers:
        windows = self._frames(index).unfold(0, 2 * CONTEXT_FRAMES + 1, 1).mT.flatten(1)
        # Rounding the length up spares the matrix library a new plan for every clip.
        padded = nn.functional.pad(windows, (0, 0, 0, -len(windows) % 64))
        with torch.no_grad(), self._autocast:
            scores = self._network(padded)[: len(windows)].float() - self._log_prior
        timed = self._timed[index]
        counts = np.zeros(timed.shape, np.int64)
        states = self._classes[index][timed]
        counts[timed] = viterbi(np.ascontiguousarray(scores.numpy()[:, states]), states == SILENCE)
        return counts

    def _frames(self, index: int) -> Tensor:
        """Return the mel relative to the speaker's mean, with context at both ends."""
        clip = self._clips[index]
        mel = (clip.mel - self._means[clip.recording.speaker]) / 2
        return torch.from_numpy(np.pad(mel, ((CONTEXT_FRAMES,) * 2, (0, 0)), "edge"))

    def _spread(self, index: int) -> Integers:
        """Give silence up to the first voiced frame and after the last, and equal shares in
        between.
        """
        voiced, sounding = self._clips[index].voiced, self._timed[index][:, 1]
        first, last = np.flatnonzero(voiced)[[0, -1]] if voiced.any() else (0, len(voiced) - 1)
        ends = first + (last + 1 - first) * sounding.cumsum() // max(sounding.sum(), 1)
        ends[-1] = len(voiced)
        counts = np.diff(ends, prepend=0)
        second = counts // 2 * sounding
        return np.stack([counts - second, second], axis=1, dtype=np.int64)

    def _learn(self, aligned: list[tuple[int, Integers]]) -> float:
        frames = torch.cat([self._frames(index) for index, _ in aligned])
        padded = (
            np.pad(self._classes[index].repeat(counts.ravel()), CONTEXT_FRAMES, constant_values=-1)
            for index, counts in aligned
        )
        labels = torch.from_numpy(np.concatenate(list(padded)))
        (centres,) = torch.nonzero(labels >= 0, as_tuple=True)
        self._log_prior = (torch.bincount(labels[centres], minlength=STATES * SYMBOLS) + 1).log()
        offsets = torch.arange(-CONTEXT_FRAMES, CONTEXT_FRAMES + 1)
        for _ in range(min(MAX_STEPS, 5 + 2 * len(centres) // BATCH)):
            rows = centres[torch.randint(len(centres), (BATCH,))]
            with self._autocast:
                logits = self._network(frames[rows[:, None] + offsets].flatten(1))
            loss = nn.functional.cross_entropy(logits.float(), labels[rows])
            optimise(self._optimiser, loss)
        return loss.item()

"""What the emotion encoder learns from: Whisper's features of each recording, in several rooms."""

import hashlib
import logging
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

from affetto_frontend.audio.pitch import track_pitch
from affetto_frontend.audio.recordings import sounding_frames
from affetto_models.pipelines.diemo_tts.config import ListenerConfig
from affetto_models.pipelines.diemo_tts.listener import WhisperFeatures
from affetto_spec.cache.entries import cached_folder
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE
from affetto_spec.shared.whisper import whisper_mel
from affetto_training.corpus.features import audio_key, read_recording
from affetto_training.corpus.layouts import Recording
from affetto_training.diemo_tts.rooms import record_again
from affetto_training.fastspeech.acting import strengths_of
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

VIEWS, MAX_TAKES = 3, 20
"""The views of each recording, and the most recordings of one speaker in one emotion."""
LONG_S, SHORT_S = 5.0, 1.6
SHORT_VIEWS = 1
"""This many views, at the end, are short crops. The first is the recording as it is."""


class Views(NamedTuple):
    recordings: list[Recording]
    features: Tensor
    """`(recordings, VIEWS, width)`."""
    speakers: NDArray[np.int64]
    emotions: NDArray[np.int64]
    strengths: NDArray[np.float64]


def listen(
    trainer: Trainer,
    config: ListenerConfig,
    corpora: Sequence[Sequence[Recording]],
    emotions: Sequence[str],
) -> Views:
    """Recordings in other emotions than the model's are left out."""
    samples = [_sample(corpus) for corpus in corpora]
    heard = [_heard(trainer, config, sample) for sample in samples]
    features, arousal = map(np.concatenate, zip(*heard, strict=True))
    everything = [recording for sample in samples for recording in sample]
    kept = [row for row, recording in enumerate(everything) if recording.emotion in emotions]
    recordings = [everything[row] for row in kept]
    speakers = np.unique([r.speaker for r in recordings], return_inverse=True)[1]
    labels = np.array([emotions.index(r.emotion) for r in recordings])
    told = np.array([r.strength or np.nan for r in recordings])
    strengths = np.where(np.isnan(told), strengths_of(arousal[kept], speakers, labels), told)
    return Views(recordings, torch.from_numpy(features[kept]).float(), speakers, labels, strengths)


def _sample(recordings: Sequence[Recording]) -> list[Recording]:
    counts, chosen = Counter[tuple[str, str]](), []
    for recording in random.Random(0).sample(list(recordings), len(recordings)):
        counts[key := (recording.speaker, recording.emotion)] += 1
        chosen += [recording] * (counts[key] <= MAX_TAKES)
    return chosen


def _mels(seed: int, recording: Recording) -> tuple[Tensor, Tensor, list[float]]:
    """Return the views' mels and mask, and the logs of the recording's pitch and level."""
    samples, mels = read_recording(recording.path), []
    draws = np.random.default_rng(seed)
    for view in range(VIEWS):
        wave = record_again(samples, draws) if view else samples
        first, stop = sounding_frames(np.pad(wave, (0, SAMPLE_RATE // 4)))
        wave = wave[first * HOP_SAMPLES : stop * HOP_SAMPLES]
        size = round((LONG_S if view < VIEWS - SHORT_VIEWS else SHORT_S) * SAMPLE_RATE)
        at = draws.integers(max(len(wave) - size, 0) + 1)
        mels.append(torch.from_numpy(whisper_mel(wave[at : at + size])))
    f0_hz, voiced = track_pitch(samples)
    voiced |= not voiced.any()
    level = samples.reshape(-1, HOP_SAMPLES)[voiced].std() + 1e-6
    masks = pad_sequence([torch.ones(len(mel), 1) for mel in mels], batch_first=True)
    arousal = [float(np.log(f0_hz[voiced]).mean()), float(np.log(level))]
    return pad_sequence(mels, batch_first=True), masks, arousal


def _heard(
    trainer: Trainer, config: ListenerConfig, recordings: Sequence[Recording]
) -> tuple[NDArray[np.float16], NDArray[np.float64]]:
    @torch.no_grad()
    def fill(folder: Path) -> None:
        whisper = WhisperFeatures(config)
        whisper.load_state_dict(whisper.published())
        whisper.to(trainer.device)
        features, arousals = list[Tensor](), []
        numbered: Any = list(enumerate(recordings))
        loader = DataLoader(
            numbered, 1, collate_fn=lambda batch: _mels(*batch[0]), num_workers=trainer.loaders
        )
        for mels, masks, arousal in loader:
            if len(features) % 1000 == 0:
                log.info("views: %d of %d recordings", len(features), len(recordings))
            with trainer.autocast():
                features.append(whisper(mels.to(trainer.device), masks.to(trainer.device)).half())
            arousals.append(arousal)
        np.save(folder / "features.npy", torch.stack(features).cpu().numpy())
        np.save(folder / "arousal.npy", arousals)

    model = hashlib.sha256(f"{config.hub} {config.layers}".encode()).hexdigest()[:8]
    folder = cached_folder(f"views-{model}-{audio_key(recordings)}", fill)
    return np.load(folder / "features.npy"), np.load(folder / "arousal.npy")

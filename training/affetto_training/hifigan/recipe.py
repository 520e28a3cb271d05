"""The vocoder's recipe: spectral losses first, then HiFi-GAN's adversarial ones as well."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from affetto_models.vocoder.model import SIZES, Vocoder
from affetto_spec.hifigan import AHEAD_FRAMES
from affetto_spec.mel import FLOOR, HOP_SAMPLES, excitation_phase
from affetto_training.corpus.features import Clip, audio_key, load_clips
from affetto_training.corpus.voices import balanced, choose_voices
from affetto_training.discriminators import (
    MultiPeriodDiscriminator,
    SpectrogramDiscriminator,
    Verdict,
    contest,
)
from affetto_training.job import Job
from affetto_training.spectral import energy_distance, log_mel, magnitudes
from affetto_training.trainer import Losses, Trainer, adamw, descend

BATCH, FRAMES = 10, 48
FFT_SIZES = (128, 320, 640)
JUDGED_ROWS, JUDGED_FFT = 4, 384
PEAKS = (0.05, 0.8)
SPECTRAL_WEIGHT, ADVERSARIAL_WEIGHT, FEATURE_WEIGHT = 2.0, 0.1, 0.3


class Excerpts:
    """Random stretches of the corpus at random levels, with the context that the vocoder reads."""

    def __init__(self, clips: Sequence[Clip], behind_frames: int, device: torch.device) -> None:
        self._clips, self._behind, self._device = clips, behind_frames, device
        voices = choose_voices(clips).values()
        groups = [clip.recording.speaker in voices for clip in clips]
        lengths = torch.tensor([float(len(clip.mel)) for clip in clips])
        self._weights = balanced(lengths, torch.tensor(groups).long(), (0.6, 0.4))

    def batch(self) -> tuple[Tensor, ...]:
        """Mel, F0, phase and samples."""
        chosen = torch.multinomial(self._weights, BATCH, replacement=True).tolist()
        columns = zip(*(self._excerpt(self._clips[index]) for index in chosen), strict=True)
        return tuple(torch.tensor(np.stack(c), device=self._device).float() for c in columns)

    def _excerpt(self, clip: Clip) -> tuple[NDArray[Any], ...]:
        start = int(torch.randint(max(len(clip.mel) - FRAMES, 1), ()))
        rows = np.arange(start - self._behind, start + FRAMES + AHEAD_FRAMES)
        rows = rows.clip(0, len(clip.mel) - 1)
        samples = clip.samples.reshape(-1, HOP_SAMPLES)[rows].astype(np.float32)
        peak = np.exp(float(torch.empty(()).uniform_(*np.log(PEAKS))))
        gain = min(peak / (np.abs(samples).max() + FLOOR), 4.0)
        mel = np.log((np.exp(clip.mel[rows].astype(np.float32)) - FLOOR).clip(0) * gain + FLOOR)
        wave = samples[self._behind : -AHEAD_FRAMES].ravel() * gain
        return mel, clip.f0_hz[rows], excitation_phase(clip.f0_hz[rows]), wave


def _log_spectrum(fft_size: int, wave: Tensor) -> Tensor:
    return magnitudes(wave, fft_size, overlap=2).log().mT


def _fit(trainer: Trainer, model: Vocoder, data: Excerpts, share: float, adversarial: bool) -> None:
    periods = MultiPeriodDiscriminator().to(trainer.device)
    patches = SpectrogramDiscriminator().to(trainer.device)
    optimiser = adamw(model.parameters(), 4e-4 if adversarial else 1.2e-3)
    judge_optimiser = adamw([*periods.parameters(), *patches.parameters()], 1e-3)

    def judge(wave: Tensor) -> Verdict:
        spectrogram = _log_spectrum(JUDGED_FFT, wave)
        with trainer.autocast():
            verdict: Verdict = periods(wave) + patches(spectrogram)
        return verdict

    def step() -> Losses:
        mel, f0_hz, phase, real = data.batch()
        with trainer.autocast():
            body = model.body(mel, f0_hz)

        def draw() -> Tensor:
            noise = torch.randn(BATCH, mel.shape[1] * HOP_SAMPLES, device=mel.device)
            return model.render(body, mel, f0_hz, phase + torch.rand_like(phase[:, :1]), noise)

        with torch.no_grad():
            rival = draw()
        fake = draw()
        spectra = [energy_distance(partial(_log_spectrum, n), fake, rival, real) for n in FFT_SIZES]
        losses = {
            "mel": energy_distance(log_mel, fake, rival, real),
            "spectral": torch.stack(spectra).mean(),
        }
        loss = losses["mel"] + SPECTRAL_WEIGHT * losses["spectral"]
        if adversarial:
            losses |= contest(judge, judge_optimiser, real[:JUDGED_ROWS], fake[:JUDGED_ROWS])
            loss = loss + ADVERSARIAL_WEIGHT * losses["adversarial"]
            loss = loss + FEATURE_WEIGHT * losses["feature_matching"]
        descend(optimiser, loss)
        return losses

    phase = "adversarial" if adversarial else "spectral"
    trainer.fit(phase, share, [model, periods, patches], [optimiser, judge_optimiser], step)


def train(job: Job, trainer: Trainer) -> None:
    """With `job.init`, the whole budget goes to the adversarial phase."""
    job.take("size", "init")
    recordings = job.recordings()
    model = Vocoder.load(job.init) if job.init else Vocoder(SIZES[job.size or "compact"])
    trainer.claim({"corpus": audio_key(recordings), "model": model.config.model_dump()})
    data = Excerpts(load_clips(recordings), model.behind_frames, trainer.device)
    model.to(trainer.device)
    if not job.init:
        _fit(trainer, model, data, 0.5, adversarial=False)
    _fit(trainer, model, data, 1.0 if job.init else 0.5, adversarial=True)
    model.save(job.checkpoint)

"""The vocoder's recipe: spectral losses first, then HiFi-GAN's adversarial ones as well."""

from functools import partial

import torch
from torch import Tensor, nn

from affetto_models.shared.vocoder.model import SIZES, Vocoder
from affetto_spec.shared.mel import HIGH_HZ, HOP_SAMPLES, SAMPLE_RATE
from affetto_training.corpus.features import audio_key, load_clips
from affetto_training.discriminators import (
    MultiPeriodDiscriminator,
    SpectrogramDiscriminator,
    Verdict,
    adversarial_losses,
)
from affetto_training.fastspeech.examples import prepare
from affetto_training.fastspeech.resynthesis import predictor
from affetto_training.hifigan.excerpts import FRAMES, Excerpts
from affetto_training.job import Job
from affetto_training.muon import muon
from affetto_training.spectral import energy_distance, log_mel, magnitudes
from affetto_training.trainer import Losses, Trainer, adamw, optimise

FFT_SIZES = (128, 320, 640)
BATCH, JUDGED_ROWS = 10, slice(None, None, 2)
LARGE_PERIOD_WIDTHS, LARGE_PATCH_WIDTHS = (32, 128, 256, 512), (32, 32, 64, 64)
JUDGED_FFTS = (384, 1024, 128)
"""The small discriminators judge only the first."""
HIGH_FFT = 576
VOICED_NOISE = 0.3
WEIGHTS = {"mel": 1.0, "spectral": 2.0, "high": 0.5, "adversarial": 0.15, "feature_matching": 0.8}


def _narrowed(wave: Tensor, wide: Tensor) -> Tensor:
    """This works at the mel's rate, since a narrow recording says nothing of higher bands."""
    samples = FRAMES * HOP_SAMPLES
    hz = torch.fft.rfftfreq(samples, 1 / SAMPLE_RATE, device=wave.device)
    bins = torch.fft.rfft(wave, norm="forward")[:, : len(hz)] * wide[:, None].maximum(hz < HIGH_HZ)
    narrow: Tensor = torch.fft.irfft(bins, samples, norm="forward")
    return narrow


def _high_spectrum(rate: int, wave: Tensor) -> Tensor:
    return _log_spectrum(HIGH_FFT, wave)[..., HIGH_FFT * SAMPLE_RATE // (2 * rate) :]


def _log_spectrum(fft_size: int, wave: Tensor) -> Tensor:
    return magnitudes(wave, fft_size, overlap=2).log().mT


def _discriminators(large: bool) -> tuple[nn.Module, nn.ModuleList]:
    if not large:
        return MultiPeriodDiscriminator(), nn.ModuleList([SpectrogramDiscriminator()])
    patches = (SpectrogramDiscriminator(LARGE_PATCH_WIDTHS) for _ in JUDGED_FFTS)
    return MultiPeriodDiscriminator(LARGE_PERIOD_WIDTHS), nn.ModuleList(patches)


def _fit(trainer: Trainer, model: Vocoder, data: Excerpts, share: float, adversarial: bool) -> None:
    periods, patches = _discriminators(large=trainer.scale > 1)
    nn.ModuleList([periods, patches]).to(trainer.device)
    batches = trainer.feed(data.draw, BATCH)
    optimisers = muon(model, 5e-4 if adversarial else 1.2e-3)
    rate, hop = model.config.sample_rate, model.config.hop_samples
    judge_optimiser = adamw(
        [*periods.parameters(), *patches.parameters()], 1e-3 / trainer.scale**0.5
    )

    def judge(wave: Tensor) -> Verdict:
        spectrograms = [_log_spectrum(size, wave) for size in JUDGED_FFTS[: len(patches)]]
        with trainer.autocast():
            verdict: Verdict = periods(wave)
            for critic, spectrogram in zip(patches, spectrograms, strict=True):
                verdict += critic(spectrogram)
        return verdict

    def step() -> Losses:
        mel, f0_hz, phase, real, wide = next(batches)
        rows = int(wide.sum())
        with trainer.autocast():
            body = model.body(mel, f0_hz)

        def draw() -> Tensor:
            noise = torch.randn(len(mel), mel.shape[1] * hop, device=mel.device)
            start = torch.rand_like(phase[:, :1])
            return model.render_window(body, mel, f0_hz, phase + start, noise)

        with torch.no_grad():
            rival = draw()
        waves, losses = (draw(), rival, real), {}
        if rows:
            losses["high"] = energy_distance(
                partial(_high_spectrum, rate), *(wave[:rows] for wave in waves)
            )
        fake, rival, real = (_narrowed(wave, wide) for wave in waves)
        spectra = [energy_distance(partial(_log_spectrum, n), fake, rival, real) for n in FFT_SIZES]
        losses["mel"] = energy_distance(log_mel, fake, rival, real)
        losses["spectral"] = torch.stack(spectra).mean()
        if adversarial:
            losses |= adversarial_losses(
                judge, judge_optimiser, real[JUDGED_ROWS], fake[JUDGED_ROWS]
            )
        weighted = [WEIGHTS[name] * loss for name, loss in losses.items() if name in WEIGHTS]
        optimise(optimisers, torch.stack(weighted).sum())
        return losses

    phase = "adversarial" if adversarial else "spectral"
    trainer.fit(phase, share, [model, periods, patches], [*optimisers, judge_optimiser], step)


def train(job: Job, trainer: Trainer) -> None:
    """With `job.acoustic`, the vocoder learns that model's mels, in the adversarial phase alone."""
    job.take("size", "scale", "init", "acoustic")
    recordings = job.recordings()
    model = Vocoder.load(job.init) if job.init else Vocoder(SIZES[job.size or "compact"])
    model = model.at_rate(SIZES["compact"].sample_rate) if model.head else model
    trainer.claim(
        {"corpus": audio_key(recordings), "model": model.config.model_dump()}
        | job.starting_weights()
    )
    predict = predictor(job.acoustic, prepare(recordings)) if job.acoustic else None
    data = Excerpts(load_clips(recordings), model.config.sample_rate, model.behind_frames, predict)
    model.to(trainer.device)
    if spectral_share := 0.0 if job.acoustic else 0.15 if job.init else 0.5:
        _fit(trainer, model, data, spectral_share, adversarial=False)
    _fit(trainer, model, data, 1 - spectral_share, adversarial=True)
    model.config = model.config.model_copy(update={"voiced_noise": VOICED_NOISE})
    model.save(job.checkpoint)

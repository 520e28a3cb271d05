"""Training the diffusion acoustic decoder."""

import math

import torch
from torch import Tensor
from torch.nn.functional import l1_loss, pad

from affetto_models.pipelines.dets.diffusion import diffuse, last_step
from affetto_models.pipelines.dets.model import Dets
from affetto_models.shared.layers import crop
from affetto_training.discriminators import (
    WAVE_GAIN,
    JcuDiscriminator,
    MultiPeriodDiscriminator,
    Verdict,
    adversarial_losses,
)
from affetto_training.spectral import multi_resolution_loss
from affetto_training.trainer import Losses, Trainer, adamw, optimise

BATCH = 4
FRAMES = 24
FFT_SIZES = (256, 512, 2048)
RECONSTRUCTION_WEIGHT = 10.0
ADVERSARIAL_WEIGHT = 0.1
FEATURE_WEIGHT = 2.0
JCU_STRIDE = 4


def fit_decoder(
    trainer: Trainer, model: Dets, examples: list[list[Tensor]], share: float, adversarial: bool
) -> None:
    generator, hop = model.decoder, model.config.decoder.hop_samples
    reach, noise_reach = generator.reach_frames, generator.noise_reach_frames * hop
    depth = round(math.log(hop, JCU_STRIDE))
    widths = (2, *(16 * 2**layer for layer in range(depth)))
    jcu = JcuDiscriminator(widths, JCU_STRIDE, model.config.decoder.latent).to(trainer.device)
    periods = MultiPeriodDiscriminator().to(trainer.device)
    rate = 5e-5 if adversarial else 8e-4
    head = [generator.stages[-1], generator.noisy, generator.step, generator.post]
    generator_optimiser = adamw((p for layer in head for p in layer.parameters()), rate, 0.9)
    # The stage before only has to make up for the block that the last one lost.
    generator_optimiser.add_param_group(
        {"params": list(generator.stages[-2].parameters()), "lr": rate / 5}
    )
    judge_optimiser = adamw([*jcu.parameters(), *periods.parameters()], 1e-3)

    def excerpt() -> tuple[Tensor, Tensor]:
        z, wave = examples[int(torch.randint(len(examples), ()))]
        # Draws past either end are clamped, so that the edges of sentences come up often.
        last = max(z.shape[1] - FRAMES, 0)
        start = int(torch.randint(-FRAMES, last + FRAMES, ()).clamp(0, last))
        z = pad(z, (reach, reach + FRAMES))[:, start : start + FRAMES + 2 * reach]
        wave = wave[0, start * hop : (start + FRAMES) * hop]
        return z, pad(wave, (0, FRAMES * hop - len(wave)))

    def step() -> Losses:
        columns = zip(*(excerpt() for _ in range(BATCH)), strict=True)
        z, y_0 = (torch.stack(column).to(trainer.device, torch.float32) for column in columns)
        y_0 = y_0.tanh()
        y_t = diffuse(pad(y_0, (noise_reach, noise_reach)))
        with trainer.autocast():
            fake = generator(z, y_t, last_step(z)).float()
        losses = {
            "reconstruction": l1_loss(fake, y_0),  # Eq. 7
            "spectral": multi_resolution_loss(fake, y_0, FFT_SIZES),
        }
        loss = RECONSTRUCTION_WEIGHT * losses["reconstruction"] + losses["spectral"]

        def judge(wave: Tensor) -> Verdict:
            with trainer.autocast():
                pair = wave[:, None] * WAVE_GAIN, crop(y_t, noise_reach)[:, None]
                verdict: Verdict = jcu(*pair, crop(z, reach)) + periods(wave)
            return verdict

        if adversarial:
            losses |= adversarial_losses(judge, judge_optimiser, y_0, fake)
            loss = loss + ADVERSARIAL_WEIGHT * losses["adversarial"]
            loss = loss + FEATURE_WEIGHT * losses["feature_matching"]
        optimise(generator_optimiser, loss)
        return losses

    trainer.fit(
        "decoder_adversarial" if adversarial else "decoder_reconstruction",
        share,
        [generator, jcu, periods],
        [generator_optimiser, judge_optimiser],
        step,
    )

"""Training the diffusion duration predictor."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, pad

from affetto_models.pipelines.dets.diffusion import diffuse, last_step
from affetto_models.pipelines.dets.model import Dets
from affetto_training.discriminators import JcuDiscriminator, Verdict, adversarial_losses
from affetto_training.trainer import Losses, Trainer, adamw, optimise

BATCH = 8
SPANS = (8, 32)
SPREAD_ROUNDS = 3
ADVERSARIAL_WEIGHT = 0.02


def energy_score(first: Tensor, second: Tensor, real: Tensor) -> Tensor:
    """Lowest when two draws follow the distribution of `real`, its spread included.

    A plain L1 would reward ignoring the noise, and with it the variety that DETS is for.
    """
    return ((first - real).abs() + (second - real).abs() - (first - second).abs()) / 2


def fit_durations(
    trainer: Trainer, model: Dets, examples: list[list[Tensor]], share: float
) -> None:
    examples = sorted(examples, key=lambda example: example[0].shape[1])
    generator = model.durations
    jcu = JcuDiscriminator((2, 32, 64), 1, model.config.encoder.width).to(trainer.device)
    generator_optimiser = adamw(generator.parameters(), 1e-3)
    jcu_optimiser = adamw(jcu.parameters(), 5e-4)

    def step() -> Losses:
        # Neighbours in length, so that little of a batch is padding.
        start = int(torch.randint(1 - BATCH, len(examples), ()))
        rows = [
            (z, x_0, torch.ones_like(x_0)) for z, x_0 in examples[max(start, 0) : start + BATCH]
        ]
        tokens = -(-rows[-1][0].shape[1] // max(SPANS)) * max(SPANS)
        z, x_0, mask = (
            torch.stack([pad(x, (0, tokens - x.shape[1])) for x in column]).to(
                trainer.device, torch.float32
            )
            for column in zip(*rows, strict=True)
        )
        x_t, t = diffuse(x_0), last_step(x_0)
        with trainer.autocast():
            condition = generator.condition(z.mT, mask.mT)
            first = generator.denoise(condition, x_t, t, mask).float()
            second = generator.denoise(condition, diffuse(x_0), t, mask).float()

        def judge(previous: Tensor) -> Verdict:
            with trainer.autocast():
                verdict: Verdict = jcu(previous, x_t * mask, z)
            return verdict

        losses = adversarial_losses(judge, jcu_optimiser, x_0, first)
        draws = [first, second, x_0]
        losses["tokens"] = energy_score(*draws).sum() / mask.sum()
        # Sums over spans make neighbours vary together as the teacher's do.
        frames = [draw.clamp(max=6).exp() * mask for draw in draws]
        spans = (energy_score(*(avg_pool1d(f, n, n // 2) for f in frames)).mean() for n in SPANS)
        losses["spans"] = torch.stack(list(spans)).mean()
        gan = losses["adversarial"] + losses["feature_matching"]
        optimise(generator_optimiser, losses["tokens"] + losses["spans"] + ADVERSARIAL_WEIGHT * gan)
        return losses

    trainer.fit("durations", share, [generator, jcu], [generator_optimiser, jcu_optimiser], step)


@torch.no_grad()
def match_spread(model: Dets, twice: list[list[Tensor]]) -> None:
    """Scale x_t's weights until lengths vary as in the teacher's two readings of each sentence.

    Training leaves too much variety: what the generator fails to predict, it covers with noise.
    """

    def spread(readings: list[Tensor]) -> Tensor:
        first, second = torch.stack([x.float().exp().ceil().sum() for x in readings]).log().chunk(2)
        return (first - second).square().mean().sqrt()

    def read(z: Tensor) -> Tensor:
        mask = torch.ones(1, 1, z.shape[1])
        x_0: Tensor = model.durations(
            z[None].float(), torch.randn_like(mask), last_step(mask), mask
        )
        return x_0

    wanted = spread([x_0 for _, x_0 in twice])
    for _ in range(SPREAD_ROUNDS):
        torch.manual_seed(0)
        ratio = wanted / (spread([read(z) for z, _ in twice]) + 1e-6)
        model.durations.noisy.weight.mul_(ratio.clamp(0.5, 1.25))

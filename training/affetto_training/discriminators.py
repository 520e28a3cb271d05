"""Discriminators, and the least-squares GAN losses that go with them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import l1_loss, leaky_relu, pad
from torch.optim import Optimizer

from affetto_models.shared.hifigan import SLOPE
from affetto_training.trainer import Trainer, adamw, optimise

PERIODS = (2, 3, 5, 7, 11)
# Speech peaks near 0.1, far below the scale that a freshly initialised layer expects.
WAVE_GAIN = 10.0


@dataclass(frozen=True)
class Verdict:
    scores: list[Tensor]
    features: list[Tensor]

    def __add__(self, other: "Verdict") -> "Verdict":
        return Verdict(self.scores + other.scores, self.features + other.features)


class ConvStack(nn.Module):
    """Strided convolutions that return every layer's activations."""

    def __init__(self, widths: Sequence[int], stride: int, kernel: int = 5) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2)
            for inputs, outputs in pairwise(widths)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        return [x := leaky_relu(conv(x), SLOPE) for conv in self.convs]


class Critic(nn.Module):
    def __init__(self, widths: Sequence[int], stride: int) -> None:
        super().__init__()
        self.stack = ConvStack(widths, stride)
        self.score = nn.Conv1d(widths[-1], 1, 3, padding=1)

    def forward(self, x: Tensor) -> Verdict:
        features = self.stack(x)
        return Verdict([self.score(features[-1])], features)


class MultiPeriodDiscriminator(nn.Module):
    """HiFi-GAN's: one critic for each period, reading every period-th sample."""

    def __init__(self, widths: Sequence[int] = (16, 32, 64, 128)) -> None:
        super().__init__()
        self.critics = nn.ModuleList(Critic((1, *widths), stride=3) for _ in PERIODS)

    def forward(self, wave: Tensor) -> Verdict:
        verdict = Verdict([], [])
        for period, critic in zip(PERIODS, self.critics, strict=True):
            folded = pad(wave * WAVE_GAIN, (0, -wave.shape[1] % period)).unflatten(1, (-1, period))
            verdict += critic(folded.transpose(1, 2).flatten(0, 1)[:, None])
        return verdict


class SpectrogramDiscriminator(nn.Module):
    """Judges patches of a log spectrogram `(batch, frames, bins)`."""

    def __init__(self, widths: Sequence[int] = (16, 16, 32)) -> None:
        super().__init__()
        self.convs = nn.ModuleList(
            nn.Conv2d(inputs, outputs, (3, 5), (1 + layer % 2, 2), (1, 2))
            for layer, (inputs, outputs) in enumerate(pairwise((2, *widths)))
        )
        self.score = nn.Conv2d(widths[-1], 1, 3, padding=1)

    def forward(self, spectrogram: Tensor) -> Verdict:
        # What is natural depends on the frequency, which a convolution cannot otherwise know.
        height = torch.linspace(-1, 1, spectrogram.shape[2], device=spectrogram.device)
        x = torch.stack([spectrogram / 2 + 3, height.expand_as(spectrogram)], dim=-1).movedim(-1, 1)
        features = [x := leaky_relu(conv(x), SLOPE) for conv in self.convs]
        return Verdict([self.score(features[-1])], features)


class JcuDiscriminator(nn.Module):
    """Joint conditional and unconditional: D(x_{t-1}, x_t, t) of DETS's Eq. 6.

    Both branches share a trunk; one also sees the condition. With T = 1, t is constant.
    """

    def __init__(self, widths: Sequence[int], stride: int, condition: int) -> None:
        super().__init__()
        self.trunk = ConvStack(widths, stride, kernel=2 * stride + 1)
        self.condition = nn.Conv1d(condition, widths[-1], 1)
        self.conditional = Critic((widths[-1], widths[-1]), stride=1)
        self.unconditional = Critic((widths[-1], widths[-1]), stride=1)

    def forward(self, previous: Tensor, x_t: Tensor, condition: Tensor) -> Verdict:
        """The trunk's strides bring `previous` and `x_t` down to the condition's length."""
        features = self.trunk(torch.cat([previous, x_t], dim=1))
        conditional: Verdict = self.conditional(features[-1] + self.condition(condition))
        unconditional: Verdict = self.unconditional(features[-1])
        return Verdict([], features) + conditional + unconditional


def adversarial_losses(
    judge: Callable[[Tensor], Verdict], optimiser: Optimizer, real: Tensor, fake: Tensor
) -> dict[str, Tensor]:
    """Update the discriminators behind `judge`, then give the generator its losses."""
    on_real, on_fake = judge(real), judge(fake.detach())
    discriminator = _distance(on_real.scores, 1) + _distance(on_fake.scores, 0)
    optimise(optimiser, discriminator)
    on_fake = judge(fake)
    pairs = zip(on_fake.features, on_real.features, strict=True)
    matching = torch.stack([l1_loss(f.float(), r.detach().float()) for f, r in pairs]).mean()
    return {
        "discriminator": discriminator.detach(),
        "adversarial": _distance(on_fake.scores, 1),
        "feature_matching": matching,
    }


class MelAdversary:
    """This is the patch discriminator of every model that makes a mel, with its optimiser."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        widths = (32, 64, 64, 64) if trainer.scale > 1 else (16, 32, 32)
        self.patches = SpectrogramDiscriminator(widths).to(trainer.device)
        self.optimiser = adamw(self.patches.parameters(), 1e-3 / trainer.scale**0.25)

    def adversarial_losses(self, real: Tensor, fake: Tensor) -> dict[str, Tensor]:
        return adversarial_losses(self._judge, self.optimiser, real, fake)

    def _judge(self, mel: Tensor) -> Verdict:
        with self._trainer.autocast():
            verdict: Verdict = self.patches(mel)
        return verdict


def _distance(scores: list[Tensor], target: float) -> Tensor:
    return torch.stack([(score.float() - target).square().mean() for score in scores]).mean()

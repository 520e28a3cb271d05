"""The diffusion duration predictor, G_theta1(Z, x_t, t) of Eq. 1."""

from typing import cast

from torch import Tensor, nn
from torch.nn.functional import gelu, pad

from affetto_models.pipelines.dets.config import DEPTH
from affetto_models.pipelines.dets.diffusion import StepEmbedding

KERNEL = 3


class SeparableLayer(nn.Module):
    """This works on `(batch, tokens, width)`, where three shifted products beat a depthwise
    convolution.
    """

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.depthwise = nn.Conv1d(width, width, KERNEL, groups=width)
        self.depthwise_norm = nn.LayerNorm(width)
        self.pointwise = nn.Linear(width, width)
        self.pointwise_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        before, here, after = self.depthwise.weight[:, 0].T.contiguous().to(x.dtype)
        y, step = x * mask.to(x.dtype), self.dilation
        wide = pad(y, (0, 0, step, step))
        y = wide[:, : -2 * step] * before + y * here + wide[:, 2 * step :] * after
        y = gelu(self.depthwise_norm(y + cast(Tensor, self.depthwise.bias).to(x.dtype)))
        out: Tensor = x + gelu(self.pointwise_norm(self.pointwise(y)))
        return out


class SeparableStack(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pre = nn.Linear(width, width)
        self.layers = nn.ModuleList(SeparableLayer(width, KERNEL**i) for i in range(DEPTH))

    def forward(self, x: Tensor, mask: Tensor, offset: Tensor | None = None) -> Tensor:
        y: Tensor = self.pre(x)
        if offset is not None:
            y = y + offset.to(y.dtype)
        for layer in self.layers:
            y = layer(y, mask)
        return y


class DurationGenerator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.condition = SeparableStack(width)
        self.noisy = nn.Linear(1, width)
        self.step = StepEmbedding(width)
        self.denoiser = SeparableStack(width)
        self.out = nn.Linear(width, 1)

    def forward(self, z: Tensor, x_t: Tensor, t: Tensor, mask: Tensor) -> Tensor:
        """x'_0, the log of each token's frames, from the text's state `(batch, width, tokens)`.

        `x_t`, `mask` and the result are `(batch, 1, tokens)`; `t` is `(batch,)`.
        """
        return self.denoise(self.condition(z.mT, mask.mT), x_t, t, mask)

    def denoise(self, condition: Tensor, x_t: Tensor, t: Tensor, mask: Tensor) -> Tensor:
        hidden = self.denoiser(condition, mask.mT, self.noisy(x_t.mT) + self.step(t).mT)
        x_0: Tensor = self.out(hidden).mT
        return x_0 * mask

"""The flow from the prior to the decoder's latent Z, in the direction that synthesis runs."""

import torch
from torch import Tensor, nn

from affetto_models.pipelines.dets.config import FlowConfig
from affetto_models.shared.layers import crop


class GatedLayer(nn.Module):
    """This is one WaveNet layer. It pads nothing, so that no work is spent on dropped frames."""

    def __init__(self, config: FlowConfig, last: bool) -> None:
        super().__init__()
        self.reach = config.kernel // 2
        self.narrow: nn.Module = nn.Identity()
        inputs, kernel = config.width, config.kernel
        if config.rank:
            self.narrow = nn.Conv1d(inputs, config.rank, kernel, bias=False)
            inputs, kernel = config.rank, 1
        self.filter = nn.Conv1d(inputs, config.width, kernel)
        self.gate = nn.Conv1d(inputs, config.width, kernel)
        self.residual = None if last else nn.Conv1d(config.width, config.width, 1)
        self.skip = nn.Conv1d(config.width, config.width, 1)

    def forward(self, x: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        narrow = self.narrow(x)
        gated = self.filter(narrow).tanh() * self.gate(narrow).sigmoid()
        if self.residual is not None:
            x = (crop(x, self.reach) + self.residual(gated)) * mask
        return x, self.skip(gated)


class Coupling(nn.Module):
    """Predicts the shift of one half of the channels from the other half."""

    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        self.layer_reach = config.kernel // 2
        self.pre = nn.Conv1d(config.latent // 2, config.width, 1)
        self.layers = nn.ModuleList(
            GatedLayer(config, last=index == config.layers - 1) for index in range(config.layers)
        )
        self.post = nn.Conv1d(config.width, config.latent // 2, 1)

    def forward(self, half: Tensor, mask: Tensor) -> Tensor:
        x = self.pre(half) * mask
        skips = []
        for index, layer in enumerate(self.layers, 1):
            x, skip = layer(x, crop(mask, index * self.layer_reach))
            skips.append(crop(skip, (len(self.layers) - index) * self.layer_reach))
        shift: Tensor = self.post(sum(skips[1:], skips[0]))
        return shift


class Flow(nn.Module):
    def __init__(self, config: FlowConfig) -> None:
        super().__init__()
        self.coupling_reach = config.reach_frames // config.couplings
        self.couplings = nn.ModuleList(Coupling(config) for _ in range(config.couplings))

    def forward(self, prior: Tensor, mask: Tensor) -> Tensor:
        """Turn `(batch, latent, frames)` into Z, shorter by `reach_frames` at both ends.

        `mask` `(batch, 1, frames)` is 0 outside the sentence, where Z is 0 too.
        """
        z = prior * mask
        for coupling in self.couplings:
            fixed, moved = z.flip(1).chunk(2, dim=1)
            shift = coupling(fixed, mask)
            fixed, moved, mask = (crop(x, self.coupling_reach) for x in (fixed, moved, mask))
            z = torch.cat([fixed, (moved - shift) * mask], dim=1)
        return z

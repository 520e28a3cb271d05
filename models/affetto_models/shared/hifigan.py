"""The blocks of HiFi-GAN's generator (Kong, Kim and Bae, 2020)."""

from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from affetto_models.config import BlockConfig, StageConfig
from affetto_models.shared.layers import CausalConv, same_conv
from affetto_models.shared.streaming import Memory

SLOPE = 0.1


class ResBlock(nn.Module):
    def __init__(self, channels: int, config: BlockConfig, causal: bool) -> None:
        super().__init__()
        conv = CausalConv if causal else same_conv
        self.residuals = nn.ModuleList(
            nn.ModuleList(conv(channels, channels, config.kernel, d) for d in dilations)
            for dilations in config.dilations
        )

    def forward(self, x: Tensor, activated: Tensor, *memory: Memory) -> Tensor:
        """`activated` is `leaky_relu(x)`, which parallel blocks share."""
        for index, convs in enumerate(self.residuals):
            y = leaky_relu(x, SLOPE) if index else activated
            for depth, conv in enumerate(convs.children()):
                y = conv(leaky_relu(y, SLOPE) if depth else y, *memory)
            x = x + y
        return x


class MultiReceptiveField(nn.Module):
    """This is the mean of parallel residual blocks, on `(batch, channels, steps)`."""

    def __init__(self, channels: int, blocks: tuple[BlockConfig, ...], causal: bool) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(ResBlock(channels, block, causal) for block in blocks)

    def forward(self, x: Tensor, *memory: Memory) -> Tensor:
        activated = leaky_relu(x, SLOPE)
        first, *others = (block(x, activated, *memory) for block in self.blocks)
        total: Tensor = sum(others, first)
        return total / len(self.blocks) if others else total


class Stage(nn.Module):
    """Upsample by `rate`, then fuse receptive fields.

    `reach` steps at both ends of the output, or twice as many at the start of a causal stage's,
    depend on input that was not given. A causal stage takes that input from a `memory`.
    """

    def __init__(self, inputs: int, config: StageConfig, causal: bool = False) -> None:
        super().__init__()
        self.reach = config.reach
        overlap = config.kernel - config.rate
        padding, self.overhang = (0, overlap) if causal else (overlap // 2, 0)
        self.up = nn.ConvTranspose1d(inputs, config.channels, config.kernel, config.rate, padding)
        self.mrf = MultiReceptiveField(config.channels, config.blocks, causal)

    def forward(self, x: Tensor, *memory: Memory) -> Tensor:
        x, (rate,) = leaky_relu(x, SLOPE), self.up.stride
        if memory and (history := -(-self.overhang // rate)):
            x = self.up(memory[0].of(self.up).extend_channels(x, history))[..., history * rate :]
        else:
            x = self.up(x)
        y: Tensor = self.mrf(x[..., : -self.overhang] if self.overhang else x, *memory)
        return y

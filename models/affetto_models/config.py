"""The base of every model and recipe config, and HiFi-GAN's parts. None of it needs torch."""

from pydantic import BaseModel, ConfigDict


class Config(BaseModel):
    """Immutable, and refuses unknown keys so that a typo cannot pass as a default."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class BlockConfig(Config):
    kernel: int
    dilations: tuple[tuple[int, ...], ...]
    """Each residual connection has a tuple of the dilations of the convolutions inside it."""

    @property
    def reach(self) -> int:
        """Return steps that the block sees to either side."""
        return sum(map(sum, self.dilations)) * (self.kernel - 1) // 2


class StageConfig(Config):
    channels: int
    rate: int
    kernel: int
    blocks: tuple[BlockConfig, ...]

    @property
    def reach(self) -> int:
        """Output steps at either end that depend on input beyond the end."""
        return (self.kernel - self.rate) // 2 + max(block.reach for block in self.blocks)

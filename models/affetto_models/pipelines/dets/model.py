"""DETS as a whole, and its checkpoints."""

import torch
from torch import Tensor

from affetto_models.checkpoint import Storable
from affetto_models.pipelines.dets.config import DetsConfig
from affetto_models.pipelines.dets.decoder import WaveformGenerator
from affetto_models.pipelines.dets.durations import DurationGenerator
from affetto_models.pipelines.dets.encoder import TextEncoder
from affetto_models.pipelines.dets.flow import Flow, GatedLayer
from affetto_models.pipelines.dets.piper_voice import download_graph
from affetto_models.pipelines.dets.piper_weights import PiperWeights


class Dets(Storable[DetsConfig]):
    """Parameters that stay as the Piper voice has them do not require gradients."""

    name, config_type = "dets", DetsConfig

    def __init__(self, config: DetsConfig) -> None:
        super().__init__(config)
        self.encoder = TextEncoder(config.encoder)
        self.durations = DurationGenerator(config.encoder.width)
        self.flow = Flow(config.flow)
        self.decoder = WaveformGenerator(config.decoder)
        for frozen in (self.encoder, self.flow, self.decoder.pre, self.decoder.stages[:-2]):
            frozen.requires_grad_(False)
        for layer in self.flow.modules():
            if isinstance(layer, GatedLayer) and config.flow.rank:
                for refitted in (layer.narrow, layer.filter, layer.gate):
                    refitted.requires_grad_(True)

    def stored_state(self) -> dict[str, Tensor]:
        """Leave out the frozen weights when the hub can supply them again."""
        whole = self.config.base is None
        return {name: p for name, p in self.named_parameters() if whole or p.requires_grad}

    def inherited_state(self) -> dict[str, Tensor]:
        if (base := self.config.base) is None:
            return {}
        return taken_over(PiperWeights(download_graph(base.name, base.sha256), base.speaker))


def taken_over(weights: PiperWeights) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in weights.state().items()}

from torch import nn

from affetto_export.exportable import Exportable, Graph
from affetto_models.checkpoint import load_checkpoint
from affetto_spec.manifest import Manifest


class Gain(nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, pcm):
        return (pcm * self.factor,)


def load(checkpoint):
    manifest = Manifest("dualvc2", 16000, 256, voices={"softer": 0})
    gain = Gain(load_checkpoint(checkpoint).tensors["factor"].item())
    return Exportable(manifest, (Graph(*manifest.stages(), gain),))

"""Self-supervised speech features from a hub model shaped like wav2vec 2.0 or HuBERT."""

import math
from typing import Any, Self

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import conv1d, layer_norm, pad

from affetto_models.pipelines.diff_emotion_vc.config import HubConfig
from affetto_models.published import REVISIONS
from affetto_spec.errors import InvalidArgumentError

STRIDE_SAMPLES, FIELD_SAMPLES = 320, 400


def _config(model: str) -> Any:
    return transformers.AutoConfig.from_pretrained(model, revision=REVISIONS.get(model, "main"))


def hub_width(model: str) -> int:
    config = _config(model)
    if math.prod(getattr(config, "conv_stride", ())) != STRIDE_SAMPLES:
        raise InvalidArgumentError(f"{model} is not shaped like wav2vec 2.0 or HuBERT")
    return int(config.hidden_size)


class FirstLayer(nn.Module):
    """The first convolution and its norm over time, whose output is the network's largest tensor.

    Both are linear, so the norm goes into the weights, and the channels can stay last.
    """

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.conv, self.layer_norm, self.activation = layer.conv, layer.layer_norm, layer.activation

    def forward(self, wave: Tensor) -> Tensor:
        (taps,), (stride,), norm = self.conv.kernel_size, self.conv.stride, self.layer_norm
        picks = torch.eye(taps, device=wave.device)[:, None]
        windows, weights = conv1d(wave, picks, stride=stride).mT, self.conv.weight[:, 0].T
        windows = windows - windows.mean(dim=1, keepdim=True)
        products = windows.mT @ (windows @ weights) / windows.shape[1]
        variance = (products * weights).sum(dim=1, keepdim=True)
        scaled = weights * (norm.weight * torch.rsqrt(variance + norm.eps))
        with_bias = torch.cat([scaled, norm.bias.expand(wave.shape[0], 1, -1)], dim=1)
        out: Tensor = self.activation(pad(windows, (0, 1), value=1.0) @ with_bias).mT
        return out


class HubFeatures(nn.Module):
    def __init__(self, config: HubConfig) -> None:
        super().__init__()
        self._layers = config.content_layer, config.emotion_layer
        transformers.logging.set_verbosity_error()  # It would list every layer that is cut off.
        transformers.logging.disable_progress_bar()
        layers = _config(config.model).num_hidden_layers
        if max(self._layers) > layers:
            raise InvalidArgumentError(f"{config.model} has only {layers} layers")
        self.model = transformers.AutoModel.from_pretrained(
            config.model,
            revision=REVISIONS.get(config.model, "main"),
            num_hidden_layers=max(self._layers),
            attn_implementation="eager",
        )
        self.requires_grad_(False).eval()

    def for_export(self) -> Self:
        layers = self.model.feature_extractor.conv_layers
        if isinstance(getattr(layers[0], "layer_norm", None), nn.GroupNorm):
            layers[0] = FirstLayer(layers[0])
        return self

    def forward(self, samples: Tensor) -> tuple[Tensor, Tensor]:
        """Turn `(batch, samples)` into content and emotion features `(batch, samples / 320,
        width)`.
        """
        level = samples.square().mean(dim=1, keepdim=True)
        margin = (FIELD_SAMPLES - STRIDE_SAMPLES) // 2
        # A clamp, because the exporter drops the addition of so small a number.
        wave = pad(samples * torch.rsqrt(level.clamp(min=1e-10)), (margin, margin))
        hidden = self.model(wave, output_hidden_states=True).hidden_states
        content, emotion = (layer_norm(hidden[i], hidden[i].shape[2:]) for i in self._layers)
        return content, emotion

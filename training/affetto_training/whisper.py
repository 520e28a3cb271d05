"""Whisper's encoder as a teacher: frozen, but with gradients for what it hears.

No loss listens with whisper-base, since evaluation does.
"""

from collections.abc import Sequence

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import conv1d, gelu

from affetto_models.published import hub_file

STEP_SAMPLES, HEAD_WIDTH = 320, 64
_RENAMED = {
    "self_attn.out_proj": "self_attn.out_proj",
    "linear1": "fc1",
    "linear2": "fc2",
    "norm1": "self_attn_layer_norm",
    "norm2": "final_layer_norm",
}


class Encoder:
    """Whisper's first layers. Unlike the published model, they take any length, with a mask."""

    def __init__(self, repository: str, layers: Sequence[int], device: torch.device) -> None:
        self._heard = layers
        with safe_open(hub_file(repository, "model.safetensors"), "pt") as file:
            self._weights: dict[str, Tensor] = {
                name.removeprefix("model.encoder."): file.get_tensor(name).float().to(device)
                for name in file.keys()  # noqa: SIM118
                if name.startswith("model.encoder.")
            }
        self._layers = [self._layer(number).to(device) for number in range(max(self._heard))]

    def _layer(self, number: int) -> nn.Module:
        def own(name: str) -> Tensor:
            return self._weights[f"layers.{number}.{name}"]

        state = {
            f"{ours}.{kind}": own(f"{theirs}.{kind}")
            for ours, theirs in _RENAMED.items()
            for kind in ("weight", "bias")
        }
        query, value = own("self_attn.q_proj.bias"), own("self_attn.v_proj.bias")
        state["self_attn.in_proj_bias"] = torch.cat([query, 0 * query, value])
        state["self_attn.in_proj_weight"] = torch.cat(
            [own(f"self_attn.{x}_proj.weight") for x in "qkv"]
        )
        sizes = len(query), len(query) // HEAD_WIDTH, 4 * len(query)
        layer = nn.TransformerEncoderLayer(*sizes, 0.0, gelu, norm_first=True)
        layer.load_state_dict(state)
        return layer.requires_grad_(False)

    def __call__(self, power: Tensor, mask: Tensor | None = None) -> list[Tensor]:
        """Turn a mel of power `(clips, bands, hops)` into `(steps, clips, width)` by layer."""
        w, mel = self._weights, ((power + 1e-10).log10() + 4) / 4
        x = gelu(conv1d(mel, w["conv1.weight"], w["conv1.bias"], padding=1))
        x = gelu(conv1d(x, w["conv2.weight"], w["conv2.bias"], stride=2, padding=1))
        x = x.permute(2, 0, 1).contiguous()
        x, heard = x + w["embed_positions.weight"][: len(x), None], []
        for number, layer in enumerate(self._layers, 1):
            x = layer(x, src_key_padding_mask=None if mask is None else ~mask)
            if number in self._heard:
                heard.append(x)
        return heard

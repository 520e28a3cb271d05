"""What the teacher hears in a voice: statistics of Whisper's hidden states, with gradients.

Whisper-base is left out, since evaluation listens with it.
"""

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import conv1d, gelu, pad

from affetto_models.published import hub_file
from affetto_spec.shared.mel import SAMPLE_RATE, band_edges_hz, triangles
from affetto_training.trainer import has_fast_bf16

LAYERS = {"openai/whisper-tiny": (2, 3, 4), "openai/whisper-small": (4, 6, 8)}
FFT_SAMPLES, HOP_SAMPLES, STEP_SAMPLES, HEAD_WIDTH = 400, 160, 320, 64
BUCKET_SAMPLES = 16 * STEP_SAMPLES
RMS = 0.056
NOISE_POLE = 0.8
_RENAMED = {
    "self_attn.out_proj": "self_attn.out_proj",
    "linear1": "fc1",
    "linear2": "fc2",
    "norm1": "self_attn_layer_norm",
    "norm2": "final_layer_norm",
}


class _Encoder:
    """Whisper's first layers. Unlike the published model, they take any length, with a mask."""

    def __init__(self, repository: str, device: torch.device) -> None:
        self._heard = LAYERS[repository]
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

    def __call__(self, mel: Tensor, mask: Tensor) -> list[Tensor]:
        w, share = self._weights, (mask / mask.sum(dim=1, keepdim=True)).T[..., None]
        x = gelu(conv1d(mel, w["conv1.weight"], w["conv1.bias"], padding=1))
        x = gelu(conv1d(x, w["conv2.weight"], w["conv2.bias"], stride=2, padding=1))
        x = x.permute(2, 0, 1).contiguous()
        x, heard = x + w["embed_positions.weight"][: len(x), None], []
        for number, layer in enumerate(self._layers, 1):
            x = layer(x, src_key_padding_mask=~mask)
            if number in self._heard:
                mean = (x * share).sum(dim=0)
                spread = (((x - mean).square() * share).sum(dim=0) + 1e-6).sqrt()
                heard.append(torch.cat([mean, spread], dim=1))
        return heard


class Ears:
    def __init__(self, device: torch.device) -> None:
        self.device, self._encoders = device, [_Encoder(name, device) for name in LAYERS]
        edges = band_edges_hz(0.0, SAMPLE_RATE / 2)
        bands = triangles(edges, FFT_SAMPLES) * 2 / (edges[2:] - edges[:-2])[:, None]
        self._bands = torch.tensor(np.float32(bands), device=device)

    def __call__(self, clips: list[Tensor], snr_db: Tensor) -> list[Tensor]:
        """Return `(clips, n)` for each of LAYERS, from trimmed clips at 16 kHz.

        They are heard over noise, or a quiet actor's room would pass for his emotion.
        """
        lengths = torch.tensor([len(clip) for clip in clips], device=self.device)[:, None]
        waves = nn.utils.rnn.pad_sequence(clips, batch_first=True).to(self.device)
        waves = pad(waves, (0, -waves.shape[1] % BUCKET_SAMPLES))
        waves = waves * (waves.square().sum(dim=1, keepdim=True) / lengths + 1e-12).rsqrt()
        noise = torch.randn(waves.shape[1] + 8, device=self.device).unfold(0, 8, 1)[:-1]
        noise = noise @ NOISE_POLE ** torch.arange(8, device=self.device)
        waves = RMS * (waves + noise / noise.std() * 10 ** (-snr_db.to(self.device)[:, None] / 20))
        window = torch.hann_window(FFT_SAMPLES, device=self.device)
        bins = torch.stft(waves, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True)
        power = (bins.real.square() + bins.imag.square())[..., :-1]
        mel = ((self._bands @ power + 1e-10).log10() + 4) / 4
        mask = torch.arange(0, waves.shape[1], STEP_SAMPLES, device=self.device) < lengths
        with torch.autocast(self.device.type, torch.bfloat16, has_fast_bf16(self.device.type)):
            return [layer for encoder in self._encoders for layer in encoder(mel, mask)]

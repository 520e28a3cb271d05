"""Kokoro-82M in PyTorch: in batches, on a GPU, and with gradients to the style of its sound.

It is StyleTTS 2 (Li et al., 2023) with an iSTFTNet decoder. A style's first half sets the sound,
and its second half the timing and melody.
"""

import math
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from affetto_training.teacher.graph import Graph
from affetto_training.teacher.kokoro import SAMPLE_RATE, STYLE_WIDTH

UNIT_SAMPLES, HALF = 600, STYLE_WIDTH // 2
ALBERT = "/encoder/bert/encoder/albert_layer_groups.0/albert_layers.0"
ALBERT_LAYERS, ALBERT_HEADS, ALBERT_EPSILON = 12, 12, 1e-12
GENERATOR = "/decoder/decoder/generator"
HARMONICS, SINE_LEVEL, VOICED_HZ = 9, 0.1, 10.0
FFT_SAMPLES, HOP_SAMPLES, STAGE_RATES = 20, 5, (10, 6)
UNIT_BUCKET = 16
"""Batches are padded to a multiple of this, since each new shape costs a GPU a new plan."""


class Timing(NamedTuple):
    owners: Tensor
    """The token that each unit belongs to, `(batch, units)`."""
    lengths: Tensor
    """Each row's number of units, on the CPU."""

    @classmethod
    def of(cls, units: Tensor) -> "Timing":
        """Take each token's whole number of units, `(batch, tokens)`."""
        ends = units.cumsum(dim=1)
        lengths = ends[:, -1].cpu()
        steps = torch.arange(-(-int(lengths.max()) // UNIT_BUCKET) * UNIT_BUCKET).to(ends.device)
        owners = (steps[:, None] >= ends[:, None]).sum(dim=2)
        return cls(owners.clamp(max=units.shape[1] - 1), lengths)

    def spread(self, tokens: Tensor) -> Tensor:
        return tokens.gather(1, self.owners[..., None].expand(-1, -1, tokens.shape[2]))

    def mask(self) -> Tensor:
        return _mask(self.lengths, self.owners)[:, None]


def _mask(lengths: Tensor, like: Tensor) -> Tensor:
    return (torch.arange(like.shape[1]) < lengths[:, None]).to(like.device)


class Network:
    """`ids` is `(batch, tokens)`, `lengths` is on the CPU, and `style` is `(batch, 2 * HALF)`."""

    def __init__(self, path: Path, device: torch.device) -> None:
        self._graph = Graph(path, device)

    @torch.no_grad()
    def read(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Return what the prosody is predicted from, in any style."""
        g, seen = self._graph, _mask(lengths, ids)[:, None, None]
        words, places, kinds = (
            g.weights[f"encoder.bert.embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        x = words[ids] + places[: ids.shape[1]] + kinds[0]
        x = g.layer_norm("/encoder/bert/embeddings/LayerNorm", x, ALBERT_EPSILON)
        x = g.linear("/encoder/bert/encoder/embedding_hidden_mapping_in", x)
        for _ in range(ALBERT_LAYERS):
            query, key, value = (
                g.linear(f"{ALBERT}/attention/{part}", x)
                .unflatten(2, (ALBERT_HEADS, -1))
                .transpose(1, 2)
                for part in ("query", "key", "value")
            )
            y = functional.scaled_dot_product_attention(query, key, value, seen)
            y = g.linear(f"{ALBERT}/attention/dense", y.transpose(1, 2).flatten(2))
            x = g.layer_norm(f"{ALBERT}/attention/LayerNorm", x + y, ALBERT_EPSILON)
            y = functional.gelu(g.linear(f"{ALBERT}/ffn", x), approximate="tanh")
            y = g.linear(f"{ALBERT}/ffn_output", y)
            x = g.layer_norm(f"{ALBERT}/full_layer_layer_norm", x + y, ALBERT_EPSILON)
        return g.linear("/encoder/bert_encoder", x)

    @torch.no_grad()
    def durations(self, text: Tensor, lengths: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        """Return each token's units, not rounded, and the text as `curves` takes it."""
        g, style = self._graph, style[:, HALF:]
        beside = style[:, None].expand(-1, text.shape[1], -1)
        x = torch.cat([text, beside], dim=2)
        for layer in (0, 2, 4):
            x = g.lstm(f"/encoder/predictor/text_encoder/lstms.{layer}", x, lengths)
            gain, bias = g.modulation(f"encoder.predictor.text_encoder.lstms.{layer + 1}", style)
            x = functional.layer_norm(x, x.shape[2:]) * gain[:, None] + bias[:, None]
            x = torch.cat([x, beside], dim=2)
        y = g.lstm("/encoder/predictor/lstm", x, lengths)
        return g.linear("/encoder/predictor/duration_proj/linear_layer", y).sigmoid().sum(dim=2), x

    @torch.no_grad()
    def curves(self, styled: Tensor, timing: Timing, style: Tensor) -> tuple[Tensor, Tensor]:
        """Return F0 in hertz and the energy, each with two values a unit."""
        g, curves = self._graph, []
        shared = g.lstm("/encoder/shared", timing.spread(styled), timing.lengths).mT
        for curve in ("F0", "N"):
            x, mask = shared, timing.mask()
            for block in (f"{curve}.{number}" for number in range(3)):
                names = f"/encoder/{block}", f"encoder.predictor.{block}"
                x, mask = g.residual(*names, x, style[:, HALF:], mask)
            curves.append((g.conv(f"/encoder/{curve}_proj", x) * mask)[:, 0])
        return curves[0], curves[1]

    @torch.no_grad()
    def sounds(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Return the text as `decode` takes it."""
        g, mask = self._graph, _mask(lengths, ids)[..., None]
        x = g.weights["encoder.text_encoder.embedding.weight"][ids]
        for layer in range(3):
            node = f"/encoder/text_encoder/cnn.{layer}/cnn.{layer}"
            x = g.layer_norm(f"{node}.1", g.conv(f"{node}.0", (x * mask).mT).mT)
            x = functional.leaky_relu(x, 0.2)
        return g.lstm("/encoder/text_encoder/lstm", x, lengths)

    def decode(
        self, sounds: Tensor, timing: Timing, f0_hz: Tensor, energy: Tensor, style: Tensor
    ) -> Tensor:
        """Return `(batch, units * UNIT_SAMPLES)`. Gradients reach `energy` and `style`."""
        g, style, mask = self._graph, style[:, :HALF], timing.mask()
        text, source = timing.spread(sounds).mT, self._source(f0_hz)
        curves = [
            g.conv(f"/decoder/decoder/{name}_conv", curve[:, None])
            for name, curve in (("F0", f0_hz), ("N", energy))
        ]
        residue = g.conv("/decoder/decoder/asr_res/asr_res.0", text)
        x = torch.cat([text, *curves], dim=1)
        with torch.autocast(x.device.type, enabled=False):
            x, _ = g.residual(
                "/decoder/decoder/encode", "decoder.decoder.encode", x.float(), style, mask
            )
        for block in range(4):
            names = f"/decoder/decoder/decode.{block}", f"decoder.decoder.decode.{block}"
            x, mask = g.residual(*names, torch.cat([x, residue, *curves], dim=1), style, mask)
        for stage, rate in enumerate(STAGE_RATES):
            x = g.widen(f"{GENERATOR}/ups.{stage}", functional.leaky_relu(x * mask, 0.1))
            mask = mask.repeat_interleave(rate, dim=2).to(x.dtype)
            if stage:
                x, mask = (torch.cat([y[..., 1:2], y], dim=2) for y in (x, mask))
            excitation = g.conv(f"{GENERATOR}/noise_convs.{stage}", source)
            x = x + self._snakes(f"noise_res.{stage}", excitation, style, mask)
            one, two, three = (
                self._snakes(f"resblocks.{3 * stage + block}", x, style, mask) for block in range(3)
            )
            x = (one + two + three) / 3
        with torch.autocast(x.device.type, enabled=False):
            x = g.conv(f"{GENERATOR}/conv_post", functional.leaky_relu(x * mask).float())
            log_magnitude, angle = x.chunk(2, dim=1)
            magnitude, angle = log_magnitude.exp() * mask, angle.sin()
            spectrum = torch.cat([magnitude * angle.cos(), magnitude * angle.sin()], dim=1)
            basis = g.weights["decoder.decoder.generator.stft.istft.stft.inverse_basis"]
            wave = functional.conv_transpose1d(spectrum, basis, None, HOP_SAMPLES, FFT_SAMPLES // 2)
        return wave[:, 0] * (FFT_SAMPLES / HOP_SAMPLES)

    def _snakes(self, block: str, x: Tensor, style: Tensor, mask: Tensor) -> Tensor:
        g, name = self._graph, f"decoder.decoder.generator.{block}"
        for layer in range(3):
            y = x
            for half in (1, 2):
                y = g.adain(f"{name}.adain{half}.{layer}", y, style, mask)
                alpha = g.weights[f"{name}.alpha{half}.{layer}"]
                sine = (alpha.to(y.dtype) * y).sin()
                y = y.addcmul(sine * sine, (1 / alpha).to(y.dtype))
                y = g.conv(f"{GENERATOR}/{block}/convs{half}.{layer}", y)
            x = x + y
        return x

    @torch.no_grad()
    def _source(self, f0_hz: Tensor) -> Tensor:
        """Return the magnitudes and the phases of the harmonics that excite the generator."""
        step = UNIT_SAMPLES // 2
        with torch.autocast(f0_hz.device.type, enabled=False):
            turns = (f0_hz[:, None].double() * step / SAMPLE_RATE).cumsum(dim=2)
            turns = functional.interpolate(turns, scale_factor=step, mode="linear")[:, 0] % 1
            harmonics = torch.arange(1, HARMONICS + 1, device=f0_hz.device)
            sines = (2 * math.pi * turns.float()[..., None] * harmonics).sin() * SINE_LEVEL
            sines = sines * (f0_hz > VOICED_HZ).repeat_interleave(step, dim=1)[..., None]
            wave = self._graph.linear(f"{GENERATOR}/m_source/l_linear", sines)[..., 0].tanh()
            window = torch.hann_window(FFT_SAMPLES, device=wave.device)
            bins = torch.stft(wave, FFT_SAMPLES, HOP_SAMPLES, window=window, return_complex=True)
        return torch.cat([bins.abs(), bins.angle()], dim=1)

"""How much each of DETS's noise inputs changes its output, for the model card.

Run as `python -m affetto_training.dets.noise_effects [CHECKPOINT]`.
"""

import sys
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor

from affetto_frontend.text.phonemizer import Phonemizer
from affetto_frontend.text.symbols import Alphabet
from affetto_models.catalogue import bundled
from affetto_models.pipelines.dets.diffusion import last_step
from affetto_models.pipelines.dets.model import Dets
from affetto_training.dets.low_rank import draw_prior
from affetto_training.prompts import HELD_OUT, read_prompts
from affetto_training.spectral import magnitudes

SENTENCES = 10


def _effects(model: Dets, ids: list[int]) -> dict[str, float]:
    """Draw one noise twice, with the others held."""
    mask = torch.ones(1, 1, len(ids))
    text = model.encoder(torch.tensor([ids]), mask)[0]
    t = last_step(text)
    spans, other_spans = (
        model.durations(text, torch.randn_like(mask), t, mask).exp().ceil() for _ in range(2)
    )
    context = model.config.flow.reach_frames + model.decoder.reach_frames
    frames = int(spans.sum()) + 2 * model.decoder.noise_reach_frames
    samples = frames * model.config.decoder.hop_samples

    def latent() -> Tensor:
        z: Tensor = model.flow(*draw_prior(model, ids, context, spans))
        return z

    z, y_t = latent(), torch.randn(1, samples)
    wave = model.decoder(z, y_t, t)
    effects = {"x_t: tokens whose length changes, %": 100 * (spans != other_spans).float().mean()}
    for name, other in (
        ("prior", model.decoder(latent(), y_t, t)),
        ("y_t", model.decoder(z, torch.randn_like(y_t), t)),
    ):
        ratio = magnitudes(other, 1024) / magnitudes(wave, 1024)
        effects[f"{name}: mean spectral change, dB"] = 20 * ratio.log10().abs().mean()
        effects[f"{name}: difference against the signal, dB"] = (
            20 * ((other - wave).norm() / wave.norm()).log10()
        )
    return {name: float(value) for name, value in effects.items()}


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = Dets.load(Path(sys.argv[1]) if sys.argv[1:] else bundled(Dets.name))
    phonemizer = Phonemizer(
        Alphabet(model.config.voice.espeak_voice, model.config.voice.phoneme_ids)
    )
    texts = read_prompts(HELD_OUT)[:SENTENCES]
    rows = [_effects(model, phonemizer.segments(text)[0].ids) for text in texts]
    for name in rows[0]:
        print(f"{name}: {fmean(row[name] for row in rows):.1f}")


if __name__ == "__main__":
    main()

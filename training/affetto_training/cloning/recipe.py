"""A timbre is fitted with no transcript.

DualVC says the recording again in a stock voice, frame for frame and at the recording's own pitch.
The timbre then learns the way back, from the stock voice's frames to the recorded ones. It works on
any model's mel of that voice, so no model is changed.
"""

import logging

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from affetto_frontend.audio.pitch import track_pitch
from affetto_frontend.audio.voices import Voice
from affetto_models.catalogue import bundled
from affetto_models.pipelines.dualvc.model import DualVc
from affetto_models.shared.timbre import QUIET_LEVEL, Timbre
from affetto_spec.arrays import Samples
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared import timbre
from affetto_spec.shared.mel import HOP_SAMPLES, LEVEL, log_mel

log = logging.getLogger(__name__)

BASES = ("heart", "emma", "michael", "eric", "liam")
"""These are the clean stock voices that stay clean at another pitch."""
PIECE_FRAMES, MIN_VOICED_FRAMES = 2000, 100
STEPS, BATCH, RATE, DECAY, INPUT_NOISE = 1500, 256, 8e-3, 0.05, 0.1
SPREAD_WEIGHT, DIRECTIONS = 0.7, 48
LOUDER = (-0.4, 0.9)
"""Emotions move the level this far, in nepers, and the timbre must not undo that."""


def clone(speech: Samples) -> Voice:
    size = PIECE_FRAMES * HOP_SAMPLES
    pieces = np.array_split(speech, -(-len(speech) // size))
    pieces = [piece[: len(piece) // HOP_SAMPLES * HOP_SAMPLES] for piece in pieces]
    contours, voicings = zip(*map(track_pitch, pieces), strict=True)
    if (voiced := np.concatenate(voicings)).sum() < MIN_VOICED_FRAMES:
        raise InvalidArgumentError("the audio has too little voiced speech, as a whisper has")
    pitch_hz = float(np.exp(np.log(np.concatenate(contours)[voiced]).mean()))
    gain = LEVEL / float(np.concatenate(pieces).reshape(-1, HOP_SAMPLES)[voiced].std())
    model = DualVc.load(bundled(DualVc.name))
    pitches = dict(zip(model.config.voices, model.mean_f0_hz.tolist(), strict=True))
    base = min(BASES, key=lambda name: abs(np.log(pitches[name] / pitch_hz)))
    log.info("The voice is at %.0f Hz, and will be made from %s", pitch_hz, base)
    with torch.no_grad():
        stock = [
            model.say_again(torch.from_numpy(piece * gain), base, torch.from_numpy(f0_hz))
            for piece, f0_hz in zip(pieces, contours, strict=True)
        ]
    own = np.concatenate([log_mel(piece * gain) for piece in pieces])
    return Voice(base, pitch_hz, fit_timbre(torch.cat(stock), torch.from_numpy(own)))


def fit_timbre(stock: Tensor, own: Tensor) -> Samples:
    """Both log mels are `(frames, bands)`. The same recordings always give the same timbre."""
    layer, draw = Timbre(), torch.Generator().manual_seed(0)
    (features, level), wanted = layer.features(stock), layer.envelope(own)
    heard = (level[:, 0] > QUIET_LEVEL).nonzero()[:, 0]
    weights = torch.zeros(1, timbre.SIZE)
    weights[0, : np.prod(timbre.SHAPES[0])].normal_(std=0.1, generator=draw)
    optimiser = torch.optim.AdamW([weights.requires_grad_()], weight_decay=DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, RATE, STEPS)
    for step in range(1, STEPS + 1):
        rows = heard[torch.randint(len(heard), (BATCH,), generator=draw)]
        noisy = features[rows] + INPUT_NOISE * torch.randn(features[rows].shape, generator=draw)
        noisy[:, -1] += torch.empty(BATCH).uniform_(*LOUDER, generator=draw) / 2
        made = layer.envelope(stock[rows] + layer.change(noisy[None], level[rows], weights)[0])
        loss = (made - wanted[rows]).abs().mean()
        loss = loss + SPREAD_WEIGHT * _spread_distance(made, wanted[rows], draw)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % (STEPS // 5) == 0:
            log.info("Fitting the timbre: %d%%", 100 * step // STEPS)
    return np.asarray(weights.detach()[0].numpy(), np.float32)


def _spread_distance(made: Tensor, wanted: Tensor, draw: torch.Generator) -> Tensor:
    """This is a sliced Wasserstein distance. L1 alone would blur the formants."""
    shapes = [
        torch.cat([x - x.mean(dim=1, keepdim=True), 2 * x.diff(dim=1)], dim=1)
        for x in (made, wanted)
    ]
    directions = normalize(torch.randn(DIRECTIONS, shapes[0].shape[1], generator=draw), dim=1)
    ours, theirs = ((directions @ x.T).sort(dim=1).values for x in shapes)
    return (ours - theirs).abs().mean()

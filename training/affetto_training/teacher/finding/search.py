"""The teacher finds its manner for each emotion, by trying to change its voice as actors do.

Its sound follows the gradient. Timing and pitch have none, so each line is said twice, with those
moved in opposite directions, and they follow the better take.
"""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from affetto_spec.emotions import is_common
from affetto_spec.shared import mel
from affetto_training.teacher import manner as parts
from affetto_training.teacher.finding.actors import Acting, fit_probe
from affetto_training.teacher.finding.audition import Audition
from affetto_training.teacher.finding.ears import Ears
from affetto_training.teacher.kokoro import SAMPLE_RATE
from affetto_training.teacher.network import UNIT_SAMPLES
from affetto_training.teacher.performer import Line, Performer, at_mel_rate
from affetto_training.teacher.script import some_lines
from affetto_training.trainer import Losses, Trainer, optimise

RATE, OWN_RATE, JITTER, MAX_NORM = 0.07, 0.015, 0.25, 30.0
SNR_DB, MARGIN_UNITS = (24.0, 45.0), 3
SEARCHED_TOKENS, SEARCHED_LINES = range(22, 32), 6
"""The lengths of the lines that are tried, and how many each voice has at a scale of 1."""
SOFTENING, LIKE_ACTORS, RESTRAINT = 2.0, 2.0, 0.02
"""The divisor of the probes' logits, and the weights of the cosine and of a manner's size."""
WILD_SPREAD, GUARD = 1.3, 2.0
"""The spread of styles that lie outside the range of real voices, and the cost of sounding so."""
HEIGHT_KEPT, MAX_LEVEL_DB = 0.6, 10.0
"""The search starts from this share of the actors' change in pitch."""
STYLE_RADIUS = 0.35
"""The RMS of a change of style, in units of its REACH."""
REACH = (
    (parts.SOUND, 2.0),
    (parts.COLOUR, 4.0),
    (parts.EFFORT, 1.5),
    (parts.CONTRAST, 0.4),
    (parts.PROSODY, 2.0),
    (parts.HEIGHT, 2.5),
    (parts.SPREAD, 0.35),
    (parts.FALL, 3.0),
    (parts.ACCENT, 2.5),
    (parts.LENGTH, 0.12),
    (parts.STRESS, 0.3),
    (parts.CLOSURE, 0.3),
)
"""How far each part of a manner may move from where the actors put it."""
TRIED = slice(parts.PROSODY.start, parts.LEVEL)
"""The parts that have no gradient."""


class Manners(nn.Module):
    """A manner for each emotion, which each voice adjusts a little."""

    start: Tensor
    reach: Tensor

    def __init__(self, acting: Acting, voices: int) -> None:
        super().__init__()
        start, reach = acting.manners.clone(), torch.zeros(parts.SIZE)
        start[:, parts.HEIGHT] *= HEIGHT_KEPT
        start[:, parts.LEVEL].clamp_(-MAX_LEVEL_DB, MAX_LEVEL_DB)
        for part, limit in REACH:
            reach[part] = limit
        self.register_buffer("start", start)
        self.register_buffer("reach", reach)
        self.shared = nn.Parameter(torch.zeros(len(start), parts.SIZE))
        self.own = nn.Parameter(torch.zeros(len(start), voices, parts.SOUND.stop))

    def moves(self) -> Tensor:
        """Return `(emotions, voices, SIZE)`, in units of the reach."""
        return self.shared[:, None] + nn.functional.pad(
            self.own, (0, parts.SIZE - parts.SOUND.stop)
        )

    def forward(self, freedom: Tensor | float = 1.0) -> Tensor:
        """`freedom` is how much of its change of timbre each voice uses."""
        timbre = torch.arange(parts.SIZE, device=self.reach.device) < parts.TIMBRE.stop
        return self.start[:, None] + self.moves() * self.reach * torch.where(timbre, freedom, 1.0)

    @torch.no_grad()
    def restrain(self) -> None:
        """Keep each style within the range of real voices."""
        self.shared.clamp_(-1, 1)
        styles = self.shared[:, parts.SOUND], self.shared[:, parts.PROSODY], self.own
        for style, radius in zip(styles, (1, 1, 0.4), strict=True):
            rms = style.square().mean(dim=-1, keepdim=True).sqrt()
            style /= (rms / (radius * STYLE_RADIUS)).clamp(min=1)


def _hear(
    performer: Performer, ears: Ears, lines: Sequence[Line], manners: Tensor, snr_db: Tensor
) -> list[Tensor]:
    score = performer.plan(lines, manners.detach())
    waves = at_mel_rate(performer.render(lines, manners, score))
    unit, clips = UNIT_SAMPLES * mel.SAMPLE_RATE // SAMPLE_RATE, []
    for line, wave, ends in zip(lines, waves.unbind(), np.cumsum(score.units, axis=1), strict=True):
        first, last = ends[0] - MARGIN_UNITS, ends[len(line.ids) - 4] + MARGIN_UNITS
        clips.append(wave[max(first, 0) * unit : last * unit])
    return ears(clips, snr_db)


def _wildness(changes: Tensor) -> Tensor:
    """Return the weights that hear what wild styles have in common, at 1 for a usual one."""
    labels = torch.arange(2, device=changes.device).repeat_interleave(len(changes))
    probe = fit_probe(torch.cat([-changes, changes]), labels, one_hot(labels).T / len(changes))
    weights = probe.weights.diff()[:, 0] / probe.scale
    return weights / (changes @ weights).mean()


def search(
    trainer: Trainer,
    performer: Performer,
    ears: Ears,
    acting: Acting,
    script: Sequence[Sequence[Line]],
) -> Tensor:
    """Return `(emotions, voices, SIZE)`, given each voice's lines."""
    voices = [own[0].voice for own in script]
    count = SEARCHED_LINES * trainer.scale
    lines = [line for own in script for line in some_lines(own, SEARCHED_TOKENS, count)]
    snr_db = torch.empty(len(lines)).uniform_(*SNR_DB)
    speakers = torch.tensor([voices.index(line.voice) for line in lines])
    manners = Manners(acting, len(voices)).to(trainer.device)
    numbers = range(1, len(acting.emotions))
    common = [number for number in numbers if is_common(acting.emotions[number])]
    rare = cycle([[number] for number in numbers if number not in common] or [[]])
    optimiser = torch.optim.Adam([manners.shared], RATE, betas=(0.8, 0.99))
    optimiser.add_param_group({"params": [manners.own], "lr": OWN_RATE})
    size = 2 * trainer.scale

    @torch.no_grad()
    def hear_all(each: Tensor) -> list[Tensor]:
        cuts = (slice(at, at + size) for at in range(0, len(lines), size))
        heard = [_hear(performer, ears, lines[cut], each[cut], snr_db[cut]) for cut in cuts]
        return [torch.cat(layer) for layer in zip(*heard, strict=True)]

    wild = manners.start.new_zeros(len(lines), parts.SIZE)
    baselines = hear_all(wild)
    wild[:, parts.SOUND].normal_(std=WILD_SPREAD)
    layers = zip(hear_all(wild), hear_all(-wild), baselines, strict=True)
    guards = [_wildness((one + other) / 2 - plain) for one, other, plain in layers]

    def attempt(emotion: int) -> tuple[Tensor, Losses]:
        """Return one emotion's loss, and how the probes heard it."""
        emotions = torch.full((trainer.scale,), emotion, device=trainer.device)
        twice, drawn = emotions.repeat(2), torch.randint(len(lines), emotions.shape).repeat(2)
        cells = twice, speakers[drawn].to(trainer.device)
        moves = manners.moves()[cells]
        jitter = torch.zeros_like(moves[: len(emotions)])
        jitter[:, TRIED].normal_(std=JITTER)
        tried = manners()[cells] + torch.cat([jitter, -jitter]) * manners.reach
        heard = _hear(performer, ears, [lines[i] for i in drawn.tolist()], tried, snr_db[drawn])
        changes = [now - before[drawn] for now, before in zip(heard, baselines, strict=True)]
        wildness = torch.stack(list(map(torch.mv, changes, guards))).mean(dim=0)
        verdicts = [p.hear(x, twice) for p, x in zip(acting.probes, changes, strict=True)]
        logits, cosines = (torch.stack(column, dim=-1) for column in zip(*verdicts, strict=True))
        wanted = twice[:, None].expand_as(cosines)
        errors = cross_entropy(logits / SOFTENING, wanted, reduction="none") - LIKE_ACTORS * cosines
        errors = errors + GUARD * wildness.relu()[:, None]
        plus, minus = errors.mean(dim=1).chunk(2)
        slope = (plus - minus).detach()[:, None] * jitter / (2 * JITTER**2)
        loss = errors.mean() + (slope * moves[: len(emotions)]).sum(dim=1).mean()
        loss = loss + RESTRAINT * moves[:, parts.SOUND.stop :].square().sum(dim=1).mean()
        return loss, {
            acting.emotions[emotion]: (logits.argmax(dim=1) == wanted).float().mean(),
            f"{acting.emotions[emotion]}_cosine": cosines.mean(),
        }

    def step() -> Losses:
        """Try each common emotion, and one of the others."""
        losses, reports = zip(*map(attempt, (*common, *next(rare))), strict=True)
        optimise(optimiser, torch.stack(losses).sum(), MAX_NORM)
        manners.restrain()
        return {name: value for report in reports for name, value in report.items()}

    trainer.fit("search", 1, [manners], [optimiser], step)
    freedoms = Audition(performer, script, trainer.scale).freedoms(manners, acting.emotions)
    found: Tensor = manners(nn.functional.pad(freedoms, (0, 0, 1, 0))[..., None]).detach().cpu()
    return found

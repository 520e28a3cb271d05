"""What each emotion changes in actors' voices, against their own neutral speech."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, one_hot

from affetto_spec.errors import InvalidArgumentError
from affetto_spec.shared.mel import HOP_SAMPLES
from affetto_training.corpus.features import Clip
from affetto_training.corpus.layouts import NEUTRAL
from affetto_training.teacher import manner as parts
from affetto_training.teacher.finding.ears import Ears
from affetto_training.teacher.melody import SEMITONE

BATCH, MARGIN_FRAMES, MAX_FRAMES = 64, 6, 500
SPEECH_BANDS, SPEECH_SHARE = slice(5, 60), 0.4
SNR_DB = (15.0, 35.0)
UNCONVINCING_WEIGHT, PENALTY = 0.25, 0.03
MEASURED = [parts.HEIGHT, parts.SPREAD, parts.LENGTH, parts.LEVEL]


class Probe(NamedTuple):
    """A linear listener for one layer of the ears."""

    scale: Tensor
    weights: Tensor
    bias: Tensor
    changes: Tensor
    """The actors' mean change for each emotion, in units of `scale`."""

    def hear(self, change: Tensor, emotions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of each row, and its cosine with the actors' change."""
        change = change / self.scale
        return change @ self.weights + self.bias, cosine_similarity(change, self.changes[emotions])


class Acting(NamedTuple):
    emotions: list[str]
    """Neutral comes first."""
    manners: Tensor
    """Each emotion's median change of height, range, length and level."""
    probes: list[Probe]


def study(clips: Sequence[Clip], ears: Ears) -> Acting:
    clips = [clip for clip in clips if clip.voiced.any()]
    plain, moved = (
        {c.recording.speaker for c in clips if (c.recording.emotion == NEUTRAL) == neutral}
        for neutral in (True, False)
    )
    if not (speakers := sorted(plain & moved)):
        raise InvalidArgumentError(
            "no speaker of --actors has both neutral and emotional recordings"
        )
    clips = sorted((c for c in clips if c.recording.speaker in speakers), key=lambda c: len(c.mel))
    recordings = [clip.recording for clip in clips]
    emotions = [NEUTRAL, *sorted({r.emotion for r in recordings} - {NEUTRAL})]
    labels = torch.tensor([emotions.index(r.emotion) for r in recordings], device=ears.device)
    own = one_hot(labels.new_tensor([speakers.index(r.speaker) for r in recordings])).float()
    neutral = own.T * (labels == 0)

    def change(rows: Tensor) -> Tensor:
        return rows - own @ (neutral @ rows / neutral.sum(dim=1, keepdim=True))

    # A small corpus in another language, and so another room, counts for more than its size.
    sizes = Counter(r.language for r in recordings)
    weights = own.new_tensor(
        [
            (1 if r.convincing else UNCONVINCING_WEIGHT) / sizes[r.language] ** 0.5
            for r in recordings
        ]
    )
    members = one_hot(labels).T * weights
    members = members / members.sum(dim=1, keepdim=True)
    measured = change(own.new_tensor([_measure(clip) for clip in clips]))
    manners = own.new_zeros(len(emotions), parts.SIZE)
    for emotion in range(1, len(emotions)):
        manners[emotion, MEASURED] = measured[labels == emotion].median(dim=0).values
    with torch.no_grad():
        heard = [_hear(clips[at : at + BATCH], ears) for at in range(0, len(clips), BATCH)]
    probes = [
        fit_probe(change(torch.cat(layer)), labels, members) for layer in zip(*heard, strict=True)
    ]
    return Acting(emotions, manners, probes)


def _spoken(clip: Clip) -> slice:
    """A room's hum may pass for a voice, so this goes by the level above the room's."""
    level = clip.mel[:, SPEECH_BANDS].mean(axis=1, dtype=np.float32)
    room, peak = np.percentile(level, 5), level.max()
    first, last = np.flatnonzero(level >= room + SPEECH_SHARE * (peak - room))[[0, -1]]
    return slice(max(first - MARGIN_FRAMES, 0), last + MARGIN_FRAMES)


def _measure(clip: Clip) -> list[float]:
    spoken = _spoken(clip)
    voiced = clip.voiced[spoken] | ~clip.voiced[spoken].any()
    pitch = np.log(clip.f0_hz[spoken][voiced])
    power = np.square(clip.samples.reshape(-1, HOP_SAMPLES)[spoken], dtype=np.float32).mean()
    length = (spoken.stop - spoken.start) / len(clip.recording.text)
    spread = np.subtract(*np.percentile(pitch, [85, 15])) + SEMITONE
    return [pitch.mean() / SEMITONE, np.log(spread), np.log(length), 10 * np.log10(power)]


def _hear(clips: Sequence[Clip], ears: Ears) -> list[Tensor]:
    frames = (c.samples.reshape(-1, HOP_SAMPLES)[_spoken(c)][:MAX_FRAMES] for c in clips)
    waves = [torch.tensor(rows.ravel()).float() for rows in frames]
    return ears(waves, torch.empty(len(clips)).uniform_(*SNR_DB))


def fit_probe(changes: Tensor, labels: Tensor, members: Tensor) -> Probe:
    """Fit a logistic regression. Each row of `members` shares 1 among an emotion's clips."""
    scale = changes.std(dim=0) + 1e-6
    x = changes / scale
    weights = x.new_zeros(x.shape[1], len(members), requires_grad=True)
    bias = x.new_zeros(len(members), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=40, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        errors = cross_entropy(x @ weights + bias, labels, reduction="none")
        total = errors @ members.mean(dim=0) + PENALTY * weights.square().sum()
        total.backward()
        return total

    optimiser.step(loss)
    return Probe(scale, weights.detach(), bias.detach(), members @ x)

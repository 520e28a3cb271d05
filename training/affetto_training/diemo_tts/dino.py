"""Emotion disentanglement DINO (Eq. 2): cluster-driven crops, with their formants perturbed."""

import copy

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d
from torch import Tensor, nn
from torch.nn.functional import normalize

from affetto_models.pipelines.diemo_tts.model import EmotionEncoder
from affetto_spec.shared.mel import BANDS, band_edges_hz
from affetto_training.fastspeech.examples import Corpus, Floats
from affetto_training.trainer import Losses, Trainer, adamw, optimise

GROUPS = 12
LONG_CROPS, LONG_FRAMES = 2, 128
SHORT_CROPS, SHORT_FRAMES = 2, 64
PROTOTYPES = 64
STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.1, 0.05
TEACHER_MOMENTUM, CENTRE_MOMENTUM = 0.98, 0.9
MAX_FORMANT_SHIFT, MAX_TILT = 1.2, 0.5
ENVELOPE_BANDS = 7
READER_SHARE = 0.25
# Minutes of training cannot find emotion from self-distillation alone.
ATTRIBUTE_WEIGHT = 30.0

_CENTRES_HZ = band_edges_hz()[1:-1]


def perturb_formants(mel: Floats, ratio: float, tilt: float) -> Floats:
    """Move the envelope of `(frames, bands)` up by `ratio`, and leave the harmonics in place."""
    envelope = uniform_filter1d(mel, ENVELOPE_BANDS, axis=1, mode="nearest")
    source = np.interp(_CENTRES_HZ / ratio, _CENTRES_HZ, np.arange(BANDS))
    below = source.astype(int).clip(max=BANDS - 2)
    moved = envelope[:, below] + (envelope[:, below + 1] - envelope[:, below]) * (source - below)
    return np.asarray(mel - envelope + moved + tilt * np.linspace(-1, 1, BANDS), np.float32)


class Projected(nn.Module):
    """This is the encoder with DINO's head: e and h of Eq. 2."""

    def __init__(self, encoder: EmotionEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Sequential(
            nn.Linear(encoder.out.out_features, 64), nn.GELU(), nn.Linear(64, 32)
        )
        self.prototypes = nn.Parameter(torch.randn(PROTOTYPES, 32))

    def forward(self, mel: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        e = self.encoder(mel, mask)
        return e, (normalize(self.head(e), dim=1) @ normalize(self.prototypes, dim=1).T).float()


def dino_loss(teacher: tuple[Tensor, Tensor], student: tuple[Tensor, Tensor]) -> Tensor:
    """Eq. 2. Each tensor is `(crops, groups, n)`, with the long crops first."""
    (e_t, h_t), (e_s, h_s) = teacher, student
    wanted = (h_t / TEACHER_TEMPERATURE).softmax(dim=-1)
    given = (h_s / STUDENT_TEMPERATURE).log_softmax(dim=-1)
    pairs = 1 - torch.einsum("lgn,mgn->lmg", e_t, e_s) - torch.einsum("lgn,mgn->lmg", wanted, given)
    return pairs[~torch.eye(len(e_t), len(e_s), dtype=torch.bool, device=pairs.device)].mean()


def fit_emotion_encoder(
    trainer: Trainer,
    share: float,
    encoder: EmotionEncoder,
    corpus: Corpus,
    clusters: NDArray[np.int64],
    attributes: Floats,
) -> None:
    student = Projected(encoder).to(trainer.device)
    teacher = copy.deepcopy(student).requires_grad_(False)
    centre = torch.zeros(PROTOTYPES, device=trainer.device)
    teacher.register_buffer("centre", centre)
    regressor = nn.Linear(encoder.out.out_features, attributes.shape[1]).to(trainer.device)
    optimiser = adamw([*student.parameters(), *regressor.parameters()], 1.5e-3)
    acted = np.array([example.speaker in corpus.actors for example in corpus.examples])
    members = [np.flatnonzero(acted & (clusters == k)) for k in np.unique(clusters[acted])]
    readers = np.flatnonzero(~acted)

    def crops(count: int, frames: int, random: np.random.Generator) -> tuple[Tensor, ...]:
        """Every crop of a group comes from one cluster, but from any speaker and sentence."""
        rows = []
        for group in list(range(GROUPS)) * count:
            cluster = group % len(members)
            reads = cluster == 0 and len(readers) and random.random() < READER_SHARE
            index = random.choice(readers if reads else members[cluster])
            example = corpus.examples[index]
            length = example.counts.sum()
            span = np.arange(frames) + random.integers(max(length - frames, 0) + 1)
            ratio, tilt = MAX_FORMANT_SHIFT ** random.uniform(-1, 1), random.uniform(-1, 1)
            mel = perturb_formants(example.mel(span), ratio, tilt * MAX_TILT)
            rows.append((mel, (span < length)[:, None], attributes[index]))
        columns = zip(*rows, strict=True)
        return tuple(torch.tensor(np.stack(c), device=trainer.device).float() for c in columns)

    def step() -> Losses:
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        long, short = (
            crops(LONG_CROPS, LONG_FRAMES, random),
            crops(SHORT_CROPS, SHORT_FRAMES, random),
        )
        with trainer.autocast():
            e_t, h_t = teacher(*long[:2])
            outputs = zip(student(*long[:2]), student(*short[:2]), strict=True)
        e_s, h_s = map(torch.cat, outputs)
        centre.lerp_(h_t.mean(dim=0), 1 - CENTRE_MOMENTUM)
        a, b, c, d = (x.unflatten(0, (-1, GROUPS)) for x in (e_t, h_t - centre, e_s, h_s))
        losses = {
            "dino": dino_loss((a, b), (c, d)),
            "attributes": (regressor(e_s) - torch.cat([long[2], short[2]])).square().mean(),
        }
        optimise(optimiser, losses["dino"] + ATTRIBUTE_WEIGHT * losses["attributes"])
        for slow, fast in zip(teacher.parameters(), student.parameters(), strict=True):
            slow.lerp_(fast.detach(), 1 - TEACHER_MOMENTUM)
        return losses

    trainer.fit("dino", share, [student, teacher, regressor], [optimiser], step)

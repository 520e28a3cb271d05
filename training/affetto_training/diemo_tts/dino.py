"""Emotion disentanglement DINO (Eq. 2): cluster-driven crops, with their formants perturbed."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from affetto_models.pipelines.diemo_tts.listener import Student
from affetto_training.diemo_tts.attributes import predict_attributes
from affetto_training.diemo_tts.clusters import cluster_emotions
from affetto_training.diemo_tts.views import SHORT_VIEWS, VIEWS, Views
from affetto_training.trainer import Losses, Trainer, adamw, optimise

GROUPS, LONG_CROPS, SHORT_CROPS = 60, 2, 2
PROTOTYPES = 64
STUDENT_TEMPERATURE, TEACHER_TEMPERATURE = 0.1, 0.05
TEACHER_MOMENTUM, CENTRE_MOMENTUM = 0.98, 0.9
# So small a corpus does not give up its emotions to self-distillation alone.
ATTRIBUTE_WEIGHT = 30.0


class Projected(nn.Module):
    """The student with DINO's head: e and h of Eq. 2."""

    def __init__(self, student: Student) -> None:
        super().__init__()
        self.student = student
        self.head = nn.Sequential(
            nn.Linear(student.embed.out_features, 64), nn.GELU(), nn.Linear(64, 32)
        )
        self.prototypes = nn.Parameter(torch.randn(PROTOTYPES, 32))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        e = normalize(self.student(features), dim=-1)
        return e, normalize(self.head(e), dim=-1) @ normalize(self.prototypes, dim=1).T


def dino_loss(teacher: tuple[Tensor, Tensor], student: tuple[Tensor, Tensor]) -> Tensor:
    """Eq. 2. Each tensor is `(crops, groups, n)`, with the long crops first."""
    (e_t, h_t), (e_s, h_s) = teacher, student
    wanted = (h_t / TEACHER_TEMPERATURE).softmax(dim=-1)
    given = (h_s / STUDENT_TEMPERATURE).log_softmax(dim=-1)
    pairs = 1 - torch.einsum("lgn,mgn->lmg", e_t, e_s) - torch.einsum("lgn,mgn->lmg", wanted, given)
    return pairs[~torch.eye(len(e_t), len(e_s), dtype=torch.bool, device=pairs.device)].mean()


def distil(trainer: Trainer, share: float, encoder: Student, views: Views) -> None:
    """Every crop of a group comes from one cluster, but from any speaker, sentence and room."""
    device, actors = trainer.device, frozenset(np.unique(views.speakers[views.emotions > 0]))
    attributes = predict_attributes(views, actors)
    clusters = torch.from_numpy(cluster_emotions(attributes, views.speakers, actors))
    members = one_hot(clusters.unique(return_inverse=True)[1]).T.float().to(device)
    chances = members[torch.arange(GROUPS) % len(members)]
    features, wanted = views.features.to(device), torch.from_numpy(attributes).to(device)
    student = Projected(encoder).to(device)
    teacher = copy.deepcopy(student).requires_grad_(False)
    centre = torch.zeros(PROTOTYPES, device=device)
    teacher.register_buffer("centre", centre)
    regressor = nn.Linear(encoder.embed.out_features, attributes.shape[1]).to(device)
    optimiser = adamw([*student.parameters(), *regressor.parameters()], 1e-3)

    def step() -> Losses:
        rows = torch.multinomial(chances, LONG_CROPS + SHORT_CROPS, replacement=True).T
        long = torch.randint(VIEWS - SHORT_VIEWS, (LONG_CROPS, GROUPS))
        short = torch.randint(VIEWS - SHORT_VIEWS, VIEWS, (SHORT_CROPS, GROUPS))
        crops = features[rows, torch.cat([long, short]).to(device)]
        (e_t, h_t), (e_s, h_s) = teacher(crops[:LONG_CROPS]), student(crops)
        centre.lerp_(h_t.mean(dim=(0, 1)), 1 - CENTRE_MOMENTUM)
        losses = {
            "dino": dino_loss((e_t, h_t - centre), (e_s, h_s)),
            "attributes": (regressor(e_s) - wanted[rows]).square().mean(),
        }
        optimise(optimiser, losses["dino"] + ATTRIBUTE_WEIGHT * losses["attributes"])
        for slow, fast in zip(teacher.parameters(), student.parameters(), strict=True):
            slow.lerp_(fast.detach(), 1 - TEACHER_MOMENTUM)
        return losses

    trainer.fit("dino", share, [student, teacher, regressor], [optimiser], step)

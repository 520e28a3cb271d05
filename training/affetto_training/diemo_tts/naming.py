"""A second phase for the emotion encoder, which learns each recording's label and strength."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from affetto_models.pipelines.diemo_tts.listener import Student
from affetto_spec.emotions import is_common
from affetto_training.diemo_tts.views import VIEWS, Views
from affetto_training.trainer import Losses, Trainer, adamw, masked_mean, optimise

BATCH = 256
UNCONVINCING_WEIGHT, TAUGHT_WEIGHT = 0.3, 0.5
RARE_SHARE, DOUBT = 0.25, 2.0
"""An uncommon emotion is drawn this much as often, and then loses this much of its log odds. Few
actors recorded them, and a stranger's soft voice would otherwise be taken for boredom.
"""
PENALTY = 0.02
"""On the squares of the whole linear map, which would otherwise learn the actors by heart."""


def _baselines(views: Views) -> Tensor:
    """Return each speaker's mean over neutral recordings or, with none, over all."""
    means, rows = views.features.mean(dim=1), []
    for own in (views.speakers == speaker for speaker in range(views.speakers.max() + 1)):
        neutral = own & (views.emotions == 0)
        rows.append(means[neutral if neutral.any() else own].mean(dim=0))
    return torch.stack(rows)


def learn_names(trainer: Trainer, share: float, student: Student, views: Views) -> None:
    labels, strengths = torch.from_numpy(views.emotions), torch.from_numpy(views.strengths).float()
    weights = torch.tensor(
        [
            (1.0 if r.convincing else UNCONVINCING_WEIGHT) * (TAUGHT_WEIGHT if r.lesson else 1.0)
            for r in views.recordings
        ]
    )
    weights /= torch.bincount(labels, weights)[labels]
    common = np.array([is_common(recording.emotion) for recording in views.recordings])
    weights *= torch.where(torch.from_numpy(common), 1, RARE_SHARE)
    speakers, baselines = torch.from_numpy(views.speakers), _baselines(views)
    features, labels, strengths, weights, baselines = (
        x.to(trainer.device)
        for x in (views.features, labels, strengths, weights, baselines[speakers])
    )
    optimiser = adamw(student.parameters(), 1e-3, momentum=0.9)

    def step() -> Losses:
        rows = torch.multinomial(weights, BATCH, replacement=True)
        # Each view is moved from its speaker's neutral speech to another's. An emotion that only
        # one corpus has could otherwise be told by that corpus's room.
        swap = baselines[rows.roll(1)] - baselines[rows]
        e, meant = student(features[rows, torch.randint_like(rows, VIEWS)] + swap), labels[rows]
        heard = 1 + student.strengths(e).gather(1, meant[:, None])[:, 0]
        losses = {
            "label": cross_entropy(student.kinds(e), meant),
            "strength": masked_mean((heard - strengths[rows]).square(), meant > 0),
        }
        maps = torch.cat([student.kinds.weight, student.strengths.weight]) @ student.embed.weight
        optimise(optimiser, losses["label"] + losses["strength"] + PENALTY * maps.square().sum())
        return losses

    trainer.fit("naming", share, [student], [optimiser], step)
    rare = np.unique(views.emotions[~common]).tolist()
    student.kinds.bias.data[rare] -= DOUBT

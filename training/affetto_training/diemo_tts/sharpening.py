"""A second phase for the emotion encoder, which uses the corpus's labels.

Self-distillation leaves the quiet emotions close together, and a stranger's recording between them.
So their means are moved to right angles. Each recording's embedding is then drawn to the arc from
neutral to its emotion, and lies the further along it the more strongly it was acted.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, pad

from affetto_models.pipelines.diemo_tts.model import EmotionEncoder
from affetto_training.diemo_tts.dino import MAX_FORMANT_SHIFT, MAX_TILT, perturb_formants
from affetto_training.fastspeech.examples import Corpus, Floats
from affetto_training.muon import muon
from affetto_training.trainer import Losses, Trainer, optimise

BATCH, FRAMES, SERVED_CUT_SHARE = 48, 128, 0.7
UNCONVINCING_WEIGHT, READER_WEIGHT, MIXED_SHARE = 0.3, 0.04, 0.3
USUAL_ANGLE = 0.85
"""Radians from neutral at a strength of 1. The strongest acting reaches about a right angle."""
TEMPERATURE, LABEL_WEIGHT, STRENGTH_WEIGHT = 1 / 8, 0.4, 0.5


def _means(corpus: Corpus, embeddings: Tensor) -> Tensor:
    weights = torch.zeros(len(corpus.inventory.emotions), len(embeddings))
    for index, example in enumerate(corpus.examples):
        weights[example.emotion, index] = example.convincing + 1e-3
    return normalize(weights @ embeddings)


def spread_means(corpus: Corpus, embeddings: Tensor) -> Tensor:
    """Return the orthogonal unit vectors that lie nearest to the emotions' mean embeddings."""
    left, _, right = torch.linalg.svd(_means(corpus, embeddings), full_matrices=False)
    return normalize(left @ right)


def on_arc(axes: Tensor, labels: Tensor, strengths: Tensor) -> Tensor:
    """Return the embeddings of these emotions at these strengths. Neutral's must be 0."""
    angle = USUAL_ANGLE * strengths[:, None]
    return angle.cos() * axes[0] + angle.sin() * axes[labels]


def mixture_of(axes: Tensor, embeddings: Tensor) -> Tensor:
    """Return the inverse of `on_arc`, for any embedding: `(rows, emotions)` of strengths."""
    neutral, others = (embeddings @ axes.T).split([1, len(axes) - 1], dim=1)
    strength = torch.atan2(others.relu().norm(dim=1, keepdim=True), neutral) / USUAL_ANGLE
    return pad(strength * normalize(others.relu().square(), p=1), (1, 0))


def sharpen(
    trainer: Trainer,
    share: float,
    encoder: EmotionEncoder,
    corpus: Corpus,
    axes: Tensor,
    strengths: Tensor,
) -> None:
    examples = corpus.examples
    labels = torch.tensor([example.emotion for example in examples])
    targets = on_arc(axes.cpu(), labels, strengths).to(trainer.device)
    weights = torch.tensor(
        [
            (1.0 if e.convincing else UNCONVINCING_WEIGHT)
            * (1.0 if e.speaker in corpus.actors else READER_WEIGHT)
            for e in examples
        ]
    )
    weights /= torch.bincount(labels, weights)[labels] ** 0.7
    optimisers = muon(encoder, 2e-3)

    def crop(index: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        cut = examples[index].cuts[random.random() < SERVED_CUT_SHARE]
        span = cut.start + np.arange(FRAMES) + random.integers(max(len(cut) - FRAMES, 0) + 1)
        ratio, tilt = MAX_FORMANT_SHIFT ** random.uniform(-1, 1), MAX_TILT * random.uniform(-1, 1)
        mel = perturb_formants(examples[index].mel(span), ratio, tilt)
        return mel, (span < cut.stop)[:, None].astype(np.float32)

    def step() -> Losses:
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        drawn = torch.multinomial(weights, BATCH, replacement=True)
        columns = zip(*(crop(index, random) for index in drawn.tolist()), strict=True)
        mel, mask = (torch.from_numpy(np.stack(column)).to(trainer.device) for column in columns)
        # Blends of two recordings keep so small a corpus from being learnt by heart.
        blend = MIXED_SHARE * torch.rand_like(mel[:, :1, :1]).square()
        with trainer.autocast():
            heard = encoder(mel.lerp(mel.roll(1, 0), blend), mask)
        wanted = normalize(targets[drawn].lerp(targets[drawn].roll(1, 0), blend[:, 0]))
        logits, wanted_logits = (x @ axes.T / TEMPERATURE for x in (heard, wanted))
        angles = [(x @ axes[0]).clamp(-0.99, 0.99).acos() for x in (heard, wanted)]
        losses = {
            "distance": (heard - wanted).norm(dim=1).mean(),
            "label": cross_entropy(logits, wanted_logits.softmax(dim=1)),
            "strength": (angles[0] - angles[1]).abs().mean(),
        }
        weighted = LABEL_WEIGHT * losses["label"] + STRENGTH_WEIGHT * losses["strength"]
        optimise(optimisers, losses["distance"] + weighted)
        return losses

    trainer.fit("sharpening", share, [encoder], optimisers, step)

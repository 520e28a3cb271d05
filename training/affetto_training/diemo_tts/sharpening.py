"""A second phase for the emotion encoder, which uses the corpus's labels.

Self-distillation leaves the quiet emotions close together, and a stranger's recording between them.
So their means are moved apart, and each recording's embedding is drawn most of the way to its own.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from affetto_models.diemo_tts.model import DiemoTts
from affetto_training.diemo_tts.dino import MAX_FORMANT_SHIFT, MAX_TILT, perturb_formants
from affetto_training.fastspeech.examples import Corpus, Floats
from affetto_training.muon import muon
from affetto_training.trainer import Losses, Trainer, descend

BATCH, FRAMES, SERVED_CUT_SHARE = 48, 128, 0.7
OWN_SHARE, UNCONVINCING_WEIGHT, READER_WEIGHT, MIXED_SHARE = 0.15, 0.12, 0.04, 0.4
TEMPERATURE, LABEL_WEIGHT = 1 / 6, 1.0
# Of the largest: emotions that the encoder has not told apart are not forced apart.
LEAST_SINGULAR_VALUE = 0.1


def _means(corpus: Corpus, embeddings: Tensor) -> Tensor:
    weights = torch.zeros(len(corpus.inventory.emotions), len(embeddings))
    for index, example in enumerate(corpus.examples):
        weights[example.emotion, index] = example.convincing + 1e-3
    return normalize(weights @ embeddings)


def spread_means(corpus: Corpus, embeddings: Tensor) -> Tensor:
    """The orthogonal unit vectors that lie nearest to the emotions' mean embeddings."""
    left, _, right = torch.linalg.svd(_means(corpus, embeddings), full_matrices=False)
    return normalize(left @ right)


def sharpen(
    trainer: Trainer, share: float, model: DiemoTts, corpus: Corpus, embeddings: Tensor
) -> None:
    encoder, means, examples = model.emotion_encoder, model.emotion_prototypes, corpus.examples
    labels = torch.tensor([example.emotion for example in examples])
    targets = normalize(means.cpu()[labels].lerp(embeddings, OWN_SHARE)).to(trainer.device)
    weights = torch.tensor(
        [
            (1.0 if e.convincing else UNCONVINCING_WEIGHT)
            * (1.0 if e.speaker in corpus.actors else READER_WEIGHT)
            for e in examples
        ]
    )
    weights /= torch.bincount(labels, weights)[labels] ** 0.7
    optimisers = muon(encoder, 3e-3)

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
        labelled = one_hot(labels[drawn], len(means)).to(means)
        shares = labelled.lerp(labelled.roll(1, 0), blend[:, 0])
        losses = {
            "distance": (heard - targets[drawn]).norm(dim=1).mean(),
            "label": cross_entropy(heard @ means.T / TEMPERATURE, shares),
        }
        descend(optimisers, losses["distance"] + LABEL_WEIGHT * losses["label"])
        return losses

    trainer.fit("sharpening", share, [encoder], optimisers, step)


@torch.no_grad()
def temper(model: DiemoTts, corpus: Corpus, embeddings: Tensor) -> None:
    """Makes a named emotion, and a typical recording of it, both give its served share."""
    prototypes = model.emotion_prototypes
    shares = prototypes.new_tensor([[corpus.direction(k).served] for k in range(len(prototypes))])
    prototypes.copy_(normalize(prototypes[:1].lerp(prototypes, shares)))
    means = _means(corpus, embeddings).to(prototypes)
    change = torch.linalg.pinv(means, rtol=LEAST_SINGULAR_VALUE) @ (prototypes - means)
    for parameter in model.emotion_encoder.out.parameters():
        parameter.add_(change.T @ parameter)

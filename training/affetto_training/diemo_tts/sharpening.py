"""A last phase for the emotion encoder, in which the backbone does not change.

Self-distillation leaves a stranger's recording somewhere between the emotions, and the voice then
acts none of them. So each recording's embedding is drawn most of the way to its emotion's mean.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from affetto_models.diemo_tts.model import DiemoTts
from affetto_training.diemo_tts.dino import MAX_FORMANT_SHIFT, MAX_TILT, perturb_formants
from affetto_training.fastspeech.examples import Corpus, Floats
from affetto_training.trainer import Losses, Trainer, descend, muon

BATCH, FRAMES = 48, 128
OWN_SHARE, UNCONVINCING_WEIGHT, READER_WEIGHT, MIXED_SHARE = 0.15, 0.12, 0.04, 0.4
# Emotions whose means lie nearer to neutral than this are moved out towards it.
LEAST_DISTANCE, MAX_GAIN = 0.65, 1.5


def sharpen(
    trainer: Trainer, share: float, model: DiemoTts, corpus: Corpus, embeddings: Tensor
) -> None:
    encoder, means, examples = model.emotion_encoder, model.emotion_prototypes, corpus.examples
    offsets = means - means[0]
    gains = (LEAST_DISTANCE / offsets.norm(dim=1, keepdim=True)).clamp(1, MAX_GAIN)
    means.copy_(normalize(means[0] + offsets * gains))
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
        length = examples[index].counts.sum()
        span = np.arange(FRAMES) + random.integers(max(length - FRAMES, 0) + 1)
        ratio, tilt = MAX_FORMANT_SHIFT ** random.uniform(-1, 1), MAX_TILT * random.uniform(-1, 1)
        mel = perturb_formants(examples[index].mel(span), ratio, tilt)
        return mel, (span < length)[:, None].astype(np.float32)

    def step() -> Losses:
        random = np.random.default_rng(int(torch.randint(2**31, ())))
        drawn = torch.multinomial(weights, BATCH, replacement=True)
        columns = zip(*(crop(index, random) for index in drawn.tolist()), strict=True)
        mel, mask = (torch.from_numpy(np.stack(column)).to(trainer.device) for column in columns)
        # Blends of two recordings keep so small a corpus from being learnt by heart.
        blend = MIXED_SHARE * torch.rand_like(mel[:, :1, :1]).square()
        with trainer.autocast():
            heard = encoder(mel.lerp(mel.roll(1, 0), blend), mask)
        wanted = targets[drawn].lerp(targets[drawn].roll(1, 0), blend[:, 0])
        descend(optimisers, loss := (heard - wanted).norm(dim=1).mean())
        return {"distance": loss}

    trainer.fit("sharpening", share, [encoder], optimisers, step)

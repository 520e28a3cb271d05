"""A trained DiffEmotionVC keeps a token and a tempo for each named emotion."""

import math

import torch

from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_training.diff_emotion_vc.batches import Batches
from affetto_training.diff_emotion_vc.directions import direction_of
from affetto_training.fastspeech.examples import Corpus

REFERENCES = 256


@torch.no_grad()
def name_emotions(model: DiffEmotionVc, corpus: Corpus, batches: Batches) -> None:
    for label, prototype in enumerate(model.emotion_prototypes):
        some = batches.references(torch.full((REFERENCES,), label))
        prototype.copy_(model.emotion_encoder(some.features, some.mask)[:, 0].mean(dim=0))
        model.stretches[label] = math.log(direction_of(corpus, label).stretch)

"""A trained DiffEmotionVC keeps a token and a tempo for each named emotion."""

import math

import torch

from affetto_models.pipelines.diff_emotion_vc.model import DiffEmotionVc
from affetto_training.diff_emotion_vc.batches import Batches
from affetto_training.fastspeech.examples import Corpus

REFERENCES = 256
STRETCHES = {"sad": 1.2, "happy": 0.95, "bored": 1.1, "disgust": 1.1}
"""How much longer an emotion makes speech. Actors draw out anger too, but a recording that is
slowed evenly is heard as sad.
"""


@torch.no_grad()
def name_emotions(model: DiffEmotionVc, corpus: Corpus, batches: Batches) -> None:
    for label, prototype in enumerate(model.emotion_prototypes):
        some = batches.references(torch.full((REFERENCES,), label))
        prototype.copy_(model.emotion_encoder(some.features, some.mask)[:, 0].mean(dim=0))
        model.stretches[label] = math.log(STRETCHES.get(corpus.inventory.emotions[label], 1))

"""Parallel data where there is none: every recording said again by every voice, frame for frame.

A text-to-mel backbone is given each recording's own phonemes, timing, pitch and energy. A
converter trained towards that gains nothing by letting the source's timbre through, as one trained
to rebuild its input does.
"""

import logging

import numpy as np
import torch
from torch import Tensor

from affetto_models.catalogue import bundled
from affetto_models.emoq_tts.model import EmoqTts
from affetto_models.fastspeech.backbone import Backbone
from affetto_models.fastspeech.config import BackboneConfig
from affetto_training.fastspeech.examples import Corpus, Example
from affetto_training.fastspeech.fitting import fit_backbone, initialise
from affetto_training.fastspeech.resynthesis import say_again
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

NEW_VOICE_SHARE = 0.15


def retell(trainer: Trainer, corpus: Corpus) -> list[Tensor]:
    """For each example, `(frames, voices, bands)`. EmoQ-TTS first learns any new voice."""
    known = EmoqTts.load(source := bundled(EmoqTts.name)).config
    backbone = Backbone(BackboneConfig(sizes=known.sizes, inventory=corpus.inventory))
    initialise(backbone, corpus, source)
    backbone.to(trainer.device).eval()
    neutral = torch.zeros(1, 1, known.sizes.emotion_width, device=trainer.device)
    speakers = list(corpus.inventory.voices.values())
    if {corpus.inventory.speakers[s] for s in speakers} - {
        known.inventory.speakers[s] for s in known.inventory.voices.values()
    }:
        fit_backbone(
            trainer, "teacher", NEW_VOICE_SHARE, 1e-3, corpus, backbone, lambda *_: (neutral, {})
        )

    def say(example: Example) -> Tensor:
        ratios = np.exp(corpus.mean_log_f0[speakers] - corpus.mean_log_f0[example.speaker])
        with trainer.autocast():
            return say_again(backbone, example, speakers, ratios).transpose(0, 1).half().cpu()

    def say_all() -> Tensor:
        log.info("saying %d recordings in each voice", len(corpus.examples))
        return torch.cat([say(example) for example in corpus.examples])

    lengths = [int(example.counts.sum()) for example in corpus.examples]
    return list(trainer.cached("retold", say_all).split_with_sizes(lengths))

"""Parallel data where there is none: each recording is said again by a voice, frame for frame.

A text-to-mel backbone is given each recording's own phonemes, timing, pitch and energy. A
converter trained towards that gains nothing by letting the source's timbre through, as one trained
to rebuild its input does.
"""

import logging
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from affetto_models.catalogue import bundled
from affetto_models.pipelines.emoq_tts.model import EmoqTts
from affetto_models.shared.fastspeech.backbone import Backbone
from affetto_models.shared.fastspeech.config import BackboneConfig
from affetto_training.fastspeech.examples import Corpus, Example
from affetto_training.fastspeech.fitting import fit_backbone, initialise
from affetto_training.fastspeech.resynthesis import say_again
from affetto_training.trainer import Trainer

log = logging.getLogger(__name__)

NEW_VOICE_SHARE = 0.15


class Target(NamedTuple):
    voice: int
    mel: Tensor
    """This is `(frames, bands)`."""


def parallel_targets(trainer: Trainer, corpus: Corpus) -> list[Target]:
    """Return a target for each example, with the voices in turn. EmoQ-TTS learns new ones first."""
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

    voices = [index % len(speakers) for index in range(len(corpus.examples))]

    def say(example: Example, voice: int) -> Tensor:
        target = [speakers[voice]]
        ratio = np.exp(corpus.mean_log_f0[target] - corpus.mean_log_f0[example.speaker])
        with trainer.autocast():
            return say_again(backbone, example, target, ratio)[0].half().cpu()

    def say_all() -> Tensor:
        log.info("saying %d recordings in the target voices", len(corpus.examples))
        return torch.cat(list(map(say, corpus.examples, voices)))

    lengths = [int(example.counts.sum()) for example in corpus.examples]
    mels = trainer.cached("targets", say_all).split_with_sizes(lengths)
    return list(map(Target, voices, mels))

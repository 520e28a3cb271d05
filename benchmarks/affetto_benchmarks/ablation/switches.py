"""Each switch is a patch that takes one part out of a trained converter."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from affetto_export.pipelines import diff_emotion_vc as stages
from affetto_models.pipelines.diff_emotion_vc import model
from affetto_models.pipelines.diff_emotion_vc.encoders import ConditionEncoder
from affetto_models.pipelines.dualvc import detail, restorer
from affetto_models.pipelines.dualvc.decoder import Autoregression
from affetto_models.shared.streaming import Memory

Switches = dict[str, AbstractContextManager[Any]]

_condition, _prosody = ConditionEncoder.forward, model.DiffEmotionVc.prosody
_autoregression, _detail = Autoregression.forward, detail.Detail.forward


def _utterance_alone(self: ConditionEncoder, *inputs: Tensor) -> Tensor:
    content, emotion, lengths, voice = inputs
    return _condition(self, content, emotion, torch.ones_like(lengths), voice)


def _one_tempo(self: model.DiffEmotionVc, utterance: Tensor, shares: Tensor) -> Tensor:
    return _prosody(self, utterance, torch.zeros_like(shares))


# These two still run the part, which must write its state.
def _draft(self: Autoregression, x: Tensor, draft: Tensor, memory: Memory) -> Tensor:
    _autoregression(self, x, draft, memory)
    return draft


def _no_detail(self: detail.Detail, mel: Tensor, *others: Any) -> Tensor:
    _detail(self, mel, *others)
    return mel


EMOTION: Switches = {
    "nothing": nullcontext(),
    "diffusion": patch.object(stages, "RESIDUAL_SCALE", 0),
    "frame-level emotion": patch.object(ConditionEncoder, "forward", _utterance_alone),
    "cross-attention": patch.object(ConditionEncoder, "forward", lambda _, content, *__: content),
    "melody network": patch.object(model.Melody, "forward", lambda _, contour, *__: contour),
    "source's envelope": patch.object(model, "MAX_MISSED", 0),
    "pull to a named emotion": patch.object(model, "NUANCE", 1),
    "tempos": patch.object(model.DiffEmotionVc, "prosody", _one_tempo),
}
VOICE: Switches = {
    "nothing": nullcontext(),
    "autoregression": patch.object(Autoregression, "forward", _draft),
    "restorer": patch.object(restorer, "MAX_CUT", 0),
    "source's envelope": patch.object(detail.Detail, "forward", _no_detail),
    "warp of that envelope": patch.object(detail, "FORMANT_POWER", 0),
}

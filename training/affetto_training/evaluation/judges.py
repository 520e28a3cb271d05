"""Pretrained listeners: Whisper for the words, and Distill-MOS for the sound."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from copy import copy
from functools import cached_property
from statistics import fmean
from types import ModuleType
from typing import Any

import jiwer
import numpy as np
import soxr
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn

from affetto_client import Audio
from affetto_client.text.tracked import Tracked
from affetto_frontend.text.characters import plain
from affetto_frontend.text.languages.rules import rules_of
from affetto_training.trainer import has_fast_bf16

RATE = 16_000
WHISPER = "openai/whisper-base"
WHISPER_BATCH, WHISPER_MAX_TOKENS = 8, 160
PACKED_S, GAP_S, PACKED_LEVEL_DB = 20.0, 0.375, -25.0
SKIPPED_WORDS = 4
SILENCE_DB = 35
MOS_HOP_SAMPLES, MOS_MARGIN_STEPS = 320, 6
"""The step of Distill-MOS's convolutions, and more steps than they reach to either side."""


def at_16k(audio: Audio) -> NDArray[np.float32]:
    return np.asarray(soxr.resample(audio.samples, audio.sample_rate, RATE), np.float32)


def at_level(wave: NDArray[np.float32], rms_db: float) -> NDArray[np.float32]:
    return np.asarray(wave * 10 ** (rms_db / 20) / (wave.std() + 1e-9), np.float32)


def _windows(texts: Sequence[str], clips: Sequence[Audio]) -> list[list[int]]:
    """Group the clips by number. No group has a text twice, since Whisper would skip it."""
    windows: list[list[int]] = []
    for number, (text, clip) in enumerate(zip(texts, clips, strict=True)):
        last = windows[-1] if windows else []
        seconds = clip.seconds + sum(clips[n].seconds + GAP_S for n in last)
        if last and seconds <= PACKED_S and all(text != texts[n] for n in last):
            last.append(number)
        else:
            windows.append([number])
    return windows


def _joined(clips: Sequence[Audio]) -> Audio:
    gap = 0, round(GAP_S * RATE)
    waves = [np.pad(at_level(at_16k(clip), PACKED_LEVEL_DB), gap) for clip in clips]
    return Audio(np.concatenate(waves), RATE)


class _Unpadded(nn.Module):
    """Distill-MOS's convolutions, run on the sound alone.

    It pads each clip to 7.7 s with zeros, over which their output is one repeated column.
    """

    def __init__(self, convolutions: nn.Module) -> None:
        super().__init__()
        self.convolutions = convolutions

    def forward(self, waves: Tensor) -> Tensor:
        sounding = int((waves.any(dim=0) * torch.arange(waves.shape[1])).max()) // MOS_HOP_SAMPLES
        steps = waves.shape[1] // MOS_HOP_SAMPLES
        kept = min(sounding + 2 * MOS_MARGIN_STEPS, steps)
        with torch.autocast("cpu", enabled=has_fast_bf16("cpu")):
            columns: Tensor = self.convolutions(waves[:, : kept * MOS_HOP_SAMPLES])
        repeats = torch.ones(kept, dtype=torch.long)
        repeats[-MOS_MARGIN_STEPS] += steps - kept
        return columns.float().repeat_interleave(repeats, dim=2)


def load_distill_mos() -> Any:
    # It imports torchaudio for its own command line alone, and that loads only beside the very
    # build of torch that it was made for.
    loaded = sys.modules.setdefault("torchaudio", stand_in := ModuleType("torchaudio"))
    import distillmos

    if loaded is stand_in:
        del sys.modules["torchaudio"]
    with redirect_stdout(None):
        return distillmos.ConvTransformerSQAModel().eval()


class Judges:
    """Each model loads when it is first needed."""

    language = "en"

    def in_language(self, code: str) -> "Judges":
        """Return judges of another language, which share the models that are loaded by now."""
        other = copy(self)
        other.language = code
        return other

    @cached_property
    def whisper(self) -> tuple[Any, Any]:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        dtype = torch.bfloat16 if has_fast_bf16("cpu") else torch.float32
        model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER, dtype=dtype)
        return transformers.WhisperProcessor.from_pretrained(WHISPER), model

    @cached_property
    def _distill_mos(self) -> Any:
        model = load_distill_mos()
        model.cnn = _Unpadded(model.cnn.to(memory_format=torch.channels_last))
        return model

    def transcribe(self, clips: Sequence[Audio]) -> list[str]:
        """Return the first 30 s of each clip, decoded greedily."""
        processor, model = self.whisper
        heard = []
        for start in range(0, len(clips), WHISPER_BATCH):
            waves = [at_16k(clip) for clip in clips[start : start + WHISPER_BATCH]]
            features = processor(waves, sampling_rate=RATE, return_tensors="pt").input_features
            ids = model.generate(
                features.to(model.dtype), language=self.language, max_new_tokens=WHISPER_MAX_TOKENS
            )
            heard += processor.batch_decode(ids, skip_special_tokens=True)
        return heard

    def wer_percent(self, texts: Sequence[str], clips: Sequence[Audio]) -> float:
        """Return the WER over all words, after `normalise` on both sides.

        Whisper takes as long over one short clip as over 30 s, so clips share its window. It
        sometimes skips a sentence there, so where words are missing or added, each is heard alone.
        """
        windows = _windows(texts, clips)
        heard = self.transcribe([_joined([clips[n] for n in own]) for own in windows])
        said = [self.normalise(" ".join(texts[n] for n in own)) for own in windows]
        for index, own in enumerate(windows):
            lost = len(said[index].split()) - len(self.normalise(heard[index]).split())
            if len(own) > 1 and abs(lost) >= SKIPPED_WORDS:
                heard[index] = " ".join(self.transcribe([clips[n] for n in own]))
        return 100 * jiwer.wer(said, list(map(self.normalise, heard)))

    def normalise(self, text: str) -> str:
        """Whisper's own normaliser knows the numbers of English alone, so we spell out the rest."""
        tokenizer = self.whisper[0].tokenizer
        if self.language == "en":
            return str(tokenizer.normalize(text))
        spelled = rules_of(self.language).expand(plain(Tracked(text, range(len(text)))))
        return " ".join(tokenizer.basic_normalize(spelled.text).split())

    def scores(self, texts: Sequence[str], clips: Sequence[Audio]) -> dict[str, float]:
        """Return what every evaluation reports of the words and the sound."""
        return {
            "wer_percent": self.wer_percent(texts, clips),
            "distill_mos": self.distill_mos(clips),
        }

    @torch.no_grad()
    def distill_mos(self, clips: Sequence[Audio]) -> float:
        """Return Microsoft's Distill-MOS, which hears the artefacts of synthesis."""
        return fmean(self._distill_mos(torch.from_numpy(at_16k(x))[None]).item() for x in clips)

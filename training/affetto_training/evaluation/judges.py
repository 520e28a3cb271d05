"""Pretrained listeners: Whisper for the words, Distill-MOS and DNSMOS for the sound."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from statistics import fmean
from types import ModuleType
from typing import Any

import jiwer
import numpy as np
import soxr
import speechmos
import torch
import transformers
from numpy.typing import NDArray
from speechmos import dnsmos

from affetto_client import Audio
from affetto_training.trainer import has_fast_bf16

RATE = 16_000
WHISPER = "openai/whisper-base"
WHISPER_BATCH, WHISPER_MAX_TOKENS = 8, 160


def at_16k(audio: Audio) -> NDArray[np.float32]:
    return np.asarray(soxr.resample(audio.samples, audio.sample_rate, RATE), np.float32)


def at_level(wave: NDArray[np.float32], rms_db: float) -> NDArray[np.float32]:
    return np.asarray(wave * 10 ** (rms_db / 20) / (wave.std() + 1e-9), np.float32)


class Judges:
    """Each model loads when it is first needed."""

    @cached_property
    def whisper(self) -> tuple[Any, Any]:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        dtype = torch.bfloat16 if has_fast_bf16("cpu") else torch.float32
        model = transformers.WhisperForConditionalGeneration.from_pretrained(WHISPER, dtype=dtype)
        return transformers.WhisperProcessor.from_pretrained(WHISPER), model

    @cached_property
    def _dnsmos(self) -> Any:
        folder = Path(speechmos.__path__[0], "dnsmos_models")
        return dnsmos.DNSMOS(folder / "sig_bak_ovr.onnx", folder / "model_v8.onnx")

    @cached_property
    def _distill_mos(self) -> Any:
        # It imports torchaudio for its own command line alone, and that loads only beside the
        # very build of torch that it was made for.
        loaded = sys.modules.setdefault("torchaudio", stand_in := ModuleType("torchaudio"))
        import distillmos

        if loaded is stand_in:
            del sys.modules["torchaudio"]
        with redirect_stdout(None):
            return distillmos.ConvTransformerSQAModel().eval()

    def transcribe(self, clips: Sequence[Audio]) -> list[str]:
        """Return the first 30 s of each clip, decoded greedily."""
        processor, model = self.whisper
        heard = []
        for start in range(0, len(clips), WHISPER_BATCH):
            waves = [at_16k(clip) for clip in clips[start : start + WHISPER_BATCH]]
            features = processor(waves, sampling_rate=RATE, return_tensors="pt").input_features
            ids = model.generate(
                features.to(model.dtype), language="en", max_new_tokens=WHISPER_MAX_TOKENS
            )
            heard += processor.batch_decode(ids, skip_special_tokens=True)
        return heard

    def wer_percent(self, texts: Sequence[str], clips: Sequence[Audio]) -> float:
        """Return the WER over all words, after Whisper's English normaliser on both sides."""
        normalise = self.whisper[0].tokenizer.normalize
        said, heard = ([normalise(t) for t in side] for side in (texts, self.transcribe(clips)))
        return 100 * jiwer.wer(said, heard)

    def scores(self, texts: Sequence[str], clips: Sequence[Audio]) -> dict[str, float]:
        """Return what every evaluation reports of the words and the sound."""
        return {
            "wer_percent": self.wer_percent(texts, clips),
            "distill_mos": self.distill_mos(clips),
            "dnsmos_p808": self.mos(clips),
        }

    @torch.no_grad()
    def distill_mos(self, clips: Sequence[Audio]) -> float:
        """Microsoft's Distill-MOS, which hears the artefacts of synthesis as DNSMOS does not."""
        return fmean(self._distill_mos(torch.from_numpy(at_16k(x))[None]).item() for x in clips)

    def mos(self, clips: Sequence[Audio]) -> float:
        """Return DNSMOS P.808, without the far slower P.835 model that `dnsmos.run` always adds."""
        return fmean(map(self._p808, clips))

    def _p808(self, clip: Audio) -> float:
        wave, length = at_16k(clip), int(dnsmos.INPUT_LENGTH * RATE)
        while len(wave) < length:
            wave = np.tile(wave, 2)
        scores = []
        for start in range(0, len(wave) - length + 1, RATE):
            mel = self._dnsmos.audio_melspec(wave[start : start + length - RATE // 100])
            feed = {"input_1": mel[None].astype(np.float32)}
            scores.append(self._dnsmos.p808_onnx_sess.run(None, feed)[0].item())
        return fmean(scores)

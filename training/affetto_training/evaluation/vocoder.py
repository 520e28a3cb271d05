"""Scoring the vocoder's served graph on real recordings that it has not heard."""

import random
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from affetto_client import Audio
from affetto_frontend.audio.pitch import track_pitch
from affetto_spec.limits import WINDOW_BUCKETS
from affetto_spec.manifest import Manifest
from affetto_spec.shared.hifigan import NAME
from affetto_spec.shared.mel import excitation_phase, log_mel
from affetto_spec.shared.windows import Window, vocoder_window
from affetto_training.corpus.layouts import list_corpus
from affetto_training.evaluation.actors import acted, load
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

CLIPS = 80


def resynthesise(
    export: Path, samples: NDArray[np.float32], window: int = WINDOW_BUCKETS[-1]
) -> Audio:
    """Analyse 16 kHz audio, and run the exported graph on it one window at a time."""
    mel, (f0_hz, _) = log_mel(samples), track_pitch(samples)
    columns = {"MEL": mel, "F0": f0_hz, "PHASE": excitation_phase(f0_hz)}
    manifest, waves = Manifest.read(export), []
    for start in range(0, len(mel), window):
        rows = vocoder_window(columns, manifest.hop_samples, Window(0, 0, start, start + window))
        waves.append(_session(export).run(["WAVE"], {k: x[None] for k, x in rows.items()})[0][0])
    return Audio(np.concatenate(waves)[: len(mel) * manifest.hop_samples], manifest.sample_rate)


@cache
def _session(export: Path) -> Any:
    return onnxruntime.InferenceSession(export / f"{NAME}.onnx", providers=["CPUExecutionProvider"])


def score_vocoder(export: Path, corpus: Path, judges: Judges) -> dict[str, Any]:
    """This uses read speech, since acted corpora repeat a few sentences, which says little of the
    words.
    """
    test = list_corpus(corpus, "test")
    actors = {recording.speaker for recording in acted(test)}
    read = [recording for recording in test if recording.speaker not in actors] or test
    chosen = random.Random(0).sample(read, min(len(read), CLIPS))
    real = [load(recording) for recording in chosen]
    again = [resynthesise(export, clip.samples) for clip in real]
    texts, embed = [recording.text for recording in chosen], Speakers(test).embed
    rows = {
        name: judges.scores(texts, clips) for name, clips in (("recordings", real), (NAME, again))
    }
    pairs = zip(real, again, strict=True)
    rows[NAME]["like_recording"] = fmean(float(embed(a) @ embed(b)) for a, b in pairs)
    return {"rows": rows, "recordings": len(chosen)}

"""Scoring the served vocoder on real recordings that it has not heard."""

import random
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tritonclient import grpc

from affetto_client import Audio, Client
from affetto_client.connection import headers
from affetto_frontend.audio.pitch import track_pitch
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import WINDOW_BUCKETS
from affetto_spec.pipelines import PIPELINES, SPEAKING
from affetto_spec.shared.hifigan import NAME
from affetto_spec.shared.mel import HOP_SAMPLES, SAMPLE_RATE, excitation_phase, log_mel
from affetto_spec.shared.windows import Window, vocoder_window
from affetto_training.corpus.layouts import list_corpus
from affetto_training.evaluation.actors import acted, load
from affetto_training.evaluation.judges import Judges
from affetto_training.evaluation.similarity import Speakers

CLIPS = 80


def _hop_samples(connection: Mapping[str, Any]) -> int:
    """The vocoder's rate is that of any speech pipeline that uses it."""
    with Client(**connection) as client:
        for name, entry in client.voices()["models"].items():
            if NAME in PIPELINES[name].shared and name in SPEAKING:
                return HOP_SAMPLES * entry["sample_rate"] // SAMPLE_RATE
    raise InvalidArgumentError(f"{client.url} has no speech pipeline that uses {NAME}")


def resynthesise(
    connection: Mapping[str, Any], samples: NDArray[np.float32], window: int = WINDOW_BUCKETS[-1]
) -> Audio:
    """Analyse 16 kHz audio, and send it through the `hifigan` stage one window at a time."""
    mel, (f0_hz, _) = log_mel(samples), track_pitch(samples)
    columns = {"MEL": mel, "F0": f0_hz, "PHASE": excitation_phase(f0_hz)}
    waves, hop = [], _hop_samples(connection)
    tls, sent = connection.get("tls"), dict(headers(connection.get("token")))
    with grpc.InferenceServerClient(
        connection["url"], ssl=bool(tls), root_certificates=tls and tls.authority
    ) as client:
        for start in range(0, len(mel), window):
            inputs = [
                grpc.InferInput(name, [1, *x.shape], "FP32").set_data_from_numpy(x[None])
                for name, x in vocoder_window(
                    columns, hop, Window(0, 0, start, start + window)
                ).items()
            ]
            waves.append(
                client.infer(NAME, inputs, client_timeout=60, headers=sent).as_numpy("WAVE")[0]
            )
    return Audio(np.concatenate(waves)[: len(mel) * hop], SAMPLE_RATE * hop // HOP_SAMPLES)


def score_vocoder(connection: Mapping[str, Any], corpus: Path, judges: Judges) -> dict[str, Any]:
    """This uses read speech, since acted corpora repeat a few sentences, which says little of the
    words.
    """
    test = list_corpus(corpus, "test")
    actors = {recording.speaker for recording in acted(test)}
    read = [recording for recording in test if recording.speaker not in actors] or test
    chosen = random.Random(0).sample(read, min(len(read), CLIPS))
    real = [load(recording) for recording in chosen]
    again = [resynthesise(connection, clip.samples) for clip in real]
    texts, embed = [recording.text for recording in chosen], Speakers(test).embed
    rows = {
        name: judges.scores(texts, clips) for name, clips in (("recordings", real), (NAME, again))
    }
    pairs = zip(real, again, strict=True)
    rows[NAME]["like_recording"] = fmean(float(embed(a) @ embed(b)) for a, b in pairs)
    return {"rows": rows, "recordings": len(chosen)}

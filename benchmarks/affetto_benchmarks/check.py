"""Holding a deployment's answers to those of a CPU server with the same weights."""

import logging
import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from affetto_client import AffettoError, Audio, Catalogue, Client
from affetto_client.encoding import Encoder, format_named
from affetto_client.resampling import Resampler
from affetto_spec.arrays import Samples
from affetto_spec.mel import SAMPLE_RATE, log_mel
from affetto_spec.pipelines import SPEAKING
from affetto_spec.wire import LIVE_MODEL, STREAM_SUFFIX

log = logging.getLogger(__name__)

# The first two are about as long, so that they fall into the same shapes on the way.
TEXTS = (
    "Please keep your ticket until the train has stopped.",
    "Nobody told the driver that the bridge was closed.",
    "Are you sure? The committee met on a rainy morning to decide whether the old harbour bridge "
    "should be repaired, or replaced with a wider one that could carry both the trams and the "
    "traffic from the new port.",
)
ALTERNATING = (0, 0, 0, 1, 1, 1, 0, 1, 0, 2, 1, 2)
"""Runs of one request and then another, which is what shows up a stale buffer."""
CALLERS, ROUNDS, CHUNK_SAMPLES = 6, 2, 2560
TOLERANCE_DB = 0.7
"""The mean difference of two log-mel spectra. Engines in fp16 round, so samples cannot be equal."""
QUIETEST = 1e-4
HEAR_REFERENCES = ("diemo_tts", "diff_emotion_vc")

Request = Callable[[Client], Audio]


class Verdict(NamedTuple):
    worst_db: float
    problem: str


def _buzz(case: int) -> Audio:
    """A stand-in for speech: a gliding pitch through a moving resonance, in syllables."""
    time_s = np.arange((2 + 3 * (case // 2)) * SAMPLE_RATE) / SAMPLE_RATE
    cycles = (120 + 50 * case) * time_s + 3 * np.sin(2 * np.pi * time_s)
    ringing = np.sin(2 * np.pi * (cycles % 1) * (5 + 2 * np.sin(9 * time_s + case)))
    samples = 0.2 * ringing * np.exp(-4 * (cycles % 1)) * (1.1 + np.sin(8 * np.pi * time_s))
    return Audio(samples.astype(np.float32), SAMPLE_RATE)


def _wav(audio: Audio) -> bytes:
    return Encoder(format_named("wav"), audio.sample_rate, False).push(audio.samples, True)


def _live(client: Client, source: Audio, voice: str) -> Audio:
    with client.live(voice=voice) as stream:
        pieces = np.split(source.samples, range(CHUNK_SAMPLES, len(source.samples), CHUNK_SAMPLES))
        return Audio.join([*map(stream.send, pieces), stream.close()])


def _request(model: str, catalogue: Catalogue, case: int, client: Client) -> Audio:
    pipeline = model.removesuffix(STREAM_SUFFIX)
    entry, options = catalogue["models"][pipeline], dict[str, Any]()
    if voices := entry["voices"]:
        options["voice"] = voices[case % len(voices)]
    if (emotions := entry["emotions"]) and case and pipeline in HEAR_REFERENCES:
        options["reference"] = _wav(_buzz(case - 1))
    elif emotions:
        options["emotion"] = emotions[(case + 1) % len(emotions)]
    if model == LIVE_MODEL:
        return _live(client, _buzz(case), **options)
    if pipeline not in SPEAKING:
        # With a set speed, the rounding of a tempo cannot change the length.
        options |= {"seed": case, "speed": 1.0} if emotions else {}
        return client.convert(_wav(_buzz(case)), model=model, **options)
    if model == pipeline:
        return client.synthesize(TEXTS[case], model=model, seed=case, **options)
    return Audio.join(client.stream(TEXTS[case], model=pipeline, seed=case, **options))


def _spectrum(audio: Audio) -> Samples:
    samples = Resampler(audio.sample_rate, SAMPLE_RATE).push(audio.samples, True)
    return np.asarray(20 * np.log10(np.exp(log_mel(samples)) + QUIETEST), np.float32)


def _judge(client: Client, request: Request, expected: Audio) -> Verdict:
    try:
        audio = request(client)
    except AffettoError as error:
        return Verdict(0.0, f"{error.status}: {error}")
    if (audio.sample_rate, len(audio.samples)) != (expected.sample_rate, len(expected.samples)):
        ours, theirs = (f"{x.seconds:.3f} s at {x.sample_rate} Hz" for x in (audio, expected))
        return Verdict(0.0, f"{ours}, not {theirs}")
    off_db = float(np.abs(_spectrum(audio) - _spectrum(expected)).mean())
    return Verdict(off_db, "" if off_db <= TOLERANCE_DB else "other audio")


def _row(verdicts: Sequence[Verdict]) -> dict[str, object]:
    problems = [verdict.problem for verdict in verdicts if verdict.problem]
    return {
        "requests": len(verdicts),
        "failed": len(problems),
        "worst_db": max(verdict.worst_db for verdict in verdicts),
        "result": problems[0] if problems else "ok",
    }


def check(deployed: Client, reference: Client) -> dict[str, Any]:
    """A row for each public model of `reference`, and for each way of calling it."""
    catalogue, rows = reference.voices(), {}
    streams = [name + STREAM_SUFFIX for name in catalogue["models"]]
    streams = [n for n in streams if n == LIVE_MODEL or n.removesuffix(STREAM_SUFFIX) in SPEAKING]
    for model in sorted([*catalogue["models"], *streams]):
        log.info("Checking %s", model)
        requests = [partial(_request, model, catalogue, case) for case in range(len(TEXTS))]
        cases = [partial(_judge, deployed, request, request(reference)) for request in requests]
        rows[f"{model}, alternating"] = _row([cases[case]() for case in ALTERNATING])
        with ThreadPoolExecutor(CALLERS) as pool:
            rows[f"{model}, concurrent"] = _row(list(pool.map(operator.call, cases * ROUNDS)))
    return {"rows": rows, "tolerance_db": TOLERANCE_DB}

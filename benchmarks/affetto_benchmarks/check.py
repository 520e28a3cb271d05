"""Holding a deployment's answers to those of a CPU server with the same weights."""

import logging
import operator
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from affetto_benchmarks.live import speech
from affetto_benchmarks.recordings import as_wav
from affetto_client import AffettoError, Audio, Catalogue, Client
from affetto_client.resampling import Resampler
from affetto_spec.arrays import Samples
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared.mel import SAMPLE_RATE, log_mel
from affetto_spec.wire import STREAM_SUFFIX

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
"""This is the mean difference of two log-mel spectra. Engines in fp16 round, so samples cannot be
equal.
"""
QUIETEST = 1e-4

Request = Callable[[Client], Audio]


class Verdict(NamedTuple):
    worst_db: float
    problem: str


def _recording(case: int) -> Samples:
    """Each case gets the sample from another point, and the last gets more of it."""
    return speech(3 + 3 * (case // 2))[case * SAMPLE_RATE // 3 :][
        : (2 + 3 * (case // 2)) * SAMPLE_RATE
    ]


def _request(model: str, catalogue: Catalogue, case: int, client: Client) -> Audio:
    pipeline = model.removesuffix(STREAM_SUFFIX)
    entry, options = catalogue["models"][pipeline], dict[str, Any]()
    if voices := entry["voices"]:
        options["voice"] = voice = voices[case % len(voices)]
        if voice in entry["languages"]:  # A voice of another language would refuse the text.
            options["language"] = entry["languages"][voice]
    if (emotions := entry["emotions"]) and case and "REFERENCE" in entry["inputs"]:
        options["reference"] = as_wav(_recording(case - 1))
    elif emotions:
        options["emotion"] = emotions[(case + 1) % len(emotions)]
    if entry["task"] == "conversion" and model != pipeline:
        source = _recording(case)
        with client.live(model=pipeline, **options) as stream:
            cuts = range(CHUNK_SAMPLES, len(source), CHUNK_SAMPLES)
            return Audio.join(stream.convert(np.split(source, cuts)))
    if entry["task"] == "conversion":
        # With a set speed, the rounding of a tempo cannot change the length.
        options |= {"seed": case, "speed": 1.0} if emotions else {}
        return client.convert(as_wav(_recording(case)), model=model, **options)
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
    """Return a row for each public model of `reference`, and for each way of calling it."""
    catalogue, rows = reference.voices(), {}
    for model in sorted(m for name in catalogue["models"] for m in PIPELINES[name].public_models):
        log.info("Checking %s", model)
        requests = [partial(_request, model, catalogue, case) for case in range(len(TEXTS))]
        cases = [partial(_judge, deployed, request, request(reference)) for request in requests]
        rows[f"{model}, alternating"] = _row([cases[case]() for case in ALTERNATING])
        with ThreadPoolExecutor(CALLERS) as pool:
            rows[f"{model}, concurrent"] = _row(list(pool.map(operator.call, cases * ROUNDS)))
    return {"rows": rows, "tolerance_db": TOLERANCE_DB}

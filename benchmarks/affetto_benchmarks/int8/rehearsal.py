"""Varied requests through the server's own runners, keeping what each stage is sent."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from affetto_benchmarks.live import speech
from affetto_benchmarks.recordings import as_wav
from affetto_client import Audio
from affetto_client.resampling import Resampler
from affetto_export.cache import export_all
from affetto_export.int8.calibration import Call
from affetto_export.repository import fill
from affetto_frontend.isolation import Workers
from affetto_server.pipelines import runner_class
from affetto_server.pipelines.shared.runner import Request, Runner
from affetto_server.runtime.local import LocalModels
from affetto_spec.arrays import Arrays, Samples
from affetto_spec.capabilities import LIVE
from affetto_spec.limits import WINDOW_BUCKETS
from affetto_spec.manifest import Manifest, Precision
from affetto_spec.pipelines import PIPELINES
from affetto_spec.shared.mel import SAMPLE_RATE
from affetto_spec.stages import SequenceFlags

TEXTS = (
    "Stop!",
    "Which of these six keys fits the shed?",
    "Oh, you should have seen his face when the whole cake slid off the table!",
    "The usual jazz band plays on Thursdays, just after half past eight.",
    "I never asked you to wait for me, and I am sorry that you did.",
    "Why not?",
    "Pack both boxes with fresh peaches; the van leaves at noon.",
    "A long, low moan came from beyond the garden wall.",
    "Get out of my kitchen, all of you, right now!",
    "She measured the youngest boy's voice against the choir's.",
    "Is that really all you have to say?",
)
"""Between them they have every English sound."""
NUMBERS = "12, 45, 368? 7, 91, 1000!"
"""A voice of any language can read these."""
SOURCES = ((16_000, 1.0, 0.0), (24_000, 0.15, 1e-3), (13_000, 2.5, 0.0), (20_000, 1.0, 5e-3))
"""The sample is resampled to each rate, which shifts its voice, and given this gain and noise."""


class Recorder(LocalModels):
    def __init__(self, repository: Path) -> None:
        super().__init__(repository)
        self.calls = defaultdict[str, list[Call]](list)

    def run(
        self, model: str, inputs: Arrays, outputs: Sequence[str], sequence: SequenceFlags | None
    ) -> Arrays:
        self.calls[model].append(Call(inputs, bool(sequence and not sequence.start)))
        return super().run(model, inputs, outputs, sequence)


@contextmanager
def local_runner(
    pipeline: str, precision: Precision, kind: type[LocalModels] = LocalModels
) -> Iterator[Runner]:
    with tempfile.TemporaryDirectory(prefix="affetto-") as name, closing(Workers()) as workers:
        fill(folder := Path(name), export_all([pipeline], [], precision), link=True)
        yield runner_class(pipeline)(
            Manifest.read(folder / pipeline), kind(folder), workers, folder
        )


def _arrays(inputs: dict[str, str | bytes | int]) -> Arrays:
    return {
        k: np.array([v.encode() if isinstance(v, str) else v], object) for k, v in inputs.items()
    }


def _foreign_voices(manifest: Manifest) -> dict[str, str]:
    return {voice: code for voice, code in manifest.voice_languages().items() if code != "en"}


def options(runner: Runner, case: int) -> dict[str, str | bytes | int]:
    """Successive cases go through the model's English voices and its emotions."""
    manifest = runner.manifest
    voices = [voice for voice in manifest.voices if voice not in _foreign_voices(manifest)]
    choices = {"VOICE": voices, "EMOTION": manifest.emotions}
    return {"SEED": case} | {k: names[case % len(names)] for k, names in choices.items() if names}


def answer(
    runner: Runner,
    case: int,
    given: str | Samples,
    windows: Sequence[int] = WINDOW_BUCKETS[-1:],
    **others: str,
) -> Audio:
    """Speak a text or convert a recording."""
    inputs = options(runner, case) | others
    inputs |= {"TEXT": given} if isinstance(given, str) else {"SOURCE": as_wav(given)}
    chunks = runner.run(Request(_arrays(inputs), lambda _: None, windows))
    return Audio(np.concatenate([chunk.samples for chunk in chunks]), runner.manifest.sample_rate)


def answer_live(runner: Runner, case: int, source: Samples, chunk_samples: int) -> Audio:
    with closing(runner.open_stream(_arrays(options(runner, case)))) as stream:
        *chunks, last = np.split(source, range(chunk_samples, len(source), chunk_samples))
        return Audio(
            np.concatenate([*map(stream.push, chunks), stream.push(last, True)]), SAMPLE_RATE
        )


def _source(case: int) -> Samples:
    rate, gain, hiss = SOURCES[case % len(SOURCES)]
    x = Resampler(SAMPLE_RATE, rate).push(speech(4), True)
    noise = np.random.default_rng(case).standard_normal(len(x), np.float32)
    return np.asarray((gain * x + hiss * noise).clip(-1, 1), np.float32)


def rehearse(model: str) -> dict[str, list[Call]]:
    """Return the calls of each stage. A shared model runs in the first pipeline that uses it."""
    pipeline = next(p for p in PIPELINES.values() if model in (p.name, *p.shared))
    with local_runner(pipeline.name, "fp32", Recorder) as runner:
        voices, emotions = runner.manifest.voices, runner.manifest.emotions
        if pipeline.task == "speech":
            for case in range(max(len(TEXTS), 4 * len(voices))):
                answer(runner, case, TEXTS[case % len(TEXTS)])
            for case, (voice, code) in enumerate(_foreign_voices(runner.manifest).items()):
                answer(runner, case, NUMBERS, VOICE=voice, LANGUAGE=code)
        else:
            for case in range(max(len(SOURCES), len(voices), len(emotions))):
                answer(runner, case, _source(case))
                if LIVE in pipeline.inputs:
                    answer_live(runner, case, _source(case), SAMPLE_RATE)
        assert isinstance(runner.call, Recorder)
        return runner.call.calls

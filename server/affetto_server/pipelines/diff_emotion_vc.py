"""DiffEmotionVC: a recording in overlapping windows, each recast in another emotion."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from affetto_client.resampling import Resampler
from affetto_frontend.audio import prosody
from affetto_frontend.audio.pitch import track_pitch
from affetto_frontend.audio.recordings import read_reference, read_source
from affetto_server.pipelines.shared.inputs import choose_emotion, choose_seed, within
from affetto_server.pipelines.shared.runner import Chunk, Chunks, Request, Runner
from affetto_spec.arrays import Arrays, Samples, excerpt, limit, mask
from affetto_spec.errors import InvalidArgumentError
from affetto_spec.limits import (
    MAX_CONVERSION_SPEED,
    MAX_STEPS,
    MIN_CONVERSION_SPEED,
    WINDOW_BUCKETS,
    bucket,
)
from affetto_spec.pipelines.diff_emotion_vc import (
    EMOTION_TOKENS,
    FRAMES_PER_UNIT,
    UNIT_SAMPLES,
    WINDOW_UNITS,
    Prosody,
)
from affetto_spec.shared import speaker
from affetto_spec.shared.mel import (
    BANDS,
    HOP_SAMPLES,
    LEVEL,
    SAMPLE_RATE,
    excitation_phase,
    log_mel,
)
from affetto_spec.shared.noise import Purpose, noise
from affetto_spec.shared.windows import Window, vocoder_window

DEFAULT_STEPS, DEFAULT_INTENSITY = 2, 0.8
# Neighbouring windows share this much, and fade into each other over the middle of it.
OVERLAP_UNITS, FADE_FRAMES = 10, 10
MAX_PARTIALS = 8
SURVEY_COST_S = 3.0
"""Learning the source's voice costs as much as converting this many seconds."""
MIN_VOICED_FRAMES = 5


class Emotion(NamedTuple):
    tokens: Samples
    prosody: Prosody


class Sampling(NamedTuple):
    steps: int
    seed: int


@dataclass(frozen=True)
class Voice:
    embedding: Samples
    mean_mel: Samples
    mean_log_f0: float
    gain: float
    """This is what brings the source to the usual level."""
    emotion: Emotion
    """This is the one that the source already has."""


class DiffEmotionVc(Runner):
    def run(self, request: Request) -> Chunks:
        inputs = request.inputs
        name, intensity = choose_emotion(inputs, self.manifest, words=1)
        steps = int(within(inputs, "STEPS", 1, MAX_STEPS) or DEFAULT_STEPS)
        speed = within(inputs, "SPEED", MIN_CONVERSION_SPEED, MAX_CONVERSION_SPEED)
        sampling = Sampling(steps, choose_seed(inputs))
        reference = None if name else read_reference(self.workers, inputs["REFERENCE"].item())
        source = read_source(self.workers, inputs).levelled()
        request.expect_work(source.seconds + SURVEY_COST_S)
        voice = self._survey(source.sample())
        yield Chunk(source.window(0, 0), False, warnings=source.faults)
        emotion = (
            self._named(name or "", *intensity) if reference is None else self._encode(reference)
        )

        count = -(-source.length // HOP_SAMPLES)
        mel, f0_hz = np.zeros((count, BANDS), np.float32), np.zeros(count, np.float32)
        size, overlap = WINDOW_UNITS[-1] * FRAMES_PER_UNIT, OVERLAP_UNITS * FRAMES_PER_UNIT
        starts = range(0, max(count - overlap, 1), size - overlap)
        windows = (
            self._window_inputs(pcm * voice.gain, first, voice, emotion, sampling)
            for first in starts
            for pcm in [source.window(first * HOP_SAMPLES, size * HOP_SAMPLES)]
        )
        for first, window in zip(starts, _one_ahead(windows), strict=True):
            heard = self.infer("diff_emotion_vc_acoustic", window, "MEL", "F0")
            made = prosody.keep_silences(heard["MEL"], window["SOURCE_MEL"]), heard["F0"]
            frames = np.arange(min(size, count - first))
            fade = ((frames - overlap / 2) / FADE_FRAMES + 0.5).clip(0, 1) if first else 1
            for whole, part in zip((mel, f0_hz), made, strict=True):
                own = whole[first : first + size]
                own += ((part[: len(own)] - own).T * fade).T
            yield Chunk(f0_hz[:0], False)  # This lets the front see a cancellation.
        speed = speed or math.exp(voice.emotion.prosody.stretch - emotion.prosody.stretch)
        yield from self._speak(mel, f0_hz, speed, round(source.length / speed), sampling.seed)

    def _named(self, name: str, intensity: float = DEFAULT_INTENSITY) -> Emotion:
        vectors = np.array(self.manifest.emotion_vectors, np.float32)
        offset = vectors[self.manifest.emotions.index(name)] - vectors[0]
        vector = vectors[0] + offset * (intensity / DEFAULT_INTENSITY)
        token, factors = np.split(vector, [-len(Prosody._fields)])
        return Emotion(token[None], Prosody(*factors.tolist()))

    def _speak(
        self, mel: Samples, f0_hz: Samples, speed: float, length: int, seed: int
    ) -> Iterator[Chunk]:
        """Yield `length` samples of these frames, played at `speed`."""
        count, size = -(-length // HOP_SAMPLES), WINDOW_BUCKETS[-1]
        positions = (np.arange(count) + 0.5) * speed - 0.5
        f0_hz = _between(f0_hz[:, None], positions)[:, 0]
        columns = {"F0": f0_hz, "PHASE": excitation_phase(f0_hz), "positions": positions}
        # The source was heard at the mel's rate, so what the vocoder puts above that is left out.
        hop = self.manifest.hop_samples
        resampler = Resampler(SAMPLE_RATE * hop // HOP_SAMPLES, SAMPLE_RATE)
        for start in range(0, count, size):
            window = Window(seed, 0, start, min(start + size, count))
            inputs = vocoder_window(columns, hop, window.padded())
            inputs["MEL"] = _between(mel, inputs.pop("positions"))
            wave = self.infer("hifigan", inputs, "WAVE")["WAVE"]
            wave = resampler.push(wave[: (window.stop - start) * hop], window.stop == count)[
                :length
            ]
            length -= len(wave)
            yield Chunk(limit(wave), window.stop == count)

    def _encode(self, speech: Samples) -> Emotion:
        units = min(max(len(speech) // UNIT_SAMPLES, 1), WINDOW_UNITS[-1])
        padded = bucket(units, WINDOW_UNITS)
        inputs = {
            "PCM": excerpt(speech, 0, padded * UNIT_SAMPLES),
            "UNIT_MASK": mask(units, 0, padded),
        }
        heard = self.infer("diff_emotion_vc_reference", inputs, "EMOTION", "PROSODY")
        return Emotion(heard["EMOTION"][: 1 + units], Prosody(*heard["PROSODY"].tolist()))

    def _survey(self, heard: Samples) -> Voice:
        with ThreadPoolExecutor(1) as helper:
            analysis = helper.submit(lambda: (track_pitch(heard), speaker.partials(heard)))
            emotion = self._usual_emotion(heard)
        (f0_hz, voiced), partials = analysis.result()
        if voiced.sum() < MIN_VOICED_FRAMES:
            raise InvalidArgumentError("SOURCE has no voiced speech")
        gain = LEVEL / float(heard.reshape(-1, HOP_SAMPLES)[voiced].std())
        inputs = {"PARTIAL": partials[:: -(-len(partials) // MAX_PARTIALS)].copy()}
        embedding = self.call("diff_emotion_vc_speaker", inputs, ["VOICE"])["VOICE"].mean(axis=0)
        return Voice(
            embedding / np.linalg.norm(embedding),
            log_mel(heard * gain)[voiced].mean(axis=0),
            float(np.log(f0_hz[voiced]).mean()),
            gain,
            emotion,
        )

    def _usual_emotion(self, heard: Samples) -> Emotion:
        """Average over all that was sampled, so that one sentence does not set a file's tempo."""
        parts = np.array_split(heard, -(-len(heard) // (WINDOW_UNITS[-1] * UNIT_SAMPLES)))
        tokens, prosodies = zip(*map(self._encode, parts), strict=True)
        utterance = np.mean([each[:1] for each in tokens], axis=0)
        return Emotion(utterance, Prosody(*np.mean(prosodies, axis=0).tolist()))

    def _window_inputs(
        self, pcm: Samples, first: int, voice: Voice, emotion: Emotion, sampling: Sampling
    ) -> Arrays:
        """Return what the acoustic model takes for the window that starts at frame `first`."""
        frames = bucket(-(-len(pcm) // UNIT_SAMPLES), WINDOW_UNITS) * FRAMES_PER_UNIT
        padded = excerpt(pcm, 0, frames * HOP_SAMPLES)
        f0_hz, voiced = track_pitch(padded)
        angles = np.linspace(np.pi / 2, 0, sampling.steps + 1, dtype=np.float32)
        mean_log_f0 = voice.mean_log_f0 + emotion.prosody.height - voice.emotion.prosody.height
        relative = (np.log(f0_hz) - voice.mean_log_f0) * voiced.any()
        register = prosody.register(relative, voiced)
        mel_noise = noise(sampling.seed, 0, Purpose.PRIOR, first * BANDS, (first + frames) * BANDS)
        return {
            "PCM": padded,
            "EMOTION": excerpt(emotion.tokens, 0, EMOTION_TOKENS),
            "EMOTION_COUNT": np.array([len(emotion.tokens)], np.int32),
            "VOICE": voice.embedding,
            "MEAN_MEL": voice.mean_mel,
            "SOURCE_EMOTION": voice.emotion.tokens[0],
            "SOURCE_MEL": log_mel(padded),
            "SOURCE_F0": f0_hz,
            "CONTOUR": relative - register,
            "MEAN_F0": np.exp(mean_log_f0 + register, dtype=np.float32),
            "FRAME_MASK": mask(-(-len(pcm) // HOP_SAMPLES), 0, frames),
            "MEL_NOISE": mel_noise.reshape(frames, BANDS),
            "ANGLES": np.stack([angles[:-1], angles[1:]], axis=1),
        }


def _one_ahead(windows: Iterator[Arrays]) -> Iterator[Arrays]:
    """Analyse each window in another thread, while the graphs convert the one before it."""
    with ThreadPoolExecutor(1) as helper:
        coming = helper.submit(next, windows, None)
        while (window := coming.result()) is not None:
            coming = helper.submit(next, windows, None)
            yield window


def _between(rows: Samples, positions: NDArray[Any]) -> Samples:
    positions = positions.clip(0, len(rows) - 1)
    below, above = rows[positions.astype(int)], rows[np.ceil(positions).astype(int)]
    return np.asarray(below + (above - below) * (positions % 1)[:, None], np.float32)


RUNNER = DiffEmotionVc
